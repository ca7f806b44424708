"""One source program, four problems: a level keeps every target and changes right-hand sides.

    general      TMP <- a;                  a <- b;                b <- TMP;
    soluble      TMP <- (TMP + 3) mod 10;   a <- (a + 5) mod 10;   b <- (b + 5) mod 10;
    aperiodic    TMP <- 3;                  a <- 8;                b <- 3;
    r_trivial    TMP <- 0;                  a <- 3;                b <- 8;

Each line follows the opening `a <- 3; TMP <- 0; b <- 8;`. The first three end in the same state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.errors import check_choice
from statebench.tasks.streams import Stream, below, open_stream
from statebench.tasks.swaps.programs import (
    ADD,
    CONSTANT,
    COPY,
    INCREMENTS,
    KIND,
    OPERAND,
    SET_IF_UNSET,
    SOURCE,
    TARGET,
    Program,
    execute,
    final_state,
    put,
    unset_state,
)
from statebench.tasks.swaps.source import source_program
from statebench.tasks.swaps.task import LEVELS, Task

R_TRIVIAL, APERIODIC, SOLUBLE, GENERAL = range(len(LEVELS))


class Rules(NamedTuple):
    """A task and a level in the types that compiled code can take."""

    level: int
    variables: NDArray[np.int64]
    values: int
    drawn_values: int
    resets: tuple[int, int]
    balanced_pairs: bool
    independent_increments: bool
    ignored_rewrites: bool


def make_rules(task: Task, level: str) -> Rules:
    check_choice("level", level, LEVELS)
    return Rules(
        level=LEVELS.index(level),
        variables=np.array(task.variables, np.int64),
        values=task.values,
        drawn_values=task.drawn_values,
        resets=task.resets,
        balanced_pairs=task.pairs == "balanced",
        independent_increments=task.increments == "independent",
        ignored_rewrites=task.rewrites == "ignored",
    )


def statement_kinds(task: Task, level: str) -> tuple[int, ...]:
    """The kinds of assignment that a level emits: the opening's first, the swaps' last."""
    check_choice("level", level, LEVELS)
    return {
        "r_trivial": (SET_IF_UNSET if task.rewrites == "ignored" else CONSTANT,),
        "aperiodic": (CONSTANT,),
        "soluble": (CONSTANT, ADD),
        "general": (CONSTANT, COPY),
    }[level]


@compiled
def draw_program(rules: Rules, key: int, length: int) -> tuple[Program, int]:
    """The program that `key` addresses, and its number of variables."""
    stream = open_stream(key, SOURCE)
    variables = rules.variables[below(stream, len(rules.variables))]
    values, drawn = rules.values, rules.drawn_values
    program = source_program(stream, length, variables, drawn, rules.resets, rules.balanced_pairs)

    if rules.level == SOLUBLE and rules.independent_increments:
        _copies_to_random_increments(program, drawn, open_stream(key, INCREMENTS))
    elif rules.level == SOLUBLE:
        _copies_to_landing_increments(program, variables, values)
    elif rules.level == APERIODIC:
        _copies_to_constants(program, variables, values)
    elif rules.level == R_TRIVIAL and rules.ignored_rewrites:
        _copies_to_constants(program, variables, values)
        program[:, KIND] = SET_IF_UNSET
    elif rules.level == R_TRIVIAL:
        _restate_opening(program, variables, values)
    return program, variables


@compiled
def _copies_to_random_increments(program: Program, values: int, stream: Stream) -> None:
    for row in range(len(program)):
        if program[row, KIND] == COPY:
            program[row, KIND] = ADD
            program[row, OPERAND] = below(stream, values)


@compiled
def _copies_to_landing_increments(program: Program, variables: int, values: int) -> None:
    state = unset_state(variables + 1)
    for row in range(len(program)):
        target = program[row, TARGET]
        before = state[target]
        execute(program, row, state, values)
        if program[row, KIND] == COPY:
            put(program, row, ADD, target, (state[target] - before) % values)


@compiled
def _copies_to_constants(program: Program, variables: int, values: int) -> None:
    state = unset_state(variables + 1)
    for row in range(len(program)):
        target = program[row, TARGET]
        execute(program, row, state, values)
        put(program, row, CONSTANT, target, state[target])


@compiled
def _restate_opening(program: Program, variables: int, values: int) -> None:
    opening = final_state(program[: variables + 1], variables, values)
    for row in range(len(program)):
        target = program[row, TARGET]
        put(program, row, CONSTANT, target, opening[target])
