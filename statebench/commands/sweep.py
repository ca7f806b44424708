"""`statebench sweep`: check a grid of runs, record it, and start what is unfinished."""

import dataclasses
import logging
import shlex
from pathlib import Path

from statebench.config._overrides import key_of, only
from statebench.config.composing import compose
from statebench.config.grids import run_configs
from statebench.config.settings import RunConfig
from statebench.reports.report import check_out_folder
from statebench.runs._model_checks import check_contracts
from statebench.runtime.errors import UserError
from statebench.runtime.files import locked, make_writable_folder
from statebench.runtime.schema import from_data
from statebench.runtime.world import choose_device
from statebench.sweeps import local, sbatch
from statebench.sweeps.collect import collect
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.settings import SweepConfig
from statebench.sweeps.status import status_of
from statebench.training.run import check_run

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    ours = only(arguments, *(field.name for field in dataclasses.fields(SweepConfig)))
    config = from_data(SweepConfig, compose("sweep", ours))
    if config.out is None:
        raise UserError("out is missing: name the sweep's folder, as in out=sweeps/a")
    folder = Path(config.out).absolute()
    runs = run_configs([argument for argument in arguments if argument not in ours])
    _check(runs, folder, config.launcher)
    if config.launcher == "local" and (unused := only(ours, "slurm")):
        log.warning("%s has no effect without launcher=slurm", key_of(unused[0]))

    if config.dry_run:
        _print_plan(*_plan(folder, runs), config)
        return
    if config.launcher == "slurm":
        sbatch.require_slurm()
    if not Sweep(folder).manifest_file.exists():  # a sweep's own table is made anew from its runs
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


def _check(runs: list[RunConfig], folder: Path, launcher: str) -> None:
    sweep = Sweep.read(folder) if Sweep(folder).manifest_file.exists() else Sweep(folder)
    checked = []
    for run in runs:
        if run.run_dir:
            raise UserError("run_dir has no place in a sweep, which keeps its runs under out")
        check_run(dataclasses.replace(run, run_dir=str(folder / "runs" / sweep.name_of(run))))
        # Elsewhere each task checks its mixers, on the device that it trains on.
        on_this_cpu = launcher == "local" and choose_device(run.device).type == "cpu"
        if on_this_cpu and run.train.check_mixers and run.model not in checked:
            check_contracts(run.model, choose_device(run.device))
            checked.append(run.model)


def _plan(folder: Path, runs: list[RunConfig]) -> tuple[Sweep, list[int]]:
    """The sweep with these runs in it, and the positions of those among them to start."""
    sweep = Sweep(folder)
    if sweep.manifest_file.exists():
        sweep = Sweep.read(folder)
    elif (folder / "results.csv").exists():
        raise UserError(f"out={folder} holds a results.csv that no sweep wrote; choose another")
    sweep = sweep.including(runs)
    names, jobs = set(map(sweep.name_of, runs)), sbatch.active_jobs(sweep)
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
