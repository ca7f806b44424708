"""Programs as arrays, and what running one gives.

A program has one row per assignment: (kind, target, operand). Variables are numbered from 0 and
the scratch register is -1, so it is the last entry of any array of registers.

    a <- 3;                  (CONSTANT, 0, 3)
    TMP <- a;                (COPY, -1, 0)
    b <- (b + 5) mod 10;     (ADD, 1, 5)
    a ?<- 7;                 (SET_IF_UNSET, 0, 7)
"""

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled

Program = NDArray[np.int32]
Registers = NDArray[np.int64]

STATEMENTS = ("constant", "copy", "add", "set_if_unset")
CONSTANT, COPY, ADD, SET_IF_UNSET = range(len(STATEMENTS))
KIND, TARGET, OPERAND = range(3)
TMP = -1
UNSET = -1

# Each purpose has its own random stream, so that changing one setting leaves the other draws alone.
SOURCE, INCREMENTS, FILLER, OPTIONS = range(4)


@compiled
def put(program: Program, row: int, kind: int, target: int, operand: int) -> None:
    program[row, KIND] = kind
    program[row, TARGET] = target
    program[row, OPERAND] = operand


@compiled
def unset_state(registers: int) -> Registers:
    state = np.empty(registers, np.int64)
    state[:] = UNSET
    return state


@compiled
def execute(program: Program, row: int, state: Registers, values: int) -> None:
    """Apply one assignment to `state`."""
    kind, target, operand = program[row, KIND], program[row, TARGET], program[row, OPERAND]
    if kind == COPY:
        state[target] = state[operand]
    elif kind == ADD:
        state[target] = (state[target] + operand) % values
    elif kind == CONSTANT or state[target] == UNSET:
        state[target] = operand


@compiled
def final_state(program: Program, variables: int, values: int) -> Registers:
    """The value of each variable at the end, then that of the scratch register."""
    state = unset_state(variables + 1)
    for row in range(len(program)):
        execute(program, row, state, values)
    return state


@compiled
def depths(program: Program, variables: int) -> NDArray[np.int64]:
    """Per variable, the copies and increments between its final value and a constant."""
    depth = np.zeros(variables + 1, np.int64)
    for row in range(len(program)):
        kind, target, operand = program[row, KIND], program[row, TARGET], program[row, OPERAND]
        if kind == COPY:
            depth[target] = depth[operand] + 1
        elif kind == ADD:
            depth[target] += 1
        elif kind == CONSTANT:
            depth[target] = 0
    return depth[:variables]


@compiled
def sensitivity(program: Program, variables: int, scratch_is_queried: bool) -> float:
    """The share of assignments, the opening ones included, whose value reaches the answer."""
    first_write = np.zeros(variables + 1, np.int64)
    for row in range(len(program) - 1, -1, -1):
        first_write[program[row, TARGET]] = row

    # Walk backwards, keeping the registers whose present value still matters.
    matters = np.ones(variables + 1, np.bool_)
    matters[TMP] = scratch_is_queried
    count = 0
    for row in range(len(program) - 1, -1, -1):
        kind, target, operand = program[row, KIND], program[row, TARGET], program[row, OPERAND]
        is_ignored = kind == SET_IF_UNSET and row != first_write[target]
        if matters[target] and not is_ignored:
            count += 1
            matters[target] = kind == ADD
            if kind == COPY:
                matters[operand] = True
    return count / len(program)
