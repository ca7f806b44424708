"""The settings that define a distribution of programs."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from statebench.runtime.schema import Amount, Natural, Several, Whole, from_data
from statebench.tasks.errors import TaskError, check_integer
from statebench.tasks.family import LEVELS as LEVELS
from statebench.tasks.family import Family
from statebench.tasks.streams import MAX_LENGTH
from statebench.tasks.swaps.formats import Format
from statebench.tasks.text import split_tokens

Difficulty = Literal["easy", "medium", "hard"]
DIFFICULTIES = get_args(Difficulty)
OPTION_COUNT = 5

MIN_LENGTH = 3  # one swap
MAX_VALUES = 100_000
MAX_FILLER_SHARE = 0.9


@dataclass(frozen=True)
class Task(Family):
    """One file of `configs/task`. `docs/tasks.md` explains the fields."""

    variables: Several[Annotated[Whole, Field(ge=2)]]  # each program draws its count from these
    values: Annotated[Whole, Field(ge=2, le=MAX_VALUES)]
    resets: tuple[Natural, Annotated[Natural, Field(le=MAX_LENGTH)]]  # log-uniform between them
    pairs: Literal["uniform", "balanced"]
    increments: Literal["landing", "independent"]
    rewrites: Literal["restate", "ignored"]
    options: Literal["published", "exchangeable"]
    filler_shares: Several[Annotated[Amount, Field(le=MAX_FILLER_SHARE)]]  # as `variables`
    filler_difficulty: Difficulty
    #: Constants and independent increments are below this, while sums stay modulo `values`.
    spread: Annotated[Whole, Field(ge=2)] | None = None

    levels, unit, variables_key = LEVELS, "assignments", "variables"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.values == 2 and 2 in self.variables:
            raise TaskError(
                "task.values must be at least 3 when task.variables includes 2: "
                f"two variables of two values cannot give {OPTION_COUNT} distinct options"
            )
        if not 1 <= self.resets[0] <= self.resets[1] and self.resets != (0, 0):
            raise TaskError(
                "task.resets must be [fewest, most] with 1 <= fewest <= most, or [0,0] for none, "
                f"got {list(self.resets)}"
            )

    @property
    def drawn_values(self) -> int:
        return min(self.spread or self.values, self.values)

    def chance(self, metric: str) -> float:
        return {"exact": 0.0, "variable": 1 / self.drawn_values, "choice": 1 / OPTION_COUNT}[metric]

    def difficulty(self) -> dict[str, float]:
        most = {"variables": max(self.variables), "values": self.drawn_values}
        return {**most, "filler_share": max(self.filler_shares)}

    def dials(self) -> dict[str, list[Any]]:
        """The modulus is no dial, so that a sum learned on one rung is still right on the next.

        Filler changes no state, so it comes last.
        """
        most = max(self.variables)
        counts = [(2,), (2, 3), (2, 4), (3, 6), (4, 8), (6, 12), (8, 16)]
        counts += [(16 << n, 32 << n) for n in range(most.bit_length())]
        values = [4, 6, *(size * 10**n for n in range(1, 5) for size in (1, 2, 4))]
        return {
            "variables": [each for each in counts if max(each) < most],
            "spread": [each for each in values if each < self.drawn_values],
            "resets": [(1, each) for each in (2, 8) if each < self.resets[1]],
            "filler_shares": [(0.0,)] if max(self.filler_shares) else [],
        }

    def drill(self) -> "Task":
        """Few resets leave long chains of swaps. Filler would add time, and no swaps."""
        resets = (self.resets[0], min(self.resets[1], self.resets[0] + 1))
        return dataclasses.replace(self, resets=resets, filler_shares=(0.0,))

    def eased(self, settings: Mapping[str, Any]) -> "Task":
        """Never larger than this task, so that one list of stages serves several."""
        stage = vars(self) | dict(settings)
        for key in ("variables", "filler_shares"):
            stage[key] = tuple(min(each, max(getattr(self, key))) for each in stage[key])
        stage["values"] = min(stage["values"], self.values)
        return dataclasses.replace(self, **stage)

    def with_filler(self, share: float, difficulty: Any) -> "Task":
        try:
            return dataclasses.replace(self, filler_shares=(share,), filler_difficulty=difficulty)
        except TaskError as error:
            raise TaskError(str(error).replace("task.filler", "eval.filler")) from None

    def read_format(self, format: Any) -> Format:
        return format if isinstance(format, Format) else from_data(Format, format, "format")

    def _stored(self, fields: dict[str, Any]) -> dict[str, Any]:
        return super()._stored({key: x for key, x in fields.items() if x is not None})

    def words(self, format: Format) -> Sequence[str]:
        in_templates = [token for text in format.templates.values() for token in split_tokens(text)]
        return [
            *format.value_words(self.values),
            *format.register_words(max(self.variables)),
            *(token for token in sorted(in_templates) if not token.startswith("{")),
            *map(str, range(self.values) if "{number}" in in_templates else ()),
            *([str(self.values)] if "{modulus}" in in_templates else []),
        ]


def check_length(length: int) -> None:
    check_integer("length", length, MIN_LENGTH, MAX_LENGTH)
