"""Where a decay gate starts. Its rate is exp(A_log) softplus(a projection + dt_bias)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor


def initial_decay(
    heads: int, rates: Sequence[float] | None, channels: int = 1
) -> tuple[Tensor, Tensor]:
    """`A_log` [heads] and `dt_bias` [heads * channels]. No `rates` gives Mamba's start."""
    if rates is None:
        factor = 16 * (1 - torch.rand(heads))  # never 0, whose logarithm could not be trained
        rates = (0.001, 0.1)
    else:
        factor = torch.ones(heads)
    step = draw_rates(heads * channels, rates)
    inverse_softplus = step + (-(-step).expm1()).log()
    return factor.log(), inverse_softplus


def draw_rates(count: int, rates: Sequence[float]) -> Tensor:
    """Log-uniformly between the two `rates`."""
    is_pair = isinstance(rates, Sequence) and len(rates) == 2
    if not (is_pair and 0 < rates[0] <= rates[1] < math.inf):
        raise ValueError(f"decay_init must be (low, high) with 0 < low <= high, not {rates}")
    low, high = rates
    drawn: Tensor = low * (high / low) ** torch.rand(count)
    return drawn
