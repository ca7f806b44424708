import math

import numpy as np
import pytest

from statebench.analysis.certify import swap_group, transition_monoid
from statebench.analysis.monoids import Group, generated_monoid
from statebench.commands.cli import main
from tests.tasks.swaps.helpers import load_task

TINY = load_task(variables=(2,), values=3)
TINY_STRICT = load_task("strict", variables=(2,), values=3)


@pytest.mark.parametrize(
    ("generators", "size", "is_r_trivial", "largest_group"),
    [
        ([[1, 2, 2]], 3, True, Group(1, True)),  # a counter that stops
        ([[1, 1, 2], [2, 1, 2]], 3, True, Group(1, True)),  # the first write wins
        ([[0, 0], [1, 1]], 3, False, Group(1, True)),  # the last write wins
        ([[1, 2, 1]], 3, False, Group(2, True)),  # a cycle, entered after one step
        ([[1, 2, 0], [1, 0, 2], [0, 0, 2]], 27, False, Group(6, True)),  # all maps on 3 points
        ([[1, 2, 3, 4, 0], [1, 2, 0, 3, 4]], 60, False, Group(60, False)),  # A_5
    ],
)
def test_textbook_monoids(generators, size, is_r_trivial, largest_group):
    monoid = generated_monoid([np.array(each, np.int32) for each in generators])
    assert (monoid.size, monoid.is_r_trivial) == (size, is_r_trivial)
    assert monoid.maximal_subgroups[-1] == largest_group
    assert monoid.is_solvable == largest_group.is_solvable


# Each size below is that of the monoid of all statements of the level's kinds, on three registers.
# So the sampled programs missed nothing.


def test_restated_r_trivial_is_r_trivial_only_under_the_promise():
    promised = transition_monoid(TINY, "r_trivial", one_program=True)
    assert (promised.size, promised.is_r_trivial) == (2**3, True)
    assert not transition_monoid(TINY, "r_trivial").is_r_trivial


def test_ignored_rewrites_need_no_promise():
    monoid = transition_monoid(TINY_STRICT, "r_trivial")
    assert (monoid.size, monoid.is_r_trivial) == ((1 + 3) ** 3, True)


def test_aperiodic_is_aperiodic_and_not_r_trivial():
    monoid = transition_monoid(TINY, "aperiodic")
    assert (monoid.size, monoid.is_aperiodic, monoid.is_r_trivial) == ((1 + 3) ** 3, True, False)


@pytest.mark.parametrize("task", [TINY, TINY_STRICT])
def test_soluble_is_solvable_and_not_aperiodic(task):
    monoid = transition_monoid(task, "soluble")
    assert (monoid.size, monoid.is_solvable, monoid.is_aperiodic) == ((3 + 3) ** 3, True, False)
    assert monoid.maximal_subgroups[-1].order == 3**3


def test_copies_give_every_map_of_registers_that_loses_one():
    monoid = transition_monoid(TINY, "general")
    assert monoid.size == (3 + 3) ** 3 - (math.factorial(3) - 1)
    assert monoid.maximal_subgroups[-1] == Group(2, True)


@pytest.mark.parametrize("preset", ["paper", "strict"])
@pytest.mark.parametrize(
    ("variables", "is_solvable"), [(2, True), (4, True), (5, False), (8, False), (16, False)]
)
def test_swaps_generate_the_symmetric_group(preset, variables, is_solvable):
    assert swap_group(load_task(preset), variables) == Group(math.factorial(variables), is_solvable)


def test_the_command_reports_monoids_groups_and_the_promise(capsys):
    assert main(["certify", "group_variables=[5]"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "r_trivial, with the promise 8 yes yes yes 8 of order 1" in lines
    assert "aperiodic 64 no yes yes 64 of order 1" in lines
    assert "5 120 no" in lines


@pytest.mark.parametrize("override", ["monoid.variables=5", "monoid.values=100", "monoid.values=1"])
def test_an_instance_that_cannot_be_enumerated_is_refused(override, capsys):
    assert main(["certify", override]) == 2
    assert override.partition("=")[0] in capsys.readouterr().err
