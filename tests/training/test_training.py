import functools
import json
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml

import statebench
from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.runs.folder import RunFolder
from statebench.runs.weights import load_tensors
from statebench.training import loader
from statebench.training.objective import Objective
from tests.helpers import losses, quick, train

LEARNING = [
    *("train.steps=200", "train.batch=384", "train.lengths=[8]", "train.evaluate=true"),
    *("eval.lengths=[8]", "eval.samples=64"),
]


def exact(folder):
    rows = read_table(folder.evaluation / "results.csv")
    return next(row.value for row in rows if row.metric == "exact")


@pytest.mark.slow
def test_a_model_learns_to_track_swaps(tmp_path):
    assert exact(train(tmp_path, *LEARNING)) >= 0.9


@pytest.mark.slow
def test_nothing_is_learned_from_another_programs_labels(tmp_path, monkeypatch):
    honest = loader.training_batch

    def mismatched(*arguments, **options):
        batch = honest(*arguments, **options)
        prompts = slice(batch.prompt_lengths[0])
        batch.tokens[:, prompts] = np.roll(batch.tokens[:, prompts], 1, axis=0)
        return batch

    monkeypatch.setattr(loader, "training_batch", mismatched)
    assert exact(train(tmp_path, *LEARNING)) <= 0.05


@pytest.mark.parametrize(
    "overrides",
    [
        "train.supervision=answer model=transformer_rope level=r_trivial format=ruler",
        "train.supervision=written model=hybrid_pos level=aperiodic format=lights",
        "train.supervision=all train.optimizer=adamw task=paper train.z_loss=1e-4 level=soluble",
        "train.schedule=mixed model.extra_norms=true task=strict format=spreadsheet",
        "format=rooms model=transformer_nope",
        "format=cubes model=gdn_pos",
    ],
)
@pytest.mark.slow
def test_the_loss_falls(tmp_path, overrides):
    history = losses(train(tmp_path, "train.steps=25", *overrides.split()))
    assert history[-1][1] < history[0][1] - 0.5


@pytest.mark.parametrize(
    "override",
    [
        "train.micro_batch_tokens=100",
        "train.recompute=true",
        "train.prefetch=true",
        "train.fused=false",
        "train.compile=true",
        "+model.mixers.gdn.backend=chunked",
    ],
)
@pytest.mark.slow
def test_how_a_step_is_computed_does_not_change_it(tmp_path, trained, override, monkeypatch):
    # This traces the forward and backward passes as the default back end does, in less time.
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend="aot_eager"))
    ours, plain = train(tmp_path / "other", override).metrics(), RunFolder(trained).metrics()
    for key in ("loss", "grad_norm"):
        assert [row[key] for row in ours] == pytest.approx([row[key] for row in plain], rel=1e-3)


def test_one_step_is_a_run(tmp_path):
    folder = train(tmp_path, "train.steps=1", "train.log_every=50", "train.validation_samples=2")
    (row,) = folder.metrics()
    assert {"step", "loss", "validation_exact", "tokens_per_second", "peak_memory_bytes"} <= {*row}
    assert folder.is_trained


def test_training_leaves_the_global_random_state_alone(tmp_path):
    before = torch.get_rng_state()
    train(tmp_path)
    assert torch.equal(before, torch.get_rng_state())


def test_the_log_names_the_back_end_and_draws_no_bar(tmp_path, capsys):
    folder = train(tmp_path)
    log = capsys.readouterr().err
    assert "back end cpu" in log
    assert "\r" not in log
    assert yaml.safe_load(folder.config_file.read_text())["backend"] == "cpu"


def test_a_raised_cap_is_recorded(tmp_path):
    folder = train(tmp_path, "train.lengths=[300]", "train.length_cap=300", "train.steps=1")
    assert "train.length_cap=300" in folder.read().config.variant


def test_a_non_finite_loss_stops_the_run_and_spares_the_checkpoint(tmp_path, monkeypatch, capsys):
    honest, calls = Objective.forward, []

    def failing(self, *arguments):
        calls.append(None)
        loss, right = honest(self, *arguments)
        return loss * (math.nan if len(calls) == 4 else 1), right

    monkeypatch.setattr(Objective, "forward", failing)
    assert main(["train", *quick(f"run_dir={tmp_path}", "train.checkpoint_every=1")]) == 2
    assert "loss is not finite at step 4" in capsys.readouterr().err
    tensors, progress = load_tensors(max(RunFolder(tmp_path).checkpoints.iterdir()))
    assert progress["step"] == 3
    assert all(tensor.isfinite().all() for tensor in tensors.values())
    assert not RunFolder(tmp_path).is_trained


@pytest.mark.slow
def test_a_new_process_loads_the_same_model(trained):
    script = (
        "import statebench, sys, torch; model = statebench.load_run(sys.argv[1]).model;"
        "print(model(torch.arange(12)[None])[0].tolist())"
    )
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", script, trained]))
    model, vocabulary, config = statebench.load_run(trained)
    assert model(torch.arange(12)[None])[0].tolist() == theirs
    assert (config.model.name, len(vocabulary)) == ("gdn_neg", len(theirs[0][0]))
