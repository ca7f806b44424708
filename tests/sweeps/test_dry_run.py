"""What a dry run says that each run will cost, and what it then asks of Slurm."""

import re

import pytest

from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.config.match_parameters import parameter_count
from statebench.sweeps import local
from statebench.training.estimates import estimate
from tests.helpers import quick, tiny_config, train


def planned(capsys, tmp_path, *overrides):
    command = ["sweep", "launcher=slurm", "dry_run=true", f"out={tmp_path / 'out'}", *overrides]
    assert main(command) == 0
    printed = capsys.readouterr().out
    arrays = [line for line in printed.splitlines() if "--array" in line]
    return printed, [dict(re.findall(r"--(gpus|cpus|mem)[a-z-]*=(\S+)", line)) for line in arrays]


def test_each_scale_gets_an_array_with_what_it_needs(capsys, tmp_path):
    printed, arrays = planned(capsys, tmp_path, "scale=laptop,small,paper", "seed=0,1")
    assert arrays == [
        {"cpus": "1"},
        {"gpus": "1", "cpus": "4", "mem": "16G"},
        {"gpus": "4", "cpus": "16", "mem": "64G"},
    ]
    large = (
        r"task=paper, 1\d\d,[\d,]+ parameters, 4,194.3M tokens; about [\d.]+ GB and .* on 4 GPUs"
    )
    assert len(re.findall(large, printed)) == 2
    assert "nothing was timed" in printed and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["slurm.gpus=2", "slurm.memory=9G"], {"gpus": "2", "cpus": "8", "mem": "9G"}),
        (["slurm.gpus=0", "slurm.memory=9G", "threads=6"], {"cpus": "6", "mem": "9G"}),
        (["slurm.processes=2", "slurm.memory=9G"], {"gpus": "2", "cpus": "8", "mem": "9G"}),
        (["train.steps=9", "device=cuda"], {"gpus": "1", "cpus": "4", "mem": "16G"}),
        (["device=cpu", "slurm.memory=9G"], {"cpus": "1", "mem": "9G"}),
    ],
)
def test_what_the_user_says_wins(capsys, tmp_path, overrides, expected):
    assert planned(capsys, tmp_path, "scale=small", *overrides)[1] == [expected]


def test_train_takes_a_dry_run_too_and_writes_nothing(capsys, tmp_path):
    assert main(["train", *quick(f"run_dir={tmp_path / 'run'}", "seed=0,1"), "dry_run=true"]) == 0
    assert capsys.readouterr().out.count("task=small, 97,776 parameters") == 2
    assert not (tmp_path / "run").exists()


def test_the_estimated_tokens_are_those_that_a_run_takes(tmp_path):
    overrides = ["train.lengths=[16]", "train.batch=256"]
    taken = train(tmp_path, *overrides).metrics()[-1]["tokens"]
    assert estimate(tiny_config(quick(*overrides))).tokens == pytest.approx(taken, rel=0.1)


def test_a_local_sweep_keeps_to_a_containers_quota(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    slots = []
    honest = local._slots
    monkeypatch.setattr(local, "_slots", lambda *x: slots.extend(honest(*x)) or slots)
    assert main(["sweep", *quick("seed=0,1,2"), "dry_run=true", f"out={tmp_path}/out"]) == 0
    assert len(slots) == 1


def test_the_small_scale_sizes_models_alike_unless_a_size_is_given():
    names = ("gdn_neg", "deltaproduct", "pd_ssm", "transformer_rope")
    counts = [parameter_count(run_config(["scale=small", f"model={name}"])) for name in names]
    assert max(counts) / min(counts) < 1.001
    for size in ("model.width=128", "model.layers=2", "model.feed_forward=768"):
        assert run_config(["scale=small", "model=lstm", size]).model.feed_forward == 768
