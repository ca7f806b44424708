"""The examples of docs/extending.md, run from a folder outside the package."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from statebench.config import run_configs
from statebench.evaluation.table import read_table
from tests.runs import QUICK_EVAL, quick

GUIDE = Path(__file__).parents[1] / "docs/extending.md"


@pytest.fixture
def project(tmp_path):
    files = re.findall(r"In `(\S+)`:\n\n```(?:python|yaml)\n(.*?)```", GUIDE.read_text(), re.S)
    for name, text in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_mixer_trains_and_is_evaluated(project):
    ours = ["config_dir=my_configs", "model=running_average", "level=aperiodic", "run_dir=run"]
    script = Path(sys.executable).with_name("statebench")  # unlike `python -m`, it starts elsewhere
    command = [script, "train", *quick(*ours, "train.evaluate=true", *QUICK_EVAL)]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = read_table(project / "run/eval/results.csv")
    assert {(row.model, row.status) for row in rows} == {("running_average", "ok")}


def test_the_experiment_names_its_runs(project):
    ours = [f"config_dir={project / 'my_configs'}", "experiment=rates"]
    assert [config.train.steps for config in run_configs(ours)] == [1000] * 6
    assert len(run_configs([*ours, "seed=2"])) == 3
    assert len(run_configs([*ours, "model=gdn_neg"])) == 2
