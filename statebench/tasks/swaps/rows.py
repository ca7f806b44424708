"""A row in the schema of the published dataset: the fields that we write, and those we need."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from statebench.runtime.errors import UserError
from statebench.runtime.schema import Amount, Count, Natural, Whole, from_data
from statebench.tasks.examples import ROW_VERSION, Example
from statebench.tasks.swaps.formats import Format, built_in_format
from statebench.tasks.swaps.published import CODE, FIRST_VALUES
from statebench.tasks.swaps.task import LEVELS, MAX_VALUES, OPTION_COUNT, Task

NO_FILLER = "none"
PUBLISHED_LEVELS = dict(
    zip(LEVELS, ("r-trivial", "aperiodic", "solvable", "periodic"), strict=True)
)
_SCRATCH = re.compile(r"\b(tmp|temp\w*|scratch|spare)\b", re.IGNORECASE)

_Lines = Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n"))]
_Size = Annotated[Count, Field(le=10**9)]


@dataclass(frozen=True)
class _Record:
    prefix: _Lines
    completion: str
    choices: Annotated[tuple[str, ...], Field(min_length=OPTION_COUNT, max_length=OPTION_COUNT)]
    correct_choice_index: Annotated[Natural, Field(lt=OPTION_COUNT)]
    complexity: Literal["r-trivial", "aperiodic", "solvable", "periodic"]
    formatter: str
    num_variables: _Size
    num_values: Annotated[Whole, Field(ge=2, le=MAX_VALUES)]
    num_extra_assignments: _Size | None = None
    #: Older rows give only this, which counts the opening too.
    num_assignments: _Size | None = None
    filler_proportion: Annotated[Amount, Field(lt=1)] = 0.0
    filler_distraction: str = NO_FILLER


@dataclass(frozen=True)
class PublishedRow:
    instruction: str
    program: str  # the rest of the prefix
    choices: tuple[str, ...]
    correct_choice: int
    level: str
    formatter: str
    variables: int
    values: int
    length: int
    filler_share: float
    filler_difficulty: str

    @property
    def prefix(self) -> str:
        return f"{self.instruction}\n\n{self.program}"

    @property
    def clause_counts(self) -> tuple[int, int]:
        """An answer may or may not give the scratch register."""
        return self.variables, self.variables + 1

    def in_our_words(self) -> tuple[Format, dict[str, str]] | None:
        """The format and the answer, if the row is worded as one of our formats is."""
        known = built_in_format(CODE if self.formatter in FIRST_VALUES else self.formatter)
        if known is None:
            return None
        query = re.escape(known.templates["query"].strip())
        query = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[\\w-]+)", query)
        lines = re.finditer(query, self.choices[self.correct_choice])
        answer = {line["target"]: line["value"] for line in lines}
        if not answer or (known.values and not set(answer.values()) <= set(known.values)):
            return None  # our sentences, but other words
        if len(answer.keys() - {known.scratch}) == self.variables:
            return known, dict(sorted(answer.items(), key=lambda item: item[0] == known.scratch))
        if known.name == CODE:
            raise UserError(f"completion does not give {self.variables} variables as {CODE}")
        return None

    def in_order(self, answer: Mapping[str, str]) -> dict[str, str]:
        """An answer in any words, with what seems to be the scratch register last."""
        names = answer if len(answer) > self.variables else ()
        scratch = next(filter(_SCRATCH.search, names), None)
        return dict(sorted(answer.items(), key=lambda item: item[0] == scratch))


def check_row(record: Mapping[str, Any]) -> PublishedRow:
    """Fields that are not needed, known or not, are left alone."""
    if (version := record.get("format_version")) not in (None, *range(1, ROW_VERSION + 1)):
        raise UserError(f"format_version is {version!r}: upgrade statebench to read this row")
    needed = {field.name for field in fields(_Record) if record.get(field.name) is not None}
    if "num_extra_assignments" in needed:
        needed.discard("num_assignments")
    if not (record.get("filler_proportion") and record.get("filler_distraction")):
        needed.discard("filler_distraction")
    if not record.get("filler_proportion"):
        needed.discard("filler_proportion")
    row = from_data(_Record, {name: record[name] for name in sorted(needed)})

    instruction, blank_line, program = row.prefix.partition("\n\n")
    if not blank_line:
        raise UserError("prefix must be an instruction, a blank line, and then the program")
    if row.completion.split() != row.choices[correct := row.correct_choice_index].split():
        raise UserError(f"completion differs from choices[{correct}], the correct choice")
    opening = row.num_variables + (re.search(r"\bTMP\b", program) is not None)
    length = row.num_extra_assignments or (row.num_assignments or 0) - opening
    if length < 1:
        raise UserError(
            f"num_extra_assignments is missing, and num_assignments not above {opening}"
        )
    return PublishedRow(
        instruction=instruction,
        program=program,
        choices=row.choices,
        correct_choice=correct,
        level=next(ours for ours, theirs in PUBLISHED_LEVELS.items() if theirs == row.complexity),
        formatter=row.formatter,
        variables=row.num_variables,
        values=row.num_values,
        length=length,
        filler_share=row.filler_proportion,
        filler_difficulty=row.filler_distraction,
    )


def columns_of(example: Example, task: Task, level: str, format: Format) -> dict[str, Any]:
    return {
        "complexity": PUBLISHED_LEVELS[level],
        "formatter": format.name,
        "num_variables": example.variables,
        "num_values": task.values,
        "num_assignments": example.variables + 1 + example.length,
        "num_extra_assignments": example.length,
        "filler_proportion": example.filler_share,
        "filler_distraction": task.filler_difficulty if example.filler_share else NO_FILLER,
    }
