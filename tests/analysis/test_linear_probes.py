"""Probes find a state that is there, and none that is not."""

import pandas as pd
import pytest
import torch

from statebench.analysis import probes
from statebench.commands.cli import main
from statebench.models.mixer import Mixer
from statebench.runs.weights import build_model
from statebench.tasks.examples import Address
from tests.helpers import tiny_config, train


def test_a_constructed_solver_holds_every_register(tmp_path, figures):
    assert main(["construct", "level=aperiodic", "task=small", f"out={tmp_path}"]) == 0
    sizes = ["length=32", "samples=300", "held_out=24", "points=4"]
    assert main(["probe", f"run={tmp_path}", *sizes]) == 0
    scores = pd.read_csv(tmp_path / "probes.csv")
    means = (
        scores[scores.register != "TMP"].groupby(["site", "layer"])[["accuracy", "control"]].mean()
    )
    assert means.accuracy["recurrent state"].max() > 0.9
    assert means.control.max() < 0.2
    assert [axes.get_title() for axes in figures[0].axes] == ["residual stream", "recurrent state"]


class Forgetful(Mixer):
    def __init__(self, width, **_):
        super().__init__()

    def forward(self, x, state=None):
        return 0 * x, {"noise": torch.randn(len(x), 5000)}


def test_a_large_state_that_knows_nothing_scores_at_chance(monkeypatch):
    monkeypatch.setattr(probes, "MOST_FEATURES", 300)
    torch.manual_seed(0)
    config = tiny_config([f"model.mixers.gdn.target={__name__}.Forgetful", "model.layers=1"])
    problem = config.problem()
    model = build_model(config.model, problem.vocabulary)
    fitting, held_out = (
        probes.read_programs(model, problem, Address(0, split, 0, 16), 60, [8, 16])
        for split in ("train", "test")
    )
    assert fitting.features["recurrent state", 1].shape[1] == 300
    scores = pd.DataFrame(probes.probe_scores(fitting, held_out, problem))
    assert scores.accuracy.mean() == pytest.approx(0.1, abs=0.05)


def test_attention_has_no_state_to_probe_and_loops_are_numbered_on(tmp_path, figures):
    train(tmp_path, "model=hybrid_neg", "model.loops=2", "task=flip_flop")
    assert main(["probe", f"run={tmp_path}", "length=8", "samples=8", "held_out=2"]) == 0
    layers = pd.read_csv(tmp_path / "probes.csv").groupby("site").layer.unique().map(list)
    assert layers.to_dict() == {"recurrent state": [1, 3], "residual stream": [1, 2, 3, 4]}


def test_a_task_without_a_trace_is_refused(tmp_path, capsys):
    train(tmp_path, "task=recall")
    assert main(["probe", f"run={tmp_path}"]) == 2
    assert "no trace of fixed registers" in capsys.readouterr().err
