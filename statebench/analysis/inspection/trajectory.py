"""Following a model along one long program: the size of its state, and when it first goes wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from statebench.evaluation.scorer import decode
from statebench.models.backbone import Backbone
from statebench.models.delta_mixer import DeltaState
from statebench.tasks import Problem, training_batch
from statebench.tasks.examples import Address, Stop, Tokens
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
    problem: Problem,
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
    prompt, stops = stops_of(problem, Address(seed, split, 0, length), index, probes)
    uncounted = int(isinstance(problem, SwapProblem))  # the scratch register

    tokens = torch.as_tensor(prompt, device=model.device).long()[None]
    trajectory = Trajectory([stop.length for stop in stops], [], {})
    state, start = None, 0
    for stop in stops:
        end = stop.end - 1  # the last token is read with the query
        for segment in tokens[:, start:end].split(SEGMENT_TOKENS, dim=1) if end > start else ():
            state = model.absorb(segment, state)
        start = end
        asked = torch.cat([tokens[0, end : end + 1], tokens.new_tensor(stop.query)])[None]
        said = decode(model, state, asked, stop.slots.tolist())[0].tolist()
        right = np.array(said) == stop.query[stop.slots]
        trajectory.exact.append(bool(right.all()))
        trajectory.variable.append(float(right[: len(right) - uncounted].mean()))
        for layer, (mixer, own) in enumerate(
            zip(model.mixers * model.loops, state or (), strict=True)
        ):
            if not mixer.quadratic:
                trajectory.norms.setdefault(layer, []).append(_norm(own))
    return trajectory


def stops_of(
    problem: Problem, address: Address, index: int, probes: int | Sequence[int]
) -> tuple[Tokens, list[Stop]]:
    """A prompt, and the places at which its state can be asked for."""
    if isinstance(problem, SwapProblem):
        return _stops_after_swaps(problem, address, index, probes)
    spaced = np.geomspace(1, address.length, probes).round() if isinstance(probes, int) else probes
    return problem.stops(address, index, [int(each) for each in spaced])


def _stops_after_swaps(
    problem: SwapProblem, address: Address, index: int, probes: int | Sequence[int]
) -> tuple[Tokens, list[Stop]]:
    """Programs end only after a whole swap, so a query anywhere else would be a new task."""
    stream: dict[str, Any] = {
        "seed": address.seed,
        "split": address.split,
        "length": address.length,
    }
    batch = training_batch(problem, step=0, indices=[index], **stream)
    source = make_question(problem.task, "general", index=index, **stream)
    swap_ends = np.flatnonzero(
        (source.program[:, KIND] == COPY) & (source.program[:, OPERAND] == TMP)
    )
    if isinstance(probes, int):
        swaps = np.geomspace(1, len(swap_ends), probes).round().astype(int)
    else:
        swaps = np.searchsorted(swap_ends - source.variables, probes, side="right")

    prompt, query = np.split(batch.tokens[0].astype(np.int32), batch.prompt_lengths)
    slots, stops = np.flatnonzero(batch.answer_mask[0, len(prompt) :]), []
    for statement in swap_ends[np.unique(swaps[swaps > 0]) - 1].tolist():
        held, end = batch.states[0, statement], int(batch.statement_ends[0, statement]) + 1
        query[slots] = problem.value_tokens[held[held >= 0]]
        stops.append(Stop(statement - source.variables, end, query.copy(), slots))
    return prompt, stops


def _norm(state: Any) -> float:
    if isinstance(state, DeltaState):
        return _norm(state.memory)
    if isinstance(state, tuple | list):
        return float(np.linalg.norm([_norm(part) for part in state]))
    return float(state.norm()) if isinstance(state, torch.Tensor) else 0.0
