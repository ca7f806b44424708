"""The report's own parity from rounding (Petty, Merrill and Sabharwal, Lemma 3).

Numbers are whole numerators over one denominator. A step multiplies the state by I - k k^T, which
is the delta rule with beta = 1, v = 0 and no decay. Each product is rounded to the nearest
numerator, ties up, before the products are added.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from statebench.studies.two_cycle import Pair, Step


@dataclass(frozen=True)
class FixedPointCycle:
    denominator: int
    k: Pair
    #: The numerators of the first state.
    start: tuple[int, int]

    @property
    def step(self) -> Step:
        """The same step without rounding."""
        return Step(self.k, v=Fraction(0), beta=Fraction(1))

    def orbit(self) -> Iterator[tuple[int, int]]:
        """The numerators of the states from `start` on."""
        matrix = [[(i == j) - self.k[i] * self.k[j] for j in range(2)] for i in range(2)]
        x, y = self.start
        while True:
            yield x, y
            x, y = (_nearest(a * x) + _nearest(b * y) for a, b in matrix)


PUBLISHED_CYCLES = (
    FixedPointCycle(25, (Fraction(-3, 5), Fraction(4, 5)), (9, 8)),
    FixedPointCycle(100, (Fraction(-4, 5), Fraction(3, 5)), (12, 15)),
)


def _nearest(x: Fraction) -> int:
    return math.floor(x + Fraction(1, 2))
