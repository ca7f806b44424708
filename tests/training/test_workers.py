"""Several cores: the same gradient and scores as one, the same bits on resuming, no strays."""

import multiprocessing
import os
import signal
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import torch
from torch import nn

from statebench.commands.cli import main
from statebench.evaluation import scorer
from statebench.evaluation.cells import generate
from statebench.evaluation.file_cells import token_cells
from statebench.models.mixer import Mixer
from statebench.runs.folder import RunFolder
from statebench.runs.weights import build_model, load_run
from statebench.runtime import cores
from statebench.runtime.workers import Workers, suits_workers
from statebench.runtime.world import World
from statebench.training import parts
from statebench.training.ladder import Curriculum
from statebench.training.trainer import Trainer
from tests.helpers import losses, quick, start, stop_during, tiny_config, train, wait_for

pytestmark = pytest.mark.skipif(not suits_workers(World(cores=2), 1), reason="no forks here")


class Awkward(Mixer):
    """Dropout, a buffer that it replaces, an unused weight and a complex one."""

    def __init__(self, width, **_):
        super().__init__()
        self.turn = nn.Parameter(torch.randn(width, dtype=torch.complex64))
        self.unused = nn.Parameter(torch.ones(3))
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, x, state=None):
        if self.training:
            self.mean = 0.5 * self.mean + 0.5 * x.detach().mean((0, 1))
        return nn.functional.dropout((x - self.mean) * self.turn.abs(), 0.2, self.training), state


AWKWARD = [f"model.mixers.gdn.target={__name__}.Awkward"]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_TOKENS", 10)
    monkeypatch.setattr(scorer, "WORKER_TOKENS", 10)


def gradient(overrides, cores):
    config = tiny_config(quick(*overrides))
    model = build_model(config.model, config.problem().vocabulary)
    with closing(Trainer(config, model, World(cores=cores))) as trainer:
        assert len(multiprocessing.active_children()) == cores - 1
        totals = trainer.gradients.compute(1, Curriculum())
        return totals, [each.grad for each in trainer.objective.parameters()]


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ["train.supervision=all", "train.schedule=mixed", "train.micro_batch_tokens=90"],
        ["train.window=200", "train.batch=800", "train.batch_unit=tokens"],
        ["train.batch=16", "train.prefetch=true"],  # fewer programs than parts
    ],
)
def test_three_cores_find_the_gradient_of_one(overrides):
    (expected, wanted), (actual, found) = gradient(overrides, 1), gradient(overrides, 3)
    assert actual == pytest.approx(expected, rel=1e-5)
    torch.testing.assert_close(found, wanted, atol=1e-6, rtol=1e-4)
    assert not multiprocessing.active_children()


def test_a_weight_that_no_part_reaches_has_no_gradient():
    assert sum(each is None for each in gradient(AWKWARD, 2)[1]) == 2


@pytest.mark.parametrize("overrides", [[], AWKWARD], ids=["built in", "awkward"])
def test_resuming_on_several_cores_repeats_every_bit(tmp_path, overrides):
    overrides = ["threads=3", *overrides]
    whole = train(tmp_path / "whole", *overrides)
    stop_during(3, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path / 'cut'}", *overrides)])
    assert not multiprocessing.active_children()
    resumed = train(tmp_path / "cut", *overrides)
    assert losses(resumed) == losses(whole)
    weights = (load_run(each.path).model.state_dict() for each in (whole, resumed))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_a_worker_that_is_killed_changes_no_bit(tmp_path, monkeypatch, caplog):
    whole, honest = train(tmp_path / "whole", "threads=3", *AWKWARD), Trainer.step

    def killing(self):
        if self.progress.step == 2:
            multiprocessing.active_children()[0].kill()
        return honest(self)

    monkeypatch.setattr(Trainer, "step", killing)
    assert losses(train(tmp_path / "hurt", "threads=3", *AWKWARD)) == losses(whole)
    assert "a worker process ended" in caplog.text


def test_an_error_in_a_workers_share_is_raised_with_its_own_type():
    workers = Workers(lambda _, share: 1 / (1 - share), 2)
    with closing(workers), pytest.raises(ZeroDivisionError):
        workers.run(None)


def test_each_share_has_a_process_and_one_thread():
    with closing(Workers(lambda _, share: (os.getpid(), torch.get_num_threads()), 3)) as workers:
        processes, threads = zip(*workers.run(None), strict=True)
    assert len(set(processes)) == 3 and set(threads) == {1}


def test_several_cores_make_the_predictions_of_one(trained):
    model, vocabulary, config = load_run(trained)
    examples = partial(generate, config.problem(), 0, "test", 16)
    one, three = (
        scorer.predict_shared(model, vocabulary, examples, 11, 64, World(cores=n)) for n in (1, 3)
    )
    assert [each.index for each in three] == list(range(11)) and three == one


def test_several_cores_read_a_files_rows_as_one_does(trained, tmp_path):
    rows = tmp_path / "rows.jsonl"
    assert main(["export", "task=small", "length=200", "samples=60", f"out={rows}"]) == 0
    model, vocabulary, config = load_run(trained)
    (cell,) = token_cells(rows, config, vocabulary, config.eval)
    one, three = (
        scorer.predict_shared(model, vocabulary, cell.examples, 60, 512, World(cores=n))
        for n in (1, 3)
    )
    assert three == one


@pytest.mark.parametrize(("quota", "slurm", "expected"), [(1, "", 1), (8, "2", 2), (8, "", 4)])
def test_a_containers_and_slurms_share_is_respected(monkeypatch, quota, slurm, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda: quota)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", slurm)
    with cores.using_threads(4), cores.using_threads(None):
        assert torch.get_num_threads() == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_killed_run_leaves_no_worker(tmp_path):
    keys = quick(f"run_dir={tmp_path}", "threads=2", "train.batch=512", "train.steps=100000")
    with start("train", *keys) as process:
        wait_for(RunFolder(tmp_path).metrics, process)
        stats = [
            path for path in Path("/proc").glob("[0-9]*/stat") if parent_in(path) == process.pid
        ]
        process.kill()
    assert stats
    wait_for(lambda: not any(map(parent_in, stats)), seconds=20)


def parent_in(stat):
    """None for a process that has ended."""
    try:
        state, parent = stat.read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return None
    return None if state == "Z" else int(parent)
