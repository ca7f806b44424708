"""DeltaProduct (Siems and others, 2025): several Householder steps a token.

The steps are laid out along time and run on the ordinary recurrence. A token decays the state at
its first step and reads it after its last.
"""

from typing import Any

import torch.nn.functional as F
from einops import rearrange, repeat
from torch import Tensor

from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.mixer import check_sizes


class DeltaProduct(GatedDeltaNet):
    """`GatedDeltaNet`, with a key, a value and a beta for each of a token's `steps`."""

    def __init__(self, width: int, *, steps: int, **options: Any) -> None:
        check_sizes(steps=steps)
        self.steps = steps  # the base class sizes its projections by it
        super().__init__(width, **options)

    def recur(
        self, x: Tensor, qkv: Tensor, history: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        q, k, v = self.features(qkv, history)
        g, beta = self.gates(x)
        k, v, beta = (
            rearrange(z, "b t (s h) ... -> b (t s) h ...", s=self.steps) for z in (k, v, beta)
        )
        q = repeat(q, "b t h k -> b (t s) h k", s=self.steps)
        g = F.pad(g[:, :, None], (0, 0, 0, self.steps - 1)).flatten(1, 2)
        read, memory = self.apply_rule(q, k, v, g, beta, memory=memory)
        return read[:, self.steps - 1 :: self.steps].contiguous(), memory
