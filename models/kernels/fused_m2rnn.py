"""M2RNN's recurrence, for values of one vector and keys in multiples of 8. See `m2rnn.plain_scan`.

One job is one head of one sequence. The forward pass keeps the state before each chunk of tokens,
and the backward pass replays the chunk from there.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.blocks import multiply, multiply_onto, shaped, turned
from statebench.models.kernels.launch import LANES, Array, Kernel, dense, inlined
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    load,
    scratch,
    sigmoid,
    store,
    swap_float_mode,
    total,
    zeros,
)

CHUNK = 8


class M2Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        q, k, v, keep = map(dense, inputs[:4])
        transition, start = inputs[4].contiguous(), inputs[5]
        batch, length, heads, key_width = k.shape
        chunks = -(-length // CHUNK) if any(ctx.needs_input_grad) else 0
        checkpoints = k.new_empty(batch, heads, chunks, key_width, LANES)
        state, output = start.clone(memory_format=torch.contiguous_format), v.new_empty(v.shape)
        _advance(batch * heads, q, k, v, keep, transition, state, checkpoints, output)
        ctx.save_for_backward(q, k, v, keep, transition, checkpoints)
        return output, state

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor, d_state: Tensor) -> tuple[Tensor, ...]:
        *inputs, transition, checkpoints = ctx.saved_tensors
        d_state = d_state.clone(memory_format=torch.contiguous_format)
        d_inputs = [x.new_empty(x.shape) for x in inputs]
        d_transition = transition.new_zeros(len(d_state), *transition.shape)  # a sum for each job
        given = (*inputs, transition, transition.mT.contiguous(), checkpoints, dense(d_output))
        _retreat(len(d_state) * len(transition), *given, *d_inputs, d_transition, d_state)
        return *d_inputs, d_transition.sum(0), d_state


@Kernel
def _advance(
    first: int, last: int,
    q: Array, k: Array, v: Array, keep: Array, transition: Array,
    state: Array,  # [B, H, K, 16]: the initial state, replaced by the final one
    checkpoints: Array,  # [B, H, chunks, K, 16]; empty if no gradient is wanted
    output: Array,
) -> None:  # fmt: skip
    _, length, heads, key_width = k.shape
    new, mode = scratch(key_width, LANES), swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        b, h = divmod(job, heads)
        ours, matrix = state[b, h], transition[h]
        for t in range(length):
            if checkpoints.size and t % CHUNK == 0:
                for i in range(key_width):
                    store(checkpoints, (b, h, t // CHUNK, i, 0), load(ours, (i, 0)))
            _step(k, v, keep, matrix, ours, new, ours, b, t, h)
            read = zeros()
            for i in range(key_width):
                read += q[b, t, h, i] * load(ours, (i, 0))
            store(output, (b, t, h, 0), read)
    swap_float_mode(mode)


@inlined
def _step(
    k: Array, v: Array, keep: Array, matrix: Array, before: Array, new: Array, after: Array,
    b: int, t: int, h: int,
) -> None:  # fmt: skip
    """Fill `new` with the tanh and `after` with the state. `after` may be `before`."""
    key_width, value, f = len(new), load(v, (b, t, h, 0)), keep[b, t, h]
    before, new = shaped(before, key_width, LANES), shaped(new, key_width, LANES)
    multiply(new, before, shaped(matrix, LANES, LANES))
    for i in range(key_width):
        tanh = 2 * sigmoid(2 * (load(new, (i, 0)) + k[b, t, h, i] * value)) - 1
        store(new, (i, 0), tanh)
        store(after, (i, 0), tanh + f * (load(before, (i, 0)) - tanh))


@Kernel
def _retreat(
    first: int, last: int,
    q: Array, k: Array, v: Array, keep: Array, transition: Array, transposed: Array,
    checkpoints: Array, d_output: Array,
    d_q: Array, d_k: Array, d_v: Array, d_keep: Array, d_transition: Array,
    d_state: Array,  # the final state's gradient, replaced by the initial one's
) -> None:  # fmt: skip
    _, length, heads, key_width = k.shape
    inputs = (q, k, v, keep, transposed, d_output)
    gradients = (d_q, d_k, d_v, d_keep, d_transition, d_state)
    states, new = scratch(CHUNK + 1, key_width, LANES), scratch(CHUNK, key_width, LANES)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        b, h = divmod(job, heads)
        for chunk in range(checkpoints.shape[2] - 1, -1, -1):
            start, count = chunk * CHUNK, min(CHUNK, length - chunk * CHUNK)
            for i in range(key_width):
                store(states, (0, i, 0), load(checkpoints, (b, h, chunk, i, 0)))
            for c in range(count):
                _step(k, v, keep, transition[h], states[c], new[c], states[c + 1], b, start + c, h)
            for c in range(count - 1, -1, -1):
                _step_back(inputs, gradients, states[c], new[c], states[c + 1], b, start + c, h)
    swap_float_mode(mode)


@inlined
def _step_back(
    inputs: tuple[Array, ...], gradients: tuple[Array, ...], before: Array, new: Array,
    after: Array, b: int, t: int, h: int,
) -> None:  # fmt: skip
    """`new` is overwritten by the gradient of what went into its tanh."""
    q, k, v, keep, transposed, d_output = inputs
    d_q, d_k, d_v, d_keep, d_transition, d_state = gradients
    key_width, value, f = len(new), load(v, (b, t, h, 0)), keep[b, t, h]
    before, new = shaped(before, key_width, LANES), shaped(new, key_width, LANES)
    d_rows, d_read = shaped(d_state[b, h], key_width, LANES), load(d_output, (b, t, h, 0))
    d_value, d_f = zeros(), zeros()
    for i in range(key_width):
        tanh, d_row = load(new, (i, 0)), load(d_rows, (i, 0)) + q[b, t, h, i] * d_read
        slope = (d_row - f * d_row) * (1 - tanh * tanh)
        d_q[b, t, h, i] = total(d_read * load(after, (i, 0)))
        d_k[b, t, h, i] = total(slope * value)
        d_value += k[b, t, h, i] * slope
        d_f += d_row * (load(before, (i, 0)) - tanh)
        store(new, (i, 0), slope)
        store(d_rows, (i, 0), d_row)
    multiply_onto(d_rows, new, shaped(transposed[h], LANES, LANES), f)
    multiply_onto(shaped(d_transition[b, h], LANES, LANES), turned(before), new, 1)
    store(d_v, (b, t, h, 0), d_value)
    d_keep[b, t, h] = total(d_f)
