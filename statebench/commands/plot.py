"""`statebench plot`: the main figures, from a results table alone."""

from pathlib import Path

from statebench.config import compose, only
from statebench.errors import UserError
from statebench.evaluation.charts import draw_chart, save_figure
from statebench.evaluation.curves import settings_in
from statebench.evaluation.figures import length_chart
from statebench.evaluation.format_grid import format_grid
from statebench.evaluation.horizon_figure import horizon_figure
from statebench.evaluation.report import FORMAT_FIGURE, HORIZON_FIGURE, MAIN_FIGURE
from statebench.evaluation.store import Generator
from statebench.evaluation.table import read_table
from statebench.files import make_writable_folder
from statebench.schema import from_data
from statebench.settings import PlotConfig
from statebench.tasks import Task


def main(arguments: list[str]) -> None:
    settings = compose("plot", arguments)
    plot = from_data(PlotConfig, settings["plot"], "plot")
    if settings["table"] is None:
        raise UserError("table is missing: name a results.csv, as in table=figures/a/results.csv")
    table = Path(settings["table"])
    rows = read_table(table)
    generators = {}
    if plot.floor or plot.metric == "variable":
        for task, variant in {(row.task, row.variant) for row in rows if row.task != "data"}:
            generators[task, variant] = _generator(task, variant, only(arguments, "config_dir"))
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
    return Generator(from_data(Task, data["task"], "task"), test["seed"], test["split"])
