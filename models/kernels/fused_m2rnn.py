"""M2RNN's recurrence, for values of one vector. See `m2rnn.plain_scan`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.launch import LANES, Array, Kernel, dense
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    add_to,
    load,
    scratch,
    sigmoid,
    store,
    swap_float_mode,
    total,
    zeros,
)


class M2Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        q, k, v, keep, transition, start = map(dense, inputs)
        batch, length, heads, key_width = k.shape
        # The backward pass needs every state. Without it, two take turns.
        kept = length + 1 if any(ctx.needs_input_grad) else 2
        states, new = k.new_empty(2, batch, heads, kept, key_width, LANES)
        states[:, :, 0], output = start, v.new_empty(v.shape)
        _advance(batch * heads, q, k, v, keep, transition, states, new, output)
        ctx.save_for_backward(q, k, v, keep, transition, states, new)
        return output, states[:, :, length % kept].clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor, d_state: Tensor) -> tuple[Tensor, ...]:
        q, k, v, keep, transition, states, new = ctx.saved_tensors
        d_state = d_state.clone(memory_format=torch.contiguous_format)
        d_inputs = [x.new_empty(x.shape) for x in (q, k, v, keep)]
        d_transition = transition.new_zeros(len(q), *transition.shape)  # one sum for each job
        given = (q, k, v, keep, transition.mT.contiguous(), states, new, dense(d_output))
        _retreat(len(q) * len(transition), *given, *d_inputs, d_transition, d_state)
        return *d_inputs, d_transition.sum(0), d_state


@Kernel
def _advance(
    first: int,
    last: int,
    q: Array,
    k: Array,
    v: Array,
    keep: Array,
    transition: Array,
    states: Array,
    new: Array,
    output: Array,
) -> None:
    mode = swap_float_mode(np.uint32(FLUSH_DENORMALS))
    _, length, heads, key_width = k.shape
    for job in range(first, last):
        b, h = divmod(job, heads)
        for t in range(length):
            now, then = t % states.shape[2], (t + 1) % states.shape[2]
            value, f, read = load(v, (b, t, h, 0)), keep[b, t, h], zeros()
            for i in range(key_width):
                inner = k[b, t, h, i] * value
                for j in range(LANES):
                    inner += states[b, h, now, i, j] * load(transition, (h, j, 0))
                tanh = 2 * sigmoid(2 * inner) - 1
                row = tanh + f * (load(states, (b, h, now, i, 0)) - tanh)
                store(new, (b, h, now, i, 0), tanh)
                store(states, (b, h, then, i, 0), row)
                read += q[b, t, h, i] * row
            store(output, (b, t, h, 0), read)
    swap_float_mode(mode)


@Kernel
def _retreat(
    first: int,
    last: int,
    q: Array,
    k: Array,
    v: Array,
    keep: Array,
    transposed: Array,
    states: Array,
    new: Array,
    d_output: Array,
    d_q: Array,
    d_k: Array,
    d_v: Array,
    d_keep: Array,
    d_transition: Array,
    d_state: Array,
) -> None:
    mode = swap_float_mode(np.uint32(FLUSH_DENORMALS))
    _, length, heads, key_width = k.shape
    d_inner = scratch(key_width, LANES)
    for job in range(first, last):
        b, h = divmod(job, heads)
        for t in range(length - 1, -1, -1):
            value, f, d_read = load(v, (b, t, h, 0)), keep[b, t, h], load(d_output, (b, t, h, 0))
            d_value, d_f = zeros(), zeros()
            for i in range(key_width):
                tanh = load(new, (b, h, t, i, 0))
                d_row = load(d_state, (b, h, i, 0)) + q[b, t, h, i] * d_read
                slope = (d_row - f * d_row) * (1 - tanh * tanh)
                d_q[b, t, h, i] = total(d_read * load(states, (b, h, t + 1, i, 0)))
                d_k[b, t, h, i] = total(slope * value)
                d_value += k[b, t, h, i] * slope
                d_f += d_row * (load(states, (b, h, t, i, 0)) - tanh)
                store(d_inner, (i, 0), slope)
                store(d_state, (b, h, i, 0), f * d_row)
            for i in range(key_width):
                back = zeros()
                for j in range(LANES):
                    back += d_inner[i, j] * load(transposed, (h, j, 0))
                add_to(d_state, (b, h, i, 0), back)
            for j in range(LANES):
                summed = zeros()
                for i in range(key_width):
                    summed += states[b, h, t, i, j] * load(d_inner, (i, 0))
                add_to(d_transition, (b, h, j, 0), summed)
            store(d_v, (b, t, h, 0), d_value)
            d_keep[b, t, h] = total(d_f)
    swap_float_mode(mode)
