import hashlib
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench.tasks import PAD_ID, TaskError, training_batch
from statebench.tasks.swaps import LEVELS
from statebench.tasks.swaps.interpreter import ASSIGNMENTS, trace

from .helpers import example_of, indices, load_task, problem_of, read, tasks

ADDRESS = {"seed": 0, "split": "test", "step": 0, "indices": [0], "length": 32}


def batch_of(problem, **changes):
    return training_batch(problem, **ADDRESS | changes)


@given(
    tasks(filler_shares=(0.0, 0.5)),
    st.sampled_from(LEVELS),
    st.sampled_from(["code", "spreadsheet"]),
    st.sampled_from(["easy", "medium", "hard"]),
    indices,
    st.integers(3, 20),
)
def test_labels_agree_with_the_interpreter(task, level, format, difficulty, index, length):
    problem = problem_of(replace(task, filler_difficulty=difficulty), level, format)
    batch = batch_of(problem, indices=[index, index + 1], length=length)
    assert batch.tokens.shape[1] == batch.lengths.max()
    for tokens, prompt_length, total, mask, ends, written, states in zip(*batch, strict=True):
        assert (tokens[:total] != PAD_ID).all() and (tokens[total:] == PAD_ID).all()
        program = [x for x in read(problem, tokens[:prompt_length]) if x.kind in ASSIGNMENTS]
        count = len(program)
        assert ends[count - 1] == prompt_length - 1
        assert all((labels[count:] == -1).all() for labels in (ends, written, states))

        names = problem.format.register_words(problem.registers - 1)
        starts = [0, *(ends + 1)]
        for i, state in enumerate(trace(program, task.values)):
            assert read(problem, tokens[starts[i] : ends[i] + 1])[-1] == program[i]
            assert written[i] == problem.value_tokens[state[program[i].target]]
            assert list(states[i]) == [state.get(name, -1) for name in names]
        assert not mask[:prompt_length].any()
        assert list(tokens[mask]) == [problem.value_tokens[state[n]] for n in names if n in state]


def test_a_row_does_not_depend_on_its_neighbours_and_equals_the_example():
    problem = problem_of(load_task("paper"), "soluble")
    whole = batch_of(problem, indices=range(8))
    for index in range(8):
        alone, example = batch_of(problem, indices=[index]), example_of(problem, index)
        assert list(whole.tokens[index, : whole.lengths[index]]) == list(alone.tokens[0])
        assert list(alone.tokens[0]) == [*example.prompt, *example.answer]


def test_every_part_of_the_address_gives_another_program():
    problem = problem_of(load_task(variables=(8,), values=100))
    changes = [{}, {"seed": 1}, {"step": 1}, {"indices": [1]}, {"length": 33}]
    changes += [{"split": "train"}, {"split": "validation"}, {"seed": 2**63 - 1}]
    openings = {tuple(batch_of(problem, **change).tokens[0, :36]) for change in changes}
    assert len(openings) == len(changes)


@pytest.mark.parametrize(
    ("task", "expected"),
    [("small", "fa3990438fe21cfc"), ("paper", "28f70748bc7c48af"), ("strict", "519de942537ff5bf")],
)
def test_a_seed_always_gives_the_same_tokens(task, expected):
    """Stored runs and results rest on this: a change here makes them unrepeatable."""
    digest = hashlib.sha256()
    for level in LEVELS:
        problem = problem_of(load_task(task), level)
        batch = batch_of(problem, split="train", step=7, indices=range(16), length=256)
        digest.update(batch.tokens.astype("<i8").tobytes())
    assert digest.hexdigest()[:16] == expected


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("difficulty", ["easy", "hard"])
def test_tokens_per_program_is_near_the_mean(level, difficulty):
    problem = problem_of(load_task("paper", filler_difficulty=difficulty), level)
    mean = batch_of(problem, indices=range(300), length=256).lengths.mean()
    assert problem.tokens_per_program(256) == pytest.approx(mean, rel=0.06)


def test_a_million_assignments_take_little_more_memory_than_their_tokens():
    problem = problem_of(load_task(variables=(16,), values=100))
    example_of(problem)  # compile first
    tracemalloc.start()
    example = example_of(problem, length=1_000_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(example.prompt) == 4 * 1_000_017
    assert example.prompt.dtype == np.int32
    assert peak < 3 * example.prompt.nbytes


@pytest.mark.parametrize(
    "change",
    [
        {"seed": -1},
        {"seed": 2**64},
        {"split": "dev"},
        {"step": 0.5},
        {"length": 2},
        {"length": 10**9},
        {"indices": []},
        {"indices": [-1]},
    ],
)
def test_a_bad_address_is_refused_by_name(change):
    with pytest.raises(TaskError, match=f"^{next(iter(change))} must be"):
        batch_of(problem_of(load_task()), **change)


def test_the_package_does_not_import_torch():
    check = "import sys, statebench.tasks; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
