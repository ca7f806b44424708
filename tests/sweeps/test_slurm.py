"""Against a real Slurm. `make test-slurm` starts a throw-away cluster for these."""

import os
import subprocess
import sys
import time

import pytest

from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.runs.folder import RunFolder
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.sbatch import SCRIPTS
from tests.helpers import QUICK_EVAL, losses, quick, train, wait_for

pytestmark = pytest.mark.slurm

STEPS = 900  # long enough that a signal arrives well before the end
LONG = f"train.steps={STEPS}"


@pytest.fixture(autouse=True)
def _only_in_the_sandbox(tmp_path, monkeypatch):
    assert os.environ.get("SLURM_SANDBOX"), "these tests cancel jobs: use `make test-slurm`"
    monkeypatch.chdir(tmp_path)
    yield
    slurm("scancel", "--me")
    wait_for(queue_is_empty)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return train(tmp_path_factory.mktemp("undisturbed"), LONG)


def slurm(*command):
    time.sleep(0.2)  # these are polled, and the jobs need the cores
    return subprocess.check_output(command, text=True).strip()


def queue_is_empty():
    return not slurm("squeue", "--noheader")


def submit(out, *overrides):
    assert main(["sweep", "launcher=slurm", *quick(f"out={out}", *overrides)]) == 0
    sweep = Sweep.read(out)
    return [(entry.job, RunFolder(sweep.run_folder(entry))) for entry in sweep.entries]


def shown(job):
    return slurm("scontrol", "--oneliner", "show", "job", job)


def wait_for_restart(job):
    wait_for(lambda: "Restarts=1" in shown(job))


def test_an_array_finishes_although_one_task_fails(tmp_path, capsys):
    out = tmp_path / "it's 100% [a] $sweep"
    overrides = ["train.lr=1e30,0.01", "task.resets=[0,0]", "wandb.group='a \"b\", c'"]
    overrides += ["train.evaluate=true", *QUICK_EVAL]
    runs = submit(out, *overrides)
    assert submit(out, *overrides) == runs, "queued runs must not be submitted twice"
    wait_for(queue_is_empty)

    assert [folder.is_trained for _, folder in runs] == [False, True]
    config = runs[1][1].read().config
    assert (config.task.resets, config.wandb.group) == ((0, 0), 'a "b", c')
    scored = {row.run for row in read_table(out / "results.csv") if row.status == "ok"}
    assert scored == {folder.path.name for _, folder in runs[1:]}
    assert (out / "accuracy_vs_length.png").exists()
    assert f"{runs[0][1].path.name}: failed" in (out / "logs/collect.log").read_text()

    again = submit(out, *overrides)
    assert [new != old for new, old in zip(again, runs, strict=True)] == [True, False]


def test_select_submits_the_winners_runs_when_the_trials_end(tmp_path):
    out = tmp_path / "it's [a] $search"
    rates = ["train.lr=1e30,0.002", "select=train.lr", "train.evaluate=true", *QUICK_EVAL]
    for _ in range(2):  # the second time, all is queued already
        assert main(["sweep", "launcher=slurm", *quick(f"out={out}", "seed=1", *rates)]) == 0
    wait_for(queue_is_empty)
    log = (out / "trials/logs/select.log").read_text()
    assert log.count("submitted array") == 1, log
    rows = read_table(out / "results.csv")
    assert {(row.seed, row.status, "train.lr=0.002" in row.variant) for row in rows} == {
        (1, "ok", True)
    }


def test_a_signalled_task_requeues_and_a_cancelled_one_does_not(tmp_path, undisturbed):
    (cancelled, stopped), (job, folder) = submit(tmp_path, f"train.steps=99999,{STEPS}")
    wait_for(folder.metrics)
    slurm("scancel", "--batch", "--signal=USR1", job)  # what Slurm sends near the time limit
    wait_for(stopped.metrics)
    slurm("scancel", cancelled)
    wait_for_restart(job)
    wait_for(queue_is_empty)

    assert "resuming after step" in (tmp_path / f"logs/{job}.log").read_text()
    assert folder.weights_file.read_bytes() == undisturbed.weights_file.read_bytes()
    assert losses(folder) == losses(undisturbed)
    assert "JobState=CANCELLED" in shown(cancelled)
    assert not stopped.is_trained
    assert list(stopped.checkpoints.iterdir())
    unfinished = (tmp_path / "unfinished.txt").read_text()
    assert unfinished.startswith(f"{stopped.path.name}: stopped")
    assert folder.path.name not in unfinished, "the collecting job must wait for the requeued task"


@pytest.mark.parametrize("partition", ["requeued", "graceful"])
def test_a_preempted_task_comes_back(tmp_path, undisturbed, partition):
    ((job, folder),) = submit(tmp_path, LONG, f"slurm.partition={partition}")
    wait_for(folder.metrics)
    slurm("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--wrap=true")
    wait_for_restart(job)
    wait_for(queue_is_empty)
    assert "resuming after step" in (tmp_path / f"logs/{job}.log").read_text()
    assert folder.weights_file.read_bytes() == undisturbed.weights_file.read_bytes()


@pytest.mark.parametrize(("nodes", "processes"), [(1, 2), (2, 1)])
def test_the_script_by_hand_with_several_processes(tmp_path, undisturbed, nodes, processes):
    folder = RunFolder(tmp_path / "a run")
    export = f"--export=ALL,STATEBENCH_PYTHON={sys.executable},STATEBENCH_PROCESSES={processes}"
    script = [SCRIPTS / "train.sbatch", *quick(f"run_dir={folder.path}", LONG)]
    job = slurm("sbatch", "--parsable", f"--nodes={nodes}", export, *script)
    wait_for(lambda: len(folder.metrics()) > 5)
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_for_restart(job)
    wait_for(queue_is_empty)

    log = (tmp_path / f"slurm-{job}.out").read_text()
    assert log.count("in 2 processes") == 2, log
    assert "resuming after step" in log
    assert folder.is_trained
    ours, theirs = ([loss for _, loss in losses(each)] for each in (folder, undisturbed))
    assert len(ours) == len(theirs)
    assert ours[:5] == pytest.approx(theirs[:5], rel=1e-3)
