"""`statebench sweep`: check a grid of runs, record it, and start what is unfinished."""

import dataclasses
import logging
import shlex
from pathlib import Path

from statebench.config import compose, only, run_configs
from statebench.errors import UserError
from statebench.evaluation.report import check_out_folder
from statebench.files import locked, make_writable_folder
from statebench.schema import from_data
from statebench.settings import RunConfig
from statebench.sweeps import local, sbatch
from statebench.sweeps.collect import collect
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.settings import SweepConfig
from statebench.sweeps.status import status_of
from statebench.training.run import check_run
from statebench.world import choose_device

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    ours = only(arguments, *(field.name for field in dataclasses.fields(SweepConfig)))
    config = from_data(SweepConfig, compose("sweep", ours))
    if config.out is None:
        raise UserError("out is missing: name the sweep's folder, as in out=sweeps/a")
    folder = Path(config.out).absolute()
    runs = run_configs([argument for argument in arguments if argument not in ours])
    for run in runs:
        if run.run_dir:
            raise UserError("run_dir has no place in a sweep, which keeps its runs under out")
        check_run(run.inside(folder / "runs"))
        if config.launcher == "local":
            choose_device(run.device)

    if config.dry_run:
        _print_plan(*_plan(folder, runs), config)
        return
    if config.launcher == "slurm":
        sbatch.require_slurm()
    check_out_folder(folder)
    with locked(folder):
        sweep, idle = _plan(folder, runs)
        make_writable_folder(sweep.logs)
        sweep = sweep.with_jobs(dict.fromkeys(idle))
        sweep.write()
        log.info("%d runs in %s; starting %d", len(sweep.entries), folder, len(idle))
        if config.launcher == "slurm" and (idle or sbatch.active_jobs(sweep)):
            _submit(sweep, idle, config)
            return
        if idle:
            local.run_here(sweep, idle, config.concurrency)
        collect(sweep)


def _plan(folder: Path, runs: list[RunConfig]) -> tuple[Sweep, list[int]]:
    """The sweep with these runs in it, and the positions of those among them to start."""
    sweep = Sweep(folder)
    if sweep.manifest_file.exists():
        sweep = Sweep.read(folder)
    elif (folder / "results.csv").exists():
        raise UserError(f"out={folder} holds a results.csv that no sweep wrote; choose another")
    sweep = sweep.including(runs)
    names, jobs = {run.name for run in runs}, sbatch.active_jobs(sweep)
    return sweep, [
        index
        for index, entry in enumerate(sweep.entries)
        if entry.name in names and status_of(sweep, entry, jobs).is_idle
    ]


def _submit(sweep: Sweep, idle: list[int], config: SweepConfig) -> None:
    active = sbatch.active_jobs(sweep)
    # An earlier collecting job is waited for too, so that the latest table is written last.
    arrays = {job.partition("_")[0] for job in active}
    for submission, tasks in sbatch.array_submissions(sweep, idle, config):
        array = submission.submit()
        arrays.add(array)
        sweep = sweep.with_jobs({index: f"{array}_{task}" for index, task in tasks.items()})
        sweep.write()
        print(f"submitted array {array} with {len(tasks)} runs")
    if idle or sweep.collector not in active:
        job = sbatch.collect_submission(sweep, sorted(arrays), config.slurm).submit()
        dataclasses.replace(sweep, collector=job).write()
        print(f"submitted job {job} to collect the results")
    print(f"follow it with: statebench status {shlex.quote(str(sweep.folder))}")


def _print_plan(sweep: Sweep, idle: list[int], config: SweepConfig) -> None:
    print(f"# would start {len(idle)} of {len(sweep.entries)} runs")
    for index in idle:
        entry = sweep.entries[index]
        print(f"# {index}: {entry.name} {' '.join(entry.configs[0].variant)}".rstrip())
        if config.launcher == "local":
            print(shlex.join(local.task_command(sweep, index)))
    if config.launcher == "slurm" and idle:
        for submission, _ in sbatch.array_submissions(sweep, idle, config):
            print(submission)
        print(sbatch.collect_submission(sweep, ["ARRAY_ID"], config.slurm))
