"""Can one repeated step with eigenvalues in [0, 1] count modulo 2?

The step is the delta rule on a state s of two numbers, with |k| <= 1 and beta in (0, 1]:

    read = k . s        update = beta (v - read)        s <- s + update k

In exact arithmetic s converges, so it cannot tell odd from even. A rounding rule says which of
these quantities are rounded to a few mantissa bits, to nearest with ties to even:

    state   only the new state
    every   `read`, `update` and the new state

k, v, beta and the first state are numbers of that format.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Rule = Literal["state", "every"]
RULES: tuple[Rule, ...] = ("state", "every")
#: Steps that a candidate runs before its last three states are compared.
SETTLING_STEPS = 300

Pair = tuple[Fraction, Fraction]


@dataclass(frozen=True)
class Step:
    k: Pair
    v: Fraction
    beta: Fraction

    @property
    def eigenvalues(self) -> Pair:
        return Fraction(1), 1 - self.beta * (self.k[0] ** 2 + self.k[1] ** 2)

    def orbit(self, state: Pair, rule: Rule | None, bits: int) -> Iterator[Pair]:
        """The states from `state` on, in rational arithmetic. `rule=None` rounds nothing."""

        def rounded(x: Fraction) -> Fraction:
            return x if rule is None else round_fraction(x, bits)

        while True:
            yield state
            state = _advance(self.k, self.v, self.beta, state, rounded, rule)


def search(rule: Rule, bits: int, trials: int, seed: int) -> list[tuple[Step, Pair]]:
    """Random steps that end in a two-cycle, each with one state of its cycle."""

    def rounded(x: NDArray[np.float64]) -> Any:
        mantissa, exponent = np.frexp(x)
        return np.ldexp(np.rint(np.ldexp(mantissa, bits + 1)), exponent - bits - 1)

    random = np.random.default_rng(seed)
    k, start = rounded(random.uniform(-1, 1, (2, 2, trials)))
    v, beta = rounded(random.uniform(-1, 1, trials)), rounded(1 - random.uniform(0, 0.9, trials))
    last = [tuple(start)] * 3
    for _ in range(SETTLING_STEPS):
        last = [*last[1:], _advance(k, v, beta, last[-1], rounded, rule)]
    first, second, third = np.array(last)
    cycles = (first == third).all(0) & (first != second).any(0) & (np.square(k).sum(0) <= 1)
    return [
        (Step(_exact(k[:, i]), Fraction(v[i]), Fraction(beta[i])), _exact(first[:, i]))
        for i in np.flatnonzero(cycles)
    ]


def round_fraction(x: Fraction, bits: int) -> Fraction:
    """To `bits` mantissa bits after the leading one, ties to even."""
    if x == 0:
        return x
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    spacing = Fraction(2) ** (exponent - bits)
    return round(x / spacing) * spacing


def _advance(k: Any, v: Any, beta: Any, state: Any, rounded: Any, rule: Rule | None) -> Any:
    """One step, on fractions or on arrays of candidates."""
    inner = rounded if rule == "every" else lambda x: x
    read = inner(k[0] * state[0] + k[1] * state[1])
    update = inner(beta * (v - read))
    return rounded(state[0] + update * k[0]), rounded(state[1] + update * k[1])


def _exact(pair: NDArray[np.float64]) -> Pair:
    return Fraction(pair[0]), Fraction(pair[1])
