import csv
import math

import numpy as np
import pytest
import yaml

from statebench.analysis.audit import audit, best
from statebench.commands.cli import main
from statebench.tasks import TaskError
from statebench.tasks.swaps.programs import CONSTANT, COPY, TMP
from statebench.tasks.swaps.questions import Question
from statebench.tasks.swaps.solvers import SOLVERS
from tests.tasks.swaps.helpers import config, load_task


def scores(task, level, length=1024, samples=100):
    findings = audit(task, level, length, samples=samples, seed=0)
    return {(finding.solver, finding.metric): finding.value for finding in findings}


def test_each_solver_on_a_program_worked_by_hand():
    opening = [(CONSTANT, 0, 3), (CONSTANT, TMP, 0), (CONSTANT, 1, 8)]
    resets = [(CONSTANT, 0, 5), (CONSTANT, 0, 5), (CONSTANT, 0, 6)]
    swap = [(COPY, TMP, 0), (COPY, 0, 1), (COPY, 1, TMP)]
    options = np.array([[8, 6, 6], [6, 8, 6], [8, 5, 6], [3, 6, 6], [8, 8, 6]])
    question = Question(0, np.array(opening + resets + swap * 3, np.int32), 2, options, 0)
    attempts = {name: solver.attempt(question, 10) for name, solver in SOLVERS.items()}
    assert list(attempts["opening"].guess) == [3, 8, 0]
    assert list(attempts["last_constant"].guess) == [6, 8, 0]
    assert list(attempts["most_frequent"].guess) == [5, 8, 0]
    assert list(attempts["replay_last_8"].guess) == [8, 0, 0]  # it misses the first `TMP <- a`
    assert list(attempts["replay_last_64"].guess) == [8, 6, 6]
    assert list(attempts["last_equals_tmp"].ratings) == [1, 0, 0, 1, 0]
    assert list(attempts["consensus"].ratings) == [10, 8, 9, 8, 10]


@pytest.mark.parametrize("variables", [2, 4, 8, 16])
def test_undoing_swaps_solves_published_soluble(variables):
    found = scores(load_task("paper", variables=(variables,)), "soluble", samples=50)
    assert found["undo_swaps", "choice"] > 0.95


def test_published_general_leaks_through_its_options():
    assert scores(load_task("paper", variables=(2,)), "general")["last_equals_tmp", "choice"] > 0.5
    assert scores(load_task("paper", variables=(16,)), "general")["consensus", "choice"] > 0.95


def test_a_suffix_solves_restated_r_trivial_and_aperiodic_but_not_general():
    task = load_task("paper", variables=(4,))
    exact = {
        level: scores(task, level, samples=30)["replay_last_64", "exact"]
        for level in ("r_trivial", "aperiodic", "general")
    }
    assert exact["r_trivial"] == exact["aperiodic"] == 1
    assert exact["general"] < 0.2


def test_strict_r_trivial_cannot_be_read_off_its_end():
    found = scores(load_task("strict"), "r_trivial", samples=30)
    assert (found["opening", "exact"], found["last_constant", "exact"]) == (1, 0)


def test_parity_works_with_one_reset_until_the_options_are_all_even():
    one_reset = {"variables": (2,), "resets": (1, 1)}
    assert scores(load_task("paper", **one_reset), "general")["parity", "exact"] == 1
    strict = load_task("strict", resets=(1, 1))
    assert scores(strict, "general")["parity", "choice"] == pytest.approx(0.2)


@pytest.mark.parametrize("level", ["soluble", "general"])
@pytest.mark.parametrize("variables", [5, 8, 16])
def test_no_solver_beats_chance_on_strict(level, variables):
    samples = 600
    found = scores(load_task("strict", variables=(variables,)), level, samples=samples)
    chance = {
        "choice": 1 / 5,
        "variable": 1 / variables,
        "exact": 1 / math.factorial(variables - 1),
    }
    for (solver, metric), value in found.items():
        error = math.sqrt(chance[metric] * (1 - chance[metric]) / samples)
        assert value <= chance[metric] + 3.5 * error, (solver, metric)


def test_the_floor_leaves_out_solvers_that_compare_options():
    task = load_task("paper", variables=(16,))
    found = scores(task, "general")
    floor = best(audit(task, "general", 1024, samples=100, seed=0), "choice").value
    assert found["last_equals_tmp", "choice"] <= floor < 0.4 < found["consensus", "choice"]
    with pytest.raises(TaskError, match="metric must be one of"):
        best([], "recall")


def test_the_command_writes_every_cell_once_and_keeps_names_as_text(tmp_path, capsys):
    (tmp_path / "task").mkdir()
    (tmp_path / "task" / "-mine.yaml").write_text(yaml.safe_dump(config("task", "paper")))
    out = tmp_path / "audit.csv"
    command = ["audit", "task=small,-mine", "task.values=20", "lengths=[8,128]", "samples=3"]
    command += [f"config_dir={tmp_path}", f"out={out}"]
    assert main(command) == 0
    assert "1.00 [0.44, 1.00] opening" in capsys.readouterr().out

    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert {(row["task"], row["variant"]) for row in rows} == {
        ("small", "task.values=20"),
        ("'-mine", "task.values=20"),
    }
    assert sum(row["solver"] == "consensus" for row in rows) == (1 + 4) * 4 * 2
    assert main(command) == 2
    assert "exists" in capsys.readouterr().err
