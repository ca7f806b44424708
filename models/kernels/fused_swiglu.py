"""The feed-forward layer's gated activation, in one pass over memory. One job is one row.

Where a row does not end with a whole vector, its last vector overlaps the one before.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import LANES, Array, Kernel, as_rows
from statebench.models.kernels.simd import load, silu, silu_slope, store


class Swiglu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        rows, y = as_rows(x), x.new_empty(*x.shape[:-1], x.shape[-1] // 2)
        _forward(len(rows), rows, as_rows(y))
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> Tensor:
        x: Tensor = ctx.saved_tensors[0]
        rows, d_x = as_rows(x), x.new_empty(x.shape)
        _backward(len(rows), rows, as_rows(d_y), as_rows(d_x))
        return d_x


@Kernel
def _forward(first: int, last: int, x: Array, y: Array) -> None:
    half = y.shape[1]
    for r in range(first, last):
        for start in range(0, half, LANES):
            j = min(start, half - LANES)
            store(y, (r, j), silu(load(x, (r, j))) * load(x, (r, half + j)))


@Kernel
def _backward(first: int, last: int, x: Array, d_y: Array, d_x: Array) -> None:
    half = d_y.shape[1]
    for r in range(first, last):
        for start in range(0, half, LANES):
            j = min(start, half - LANES)
            gate, up, d_product = load(x, (r, j)), load(x, (r, half + j)), load(d_y, (r, j))
            store(d_x, (r, j), d_product * up * silu_slope(gate))
            store(d_x, (r, half + j), d_product * silu(gate))
