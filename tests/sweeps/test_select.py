"""`select=`, with each task run in this process."""

import csv
from contextlib import suppress

import pytest

from statebench.commands import task
from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.runtime.errors import UserError
from statebench.sweeps import local
from statebench.sweeps.manifest import Sweep
from tests.helpers import quick

pytestmark = pytest.mark.usefixtures("unrendered")
SMALL = ["train.evaluate=true", "eval.lengths=[8]", "eval.samples=32", "model.layers=1"]


@pytest.fixture
def started(monkeypatch):
    configs = []

    def run_here(sweep, indices, _):
        for index in indices:
            configs.append(sweep.entries[index].configs[0])
            with suppress(UserError):
                task.main([str(sweep.folder), str(index)])

    monkeypatch.setattr(local, "run_here", run_here)
    return configs


def sweep(out, *overrides):
    return main(["sweep", *quick(f"out={out}", *SMALL, *overrides)])


def test_only_the_best_meets_the_test_stream(tmp_path, started, capsys):
    asked = ["train.lr=1e-9,1e30,0.02", "select=train.lr", "seed=0,1", "train.steps=30"]
    assert sweep(tmp_path, *asked) == 0
    assert [(c.train.lr, c.seed, c.eval.split) for c in started] == [
        *((rate, 100, "validation") for rate in (1e-9, 1e30, 0.02)),
        *((0.02, seed, "test") for seed in (0, 1)),
    ]
    choices = csv.DictReader((tmp_path / "selection.csv").read_text().splitlines())
    assert [each["outcome"] for each in choices] == ["", "diverged", "chosen"]
    searched = (
        "train.lr=0.02 of train.lr=1e-09,1e+30,0.02, by validation variable, after a tie in exact, "
        "at [8] on seed 100; no trial had learned"
    )
    assert {(r.seed, r.searched) for r in read_table(tmp_path / "results.csv")} == {
        (0, searched),
        (1, searched),
    }

    del started[:]
    assert sweep(tmp_path, *asked) == 0
    assert [config.train.lr for config in started] == [1e30]
    assert main(["status", str(tmp_path)]) == main(["table", f"table={tmp_path}"]) == 0
    assert f"Searched for gdn_neg: {searched}" in capsys.readouterr().out


def test_each_model_has_a_contest_and_a_tie_goes_to_the_first(tmp_path, started):
    assert sweep(tmp_path, "model=gdn_neg,lstm", "train.lr=2e-12,1e-12", "select=train.lr") == 0
    chosen = [entry.configs[0] for entry in Sweep.read(tmp_path).entries]
    assert [(c.model.name, c.train.lr) for c in chosen] == [("gdn_neg", 2e-12), ("lstm", 2e-12)]


def test_every_part_of_a_mixture_counts_unless_it_is_held_out(tmp_path, started):
    asked = (
        "level=[r_trivial,aperiodic,general]",
        "train.weights={aperiodic:0}",
        "train.lr=0.01,0.02",
        "select=train.lr",
    )
    assert sweep(tmp_path, *asked, "selection.metric=choice") == 0
    rows = [r for r in read_table(tmp_path / "trials/results.csv") if r.level != "aperiodic"]
    for line in csv.DictReader((tmp_path / "selection.csv").read_text().splitlines()):
        one, other = (r.value for r in rows if (r.run, r.metric) == (line["trial"], "choice"))
        assert float(line["validation choice"]) == pytest.approx((one + other) / 2, abs=1e-4)


def test_an_unfinished_trial_stops_the_choice(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(local, "run_here", lambda s, *_: task.main([str(s.folder), "0"]))
    assert sweep(tmp_path, "train.lr=0.01,0.02", "select=train.lr") == 2
    assert "nothing was chosen" in capsys.readouterr().err
    assert not Sweep(tmp_path).manifest_file.exists()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("select=train.lr", "nothing to choose from"),
        ("select=train.rl train.lr=1,2", "nothing to choose from"),
        ("select=seed seed=0,1", "only how a model is built or trained"),
        ("select=train.lr train.lr=1,2 seed=100", "another selection.seed"),
        ("select=level level=general,soluble", "only how a model is built or trained"),
        ("selection.seed=5", "no effect without select"),
    ],
)
def test_bad_input(tmp_path, capsys, keys, cause):
    assert sweep(tmp_path / "out", *keys.split()) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_kept_weights_have_no_say_in_the_choice(tmp_path, started):
    asked = ["train.lr=0.003,0.05", "select=train.lr", "selection.metric=variable"]
    for name, keys in {"plain": [], "kept": ["train.keep_every=2"]}.items():
        assert sweep(tmp_path / name, *asked, *keys) == 0
    plain, kept = (
        [
            line.split(",")[:-1]
            for line in (tmp_path / name / "selection.csv").read_text().split("\n")
        ]
        for name in ("plain", "kept")
    )
    assert kept == plain
