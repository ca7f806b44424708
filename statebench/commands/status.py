"""`statebench status DIR`: each run's state and progress."""

from collections import Counter
from pathlib import Path

from statebench.runtime.errors import UserError
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.sbatch import active_jobs
from statebench.sweeps.status import status_of


def read_sweep(command: str, arguments: list[str]) -> Sweep:
    if len(arguments) != 1:
        raise UserError(f"usage: statebench {command} DIR, where DIR is a sweep's out folder")
    return Sweep.read(Path(arguments[0].removeprefix("out=")))


def main(arguments: list[str]) -> None:
    sweep = read_sweep("status", arguments)
    jobs = active_jobs(sweep)
    statuses = [status_of(sweep, entry, jobs) for entry in sweep.entries]
    width = max(len(entry.name) for entry in sweep.entries)
    for entry, status in zip(sweep.entries, statuses, strict=True):
        progress = f"{status.step}/{status.steps}"
        notes = list(entry.configs[0].variant)
        if status.state == "running" and status.step == status.steps:
            notes.append("(evaluating)")
        if status.state in ("failed", "stopped"):
            notes.append(f"({status.reason or 'unfinished'}; see {sweep.log_file(entry)})")
        print(
            f"{entry.name:<{width}}  {status.state:<8} {progress:>13}  {' '.join(notes)}".rstrip()
        )
    counts = Counter(status.state for status in statuses)
    print(", ".join(f"{count} {state}" for state, count in counts.items()))
