"""Scoring any model on cells: reuse what is stored, list what is not run, and save as we go."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tqdm import tqdm

from statebench.evaluation.cells import Cell
from statebench.evaluation.metrics import Prediction
from statebench.evaluation.store import Result, Store
from statebench.evaluation.table import write_tables
from statebench.runtime.errors import UserError
from statebench.runtime.world import World


class NotRun(Exception):
    """A model cannot be scored on a cell. The message goes into the table."""


class Subject(NamedTuple):
    """What a table says of a model. The fields are a `Result`'s."""

    model: str
    train_level: str
    supervision: str
    seed: int
    #: What its results have before their cells' own variants.
    variant: tuple[str, ...] = ()

    def result(self, store: Store, cell: Cell, status: str = "ok") -> Result:
        """With no predictions yet."""
        shared = ("level", "task", "format", "length", "filler_share", "generator")
        fields = self._asdict() | {name: getattr(cell, name) for name in shared}
        fields["variant"] = " ".join([*self.variant, *cell.variant])
        fields |= {"recipe": store.recipe or store.weights, "costs": store.costs(fields["variant"])}
        return Result(**fields, run=store.run_name, status=status, predictions=())


class Answerer(Protocol):
    """A trained run, a local language model or a hosted one."""

    subject: Subject
    store: Store
    world: World
    #: False if answering again is free, and may go better.
    reuses_cells: bool

    def key(self, cell: Cell) -> dict[str, Any]:
        """All that decides the cell's predictions, beside the model."""

    def answer(self, cell: Cell) -> Sequence[Prediction]:
        """One prediction an example, or `NotRun`."""


def evaluate(
    answerer: Answerer,
    cells: Sequence[Cell],
    report: Callable[[Path, Sequence[Result]], None] = write_tables,
) -> list[Result]:
    """One result a cell. The caller holds the lock of the model's folder.

    `report` then gets everything that the folder holds. A failure writes just the tables.
    """
    store, world = answerer.store, answerer.world

    def finish(write: Callable[[Path, Sequence[Result]], None]) -> None:
        store.keep_current(map(answerer.key, cells))
        if stored := store.all():
            write(store.folder.parent, stored)

    try:
        asked = tqdm(cells, "evaluating", leave=False, disable=None if world.is_writer else True)
        results = [_evaluated(answerer, cell) for cell in asked]
    except BaseException:
        if world.is_writer:
            with suppress(UserError, OSError):  # the first failure is the one to report
                finish(write_tables)
        raise
    world.on_writer(partial(finish, report))
    return results


def _evaluated(answerer: Answerer, cell: Cell) -> Result:
    store, world, key = answerer.store, answerer.world, answerer.key(cell)
    stored = world.on_writer(partial(store.get, key))
    if stored and stored.status == "ok" and answerer.reuses_cells:
        return stored
    try:
        if cell.gap:
            raise NotRun(cell.gap)
        predictions = tuple(answerer.answer(cell))
        result = dataclasses.replace(answerer.subject.result(store, cell), predictions=predictions)
    except NotRun as cause:
        result = answerer.subject.result(store, cell, f"not run: {cause}")
    if result != stored:
        world.on_writer(partial(store.put, key, result, cell.origin))
    return result
