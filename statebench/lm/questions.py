"""Cells whose examples are the text that a language model is asked."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any

from statebench.config.settings import EvalConfig, Target
from statebench.data.examples import PublishedRow
from statebench.evaluation.cells import Cell, target_cells
from statebench.evaluation.file_cells import RowGroup, cells_of_file
from statebench.evaluation.metrics import Prediction
from statebench.lm.wording import Wording, wording_of
from statebench.tasks import Notation, TaskError, Vocabulary, build_vocabulary

log = logging.getLogger(__name__)

UNREADABLE = (
    "the answers of formatter={} cannot be read: its choices lack one like clause a register"
)


@dataclass(frozen=True)
class TextQuestion:
    prefix: str
    choices: tuple[str, ...]
    correct_choice: int
    #: None for rows whose wording cannot be worked out, which have only a `choice` score.
    format: Notation | Wording | None
    registers: tuple[str, ...]
    #: All that is known before the model answers.
    blank: Prediction

    def chat_prompt(self) -> str:
        if self.format is None:
            return self.prefix
        query = self.format.templates["query"].strip()
        form = "\n".join(query.format(target=name, value="<value>") for name in self.registers)
        return f"{self.prefix.rstrip()}\n\nEnd your reply with the answer, in this form:\n{form}"


def text_cells(target: Target, settings: EvalConfig) -> list[Cell]:
    """A format that cannot say the level gives empty cells, so that a grid can have gaps."""
    try:
        vocabulary = build_vocabulary(target.format, target.task)
        cells = target_cells(vocabulary, target, settings, target.edits)
    except TaskError as error:
        named = {"level": target.level, "task": target.task.name, "format": target.format.name}
        empty: dict[str, Any] = {"filler_share": 0.0, "samples": 0, "tokens": 0, "examples": list}
        empty |= {**named, "variant": target.edits, "source": named, "gap": str(error)}
        return [Cell(length=length, **empty) for length in settings.lengths]
    return [
        dataclasses.replace(cell, examples=partial(_as_text, cell, target.format, vocabulary))
        for cell in cells
    ]


def text_cells_of_file(path: Path) -> list[Cell]:
    """The rows as they are written."""
    wordings: dict[RowGroup, set[type]] = defaultdict(set)

    def convert(index: int, row: PublishedRow) -> TextQuestion:
        question = _from_row(index, row)
        wordings[RowGroup.of(row)].add(type(question.format))
        return question

    cells = cells_of_file(path, convert)
    for formatter in sorted({group.formatter for group in cells if NoneType in wordings[group]}):
        log.warning(UNREADABLE.format(formatter) + ", so it has no `exact` or `variable` score")
    own = {"wording": "the row's"}
    return [
        dataclasses.replace(cell, source=own) if Wording in wordings[group] else cell
        for group, cell in cells.items()
    ]


def _as_text(
    cell: Cell, format: Notation, vocabulary: Vocabulary, indices: range
) -> Iterator[TextQuestion]:
    for example in cell.examples(indices):
        yield TextQuestion(
            prefix=f"{format.instruction}\n\n{vocabulary.decode(example.prompt)}",
            choices=tuple(vocabulary.decode(option) for option in example.options),
            correct_choice=example.correct_option,
            format=format,
            registers=example.names,
            blank=Prediction.unanswered(example, vocabulary),
        )


def _from_row(index: int, row: PublishedRow) -> TextQuestion:
    format: Notation | Wording | None
    if known := row.in_our_words():
        format, answer = known
    else:
        format = wording_of(row.choices, row.correct_choice, row.clause_counts)
        answer = row.in_order(format.answer) if format else {}
    gold = tuple(answer.values())
    blank = Prediction(index, row.length, row.variables, 0, (), None, gold, (), None)
    return TextQuestion(row.prefix, row.choices, row.correct_choice, format, tuple(answer), blank)
