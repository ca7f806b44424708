import os
import signal

import pytest

from statebench.runs.folder import RunFolder
from tests.helpers import quick, start, wait_for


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
