"""Cells made of the rows of a file: in the published schema, or group word problems."""

import dataclasses
import hashlib
import os
import pickle
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from statebench.config.settings import EvalConfig, RunConfig
from statebench.data.examples import PublishedRow, in_tokens, read_rows
from statebench.data.word_problems import group_and_length, read_factors
from statebench.evaluation.cells import (
    Cell,
    filler_variant,
    for_each_model,
    precision_variant,
    target_variant,
)
from statebench.runtime.errors import UserError
from statebench.runtime.schema import digest
from statebench.tasks import Example, Vocabulary, build_problem
from statebench.tasks.examples import Address
from statebench.tasks.groups import GroupProblem, GroupTask


class RowGroup(NamedTuple):
    """What the rows of one cell share."""

    level: str
    formatter: str
    length: int
    filler_share: float
    filler_difficulty: str

    @classmethod
    def of(cls, row: PublishedRow) -> "RowGroup":
        return cls(*(getattr(row, name) for name in cls._fields))


class _Spool:
    """Rows may not fit in memory, so they wait in an unnamed file."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, item: object) -> range:
        """Its bytes in the file."""
        start = self.file.tell()
        pickle.dump(item, self.file)
        self.file.flush()
        return range(start, self.file.tell())

    def read(self, places: Sequence[range], indices: range) -> Iterator[Any]:
        for place in (places[index] for index in indices):
            # Workers share the file's position, so nobody may seek.
            yield pickle.loads(os.pread(self.file.fileno(), len(place), place.start))


def cells_of_file(
    path: Path, convert: Callable[[int, PublishedRow], object]
) -> dict[RowGroup, Cell]:
    """The whole file is checked here, before any row is scored.

    Its name in `variant` is the same whoever reads it, and however it was saved.
    """
    spool, offsets, hashes = _Spool(), defaultdict(list), defaultdict(list)
    for row, item in read_rows(path, convert):
        content = repr((row.prefix, row.choices, row.correct_choice))
        hashes[RowGroup.of(row)].append(hashlib.sha256(content.encode()).hexdigest())
        offsets[RowGroup.of(row)].append(spool.add(item))
    name = f"data={digest(sorted(hashes.items()))}"
    return {
        group: Cell(
            level=group.level,
            task="data",
            format=group.formatter,
            length=group.length,
            filler_share=group.filler_share,
            variant=(name, *filler_variant(group.filler_share, group.filler_difficulty)),
            samples=len(places),
            tokens=0,
            examples=partial(spool.read, places),
            source={},
            origin=str(path.resolve()),
        )
        for group, places in sorted(offsets.items())
    }


def token_cells(
    path: Path, config: RunConfig, vocabulary: Vocabulary, settings: EvalConfig
) -> list[Cell]:
    """For a trained run."""
    if config.train.pad_every:
        raise UserError(
            "data= cannot score a run that writes a scratchpad: rows have no room for one"
        )
    if path.suffix.lower() == ".csv":
        cells = [_word_problem_cell(path, config, vocabulary, settings)]
    else:
        cells = _published_cells(path, config, vocabulary, settings)
    return for_each_model(cells, config, settings)


def _published_cells(
    path: Path, config: RunConfig, vocabulary: Vocabulary, settings: EvalConfig
) -> list[Cell]:
    read, tokens = in_tokens(config.format, vocabulary, config.task), Counter[RowGroup]()

    def convert(index: int, row: PublishedRow) -> Example:
        example = read(index, row)
        tokens[RowGroup.of(row)] += len(example.prompt)
        return example

    cells = cells_of_file(path, convert)
    trained, precision = target_variant(config, None), precision_variant(settings)
    return [
        dataclasses.replace(
            cell,
            variant=(*trained, cell.variant[0], *precision, *cell.variant[1:]),
            tokens=tokens[group] // cell.samples,
            source={"formatter": cell.format},
            settings=settings,
        )
        for group, cell in cells.items()
    ]


def _word_problem_cell(
    path: Path, config: RunConfig, vocabulary: Vocabulary, settings: EvalConfig
) -> Cell:
    group, length = group_and_length(path)
    known = {part.task.group: part for part in config.parts if isinstance(part.task, GroupTask)}
    if not (part := known.get(group)):
        raise UserError(f"{path} is on {group}, and this run is not on task.group={group}")
    problem = build_problem(part.task, part.level, part.format, vocabulary)
    assert isinstance(problem, GroupProblem)
    factors, address = read_factors(path, problem.task, length), Address(0, "test", 0, length)
    name = f"data={hashlib.sha256(factors.tobytes()).hexdigest()[:10]}"
    return Cell(
        level=part.level,
        task="data",
        format=part.format.name,
        length=length,
        filler_share=0.0,
        variant=(*target_variant(config, None), name, *precision_variant(settings)),
        samples=len(factors),
        tokens=problem.tokens_per_program(length),
        examples=lambda indices: (problem.example_of(factors[i], address, i) for i in indices),
        source={},
        origin=str(path.resolve()),
        settings=settings,
    )
