"""The causal depthwise convolution and its SiLU, in one pass over memory.

The kernels work on a tile of tokens by 16 channels at a time, which stays in the nearest cache.
Indices: b batch, j channel, r row of a tile. A negative time is in the history.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.blocks import shaped
from statebench.models.kernels.launch import LANES, Array, Kernel, dense, inlined
from statebench.models.kernels.simd import (
    add_to,
    load,
    prefetch,
    scratch,
    silu,
    silu_slope,
    store,
    zeros,
)

TILE = 32
#: Rows that are summed at once, so that no sum waits for its own last term.
AT_ONCE = 4


class CausalConvSilu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, history: Tensor, weight: Tensor) -> Tensor:
        x, history, weight = dense(x), dense(history), dense(weight)
        ctx.save_for_backward(x, history, weight)
        y = x.new_empty(x.shape)
        _forward(len(x) * -(-x.shape[1] // TILE), x, history, weight, y)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, history, weight = ctx.saved_tensors
        d_history, d_x = history.new_zeros(history.shape), x.new_empty(x.shape)
        d_weights = weight.new_zeros(len(x), *weight.shape)
        _backward(len(x), x, history, weight, dense(d_y), d_x, d_history, d_weights)
        return d_x, d_history, d_weights.sum(0)


@Kernel
def _forward(first: int, last: int, x: Array, history: Array, weight: Array, y: Array) -> None:
    """One job is one tile's tokens."""
    memory = scratch(2, TILE + 2 * len(weight) + AT_ONCE, LANES)
    for job in range(first, last):
        b, tile = divmod(job, -(-x.shape[1] // TILE))
        for j in range(0, x.shape[2], LANES):
            _forward_tile(x, history, weight, y, memory, b, tile * TILE, j)


@inlined
def _forward_tile(
    x: Array, history: Array, weight: Array, y: Array, memory: Array, b: int, start: int, j: int
) -> None:
    memory = shaped(memory, 2, memory.shape[1], LANES)
    window, sums, count = memory[0], memory[1], min(TILE, x.shape[1] - start)
    _read_window(window, x, history, b, start, count, j)
    _slide(sums, count, window, weight, j)
    for r in range(count):
        store(y, (b, start + r, j), silu(load(sums, (r, 0))))
        prefetch(y, (b, start + TILE + r, j))


@Kernel
def _backward(
    first: int, last: int, x: Array, history: Array, weight: Array,
    d_y: Array, d_x: Array, d_history: Array, d_weights: Array,
) -> None:  # fmt: skip
    """One job is one sequence, with a gradient of the weight of its own."""
    memory = scratch(3, TILE + 2 * len(weight) + AT_ONCE, LANES)
    gradients = (d_y, d_x, d_history, d_weights)
    for b in range(first, last):
        for start in range(0, x.shape[1], TILE):
            for j in range(0, x.shape[2], LANES):
                _backward_tile(x, history, weight, gradients, memory, b, start, j)


@inlined
def _backward_tile(
    x: Array, history: Array, weight: Array, gradients: tuple[Array, ...], memory: Array,
    b: int, start: int, j: int,
) -> None:  # fmt: skip
    d_y, d_x, d_history, d_weights = gradients
    memory = shaped(memory, 3, memory.shape[1], LANES)
    window, sums, d_sums = memory[0], memory[1], memory[2]  # d_sums has zeros on both sides
    kept, count = history.shape[1], min(TILE, x.shape[1] - start)
    _read_window(window, x, history, b, start, count, j)
    _slide(sums, count, window, weight, j)
    for r in range(count):
        store(d_sums, (kept + r, 0), load(d_y, (b, start + r, j)) * silu_slope(load(sums, (r, 0))))
        prefetch(d_y, (b, start + TILE + r, j))
        prefetch(d_x, (b, start + TILE + r, j))
    for r in range(count, count + kept + 1):
        store(d_sums, (kept + r, 0), zeros())
    for tap in range(kept + 1):
        even, odd = zeros(), zeros()
        for r in range(0, count, 2):
            even += load(d_sums, (kept + r, 0)) * load(window, (r + tap, 0))
            odd += load(d_sums, (kept + r + 1, 0)) * load(window, (r + tap + 1, 0))
        add_to(d_weights, (b, tap, j), even + odd)
    _slide(sums, kept + count, d_sums, weight[::-1], j)
    for r in range(kept):
        earlier, row = _locate(d_x, d_history, start - kept + r)
        add_to(earlier, (b, row, j), load(sums, (r, 0)))
    for r in range(count):
        store(d_x, (b, start + r, j), load(sums, (kept + r, 0)))


@inlined
def _read_window(
    window: Array, x: Array, history: Array, b: int, start: int, count: int, j: int
) -> None:
    """The inputs that the tile's sums read, and a row of zeros."""
    kept = history.shape[1]
    for r in range(kept):
        earlier, row = _locate(x, history, start - kept + r)
        store(window, (r, 0), load(earlier, (b, row, j)))
    for r in range(count):
        store(window, (kept + r, 0), load(x, (b, start + r, j)))
        prefetch(x, (b, start + TILE + r, j))
    store(window, (kept + count, 0), zeros())


@inlined
def _slide(sums: Array, count: int, window: Array, weight: Array, j: int) -> None:
    """sums[r] = the sum of weight[tap] * window[r + tap]. A few rows after `count` mean nothing."""
    for r in range(0, count, AT_ONCE):
        first, second, third, fourth = zeros(), zeros(), zeros(), zeros()
        for tap in range(len(weight)):
            factor = load(weight, (tap, j))
            first += factor * load(window, (r + tap, 0))
            second += factor * load(window, (r + tap + 1, 0))
            third += factor * load(window, (r + tap + 2, 0))
            fourth += factor * load(window, (r + tap + 3, 0))
        store(sums, (r, 0), first)
        store(sums, (r + 1, 0), second)
        store(sums, (r + 2, 0), third)
        store(sums, (r + 3, 0), fourth)


@inlined
def _locate(x: Array, history: Array, t: int) -> tuple[Array, int]:
    """The array that holds time `t`, and its row there."""
    return (x, t) if t >= 0 else (history, history.shape[1] + t)
