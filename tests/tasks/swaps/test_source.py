"""Each rule of the source program, checked on decoded text."""

import math
from collections import Counter
from random import Random
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given

from statebench.tasks import training_batch
from statebench.tasks.swaps import reference
from statebench.tasks.swaps.interpreter import run

from .helpers import indices, lengths, load_format, load_task, problem_of, program_of, read, tasks


class Parts(NamedTuple):
    names: list
    opening: list
    spare: list
    swaps: list  # pairs of names
    resets: list  # (row, number of swaps before it)


def dissect(program):
    """Fails unless the program is an opening, spare copies, and then only swaps and resets."""
    names = sorted({line.target for line in program} - {"TMP"})
    start = row = len(names) + 1
    row += sum(line.kind == "copy" for line in program) % 3
    spare = program[start:row]
    swaps, resets = [], []
    while row < len(program):
        if program[row].kind == "constant":
            resets.append((row, len(swaps)))
            row += 1
            continue
        a, b = program[row].source, program[row + 1].source
        assert len({a, b, "TMP"}) == 3
        assert [line[:3] for line in program[row : row + 3]] == [
            ("copy", "TMP", a),
            ("copy", a, b),
            ("copy", b, "TMP"),
        ]
        swaps.append((a, b))
        row += 3
    return Parts(names, program[:start], spare, swaps, resets)


@given(tasks(), indices, lengths)
def test_opening_sets_each_register_once_and_as_distinctly_as_possible(task, index, length):
    names, opening, *_ = dissect(program_of(task, "general", index, length))
    assert len(names) in task.variables
    assert sorted(line.target for line in opening) == ["TMP", *names]
    assert {line.kind for line in opening} == {"constant"}
    counts = Counter(line.value for line in opening if line.target != "TMP")
    assert len(counts) == min(len(names), task.values)
    assert max(counts.values()) - min(counts.values()) <= 1


@given(tasks(), indices, lengths)
def test_length_is_shared_between_resets_swaps_and_spare_copies(task, index, length):
    program = program_of(task, "general", index, length)
    names, opening, spare, swaps, resets = dissect(program)
    assert len(program) - len(opening) == length
    assert min(task.resets[0], length - 3) <= len(resets) <= min(task.resets[1], length - 3)
    assert len(swaps) == (length - len(resets)) // 3
    assert all(line.target == "TMP" and line.source in names for line in spare)


@given(tasks(pairs="balanced"), indices, lengths)
def test_balanced_pairs_take_the_least_swapped(task, index, length):
    parts = dissect(program_of(task, "general", index, length))
    times = dict.fromkeys(parts.names, 0)
    for a, b in parts.swaps:
        assert times[a] == min(times.values())
        assert times[b] == min(count for name, count in times.items() if name != a)
        times[a] += 1
        times[b] += 1


@given(tasks(), indices, lengths)
def test_resets_have_the_right_places_targets_and_values(task, index, length):
    program = program_of(task, "general", index, length)
    names, _, _, swaps, resets = dissect(program)
    span = max(1, round(0.8 * len(swaps)))
    times_reset = Counter()
    for i, (row, swaps_before) in enumerate(resets):
        assert swaps_before == math.floor(i * span / len(resets))

        reset = program[row]
        to_come = Counter(name for pair in swaps[swaps_before:] for name in pair)
        rank = {name: (-to_come[name], times_reset[name]) for name in names}
        assert rank[reset.target] == min(rank.values())
        times_reset[reset.target] += 1

        state = run(program[:row], task.values)
        held = {state[name] for name in names}
        assert reset.value not in (held if len(held) < task.values else {state[reset.target]})


def draw_programs(task, count, length):
    problem = problem_of(task)
    batch = training_batch(
        problem, seed=1, split="test", step=0, indices=range(count), length=length
    )
    return [
        read(problem, row[:end])
        for row, end in zip(batch.tokens, batch.prompt_lengths, strict=True)
    ]


def test_number_of_resets_is_log_uniform_from_1_to_64():
    problem = problem_of(load_task())
    batch = training_batch(problem, seed=0, split="test", step=0, indices=range(20_000), length=70)
    after_opening = batch.tokens[:, 6 * 4 : (6 + 70) * 4]
    resets = np.isin(after_opening, problem.value_tokens).sum(axis=1)
    assert (resets.min(), resets.max()) == (1, 64)
    for most in (1, 2, 7, 31):
        assert (resets <= most).mean() == pytest.approx(math.log(most + 1, 65), abs=0.012)


def features(program):
    names, opening, spare, swaps, resets = dissect(program)
    return {
        "variables": len(names),
        "first register opened": opening[0].target,
        "last value opened": opening[-1].value,
        "TMP starts equal to a": run(opening, 5)["TMP"] == run(opening, 5)["a"],
        "spare copy": spare[0].source if spare else None,
        "first swap": swaps[0],
        "last swap": swaps[-1],
        "resets": len(resets),
        "first reset's target": program[resets[0][0]].target,
        "last reset's value": program[resets[-1][0]].value,
        "final a": run(program, 5)["a"],
    }


@pytest.mark.parametrize("pairs", ["uniform", "balanced"])
def test_distribution_matches_the_plain_python_generator(pairs):
    task, rng = load_task(variables=(3, 6), values=5, pairs=pairs), Random(0)
    ours = [features(program) for program in draw_programs(task, 1500, 14)]
    theirs = [
        features(reference.source_program(task, load_format("code"), 14, rng)) for _ in range(1500)
    ]
    for name in ours[0]:
        one, other = (Counter(row[name] for row in rows) for rows in (ours, theirs))
        cells = one + other
        chi_square = sum((one[cell] - other[cell]) ** 2 / total for cell, total in cells.items())
        assert chi_square < len(cells) + 5 * math.sqrt(2 * len(cells)), name
