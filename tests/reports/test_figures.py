import dataclasses

import pytest

from statebench.commands.cli import main
from statebench.config.settings import PlotConfig
from statebench.evaluation.table import read_table, write_table
from statebench.reports.figures.accuracy import length_chart
from statebench.reports.figures.charts import draw_chart
from statebench.reports.qualifiers import qualified
from statebench.runtime.errors import UserError
from tests.reports.helpers import ROW, row

PLOT = PlotConfig("exact", floor=False)


def curves(rows):
    (axes,) = draw_chart(length_chart(qualified(rows), {}, PLOT)).axes
    return [line for line in axes.lines if line.get_marker() != "None"]


def is_hollow(line):
    return line.get_markerfacecolor() == "white"


def test_only_true_repeats_are_pooled():
    rows = [ROW, ROW, row(seed=1, value=0.9), row(variant="train.lr=0.1", value=0.92)]
    rows.append(row(supervision="answer", value=0.93))
    assert sorted(line.get_ydata()[0] for line in curves(rows)) == [0.92, 0.93, 0.95]


def test_a_model_that_never_learned_is_marked():
    lines = curves([ROW, row(model="gdn_pos", value=0.1)])
    assert {line.get_ydata()[0]: is_hollow(line) for line in lines} == {1.0: False, 0.1: True}


def test_failing_at_low_precision_is_not_failing_to_learn():
    (line,) = curves([row(variant="eval.precision=3", value=0.1)])
    assert not is_hollow(line)


def test_a_length_that_was_not_run_is_not_drawn_as_zero():
    (line,) = curves([ROW, row(length=512, value=None, n=0, status="not run")])
    assert list(line.get_xdata()) == [256]


def test_the_figure_names_the_supervision():
    chart = length_chart([ROW, row(metric="choice")], {}, PlotConfig("choice", floor=False))
    (legend,) = draw_chart(chart).legends
    texts = [text.get_text() for text in (legend.get_title(), *legend.get_texts())]
    assert "state supervision" in " ".join(texts)
    assert {"training cap", "chance"} <= set(texts)


def test_a_budget_for_each_level_is_in_its_title_and_changes_no_colour():
    rows = [
        row(model=model, level=level, train_level=level, variant=f"train.steps={n}", value=value)
        for level, n in (("aperiodic", 30), ("general", 15))
        for model, value in (("gdn_neg", 1.0), ("gdn_pos", 0.1))
    ]
    first, second = draw_chart(length_chart(qualified(rows), {}, PLOT)).axes
    assert first.get_title().endswith("train.steps=30")
    assert second.get_title().endswith("train.steps=15")
    looks = [[(c.get_color(), is_hollow(c)) for c in a.lines[:2]] for a in (first, second)]
    assert looks[0] == looks[1] == [("#0072B2", False), ("#56B4E9", True)]


def test_a_setting_that_tells_two_curves_of_one_panel_apart_stays_in_the_legend():
    changed = row(variant="train.lr=0.1")
    rows = [ROW, changed, dataclasses.replace(changed, level="soluble", train_level="soluble")]
    figure = draw_chart(length_chart(qualified(rows), {}, PLOT))
    assert not any("train.lr" in axes.get_title() for axes in figure.axes)
    assert "gdn_neg (train.lr=0.1)" in [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_table_survives_a_spreadsheet(tmp_path):
    rows = [row(run="=cmd()", value=0.5), row(run="'quoted", value=None, status="not run: a, b")]
    path = tmp_path / "results.csv"
    write_table(path, rows)
    assert ",=cmd" not in path.read_text()
    assert read_table(path) == rows

    write_table(path, rows[:1])
    european = path.read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    path.write_text(european + ";;;\r\n", encoding="utf-8-sig")
    assert read_table(path) == rows[:1]


def test_a_bad_cell_is_reported_with_its_line(tmp_path):
    write_table(tmp_path / "results.csv", [ROW, row(value=97.0)])
    with pytest.raises(UserError, match="line 3: value"):
        read_table(tmp_path / "results.csv")


def test_plot_redraws_from_the_table_alone(tmp_path, figures):
    write_table(tmp_path / "results.csv", [row(value=0.25), row(length=8, value=0.75)])
    assert main(["plot", f"table={tmp_path / 'results.csv'}", "plot.floor=true"]) == 0
    (axes,) = figures[0].axes
    assert [[8, 0.75], [ROW.length, 0.25]] in [line.get_xydata().tolist() for line in axes.lines]
    (floor,) = (area for area in axes.collections if area.get_hatch())
    heights = {x: y for x, y in floor.get_paths()[0].vertices.tolist() if y >= 0}
    assert heights[8] > heights[ROW.length]
