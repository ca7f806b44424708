"""`statebench.train`, `evaluate` and `plot`, and the notebook that shows them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

import statebench
from statebench.models.layers import ShortConvolution
from statebench.models.mixer import Mixer
from statebench.runtime.errors import UserError
from tests.helpers import QUICK_EVAL, quick, snapshot, train

ROOT = Path(__file__).parents[1]


class Local(Mixer):
    def __init__(self, width, *, taps: int, note="none"):
        super().__init__()
        self.convolution = ShortConvolution(width, taps)

    def forward(self, x, state=None):
        return self.convolution(x, state)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, unrendered):
    monkeypatch.chdir(tmp_path)


def test_python_trains_and_scores_what_the_commands_do():
    folder = train(
        Path("a"), "level=aperiodic", "train.lr=3e-3", "train.evaluate=true", *QUICK_EVAL
    )
    run = statebench.train(*quick(), model="gdn_neg", level="aperiodic", train={"lr": 3e-3})
    assert run.config.name == folder.read().config.name == run.config.folder.name
    before = snapshot(Path())
    frame = statebench.evaluate(run, lengths=[8, 32], samples=6)
    assert snapshot(Path()) == before
    columns = ["variant", "length", "variables", "metric", "value", "recipe", "train_tokens"]
    pd.testing.assert_frame_equal(frame[columns], statebench.load_results("a")[columns])


def test_a_class_is_a_model_and_its_options_tell_runs_apart():
    runs = [
        statebench.train(*quick(), model=Local, options={"taps": n, "note": "a, b=é"})
        for n in (2, 3)
    ]
    assert [len(run.model.mixers[1].convolution.weight) for run in runs] == [2, 3]
    assert runs[0].config.model.mixers["own"]["note"] == "a, b=é"
    frame = pd.concat(statebench.evaluate(run, lengths=[8], samples=4) for run in runs)
    assert len([t for t in statebench.plot(frame).legends[0].texts if "taps=" in t.get_text()]) == 2
    assert statebench.plot(frame, x="model.mixers.own.taps", y="exact@8").axes[
        0
    ].get_xticks().tolist() == [2, 3]


def test_a_model_in_memory_is_scored_as_it_is_now(trained):
    run, asked = statebench.load_run(trained), {"lengths": [8], "samples": 16}
    stored = statebench.evaluate(trained, **asked)
    bare = statebench.evaluate(run.model, task="small", level="general", **asked)
    assert bare.value.tolist() == stored.value.tolist() and set(bare.supervision) == {"unknown"}
    with torch.no_grad():
        run.model.head.weight.zero_()
    changed = statebench.evaluate(run, **asked)
    assert changed.query("metric == 'choice'").value.tolist() == pytest.approx(
        [0.2] * (len(changed) // 3)
    )
    assert changed.variant.str.contains("weights=").all()


def test_bad_calls_say_what_is_wrong(trained):
    class Hidden(Local):
        pass

    run = statebench.load_run(trained)
    for call, cause in [
        (lambda: statebench.train(model=Hidden), "top level"),
        (lambda: statebench.train(options={"taps": 1}), "options are for a class"),
        (lambda: statebench.train(train={"step": 1}), "did you mean train.steps"),
        (lambda: statebench.evaluate(run.model), "needs level= or task="),
        (lambda: statebench.evaluate(run.model, level="general"), "tokens, and task=paper"),
        (lambda: statebench.evaluate(run, out="x"), "writes nothing"),
        (lambda: statebench.evaluate(torch.nn.Linear(1, 1)), "not a Linear"),
        (lambda: statebench.plot(pd.DataFrame({"value": [1]})), "lacks the columns run"),
    ]:
        with pytest.raises(UserError, match=cause):
            call()


@pytest.mark.slow
def test_the_notebook_runs_and_its_run_opens_elsewhere():
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples/own_layer.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=".")
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/png" in each for each in shown) == 2
    shutil.move(min(Path("runs").glob("RunningAverage-*")), "shared")
    command = [sys.executable, "-m", "statebench", "eval", "run=shared", *QUICK_EVAL]
    assert subprocess.run(command, capture_output=True).returncode == 2
    subprocess.run([*command, "trust_code=true"], check=True)
