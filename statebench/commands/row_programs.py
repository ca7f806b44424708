"""Making a table's programs again, from the names and settings in its rows."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress

from statebench.config.composing import compose
from statebench.config.overrides import key_of, only
from statebench.evaluation.shortcuts import floors_on
from statebench.evaluation.store import Generator
from statebench.evaluation.table import Row
from statebench.reports.figures.accuracy import Generators
from statebench.reports.series import settings_in
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data
from statebench.tasks import Family, TaskError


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


def _cell(row: Row) -> tuple[object, ...]:
    return row.run, row.variant, row.level, row.task, row.format, row.length


def _generator(overrides: list[str]) -> Generator:
    data = compose("train", overrides)
    test, task = data["eval"], from_data(Family, data["task"], "task")
    sized = task.with_live(*test["live"]) if test["live"] else None
    return Generator(sized or task, test["seed"], test["split"])
