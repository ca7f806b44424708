"""Programs as arrays. A row is (kind, target, operand, the target's value afterwards).

Variables are numbered as they are declared, and the scratch register is -1. All four levels have
the same declarations, retirements and targets. With `X` and `Y` for two live variables, a swap is:

    general      TMP <- X;     X <- Y;     Y <- TMP;
    soluble      TMP += 4;     X += 0;     Y += 7;        with independent increments
    aperiodic    TMP <- 3;     X <- 8;     Y <- 3;        the values that the copies would write
    r_trivial    TMP ?<- 3;    X ?<- 8;    Y ?<- 3;       which change nothing
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.family import LEVELS
from statebench.tasks.growing.task import TEMPLATES, GrowingTask
from statebench.tasks.streams import Stream, below, open_stream, other_than, sample

Program = NDArray[np.int64]
Variables = NDArray[np.int64]

DECLARE, RETIRE, CONSTANT, COPY, ADD, SET_IF_UNSET, SHOW, QUERY = range(len(TEMPLATES))
KIND, TARGET, OPERAND, RESULT = range(4)
R_TRIVIAL, APERIODIC, SOLUBLE, GENERAL = range(len(LEVELS))
TMP = -1
#: Each purpose has its own random stream.
SOURCE, INCREMENTS, NAMES, QUESTION = range(4)


class GrowingRules(NamedTuple):
    """A task and a level in the types that compiled code can take."""

    level: int
    live: NDArray[np.int64]
    growth: float
    named: int
    turnover: float
    asked: int
    values: int
    letters: int
    spelling: int


def make_rules(task: GrowingTask, level: str) -> GrowingRules:
    own: dict[str, Any] = {name: getattr(task, name) for name in GrowingRules._fields[1:]}
    own.update(live=np.array(task.live), named=task.named or 0)
    return GrowingRules(LEVELS.index(level), **own)


@compiled
def populations(rules: GrowingRules, opening: int, length: int) -> tuple[int, int]:
    """How many variables are live at the end, and how many are ever named."""
    final = opening + int(rules.growth * length)
    return final, max(rules.named, final) + int(rules.turnover * length)


@compiled
def draw_program(rules: GrowingRules, key: int, length: int) -> tuple[Program, int]:
    """The program that `key` addresses, and how many variables it names."""
    program, named = _source_program(rules, open_stream(key, SOURCE), length)
    increments, state = open_stream(key, INCREMENTS), np.zeros(named + 1, np.int64)
    swapped = np.zeros(named + 1, np.int64)  # the state of the source program
    for row in range(len(program)):
        kind, target, operand = program[row, KIND], program[row, TARGET], program[row, OPERAND]
        if kind == DECLARE:
            state[target] = swapped[target] = operand
        elif kind == COPY:
            swapped[target] = swapped[operand]
            if rules.level == SOLUBLE:
                kind, operand = ADD, below(increments, rules.values)
                state[target] = (state[target] + operand) % rules.values
            elif rules.level == R_TRIVIAL:
                kind, operand = SET_IF_UNSET, swapped[target]
            else:
                state[target] = swapped[target]
                if rules.level == APERIODIC:
                    kind, operand = CONSTANT, swapped[target]
        put(program, row, kind, target, operand)
        program[row, RESULT] = state[target]
    return program, named


@compiled
def _source_program(rules: GrowingRules, stream: Stream, length: int) -> tuple[Program, int]:
    opening = rules.live[below(stream, len(rules.live))]
    final, named = populations(rules, opening, length)
    program, live = np.empty((1 + 2 * named - final + length, 4), np.int64), np.arange(final)
    for row in range(opening + 1):
        put(program, row, DECLARE, row - 1, below(stream, rules.values))  # TMP comes first
    row, count = opening + 1, opening
    swaps, spare = divmod(length, 3)
    for _ in range(spare):
        put(program, row, COPY, TMP, below(stream, opening))
        row += 1

    # The last fifth is swaps alone, so that the latest lines do not show what the variables hold.
    span, later, arrived = max(1, (8 * swaps + 5) // 10), named - opening, 0
    for swap in range(swaps):
        while arrived < later and arrived * span // later == swap:
            place = count
            if count < opening + (arrived + 1) * (final - opening) // later:
                count += 1
            else:
                place = below(stream, count)
                put(program, row, RETIRE, live[place], 0)
                row += 1
            live[place] = opening + arrived
            put(program, row, DECLARE, live[place], below(stream, rules.values))
            row, arrived = row + 1, arrived + 1
        first = below(stream, count)
        one, other = live[first], live[other_than(stream, count, first)]
        put(program, row, COPY, TMP, one)
        put(program, row + 1, COPY, one, other)
        put(program, row + 2, COPY, other, TMP)
        row += 3
    return program, named


@compiled
def candidates(program: Program, named: int, asked: int) -> tuple[Variables, Variables, int]:
    """The variables that may be asked about, every variable's value, and how many to ask.

    They are the live ones that were assigned to, or all the live ones if those are too few. Two
    always go unasked: the values of all but one would show the parity of the swaps.
    """
    values, is_live = np.zeros(named + 1, np.int64), np.zeros(named + 1, np.bool_)
    is_assigned = np.zeros(named + 1, np.bool_)
    for row in range(len(program)):
        kind, target = program[row, KIND], program[row, TARGET]
        values[target], is_live[target] = program[row, RESULT], kind != RETIRE
        is_assigned[target] = kind != RETIRE and kind != DECLARE
    live, assigned = np.flatnonzero(is_live[:TMP]), np.flatnonzero(is_assigned[:TMP])
    count = min(asked, len(live) - 2)
    return (assigned if len(assigned) >= count + 2 else live), values, count


@compiled
def some_of(stream: Stream, pool: Variables, count: int) -> Variables:
    return pool[sample(stream, len(pool), count)]


@compiled
def query_lines(kind: int, asked: Variables, values: Variables) -> Program:
    lines = np.zeros((len(asked), 4), np.int64)
    for row in range(len(asked)):
        put(lines, row, kind, asked[row], values[row])
    return lines


@compiled
def put(program: Program, row: int, kind: int, target: int, operand: int) -> None:
    program[row, KIND], program[row, TARGET], program[row, OPERAND] = kind, target, operand


@compiled
def depths(program: Program, named: int) -> Variables:
    """For each variable, the copies and increments between its final value and a constant."""
    depth = np.zeros(named + 1, np.int64)
    for row in range(len(program)):
        kind, target = program[row, KIND], program[row, TARGET]
        if kind == COPY:
            depth[target] = depth[program[row, OPERAND]] + 1
        elif kind == ADD:
            depth[target] += 1
    return depth
