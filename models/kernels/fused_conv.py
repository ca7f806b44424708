"""The causal depthwise convolution and its SiLU, in one pass over memory.

Indices: b batch, t time, j channel. A negative time is in the history.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import LANES, Array, Kernel, dense, inlined
from statebench.models.kernels.simd import Vector, load, silu, silu_slope, store, zeros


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
        d_history, d_x = history.new_empty(history.shape), x.new_empty(x.shape)
        d_weights = weight.new_zeros(len(x), *weight.shape)
        _backward(len(x), x, history, weight, dense(d_y), d_x, d_history, d_weights)
        return d_x, d_history, d_weights.sum(0)


@Kernel
def _forward(first: int, last: int, x: Array, history: Array, weight: Array, y: Array) -> None:
    """One job is one token."""
    _, length, channels = x.shape
    for job in range(first, last):
        b, t = divmod(job, length)
        for j in range(0, channels, LANES):
            store(y, (b, t, j), _convolve(x, history, weight, b, t, j))
        for j in range(0, channels, LANES):
            store(y, (b, t, j), silu(load(y, (b, t, j))))


@Kernel
def _backward(
    first: int, last: int, x: Array, history: Array, weight: Array,
    d_y: Array, d_x: Array, d_history: Array, d_weights: Array,
) -> None:  # fmt: skip
    """One job is one sequence, with a gradient of the weight of its own."""
    (_, length, channels), taps = x.shape, len(weight)
    # Going back in time, the gradients of the last few convolutions are all that is needed.
    ring = 1
    while ring < taps:
        ring *= 2
    recent = np.empty((ring, channels), np.float32)
    for b in range(first, last):
        recent.fill(0)
        for t in range(length - 1, -taps, -1):
            slot = t & (ring - 1)
            if t >= 0:
                for j in range(0, channels, LANES):
                    store(recent, (slot, j), _convolve(x, history, weight, b, t, j))
                for j in range(0, channels, LANES):
                    store(
                        recent,
                        (slot, j),
                        load(d_y, (b, t, j)) * silu_slope(load(recent, (slot, j))),
                    )
            else:
                for j in range(0, channels, LANES):
                    store(recent, (slot, j), zeros())
            for j in range(0, channels, LANES):
                value, d_value = _input(x, history, b, t, j), zeros()
                for tap in range(taps):
                    d_sum = load(recent, ((t + taps - 1 - tap) & (ring - 1), j))
                    d_value += d_sum * load(weight, (tap, j))
                    store(d_weights, (b, tap, j), load(d_weights, (b, tap, j)) + d_sum * value)
                if t >= 0:
                    store(d_x, (b, t, j), d_value)
                else:
                    store(d_history, (b, t + taps - 1, j), d_value)


@inlined
def _convolve(x: Array, history: Array, weight: Array, b: int, t: int, j: int) -> Vector:
    taps, result = len(weight), zeros()
    for tap in range(taps):
        result += load(weight, (tap, j)) * _input(x, history, b, t + tap + 1 - taps, j)
    return result


@inlined
def _input(x: Array, history: Array, b: int, t: int, j: int) -> Vector:
    return load(x, (b, t, j)) if t >= 0 else load(history, (b, history.shape[1] + t, j))
