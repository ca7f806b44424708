"""Which loads to try. configs/plan explains each key."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated

from pydantic import Field

from statebench.runtime.errors import UserError
from statebench.runtime.schema import Checked, Count, Several, require

LINE_WIDTH = 10


@dataclass(frozen=True)
class Load:
    length: int
    distinct: int
    rules: int

    @property
    def density(self) -> float:
        return self.rules / self.distinct


@dataclass(frozen=True)
class Plan(Checked):
    # With fewer distinct words than a line holds, lines are too alike to be aligned.
    lengths: Several[Annotated[Count, Field(ge=LINE_WIDTH)]]
    texts: Several[Count]
    distinct: Several[Annotated[Count, Field(ge=LINE_WIDTH)]]
    rules: Several[Count]

    _key = "plan"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("lengths", "distinct", "rules"):
            values = getattr(self, name)
            require(len(set(values)) == len(values), f"plan.{name}", "different numbers", values)
        whole_lines = all(length % LINE_WIDTH == 0 for length in self.lengths)
        require(whole_lines, "plan.lengths", f"multiples of {LINE_WIDTH}", self.lengths)
        counted = len(self.texts) in (1, len(self.lengths))
        require(counted, "plan.texts", "one count, or one for each length", self.texts)
        loads = self.loads()
        for name, field in (("lengths", "length"), ("distinct", "distinct"), ("rules", "rules")):
            for value in set(getattr(self, name)) - {getattr(load, field) for load in loads}:
                raise UserError(
                    f"plan.{name}: {value} is part of no request; the distinct words must divide "
                    "the length, and be at least as many as the rules"
                )

    def loads(self) -> dict[Load, int]:
        """Every possible combination, with its number of texts."""
        texts = self.texts * len(self.lengths) if len(self.texts) == 1 else self.texts
        return {
            Load(length, distinct, rules): count
            for length, count in zip(self.lengths, texts, strict=True)
            for distinct, rules in product(self.distinct, self.rules)
            if length % distinct == 0 and rules <= distinct
        }
