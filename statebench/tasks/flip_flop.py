"""The flip-flop: one bit that is written, read or left alone."""

from dataclasses import dataclass

import numpy as np

from statebench.runtime.schema import Proportion
from statebench.tasks.family import Family, Lexicon, Sample

WRITE, READ, IGNORE = INSTRUCTIONS = ("w", "r", "i")
BITS, NAME = ("0", "1"), "bit"


@dataclass(frozen=True)
class FlipFlopTask(Family):
    #: The share of the instructions that are to be ignored. Writes and reads share the rest.
    ignore: Proportion

    instruction = "w stores the bit after it, r shows the stored bit, and i is to be ignored."
    unit = "instructions"

    def lexicon(self) -> Lexicon:
        return Lexicon([*INSTRUCTIONS, *BITS], [NAME], BITS)

    def draw(self, random: np.random.Generator, length: int) -> Sample:
        used = (1 - self.ignore) / 2
        kinds = np.append(
            WRITE, random.choice(INSTRUCTIONS, length - 1, p=[used, used, self.ignore])
        )
        bits = random.integers(2, size=length)
        stored = bits[np.maximum.accumulate(np.where(kinds == WRITE, np.arange(length), 0))]
        shown = np.where(kinds == READ, stored, bits)
        return Sample(
            prompt=[
                x
                for kind, bit in zip(kinds.tolist(), shown, strict=True)
                for x in (kind, BITS[bit])
            ],
            answer={NAME: BITS[stored[-1]]},
            wrong=[{NAME: BITS[1 - stored[-1]]}],
            trace={2 * step + 1: {NAME: BITS[bit]} for step, bit in enumerate(stored)},
        )

    def chance(self, metric: str) -> float:
        return 0.5
