"""The source program, from which all four levels derive: an opening, swaps and resets.

With two variables and length 8, one reset leaves room for two swaps and one spare copy:

    b <- 8; TMP <- 0; a <- 3;          the opening, which the length does not count
    TMP <- b;                          the spare copy
    a <- 5;                            the reset
    TMP <- a; a <- b; b <- TMP;        a swap
    TMP <- b; b <- a; a <- TMP;        a swap
"""

import math

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.streams import Stream, below, other_than, sample, uniform
from statebench.tasks.swaps.programs import CONSTANT, COPY, TMP, Program, Registers, put

_NOBODY = -1


@compiled
def source_program(
    stream: Stream,
    length: int,
    variables: int,
    values: int,
    reset_range: tuple[int, int],
    balanced: bool,
) -> Program:
    program = np.empty((variables + 1 + length, 3), np.int32)
    state = _opening_state(stream, variables, values)
    row = 0
    for register in sample(stream, variables + 1, variables + 1):
        put(program, row, CONSTANT, TMP if register == variables else register, state[register])
        row += 1

    resets = min(_reset_count(stream, reset_range), length - 3)
    swaps, spare = divmod(length - resets, 3)
    for _ in range(spare):
        put(program, row, COPY, TMP, below(stream, variables))
        row += 1

    pairs, swaps_to_come = _draw_pairs(stream, swaps, variables, balanced)
    reset_span = max(1, (8 * swaps + 5) // 10)  # round(0.8 * swaps): the tail is swaps alone
    times_reset = np.zeros(variables, np.int64)
    reset = 0
    for swap in range(swaps):
        while reset < resets and reset * reset_span // resets == swap:
            target = _reset_target(stream, swaps_to_come, times_reset, resets)
            state[target] = _reset_value(stream, state[:variables], target, values)
            put(program, row, CONSTANT, target, state[target])
            times_reset[target] += 1
            reset += 1
            row += 1

        first, second = pairs[swap, 0], pairs[swap, 1]
        put(program, row, COPY, TMP, first)
        put(program, row + 1, COPY, first, second)
        put(program, row + 2, COPY, second, TMP)
        state[first], state[second] = state[second], state[first]
        swaps_to_come[first] -= 1
        swaps_to_come[second] -= 1
        row += 3
    return program


@compiled
def _opening_state(stream: Stream, variables: int, values: int) -> Registers:
    """Variables as distinct as `values` allows, and any value in the scratch register."""
    distinct = sample(stream, values, min(variables, values))
    order = sample(stream, variables, variables)
    state = np.empty(variables + 1, np.int64)
    for i in range(variables):
        state[order[i]] = distinct[i % len(distinct)]
    state[TMP] = below(stream, values)
    return state


@compiled
def _reset_count(stream: Stream, reset_range: tuple[int, int]) -> int:
    fewest, most = reset_range
    if most == 0:
        return 0
    count = int(fewest * math.exp(uniform(stream) * math.log((most + 1) / fewest)))
    return min(count, most)  # rounding can reach the open end of the range


@compiled
def _draw_pairs(
    stream: Stream, swaps: int, variables: int, balanced: bool
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The two variables of every swap, and the number of swaps of each variable."""
    pairs = np.empty((swaps, 2), np.int32)
    times_swapped = np.zeros(variables, np.int64)
    for swap in range(swaps):
        if balanced:
            first = _any_lowest(stream, times_swapped, _NOBODY)
            second = _any_lowest(stream, times_swapped, first)
        else:
            first = below(stream, variables)
            second = other_than(stream, variables, first)
        pairs[swap, 0], pairs[swap, 1] = first, second
        times_swapped[first] += 1
        times_swapped[second] += 1
    return pairs, times_swapped


@compiled
def _reset_target(
    stream: Stream, swaps_to_come: NDArray[np.int64], times_reset: NDArray[np.int64], resets: int
) -> int:
    """A variable with the most swaps to come and, among those, the fewest resets so far."""
    rank = np.empty(len(times_reset), np.int64)
    for variable in range(len(rank)):
        rank[variable] = times_reset[variable] - resets * swaps_to_come[variable]
    return _any_lowest(stream, rank, _NOBODY)


@compiled
def _reset_value(stream: Stream, held: Registers, target: int, values: int) -> int:
    """A value that no variable holds or, if there is none, any but the target's."""
    is_held = np.zeros(values, np.bool_)
    free = values
    for value in held:
        if not is_held[value]:
            is_held[value] = True
            free -= 1
    if free == 0:
        return other_than(stream, values, held[target])
    while True:
        draw = below(stream, values)
        if not is_held[draw]:
            return draw


@compiled
def _any_lowest(stream: Stream, scores: NDArray[np.int64], excluded: int) -> int:
    """A uniform draw among the lowest-scoring indices other than `excluded`."""
    lowest = scores[1 if excluded == 0 else 0]
    for i in range(len(scores)):
        if i != excluded:
            lowest = min(lowest, scores[i])
    while True:
        draw = below(stream, len(scores))
        if draw != excluded and scores[draw] == lowest:
            return draw
