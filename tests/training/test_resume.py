import errno
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from statebench.commands.cli import main
from statebench.runs.folder import RunFolder
from statebench.runtime.files import locked
from statebench.training import checkpoints
from statebench.training.trainer import Trainer
from tests.helpers import losses, quick, snapshot, stop_during, train

# The threshold is low, so that the curriculum moves during the run and has a state to lose.
RUN = ["train.steps=24", "train.checkpoint_every=5", "train.promote_at=0.07"]

DIE_WHILE_SAVING = """
import os, signal, stat, sys
from statebench.commands.cli import main

sync, saves = os.fsync, []
def cut_short(file):
    if os.fstat(file).st_size > 100_000:  # a checkpoint
        saves.append(file)
        if len(saves) == 3:
            os.ftruncate(file, 50_000)
            os.kill(os.getpid(), signal.SIGKILL)
    sync(file)
os.fsync = cut_short
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = train(tmp_path_factory.mktemp("undisturbed"), *RUN)
    assert {row["length"] for row in folder.metrics()} == {8, 16}
    return folder


def arguments(path):
    return ["train", *quick(f"run_dir={path}", *RUN)]


def assert_ends_the_same(path, undisturbed):
    resumed = train(path, *RUN)
    assert resumed.weights_file.read_bytes() == undisturbed.weights_file.read_bytes()
    assert losses(resumed) == losses(undisturbed)
    assert not list(path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("signal_number", "step"), [(signal.SIGTERM, 1), (signal.SIGUSR1, 13), (signal.SIGINT, 24)]
)
def test_a_signal_saves_and_exits(tmp_path, undisturbed, capsys, signal_number, step):
    stop_during(step, signal_number, arguments(tmp_path))
    assert not RunFolder(tmp_path).is_trained
    assert_ends_the_same(tmp_path, undisturbed)
    assert f"resuming after step {step}\n" in capsys.readouterr().err


def test_a_mixer_with_noise_and_a_schedule_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "RUN", [*RUN, "model=gdn_exact"])
    stop_during(9, signal.SIGTERM, arguments(tmp_path / "stopped"))
    assert_ends_the_same(tmp_path / "stopped", train(tmp_path / "undisturbed", *RUN))


@pytest.mark.slow
def test_sigkill_during_a_save(tmp_path, undisturbed, capsys):
    killed = subprocess.run([sys.executable, "-c", DIE_WHILE_SAVING, *arguments(tmp_path)])
    assert killed.returncode == -signal.SIGKILL
    assert list(tmp_path.rglob("*.partial"))
    with RunFolder(tmp_path).metrics_file.open("a") as file:
        file.write('{"step": 16, "lo')
    assert_ends_the_same(tmp_path, undisturbed)
    assert "resuming after step 10\n" in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        bytes.lower,
    ],
    ids=["cut", "one bit", "header"],
)
def test_a_damaged_checkpoint_falls_back(tmp_path, undisturbed, capsys, damage):
    folder = RunFolder(shutil.copytree(undisturbed.path, tmp_path / "run"))
    folder.weights_file.unlink()
    newest = max(folder.checkpoints.iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    assert_ends_the_same(folder.path, undisturbed)
    log = capsys.readouterr().err
    assert f"WARNING: {newest} is damaged" in log
    assert "resuming after step 20\n" in log


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, undisturbed, monkeypatch, capsys):
    stop_during(7, signal.SIGTERM, arguments(tmp_path))
    before, sync = snapshot(tmp_path / "checkpoints"), os.fsync

    def full(file):
        if os.fstat(file).st_size > 100_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert main(arguments(tmp_path)) == 2
    assert "No space left on device" in capsys.readouterr().err
    assert snapshot(tmp_path / "checkpoints") == before
    assert_ends_the_same(tmp_path, undisturbed)


def test_training_goes_on_while_a_checkpoint_is_written(tmp_path, undisturbed, monkeypatch):
    moved_on, step, save = threading.Event(), Trainer.step, checkpoints.save_tensors

    def counted(self):
        result = step(self)
        if self.progress.step == 12:
            moved_on.set()
        return result

    def slow(path, *content):
        assert "10" not in path.name or moved_on.wait(60)
        save(path, *content)

    monkeypatch.setattr(Trainer, "step", counted)
    monkeypatch.setattr(checkpoints, "save_tensors", slow)
    stop_during(13, signal.SIGTERM, arguments(tmp_path))
    # It holds step 10, although the weights had changed before it was written.
    *_, tenth, last = sorted((tmp_path / "checkpoints").iterdir())
    last.unlink()
    assert tenth.name == "step-000000010.safetensors"
    assert_ends_the_same(tmp_path, undisturbed)


def test_a_folder_in_use_is_refused(tmp_path, capsys):
    with locked(tmp_path):
        assert main(arguments(tmp_path)) == 2
    assert "in use by another process" in capsys.readouterr().err


def test_a_finished_run_is_not_trained_again(trained, monkeypatch):
    before = snapshot(trained)
    monkeypatch.setattr(Trainer, "step", None)
    train(trained, "train.log_every=3")
    assert snapshot(trained) == before
