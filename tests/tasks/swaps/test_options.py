import itertools
import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy.combinatorics import Permutation

from statebench.tasks.streams import open_stream
from statebench.tasks.swaps import LEVELS
from statebench.tasks.swaps.interpreter import run
from statebench.tasks.swaps.options import wrong_options
from statebench.tasks.swaps.questions import make_question

from .helpers import answers, example_of, indices, lengths, load_task, problem_of, read, tasks


def draw(task, level, index, length):
    """The program, the right answer and the wrong ones, as the interpreter reads them."""
    problem = problem_of(task, level)
    example = example_of(problem, index, length)
    options = [answers(problem, option) for option in example.options]
    return read(problem, example.prompt), options.pop(example.correct_option), options


def frozen(states):
    return {tuple(state.values()) for state in states}


def moved(option, right):
    return [name for name in right if option[name] != right[name]]


def is_shuffle(option, right):
    return sorted(option.values()) == sorted(right.values())


def matched_rearrangements(program, right, values):
    """By brute force, straight from the definition."""
    opening = run(program[: len(right)], values)
    last_source = {line.target: line.source for line in program if line.kind == "copy"}

    def counts(state):
        return (
            sum(state[name] == opening[name] for name in state),
            sum(state[name] == opening[source] for name, source in last_source.items()),
        )

    names = list(right)[:-1]
    options = [
        right | {name: right[source] for name, source in zip(group, order, strict=True)}
        for group in itertools.combinations(names, min(3, len(names)))
        for order in itertools.permutations(group)
    ]
    return frozen(
        option for option in options if option != right and counts(option) == counts(right)
    )


@given(tasks(), st.sampled_from(LEVELS), indices, lengths)
def test_one_option_is_right_and_four_are_distinct_with_tmp_right(task, level, index, length):
    program, right, wrong = draw(task, level, index, length)
    assert right == run(program, task.values)
    assert len(frozen([right, *wrong])) == 5
    assert all(option["TMP"] == right["TMP"] for option in wrong)


@given(tasks(options="published"), indices, lengths)
def test_published_options_at_general_are_matched_rearrangements_first(task, index, length):
    program, right, wrong = draw(task, "general", index, length)
    matched = matched_rearrangements(program, right, task.values)
    assert len(frozen(wrong) & matched) == min(4, len(matched))


def test_rearrangements_are_drawn_in_proportion_to_their_depth_weights():
    task, index, length = load_task(resets=(1, 1)), 0, 10
    program, right, _ = draw(task, "general", index, length)
    depths = example_of(problem_of(task), index, length).depths
    answer = tuple(right.values())[:-1]
    weights = {
        option[:-1]: math.prod(
            max(math.log(1 + depth), 0.05)
            for depth, value, gold in zip(depths, option, answer, strict=False)
            if value != gold
        )
        for option in matched_rearrangements(program, right, task.values)
    }
    assert max(weights.values()) > 2 * min(weights.values())

    array = make_question(task, "general", seed=0, split="test", index=index, length=length).program
    first = Counter(
        wrong_options(task, "general", array, answer, open_stream(key, 0))[0] for key in range(3000)
    )
    for option, weight in weights.items():
        assert first[option] / 3000 == pytest.approx(weight / sum(weights.values()), abs=0.03)


@given(tasks(options="published"), st.sampled_from(LEVELS[:3]), indices, lengths)
def test_shuffles_come_before_any_replacement(task, level, index, length):
    _, right, wrong = draw(task, level, index, length)
    repeats = Counter(list(right.values())[:-1]).values()
    arrangements = math.factorial(sum(repeats)) // math.prod(map(math.factorial, repeats))
    assert sum(is_shuffle(option, right) for option in wrong) == min(4, arrangements - 1)
    assert all(is_shuffle(option, right) or len(moved(option, right)) <= 2 for option in wrong)


@given(indices, st.sampled_from([(0, 0), (5, 9)]))
def test_replacements_use_the_programs_constants_while_there_are_enough(index, resets):
    task = load_task(variables=(2,), values=100, resets=resets)
    program, _, wrong = draw(task, "general", index, 30)
    constants = {line.value for line in program if line.kind == "constant"}
    known = sum(set(option.values()) <= constants for option in wrong)
    assert known == min(4, len(constants) ** 2 - 1)


def test_two_values_and_three_variables_still_give_five_options():
    for index in range(20):
        _, right, wrong = draw(load_task(variables=(3,), values=2), "general", index, 9)
        assert len(frozen([right, *wrong])) == 5


@given(st.sampled_from(["r_trivial", "aperiodic", "general"]), indices, lengths)
def test_exchangeable_options_are_even_and_keep_the_last_written_variable(level, index, length):
    program, right, wrong = draw(load_task("strict"), level, index, length)
    assert all(is_shuffle(option, right) for option in wrong)
    assert all(program[-1].target not in moved(option, right) for option in wrong)
    values = list(right.values())[:-1]
    for option in wrong:
        assert Permutation([values.index(value) for value in list(option.values())[:-1]]).is_even


def test_the_right_option_is_in_each_place_equally_often():
    problem = problem_of(load_task(), "aperiodic")
    places = Counter(example_of(problem, index, 8).correct_option for index in range(1000))
    assert all(155 < places[place] < 245 for place in range(5))
