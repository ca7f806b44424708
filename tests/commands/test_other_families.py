"""The commands, on the built-in families beyond StateBench and on a mixture."""

import json
import re

import pytest

from statebench.commands.cli import main
from statebench.config.settings import PlotConfig
from statebench.evaluation.table import read_table
from statebench.reports.figures.accuracy import live_chart
from statebench.tasks.swaps import interpreter
from statebench.tasks.swaps.formats import built_in_format
from statebench.training.run import check_run
from tests.helpers import QUICK_EVAL, quick, tiny_config, train
from tests.lm.endpoint import completion, serve
from tests.tasks.test_growing import Machine

pytestmark = pytest.mark.usefixtures("unrendered")


@pytest.mark.parametrize("task", ["task=group", "task=growing level=soluble"])
@pytest.mark.parametrize("run", ["model=slots", "model=lstm", "scale=laptop", "model=gdn_exact"])
def test_statebenchs_recipes_do_not_stand_in_the_way(task, run):
    config = tiny_config([*task.split(), run])
    check_run(config)
    assert not config.variant or config.variant == ("scale=laptop",)


@pytest.mark.parametrize("task", ["task=group", "task=growing"])
def test_sample_export_and_audit(task, capsys, tmp_path):
    assert main(["sample", task, "length=6"]) == 0
    shown = "".join(capsys.readouterr().out.split())
    assert main(["export", task, "length=6", "samples=1"]) == 0
    row = json.loads(capsys.readouterr().out)
    assert row["choices"][row["correct_choice_index"]] == row["completion"]
    assert all("".join(clause.split()) in shown for clause in row["completion"].split(";"))
    assert main(["audit", task, "lengths=[16]", "samples=4", f"out={tmp_path}/a.csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == (2 if task == "task=group" else 13)


@pytest.mark.parametrize("task", ["task=group", "task=growing", "task=[group,small]"])
def test_inspect_and_positions(task, tmp_path, capsys):
    run = train(tmp_path / "a", task).path
    assert main(["inspect", f"run={run}", "length=30", "samples=1", "probes=3"]) == 0
    assert capsys.readouterr().out.count("figure: ") == task.count(",") + 1
    assert main(["positions", f"run={run}", "length=30", "samples=2", "probes=3"]) == 0
    rows = read_table(run / "positions.csv")
    assert {row.task for row in rows} == set(task[5:].strip("[]").split(","))
    assert max(row.length for row in rows) == 30


def test_live_variables_are_a_second_axis(tmp_path, capsys):
    own = ("task=growing", "task.growth=0.1", "eval.live=[4,64]", "train.evaluate=true")
    run = train(tmp_path / "a", *own, *QUICK_EVAL)
    lines = (run.evaluation / "predictions.jsonl").read_text().splitlines()
    for line in map(json.loads, lines):
        assert line["variant"].endswith(f"live={line['attributes']['live']:.0f}")
        assert "train_task.growth=0.1" in line["variant"]
    assert main(["eval", f"run={run.path}", "task.growth=0.5", "eval.live=[8]"]) == 2
    rows = read_table(run.evaluation / "results.csv")
    chart = live_chart(rows, {}, PlotConfig("exact", floor=False))
    assert {(point.panel.split("=")[-1], point.x) for point in chart.points} == {
        (length, live) for length in ("8", "32") for live in (4, 64)
    }
    assert {point.series.details[-1] for point in chart.points} == {f"state={rows[0].state_size}"}
    assert main(["plot", f"table={run.evaluation}", "plot.floor=true", f"out={tmp_path}/b"]) == 0
    assert "accuracy_vs_live" in capsys.readouterr().out


@pytest.mark.slow
def test_a_sweep_holds_families_mixtures_and_children(trained, tmp_path):
    own = ("task=group,growing,[group,small]", f"train.init_from={trained}", "train.evaluate=true")
    assert main(["sweep", *quick(*own), *QUICK_EVAL, f"out={tmp_path}/s"]) == 0
    rows = read_table(tmp_path / "s/results.csv")
    assert {(row.train_level, row.task, row.status) for row in rows} == {
        *(("group", "group", "ok"), ("general", "growing", "ok")),
        *(("group+general", "group", "ok"), ("group+general", "small", "ok")),
    }
    assert all("init_from=" in row.variant for row in rows)


def test_a_run_with_32_names_is_tested_on_all_of_them(tmp_path):
    run = train(tmp_path / "a", "task.variables=[5,32]").path
    assert main(["eval", f"run={run}", "task.variables=[32]", *QUICK_EVAL]) == 0
    first = json.loads((run / "eval/predictions.jsonl").read_text().splitlines()[0])
    assert (first["variables"], len(first["predicted"])) == (32, 33)


def solve_group(prompt):
    factors = re.search("factors (.*)", prompt)[1].split()
    return f"The product is {sum(map(int, factors)) % 7}."


def solve_growing(prompt):
    return Machine(10).run(prompt.split("\n\n")[1]).answer


def solve_code(prompt):
    format = built_in_format("code")
    state = interpreter.run(interpreter.parse(prompt.split("\n\n")[1], format, 10), 10)
    return ", ".join(f"{name} = {value}" for name, value in state.items())


@pytest.mark.parametrize(
    ("task", "solve"),
    [
        ("task=group task.group=Z7", solve_group),
        ("task=growing level=soluble,general eval.live=[4,40]", solve_growing),
        ("task.variables=[32]", solve_code),
    ],
)
def test_a_hosted_model_that_solves_the_text_has_full_marks(task, solve, tmp_path):
    with serve(lambda prompt: completion(solve(prompt))) as endpoint:
        lm = ["lm=openai", "lm.name=x", f"lm.base_url='{endpoint.url}'", "lm.key_variable=null"]
        assert main(["eval", *lm, *task.split(), *QUICK_EVAL, f"run_dir={tmp_path}"]) == 0
    rows = read_table(tmp_path / "eval/results.csv")
    assert {(row.value, row.n) for row in rows if row.metric == "exact"} == {(1, 6)}
