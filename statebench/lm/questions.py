"""Programs as the text that a language model is asked, in the cells that they are scored in."""

import dataclasses
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import NoneType

from statebench.config import compose
from statebench.data.published import CODE, FIRST_VALUES
from statebench.data.records import read_records
from statebench.data.row import FileContent, Group, Row, check_row
from statebench.errors import UserError
from statebench.evaluation.cells import filler_variant, target_cells
from statebench.evaluation.metrics import Prediction
from statebench.evaluation.scorer import Examples
from statebench.evaluation.store import PRETRAINED, Result
from statebench.lm.wording import Wording, wording_of
from statebench.schema import from_data
from statebench.settings import EvalConfig, Target
from statebench.tasks import Example, Format, TaskError, Vocabulary, build_vocabulary

log = logging.getLogger(__name__)

UNREADABLE = (
    "the answers of formatter={} cannot be read: its choices lack one like clause a register"
)


@dataclass(frozen=True)
class Question:
    prefix: str
    choices: tuple[str, ...]
    correct_choice: int
    #: None for rows whose wording cannot be worked out, which have only a `choice` score.
    format: Format | Wording | None
    registers: tuple[str, ...]
    #: All that is known before the model answers.
    blank: Prediction

    def chat_prompt(self) -> str:
        if self.format is None:
            return self.prefix
        query = self.format.templates["query"].strip()
        form = "\n".join(query.format(target=name, value="<value>") for name in self.registers)
        return f"{self.prefix.rstrip()}\n\nEnd your reply with the answer, in this form:\n{form}"


@dataclass(frozen=True)
class QuestionSet:
    """One cell. Its `result` has no predictions yet, and a status other than ok if it is empty."""

    result: Result
    samples: int
    #: What decides which questions these are.
    source: Mapping[str, object]
    questions: Callable[[], Iterator[Question]]
    #: The file that they come from, if any.
    origin: str | None = None


def generated_sets(target: Target, settings: EvalConfig) -> list[QuestionSet]:
    """A format that cannot say the level gives empty sets, so that a grid can have gaps."""
    named = {"level": target.level, "task": target.task.name, "format": target.format.name}
    try:
        vocabulary = build_vocabulary(target.format, target.task)
        cells = target_cells(vocabulary, target, settings, target.edits)
    except TaskError as error:
        status = f"not run: {error}"
        gaps = (_result(length, target.edits, status, **named) for length in settings.lengths)
        return [QuestionSet(gap, 0, named, lambda: iter(())) for gap in gaps]

    def questions(examples: Examples, count: int) -> Iterator[Question]:
        for example in examples(range(count)):
            yield _from_example(example, target.format, vocabulary)

    return [
        QuestionSet(
            dataclasses.replace(
                _result(cell.length, cell.variant, **named),
                filler_share=cell.filler_share,
                generator=cell.generator,
            ),
            cell.samples,
            cell.source,
            partial(questions, cell.examples, cell.samples),
        )
        for cell in cells
    ]


def file_sets(path: Path) -> list[QuestionSet]:
    """The rows of a file, as they are written. All are checked here, and read again when asked."""

    def read(wanted: Group | None = None) -> Iterator[tuple[Row, Question]]:
        for index, (where, record) in enumerate(read_records(path)):
            try:
                row = check_row(record)
                if wanted in (None, row.group):
                    yield row, _from_row(index, row)
            except UserError as error:
                raise UserError(f"{where}: {error}") from None

    def questions(wanted: Group) -> Iterator[Question]:
        return (question for _, question in read(wanted))

    content, wordings = FileContent(), defaultdict(set)
    for row, question in read():
        content.add(row)
        wordings[row.group].add(type(question.format))
    if not wordings:
        raise UserError(f"{path} has no rows")
    sets, data = [], content.label()
    for group, rows in sorted(content.hashes.items()):
        level, formatter, length, share, difficulty = group
        variant = (data, *filler_variant(share, difficulty))
        result = _result(length, variant, level=level, task="data", format=formatter)
        result = dataclasses.replace(result, filler_share=share)
        # Scores from before a row's own wording could be read have `choice` alone.
        source = {"wording": "the row's"} if Wording in wordings[group] else {}
        sets.append(
            QuestionSet(result, len(rows), source, partial(questions, group), str(path.resolve()))
        )
    for formatter in sorted({group[1] for group in wordings if NoneType in wordings[group]}):
        log.warning(UNREADABLE.format(formatter) + ", so it has no `exact` or `variable` score")
    return sets


def _result(
    length: int, variant: Sequence[str], status: str = "ok", *, level: str, task: str, format: str
) -> Result:
    return Result(
        run="",
        model="",
        train_level=PRETRAINED,
        supervision=PRETRAINED,
        seed=0,
        variant=" ".join(variant),
        level=level,
        task=task,
        format=format,
        length=length,
        filler_share=0.0,
        recipe="",
        generator=None,
        status=status,
        predictions=(),
    )


def _from_example(example: Example, format: Format, vocabulary: Vocabulary) -> Question:
    gold = tuple(vocabulary.tokens[token] for token in example.answer[example.slots])
    blank = _blank(example.index, example.length, example.variables, gold)
    depth, sensitivity = tuple(example.depths.tolist()), float(example.sensitivity)
    return Question(
        prefix=f"{format.instruction}\n\n{vocabulary.decode(example.prompt)}",
        choices=tuple(vocabulary.decode(option) for option in example.options),
        correct_choice=example.correct_option,
        format=format,
        registers=format.register_words(example.variables),
        blank=dataclasses.replace(blank, depth=depth, sensitivity=sensitivity),
    )


def _from_row(index: int, row: Row) -> Question:
    known, answer = _known_format(row.formatter), {}
    format: Format | Wording | None = known
    if known:
        query = re.escape(known.templates["query"].strip())
        query = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[\\w-]+)", query)
        lines = re.finditer(query, row.choices[row.correct_choice])
        answer = {line["target"]: line["value"] for line in lines}
        if known.values and not set(answer.values()) <= set(known.values):
            answer = {}  # our sentences, but other words
        if answer and len(answer.keys() - {known.scratch}) != row.variables:
            if known.name == CODE:
                raise UserError(f"completion does not give {row.variables} variables as {CODE}")
            answer = {}
        if known.scratch in answer:  # it goes last
            answer[known.scratch] = answer.pop(known.scratch)
    if not answer:
        format = wording_of(row.choices, row.correct_choice, row.variables)
        answer = format.answer if format else {}
    blank = _blank(index, row.length, row.variables, tuple(answer.values()))
    prefix = f"{row.instruction}\n\n{row.program}"
    return Question(prefix, row.choices, row.correct_choice, format, tuple(answer), blank)


def _blank(index: int, length: int, variables: int, gold: tuple[str, ...]) -> Prediction:
    return Prediction(
        index,
        length,
        variables,
        tokens=0,
        depth=(),
        sensitivity=None,
        gold=gold,
        predicted=(),
        choice=None,
    )


@cache
def _known_format(formatter: str) -> Format | None:
    name = CODE if formatter in FIRST_VALUES else formatter
    try:
        return from_data(Format, compose("export", [f"format={name}"])["format"], "format")
    except UserError:
        return None
