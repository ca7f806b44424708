"""`statebench status DIR`: each run's state and progress."""

from collections import Counter
from pathlib import Path

from statebench.runtime.errors import UserError
from statebench.sweeps.manifest import TRIALS, Sweep
from statebench.sweeps.sbatch import active_jobs
from statebench.sweeps.status import status_of


def read_sweep(command: str, arguments: list[str]) -> Sweep:
    if len(arguments) != 1:
        raise UserError(f"usage: statebench {command} DIR, where DIR is a sweep's out folder")
    return Sweep.read(Path(arguments[0].removeprefix("out=")))


def main(arguments: list[str]) -> None:
    folder = Path(arguments[0].removeprefix("out=")) if len(arguments) == 1 else None
    if folder and Sweep(folder / TRIALS).manifest_file.exists():
        print("trials:")
        _show(Sweep.read(folder / TRIALS))
        is_chosen = Sweep(folder).manifest_file.exists()
        print("\nchosen runs:" + ("" if is_chosen else " none yet"))
        if not is_chosen:
            return
    _show(read_sweep("status", arguments))


def _show(sweep: Sweep) -> None:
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
