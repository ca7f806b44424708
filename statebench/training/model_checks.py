"""What is checked about a model before it is trained."""

from contextlib import suppress

import torch

from statebench.config.limits import MOST_PARAMETERS
from statebench.models.backbone import Backbone, build_mixer, count_parameters
from statebench.models.config import ModelConfig
from statebench.models.contract import BrokenContract, check_mixer
from statebench.models.mixer import Mixer
from statebench.models.rule_mixer import RuleMixer
from statebench.runs.weights import private_randomness
from statebench.runtime.errors import UserError
from statebench.tasks import Problem


def check_size(config: ModelConfig, vocabulary_size: int) -> None:
    count = 0
    with suppress(Exception):  # not every mixer can be counted
        count = count_parameters(config, vocabulary_size)
    if count > MOST_PARAMETERS:
        raise UserError(
            f"the model has {count:,} parameters, and the limit is {MOST_PARAMETERS:,}; lower "
            "model.width, model.layers, model.feed_forward or the sizes in model.mixers"
        )


def sample_mixers(config: ModelConfig) -> dict[str, Mixer]:
    """A new mixer of each kind that the model has."""
    try:
        with private_randomness(0):
            return {kind: build_mixer(config, kind) for kind in dict.fromkeys(config.layout)}
    except ValueError as error:
        raise UserError(str(error)) from error


def keep_off_triton(mixer: Mixer, device: torch.device) -> None:
    """Triton's kernels have a check of their own."""
    if device.type == "cuda" and isinstance(mixer, RuleMixer):
        mixer.backend = mixer.plain_backend


def check_contracts(config: ModelConfig, device: torch.device) -> None:
    for kind, mixer in sample_mixers(config).items():
        try:
            mixer.backend_name(device)
        except ValueError as error:  # a back end that cannot run here
            raise UserError(f"model.mixers.{kind}: {error}") from None
        keep_off_triton(mixer, device)
        try:
            check_mixer(mixer, config.width, device)
        except BrokenContract as error:
            raise UserError(
                f"model.mixers.{kind} ({config.mixers[kind]['target']}) would be scored wrongly: "
                f"{error}. train.check_mixers=false trains it anyway"
            ) from None


def narrow_key_warnings(model: Backbone, problem: Problem) -> list[str]:
    """A delta rule keeps registers apart only under orthogonal keys, one dimension for each.

    Heads can share them out, unless values move between them: a copy stays inside its head.
    """
    shares_out = not problem.mixes_registers
    warnings = {}
    for kind, mixer in zip(model.config.layout, model.mixers, strict=True):
        if not isinstance(mixer, RuleMixer):
            continue
        if mixer.key_width * (mixer.heads if shares_out else 1) >= problem.registers:
            return []  # one layer with room is enough
        warnings[kind] = (
            f"keys of {mixer.key_width} are too narrow for the {problem.registers} registers of "
            f"task={problem.task.name}, so the model is unlikely to learn {problem.level}. "
            f"Set model.mixers.{kind}.key_width to {problem.registers} or more"
        )
    return list(warnings.values())
