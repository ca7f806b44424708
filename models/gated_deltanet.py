"""Gated DeltaNet (Yang, Kautz and Hatamizadeh, 2025), with a choice of the range of beta.

A token multiplies the state by exp(g) (I - beta k k^T). With `beta_max=1` the eigenvalues of that
matrix lie in [0, 1]; with `beta_max=2` they reach -1, so that one token can swap two things.

Shapes: B batch, T time, D model width, H heads, K key width, V value width, W convolution size,
C = H (2K + V) channels of q, k and v side by side.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_rule import BACKENDS, choose_backend, gated_delta_rule
from statebench.models.kernels import causal_conv_silu, rms_norm
from statebench.models.mixer import Mixer

NORM_EPSILON = 1e-5


class DeltaState(NamedTuple):
    history: Tensor  # [B, W - 1, C]: the convolution's latest inputs
    memory: Tensor  # [B, H, K, V]


class GatedDeltaNet(Mixer):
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
        super().__init__()
        _check_sizes(
            width=width,
            heads=heads,
            key_width=key_width,
            value_width=value_width,
            conv_size=conv_size,
        )
        if not 0 < beta_max <= 2:
            raise ValueError(f"beta_max must be above 0 and at most 2, not {beta_max}")
        if backend not in ("auto", *BACKENDS):
            raise ValueError(f"unknown backend {backend!r}; choose auto, {', '.join(BACKENDS)}")
        self.heads, self.key_width, self.value_width = heads, key_width, value_width
        self.beta_max = beta_max
        self.backend = backend

        self.qkv_sizes = [heads * key_width, heads * key_width, heads * value_width]
        channels = sum(self.qkv_sizes)
        self.qkv = nn.Linear(width, channels, bias=False)
        self.conv_weight = nn.Parameter(torch.empty(conv_size, channels))
        nn.init.uniform_(self.conv_weight, -(conv_size**-0.5), conv_size**-0.5)  # as nn.Conv1d
        self.decay_and_beta = nn.Linear(width, 2 * heads, bias=False)
        self.A_log, self.dt_bias = map(nn.Parameter, _initial_decay(heads, decay_init))
        self.output_gate = nn.Linear(width, heads * value_width, bias=False)
        self.norm_weight = nn.Parameter(torch.ones(value_width))
        self.output = nn.Linear(heads * value_width, width, bias=False)

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        read, state = self._recur(x, state)
        gate = self.output_gate(x).view_as(read)
        y = rms_norm(read, self.norm_weight, NORM_EPSILON, gate)
        return self.output(y.flatten(2)), state

    def absorb(self, x: Tensor, state: DeltaState | None = None) -> DeltaState:
        return self._recur(x, state)[1]

    def gates(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The log decay g and the write strength beta, each [B, T, H], in float32 or better."""
        # Outside autocast: errors in these two compound over the whole sequence.
        precision = torch.promote_types(x.dtype, torch.float32)
        with torch.autocast(x.device.type, enabled=False):
            logits = F.linear(x.to(precision), self.decay_and_beta.weight.to(precision))
        # Contiguous halves, because PyTorch does not vectorise over strided ones.
        decay_logit, beta_logit = (half.contiguous() for half in logits.chunk(2, dim=-1))
        g = -self.A_log.to(precision).exp() * F.softplus(decay_logit + self.dt_bias)
        return g, self.beta_max * beta_logit.sigmoid()

    def state_size(self, tokens: int) -> int:
        conv_size, channels = self.conv_weight.shape
        return (conv_size - 1) * channels + self.heads * self.key_width * self.value_width

    def backend_name(self, device: torch.device) -> str:
        return choose_backend(
            device, self.qkv.weight.dtype, key_width=self.key_width, requested=self.backend
        )

    def _recur(self, x: Tensor, state: DeltaState | None) -> tuple[Tensor, DeltaState]:
        """What each head reads from its memory [B, T, H, V], and the state after `x`."""
        qkv = self.qkv(x)
        batch, length, channels = qkv.shape
        kept = len(self.conv_weight) - 1
        history, memory = state or (qkv.new_zeros(batch, kept, channels), None)

        mixed = causal_conv_silu(qkv, history, self.conv_weight)
        q, k, v = (part.unflatten(-1, (self.heads, -1)) for part in mixed.split(self.qkv_sizes, -1))
        g, beta = self.gates(x)
        read, memory = gated_delta_rule(
            q,
            k,
            v,
            g,
            beta,
            initial_state=memory,
            output_final_state=True,
            use_qk_l2norm_in_kernel=True,
            backend=self.backend,
        )
        assert memory is not None
        history = torch.cat([history[:, length:], qkv[:, max(length - kept, 0) :]], dim=1)
        return read, DeltaState(history, memory)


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


def _check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int) or size < 1:
            raise ValueError(f"{name} must be a positive integer, not {size!r}")
