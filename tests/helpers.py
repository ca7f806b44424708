"""Small runs for tests, in this process or in another."""

import signal
import subprocess
import sys
import time
from unittest import mock

from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.config.overrides import key_of
from statebench.runs.folder import RunFolder
from statebench.training.trainer import Trainer

TINY = ["scale=tiny", "task=small"]
QUICK = [
    *TINY,
    "device=cpu",
    "train.steps=6",
    "train.batch=64",
    "train.lengths=[8,16]",
    "train.log_every=1",
    "train.validation_samples=0",
    "train.evaluate=false",
    "train.check_mixers=false",  # tests/models checks them
    "plot.slices=false",
]
QUICK_EVAL = ["eval.lengths=[8,32]", "eval.samples=6"]


def quick(*overrides):
    """The quick settings, except where `overrides` name the same key."""
    return _beneath(QUICK, overrides)


def tiny_config(overrides):
    """`run_config` at the smallest scale and task, unless `overrides` name others."""
    return run_config(_beneath(TINY, overrides))


def _beneath(defaults, overrides):
    given = set(map(key_of, overrides))
    if "experiment" in given:  # it has a scale and a task of its own
        given |= {"scale", "task"}
    return [*(each for each in defaults if key_of(each) not in given), *overrides]


def train(folder, *overrides):
    assert main(["train", *quick(f"run_dir={folder}", *overrides)]) == 0
    return RunFolder(folder)


def stop_during(step, signal_number, command):
    honest = Trainer.step

    def signalled(self):
        if self.progress.step + 1 == step:
            signal.raise_signal(signal_number)
        return honest(self)

    with mock.patch.object(Trainer, "step", signalled):
        assert main(command) == 128 + signal_number


def start(*arguments, launcher=(), **options):
    command = [sys.executable, *launcher, "-m", "statebench", *arguments]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def wait_for(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def losses(folder):
    return [(row["step"], row["loss"]) for row in folder.metrics()]
