"""The examples of docs/extending.md, run from a folder outside the package."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from statebench.config.grids import run_configs
from statebench.evaluation.table import read_table
from tests.helpers import QUICK_EVAL, quick

GUIDE = Path(__file__).parents[1] / "docs/extending.md"


@pytest.fixture
def project(tmp_path):
    files = re.findall(r"In `(\S+)`:\n\n```(?:python|yaml)\n(.*?)```", GUIDE.read_text(), re.S)
    for name, text in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_family_is_trained_evaluated_exported_swept_and_plotted(project):
    section = GUIDE.read_text().partition("## A family of tasks")[2]
    commands = re.search(r"```sh\n(.*?)```", section, re.S)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(script):
        options = {"cwd": project, "env": os.environ | {"PATH": path}, "text": True}
        return subprocess.run(["bash", "-ec", script], capture_output=True, **options)

    assert (done := run(commands)).returncode == 0, done.stderr
    swept = read_table(project / "sweeps/parity/results.csv")
    exact = {(row.model, row.length): row.value for row in swept if row.metric == "exact"}
    assert exact["gdn_neg", 64] > 0.9 > exact["gdn_pos", 64]
    assert {row.level for row in swept} == {"parity"}
    assert all(
        "task.ones=0.9" in r.variant for r in read_table(project / "figures/parity/results.csv")
    )
    assert (project / "runs/parity/eval/accuracy_vs_last_bit.png").exists()
    rows = [json.loads(line) for line in (project / "parity.jsonl").read_text().splitlines()]
    assert [row["completion"] for row in rows] == [
        f"parity ?= {('even', 'odd')[row['prefix'].count('1') % 2]};" for row in rows
    ]
    assert len(rows) == 3

    source = project / "parity.py"
    source.write_text(source.read_text().replace("< self.ones", "> self.ones"))
    assert "the source of parity has changed" in run(commands.splitlines()[1]).stderr
