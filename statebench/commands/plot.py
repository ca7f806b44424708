"""`statebench plot`: the main figures, from a results table alone."""

from pathlib import Path

from statebench.config._overrides import only
from statebench.config.composing import compose
from statebench.config.settings import PlotConfig
from statebench.evaluation.store import Generator
from statebench.evaluation.table import read_table
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE, MAIN_FIGURE
from statebench.reports._curves import settings_in
from statebench.reports._horizon_figure import horizon_figure
from statebench.reports.charts import draw_chart, save_figure
from statebench.reports.figures import length_chart
from statebench.reports.format_grid import format_grid
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder
from statebench.runtime.schema import from_data
from statebench.tasks import Family, TaskError


def main(arguments: list[str]) -> None:
    settings = compose("plot", arguments)
    plot = from_data(PlotConfig, settings["plot"], "plot")
    if settings["table"] is None:
        raise UserError("table is missing: name a results.csv, as in table=figures/a/results.csv")
    table = Path(settings["table"])
    rows = read_table(table)
    generators = {}
    for task, variant in {(row.task, row.variant) for row in rows if row.task != "data"}:
        try:
            generators[task, variant] = _generator(task, variant, only(arguments, "config_dir"))
        except (UserError, TaskError):
            if plot.floor or plot.metric == "variable":  # the rest can do without the task's file
                raise
    chart = length_chart(rows, generators, plot)
    if not chart.points:
        raise UserError(f"{table} holds no `{plot.metric}` scores")
    folder = Path(settings["out"] or table.parent)
    make_writable_folder(folder)
    figures = {
        MAIN_FIGURE: draw_chart(chart),
        FORMAT_FIGURE: format_grid(rows, plot.metric),
        HORIZON_FIGURE: horizon_figure(rows),
    }
    for name, figure in figures.items():
        if figure:
            save_figure(figure, folder / name)
            print(f"figure: {folder / name}")


def _generator(task: str, variant: str, search_path: list[str]) -> Generator:
    edits = only(settings_in(variant), "task", "eval")
    data = compose("train", [f"task={task}", *edits, *search_path])
    test = data["eval"]
    return Generator(from_data(Family, data["task"], "task"), test["seed"], test["split"])
