"""The causal depthwise convolution and its SiLU, in one pass over memory.

Indices: b batch, t time, j channel. A negative time is in the history.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import AHEAD, LANES, Array, Kernel, dense, inlined
from statebench.models.kernels.simd import add_to, load, prefetch, silu, silu_slope, store, zeros


class CausalConvSilu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, history: Tensor, weight: Tensor) -> Tensor:
        x, history, weight = dense(x), dense(history), dense(weight)
        ctx.save_for_backward(x, history, weight)
        y = x.new_empty(x.shape)
        _forward(x.shape[0] * x.shape[1], x, history, weight, y)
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
    """One job is one token."""
    _, length, channels = x.shape
    sums = np.empty(channels, np.float32)
    for job in range(first, last):
        b, t = divmod(job, length)
        _convolve(x, history, weight, b, t, sums)
        for j in range(0, channels, LANES):
            store(y, (b, t, j), silu(load(sums, (j,))))


@Kernel
def _backward(
    first: int, last: int, x: Array, history: Array, weight: Array,
    d_y: Array, d_x: Array, d_history: Array, d_weights: Array,
) -> None:  # fmt: skip
    """One job is one sequence, with a gradient of the weight of its own."""
    _, length, channels = x.shape
    sums, d_sums = np.empty(channels, np.float32), np.empty(channels, np.float32)
    for b in range(first, last):
        for t in range(length):
            _convolve(x, history, weight, b, t, sums)
            for j in range(0, channels, LANES):
                prefetch(x, (b, t + AHEAD, j))
                prefetch(d_y, (b, t + AHEAD, j))
                store(d_sums, (j,), load(d_y, (b, t, j)) * silu_slope(load(sums, (j,))))
                store(d_x, (b, t, j), zeros())
            _spread(x, history, weight, b, t, d_sums, d_x, d_history, d_weights)


@inlined
def _convolve(x: Array, history: Array, weight: Array, b: int, t: int, sums: Array) -> None:
    taps, channels = weight.shape
    for j in range(0, channels, LANES):
        store(sums, (j,), load(weight, (taps - 1, j)) * load(x, (b, t, j)))
    for tap in range(taps - 1):
        source, row = _locate(x, history, t + tap + 1 - taps)
        for j in range(0, channels, LANES):
            add_to(sums, (j,), load(weight, (tap, j)) * load(source, (b, row, j)))


@inlined
def _spread(
    x: Array, history: Array, weight: Array, b: int, t: int,
    d_sums: Array, d_x: Array, d_history: Array, d_weights: Array,
) -> None:  # fmt: skip
    """The gradient of `_convolve`, added to those of its inputs."""
    taps, channels = weight.shape
    for tap in range(taps):
        source, row = _locate(x, history, t + tap + 1 - taps)
        d_source, _ = _locate(d_x, d_history, t + tap + 1 - taps)
        for j in range(0, channels, LANES):
            d_sum = load(d_sums, (j,))
            add_to(d_source, (b, row, j), d_sum * load(weight, (tap, j)))
            add_to(d_weights, (b, tap, j), d_sum * load(source, (b, row, j)))


@inlined
def _locate(x: Array, history: Array, t: int) -> tuple[Array, int]:
    """The array that holds time `t`, and its row there."""
    return (x, t) if t >= 0 else (history, history.shape[1] + t)
