from dataclasses import astuple, replace

import pytest

from statebench.tasks import TaskError

from .helpers import load_task, problem_of


def test_presets():
    assert [astuple(load_task(name))[1:-1] for name in ("small", "paper", "strict")] == [
        ((5,), 10, (1, 64), "uniform", "landing", "restate", "published", (0,), "easy"),
        (
            (2, 4, 8, 16),
            100,
            (1, 64),
            "balanced",
            "landing",
            "restate",
            "published",
            (0, 0.25),
            "easy",
        ),
        (
            (5, 8, 16),
            100,
            (1, 64),
            "uniform",
            "independent",
            "ignored",
            "exchangeable",
            (0,),
            "easy",
        ),
    ]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("name", ""),
        *(("variables", bad) for bad in ([], [1], 5, ["five"], [2.5])),
        *(("values", bad) for bad in (1, -3, 2.5, True, None, 10**9)),
        *(("resets", bad) for bad in ([0, 4], [5, 2], [1], [1, 2, 3], [-1, 2])),
        *((key, "other") for key in ("pairs", "increments", "rewrites", "options")),
        *(("filler_shares", bad) for bad in ([], [1.0], [-0.1], [float("nan")], ["half"], 0.5)),
        ("filler_difficulty", "none"),
    ],
)
def test_an_impossible_value_is_refused_by_name(key, value):
    with pytest.raises(TaskError, match=f"task.{key} must be"):
        replace(load_task(), **{key: value})


def test_too_few_states_for_five_options_are_refused():
    with pytest.raises(TaskError, match="5 distinct options"):
        load_task(variables=(2, 5), values=2)


def test_an_unknown_level_lists_the_valid_ones():
    with pytest.raises(TaskError, match="r_trivial, aperiodic, soluble, general, got 'periodic'"):
        problem_of(load_task(), "periodic")
