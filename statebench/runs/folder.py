"""A run's folder: what it holds, how it is claimed, and how it is read back."""

import dataclasses
import json
import shutil
import subprocess
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

from statebench import __version__
from statebench.config.settings import RunConfig
from statebench.runs.source_copy import advice_on, refuse_code_inside
from statebench.runtime.errors import UserError
from statebench.runtime.files import (
    PARTIAL_SUFFIX,
    check_format_version,
    matching_paths,
    write_atomically,
)
from statebench.runtime.schema import differences, digest, from_data, to_data
from statebench.tasks import Vocabulary

FORMAT_VERSION = 1
#: In config.yaml, where the same settings once gave other gates, and so other weights.
DECLARED_GATES = "declared_gates"
WHOLE_TASK = "whole"
#: Below this `exact` on the longest programs that it trained on, a run has not learned its task.
LEARNED = 0.9
Learned = Literal["yes", "no", ""]


@dataclass(frozen=True)
class RunRecord:
    """What config.yaml holds."""

    config: RunConfig
    vocabulary: Vocabulary
    wandb_id: str


@dataclass(frozen=True)
class Costs:
    """What a run took. None where its folder does not say."""

    parameters: int | None = None
    #: The numbers kept about one program of the longest training length.
    state_size: int | None = None
    #: In training steps alone, without validation and checkpoints.
    train_seconds: float | None = None
    #: The hardest programs that it trained on: their length, and `WHOLE_TASK` or how it was eased.
    hardest_length: int | None = None
    hardest_task: str = ""
    #: The tokens that it had trained on before it first met those.
    tokens_to_hardest: int | None = None
    #: The longest programs that it, or a run that it started from, really trained on.
    trained_length: int | None = None
    #: Whether it got its own validation programs right at the end; empty if it had none.
    learned: Learned = ""
    #: Its size and how it was trained, as overrides, whether or not they are defaults.
    training: str = ""
    train_tokens: int | None = None
    #: Six for each weight and each number of the state that a token meets.
    train_flops: float | None = None
    #: Before the first validation at which it had learned its task.
    tokens_to_learn: int | None = None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def provenance_file(self) -> Path:
        return self.path / "provenance.json"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def weights_file(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def evaluation(self) -> Path:
        return self.path / "eval"

    @property
    def source(self) -> Path:
        return self.path / "source"

    def kept_weights(self, step: int) -> Path:
        return self.path / "kept" / f"step-{step}.safetensors"

    @property
    def is_trained(self) -> bool:
        return self.weights_file.is_file()

    @property
    def has_declared_gates(self) -> bool:
        stored = self.config_file.read_bytes() if self.config_file.is_file() else b""
        return f"\n{DECLARED_GATES}: true".encode() in stored

    def read(self) -> RunRecord:
        if not self.config_file.is_file():
            cause = "it has no config.yaml" if self.path.exists() else "it does not exist"
            raise UserError(f"{self.path} is not a run folder: {cause}")
        try:
            data = yaml.safe_load(self.config_file.read_bytes())
            version = data["format_version"]
        except (yaml.YAMLError, KeyError, TypeError):
            raise UserError(f"{self.config_file} is damaged: it is not a run's config") from None
        check_format_version(version, FORMAT_VERSION, self.config_file)
        refuse_code_inside(self.path, data)
        try:
            return RunRecord(
                _config_of(data), Vocabulary(tuple(data["vocabulary"])), data["wandb_id"]
            )
        except (UserError, KeyError, TypeError, ValueError) as error:
            if "cannot import" in str(error):
                raise UserError(f"{self.path}: {error}{advice_on(self.source)}") from None
            raise UserError(f"{self.config_file} is damaged: {error}") from None

    def check_holds_only(self, config: RunConfig) -> None:
        """Refuse a folder that holds a run with other settings, or anything that is no run."""
        if self.config_file.exists():
            if changed := differences(self.read().config.identity(), config.identity()):
                raise UserError(
                    f"{self.path} holds a run with other settings ({', '.join(changed[:6])}); "
                    "choose another run_dir"
                )
        elif self.path.is_dir() and set(self.path.glob("[!.]*")) - self._claimed_so_far():
            raise UserError(f"{self.path} is neither empty nor a run; choose another run_dir")

    def _claimed_so_far(self) -> set[Path]:
        """What a run writes before its config.yaml."""
        return {self.provenance_file, self.source} if self.provenance_file.exists() else set()

    def claim(self, config: RunConfig, vocabulary: Vocabulary, facts: Mapping[str, Any]) -> str:
        """Start this run in the locked folder, or find it there. Returns its wandb id."""
        self.check_holds_only(config)
        for pattern in (f".*{PARTIAL_SUFFIX}", ".tmp??????"):  # the second is safetensors'
            for leftover in self.path.rglob(pattern):
                leftover.unlink()
        if not self.config_file.exists():
            data = {
                "format_version": FORMAT_VERSION,
                "package_version": __version__,
                "git_commit": git_commit(),
                **to_data(config),
                **facts,
                "wandb_id": uuid.uuid4().hex[:12],
                "vocabulary": list(vocabulary.tokens),
            }
            text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=100)
            write_atomically(self.config_file, text)
        return self.read().wandb_id

    def stand_in(self, parent: Path) -> "RunFolder":
        """The finished run under `parent`, where scoring it leaves this folder as it is."""
        copy = RunFolder(parent / self.path.resolve().name)
        (copy.evaluation / "cells").mkdir(parents=True)
        read = (self.config_file, self.provenance_file, self.weights_file, self.metrics_file)
        for file in (*read, self.source, self.kept_weights(0).parent):
            (copy.path / file.name).symlink_to(file.resolve())
        for cell in self.evaluation.glob("cells/*.json"):
            shutil.copyfile(cell, copy.evaluation / "cells" / cell.name)
        return copy

    def costs(self, until: int | None = None) -> Costs:
        """Of the whole run, or of its steps up to one."""
        try:
            data = yaml.safe_load(self.config_file.read_bytes())
            refuse_code_inside(self.path, data)
            costs = Costs(data.get("parameters"), data.get("state_size") or None)
            config = _config_of(data)
        except (OSError, yaml.YAMLError, AttributeError, UserError):  # `read` reports these
            return Costs()
        rows = self.metrics() if self.is_trained else []
        if not (rows := [row for row in rows if until is None or row["step"] <= until]):
            return costs
        learned = (row["tokens"] for row in rows if row.get("validation_exact", 0) >= LEARNED)
        last, climb = rows[-1], ("hardest_length", "hardest_task", "tokens_to_hardest")
        reached = last.get("hardest_length") or max(row["length"] for row in rows)
        exact = last.get("validation_exact")
        return dataclasses.replace(
            costs,
            train_seconds=last.get("seconds"),
            **{key: last[key] for key in climb if key in last},
            trained_length=max(reached, config.parent.longest if config.parent else 0),
            learned="" if exact is None else "yes" if exact >= LEARNED else "no",
            training=_training(config),
            train_tokens=last.get("tokens"),
            train_flops=last.get("flops"),
            tokens_to_learn=next(learned, None),
        )

    def metrics(self) -> list[dict[str, Any]]:
        """The logged steps. A line that a crash cut short is left out."""
        lines = self.metrics_file.read_bytes().splitlines() if self.metrics_file.exists() else []
        rows = []
        for line in lines:
            try:
                rows.append(json.loads(line))
            except ValueError:
                continue
        return rows


