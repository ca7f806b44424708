"""`statebench plot`: the main figures, from results tables alone."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from statebench.commands.report_options import FigureKeys, ResultKeys, words_of
from statebench.commands.row_programs import generators_of, with_floors
from statebench.config.composing import compose
from statebench.config.overrides import key_of, only
from statebench.config.settings import PlotConfig
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE, LIVE_FIGURE, MAIN_FIGURE
from statebench.reports.figures.accuracy import length_chart, live_chart
from statebench.reports.figures.charts import draw_chart
from statebench.reports.figures.format_grid import format_grid
from statebench.reports.figures.horizon import horizon_figure
from statebench.reports.figures.scaling import draw_scaling
from statebench.reports.gather import chosen
from statebench.reports.labels import Naming, names_of
from statebench.reports.scaling import scaling_of
from statebench.reports.tables.terminal import columns
from statebench.runtime.errors import UserError
from statebench.runtime.schema import Text, from_data

#: Where figures go that are not of one whole table.
_DEFAULT_OUT = Path("figures/plot")


@dataclass(frozen=True)
class _PlotCommand(ResultKeys, FigureKeys):
    x: Text | None
    y: Text
    bands: bool
    plot: PlotConfig


def main(arguments: list[str]) -> None:
    typed = [f"plot.{each}" if only([each], "metric") else each for each in arguments]
    command = from_data(_PlotCommand, compose("plot", typed))
    if command.x:
        for key in map(key_of, only(arguments, "metric", "plot", "bands")):
            raise UserError(
                f"{key} would have no effect with x=; a score is named as in y=choice@256"
            )
        _plot_scaling(command, command.x)
    elif only(arguments, "y"):
        raise UserError("y needs x, as in x=model.width y=horizon")
    else:
        _plot_lengths(command, arguments)


def _plot_scaling(command: _PlotCommand, x: str) -> None:
    found = command.found()
    scaling = scaling_of(found, x, command.y)
    lines = [["test", "model", x, f"{command.y}, by seed"]]
    names = names_of(((spot.panel, spot.series) for spot in scaling.spots), Naming())
    for spot in sorted(
        scaling.spots, key=lambda each: (*each[:2], isinstance(each.x, str), each.x)
    ):
        label = names.labels[names.curves[spot.series]]
        place = spot.x if isinstance(spot.x, str) else f"{spot.x:,.15g}"
        lines.append([names.titles[spot.panel], label, place, " ".join(map(str, spot.outcomes))])
    print(columns(lines))
    figure = draw_scaling(scaling, command.style({*words_of(found), x}))
    name = re.sub(r"\W", "_", f"{command.y}_vs_{x}")
    command.save({command.target(_DEFAULT_OUT, f"{name}.png"): figure}, is_home=False)


def _plot_lengths(command: _PlotCommand, arguments: list[str]) -> None:
    # Whether a run learned, and where it falls, is judged on all its lengths.
    but_length = {key: text for key, text in command.filter.items() if key != "length"}
    found, plot = replace(command, filter=but_length).found(), command.plot
    shown = {row.length for row, _ in chosen(found, command.filter, "filter")}
    rows = [row for row, _ in found]
    generators = generators_of(rows, arguments)
    if plot.draws_floor:
        rows = with_floors(rows, generators, plot.metric)
        if plot.floor and all(row.floor is None for row in rows):
            raise UserError(
                "plot.floor: no solver is known for these results; a task of your own needs its "
                "config_dir"
            )
    chart = length_chart(rows, generators, plot)
    chart = replace(chart, points=[point for point in chart.points if point.x in shown])
    for guides in chart.guides.values():
        guides.floor = {x: score for x, score in guides.floor.items() if x in shown}
    if not chart.points:
        raise UserError(f"the results hold no `{plot.metric}` scores")

    style = command.style(words_of(found), command.bands)
    figures = {MAIN_FIGURE: draw_chart(chart, style)}
    if not command.names_a_file:
        kept = [row for row in rows if row.length in shown]
        by_live = live_chart(kept, generators, plot)
        others = {
            LIVE_FIGURE: draw_chart(by_live, style) if by_live.points else None,
            FORMAT_FIGURE: format_grid(kept, plot.metric, style),
            # It needs every length.
            HORIZON_FIGURE: None if "length" in command.filter else horizon_figure(rows, style),
        }
        figures |= {name: figure for name, figure in others.items() if figure}
    tables = {origin.table for _, origin in found}
    is_whole = len(tables) == 1 and not (command.baselines or command.filter)
    folder = min(tables).parent if is_whole else _DEFAULT_OUT
    command.save({command.target(folder, name): x for name, x in figures.items()}, is_home=is_whole)
