"""Gated DeltaNet (Yang, Kautz and Hatamizadeh, 2025), with a choice of the range of beta.

A token multiplies the state by exp(g) (I - beta k k^T). With `beta_max=1` the eigenvalues of that
matrix lie in [0, 1]; with `beta_max=2` they reach -1, so that one token can swap two things.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_mixer import DeltaMixer
from statebench.models.kernels import causal_conv_silu


class GatedDeltaNet(DeltaMixer):
    """The standard layer: short convolution, unit q and k, decay gate, gated output norm.

    Args:
        key_width, value_width: of one head.
        beta_max: beta is this times a sigmoid.
        decay_init: (low, high); each head's decay a token, -g, starts log-uniformly in this range.
            None gives flash-linear-attention's start, which forgets within tens of tokens.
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
        backend: str = "auto",
    ) -> None:
        super().__init__(heads, key_width, value_width, backend)
        if not 0 < beta_max <= 2:
            raise ValueError(f"beta_max must be above 0 and at most 2, not {beta_max}")
        self.beta_max = beta_max
        writes = self.steps * heads
        self.qkv_sizes = [heads * key_width, writes * key_width, writes * value_width]
        self.add_input(width, sum(self.qkv_sizes), conv_size)
        self.decay_and_beta = nn.Linear(width, heads + writes, bias=False)
        self.A_log, self.dt_bias = map(nn.Parameter, _initial_decay(heads, decay_init))
        self.add_output(width)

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
            part.contiguous() for part in logits.tensor_split([self.heads], -1)
        )
        g = -self.A_log.to(precision).exp() * F.softplus(decay_logit + self.dt_bias)
        return g, self.beta_max * beta_logit.sigmoid()


def _initial_decay(heads: int, rates: Sequence[float] | None) -> tuple[Tensor, Tensor]:
    """`A_log` and `dt_bias`. A head starts with a decay rate of exp(A_log) softplus(dt_bias)."""
    if rates is None:
        factor = 16 * (1 - torch.rand(heads))  # never 0, whose logarithm could not be trained
        low, high = 0.001, 0.1
    elif isinstance(rates, Sequence) and len(rates) == 2 and 0 < rates[0] <= rates[1] < math.inf:
        factor = torch.ones(heads)
        low, high = rates
    else:
        raise ValueError(f"decay_init must be (low, high) with 0 < low <= high, not {rates}")
    step = low * (high / low) ** torch.rand(heads)
    inverse_softplus = step + (-(-step).expm1()).log()
    return factor.log(), inverse_softplus
