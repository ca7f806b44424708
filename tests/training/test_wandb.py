import os
import signal
import subprocess
import sys
from unittest import mock

import pytest

from statebench.commands.cli import main
from statebench.runs.folder import RunFolder
from tests.helpers import quick, start, train, wait_for


@pytest.fixture
def environment(tmp_path):
    """No key, no settings of the user's, and no reports sent anywhere."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("WANDB")}
    home = {"HOME": str(tmp_path), "NETRC": str(tmp_path / ".netrc")}
    return clean | home | {"WANDB_ERROR_REPORTING": "false", "WANDB_BASE_URL": "http://127.0.0.1:9"}


@pytest.mark.slow
def test_offline_mirrors_the_metrics_and_keeps_its_identity(tmp_path, environment):
    folder = RunFolder(tmp_path / "run")
    arguments = quick(f"run_dir={folder.path}", "wandb.mode=offline", "train.steps=150")
    first = start("train", *arguments, env=environment)
    wait_for(folder.metrics, first)
    first.send_signal(signal.SIGTERM)
    assert first.wait() == 128 + signal.SIGTERM
    second = start("train", *arguments, env=environment)
    assert second.wait() == 0, second.stdout.read()

    records = sorted(folder.path.glob("wandb/offline-run-*/*.wandb"))
    assert [path.name for path in records] == [f"run-{folder.read().wandb_id}.wandb"] * 2
    for record, row in zip(records, (folder.metrics()[0], folder.metrics()[-1]), strict=True):
        assert repr(row["loss"]).encode() in record.read_bytes()


@pytest.mark.slow
def test_online_without_a_key_says_what_to_do(tmp_path, environment):
    arguments = quick(f"run_dir={tmp_path / 'run'}", "wandb.mode=online")
    process = start("train", *arguments, env=environment)
    output = process.communicate()[0]
    assert process.returncode == 2
    assert "wandb login" in output
    assert not (tmp_path / "run").exists()


@pytest.fixture
def logger(monkeypatch):
    run = mock.Mock()
    monkeypatch.setitem(sys.modules, "wandb", mock.Mock(init=lambda **_: run))
    return run


@pytest.mark.parametrize("method", ["define_metric", "log", "finish"])
def test_a_failing_logger_never_ends_a_run(tmp_path, logger, method):
    getattr(logger, method).side_effect = ConnectionResetError("Connection lost")
    assert len(train(tmp_path, "wandb.mode=offline").metrics()) == 6


@pytest.mark.parametrize(("lr", "status", "exit_code"), [(0.01, 0, 0), (1e30, 2, 1)])
def test_the_logger_is_told_whether_the_run_failed(tmp_path, logger, lr, status, exit_code):
    settings = quick(f"run_dir={tmp_path}", "wandb.mode=offline", f"train.lr={lr}")
    assert main(["train", *settings]) == status
    logger.finish.assert_called_once_with(exit_code)


@pytest.mark.slow
def test_a_signal_to_the_logger_too_still_leaves_a_checkpoint(tmp_path, environment):
    folder = RunFolder(tmp_path / "run")
    arguments = quick(f"run_dir={folder.path}", "wandb.mode=offline", "train.steps=5000")
    process = start("train", *arguments, env=environment)
    wait_for(folder.metrics, process)
    children = subprocess.check_output(["ps", "-A", "-o", "ppid=,pid="], text=True).splitlines()
    loggers = [int(pid) for parent, pid in map(str.split, children) if int(parent) == process.pid]
    assert loggers
    for pid in (*loggers, process.pid):  # as Slurm does
        os.kill(pid, signal.SIGTERM)
    assert process.wait(timeout=120) == 128 + signal.SIGTERM
    assert list(folder.checkpoints.glob("step-*"))
