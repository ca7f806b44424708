"""The lines of a prompt and its query: assignments, filler and answers.

A line is a row like a program's, (kind, target, operand), with more kinds. Each kind has one
template in a format.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.streams import below, open_stream, other_than
from statebench.tasks.swaps.programs import (
    COPY,
    FILLER,
    KIND,
    OPERAND,
    STATEMENTS,
    TARGET,
    TMP,
    Program,
    Registers,
    put,
)
from statebench.tasks.swaps.task import DIFFICULTIES, Task

Lines = NDArray[np.int32]

# The assignments' kinds come first. HARD + k is a look-alike of an assignment of kind k.
QUERY, EASY, MEDIUM, HARD = range(len(STATEMENTS), len(STATEMENTS) + 4)
LINE_NAMES = (*STATEMENTS, "query", "easy", "medium", *(f"hard {name}" for name in STATEMENTS))


class Filler(NamedTuple):
    """A task's filler in the types that compiled code can take."""

    shares: NDArray[np.float64]
    kind: int


def make_filler(task: Task) -> Filler:
    kind = EASY + DIFFICULTIES.index(task.filler_difficulty)
    return Filler(np.array(task.filler_shares, np.float64), kind)


@compiled
def filler_count(assignments: int, share: float) -> int:
    """How many filler lines make up `share` of a prompt's lines."""
    return int(assignments * share / (1 - share) + 0.5)


@compiled
def prompt_lines(
    program: Program, variables: int, values: int, filler: Filler, key: int
) -> tuple[Lines, float]:
    """The program with filler spread uniformly before its last assignment, and the share drawn."""
    stream = open_stream(key, FILLER)
    share = filler.shares[below(stream, len(filler.shares))]
    fillers_left = filler_count(len(program), share)
    if fillers_left == 0:
        return program, share

    lines = np.empty((len(program) + fillers_left, 3), np.int32)
    row = 0
    for line in range(len(lines)):
        if fillers_left == 0 or below(stream, len(lines) - 1 - line) >= fillers_left:
            put(lines, line, program[row, KIND], program[row, TARGET], program[row, OPERAND])
            row += 1
            continue

        fillers_left -= 1
        kind, target, operand = filler.kind, 0, below(stream, values)
        if filler.kind == HARD:
            # Look-alikes come in the program's own mix of kinds, so only their mark tells.
            imitated = program[below(stream, len(program)), KIND]
            kind, target = HARD + imitated, below(stream, variables + 1) + TMP
            # Drawn even if unused, so that filler stands in the same places at every level.
            source = other_than(stream, variables + 1, target - TMP) + TMP
            if imitated == COPY:
                operand = source
        put(lines, line, kind, target, operand)
    return lines, share


@compiled
def query_lines(state: Registers) -> Lines:
    """One answer per variable, in order, then the scratch register's."""
    lines = np.empty((len(state), 3), np.int32)
    for register in range(len(state)):
        put(lines, register, QUERY, register, state[register])
    lines[-1, TARGET] = TMP
    return lines
