"""What each kind of token does to the state of a layer that runs on one of our two rules."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from statebench.models.backbone import Backbone
from statebench.models.dplr.reference import dplr as plain_dplr
from statebench.models.kernels.substitute import substituted
from statebench.tasks import Batch, Problem
from statebench.tasks.growing.task import SCRATCH
from statebench.tasks.swaps import SwapProblem

Readings = NDArray[np.float32]


@dataclass(frozen=True)
class Transitions:
    """Each array is [channel, batch * time]. A channel is one step of one head of one layer."""

    channels: list[str]
    beta: Readings
    #: The share of the state that is kept, exp(g).
    decay: Readings
    #: Along the key. In every other direction a step's eigenvalue is `decay`.
    eigenvalue: Readings


@torch.no_grad()
def record_transitions(model: Backbone, batch: Batch) -> Transitions:
    """There are no channels if no layer calls a rule."""
    tokens = torch.as_tensor(batch.tokens, device=model.device)
    recorded = [torch.zeros(3, tokens.numel(), 0)]
    channels: list[str] = []
    layers: list[int] = []

    def record(*readings: Tensor) -> None:
        """Each is [batch, time * steps, heads]."""
        _, length, heads = readings[0].shape
        steps = length // tokens.shape[1]
        recorded.append(torch.stack(readings).reshape(3, tokens.numel(), -1).float().cpu())
        channels.extend(
            f"layer {layers[-1]} head {head}" + (f" step {step}" if steps > 1 else "")
            for step in range(steps)
            for head in range(heads)
        )

    def dplr(*arguments: Any) -> tuple[Tensor, Tensor]:
        record(*_as_delta_step(arguments[1], *arguments[3:6]))
        return plain_dplr(*arguments)

    with ExitStack() as stack:
        stack.enter_context(substituted(dplr))
        for mixer in model.mixers:  # a later loop's layers are numbered on
            stack.enter_context(
                mixer.register_forward_pre_hook(lambda *_: layers.append(len(layers)))
            )
        model.features(tokens)
    return Transitions(channels, *torch.cat(recorded, dim=-1).mT.numpy())


def _as_delta_step(
    k: Tensor, a: Tensor, b: Tensor, diagonal: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Beta, decay and eigenvalue of the delta rule that does to `b` what diag + b a^T does."""
    # Where b is 0, the channels that are written stand in for it, and failing those, all alike.
    weights = b.square() + 1e-15 * k.square() + 1e-30
    decay = (weights * diagonal).sum(-1) / weights.sum(-1)
    removed = -(a * b).sum(-1)
    return removed / decay.where(decay.abs() > 1e-6, 1), decay, decay - removed


def positions_by_role(problem: Problem, batch: Batch) -> dict[tuple[str, ...], NDArray[np.int64]]:
    """For each kind of statement, the flat positions of its tokens: [occurrence, token].

    A kind is its words, with x for any variable and # for any number or value. The batch must have
    no filler.
    """
    words = np.array(problem.vocabulary.tokens, dtype=object)
    words[problem.value_tokens] = "#"
    if isinstance(problem, SwapProblem):
        words[problem.phrasebook.numbers], words[problem.phrasebook.registers[:-1]] = "#", "x"
    else:
        names = [name for name in problem.task.lexicon().names if name != SCRATCH]
        words[problem.vocabulary.ids(names)] = "x"
    found = defaultdict(list)
    for row, (tokens, ends) in enumerate(zip(batch.tokens, batch.statement_ends, strict=True)):
        cuts = ends[ends >= 0]
        if not isinstance(problem, SwapProblem):  # a line may have no label
            cuts = np.union1d(cuts, np.flatnonzero(words[tokens[: ends.max()]] == ";"))
        for statement in np.split(np.arange(len(tokens)), cuts + 1)[:-1]:
            found[tuple(words[tokens[statement]])].append(statement + row * len(tokens))
    return {kind: np.array(found[kind]) for kind in sorted(found)}
