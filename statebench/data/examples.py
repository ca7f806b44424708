"""Streaming the rows of a file in the published schema, which is StateBench's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from statebench.data.records import read_records
from statebench.runtime.errors import UserError
from statebench.tasks import Example, Family, Notation, TaskError, Vocabulary
from statebench.tasks.swaps import Format, Task
from statebench.tasks.swaps.row_examples import example_of
from statebench.tasks.swaps.rows import PublishedRow as PublishedRow
from statebench.tasks.swaps.rows import check_row

T = TypeVar("T")


@dataclass(frozen=True)
class DataExample:
    example: Example  # its index counts the file's rows from 0
    level: str
    formatter: str
    filler_difficulty: str  # "none" without filler


def read_examples(
    path: str | Path, *, format: Notation, vocabulary: Vocabulary, task: Family
) -> Iterator[DataExample]:
    """Stream a file for a model that was trained with `format`, `vocabulary` and `task`.

    The first row that is malformed, that the model cannot say, or whose program does not give its
    completion raises a `UserError` with its line and the cause.
    """
    for row, example in read_rows(Path(path), in_tokens(format, vocabulary, task)):
        yield DataExample(example, row.level, row.formatter, row.filler_difficulty)


def read_rows(
    path: Path, convert: Callable[[int, PublishedRow], T]
) -> Iterator[tuple[PublishedRow, T]]:
    """Each row, with what `convert` makes of its index and of it."""
    index = -1
    for index, (where, record) in enumerate(read_records(path)):
        try:
            row = check_row(record)
            converted = convert(index, row)
        except (UserError, TaskError) as error:
            raise UserError(f"{where}: {error}") from None
        yield row, converted
    if index < 0:
        raise UserError(f"{path} has no rows")


def in_tokens(
    format: Notation, vocabulary: Vocabulary, task: Family
) -> Callable[[int, PublishedRow], Example]:
    if not (isinstance(task, Task) and isinstance(format, Format)):
        raise UserError(
            f"data= holds StateBench's rows, which a run on task={task.name} cannot read"
        )
    return lambda index, row: example_of(index, row, format, vocabulary, task)
