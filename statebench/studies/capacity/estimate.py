"""A number with its 95% interval, or the reason that there is none."""

import math
from dataclasses import dataclass

Z = 1.959964
#: An interval whose ends are further apart than this factor says nothing.
WIDEST = 100


class NoFit(Exception):
    """The data cannot support a number. The message says why."""


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    #: Whether the value lies outside of what was measured.
    extrapolated: bool = False
    #: `ok`, or why there is no value.
    status: str = "ok"

    def __str__(self) -> str:
        if self.value is None or self.ci_low is None or self.ci_high is None:
            return f"none: {self.status}"
        value, low, high = map(_rounded, (self.value, self.ci_low, self.ci_high))
        return f"{value} [{low}, {high}]{', extrapolated' if self.extrapolated else ''}"


def symmetric(value: float, variance: float, extrapolated: bool = False) -> Estimate:
    margin = Z * math.sqrt(variance)
    return Estimate(float(value), float(value - margin), float(value + margin), extrapolated)


def positive(log_value: float, log_variance: float, measured: tuple[float, float]) -> Estimate:
    """The interval is symmetric in the logarithm. `measured` is the range that the data span."""
    if not 0 <= log_variance <= (math.log(WIDEST) / (2 * Z)) ** 2:
        return Estimate(status=f"its interval spans more than a factor of {WIDEST}")
    value, factor = math.exp(log_value), math.exp(Z * math.sqrt(log_variance))
    return Estimate(value, value / factor, value * factor, not measured[0] <= value <= measured[1])


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
