"""Two Gloo processes under torchrun, against one."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from statebench.commands.cli import main
from statebench.runs.folder import RunFolder
from statebench.runs.weights import load_tensors
from tests.helpers import QUICK_EVAL, quick, start, train, wait_for

TORCHRUN = [
    *("-m", "statebench.runtime.torchrun", "--nproc-per-node=2"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=localhost:0", "--local-addr=localhost"),
]
# Five programs a step, so that shares are uneven, then one, so that a process has none.
RUN = [
    *("train.steps=30", "train.lengths=[8,64]", "train.promote_at=0.07", "train.lr=1e-3"),
    *("train.micro_batch_tokens=160", "train.validation_samples=3", "train.evaluate=true"),
    *QUICK_EVAL,
]


def start_two(folder, *overrides):
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    arguments = quick(f"run_dir={folder.path}", *RUN, *overrides)
    return start("train", *arguments, launcher=TORCHRUN, env=os.environ | loopback)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = train(tmp_path_factory.mktemp("alone") / "run", *RUN)
    assert {row["length"] for row in folder.metrics()} == {8, 64}
    return folder


def assert_same_course(ours, theirs):
    ours, theirs = ours.metrics(), theirs.metrics()
    for key in ("step", "length", "tokens", "accuracy"):
        assert [row[key] for row in ours] == [row[key] for row in theirs]
    for key in ("loss", "grad_norm"):
        assert [row[key] for row in ours] == pytest.approx([row[key] for row in theirs], rel=1e-3)


@pytest.mark.slow
def test_two_processes_train_and_evaluate_as_one(tmp_path, alone):
    folder = RunFolder(tmp_path / "run")
    process = start_two(folder)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert output.count("in 2 processes") == output.count("horizon") == 1
    assert_same_course(folder, alone)

    copy = shutil.copytree(folder.path, tmp_path / "copy/run", ignore=lambda *_: ["eval"])
    assert main(["eval", f"run={copy}", "plot.slices=false", *QUICK_EVAL]) == 0
    for name in ("results.csv", "predictions.jsonl"):
        assert (copy / "eval" / name).read_text() == (folder.evaluation / name).read_text()


@pytest.mark.slow
def test_a_signal_to_one_process_stops_both_and_one_resumes(tmp_path, alone):
    folder = RunFolder(tmp_path / "run")
    process = start_two(folder)
    wait_for(folder.metrics, process)
    workers = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()
    os.kill(int(workers[-1]), signal.SIGUSR1)
    output = process.communicate()[0]
    assert "stopped by SIGUSR1" in output, output
    _, progress = load_tensors(max(folder.checkpoints.iterdir()))
    assert progress["step"] == folder.metrics()[-1]["step"] < 30

    assert_same_course(train(folder.path, *RUN), alone)
