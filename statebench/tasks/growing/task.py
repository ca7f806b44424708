"""The settings of `task=growing`, and its one wording."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field

from statebench.runtime.schema import Count, Proportion, Several, Whole
from statebench.tasks.errors import TaskError
from statebench.tasks.family import LEVELS, Family, Lexicon, PlainFormat
from statebench.tasks.text import split_tokens

#: No vowels, so that no name is a word.
LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
SCRATCH = "TMP"
OPTION_COUNT = 5
MOST_VARIABLES = 1_000_000
MOST_SHORTEST_NAMES = 2**24

TEMPLATES = {
    "declare": "let {target} <- {value};",
    "retire": "del {target};",
    "constant": "{target} <- {value};",
    "copy": "{target} <- {source};",
    "add": "{target} += {value};",
    "set_if_unset": "{target} ?<- {value};",
    "show": "show {target};",
    "query": PlainFormat.templates["query"],
}

#: Three variables could not give five options that look alike.
Population = Annotated[Whole, Field(ge=4, le=MOST_VARIABLES)]


@dataclass(frozen=True)
class SpelledFormat(PlainFormat):
    def without_prompt(self, reply: str, names: Sequence[str]) -> str:
        """A name is read whole, however it is spaced: `B C D` must not pass for `C D`."""
        return re.sub(rf"\b([{LETTERS}])[ _-](?=[{LETTERS}]\b)", r"\1", reply, flags=re.I)


@dataclass(frozen=True)
class GrowingTask(Family):
    """docs/tasks.md explains the fields."""

    live: Several[Population]  # at first; each program draws from these
    growth: Proportion  # further live variables, an assignment
    named: Population | None  # in all, before turnover; None: no more than are live
    turnover: Proportion  # further variables that replace a retired one, an assignment
    asked: Annotated[Count, Field(le=1_000)]
    values: Annotated[Whole, Field(ge=OPTION_COUNT, le=100_000)]
    letters: Annotated[Whole, Field(ge=2, le=len(LETTERS))]
    spelling: Annotated[Count, Field(le=24)]  # letters in a name, until those names run out

    levels, unit, variables_key = LEVELS, "assignments", "live"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.letters**self.spelling > MOST_SHORTEST_NAMES:
            raise TaskError(
                f"task.letters to the power of task.spelling must be at most "
                f"{MOST_SHORTEST_NAMES:,}; longer names are used by themselves when needed"
            )
        self.check_room(0)

    def check_room(self, length: int) -> None:
        live = max(self.live) + int(self.growth * length)
        if self.named is not None and self.named < live:
            when = f" after {length:,} assignments" if length else ""
            raise TaskError(f"task.named={self.named} is fewer than the {live:,} live ones{when}")

    @classmethod
    def choices(cls) -> tuple[str, ...]:
        return ("level",)

    def lexicon(self) -> Lexicon:
        tokens = (token for text in TEMPLATES.values() for token in split_tokens(text))
        fixed = [token for token in tokens if not token.startswith("{")]
        values = [*map(str, range(self.values))]
        return Lexicon(fixed, [*LETTERS[: self.letters], SCRATCH], values)

    def read_format(self, format: Any) -> SpelledFormat:
        instruction = (
            "Run this program, in which a name is a row of letters, let declares a variable, del "
            f"retires it, += adds mod {self.values}, and ?<- sets a variable only if it is unset. "
            "Then give the final value of each variable that it shows."
        )
        _, names, values = self.lexicon()
        return SpelledFormat("plain", instruction, tuple(names), tuple(values))

    def chance(self, metric: str) -> float:
        asked = (self.asked if self.growth else min(self.asked, live - 2) for live in self.live)
        exact = fmean(self.values**-count for count in asked)
        return {"exact": exact, "variable": 1 / self.values, "choice": 1 / OPTION_COUNT}[metric]

    def difficulty(self) -> dict[str, float]:
        return {"live": max(self.live), "values": self.values}

    def dials(self) -> dict[str, list[Any]]:
        """Matching several letters at once is learned only by degrees, so names start short."""
        counts = [(4,), *((2 << n, 3 << n) for n in range(1, max(self.live).bit_length()))]
        return {
            "live": [each for each in counts if max(each) < max(self.live)],
            "spelling": [*range(1, self.spelling)],
            "values": [each for each in (5, 10, 20, 40, 100, 1_000) if each < self.values],
            "turnover": [0.0] if self.turnover else [],
        }

    def eased(self, settings: Mapping[str, Any]) -> "GrowingTask":
        """Never larger than this task, so that one list of stages serves several."""
        stage = vars(self) | dict(settings)
        stage["live"] = tuple(min(each, max(self.live)) for each in stage["live"])
        stage |= {key: min(stage[key], getattr(self, key)) for key in ("values", "letters")}
        return dataclasses.replace(self, **stage)

    def with_live(self, count: int) -> "GrowingTask":
        try:
            return dataclasses.replace(self, live=(count,), growth=0.0)
        except TaskError as error:
            raise TaskError(f"eval.live: {str(error).replace('task.live', 'each')}") from None
