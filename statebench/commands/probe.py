"""`statebench probe`: fit linear probes for each register, and draw where the state is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from statebench.analysis.positions import position_rows, positions_up_to
from statebench.analysis.probe_figure import draw_probes, pooled
from statebench.analysis.probes import ProbeScore, probe_scores, read_programs
from statebench.commands.common import refuse_a_scratchpad, suffix_of, without_filler
from statebench.commands.report_options import FigureKeys
from statebench.config.composing import compose
from statebench.config.settings import Seed, Target
from statebench.evaluation.table import FORMAT_VERSION, csv_text
from statebench.runs.folder import RunFolder
from statebench.runs.weights import Run, load_run
from statebench.runtime.cores import using_threads
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_output_file, write_outputs
from statebench.runtime.schema import Count, Text, Whole, from_data
from statebench.tasks import Problem
from statebench.tasks.examples import Address


@dataclass(frozen=True)
class _ProbeCommand(FigureKeys):
    run: str | None
    length: Count | None
    samples: Annotated[Whole, Field(ge=2)]
    held_out: Count
    points: Annotated[Whole, Field(ge=2, le=1000)]
    seed: Seed
    split: Literal["test", "validation"]
    device: Text
    threads: Count | None


def main(arguments: list[str]) -> None:
    command = from_data(_ProbeCommand, compose("probe", arguments) | {"labels": {}, "order": None})
    if command.run is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a")
    command.style(())  # a bad size is refused before the work
    run = load_run(command.run, choose_device(command.device))
    refuse_a_scratchpad(run.config)
    problems = [(each, without_filler(each, run.vocabulary)) for each in Target.all_of(run.config)]
    for _, problem in problems:
        if not (problem.has_dense_labels and problem.registers):
            raise UserError(
                f"task={problem.task.name} has no trace of fixed registers to probe for"
            )
    with using_threads(command.threads):
        for target, problem in problems:
            _probe(run, Path(command.run), target, problem, command)


def _probe(
    run: Run, folder: Path, target: Target, problem: Problem, command: _ProbeCommand
) -> None:
    model, _, config = run
    length = command.length or min(4 * config.train.lengths[-1], problem.task.longest() or 2**62)
    problem.check_length(length)
    model.loops = config.train.loops_at(length, config.model.loops)
    file = command.target(folder, "probes.png")
    file = file.with_stem(file.stem + suffix_of(target, config))
    data = file.with_suffix(".probes.csv" if command.names_a_file else ".csv")
    check_output_file(data, command.overwrite)
    positions = positions_up_to(length, command.points)
    # Training never draws from step 0.
    fitting, held_out = (
        read_programs(model, problem, Address(command.seed, split, 0, length), n, positions)
        for split, n in (("train", command.samples), (command.split, command.held_out))
    )
    scores = probe_scores(fitting, held_out, problem)
    asked = {"length": length, "samples": command.held_out, "probes": command.points}
    rows = position_rows(
        model, config, target, problem, seed=command.seed, split=command.split, **asked
    )
    answered = {row.length: row.value or 0.0 for row in rows if row.metric == "variable"}
    shown = pooled(scores).unstack("position")
    table = shown["accuracy"].assign(shuffled=shown["control"].mean(axis=1))
    table.loc[("the model's answers", ""), :] = pd.Series(answered)
    print(table.to_string(float_format="%.2f", na_rep=""))

    about = {"format_version": FORMAT_VERSION, "run": folder.resolve().name, "level": problem.level}
    about |= {"length": length, "fitted_on": command.samples, "split": command.split}
    text = csv_text([*about, *ProbeScore._fields], ([*about.values(), *each] for each in scores))
    write_outputs({data: text}, command.overwrite)
    print(f"table: {data}")
    caption = (
        f"{config.model.name} on {problem.level}, seed {config.seed}. The probes are fitted on "
        f"{command.samples:,} programs of length {length:,}, and scored on "
        f"{command.held_out:,} others."
    )
    cap = RunFolder(folder).costs().trained_length
    figure = draw_probes(scores, answered, problem.task.unit, cap, caption, command.style(()))
    command.save({file: figure}, is_home=True)
