import json
import shlex
import signal

import pytest

from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.runs.folder import RunFolder
from statebench.sweeps import local
from statebench.sweeps.settings import seconds_of
from tests.helpers import QUICK_EVAL, quick, start, wait_for


def sweep(out, *overrides):
    return ["sweep", *quick(f"out={out}", "train.evaluate=true", *QUICK_EVAL, *overrides)]


def status(out, capsys):
    capsys.readouterr()
    assert main(["status", str(out)]) == 0
    return capsys.readouterr().out


@pytest.mark.slow
def test_a_failing_run_is_named_and_only_it_is_started_again(tmp_path, capsys, monkeypatch):
    out = tmp_path / "my sweep [1]"
    arguments = sweep(out, "train.lr=1e30,0.002", "eval.seed=0,1", "concurrency=1")
    assert main(arguments) == 2
    failed, finished = (
        run["name"] for run in json.loads((out / "manifest.json").read_text())["runs"]
    )
    assert f"{failed}: failed: the " in capsys.readouterr().err
    assert failed in (out / "unfinished.txt").read_text()
    rows = read_table(out / "results.csv")
    assert {row.status for row in rows if row.run == finished} == {"ok"}
    assert len({row.variant for row in rows if row.run == finished}) == 2
    assert all("not finite" in row.status for row in rows if row.run == failed)
    assert (out / "accuracy_vs_length.png").exists()
    assert status(out, capsys).endswith("1 failed, 1 finished\n")

    started = []
    monkeypatch.setattr(local, "run_here", lambda _, indices, __: started.append(indices))
    main(arguments)
    main([*arguments, "eval.samples=9"])
    assert started == [[0], [0, 1]]


@pytest.mark.slow
def test_a_signal_stops_the_sweep_and_repeating_it_finishes(tmp_path, capsys):
    arguments = sweep(tmp_path, "train.steps=200")
    process = start(*arguments)
    wait_for(lambda: any(RunFolder(path).metrics() for path in tmp_path.glob("runs/*")), process)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 128 + signal.SIGTERM
    assert status(tmp_path, capsys).endswith("1 stopped\n")

    assert main(arguments) == 0
    assert "200/200" in status(tmp_path, capsys)
    assert "resuming after step" in next(tmp_path.glob("logs/*.log")).read_text()


@pytest.mark.slow
def test_scores_outlive_a_new_default_and_damage_is_mended(tmp_path, capsys):
    search = tmp_path / "configs"
    (search / "model").mkdir(parents=True)
    (model := search / "model/mine.yaml").write_text("defaults: [gdn_neg]\n")
    arguments = sweep(tmp_path / "out", "model=mine", "train.lr=0.03", f"config_dir={search}")
    assert main(arguments) == 0
    table = read_table(tmp_path / "out/results.csv")

    model.write_text("defaults: [gdn_neg]\ntuned: [{train: {lr: 0.03}}]")
    next(tmp_path.glob("out/runs/*/eval/cells/8-*")).write_text("{")
    assert main(arguments) == 2
    assert "missing or damaged" in capsys.readouterr().err
    assert main(arguments) == 0
    assert read_table(tmp_path / "out/results.csv") == table


def test_every_config_is_checked_before_anything_is_written(tmp_path, capsys):
    assert main(sweep(tmp_path / "out", "task.values=10,1")) == 2
    assert "task.values" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def dry_run(capsys, out, *overrides):
    assert main(sweep(out, "launcher=slurm", "dry_run=true", "seed=0,1,2", *overrides)) == 0
    assert not out.exists()
    lines = capsys.readouterr().out.splitlines()
    return [shlex.split(line) for line in lines if not line.startswith("#")]


def test_a_dry_run_prints_one_array_and_its_dependent_job(tmp_path, capsys):
    out = tmp_path / "it's 100% $HOME"
    array, collect = dry_run(capsys, out, "concurrency=2", "slurm.partition=long")
    assert {"--array=0-2%2", "--partition=long", "--time=240", str(out)} <= set(array)
    assert f"--output={tmp_path}/it's 100%% $HOME/logs/%A_%a.log" in array
    assert not any(word.startswith("--g") for word in array)
    assert "--dependency=afterany:ARRAY_ID" in collect


def test_gpus_are_asked_for_when_configured_and_large_sweeps_split(tmp_path, capsys):
    first, second, collect = dry_run(
        capsys, tmp_path / "a", "slurm.gpus=4", "slurm.max_array_size=2"
    )
    assert {"--gpus-per-node=4", "STATEBENCH_PROCESSES=4", "--array=0-1"} <= set(first)
    assert ("--array=0" in second, second[-1]) == (True, "2")
    assert not any(word.startswith("--g") for word in collect)


@pytest.mark.parametrize(
    ("time", "seconds"), [("5", 300), ("5:07", 307), ("1:00:07", 3607), ("1-2", 93600)]
)
def test_slurm_times(time, seconds):
    assert seconds_of(time) == seconds
