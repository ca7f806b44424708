"""What the mixers that run on the diagonal-plus-rank-one rule have in common.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

import torch
from torch import Tensor

from statebench.models.dplr import BACKENDS, dplr_delta_rule
from statebench.models.dplr.dispatch import choose_backend
from statebench.models.kernels import rms_norm
from statebench.models.rule_mixer import RuleMixer


class DplrMixer(RuleMixer):
    """A subclass defines `forward`. Training checks the GPU's kernels at these sizes first."""

    backends, plain_backend = BACKENDS, "reference"
    #: For the log alone: whether it passes `gk`, which the library's kernels need.
    passes_logarithm = True

    def apply_rule(
        self,
        *inputs: Tensor,
        memory: Tensor | None,
        scale: float | None = None,
        diagonal: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """What is read [B, T, H, V], and the memory, from q, k, v, a, b and gk or `diagonal`."""
        read, memory = dplr_delta_rule(
            *inputs,
            diagonal=diagonal,
            scale=scale,
            initial_state=memory,
            output_final_state=True,
            backend=self.backend,
        )
        assert memory is not None
        return read, memory

    def split(self, x: Tensor) -> Tensor:
        """[B, T, H * N] as [B, T, H, N]."""
        return x.view(*x.shape[:-1], self.heads, x.shape[-1] // self.heads)

    def backend_name(self, device: torch.device) -> str:
        dtype = torch.bfloat16 if device.type == "cuda" else next(self.parameters()).dtype
        return choose_backend(
            device,
            dtype,
            key_width=self.key_width,
            requested=self.backend,
            is_logarithm=self.passes_logarithm,
        )


def unit_length(x: Tensor, epsilon: float = 1e-6) -> Tensor:
    """x / sqrt(|x|^2 + epsilon), by way of the fused norm."""
    width = x.shape[-1]
    return rms_norm(x, x.new_full([width], width**-0.5), epsilon / width)
