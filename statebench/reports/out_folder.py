"""Refusing, before any work, a folder for results that holds something to lose."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path

from statebench.evaluation.store import LM_RECORD, read_lm_record
from statebench.evaluation.table import PREDICTIONS, TABLE, read_table
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder, write_atomically
from statebench.runtime.schema import digest

RUNS = "runs.json"


def check_out_folder(folder: Path, runs: Collection[str] | None = None) -> None:
    """Refuse, before any work, a folder that takes no files or holds something to lose.

    If `runs` are given, a table that is there already may hold only those.
    """
    make_writable_folder(folder)
    if (folder / "cells").is_dir():
        raise UserError(f"out={folder} is a run's own eval folder; choose another")
    try:
        rows = read_table(folder / TABLE) if (folder / TABLE).exists() else []
    except UserError as error:
        raise UserError(f"out={folder} would replace a file that is not ours: {error}") from None
    names = ("accuracy_vs_*", *(f"{Path(each).stem}.*" for each in (FORMAT_FIGURE, HORIZON_FIGURE)))
    found = [path for name in (*names, PREDICTIONS) for path in folder.glob(name)]
    if runs is not None and found and not (folder / TABLE).exists():
        raise UserError(
            f"out={folder} would replace {found[0].name}, which belongs to no table there; choose "
            "another folder or set overwrite=true"
        )
    if runs is not None and (lost := sorted({row.run for row in rows} - set(runs))):
        raise UserError(
            f"out={folder} holds the results of other runs, such as {lost[0]}; choose another "
            "folder or set overwrite=true"
        )


def record_runs(folder: Path, runs: Sequence[Path]) -> None:
    """A table names a run by its folder's last name alone, which other runs may have too."""
    write_atomically(folder / RUNS, json.dumps(sorted(map(_fingerprint, runs)), indent=1) + "\n")


def check_same_runs(folder: Path, runs: Sequence[Path]) -> None:
    """Refuse to replace a table of runs that only share their names with `runs`."""
    if not (folder / TABLE).exists():
        return
    try:
        lost = set(json.loads((folder / RUNS).read_bytes())) - set(map(_fingerprint, runs))
    except (OSError, ValueError, TypeError):
        raise UserError(
            f"out={folder} holds a table, and no record of its runs; choose another folder or "
            "set overwrite=true"
        ) from None
    if lost:
        raise UserError(
            f"out={folder} holds the results of other runs, such as another "
            f"{min(lost).split('/')[0]}; choose another folder or set overwrite=true"
        )


def _fingerprint(run: Path) -> str:
    """It survives moving the folder."""
    if RunFolder(run).config_file.exists():
        return f"{run.resolve().name}/{RunFolder(run).read().wandb_id}"
    is_scored = (run / LM_RECORD).exists()
    return f"{run.resolve().name}/{digest(read_lm_record(RunFolder(run))[0]) if is_scored else ''}"
