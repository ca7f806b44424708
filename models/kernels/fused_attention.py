"""Causal softmax attention, for heads so narrow that PyTorch's kernel spends little on products.

Every matrix is cut into blocks of 16 by 16. A block of scores has a row for each key and a lane
for each query, so that the softmax sums nothing across lanes. One job is one head of one sequence.

Shapes: J jobs, N blocks of queries, M blocks of keys, P = head width / 16 parts.
The queries are those of the last N blocks. Indices: n and m blocks, p part, r row.
"""

from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.kernels.blocks import (
    multiply,
    multiply_onto,
    shaped,
    stacked,
    transpose,
    turned,
)
from statebench.models.kernels.launch import LANES, Array, Kernel, allocating, inlined
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    exp,
    if_greater,
    load,
    scratch,
    store,
    swap_float_mode,
    zeros,
)

#: What the forward pass keeps of each query's softmax.
LARGEST, SHARE = 0, 1


def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each is [batch, heads, tokens, width]. The queries are those of the last tokens."""
    batch, _, new, width = queries.shape
    before, after = (keys.shape[2] - new) % LANES, -keys.shape[2] % LANES

    def blocks(x: Tensor, before: int = 0) -> Tensor:
        padded = F.pad(x, (0, 0, before, after))
        return rearrange(padded, "b h (n r) (p c) -> (b h) n p r c", r=LANES, c=LANES).contiguous()

    inputs = (blocks(queries * width**-0.5, before), blocks(keys), blocks(values))
    read: Tensor = _Attention.apply(*inputs)  # type: ignore[no-untyped-call]
    return rearrange(read, "(b h) n p r c -> b h (n r) (p c)", b=batch).narrow(2, before, new)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        read, softmax = torch.empty_like(q), q.new_empty(*q.shape[:2], 2, LANES)
        _forward(len(q), q, k, v, read, softmax)
        ctx.save_for_backward(q, k, v, read, softmax)
        return read

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_read: Tensor) -> tuple[Tensor, ...]:
        q, k, v, read, softmax = ctx.saved_tensors
        gradients = tuple(map(torch.zeros_like, (q, k, v)))
        mean = (read * d_read).sum((2, 4))  # of the weights' gradients, under those weights
        _backward(len(q), q, k, v, softmax, d_read.contiguous(), mean, *gradients)
        return gradients


@Kernel
def _forward(
    first: int, last: int, q: Array, k: Array, v: Array, read: Array, softmax: Array
) -> None:
    work, scores = scratch(2, q.shape[2], LANES, LANES), scratch(k.shape[1], LANES, LANES)
    seen, mode = _causal_block(), swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        for n in range(q.shape[1]):
            _forward_block(q, k, v, read, softmax, work, scores, seen, job, n)
    swap_float_mode(mode)


@inlined
def _forward_block(
    q: Array, k: Array, v: Array, read: Array, softmax: Array,
    work: Array, scores: Array, seen: Array, job: int, n: int,
) -> None:  # fmt: skip
    parts, own = q.shape[2], k.shape[1] - q.shape[1] + n
    work, scores = shaped(work, 2, parts, LANES, LANES), shaped(scores, own + 1, LANES, LANES)
    queries, sums = work[0], work[1]
    (keys, values), (query_rows, read_rows) = _of_job(k, v, job), _of_job(q, read, job)
    for p in range(parts):
        transpose(queries[p], query_rows[n, p])

    largest = zeros() - 3e38
    for m in range(own + 1):
        multiply(scores[m], keys[m], queries)
        for r in range(LANES):
            score = load(scores, (m, r, 0))
            if m == own:
                score = if_greater(load(seen, (r, 0)), zeros(), score, largest)
            largest = if_greater(score, largest, score, largest)

    mass = zeros()
    for r in range(parts * LANES):
        store(stacked(sums), (r, 0), zeros())
    for m in range(own + 1):
        for r in range(LANES):
            weight = exp(load(scores, (m, r, 0)) - largest)
            if m == own:
                weight = if_greater(load(seen, (r, 0)), zeros(), weight, zeros())
            store(scores, (m, r, 0), weight)
            mass += weight
        for p in range(parts):
            multiply_onto(sums[p], turned(values[m, p]), scores[m], 1)

    for p in range(parts):
        for r in range(LANES):
            store(sums, (p, r, 0), load(sums, (p, r, 0)) / mass)
        transpose(read_rows[n, p], sums[p])
    store(softmax, (job, n, LARGEST, 0), largest)
    store(softmax, (job, n, SHARE, 0), 1 / mass)


@Kernel
def _backward(
    first: int, last: int,
    q: Array, k: Array, v: Array, softmax: Array, d_read: Array, mean: Array,
    d_q: Array, d_k: Array, d_v: Array,
) -> None:  # fmt: skip
    inputs, gradients = (q, k, v, softmax, d_read, mean), (d_q, d_k, d_v)
    work = scratch(3 * q.shape[2] + 2, LANES, LANES)
    seen, mode = _causal_block(), swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        for n in range(q.shape[1]):
            _backward_block(inputs, gradients, work, seen, job, n)
    swap_float_mode(mode)


@inlined
def _backward_block(
    inputs: tuple[Array, ...], gradients: tuple[Array, ...], work: Array, seen: Array,
    job: int, n: int,
) -> None:  # fmt: skip
    q, k, v, softmax, d_read, mean = inputs
    d_q, d_k, d_v = gradients
    parts, own = q.shape[2], k.shape[1] - q.shape[1] + n
    work = shaped(work, 3 * parts + 2, LANES, LANES)
    weights, d_scores, columns = work[0], work[1], shaped(work[2:], 3, parts, LANES, LANES)
    queries, d_reads, d_queries = columns[0], columns[1], columns[2]
    (keys, d_keys), (values, d_values) = _of_job(k, d_k, job), _of_job(v, d_v, job)
    query_rows, d_read_rows = _of_job(q, d_read, job)
    for p in range(parts):
        transpose(queries[p], query_rows[n, p])
        transpose(d_reads[p], d_read_rows[n, p])
        for r in range(LANES):
            store(d_queries, (p, r, 0), zeros())

    for m in range(own + 1):
        multiply(weights, keys[m], queries)
        multiply(d_scores, values[m], d_reads)
        largest, share = load(softmax, (job, n, LARGEST, 0)), load(softmax, (job, n, SHARE, 0))
        for r in range(LANES):
            weight = share * exp(load(weights, (r, 0)) - largest)
            if m == own:
                weight = if_greater(load(seen, (r, 0)), zeros(), weight, zeros())
            store(weights, (r, 0), weight)
            store(d_scores, (r, 0), weight * (load(d_scores, (r, 0)) - load(mean, (job, n, 0))))
        for p in range(parts):
            multiply_onto(d_values[m, p], weights, d_read_rows[n, p], 1)
            multiply_onto(d_keys[m, p], d_scores, query_rows[n, p], 1)
            multiply_onto(d_queries[p], turned(keys[m, p]), d_scores, 1)
    for p in range(parts):
        transpose(d_q[job, n, p], d_queries[p])


@inlined
def _of_job(x: Array, y: Array, job: int) -> tuple[Array, Array]:
    """The job's blocks in two arrays of one shape."""
    count, parts = x.shape[1], x.shape[2]
    return shaped(x[job], count, parts, LANES, LANES), shaped(y[job], count, parts, LANES, LANES)


@allocating
def _causal_block() -> Array:
    """1 where the lane's query may see the row's key."""
    seen = scratch(LANES, LANES)
    for r in range(LANES):
        for lane in range(r, LANES):
            seen[r, lane] = 1
    return seen
