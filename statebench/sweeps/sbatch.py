"""Submitting a sweep to Slurm. Commands are argument lists, so no shell ever reads a path."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from statebench.runtime.errors import UserError
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.settings import SlurmConfig, SweepConfig

SCRIPTS = (Path(__file__).parents[1] / "slurm").resolve()


@dataclass(frozen=True)
class Submission:
    command: list[str]
    environment: dict[str, str]

    def __str__(self) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join(self.command)])

    def submit(self) -> str:
        """The new job's id."""
        return _call(self.command, self.environment).split()[-1].partition(";")[0]


def array_submissions(
    sweep: Sweep, indices: Sequence[int], config: SweepConfig
) -> list[tuple[Submission, dict[int, int]]]:
    """An array for each need of resources, up to Slurm's size, with its runs' array indices."""
    # These import torch, which `statebench status` does not wait for.
    from statebench.sweeps.resources import fitted
    from statebench.training.estimates import estimate

    size, submissions = config.slurm.max_array_size, []
    arrays: dict[tuple[SlurmConfig, int], dict[int, int]] = defaultdict(dict)
    for index in sorted(indices):
        slurm = fitted(config.slurm, estimate(sweep.entries[index].configs[0]))
        arrays[slurm, index // size][index] = index % size
    for (slurm, block), tasks in arrays.items():
        processes = slurm.processes or 1
        environment = {"STATEBENCH_PYTHON": sys.executable, "STATEBENCH_PROCESSES": str(processes)}
        if processes * slurm.nodes > 1:  # leave some of the time for requeueing
            environment["TORCH_ELASTIC_SHUTDOWN_TIMEOUT"] = str(slurm.save_seconds * 5 // 6)
        limit = f"%{max(1, config.concurrency // len(arrays))}" if config.concurrency else ""
        options = {
            "array": _ranges(list(tasks.values())) + limit,
            "time": slurm.time,
            "signal": f"B:USR1@{slurm.save_seconds}",
            "nodes": slurm.nodes,
            "gpus-per-node": slurm.gpus or None,
            "cpus-per-task": slurm.cpus,
            "mem": slurm.memory,
            "output": _log_pattern(sweep, "%A_%a.log"),
        }
        script = [str(SCRIPTS / "train.sbatch"), "--sweep", str(sweep.folder), str(block * size)]
        submissions.append((Submission([*_sbatch(slurm, options), *script], environment), tasks))
    return submissions


def collect_submission(
    sweep: Sweep, after: Sequence[str], slurm: SlurmConfig, command: str = "collect"
) -> Submission:
    """The job that follows a sweep's runs. `command` is that of its script."""
    options = {
        "partition": slurm.collect_partition or slurm.partition,
        "dependency": ":".join(["afterany", *after]),
        "output": _log_pattern(sweep, f"{command}.log"),
    }
    script = [str(SCRIPTS / f"{command}.sbatch"), str(sweep.folder)]
    return Submission([*_sbatch(slurm, options), *script], {"STATEBENCH_PYTHON": sys.executable})


def active_jobs(sweep: Sweep) -> dict[str, str]:
    """The state of each of the sweep's Slurm jobs that has not ended."""
    ours = {sweep.collector, *(entry.job for entry in sweep.entries)} - {None}
    if not ours or not shutil.which("squeue"):
        return {}
    listing = _call(["squeue", "--noheader", "--array", "--format=%i %T", "-u", getpass.getuser()])
    states = dict(line.split() for line in listing.splitlines())
    return {job: state for job, state in states.items() if job in ours}


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise UserError("launcher=slurm needs sbatch, which is not on PATH; try dry_run=true")


def _sbatch(slurm: SlurmConfig, options: Mapping[str, object]) -> list[str]:
    named = {"partition": slurm.partition, "account": slurm.account, **options}
    flags = [f"--{name}={value}" for name, value in named.items() if value is not None]
    return ["sbatch", "--parsable", "--export=ALL", *flags, *slurm.options]


def _log_pattern(sweep: Sweep, name: str) -> str:
    if "\\" in str(sweep.logs):
        raise UserError(f"out={sweep.folder}: Slurm cannot write logs to a path with a backslash")
    return f"{str(sweep.logs).replace('%', '%%')}/{name}"


def _ranges(numbers: list[int]) -> str:
    """[0, 1, 2, 5] becomes "0-2,5"."""
    stretches = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in stretch] for _, stretch in stretches]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _call(command: list[str], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (environment or {}), check=False
    )
    if done.returncode:
        raise UserError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
