"""The fields of a row that scoring needs, checked."""

import hashlib
import re
import reprlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from statebench.errors import UserError
from statebench.schema import digest
from statebench.tasks.task import MAX_VALUES, OPTION_COUNT

FORMAT_VERSION = 1
NO_FILLER = "none"
PUBLISHED_LEVELS = {
    "r_trivial": "r-trivial",
    "aperiodic": "aperiodic",
    "soluble": "solvable",
    "general": "periodic",
}
_OUR_LEVELS = {published: ours for ours, published in PUBLISHED_LEVELS.items()}

#: The rows of one cell share a level, a formatter, a length, and a share and kind of filler.
Group = tuple[str, str, int, float, str]


@dataclass(frozen=True)
class Row:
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
    def group(self) -> Group:
        return self.level, self.formatter, self.length, self.filler_share, self.filler_difficulty


class FileContent:
    """One name for a file's rows, whoever reads them and however the file was saved."""

    def __init__(self) -> None:
        self.hashes: dict[Group, list[str]] = defaultdict(list)

    def add(self, row: Row) -> None:
        content = (f"{row.instruction}\n\n{row.program}", row.choices, row.correct_choice)
        self.hashes[row.group].append(hashlib.sha256(repr(content).encode()).hexdigest())

    def label(self) -> str:
        return f"data={digest(sorted(self.hashes.items()))}"


def check_row(record: Mapping[str, Any]) -> Row:
    """Fields that are not needed, known or not, are left alone."""
    if record.get("format_version") is not None:  # published rows have none
        version = _whole(record, "format_version", 1)
        if version > FORMAT_VERSION:
            raise UserError(f"format_version is {version}: upgrade statebench to read this row")
    instruction, blank_line, program = _text(record, "prefix").partition("\n\n")
    if not blank_line:
        raise UserError("prefix must be an instruction, a blank line, and then the program")

    choices = _choices(record)
    correct_choice = _whole(record, "correct_choice_index", 0, OPTION_COUNT - 1)
    if _text(record, "completion").split() != choices[correct_choice].split():
        raise UserError(f"completion differs from choices[{correct_choice}], the correct choice")

    complexity = _text(record, "complexity")
    if complexity not in _OUR_LEVELS:
        raise _refusal("complexity", f"one of {', '.join(_OUR_LEVELS)}", complexity)

    share = record.get("filler_proportion") or 0
    if type(share) not in (int, float) or not 0 <= share < 1:
        raise _refusal("filler_proportion", "at least 0 and below 1", share)
    names_filler = share > 0 and record.get("filler_distraction")
    return Row(
        instruction=instruction,
        program=program,
        choices=choices,
        correct_choice=correct_choice,
        level=_OUR_LEVELS[complexity],
        formatter=_text(record, "formatter"),
        variables=_whole(record, "num_variables", 1),
        values=_whole(record, "num_values", 2, MAX_VALUES),
        length=_length(record),
        filler_share=float(share),
        filler_difficulty=_text(record, "filler_distraction") if names_filler else NO_FILLER,
    )


def _length(record: Mapping[str, Any]) -> int:
    """Older rows give only the number of all assignments, the opening ones too."""
    if record.get("num_extra_assignments") is not None or record.get("num_assignments") is None:
        return _whole(record, "num_extra_assignments", 1)
    has_scratch = re.search(r"\bTMP\b", _text(record, "prefix").partition("\n\n")[2]) is not None
    opening = _whole(record, "num_variables", 1) + has_scratch
    return _whole(record, "num_assignments", opening + 1) - opening


def _field(record: Mapping[str, Any], key: str) -> Any:
    if record.get(key) is None:
        raise UserError(f"{key} is missing")
    return record[key]


def _text(record: Mapping[str, Any], key: str) -> str:
    value = _field(record, key)
    if not isinstance(value, str):
        raise _refusal(key, "a string", value)
    return value.replace("\r\n", "\n")


def _whole(record: Mapping[str, Any], key: str, lowest: int, highest: int = 10**9) -> int:
    value = _field(record, key)
    # Data frames write a whole number as 4.0 once its column has had a gap.
    if type(value) not in (int, float) or not lowest <= value <= highest or value % 1:
        raise _refusal(key, f"a whole number from {lowest} to {highest:,}", value)
    return int(value)


def _choices(record: Mapping[str, Any]) -> tuple[str, ...]:
    choices = _field(record, "choices")
    if not isinstance(choices, list) or [type(each) for each in choices] != [str] * OPTION_COUNT:
        raise _refusal("choices", f"a list of {OPTION_COUNT} strings", choices)
    return tuple(choices)


def _refusal(key: str, rule: str, value: object) -> UserError:
    return UserError(f"{key} must be {rule}, not {reprlib.repr(value)}")
