"""Which loads to try. configs/plan explains each key."""

from dataclasses import dataclass
from itertools import product

from statebench.errors import UserError
from statebench.schema import require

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
class Plan:
    lengths: tuple[int, ...]
    texts: tuple[int, ...]
    distinct: tuple[int, ...]
    rules: tuple[int, ...]

    def __post_init__(self) -> None:
        # With fewer distinct words than a line holds, lines are too alike to be aligned.
        for name, least in (("lengths", LINE_WIDTH), ("distinct", LINE_WIDTH), ("rules", 1)):
            values = getattr(self, name)
            valid = min(values, default=0) >= least and len(set(values)) == len(values)
            require(valid, f"plan.{name}", f"different numbers, each at least {least}", values)
        whole_lines = all(length % LINE_WIDTH == 0 for length in self.lengths)
        require(whole_lines, "plan.lengths", f"multiples of {LINE_WIDTH}", self.lengths)
        counted = len(self.texts) in (1, len(self.lengths)) and min(self.texts) > 0
        require(counted, "plan.texts", "one positive count, or one for each length", self.texts)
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
