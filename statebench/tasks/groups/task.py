"""The settings of a group word problem."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

from statebench.runtime.schema import Text
from statebench.tasks.family import Family, Lexicon, PlainFormat
from statebench.tasks.groups.tables import IDENTITY, FiniteGroup, factors_of, group_named

#: It opens every prompt, so that a recurrent model has a token at which to set its state up.
START = "factors"
NAME = "product"
MOST_OPTIONS = 5


@dataclass(frozen=True)
class GroupTask(Family):
    """`factors 213 132 product ?= 312;`. docs/tasks.md defines the groups and their words."""

    group: Text
    inputs: Literal["all", "generators"]

    unit = "elements"

    def __post_init__(self) -> None:
        super().__post_init__()
        spelled = "x".join(f"{letter}{n}" for letter, n in factors_of(self.group))
        vars(self).update(group=spelled)

    @property
    def tables(self) -> FiniteGroup:
        return group_named(self.group)

    @property
    def alphabet(self) -> tuple[int, ...]:
        """Generators come with the identity. Without it, the length would give much away."""
        if self.inputs == "all":
            return tuple(range(len(self.tables.elements)))
        return (IDENTITY, *self.tables.generators)

    @property
    def option_count(self) -> int:
        return min(MOST_OPTIONS, len(self.tables.elements))

    def lexicon(self) -> Lexicon:
        return Lexicon([START], [NAME], self.tables.elements)

    def chance(self, metric: str) -> float:
        return 1 / (self.option_count if metric == "choice" else len(self.tables.elements))

    def dials(self) -> dict[str, list[Any]]:
        return {"inputs": ["generators"]}

    def read_format(self, format: Any) -> PlainFormat:
        plain = super().read_format(format)
        assert isinstance(plain, PlainFormat)
        task = f"Give the product of these elements of {self.group}, where the leftmost acts first."
        return dataclasses.replace(plain, instruction=f"{task} {self.tables.legend}")
