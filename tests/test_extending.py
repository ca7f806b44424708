"""The examples of docs/extending.md, run from a folder outside the package."""

import re
from pathlib import Path

import pytest

from statebench.config import run_configs
from statebench.evaluation.table import read_table
from tests.runs import QUICK_EVAL, quick, start

GUIDE = Path(__file__).parents[1] / "docs/extending.md"


@pytest.fixture
def project(tmp_path):
    for name, text in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", GUIDE.read_text(), re.S):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_mixer_trains_and_is_evaluated(project):
    ours = ["config_dir=my_configs", "model=running_average", "level=aperiodic", "run_dir=run"]
    process = start("train", *quick(*ours, "train.evaluate=true", *QUICK_EVAL), cwd=project)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    rows = read_table(project / "run/eval/results.csv")
    assert {(row.model, row.status) for row in rows} == {("running_average", "ok")}


def test_the_experiment_names_its_runs(project):
    ours = [f"config_dir={project / 'my_configs'}", "experiment=rates"]
    assert [config.train.steps for config in run_configs(ours)] == [1000] * 6
    assert len(run_configs([*ours, "seed=2"])) == 3
    assert len(run_configs([*ours, "model=gdn_neg"])) == 2
