"""The position-wise layers that the backbone and the mixers share."""

import torch
from torch import Tensor, nn

from statebench.models.kernels import rms_norm, swiglu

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
