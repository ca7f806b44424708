"""The small layers that the backbone and the mixers share."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from statebench.models.kernels import causal_conv_silu, rms_norm, swiglu
from statebench.models.mixer import check_sizes

NORM_EPSILON = 1e-6


class RMSNorm(nn.Module):
    """Root-mean-square normalisation of the last axis, computed in at least fp32."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.weight, NORM_EPSILON)


class FeedForward(nn.Module):
    """The gated SiLU feed-forward layer."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.gate_and_up = nn.Linear(width, 2 * hidden_width, bias=False)
        self.down = nn.Linear(hidden_width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.down(swiglu(self.gate_and_up(x)))
        return y


class ShortConvolution(nn.Module):
    """SiLU of a causal depthwise convolution. Its history is its latest inputs."""

    def __init__(self, channels: int, conv_size: int) -> None:
        super().__init__()
        self.weight = initial_taps(channels, conv_size)
        self.state_size = (conv_size - 1) * channels

    def forward(self, x: Tensor, history: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if history is None:
            history = x.new_zeros(len(x), len(self.weight) - 1, x.shape[2])
        return causal_conv_silu(x, history, self.weight), history_after(x, history)


def initial_taps(channels: int, conv_size: int) -> nn.Parameter:
    """[taps, channels], drawn as `nn.Conv1d` draws them."""
    check_sizes(conv_size=conv_size)
    bound = conv_size**-0.5
    return nn.Parameter(torch.empty(conv_size, channels).uniform_(-bound, bound))


def history_after(x: Tensor, history: Tensor) -> Tensor:
    length, kept = x.shape[1], history.shape[1]
    return torch.cat([history[:, length:], x[:, max(length - kept, 0) :]], dim=1)


def low_rank(
    inputs: int, rank: int, outputs: int, *, bias: bool, between: nn.Module | None = None
) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, rank, bias=False),
        between or nn.Identity(),
        nn.Linear(rank, outputs, bias=bias),
    )


def initial_decay(
    heads: int, rates: Sequence[float] | None, channels: int = 1
) -> tuple[Tensor, Tensor]:
    """`A_log` [heads] and `dt_bias` [heads * channels]. No `rates` gives Mamba's start.

    A decay gate's rate is exp(A_log) softplus(a projection + dt_bias).
    """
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
