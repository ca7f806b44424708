"""RWKV-7's time mixing (Peng and others, 2025), as in its first layer: with no value residual.

A token multiplies the state by diag(exp(g)) - (rate * u) u^T, where u is a unit key that says
what to remove, and adds k v^T.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_mixer import DeltaState
from statebench.models.dplr_mixer import DplrMixer, unit_length
from statebench.models.layers import draw_rates, low_rank
from statebench.models.mixer import check_beta_max, check_sizes

FASTEST_DECAY = math.exp(-0.5)
#: About the range in which the published model's rates of decay start.
PUBLISHED_DECAY = (2e-4, 0.5)


class RWKV7(DplrMixer):
    """
    Args:
        rank: of the projections that give the decay, the rate and the output gate.
        beta_max: multiplies what is removed. The published model has 1; a reflection needs 2.
        decay_init: as for `GatedDeltaNet`, for each channel.
    """

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        key_width: int,
        value_width: int,
        rank: int,
        beta_max: float,
        decay_init: Sequence[float] | None,
        backend: str = "auto",
    ) -> None:
        super().__init__(heads, key_width, value_width, backend)
        check_sizes(rank=rank)
        self.beta_max, self.least_decay = check_beta_max(beta_max), 0.0
        keys, values = heads * key_width, heads * value_width
        #: For each of the six projections, how much of the token before each channel takes.
        self.shift = nn.Parameter(torch.rand(6, width))
        self.query = nn.Linear(width, keys, bias=False)
        self.decay = low_rank(width, rank, keys, bias=False, between=nn.Tanh())
        self.key = nn.Linear(width, keys, bias=False)
        self.value = nn.Linear(width, values, bias=False)
        self.rate = low_rank(width, rank, keys, bias=True)
        self.output_gate = low_rank(width, rank, values, bias=False, between=nn.Sigmoid())
        rates = draw_rates(keys, PUBLISHED_DECAY if decay_init is None else decay_init)
        if decay_init is not None and decay_init[1] >= FASTEST_DECAY:
            raise ValueError(f"decay_init must be below {FASTEST_DECAY:.3f}, not {decay_init}")
        self.decay_bias = nn.Parameter((rates / FASTEST_DECAY).logit())
        self.removal_scale = nn.Parameter(torch.ones(keys))
        self.rate_in_key = nn.Parameter(torch.ones(keys))
        self.bonus = nn.Parameter(torch.zeros(heads, key_width))
        self.norm_weight = nn.Parameter(torch.ones(values))
        self.norm_bias = nn.Parameter(torch.zeros(values))
        self.output = nn.Linear(values, width, bias=False)

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        last, memory = state or (torch.zeros_like(x[:, :1]), None)
        change = torch.cat([last, x[:, :-1]], dim=1) - x
        layers = (self.query, self.decay, self.key, self.value, self.rate, self.output_gate)
        q, decay, k, v, rate, gate = (
            layer(x.addcmul(change, share)) for layer, share in zip(layers, self.shift, strict=True)
        )
        g, rate = -FASTEST_DECAY * (decay + self.decay_bias).sigmoid(), rate.sigmoid()
        g = g - self.least_decay if self.least_decay else g
        removed = unit_length(self.split(k * self.removal_scale), 1e-12)
        k = k.addcmul(k * (rate - 1), self.rate_in_key)
        q, k, v, g, rate = map(self.split, (q, k, v, g, rate))
        inputs = (q, k, v, -self.beta_max * removed, rate * removed, g)
        read, memory = self.apply_rule(*inputs, memory=memory, scale=1.0)

        normed = F.layer_norm(read, read.shape[-1:], eps=1e-5 * self.key_width).flatten(2)
        own_value = ((q * k * self.bonus).sum(-1, keepdim=True) * v).flatten(2)
        y = (own_value + self.norm_bias).addcmul(normed, self.norm_weight)
        return self.output(y * gate), DeltaState(x[:, -1:].clone(), memory)

    def state_size(self, tokens: int) -> int:
        return super().state_size(tokens) + self.query.in_features
