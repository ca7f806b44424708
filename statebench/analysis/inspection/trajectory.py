"""Following a model along one long program: the size of its state, and when it first goes wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from statebench.evaluation.scorer import decode
from statebench.models.backbone import Backbone
from statebench.models.delta_mixer import DeltaState
from statebench.tasks import training_batch
from statebench.tasks.swaps import SwapProblem
from statebench.tasks.swaps.programs import COPY, KIND, OPERAND, TMP
from statebench.tasks.swaps.questions import make_question

SEGMENT_TOKENS = 2048


@dataclass(frozen=True)
class Trajectory:
    """One entry a probe."""

    #: The assignments read so far, without the opening.
    assignments: list[int]
    #: Whether every register is right if the program ends here.
    exact: list[bool]
    #: For each recurrent layer, the norms of its state.
    norms: dict[int, list[float]]
    #: The share of the variables that are right.
    variable: list[float] = field(default_factory=list)

    @property
    def first_error(self) -> int | None:
        wrong = (at for at, right in zip(self.assignments, self.exact, strict=True) if not right)
        return next(wrong, None)


@torch.no_grad()
def follow(
    model: Backbone,
    problem: SwapProblem,
    *,
    seed: int,
    index: int,
    length: int,
    probes: int | Sequence[int],
    split: str = "validation",
) -> Trajectory:
    """Ask for every register at points of a program. Asking leaves no trace.

    `probes` is a number of log-spaced points, or the assignments by which to ask.
    """
    stream: dict[str, Any] = {"seed": seed, "split": split, "length": length}
    batch = training_batch(problem, step=0, indices=[index], **stream)
    source = make_question(problem.task, "general", index=index, **stream)
    # Programs end only after a whole swap, so a query anywhere else would be a new task.
    swap_ends = np.flatnonzero(
        (source.program[:, KIND] == COPY) & (source.program[:, OPERAND] == TMP)
    )
    if isinstance(probes, int):
        swaps = np.geomspace(1, len(swap_ends), probes).round().astype(int)
    else:
        swaps = np.searchsorted(swap_ends - source.variables, probes, side="right")
    chosen = swap_ends[np.unique(swaps[swaps > 0]) - 1]

    tokens = torch.as_tensor(batch.tokens, device=model.device)
    query = tokens[:, batch.prompt_lengths[0] - 1 :]
    slots = np.flatnonzero(batch.answer_mask[0, batch.prompt_lengths[0] :]).tolist()
    trajectory = Trajectory((chosen - source.variables).tolist(), [], {})
    state, start = None, 0
    for statement in chosen:
        end = int(batch.statement_ends[0, statement])
        for segment in tokens[:, start:end].split(SEGMENT_TOKENS, dim=1):
            state = model.absorb(segment, state)
        start = end
        asked = torch.cat([tokens[:, end : end + 1], query[:, 1:]], dim=1)
        held = batch.states[0, statement]
        gold = problem.value_tokens[held[held >= 0]]
        right = np.array(decode(model, state, asked, slots)[0].tolist()) == gold
        trajectory.exact.append(bool(right.all()))
        trajectory.variable.append(float(right[: source.variables].mean()))
        for layer, (mixer, own) in enumerate(zip(model.mixers, state or (), strict=True)):
            if not mixer.quadratic:
                trajectory.norms.setdefault(layer, []).append(_norm(own))
    return trajectory


def _norm(state: Any) -> float:
    if isinstance(state, DeltaState):
        return _norm(state.memory)
    if isinstance(state, tuple | list):
        return float(np.linalg.norm([_norm(part) for part in state]))
    return float(state.norm()) if isinstance(state, torch.Tensor) else 0.0
