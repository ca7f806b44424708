"""The rule with its state rounded after every step, as `delta_rule.rounded` does for its own."""

import numba
import numpy as np
import torch
from torch import Tensor

from statebench.models.delta_rule.rounded import FLOAT64_BITS, Floats, drop_bits


def dplr(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    a: Tensor,
    b: Tensor,
    d: Tensor,
    state: Tensor,
    scale: float,
    *,
    mantissa_bits: int,
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V], and the final state in float64."""
    inputs = [x.detach().to("cpu", torch.float64).contiguous().numpy() for x in (q, k, v, a, b, d)]
    memory = state.detach().to("cpu", torch.float64).contiguous().clone()
    output = torch.zeros(v.shape, dtype=torch.float64)
    _run(*inputs, memory.numpy(), output.numpy(), FLOAT64_BITS - mantissa_bits)
    return (scale * output).to(v.device), memory.to(v.device)


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _run(
    q: Floats,
    k: Floats,
    v: Floats,
    a: Floats,
    b: Floats,
    d: Floats,
    state: Floats,
    output: Floats,
    dropped: int,
) -> None:
    batch, length, heads, key_width = k.shape
    recalled = np.empty(v.shape[3])
    for n, h in np.ndindex(batch, heads):
        memory = state[n, h]
        bits = memory.reshape(-1).view(np.int64)
        for t in range(length):
            recalled[:] = 0
            for i in range(key_width):
                for j in range(len(recalled)):
                    recalled[j] += a[n, t, h, i] * memory[i, j]
            for i in range(key_width):
                kept, moved, key = d[n, t, h, i], b[n, t, h, i], k[n, t, h, i]
                for j in range(len(recalled)):
                    memory[i, j] = kept * memory[i, j] + moved * recalled[j] + key * v[n, t, h, j]
            drop_bits(bits, dropped)
            for i in range(key_width):
                for j in range(len(recalled)):
                    output[n, t, h, j] += q[n, t, h, i] * memory[i, j]
