"""Kimi Delta Attention (Kimi Team, 2025): Gated DeltaNet with a decay for each key channel.

A token multiplies the state by (I - beta k k^T) diag(exp(g)), and adds beta k v^T.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_mixer import NORM_EPSILON, DeltaState
from statebench.models.dplr_mixer import DplrMixer, unit_length
from statebench.models.kernels import rms_norm
from statebench.models.layers import ShortConvolution, initial_decay, low_rank
from statebench.models.mixer import check_beta_max


class KDA(DplrMixer):
    """Its options are those of `GatedDeltaNet`."""

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        key_width: int,
        value_width: int,
        beta_max: float,
        conv_size: int = 4,
        decay_init: Sequence[float] | None,
        backend: str = "auto",
    ) -> None:
        super().__init__(heads, key_width, value_width, backend)
        self.beta_max = check_beta_max(beta_max)
        self.qkv_sizes = [heads * key_width, heads * key_width, heads * value_width]
        self.qkv = nn.Linear(width, sum(self.qkv_sizes), bias=False)
        self.convolution = ShortConvolution(sum(self.qkv_sizes), conv_size)
        self.decay = low_rank(width, value_width, heads * key_width, bias=False)
        self.A_log, self.dt_bias = map(nn.Parameter, initial_decay(heads, decay_init, key_width))
        self.least_decay = 0.0
        self.beta = nn.Linear(width, self.gate_count(), bias=False)
        self.output_gate = low_rank(width, value_width, heads * value_width, bias=True)
        self.norm_weight = nn.Parameter(self.dt_bias.new_ones(value_width))
        self.output = nn.Linear(heads * value_width, width, bias=False)

    def gate_count(self) -> int:
        return self.heads

    def gate_weights(self) -> list[Tensor]:
        return [self.beta.weight]

    def erase_and_write(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """How strongly to erase, [B, T, H, 1 or K], and to write, [B, T, H, 1 or V]."""
        beta = self.beta_max * self.split(self.beta(x)).to(self.A_log.dtype).sigmoid()
        return beta, beta

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        read, state = self._advance(x, state)
        normed = rms_norm(read, self.norm_weight, NORM_EPSILON).flatten(2)
        return self.output(normed * self.output_gate(x).sigmoid()), state

    def absorb(self, x: Tensor, state: DeltaState | None = None) -> DeltaState:
        return self._advance(x, state)[1]

    def state_size(self, tokens: int) -> int:
        return super().state_size(tokens) + self.convolution.state_size

    def _advance(self, x: Tensor, state: DeltaState | None) -> tuple[Tensor, DeltaState]:
        history, memory = state or (None, None)
        qkv, history = self.convolution(self.qkv(x), history)
        q, k, v = map(self.split, qkv.split(self.qkv_sizes, dim=-1))
        q, k = unit_length(q), unit_length(k)
        erase, write = self.erase_and_write(x)
        read, memory = self.recur(x, q, k, (write * v).to(v.dtype), -erase * k, memory)
        return read, DeltaState(history, memory)

    def recur(
        self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, reads: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        g = self.log_decay(x)
        # The rule reads the state before it decays, so the reading key does the decaying.
        return self.apply_rule(q, k, v, reads * g.exp(), k, g, memory=memory)

    def log_decay(self, x: Tensor) -> Tensor:
        g = -self.A_log.exp()[:, None] * self.split(F.softplus(self.decay(x) + self.dt_bias))
        return g - self.least_decay if self.least_decay else g
