"""`statebench inspect`: draw what a trained recurrent model does, and where it first goes wrong."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from statebench.analysis.inspection.drawing import draw_inspection
from statebench.analysis.inspection.slot_table import draw_slot_table
from statebench.analysis.inspection.trajectory import follow
from statebench.analysis.inspection.transitions import positions_by_role, record_transitions
from statebench.commands.common import refuse_a_scratchpad, suffix_of, without_filler
from statebench.config.composing import compose
from statebench.config.settings import Target
from statebench.models.slots import Slots
from statebench.reports.figures.page import figure_files
from statebench.runs.weights import Run, load_run
from statebench.runtime.cores import using_threads
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder, write_outputs
from statebench.runtime.schema import Checked, Count, Natural, Text, Whole, from_data
from statebench.tasks import training_batch
from statebench.tasks.swaps import SwapProblem


@dataclass(frozen=True)
class InspectConfig(Checked):
    run: str | None
    out: str | None
    overwrite: bool
    length: Whole
    samples: Count
    probes: Annotated[Whole, Field(ge=2)]
    seed: Natural
    device: Text
    threads: Count | None


def main(arguments: list[str]) -> None:
    settings = from_data(InspectConfig, compose("inspect", arguments))
    if settings.run is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a")
    model, _, config = run = load_run(settings.run, choose_device(settings.device))
    refuse_a_scratchpad(config)
    if all(mixer.quadratic for mixer in model.mixers):
        raise UserError(f"{settings.run} holds {config.model.name}, which has no recurrent layer")
    model.loops = config.train.loops_at(settings.length, config.model.loops)
    with using_threads(settings.threads):
        for target in Target.all_of(config):
            _inspect(run, target, settings, Path(settings.out or settings.run))


def _inspect(run: Run, target: Target, settings: InspectConfig, folder: Path) -> None:
    model, vocabulary, config = run
    problem, suffix = without_filler(target, vocabulary), suffix_of(target, config)
    problem.check_length(settings.length)
    figure_file, unit = folder / f"inspect{suffix}.png", target.task.unit
    make_writable_folder(figure_file.parent)

    trained_length, indices = config.train.lengths[-1], range(settings.samples)
    batch = training_batch(
        problem,
        seed=settings.seed,
        split="validation",
        step=0,
        indices=indices,
        length=trained_length,
    )
    transitions = record_transitions(model, batch)
    trajectories = [
        follow(
            model,
            problem,
            seed=settings.seed,
            index=i,
            length=settings.length,
            probes=settings.probes,
        )
        for i in indices
    ]
    title = f"{config.model.name} on {target.level}, seed {config.seed}"
    title += f", {config.supervision} supervision"
    roles = positions_by_role(problem, batch)
    figure = draw_inspection(title, transitions, roles, trajectories, trained_length, unit)
    overwrite = settings.overwrite or not settings.out  # the run's own figures are redrawn
    write_outputs(figure_files(figure, figure_file), overwrite)

    errors = sorted(each.first_error for each in trajectories if each.first_error is not None)
    places = f", first seen after {', '.join(map(str, errors))} {unit}" if errors else ""
    print(
        f"{len(errors)} of {settings.samples} programs had an error{places}\nfigure: {figure_file}"
    )
    if isinstance(first := model.mixers[0], Slots) and isinstance(problem, SwapProblem):
        table_file = figure_file.with_stem(f"slots{suffix}")
        figure = draw_slot_table(title, model, problem, first.window)
        write_outputs(figure_files(figure, table_file), overwrite)
        print(f"the learned table: {table_file}")
