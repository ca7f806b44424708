"""The `triton` back end: the recurrence token by token in float32, for any diagonal.

A program holds one strip of columns of one head's state in its registers. A step with a zero on
its diagonal cannot be undone, so the backward pass replays each chunk from a kept state. There is
one launch for each head shape, and nothing to tune.

Shapes: N chunks of up to C tokens; S strips; the rest as in the package's docstring.
"""

# mypy: disable-error-code="untyped-decorator"
from contextlib import nullcontext
from typing import Any, TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

CHUNK = 32
#: The most numbers in a strip, so that the backward pass's three fit in four warps' registers.
STRIP_SIZE = 2048

Pointer: TypeAlias = tl.tensor
Block: TypeAlias = tl.tensor


def dplr(
    q: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor, d: Tensor, state: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V] and the final state, both in float32."""
    inputs = [x.float().contiguous() for x in (q, k, v, a, b, d, state)]
    training = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
    output, state = _Dplr.apply(float(scale), training, *inputs)  # type: ignore[no-untyped-call]
    return output, state


class _Dplr(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scale: float, training: bool, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        *inputs, state = tensors
        output, final = torch.empty_like(inputs[2]), torch.empty_like(state)
        chunks = triton.cdiv(output.shape[1], CHUNK) if training else 0
        checkpoints = state.new_empty(*state.shape[:2], max(chunks, 1), *state.shape[2:])
        _launch(_forward, inputs, state, final, output, checkpoints, chunks, scale)
        ctx.save_for_backward(*inputs, checkpoints)
        ctx.scale = scale
        return output, final

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor, d_final: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, checkpoints = ctx.saved_tensors
        q, v = inputs[0], inputs[2]
        # Each strip has its own part of the five gradients that are sums over columns.
        parts = q.new_empty(5, *q.shape[:3], _strips(q, v)[0], q.shape[3])
        d_v, d_state = torch.empty_like(v), d_final.clone(memory_format=torch.contiguous_format)
        replayed = q.new_empty(*d_state.shape[:2], CHUNK, *d_state.shape[2:])
        kept = (checkpoints, replayed, d_output.contiguous())
        _launch(_backward, inputs, *kept, d_state, d_v, *parts, ctx.scale)
        d_q, d_k, d_a, d_b, d_d = parts.sum(-2)
        return None, None, d_q, d_k, d_v, d_a, d_b, d_d, d_state


def _strips(q: Tensor, v: Tensor) -> tuple[int, int, int]:
    """Their number, and their rows and columns in powers of two."""
    rows = triton.next_power_of_2(q.shape[-1])
    columns = min(triton.next_power_of_2(v.shape[-1]), STRIP_SIZE // rows)
    return triton.cdiv(v.shape[-1], columns), rows, columns


def _launch(kernel: Any, inputs: list[Tensor], *arguments: Any) -> None:
    q, v = inputs[0], inputs[2]
    (batch, length, heads, key_width), (strips, rows, columns) = q.shape, _strips(q, v)
    sizes = {"K": key_width, "V": v.shape[-1], "ROWS": rows, "COLUMNS": columns, "C": CHUNK}
    with torch.cuda.device(q.device) if q.is_cuda else nullcontext():
        kernel[batch * heads, strips](*inputs, *arguments, length, heads, **sizes)


@triton.jit
def _vector(x: Pointer, token: Block, places: Block, WIDTH: tl.constexpr) -> Block:
    return tl.load(x + token * WIDTH + places, places < WIDTH, 0.0)


@triton.jit
def _step(
    state: Block, k: Pointer, v: Pointer, a: Pointer, b: Pointer, d: Pointer,
    token: Block, i: Block, j: Block, K: tl.constexpr, V: tl.constexpr,
) -> Block:  # fmt: skip
    recalled = tl.sum(_vector(a, token, i, K)[:, None] * state, 0)
    state *= _vector(d, token, i, K)[:, None]
    state += _vector(k, token, i, K)[:, None] * _vector(v, token, j, V)[None, :]
    return state + _vector(b, token, i, K)[:, None] * recalled[None, :]


@triton.jit(do_not_specialize=["chunks", "T", "H"])
def _forward(
    q: Pointer, k: Pointer, v: Pointer, a: Pointer, b: Pointer, d: Pointer,
    initial: Pointer, final: Pointer, output: Pointer,
    checkpoints: Pointer,  # [B, H, N, K, V]: the state before each chunk
    chunks: Block,  # N, or 0 if those are not wanted
    scale: Block, T: Block, H: Block,
    K: tl.constexpr, V: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, C: tl.constexpr,
) -> None:  # fmt: skip
    head = tl.program_id(0).to(tl.int64)
    i, j = tl.arange(0, ROWS), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    strip, inside = i[:, None] * V + j[None, :], (i < K)[:, None] & (j < V)[None, :]
    state = tl.load(initial + head * K * V + strip, inside, 0.0)
    for t in range(T):
        if (t % C == 0) & (chunks > 0):
            tl.store(checkpoints + (head * chunks + t // C) * K * V + strip, state, inside)
        token = (head // H * T + t) * H + head % H
        state = _step(state, k, v, a, b, d, token, i, j, K, V)
        read = tl.sum(_vector(q, token, i, K)[:, None] * state, 0)
        tl.store(output + token * V + j, scale * read, j < V)
    tl.store(final + head * K * V + strip, state, inside)


@triton.jit(do_not_specialize=["T", "H", "d_k", "d_a", "d_b", "d_d"])
def _backward(
    q: Pointer, k: Pointer, v: Pointer, a: Pointer, b: Pointer, d: Pointer, checkpoints: Pointer,
    replayed: Pointer,  # [B, H, C, K, V]: room for the state before each token of a chunk
    d_output: Pointer,
    d_states: Pointer,  # [B, H, K, V]: the final state's gradient, replaced by the initial one's
    d_v: Pointer,
    d_q: Pointer, d_k: Pointer, d_a: Pointer, d_b: Pointer, d_d: Pointer,  # [B, T, H, S, K]
    scale: Block, T: Block, H: Block,
    K: tl.constexpr, V: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, C: tl.constexpr,
) -> None:  # fmt: skip
    head, chunks = tl.program_id(0).to(tl.int64), tl.cdiv(T, C)
    i, j = tl.arange(0, ROWS), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    strip, inside = i[:, None] * V + j[None, :], (i < K)[:, None] & (j < V)[None, :]
    d_state = tl.load(d_states + head * K * V + strip, inside, 0.0)
    for back in range(chunks):
        start = (chunks - 1 - back) * C
        count, first = tl.minimum(C, T - start), (head // H * T + start) * H + head % H
        state = tl.load(checkpoints + (head * chunks + start // C) * K * V + strip, inside, 0.0)
        for c in range(count):
            tl.store(replayed + (head * C + c) * K * V + strip, state, inside)
            state = _step(state, k, v, a, b, d, first + c * H, i, j, K, V)
        tl.debug_barrier()  # another thread may read what this one stored
        for undone in range(count):
            token = first + (count - 1 - undone) * H
            part = (token * tl.num_programs(1) + tl.program_id(1)) * K + i
            d_read = scale * _vector(d_output, token, j, V)[None, :]
            tl.store(d_q + part, tl.sum(state * d_read, 1), i < K)
            d_state += _vector(q, token, i, K)[:, None] * d_read

            before = replayed + (head * C + count - 1 - undone) * K * V + strip
            state, read = tl.load(before, inside, 0.0), _vector(a, token, i, K)[:, None]
            recalled = tl.sum(read * state, 0)[None, :]
            d_recalled = tl.sum(_vector(b, token, i, K)[:, None] * d_state, 0)[None, :]
            d_value = tl.sum(_vector(k, token, i, K)[:, None] * d_state, 0)
            tl.store(d_v + token * V + j, d_value, j < V)
            tl.store(d_k + part, tl.sum(d_state * _vector(v, token, j, V)[None, :], 1), i < K)
            tl.store(d_a + part, tl.sum(state * d_recalled, 1), i < K)
            tl.store(d_b + part, tl.sum(d_state * recalled, 1), i < K)
            tl.store(d_d + part, tl.sum(d_state * state, 1), i < K)
            d_state = _vector(d, token, i, K)[:, None] * d_state + read * d_recalled
        tl.debug_barrier()
    tl.store(d_states + head * K * V + strip, d_state, inside)
