"""Writing results into a folder: the table, the predictions and the figures."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from statebench.config.settings import PlotConfig
from statebench.evaluation.store import LM_RECORD, Result, largest_samples, read_lm_record
from statebench.evaluation.table import PREDICTIONS, TABLE, read_table, rows_of, write_tables
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE, LIVE_FIGURE, MAIN_FIGURE
from statebench.reports.qualifiers import qualified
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
    except (OSError, ValueError, TypeError):  # an older table: go by what its rows say
        configs = [each.read().config for each in map(RunFolder, runs) if each.config_file.exists()]
        ours = {(c.model.name, c.train_level, c.supervision, c.seed) for c in configs}
        rows = (row for row in read_table(folder / TABLE) if not row.is_pretrained)
        lost = {r.run for r in rows if (r.model, r.train_level, r.supervision, r.seed) not in ours}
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


def write_report(folder: Path, results: Sequence[Result], plot: PlotConfig) -> None:
    from statebench.reports.figures import draw_figures  # matplotlib is slow to import

    results = _tell_recipes_apart(largest_samples(results))
    write_tables(folder, results, qualified(rows_of(results)))
    draw_figures(folder, results, plot)


def where_to_look(folder: Path) -> str:
    names = (MAIN_FIGURE, LIVE_FIGURE, FORMAT_FIGURE, HORIZON_FIGURE)
    figures = [folder / name for name in names if (folder / name).exists()]
    shown = [f"figure: {path}" for path in figures] or ["figure: none; plot.metric has no score"]
    return "\n".join([f"table: {folder / TABLE}", *shown])


def _tell_recipes_apart(results: Sequence[Result]) -> list[Result]:
    """`variant` is relative to the defaults of its day, and says nothing of code. So two runs can
    share a variant and still be no repeats; their variants then gain a hash."""

    def label(result: Result) -> tuple[str, ...]:
        trained = (result.model, result.train_level, result.supervision, result.variant)
        return (*trained, result.task, result.format)

    recipes = defaultdict(set)
    for result in results:
        recipes[label(result)].add(result.recipe)
    return [
        dataclasses.replace(result, variant=f"{result.variant} recipe={result.recipe}".strip())
        if len(recipes[label(result)]) > 1
        else result
        for result in results
    ]
