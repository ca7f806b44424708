import pytest

from statebench.commands import positions
from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.reports.figures.charts import draw_chart
from tests.helpers import train

pytestmark = pytest.mark.usefixtures("unrendered")


def scores(folder):
    rows = read_table(folder / "positions.csv")
    return {(row.length, row.metric): row.value for row in rows}


def test_a_constructed_model_is_right_at_every_position(tmp_path):
    assert main(["construct", "level=general", f"out={tmp_path}/run"]) == 0
    assert main(["positions", f"run={tmp_path}/run", "length=512", "samples=3", "probes=4"]) == 0
    expected = {(at, metric): 1 for at in (8, 32, 128, 512) for metric in ("exact", "variable")}
    assert scores(tmp_path / "run") == expected


def test_the_last_position_is_scored_as_the_evaluator_does(tmp_path):
    run = train(tmp_path / "run", "model=lstm", "task.resets=[0,0]").path
    assert main(["positions", f"run={run}", "length=30", "samples=16", "probes=2"]) == 0
    assert main(["eval", f"run={run}", "eval.lengths=[30]", "eval.samples=16"]) == 0
    (variable,) = (r.value for r in read_table(run / "eval/results.csv") if r.metric == "variable")
    assert 0 < variable < 1
    assert scores(run)[30, "variable"] == variable


def test_the_figure_has_the_familys_own_chance(tmp_path, monkeypatch):
    charts = []
    monkeypatch.setattr(
        positions, "draw_chart", lambda chart, style: charts.append(chart) or draw_chart(chart)
    )
    run = train(tmp_path / "run", "task=group", "task.group=Z4").path
    assert main(["positions", f"run={run}", "length=8", "samples=2", "probes=2"]) == 0
    assert [guides.chance for guides in charts[0].guides.values()] == [0.25]
