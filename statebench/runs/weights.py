"""Building a run's model, and storing tensors so that damage is noticed."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from statebench.config.settings import RunConfig
from statebench.models.backbone import Backbone
from statebench.models.config import ModelConfig
from statebench.runs.folder import FORMAT_VERSION, RunFolder
from statebench.runs.provenance import check_unchanged, code_of_run
from statebench.runs.source_copy import advice_on, changes_since
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, replacing
from statebench.tasks import Vocabulary


class DamagedFile(UserError):
    pass


class Run(NamedTuple):
    model: Backbone
    vocabulary: Vocabulary
    config: RunConfig


@contextmanager
def private_randomness(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch for this block, and give the caller's random state back afterwards."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


def build_model(config: ModelConfig, vocabulary: Vocabulary, seed: int = 0) -> Backbone:
    try:
        with private_randomness(seed):
            return Backbone(config, len(vocabulary))
    except ValueError as error:
        raise UserError(str(error)) from error


def load_run(path: str | Path, device: str | torch.device = "cpu") -> Run:
    """A finished run's model, ready to evaluate, with its vocabulary and config."""
    folder = RunFolder(Path(path))
    record = folder.read()
    if not folder.is_trained:
        raise UserError(f"{folder.path} has not finished training: it has no model.safetensors")
    try:
        model = build_model(record.config.model, record.vocabulary)
    except UserError as error:
        raise UserError(f"{error}{advice_on(folder.source)}") from error.__cause__
    try:
        model.load_state_dict(load_tensors(folder.weights_file)[0])
    except RuntimeError:
        shown = changes_since(folder.source, record.config, code_of_run(record.config))
        raise UserError(
            f"{folder.weights_file} does not fit {folder.config_file} and the model's present code"
            f"{advice_on(folder.source)}{shown}"
        ) from None
    check_unchanged(folder)
    config = dataclasses.replace(record.config, run_dir=str(folder.path))  # it may have been moved
    return Run(model.to(device).eval(), record.vocabulary, config)


def save_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Any = None) -> None:
    """Write `tensors`, and `notes` as JSON, under one checksum."""
    stored, storages = {}, set()
    for name, tensor in tensors.items():
        own = tensor.detach().cpu().contiguous()
        storage = own.untyped_storage().data_ptr()
        stored[name] = own.clone() if storage in storages else own  # safetensors refuses ties
        storages.add(storage)
    header = {"format_version": FORMAT_VERSION, "notes": notes, "sha256": checksum(stored, notes)}
    # One metadata key, because safetensors orders several differently from run to run.
    with replacing(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode  # safetensors makes a file that only its owner can read
        try:  # unlike `save`, this lets other threads run
            safetensors.torch.save_file(stored, partial, {"statebench": json.dumps(header)})
        except safetensors.SafetensorError as error:
            raise UserError(f"cannot write {path}: {error}") from error
        partial.chmod(mode)


def load_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads(file.metadata()["statebench"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        version, notes, expected = header["format_version"], header["notes"], header["sha256"]
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged: {error}") from None
    check_format_version(version, FORMAT_VERSION, path)
    if checksum(tensors, notes) != expected:
        raise DamagedFile(f"{path} is damaged: its checksum does not match")
    return tensors, notes


def checksum(tensors: Mapping[str, Tensor], notes: Any = None) -> str:
    hasher = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        hasher.update(f"{name}{tuple(tensor.shape)}".encode())
        hasher.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return hasher.hexdigest()
