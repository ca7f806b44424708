"""Writing results into a folder: the table, the predictions and the figures."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from statebench.config.settings import PlotConfig
from statebench.evaluation.store import Result, largest_samples
from statebench.evaluation.table import TABLE, rows_of, write_tables
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE, LIVE_FIGURE, MAIN_FIGURE
from statebench.reports.qualifiers import qualified


def write_report(folder: Path, results: Sequence[Result], plot: PlotConfig) -> None:
    from statebench.reports.figures.accuracy import draw_figures  # matplotlib is slow to import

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
