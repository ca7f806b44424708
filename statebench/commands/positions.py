"""`statebench positions`: accuracy at many points along long programs."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from statebench.analysis.positions import position_rows
from statebench.commands.common import refuse_a_scratchpad, without_filler
from statebench.commands.report_options import FigureKeys, words_of
from statebench.config.composing import compose
from statebench.config.settings import PlotConfig, Seed, Target
from statebench.evaluation.store import Generator
from statebench.evaluation.table import table_text
from statebench.reports.figures.accuracy import length_chart
from statebench.reports.figures.charts import draw_chart
from statebench.reports.gather import gather
from statebench.runs.folder import find_runs
from statebench.runs.identity import recipe_of
from statebench.runs.weights import load_run
from statebench.runtime.cores import using_threads
from statebench.runtime.devices import choose_device
from statebench.runtime.files import check_output_file, write_outputs
from statebench.runtime.schema import Count, Text, Whole, from_data


@dataclass(frozen=True)
class _PositionsCommand(FigureKeys):
    run: str | None
    length: Count
    samples: Count
    probes: Annotated[Whole, Field(ge=2)]
    metric: Literal["exact", "variable"]
    seed: Seed
    split: Literal["test", "validation"]
    device: Text
    threads: Count | None


def main(arguments: list[str]) -> None:
    command = from_data(_PositionsCommand, compose("positions", arguments))
    command.style(command.labels)  # a bad size is refused before the work
    folders, rows = find_runs(command.run), []
    generators: dict[tuple[str, str], Generator] = {}
    runs = [load_run(folder.path) for folder in folders]
    for run in runs:
        refuse_a_scratchpad(run.config)
    tests = [
        (folder, run, target, without_filler(target, run.vocabulary))
        for folder, run in zip(folders, runs, strict=True)
        for target in Target.all_of(run.config)
    ]
    for *_, problem in tests:
        problem.check_length(command.length)
    home = folders[0].path if len(folders) == 1 else Path("figures/positions")
    figure_file = command.target(home, "accuracy_vs_position.png")
    table = figure_file.with_name(
        f"{figure_file.stem}.positions.csv" if command.names_a_file else "positions.csv"
    )
    # Only a table of the same length can come out the same again.
    if table.is_file() and f"within={command.length}".encode() not in table.read_bytes():
        check_output_file(table, command.overwrite)

    asked = {key: getattr(command, key) for key in ("length", "samples", "probes", "seed", "split")}
    for folder, (model, _, config), target, problem in tests:
        own: dict[str, Any] = {
            "run": folder.path.resolve().name,
            "recipe": recipe_of(folder, config),
        }
        model.loops = config.train.loops_at(command.length, config.model.loops)
        with using_threads(command.threads):
            model.to(choose_device(command.device))
            scored = position_rows(model, config, target, problem, **asked)
        rows += [dataclasses.replace(row, **own, **vars(folder.costs())) for row in scored]
        generator = Generator(problem.task, command.seed, command.split)
        generators |= {(row.task, row.variant): generator for row in scored}
    write_outputs({table: table_text(rows)}, command.overwrite)
    print(f"table: {table}")

    found = gather([str(table)])
    plot = PlotConfig(command.metric, floor=False)
    chart = length_chart([row for row, _ in found], generators, plot)
    units = dict.fromkeys(problem.task.unit for *_, problem in tests)
    chart = dataclasses.replace(chart, x_label=f"{' or '.join(units)} read so far")
    figure = draw_chart(chart, command.style(words_of(found)))
    command.save({figure_file: figure}, is_home=len(folders) == 1)
