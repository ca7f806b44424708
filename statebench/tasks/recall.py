"""Multi-query associative recall: pairs of a key and a value, and then some of the keys."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from statebench.runtime.schema import Count
from statebench.tasks.family import Family, Lexicon, Sample

WRONG_OPTIONS = 4


@dataclass(frozen=True)
class RecallTask(Family):
    keys: Annotated[Count, Field(le=100_000)]
    values: Annotated[Count, Field(gt=WRONG_OPTIONS, le=100_000)]
    queries: Count

    instruction = "Each key is followed by its value. Give the value of each key that is asked."
    unit = "pairs"

    def lexicon(self) -> Lexicon:
        keys, values = [f"k{n}" for n in range(self.keys)], [f"v{n}" for n in range(self.values)]
        return Lexicon([*keys, *values], keys, values)

    def longest(self) -> int:
        """No key comes twice."""
        return self.keys

    def draw(self, random: np.random.Generator, length: int) -> Sample:
        keys = [f"k{n}" for n in random.choice(self.keys, length, replace=False)]
        values = random.integers(self.values, size=length)
        asked = random.choice(length, min(self.queries, length), replace=False)
        # The options differ from each other in every value, so none stands out among them.
        shifts = np.stack([random.permutation(self.values - 1)[:WRONG_OPTIONS] + 1 for _ in asked])
        answer, *wrong = (
            {keys[at]: f"v{n}" for at, n in zip(asked, option % self.values, strict=True)}
            for option in (values[asked], *(values[asked] + shifts.T))
        )
        prompt = [word for key, n in zip(keys, values, strict=True) for word in (key, f"v{n}")]
        return Sample(prompt, answer, wrong)

    def chance(self, metric: str) -> float | None:
        return {"variable": 1 / self.values, "choice": 1 / (1 + WRONG_OPTIONS)}.get(metric)
