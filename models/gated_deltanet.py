"""Gated DeltaNet (Yang, Kautz and Hatamizadeh, 2025), with a choice of the range of beta.

A token multiplies the state by exp(g) (I - beta k k^T). With `beta_max=1` the eigenvalues of that
matrix lie in [0, 1]; with `beta_max=2` they reach -1, so that one token can swap two things.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_mixer import DeltaMixer
from statebench.models.kernels import causal_conv_silu
from statebench.models.layers import initial_decay
from statebench.models.mixer import check_beta_max


class GatedDeltaNet(DeltaMixer):
    """The standard layer: short convolution, unit q and k, decay gate, gated output norm.

    Args:
        key_width, value_width: of one head.
        beta_max: beta is this times a sigmoid.
        decay_init: (low, high); each head's decay a token, -g, starts log-uniformly in this range.
            None gives flash-linear-attention's start, which forgets within tens of tokens.
        decay: False leaves the decay out, which gives DeltaNet.
        backend: of the recurrence; see `gated_delta_rule`.
    """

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
        decay: bool = True,
        backend: str = "auto",
    ) -> None:
        super().__init__(heads, key_width, value_width, backend)
        self.beta_max = check_beta_max(beta_max)
        writes = self.steps * heads
        self.qkv_sizes = [heads * key_width, writes * key_width, writes * value_width]
        self.add_input(width, sum(self.qkv_sizes), conv_size)
        self.decays = heads if decay else 0
        self.decay_and_beta = nn.Linear(width, self.decays + writes, bias=False)
        if decay:
            self.least_decay = 0.0
            self.A_log, self.dt_bias = map(nn.Parameter, initial_decay(heads, decay_init))
        self.add_output(width)

    def gate_weights(self) -> list[Tensor]:
        return [self.decay_and_beta.weight]

    def recur(
        self, x: Tensor, qkv: Tensor, history: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        return self.apply_rule(*self.features(qkv, history), *self.gates(x), memory=memory)

    def features(self, qkv: Tensor, history: Tensor) -> list[Tensor]:
        """q and k [B, T, H, K] and v [B, T, H, V]."""
        triton = self.uses_triton(qkv.device)
        mixed = causal_conv_silu(qkv, history, self.conv_weight, triton=triton)
        parts = mixed.split(self.qkv_sizes, dim=-1)
        widths = (self.key_width, self.key_width, self.value_width)
        return [part.unflatten(-1, (-1, width)) for part, width in zip(parts, widths, strict=True)]

    def gates(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The log decay g and the write strength beta, each [B, T, H], in float32 or better."""
        # Outside autocast: errors in these two compound over the whole sequence.
        precision = torch.promote_types(x.dtype, torch.float32)
        with torch.autocast(x.device.type, enabled=False):
            logits = F.linear(x.to(precision), self.decay_and_beta.weight.to(precision))
        # Contiguous parts, because PyTorch does not vectorise over strided ones.
        decay_logit, beta_logit = (
            part.contiguous() for part in logits.tensor_split([self.decays], -1)
        )
        if not self.decays:
            return logits.new_zeros(*x.shape[:-1], self.heads), self.beta_max * beta_logit.sigmoid()
        g = -self.A_log.to(precision).exp() * F.softplus(decay_logit + self.dt_bias)
        return g - self.least_decay if self.least_decay else g, self.beta_max * beta_logit.sigmoid()
