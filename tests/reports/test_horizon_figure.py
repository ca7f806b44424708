import dataclasses

import pytest

from statebench.commands.cli import main
from statebench.evaluation.table import Row, write_table
from statebench.reports.figures.horizon import Fall, falls_of, first_fall, horizon_figure
from statebench.reports.tables.terminal import format_rows

ROW = Row(
    *("a", "gdn_neg", "general", "all", 0, "", "general", "paper", "code", 256),
    *("4", "choice", 1.0, 32, 0.89, 1.0, "ok"),
)


def row(**changes):
    return dataclasses.replace(ROW, **changes)


@pytest.mark.parametrize(
    ("choice", "fall"),
    [
        ({8: 1.0, 16: 0.9, 32: 0.89, 64: 1.0}, Fall(16, 32)),
        ({16: 1.0, 8: 0.5}, Fall(None, 8)),
        ({8: 1.0, 16: 1.0}, Fall(16, None)),
    ],
)
def test_only_the_first_fall_counts(choice, fall):
    assert first_fall(choice) == fall


def test_a_few_programs_show_only_a_clear_failure():
    few = [row(length=512, n=3), row(length=1024, value=0.67, n=3, ci_high=0.94)]
    rows = [ROW, *few, row(length=2048, value=0.0, n=3, ci_high=0.56)]
    assert list(falls_of(rows).values()) == [Fall(256, 2048)]


def test_a_length_that_was_not_run_is_no_fall():
    rows = [ROW, row(length=512, value=None, n=0, status="not run")]
    assert list(falls_of(rows).values()) == [Fall(256, None)]


@pytest.mark.parametrize(
    "change",
    [
        {"task": "strict"},
        {"level": "soluble"},
        {"format": "rooms"},
        {"variant": "task.values=10"},
        {"variant": "filler=0.5:easy"},
        {"variant": "eval.split=validation"},
    ],
)
def test_another_test_is_not_put_beside_the_published_figures(change):
    assert horizon_figure([row(**change)]) is None


def test_the_figure_has_each_seed_and_the_models_published_bins():
    rows = [ROW, row(length=1024, value=0.5), row(seed=1), row(seed=1, length=4096, value=0.5)]
    (axes,) = horizon_figure(rows).axes
    drawn = {(line.get_marker(), tuple(map(round, line.get_ydata()))) for line in axes.lines}
    assert drawn == {
        *(("o", (first_failed,)) for first_failed in (1024, 4096)),
        *(("*", (end, 8192, 4096, 4096)) for end in (32_768, 64_000)),
    }


def test_plot_draws_it_from_a_table(tmp_path, figures):
    write_table(tmp_path / "results.csv", [ROW, row(length=2048, value=0.5), row(variables="all")])
    assert main(["plot", f"table={tmp_path / 'results.csv'}", "plot.metric=choice"]) == 0
    assert (tmp_path / "horizon_by_variables.pdf").exists()
    (axes,) = figures[-1].axes
    assert axes.lines[0].get_xydata().tolist() == [[4, 2048]]


def test_the_terminal_shows_each_number_of_variables():
    rows = [row(variables="all", metric="exact"), ROW, row(metric="exact", value=0.5)]
    rows += [
        row(variables="16", value=0.25, n=8),
        row(variables="16", metric="exact", value=0, n=8),
    ]
    *_, heading, scores = format_rows(rows).splitlines()
    assert heading.split() == ["length", "4", "variables", "16", "variables"]
    assert " ".join(scores.split()) == "256 1.00 / 0.50 (32) 0.25 / 0.00 (8)"
