"""RMS normalisation with an optional SiLU gate, in one pass over memory.

The kernels see [rows, width] matrices, and a gate with no rows stands for none. One job is a block
of rows. Indices: r row, j column.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import LANES, Array, Kernel, as_rows
from statebench.models.kernels.simd import add_to, load, silu, silu_slope, store, total, zeros

BLOCK = 64


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, epsilon: float, gate: Tensor | None) -> Tensor:
        rows, weight = as_rows(x), as_rows(weight)
        gates = rows[:0] if gate is None else as_rows(gate)
        y, factors = x.new_empty(x.shape), x.new_empty(len(rows))
        ctx.blocks, ctx.gated = -(-len(rows) // BLOCK), gate is not None
        _forward(ctx.blocks, rows, weight, gates, float(epsilon), factors, as_rows(y))
        ctx.save_for_backward(rows, weight, gates, factors)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor, Tensor, None, Tensor | None]:
        rows, weight, gates, factors = ctx.saved_tensors
        d_x, d_gate = rows.new_empty(rows.shape), gates.new_empty(gates.shape)
        d_weights = weight.new_zeros(ctx.blocks, weight.shape[1])
        _backward(ctx.blocks, rows, weight, gates, factors, as_rows(d_y), d_x, d_weights, d_gate)
        return d_x.view_as(d_y), d_weights.sum(0), None, d_gate.view_as(d_y) if ctx.gated else None


@Kernel
def _forward(
    first: int,
    last: int,
    x: Array,
    weight: Array,
    gate: Array,
    epsilon: float,
    factors: Array,
    y: Array,
) -> None:
    width = x.shape[1]
    for block in range(first, last):
        rows = range(block * BLOCK, min((block + 1) * BLOCK, len(x)))
        # Separate loops, so that the slow square roots overlap instead of holding up each row.
        for r in rows:
            squares = zeros()
            for j in range(0, width, LANES):
                squares += load(x, (r, j)) * load(x, (r, j))
            factors[r] = total(squares)
        for r in rows:
            factors[r] = 1 / np.sqrt(factors[r] / width + epsilon)
        for r in rows:
            for j in range(0, width, LANES):
                normed = factors[r] * load(x, (r, j)) * load(weight, (0, j))
                store(y, (r, j), normed * silu(load(gate, (r, j))) if len(gate) else normed)


@Kernel
def _backward(
    first: int, last: int, x: Array, weight: Array, gate: Array, factors: Array,
    d_y: Array, d_x: Array, d_weights: Array, d_gate: Array,
) -> None:  # fmt: skip
    """Each block has a gradient of the weight of its own."""
    width = x.shape[1]
    along = np.empty(BLOCK, np.float32)
    for block in range(first, last):
        rows = range(block * BLOCK, min((block + 1) * BLOCK, len(x)))
        for r in rows:
            products = zeros()
            for j in range(0, width, LANES):
                unit, gain = factors[r] * load(x, (r, j)), load(weight, (0, j))
                d_normed = load(d_y, (r, j))
                if len(gate):
                    logit = load(gate, (r, j))
                    slope, opening = silu_slope(logit), silu(logit)
                    store(d_gate, (r, j), d_normed * unit * gain * slope)
                    d_normed = d_normed * opening
                add_to(d_weights, (block, j), d_normed * unit)
                store(d_x, (r, j), d_normed * gain)
                products += d_normed * gain * unit
            along[r % BLOCK] = total(products) / np.float32(width)
        # Normalising removes the part of the gradient that lies along the row.
        for r in rows:
            for j in range(0, width, LANES):
                across = load(d_x, (r, j)) - along[r % BLOCK] * factors[r] * load(x, (r, j))
                store(d_x, (r, j), factors[r] * across)
