"""What each kind of token does to the state of a delta-rule layer."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from statebench.evaluation.precision import delta_mixers, replaced_rule
from statebench.models.backbone import Backbone
from statebench.models.delta_rule import gated_delta_rule
from statebench.models.delta_rule.reference import l2_normalize
from statebench.tasks import Batch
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
    recorded: list[Tensor] = []

    def watch(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, **options: Any) -> Any:
        key = l2_normalize(k) if options["use_qk_l2norm_in_kernel"] else k
        along_key = g.exp() * (1 - beta * key.square().sum(-1))
        recorded.append(torch.stack([beta, g.exp(), along_key]).reshape(3, batch.tokens.size, -1))
        return gated_delta_rule(q, k, v, g, beta, **options)

    with replaced_rule(model, watch):
        model.absorb(torch.as_tensor(batch.tokens, device=model.device))
    channels = [
        f"layer {model.mixers.index(mixer)} head {head}" + (f" step {step}" * (mixer.steps > 1))
        for mixer in delta_mixers(model)
        for step in range(mixer.steps)
        for head in range(mixer.heads)
    ]
    return Transitions(channels, *torch.cat(recorded, dim=-1).mT.cpu().numpy())


def positions_by_role(
    problem: SwapProblem, batch: Batch
) -> dict[tuple[str, ...], NDArray[np.int64]]:
    """For each kind of statement, the flat positions of its tokens: [occurrence, token].

    A kind is its words, with x for any variable and # for any number or value. The batch must have
    no filler.
    """
    words = np.array(problem.vocabulary.tokens, dtype=object)
    book = problem.phrasebook
    words[book.values], words[book.numbers], words[book.registers[:-1]] = "#", "#", "x"
    found = defaultdict(list)
    for row, (tokens, ends) in enumerate(zip(batch.tokens, batch.statement_ends, strict=True)):
        for statement in np.split(np.arange(len(tokens)), ends[ends >= 0] + 1)[:-1]:
            found[tuple(words[tokens[statement]])].append(statement + row * len(tokens))
    return {kind: np.array(found[kind]) for kind in sorted(found)}
