"""The algebra of each level, computed from statements that the generator really emits."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from statebench.analysis.monoids import Group, Map, Monoid, generated_group, generated_monoid
from statebench.runtime.errors import UserError
from statebench.tasks.groups import GroupTask
from statebench.tasks.streams import batch_key, fold_in
from statebench.tasks.swaps import Task
from statebench.tasks.swaps.levels import draw_program, make_rules
from statebench.tasks.swaps.programs import ADD, COPY, KIND, TARGET, TMP, UNSET, Program, execute

# Enough for every statement of an instance that can be enumerated to turn up many times.
_PROGRAMS, _LENGTH = 200, 256
#: The most states times elements to hold in memory.
MAX_TABLE_SIZE = 40_000_000


def transition_monoid(task: Task, level: str, *, one_program: bool = False) -> Monoid:
    """The maps on states that sequences of a level's statements can perform.

    A state gives each register, TMP too, a value or none. `one_program` keeps to the statements of
    a single program: that is the promise under which restated `r_trivial` is R-trivial.
    """
    variables = max(task.variables)
    _check_size(variables, task.values)
    programs = _programs(replace(task, variables=(variables,)), level)
    emitted = next(programs) if one_program else np.concatenate(list(programs))
    statements = np.unique(emitted, axis=0)
    return generated_monoid(
        [_as_map(statements, row, variables, task.values) for row in range(len(statements))]
    )


def swap_group(task: Task, variables: int) -> Group:
    """The permutations of the variables that the swaps of `general` generate."""
    permutations = set()
    for program in _programs(replace(task, variables=(variables,)), "general"):
        copies = program[program[:, KIND] == COPY]
        for swap in copies[len(copies) % 3 :].reshape(-1, 3, 3):  # the spare copies come first
            labels = np.arange(variables + 1)
            for row in range(3):
                execute(swap, row, labels, task.values)
            permutations.add(tuple(labels[:TMP].tolist()))
    return generated_group(sorted(permutations))


def word_problem_class(task: GroupTask) -> tuple[Group, bool]:
    """The group that the inputs generate, by their action on the table, and whether it commutes."""
    tables = task.tables
    group = generated_group([tables.table[:, each].tolist() for each in tables.generators])
    return group, bool((tables.table == tables.table.T).all())


def _programs(task: Task, level: str) -> Iterator[Program]:
    rules, key = make_rules(task, level), batch_key(0, "test", 0, _LENGTH)
    for index in range(_PROGRAMS):
        yield draw_program(rules, fold_in(key, index), _LENGTH)[0]


def _as_map(statements: Program, row: int, variables: int, values: int) -> Map:
    states = list(itertools.product((UNSET, *range(values)), repeat=variables + 1))
    numbers = {state: number for number, state in enumerate(states)}
    images = []
    for state in map(np.array, states):
        # No program adds to an unset register. Leaving it unset makes the map total.
        if statements[row, KIND] != ADD or state[statements[row, TARGET]] != UNSET:
            execute(statements, row, state, values)
        images.append(numbers[tuple(state.tolist())])
    return np.array(images, np.int32)


def _check_size(variables: int, values: int) -> None:
    # A register ends as a constant, its old value plus a constant, or some register's old value.
    outcomes = values + max(values, variables + 1)
    if variables > 8 or ((values + 1) * outcomes) ** (variables + 1) > MAX_TABLE_SIZE:
        raise UserError(
            f"{variables} variables with {values} values give a monoid too large to enumerate: "
            "lower monoid.variables or monoid.values"
        )
