from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench.tasks.swaps import LEVELS, reference
from statebench.tasks.swaps.interpreter import parse, run, trace

from .helpers import (
    answers,
    example_of,
    indices,
    lengths,
    load_format,
    load_task,
    problem_of,
    program_of,
    read,
    tasks,
)

levels = st.sampled_from(LEVELS)
OPENING = "a <- 3; TMP <- 0; b <- 8; "
WORKED_EXAMPLE = {
    "general": "TMP <- a; a <- b; b <- TMP; a ?= 8; b ?= 3; TMP ?= 3;",
    "soluble": "TMP <- (TMP + 3) mod 10; a <- (a + 5) mod 10; b <- (b + 5) mod 10; "
    "a ?= 8; b ?= 3; TMP ?= 3;",
    "aperiodic": "TMP <- 3; a <- 8; b <- 3; a ?= 8; b ?= 3; TMP ?= 3;",
    "r_trivial": "TMP <- 0; a <- 3; b <- 8; a ?= 3; b ?= 8; TMP ?= 0;",
}


@pytest.mark.parametrize("level", LEVELS)
def test_the_reference_reproduces_the_worked_example(level):
    code = load_format("code")
    source = parse(OPENING + "TMP <- a; a <- b; b <- TMP;", code, 10)
    program = reference.at_level(source, load_task(), level, Random(0))
    assert reference.write(program, code, 10) == OPENING + WORKED_EXAMPLE[level]


@given(tasks(increments="landing"), levels, indices, lengths)
def test_each_level_is_the_reference_rewrite_of_the_source(task, level, index, length):
    problem = problem_of(task, level)
    example = example_of(problem, index, length)
    expected = reference.at_level(program_of(task, "general", index, length), task, level, None)
    text = problem.vocabulary.decode([*example.prompt, *example.answer])
    assert text == reference.write(expected, problem.format, task.values)


@given(tasks(increments="landing"), indices, lengths)
def test_three_levels_hold_the_same_state_after_every_statement(task, index, length):
    general, soluble, aperiodic = (
        list(trace(program_of(task, level, index, length), task.values))
        for level in ("general", "soluble", "aperiodic")
    )
    assert general == soluble == aperiodic


@given(tasks(), indices, lengths)
def test_r_trivial_answer_is_the_opening(task, index, length):
    problem = problem_of(task, "r_trivial")
    example = example_of(problem, index, length)
    opening = program_of(task, "general", index, length)[: example.variables + 1]
    assert answers(problem, example.answer) == run(opening, task.values)


def test_independent_increments_are_uniform_and_change_nothing_else():
    landing = program_of(load_task(), "soluble", 0, 5000)
    independent = program_of(load_task(increments="independent"), "soluble", 0, 5000)
    pairs = list(zip(landing, independent, strict=True))
    assert all(one[:2] == other[:2] if one.kind == "add" else one == other for one, other in pairs)
    counts = Counter(line.value for line in independent if line.kind == "add")
    assert sorted(counts) == list(range(10))
    assert all(400 < count < 600 for count in counts.values())
    assert sum(one == other for one, other in pairs) < 700


@given(tasks(), levels, indices, lengths)
def test_answer_and_depths_follow_from_the_text(task, level, index, length):
    problem = problem_of(task, level)
    example = example_of(problem, index, length)
    program = read(problem, example.prompt)
    names = problem.format.register_words(example.variables)
    state = run(program, task.values)
    assert [(line.kind, line.target, line.value) for line in read(problem, example.answer)] == [
        ("query", name, state[name]) for name in names
    ]
    assert list(example.answer[example.slots]) == [problem.value_tokens[state[n]] for n in names]

    def depth(name):
        steps = 0
        for line in reversed(program):
            if line.target == name:
                if line.kind not in ("copy", "add"):
                    return steps
                steps, name = steps + 1, line.source or name

    assert list(example.depths) == [depth(name) for name in names[:-1]]


@given(tasks(), levels, indices, st.integers(3, 30))
def test_sensitivity_is_the_share_of_writes_that_change_the_answer(task, level, index, length):
    problem = problem_of(task, level)
    example = example_of(problem, index, length)
    program = read(problem, example.prompt)
    states = list(trace(program, task.values))

    def matters(row):
        line = program[row]
        kind = "set_if_unset" if line.kind == "set_if_unset" else "constant"
        changed = line._replace(kind=kind, value=(states[row][line.target] + 1) % task.values)
        return run([*program[:row], changed, *program[row + 1 :]], task.values) != states[-1]

    assert example.sensitivity == sum(map(matters, range(len(program)))) / len(program)


@pytest.mark.parametrize(
    ("change", "concerned"),
    [
        ({"variables": (4,)}, LEVELS),
        ({"values": 9}, LEVELS),
        ({"resets": (0, 0)}, LEVELS),
        ({"pairs": "balanced"}, LEVELS),
        ({"increments": "independent"}, ("soluble",)),
        ({"rewrites": "ignored"}, ("r_trivial",)),
        ({"options": "exchangeable"}, LEVELS),
        ({"filler_shares": (0.5,)}, LEVELS),
        ({"filler_difficulty": "hard"}, LEVELS),
        ({"name": "other"}, ()),
    ],
)
def test_each_field_changes_the_data_exactly_at_the_levels_it_concerns(change, concerned):
    def data(task, level):
        problem = problem_of(task, level)
        example = example_of(problem)
        return [problem.vocabulary.decode(ids) for ids in (example.prompt, *example.options)]

    task = load_task(filler_shares=(0.25,))
    changed = [
        level for level in LEVELS if data(task, level) != data(replace(task, **change), level)
    ]
    assert tuple(changed) == concerned


@pytest.mark.parametrize("level", ["r_trivial", "aperiodic", "general"])
def test_without_sums_a_spread_is_the_same_as_fewer_values(level):
    narrow, small = load_task(values=100, spread=6), load_task(values=6)
    assert program_of(narrow, level, 0, 30) == program_of(small, level, 0, 30)


def test_a_spread_keeps_the_operands_small_and_lets_their_sums_pass_it():
    task = load_task(values=100, spread=6, increments="independent", resets=(0, 0))
    program = program_of(task, "soluble", 0, 60)
    assert {line.value for line in program} == set(range(6))
    problem = problem_of(task, "soluble")
    assert max(answers(problem, example_of(problem, 0, 60).answer).values()) > 5
