from pathlib import Path

import pandas as pd
import pytest

from statebench import load_results
from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.reports.gather import chosen, gather
from statebench.runs.folder import RunFolder
from tests.helpers import QUICK_EVAL
from tests.reports.helpers import row, stored


@pytest.fixture
def variants(tmp_path, monkeypatch):
    """The variant and seed of each row, when each list of rows is a table of its own."""
    monkeypatch.chdir(tmp_path)

    def of(*tables):
        for number, rows in enumerate(tables):
            stored(Path(f"t{number}/results.csv"), rows)
        return [(each.variant, each.seed) for each, _ in gather(["t*"])]

    return of


def test_seeds_from_several_tables_are_repeats(variants):
    assert variants([row(recipe="r")], [row(recipe="r", seed=1)]) == [("", 0), ("", 1)]


def test_other_code_or_defaults_are_not(variants):
    found = variants([row(recipe="r")], [row(recipe="s", seed=1)], [row(seed=2)])
    assert found == [("recipe=r", 0), ("recipe=s", 1), ("", 2)]


def test_a_run_given_twice_counts_once_with_its_larger_sample(variants):
    assert variants([row()], [row()], [row(n=64, value=0.5)]) == [("", 0)]
    assert list(load_results("t0,t2")["value"]) == [0.5]


def test_one_seed_with_two_scores_is_two_runs(variants):
    names = [variant for variant, _ in variants([row()], [row(value=0.5)])]
    assert names == ['table="t0/results.csv"', 'table="t1/results.csv"']


def test_a_larger_sample_of_another_run_replaces_nothing(variants):
    assert len(variants([row()], [row(run="b", n=64, value=0.5)])) == 2


def test_a_baseline_is_not_pooled_with_a_table_of_unknown_origin(tmp_path):
    theirs = gather([], ["study"])[0].row
    stored(tmp_path / "results.csv", [row(**vars(theirs) | {"seed": 7})])
    frame = load_results(tmp_path, baselines="study")
    (ours,) = frame.query("seed == 7").itertuples()
    alike = frame.query("model == @ours.model and level == @ours.level and seed != 7")
    assert set(alike["variant"]) == {f"{ours.variant} baselines=study"}


@pytest.mark.parametrize(
    ("wanted", "seeds"),
    [
        ({"train.lr": "2e-2"}, [1]),
        ({"train.lr": "default,0.02", "seed": "[0,1]"}, [0, 1]),
        ({"task.resets": "[0, 0]"}, [2]),
    ],
)
def test_a_filter_goes_by_meaning(tmp_path, wanted, seeds):
    rows = [row(), row(seed=1, variant="train.lr=0.02"), row(seed=2, variant="task.resets=[0,0]")]
    stored(tmp_path / "results.csv", rows)
    assert [each.seed for each, _ in chosen(gather([str(tmp_path)]), wanted, "filter")] == seeds


def test_a_table_of_release_1_has_no_costs():
    frame = load_results(Path(__file__).parents[1] / "stored/1/results.csv")
    assert len(frame) == 3
    assert frame["parameters"].isna().all()


@pytest.mark.usefixtures("unrendered")
def test_a_runs_table_has_its_costs(trained):
    assert main(["eval", f"run={trained}", *QUICK_EVAL]) == 0
    costs = {
        (r.parameters, r.state_size, r.train_seconds)
        for r in read_table(trained / "eval/results.csv")
    }
    # Each of two layers: 4 heads of 16 x 16, and 3 tokens of its convolution's 192 channels.
    assert costs == {(97_776, 2 * (1024 + 3 * 192), RunFolder(trained).metrics()[-1]["seconds"])}
    assert set(load_results(trained)["run"]) == {"trained"}


def test_a_table_that_pandas_has_saved(tmp_path):
    rows, path = [row(parameters=97_776, train_seconds=40.0), row(seed=1)], tmp_path / "results.csv"
    stored(path, rows)
    pd.read_csv(path).to_csv(path, index=False)
    assert "97776.0" in path.read_text()
    assert read_table(path) == rows
