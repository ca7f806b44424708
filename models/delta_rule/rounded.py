"""The recurrence with its state rounded after every step, to study what precision buys.

A step is computed in float64, and its new state is rounded to the nearest number with the given
mantissa, ties to even. The exponent keeps float64's range. There is no backward pass.
"""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from statebench.models.delta_rule.reference import l2_normalize

FLOAT64_BITS = 52

Floats = NDArray[np.float64]


def rounded_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    *,
    mantissa_bits: int,
    initial_state: Tensor | None = None,
    use_qk_l2norm_in_kernel: bool = False,
    **_: object,
) -> tuple[Tensor, Tensor]:
    """As `gated_delta_rule`. `mantissa_bits` leaves out the leading one: bf16 has 7, fp32 23."""
    if not 1 <= mantissa_bits <= FLOAT64_BITS:
        raise ValueError(f"mantissa_bits must be from 1 to {FLOAT64_BITS}, not {mantissa_bits}")
    like = v
    q, k, v, g, beta = (x.detach().to("cpu", torch.float64) for x in (q, k, v, g, beta))
    if use_qk_l2norm_in_kernel:
        q, k = l2_normalize(q), l2_normalize(k)
    batch, _length, heads, key_width = k.shape
    state = torch.zeros(batch, heads, key_width, v.shape[-1], dtype=torch.float64)
    if initial_state is not None:
        state.copy_(initial_state)
    output = torch.zeros(v.shape, dtype=torch.float64)
    arrays = (q * key_width**-0.5, k, v, g.exp(), beta, state, output)
    _run(*(x.contiguous().numpy() for x in arrays), FLOAT64_BITS - mantissa_bits)
    return output.to(like), state.to(like.device)


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _run(
    q: Floats,
    k: Floats,
    v: Floats,
    decay: Floats,
    beta: Floats,
    state: Floats,
    output: Floats,
    dropped: int,
) -> None:
    batch, length, heads, key_width = k.shape
    value_width = v.shape[3]
    update = np.empty(value_width)
    for b, h in np.ndindex(batch, heads):
        memory = state[b, h]
        bits = memory.reshape(-1).view(np.int64)
        for t in range(length):
            update[:] = v[b, t, h]
            kept = decay[b, t, h]
            for i in range(key_width):
                recall = kept * k[b, t, h, i]
                for j in range(value_width):
                    update[j] -= recall * memory[i, j]
            for i in range(key_width):
                write = beta[b, t, h] * k[b, t, h, i]
                for j in range(value_width):
                    memory[i, j] = kept * memory[i, j] + write * update[j]
            drop_bits(bits, dropped)
            read = output[b, t, h]
            for i in range(key_width):
                weight = q[b, t, h, i]
                for j in range(value_width):
                    read[j] += weight * memory[i, j]


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def drop_bits(bits: NDArray[np.int64], dropped: int) -> None:
    """Round float64 numbers, seen as integers, so that their lowest `dropped` bits are zero."""
    if dropped:
        below_half, mask = (1 << (dropped - 1)) - 1, -(1 << dropped)
        for i in range(len(bits)):
            bits[i] = (bits[i] + below_half + ((bits[i] >> dropped) & 1)) & mask