def _config_of(data: Mapping[str, Any]) -> RunConfig:
    keys = [field.name for field in dataclasses.fields(RunConfig)]
    return from_data(RunConfig, {key: data[key] for key in keys if key in data})


def _training(config: RunConfig) -> str:
    identity = config.identity()
    sizes = ("width", "layers", "feed_forward", "first_decay", "loops")
    model = {key: identity["model"][key] for key in sizes}
    train = {key: item for key, item in identity["train"].items() if key != "supervision"}
    train |= {key: digest(train[key]) if train[key] else None for key in ("stages", "weights")}
    return " ".join(differences({"model": model, "train": train}, {}))


def git_commit() -> str | None:
    """The commit of the checkout that this code runs from; None in an installed wheel."""
    checkout = Path(__file__).resolve().parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=40"]
    try:
        return subprocess.check_output([*command, "--exclude=*"], text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def find_runs(pattern: str | None) -> list[RunFolder]:
    """A folder; or patterns with commas between them, which also look inside a sweep."""
    if pattern is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a or 'run=runs/*'")
    found = []
    for matches in matching_paths(pattern, "run", folders_only=True):
        for path in matches:
            found += sorted(path.glob("runs/*")) if (path / "manifest.json").exists() else [path]
    if not found:
        raise UserError(f"run={pattern} holds no runs yet")
    return [RunFolder(path) for path in {path.resolve(): path for path in found}.values()]
