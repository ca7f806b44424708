"""What a run will cost, from its settings alone."""

import textwrap
from contextlib import suppress
from typing import NamedTuple

import torch
from torch import nn

from statebench.config.settings import RunConfig
from statebench.models.backbone import Backbone
from statebench.runs.weights import build_model
from statebench.tasks.scratchpad import lengthening
from statebench.training.parts import parts_for

#: Operations a second that are assumed. A tiny model leaves a GPU idle between its launches.
CORE_RATE, GPU_RATE, GPU_SECONDS_A_STEP = 25e9, 150e12, 0.02
#: Python, PyTorch and the compilers, in bytes.
BASE_MEMORY = 0.7e9
#: A weight, its gradient and two moments.
BYTES_A_PARAMETER = 16

METHOD = textwrap.fill(
    "These are rough estimates of training alone, and nothing was timed. A token takes 6 "
    "operations for each weight and each number of the state, at an assumed "
    f"{CORE_RATE / 1e9:.0f} GFLOP/s a core or {GPU_RATE / 1e12:.0f} TFLOP/s a GPU. The memory of "
    f"a process or a GPU is {BASE_MEMORY / 1e9} GB, {BYTES_A_PARAMETER} bytes a parameter, and "
    "twice the inputs and outputs of the linear layers for one micro-batch.",
    width=100,
    initial_indent="# ",
    subsequent_indent="# ",
)


class Estimate(NamedTuple):
    config: RunConfig
    parameters: int
    tokens: float
    operations: float
    #: The numbers that one micro-batch keeps for its backward pass.
    activations: float

    def line(self, gpus: int, cores: int) -> str:
        config, train = self.config, self.config.train
        seconds = self.operations / (gpus * GPU_RATE if gpus else cores * CORE_RATE)
        seconds = max(seconds, GPU_SECONDS_A_STEP * train.steps) if gpus else seconds
        time = f"{seconds / 3600:,.1f} h" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"
        count, unit = (gpus, "GPU") if gpus else (cores, "core")
        unit += "s" if count > 1 else ""
        task = "+".join(dict.fromkeys(part.task.name for part in config.trained_parts))
        return (
            f"task={task}, {self.parameters:,} parameters, {self.tokens / 1e6:,.1f}M tokens; about "
            f"{self.memory(on_gpu=gpus > 0) / 1e9:.1f} GB and {time} on {count} {unit}"
        )

    def memory(self, *, on_gpu: bool) -> float:
        size = 2 if on_gpu and self.config.train.bf16 else 4
        return BASE_MEMORY + BYTES_A_PARAMETER * self.parameters + size * self.activations


def estimate(config: RunConfig) -> Estimate:
    model, train = _sketch(config), config.train
    problem, longest = config.problem(), train.lengths[-1]
    padding = lengthening(problem, train.pad_every, longest)
    a_step = config.tokens_a_step() * (1 if train.window else padding)
    sequence = train.window or round(problem.tokens_per_program(longest) * padding)
    layers = [each for each in model.modules() if isinstance(each, nn.Linear)]
    kept = 2.0 * sum(each.in_features + each.out_features for each in layers)
    kept *= 1 / config.model.layers if train.recompute else config.model.loops
    at_once, tokens = max(min(a_step, train.micro_batch_tokens), sequence), train.steps * a_step
    operations = tokens * model.training_flops(sequence)
    return Estimate(config, model.parameter_count(), tokens, operations, kept * at_once)


def line_here(run: Estimate, cores: int) -> str:
    """For one process on this machine."""
    gpus = int(run.config.device != "cpu" and torch.cuda.is_available())
    return run.line(gpus, parts_for(run.config, run.config.threads or cores))


def _sketch(config: RunConfig) -> Backbone:
    """Without weights, unless a mixer reads its own as it is built."""
    vocabulary = config.problem().vocabulary
    with suppress(Exception), torch.device("meta"):
        return build_model(config.model, vocabulary)
    return build_model(config.model, vocabulary)
