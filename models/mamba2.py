"""Mamba-2 (Dao and Gu, 2024): a head's state decays as a whole, and nothing is erased.

A token multiplies the state by exp(-step A), and adds step k v^T. All heads share q and k, which
the paper calls C and B.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_mixer import NORM_EPSILON, DeltaState
from statebench.models.dplr_mixer import DplrMixer
from statebench.models.kernels import rms_norm
from statebench.models.layers import ShortConvolution, draw_rates, initial_decay
from statebench.models.mixer import check_sizes


class Mamba2(DplrMixer):
    """The heads' values are together `expand` times as wide as the model."""

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        key_width: int,
        expand: int,
        conv_size: int = 4,
        decay_init: Sequence[float] | None,
        backend: str = "auto",
    ) -> None:
        check_sizes(heads=heads, expand=expand)
        if (values := expand * width) % heads:
            raise ValueError(f"{heads} heads do not divide expand x width, which is {values}")
        super().__init__(heads, key_width, values // heads, backend)
        self.vkq_sizes = [values, key_width, key_width]
        self.vkq = nn.Linear(width, sum(self.vkq_sizes), bias=False)
        self.convolution = ShortConvolution(sum(self.vkq_sizes), conv_size)
        self.step = nn.Linear(width, heads, bias=False)
        log_rate, step_bias = initial_decay(heads, None)
        if decay_init is not None:  # a smaller step would weaken the writes too
            log_rate = (draw_rates(heads, decay_init) / F.softplus(step_bias)).log()
        self.A_log, self.dt_bias = nn.Parameter(log_rate), nn.Parameter(step_bias)
        self.skip = nn.Parameter(torch.ones(heads))
        self.output_gate = nn.Linear(width, values, bias=False)
        self.norm_weight = nn.Parameter(torch.ones(values))
        self.output = nn.Linear(values, width, bias=False)

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        history, memory = state or (None, None)
        vkq, history = self.convolution(self.vkq(x), history)
        v, k, q = vkq.split(self.vkq_sizes, dim=-1)
        v, step = self.split(v), F.softplus(self.step(x) + self.dt_bias)[..., None]
        g, nothing = -self.A_log.exp()[:, None] * step, q.new_zeros(self.key_width)
        q, k, g, nothing = torch.broadcast_tensors(q[:, :, None], k[:, :, None], g, nothing)
        read, memory = self.apply_rule(q, step * k, v, nothing, nothing, g, memory=memory, scale=1)
        y = read.addcmul(v, self.skip[:, None]).flatten(2) * F.silu(self.output_gate(x))
        return self.output(rms_norm(y, self.norm_weight, NORM_EPSILON)), DeltaState(history, memory)

    def gate_weights(self) -> list[Tensor]:
        return [self.step.weight]

    def state_size(self, tokens: int) -> int:
        return super().state_size(tokens) + self.convolution.state_size
