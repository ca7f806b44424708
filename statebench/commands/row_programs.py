"""Making a table's programs again, from the names and settings in its rows."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from statebench.config.composing import compose
from statebench.config.grids import run_config
from statebench.config.overrides import key_of, only
from statebench.evaluation.shortcuts import floors_on
from statebench.evaluation.store import Generator
from statebench.evaluation.table import Row
from statebench.reports.figures.accuracy import Generators
from statebench.reports.reach import climb_of
from statebench.reports.series import settings_in
from statebench.reports.tables.board import RungOf
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data
from statebench.tasks import Family, TaskError
from statebench.training.ladder import rungs_of


def generators_of(rows: Sequence[Row], arguments: Sequence[str]) -> Generators:
    """A task whose file is out of reach has none."""
    generators, known = {}, {}
    for task, variant in {(row.task, row.variant) for row in rows if row.task != "data"}:
        settings = [each for each in settings_in(variant) if key_of(each) != "task"]
        live = [f"eval.live=[{each.removeprefix('live=')}]" for each in only(settings, "live")]
        test = (f"task={task}", *only(settings, "task", "eval"), *live)
        with suppress(UserError, TaskError):
            if test not in known:
                known[test] = _generator([*test, *only(arguments, "config_dir")])
            generators[task, variant] = known[test]
    return generators


def with_floors(rows: Sequence[Row], generators: Generators, metric: str) -> list[Row]:
    """For a table that was written without them."""
    samples = {_cell(row): row.asked or row.n for row in rows if row.variables == "all"}

    def floor(row: Row) -> float | None:
        is_whole_program = not only(settings_in(row.variant), "within")
        if row.floor is not None or row.metric != metric or not (row.n and is_whole_program):
            return row.floor
        generator, count = generators.get((row.task, row.variant)), samples.get(_cell(row), 0)
        return floors_on(generator, row.level, row.length, count).get((row.variables, metric))

    return [dataclasses.replace(row, floor=floor(row)) for row in rows]


def rung_namer(arguments: Sequence[str]) -> RungOf:
    """A run on a ladder has its rung, such as "rung 9/27", and any other its programs in words."""

    @cache
    def ladder(*overrides: str) -> list[tuple[int, str]]:
        with suppress(UserError, TaskError):
            config = run_config([*overrides, *only(arguments, "config_dir")])
            whole, longest = config.problem(), config.train.lengths[-1]
            return [(rung.length, rung.easing(whole)) for rung in rungs_of(whole, longest)]
        return []

    def name(row: Row) -> str:
        if (climb := climb_of(row)) is None:
            return ""
        training, rungs = settings_in(row.training), []
        if {"train.schedule=ladder", "train.stages=null"} <= set(training):
            has_levels = row.level != row.task
            named = [f"level={row.train_level}", f"format={row.format}"] if has_levels else []
            edits = only(settings_in(row.variant), "task")
            lengths = [each for each in training if each.startswith("train.length")]
            rungs = ladder(f"task={row.task}", *named, *edits, *lengths)
        at = (climb.length, climb.task)
        if at in rungs:
            return f"rung {rungs.index(at) + 1}/{len(rungs)}"
        return f"not learned, on {climb.programs}"

    return name


def _cell(row: Row) -> tuple[object, ...]:
    return row.run, row.variant, row.level, row.task, row.format, row.length


def _generator(overrides: list[str]) -> Generator:
    data = compose("train", overrides)
    test, task = data["eval"], from_data(Family, data["task"], "task")
    sized = task.with_live(*test["live"]) if test["live"] else None
    return Generator(sized or task, test["seed"], test["split"])
