"""Gated DeltaNet-2: KDA with a gate to erase each key channel, and one to write each value's.

A token multiplies the state by (I - k (erase * k)^T) diag(exp(g)), and adds k (write * v)^T.
"""

from torch import Tensor

from statebench.models.kda import KDA


class GatedDeltaNet2(KDA):
    """`beta_max` scales the erasing alone."""

    def gate_count(self) -> int:
        return sum(self.qkv_sizes[1:])

    def gate_weights(self) -> list[Tensor]:
        return []  # its gates are for each channel

    def erase_and_write(self, x: Tensor) -> tuple[Tensor, Tensor]:
        gates = self.beta(x).to(self.A_log.dtype).sigmoid()
        erase, write = map(self.split, gates.split(self.qkv_sizes[1:], dim=-1))
        return self.beta_max * erase, write
