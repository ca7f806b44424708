"""The small layers that the backbone and the mixers share."""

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
