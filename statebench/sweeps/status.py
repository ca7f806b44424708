"""Where each run of a sweep stands."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from statebench.runs.folder import RunFolder
from statebench.runs.identity import evaluation_request
from statebench.runtime.files import is_locked, write_atomically
from statebench.sweeps.manifest import Entry, Sweep

Phase = Literal["waiting", "queued", "running", "stopped", "failed", "finished"]


@dataclass(frozen=True)
class Status:
    state: Phase
    step: int
    steps: int
    #: Why it failed.
    reason: str = ""

    @property
    def is_idle(self) -> bool:
        """Unfinished, with nothing working on it."""
        return self.state in ("waiting", "stopped", "failed")


def status_of(sweep: Sweep, entry: Entry, jobs: Mapping[str, str]) -> Status:
    """`jobs` holds the states of the Slurm tasks that have not ended."""
    folder, steps = RunFolder(sweep.run_folder(entry)), entry.configs[0].train.steps
    step = steps if folder.is_trained else max((row["step"] for row in folder.metrics()), default=0)
    outcome = _read_outcome(sweep, entry)
    job = jobs.get(entry.job or "")
    if outcome.get("finished") == evaluation_request(entry.configs) and folder.is_trained:
        return Status("finished", step, steps)
    if job or is_locked(folder.path):
        return Status("queued" if job == "PENDING" else "running", step, steps)
    if "failed" in outcome:
        return Status("failed", step, steps, outcome["failed"])
    return Status("stopped" if folder.config_file.exists() else "waiting", step, steps)


def record_start(sweep: Sweep, entry: Entry) -> None:
    _write_outcome(sweep, entry, {})


def record_finish(sweep: Sweep, entry: Entry) -> None:
    _write_outcome(sweep, entry, {"finished": evaluation_request(entry.configs)})


def record_failure(sweep: Sweep, entry: Entry, reason: str) -> None:
    _write_outcome(sweep, entry, {"failed": " ".join(reason.split())})


def _outcome_file(sweep: Sweep, entry: Entry) -> Path:
    return sweep.logs / f"{entry.name}.json"


def _write_outcome(sweep: Sweep, entry: Entry, outcome: dict[str, str]) -> None:
    sweep.logs.mkdir(exist_ok=True)
    write_atomically(_outcome_file(sweep, entry), json.dumps(outcome))


def _read_outcome(sweep: Sweep, entry: Entry) -> dict[str, str]:
    try:
        return dict(json.loads(_outcome_file(sweep, entry).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}  # starting the run again finds out, and repeats no work
