"""The rule with its state rounded after every step, to study what precision buys.

A step is computed in float64, and its new state is rounded to the nearest number with the given
mantissa, ties to even. The exponent keeps float64's range. There is no backward pass.
"""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

FLOAT64_BITS = 52

Floats = NDArray[np.float64]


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
    """The output [B, T, H, V], and the final state. `mantissa_bits` is 7 for bf16, 23 for fp32."""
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


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def drop_bits(bits: NDArray[np.int64], dropped: int) -> None:
    """Round float64 numbers, seen as integers, so that their lowest `dropped` bits are zero."""
    if dropped:
        below_half, mask = (1 << (dropped - 1)) - 1, -(1 << dropped)
        for i in range(len(bits)):
            bits[i] = (bits[i] + below_half + ((bits[i] >> dropped) & 1)) & mask
