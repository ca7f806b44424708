"""`statebench curves`: how runs learned, finished or not."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from statebench.commands.report_options import FigureKeys
from statebench.config.composing import compose
from statebench.reports.figures.learning import History, draw_learning
from statebench.runs.folder import find_runs
from statebench.runtime.errors import UserError
from statebench.runtime.schema import Count, from_data

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _CurvesCommand(FigureKeys):
    run: str | None
    x: Literal["steps", "tokens", "seconds"]
    log_x: bool
    smooth: Count


def main(arguments: list[str]) -> None:
    command = from_data(_CurvesCommand, compose("curves", arguments))
    folders, runs = find_runs(command.run), []
    for folder in folders:
        if metrics := folder.metrics():
            runs.append(History(folder.read().config, metrics))
        elif len(folders) > 1:
            log.warning("%s has logged no step, and is left out", folder.path)
        else:
            folder.read()  # it may be no run at all
    if not runs:
        raise UserError(f"run={command.run} has logged no step")
    style = command.style(
        {word for run in runs for word in (run.series.model, *run.series.details)}
    )
    figure = draw_learning(runs, command.x, command.smooth, command.log_x, style)
    folder_out = folders[0].path if len(folders) == 1 else Path("figures/curves")
    command.save({command.target(folder_out, "curves.png"): figure}, is_home=len(folders) == 1)
