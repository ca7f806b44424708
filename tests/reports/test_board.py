import csv

import pytest

from statebench.commands.cli import main
from statebench.config.composing import compose
from statebench.config.files import BUILT_IN, names_in
from tests.reports.helpers import refusal, run, stored

LADDER = {
    "task": "paper",
    "training": "train.lengths=[8,256] train.schedule=ladder train.stages=null",
}
TOP = {**LADDER, "hardest_length": 256, "hardest_task": "whole"}
FIRST = "filler_shares=[0.0] resets=[1,2] spread=4 variables=[2]"
GOOD, BAD = {256: 1.0, 1024: 0.5}, {256: 0.0, 1024: 0.0}
ROWS = [
    *run(GOOD, seed=0, **TOP),
    *run({256: 1.0, 1024: 1.0}, seed=1, **TOP),
    *run(BAD, seed=2, **TOP),
    *run(BAD, model="gdn_pos", hardest_length=4, hardest_task=FIRST, **LADDER),
    *run(BAD, model="gdn_pos", level="aperiodic", train_level="aperiodic", **TOP),
    *run(GOOD, model="mine", **TOP),
]


@pytest.fixture
def board(tmp_path):
    def write(rows, *keys, suffix=".md"):
        out = tmp_path / f"board{suffix}"
        assert main(["board", stored(tmp_path / "results.csv", rows), f"out={out}", *keys]) == 0
        return out.read_text()

    return write


def test_a_cell_has_each_seeds_horizon_or_rung_beside_the_theory(board):
    lines = board(ROWS).splitlines()
    assert [lines[0], *lines[2:5]] == [
        "| model | aperiodic | general |",
        "| gdn_pos | exact 0.00 (can) | rung 1/27 (cannot) |",
        "| gdn_neg | \N{EN DASH} | 256; ≥1,024; exact 0.00 (can) |",
        "| mine | \N{EN DASH} | 256 |",
    ]
    assert "1 of 2 (50%) were learned" in lines[-1]
    assert "over 32 programs" in lines[-1]


def test_a_failure_on_the_top_rung_is_not_rounded_up_to_a_pass(board):
    assert "| gdn_neg | exact 0.899 (can) |" in board(run({256: 0.899}, **TOP))


def test_a_users_layer_takes_a_theory_of_its_own(board):
    assert "2 of 3 (67%)" in board(ROWS, "+theory.mine=[can,can,open,can]")


def test_a_baseline_that_fails_its_own_papers_task_is_marked(board):
    assert "S3" not in board(ROWS)
    assert "m2rnn learns its paper's task" in board(
        run(BAD, model="m2rnn", **TOP), "overwrite=true"
    )


def test_a_changed_layer_loses_the_theory_of_its_name(board):
    text = board(run(BAD, variant="model.mixers.gdn.beta_max=1.0", **TOP))
    assert "| gdn_neg | exact 0.00 |" in text
    assert "With model.mixers.gdn.beta_max=1.0." in text


@pytest.mark.parametrize(
    ("test", "has_shortcut"),
    [({}, True), ({"task": "strict"}, False), ({"variant": "task.increments=independent"}, False)],
)
def test_the_shortcut_on_soluble_is_not_counted_as_learning_it(board, test, has_shortcut):
    text = board(run(GOOD, level="soluble", train_level="soluble", **TOP | test))
    assert ("does not show addition" in text) == has_shortcut
    assert ("1 of 1" in text) != has_shortcut


def test_a_run_off_the_ladder_names_its_programs(board):
    rows = run(BAD, hardest_length=16, hardest_task="whole", training="train.schedule=curriculum")
    assert "| gdn_neg | not learned, on length 16 (can) |" in board(rows)


def test_a_csv_has_a_line_for_each_seed(board):
    lines = csv.DictReader(board(ROWS, "filter.model=gdn_neg", suffix=".csv").splitlines())
    assert [(each["seed"], each["theory"], each["horizon"], each["reached"]) for each in lines] == [
        ("0", "can", "256", ""),
        ("1", "can", "1024", ""),
        ("2", "can", "", "exact 0.00"),
    ]


def test_two_trainings_of_a_model_have_a_line_each(board):
    text = board([*run(GOOD), *run(BAD, run="b", seed=1, variant="train.lr=0.1")])
    assert "| gdn_neg | 256 (can) |\n| gdn_neg (train.lr=0.1) | not learned (can) |" in text


@pytest.mark.parametrize("length", [32, 48])
def test_a_run_that_stalled_has_not_learned_however_well_it_does_on_its_rung(board, length):
    stalled = TOP | {"hardest_length": length, "trained_length": length}
    text = board(run({32: 1.0, 256: 0.0}, **stalled))
    assert f"| rung {21 if length == 32 else 22}/27 (can) |" in text
    assert "0 of 1" in text


def test_a_level_that_a_run_never_trained_on_has_no_cell(board):
    assert "aperiodic" not in board([*run(GOOD, **TOP), *run(BAD, level="aperiodic", **TOP)])


def test_an_unknown_verdict_is_refused(capsys):
    assert "theory" in refusal(capsys, "board", "baselines=zoo", "theory.lstm=[can,can,can,yes]")


def test_every_built_in_layer_has_a_theory():
    assert set(compose("board", [])["theory"]) == set(names_in("model", [BUILT_IN])) - {"fla"}
