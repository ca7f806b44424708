"""`statebench plot`: the main figures, from results tables alone."""

from dataclasses import dataclass, replace
from pathlib import Path

from statebench.commands._reporting import FigureKeys, ResultKeys, words_of
from statebench.config._overrides import key_of, only
from statebench.config.composing import compose
from statebench.config.settings import PlotConfig
from statebench.evaluation.store import Generator
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE, LIVE_FIGURE, MAIN_FIGURE
from statebench.reports._curves import settings_in
from statebench.reports._gathering import chosen
from statebench.reports._horizon_figure import horizon_figure
from statebench.reports.charts import draw_chart
from statebench.reports.figures import length_chart, live_chart
from statebench.reports.format_grid import format_grid
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data
from statebench.tasks import Family, TaskError

#: Where figures go that are not of one whole table.
_DEFAULT_OUT = Path("figures/plot")


@dataclass(frozen=True)
class _PlotCommand(ResultKeys, FigureKeys):
    bands: bool
    plot: PlotConfig


def main(arguments: list[str]) -> None:
    typed = [f"plot.{each}" if only([each], "metric") else each for each in arguments]
    command = from_data(_PlotCommand, compose("plot", typed))
    # Whether a run learned, and where it falls, is judged on all its lengths.
    but_length = {key: text for key, text in command.filter.items() if key != "length"}
    found, plot = replace(command, filter=but_length).found(), command.plot
    shown = {row.length for row, _ in chosen(found, command.filter, "filter")}
    rows = [row for row, _ in found]
    generators = {}
    known = {}
    for task, variant in {(row.task, row.variant) for row in rows if row.task != "data"}:
        settings = [each for each in settings_in(variant) if key_of(each) != "task"]
        live = [f"eval.live=[{each.removeprefix('live=')}]" for each in only(settings, "live")]
        test = (f"task={task}", *only(settings, "task", "eval"), *live)
        try:
            if test not in known:
                known[test] = _generator([*test, *only(arguments, "config_dir")])
            generators[task, variant] = known[test]
        except (UserError, TaskError):
            if plot.floor or plot.metric == "variable":  # the rest can do without the task's file
                raise
    chart = length_chart(rows, generators, plot)
    chart = replace(chart, points=[point for point in chart.points if point.x in shown])
    for guides in chart.guides.values():
        guides.floor = {x: score for x, score in guides.floor.items() if x in shown}
    if not chart.points:
        raise UserError(f"the results hold no `{plot.metric}` scores")

    style = command.style(words_of(found), command.bands)
    figures = {MAIN_FIGURE: draw_chart(chart, style)}
    if not command.names_a_file:
        by_live = live_chart([row for row in rows if row.length in shown], generators, plot)
        others = {
            LIVE_FIGURE: draw_chart(by_live, style) if by_live.points else None,
            FORMAT_FIGURE: format_grid(rows, plot.metric),
            HORIZON_FIGURE: horizon_figure(rows, style),
        }
        figures |= {name: figure for name, figure in others.items() if figure}
    tables = {origin.table for _, origin in found}
    is_whole = len(tables) == 1 and not (command.baselines or command.filter)
    for name, figure in figures.items():
        command.save(figure, command.target(min(tables).parent if is_whole else _DEFAULT_OUT, name))


def _generator(overrides: list[str]) -> Generator:
    data = compose("train", overrides)
    test, task = data["eval"], from_data(Family, data["task"], "task")
    sized = task.with_live(*test["live"]) if test["live"] else None
    return Generator(sized or task, test["seed"], test["split"])
