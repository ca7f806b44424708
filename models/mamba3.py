"""Mamba-3 (arXiv:2603.15569) with one input and output: Mamba-2 that can rotate its state.

    S <- exp(-step A) (S + (1 - share) step k' v'^T) + share step k v^T

k' and v' are those of the token before, which makes the write a trapezoid. Pairs of channels of q
and k turn by the running sum of angles that depend on the input. There is no convolution.

Shapes: B batch, T time, H heads, K key width, V value width, P pairs that turn.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.dplr_mixer import DplrMixer
from statebench.models.layers import RMSNorm, initial_decay
from statebench.models.mixer import check_sizes


class Mamba3State(NamedTuple):
    #: All but the last token's write, whose weight depends on the next token too.
    memory: Tensor | None  # [B, H, K, V]
    write: Tensor  # [B, 1, H, K + V + 1]: the last token's k, v and weight so far
    angle: Tensor  # [B, 1, H, P]


class Mamba3(DplrMixer):
    """The heads' values are together `expand` times as wide as the model. Half of a key turns."""

    def __init__(
        self, width: int, *, heads: int, key_width: int, expand: int, backend: str = "auto"
    ) -> None:
        check_sizes(heads=heads, expand=expand)
        if (values := expand * width) % heads or key_width % 4:
            raise ValueError(f"heads must divide expand x width ({values}), and 4 key_width")
        super().__init__(heads, key_width, values // heads, backend)
        self.sizes = [values, values, key_width, key_width, key_width // 4]
        self.input = nn.Linear(width, sum(self.sizes), bias=False)
        self.gates = nn.Linear(width, 3 * heads, bias=False)
        self.dt_bias = nn.Parameter(initial_decay(heads, None)[1])
        self.q_norm, self.k_norm = RMSNorm(key_width), RMSNorm(key_width)
        self.q_bias, self.k_bias = (nn.Parameter(torch.ones(heads, key_width)) for _ in "qk")
        self.skip = nn.Parameter(torch.ones(heads, 1))
        self.output = nn.Linear(values, width, bias=False)

    def forward(self, x: Tensor, state: Mamba3State | None = None) -> tuple[Tensor, Mamba3State]:
        precision = self.dt_bias.dtype
        gate, v, q, k, turn = self.input(x).split(self.sizes, dim=-1)
        step, rate, share = self.gates(x).to(precision)[..., None].chunk(3, dim=2)  # [B, T, H, 1]
        step, share, v = F.softplus(step + self.dt_bias[:, None]), share.sigmoid(), self.split(v)
        g = -step * F.softplus(rate)

        # Summed in float64, so that the angle is as exact late in a program as early.
        angle = (step * math.pi * turn.to(precision).tanh()[:, :, None]).double().cumsum(1)
        angle = (angle if state is None else angle + state.angle) % (2 * math.pi)
        cos, sin = (each(angle.to(precision)) for each in (torch.cos, torch.sin))
        q = _turned(self.q_norm(q)[:, :, None] + self.q_bias, cos, sin)
        k = _turned(self.k_norm(k)[:, :, None] + self.k_bias, cos, sin)

        # The rule makes each write one token late, when both halves of its trapezoid are known.
        writes = torch.cat([k, v, share * step], dim=-1)
        first = torch.zeros_like(writes[:, :1]) if state is None else state.write
        earlier = torch.cat([first, writes[:, :-1]], dim=1)
        last_k, last_v, weight = earlier.split([self.key_width, self.value_width, 1], dim=-1)
        late = g.exp() * (weight + (1 - share) * step) * last_k
        nothing = q.new_zeros(self.key_width).expand_as(q)
        inputs = (late, last_v.to(v.dtype), nothing, nothing)
        memory = None if state is None else state.memory
        read, memory = self.apply_rule(q, *inputs, g.expand_as(q), memory=memory, scale=1)
        read = read + (share * step * (q * k).sum(-1, keepdim=True) + self.skip) * v
        y = self.output(read.flatten(2) * F.silu(gate))
        return y, Mamba3State(memory, writes[:, -1:].clone(), angle[:, -1:].clone())

    def gate_weights(self) -> list[Tensor]:
        return [self.gates.weight]

    def state_size(self, tokens: int) -> int:
        last_token = self.key_width + self.value_width + 1 + self.key_width // 4
        return super().state_size(tokens) + self.heads * last_token


def _turned(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    pairs = cos.shape[-1]
    real, imaginary, rest = x.tensor_split([pairs, 2 * pairs], dim=-1)
    return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos, rest], dim=-1)
