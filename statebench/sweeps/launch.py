"""Recording runs in a sweep, and starting those that are unfinished, here or on Slurm."""

import dataclasses
import logging
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from statebench.config.settings import RunConfig
from statebench.reports.out_folder import check_out_folder
from statebench.runtime.errors import UserError
from statebench.runtime.files import locked, make_writable_folder
from statebench.sweeps import local, sbatch
from statebench.sweeps.collect import collect
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.resources import fitted
from statebench.sweeps.settings import SweepConfig
from statebench.sweeps.status import status_of
from statebench.training.estimates import METHOD, estimate, line_here

log = logging.getLogger(__name__)


def launch(
    folder: Path,
    runs: Sequence[RunConfig],
    config: SweepConfig,
    searched: Mapping[str, str] | None = None,
    then: Callable[[Sweep], None] = collect,
    command: str = "collect",
) -> None:
    """`then` follows the last run. On Slurm, a job with that `command` does so in its place.

    `searched` says, by a run's name, what it was chosen from.
    """
    if config.dry_run:
        _print_plan(*_plan(folder, runs), config, command)
        return
    if config.launcher == "slurm":
        sbatch.require_slurm()
    if not Sweep(folder).manifest_file.exists():  # a sweep's own table is made anew from its runs
        check_out_folder(folder)
    with locked(folder):
        sweep, idle = _plan(folder, runs)
        make_writable_folder(sweep.logs)
        notes = {run.name: searched[run.name] for run in runs} if searched else {}
        entries = (
            dataclasses.replace(e, searched=notes.get(e.name, e.searched)) for e in sweep.entries
        )
        sweep = dataclasses.replace(sweep, entries=tuple(entries)).with_jobs(dict.fromkeys(idle))
        sweep.write()
        log.info("%d runs in %s; starting %d", len(sweep.entries), folder, len(idle))
        if config.launcher == "slurm" and (idle or sbatch.active_jobs(sweep)):
            _submit(sweep, idle, config, command)
            return
        if idle:
            local.run_here(sweep, idle, config.concurrency)
        then(sweep)


def _plan(folder: Path, runs: Sequence[RunConfig]) -> tuple[Sweep, list[int]]:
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


def _submit(sweep: Sweep, idle: list[int], config: SweepConfig, command: str) -> None:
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
        job = sbatch.collect_submission(sweep, sorted(arrays), config.slurm, command).submit()
        dataclasses.replace(sweep, collector=job).write()
        print(f"submitted job {job} to {command} afterwards")
    print(f"follow it with: statebench status {shlex.quote(str(sweep.folder))}")


def _print_plan(sweep: Sweep, idle: list[int], config: SweepConfig, command: str) -> None:
    print(f"# would start {len(idle)} of {len(sweep.entries)} runs")
    cores = local.cores_of_each(sweep, idle, config.concurrency) if idle else 0
    for index in idle:
        entry = sweep.entries[index]
        run = estimate(entry.configs[0])
        if config.launcher == "slurm":
            slurm = fitted(config.slurm, run)
            costs = run.line(slurm.nodes * (slurm.gpus or 0), slurm.nodes * (slurm.cpus or 1))
        else:
            costs = line_here(run, cores)
        print(f"# {index}: {' '.join([entry.name, *run.config.variant])}: {costs}")
        if config.launcher == "local":
            print(shlex.join(local.task_command(sweep, index)))
    if idle:
        print(METHOD)
    if config.launcher == "slurm" and idle:
        for submission, _ in sbatch.array_submissions(sweep, idle, config):
            print(submission)
        print(sbatch.collect_submission(sweep, ["ARRAY_ID"], config.slurm, command))
