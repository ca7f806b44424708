"""The smooth laws of a trial's logit, and the capacities that follow from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

AXES = ("position", "length", "density", "rules", "rank")
#: Capacities are sought up to these.
MOST_RULES, MOST_WORDS = 2**16, 2**30


@dataclass(frozen=True)
class Laws:
    """A trial's logit is the reference level, less one loss an axis. A loss starts from zero."""

    reference: float
    # The logit is linear in these five, which follow the order of AXES...
    position_slope: float
    length_slope: float
    density_loss: float
    rules_slope: float
    rank_amplitude: float
    # ...and not in these four.
    plateau_end: float
    length_knee: float
    density_scale: float
    rank_exponent: float

    def loss(self, axis: str, value: ArrayLike) -> np.ndarray:
        x = np.asarray(value, dtype=float)
        losses: dict[str, Callable[[], np.ndarray]] = {
            "position": lambda: self.position_slope * _doublings_past(self.plateau_end, x),
            "length": lambda: self.length_slope * _doublings_past(self.length_knee, x),
            "density": lambda: self.density_loss * _saturation(self.density_scale, x),
            "rules": lambda: self.rules_slope * np.log2(x),
            "rank": lambda: self.rank_amplitude * (x**self.rank_exponent - 1),
        }
        return losses[axis]()

    def logit(self, trials: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.reference - sum(self.loss(axis, trials[axis]) for axis in AXES))


def _doublings_past(knee: float, x: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(0, np.log2(x / knee)))


def _saturation(scale: float, density: np.ndarray) -> np.ndarray:
    """0 at density 0, and 1 at density 1."""
    return np.asarray(np.expm1(-density / scale) / np.expm1(-1 / scale))


def instruction_capacity(laws: Laws, floor: float, density: float = 0) -> float:
    """The rule count m at which the losses for m rules and for ranks 1 to m reach the floor."""
    counts = np.arange(1, MOST_RULES + 1)
    burden = laws.loss("rules", counts) + laws.loss("rank", counts).cumsum()
    return _crossing(counts, laws.reference - laws.loss("density", density) - burden - floor)


def fatigue_capacity(laws: Laws, floor: float, with_length: bool = False) -> float:
    """The position whose loss reaches the floor; `with_length`, in a text that ends there."""
    # Between these corners the losses are linear in log position.
    corners = np.sort([1, laws.plateau_end, laws.length_knee, MOST_WORDS])
    burden = laws.loss("position", corners) + with_length * laws.loss("length", corners)
    return _crossing(corners, laws.reference - burden - floor)


def _crossing(loads: np.ndarray, margins: np.ndarray) -> float:
    """Where the margin first falls to zero: 0 if it starts lower, infinity if it never does."""
    if margins.min() >= 0:
        return math.inf
    if (first := int((margins < 0).argmax())) == 0:
        return 0.0
    ends = [first, first - 1]
    return math.exp(np.interp(0, margins[ends], np.log(loads[ends])))


#: Each takes the laws and the logit of the quality.
CAPACITIES: dict[str, Callable[[Laws, float], float]] = {
    "instruction": instruction_capacity,
    "instruction_at_full_density": lambda laws, floor: instruction_capacity(laws, floor, 1),
    "fatigue": fatigue_capacity,
    "fatigue_with_length": lambda laws, floor: fatigue_capacity(laws, floor, with_length=True),
}
