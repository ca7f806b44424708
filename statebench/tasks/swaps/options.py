"""The four wrong options of the five-way choice.

An option is a tuple of the variables' values. The scratch register is right in all of them, so it
plays no part here. If the answer is (7, 3, 5), then (3, 7, 5) is a rearrangement and (7, 9, 5) a
replacement.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.streams import Stream, below, sample, uniforms
from statebench.tasks.swaps.programs import (
    CONSTANT,
    COPY,
    KIND,
    OPERAND,
    SET_IF_UNSET,
    TARGET,
    UNSET,
    Program,
    Registers,
    depths,
    final_state,
    unset_state,
)
from statebench.tasks.swaps.task import OPTION_COUNT, Task

Option = tuple[int, ...]

# Draws after which a source of options counts as used up. While any is left, a draw finds a new
# one about one time in eight or better, so giving up too early has a probability below 1e-10.
_ATTEMPTS = 200
_MIN_WEIGHT = 0.05
#: With more, the short cycles that `published` options are drawn from take too much memory.
MOST_MATCHED_VARIABLES = 128


def wrong_options(
    task: Task, level: str, program: Program, answer: Option, stream: Stream
) -> list[Option]:
    """The first four distinct wrong candidates."""
    wrong: list[Option] = []
    candidates = _candidates(task, level, program, answer, stream)
    while len(wrong) < OPTION_COUNT - 1:
        candidate = next(candidates)
        if candidate != answer and candidate not in wrong:
            wrong.append(candidate)
    return wrong


def is_even(items: Sequence[int]) -> bool:
    """Whether an even number of swaps sorts `items`."""
    return sum(one > other for one, other in itertools.combinations(items, 2)) % 2 == 0


def _candidates(
    task: Task, level: str, program: Program, answer: Option, stream: Stream
) -> Iterator[Option]:
    """The preferred kind of option, then each fall-back in turn."""
    variables = range(len(answer))
    if task.options == "exchangeable":
        movable = [variable for variable in variables if variable != program[-1, TARGET]]
        # Even shuffles first: the length alone can tell the answer's parity (docs/analysis.md).
        yield from (_shuffle(answer, movable, stream, even=True) for _ in range(_ATTEMPTS))
        yield from (_shuffle(answer, movable, stream) for _ in range(_ATTEMPTS))
    elif level == "general":
        yield from _matched_rearrangements(program, answer, task.values, stream)
    yield from (_shuffle(answer, variables, stream) for _ in range(_ATTEMPTS))

    is_constant = np.isin(program[:, KIND], (CONSTANT, SET_IF_UNSET))
    constants = np.unique(program[is_constant, OPERAND]).tolist()
    yield from (_replace(answer, constants, stream) for _ in range(_ATTEMPTS))
    while True:  # `Task` refuses the one setting in which this could not find four
        yield _replace(answer, range(task.values), stream)


def _shuffle(answer: Option, movable: Sequence[int], stream: Stream, even: bool = False) -> Option:
    order = sample(stream, len(movable), len(movable)).tolist()
    if even and not is_even(order):
        order[0], order[1] = order[1], order[0]
    return _move(answer, movable, [movable[i] for i in order])


def _replace(answer: Option, pool: Sequence[int], stream: Stream) -> Option:
    """The answer with one or two of its values replaced by others from `pool`."""
    option = list(answer)
    for variable in sample(stream, len(answer), 1 + below(stream, 2)):
        others = [value for value in pool if value != answer[variable]]
        option[variable] = others[below(stream, len(others))]
    return tuple(option)


def _move(answer: Option, targets: Iterable[int], sources: Iterable[int]) -> Option:
    option = list(answer)
    for target, source in zip(targets, sources, strict=True):
        option[target] = answer[source]
    return tuple(option)


def _matched_rearrangements(
    program: Program, answer: Option, values: int, stream: Stream
) -> Iterator[Option]:
    """Rearrangements of two or three variables that two lazy guesses rate like the answer.

    One guess is that a variable holds its own opening value, the other that it holds the opening
    value of its last copy's source. Moves of deep variables tend to come first.
    """
    variables = len(answer)
    targets, sources, is_moved = _short_cycles(variables)
    right = np.array(answer)
    opening = final_state(program[: variables + 1], variables, values)

    is_matched = np.ones(len(targets), np.bool_)
    for guess in (opening, _opening_of_last_source(program, opening)):
        hits = (right[sources] == guess[targets]) & is_moved
        right_hits = (right[targets] == guess[targets]) & is_moved
        is_matched &= hits.sum(axis=1) == right_hits.sum(axis=1)
    # A cycle through two equal values repeats a shorter one, which would then weigh double.
    is_matched &= ((right[sources] != right[targets]) | ~is_moved).all(axis=1)

    weight = np.maximum(np.log1p(depths(program, variables)), _MIN_WEIGHT)
    weights = np.where(is_moved, weight[targets], 1.0).prod(axis=1)
    # Sorting exponential waiting times is weighted sampling without replacement.
    waits = -np.log1p(-uniforms(stream, len(targets))) / weights
    for cycle in np.flatnonzero(is_matched)[np.argsort(waits[is_matched])]:
        yield _move(answer, targets[cycle], sources[cycle])


@cache
def _short_cycles(variables: int) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """Every 2-cycle and 3-cycle as three (target, source) moves, and which of those count."""
    pairs = list(itertools.combinations(range(variables), 2))
    triples = list(itertools.combinations(range(variables), 3))
    cycles = [((a, b, b), (b, a, a), (True, True, False)) for a, b in pairs]
    cycles += [((a, b, c), (b, c, a), (True, True, True)) for a, b, c in triples]
    cycles += [((a, b, c), (c, a, b), (True, True, True)) for a, b, c in triples]
    targets, sources, is_moved = map(np.array, zip(*cycles, strict=True))
    return targets, sources, is_moved


@compiled
def _opening_of_last_source(program: Program, opening: Registers) -> Registers:
    """Per register, the opening value of its last copy's source; unset if it had no copy."""
    guess = unset_state(len(opening))
    for row in range(len(program) - 1, -1, -1):
        target = program[row, TARGET]
        if program[row, KIND] == COPY and guess[target] == UNSET:
            guess[target] = opening[program[row, OPERAND]]
    return guess
