"""The recurrence and its gradient in Numba, in chunks. One job is one head of one sequence.

Within a chunk that starts from the state S, let D[i, j] be the decay from token j to token i, and
kept[i] that from the start. Then the errors E, the updates U = beta E and the outputs O satisfy

    E = V - kept K S - (D * K K^T, below its diagonal) U
    O = kept Q S + (D * Q K^T) U
    S <- kept[-1] S + K^T (D[-1] U)

D is built from products alone, so no decay is too strong for it. Every matrix is cut into blocks
of 16 by 16. The columns of the state do not interact, so a kernel works on one strip of 16
columns at a time, which stays in the nearest cache.

Shapes: N chunks of C = 16 tokens; S = V / 16 strips; P = K / 16 parts of a key; the rest as in the
package's docstring. Indices: b batch, h head, n chunk, c token within it, s strip, p part.
"""

from typing import NamedTuple

import numpy as np

from statebench.models.delta_rule.reference import L2_EPSILON
from statebench.models.kernels.blocks import (
    multiply,
    multiply_onto,
    row_totals,
    shaped,
    solve_lower,
    solve_upper,
    stacked,
    transpose,
    turned,
)
from statebench.models.kernels.launch import LANES, Array, Kernel, allocating, inlined
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    Vector,
    add_to,
    load,
    prefetch,
    scratch,
    square_root,
    store,
    swap_float_mode,
    total,
    zeros,
)

C = CHUNK = LANES
QUERY, KEY = 0, 1


class Chunk(NamedTuple):
    """What all strips share. Past the end of a sequence, tokens neither write nor decay."""

    rows: Array  # [P, 2, C, 16]: the queries, scaled, and the keys
    columns: Array  # [P, 16, C]: the keys, transposed
    overlaps: Array  # [2, C, C]: D * Q K^T, and D * K K^T below its diagonal
    decays: Array  # [C, C]: D, with zeros above its diagonal
    identity: Array  # [C, C]
    factors: Array  # [2, C]: what each query and key was multiplied by
    kept: Array  # [C]
    betas: Array  # [C]


@Kernel
def forward(
    first: int, last: int,
    q: Array, k: Array, v: Array, decay: Array, beta: Array, scale: float, normalize: bool,
    state: Array,  # [B, H, S, K, 16]: the initial state, replaced by the final one
    output: Array,  # [B, T, H, V]
    checkpoints: Array,  # [B, H, N, S, K, 16]: each block of the state before a chunk, transposed
    errors: Array,  # [B, H, N, S, C, 16]: E. Both are empty if no gradient is wanted
) -> None:  # fmt: skip
    _, length, heads, key_width = q.shape
    inputs, results = (q, k, decay, beta, scale, normalize), (state, output, checkpoints, errors)
    shared, work = _chunk_memory(key_width), scratch(4, C, LANES)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for b in range(first // heads, -(-last // heads)):
        for n in range(-(-length // C)):
            # The heads take turns, since each token's heads lie side by side in memory.
            for h in range(max(first - b * heads, 0), min(last - b * heads, heads)):
                _forward_chunk(inputs, v, results, shared, work, b, h, n)
    swap_float_mode(mode)


@inlined
def _forward_chunk(
    inputs: tuple[Array, ...], v: Array, results: tuple[Array, ...], shared: Array, work: Array,
    b: int, h: int, n: int,
) -> None:  # fmt: skip
    state, output, checkpoints, errors = results
    chunk = _read_chunk(shared, inputs, b, h, n * C, C)
    rows, columns, overlaps, decays, _, _, kept, betas = chunk
    start, count, parts = n * C, min(C, v.shape[1] - n * C), len(rows)
    work = shaped(work, 4, C, LANES)
    reads, updates, triangle = work[:2], work[2], work[3]
    for c in range(C):
        store(triangle, (c, 0), load(overlaps, (KEY, c, 0)) * load(betas, (0,)))
    for s in range(state.shape[2]):
        j, strip = s * LANES, shaped(state[b, h, s], parts, LANES, LANES)
        multiply(stacked(reads), shaped(rows, parts, 2 * C, LANES), strip)
        for c in range(C):
            value = load(v, (b, start + c, h, j)) if c < count else zeros()
            store(updates, (c, 0), value - kept[c] * load(reads, (KEY, c, 0)))
            store(reads, (QUERY, c, 0), kept[c] * load(reads, (QUERY, c, 0)))
            prefetch(v, (b, start + C + c, h, j))
            prefetch(output, (b, start + C + c, h, j))
        solve_lower(triangle, updates)
        if checkpoints.size:
            saved = shaped(checkpoints[b, h, n, s], parts, LANES, LANES)
            for p in range(parts):
                transpose(saved[p], strip[p])
            for c in range(C):
                store(errors, (b, h, n, s, c, 0), load(updates, (c, 0)))
        for c in range(C):
            update = betas[c] * load(updates, (c, 0))
            store(updates, (c, 0), update)
            store(reads, (KEY, c, 0), decays[C - 1, c] * update)
        multiply_onto(reads[QUERY], overlaps[QUERY], updates, 1)
        multiply_onto(stacked(strip), stacked(columns), reads[KEY], kept[C - 1])
        for c in range(count):
            store(output, (b, start + c, h, j), load(reads, (QUERY, c, 0)))


@Kernel
def backward(
    first: int, last: int,
    q: Array, k: Array, decay: Array, beta: Array, scale: float, normalize: bool,
    checkpoints: Array, errors: Array, d_output: Array,
    d_state: Array,  # [B, H, S, K, 16]: the final state's gradient, replaced by the initial one's
    d_q: Array, d_k: Array, d_v: Array, d_g: Array, d_beta: Array,
) -> None:  # fmt: skip
    _, _, heads, key_width = q.shape
    inputs, saved = (q, k, decay, beta, scale, normalize), (checkpoints, errors, d_output)
    gradients = (d_state, d_q, d_k, d_v, d_g, d_beta)
    shared, work = _chunk_memory(key_width), scratch(9 + 3 * key_width // LANES, C, LANES)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        for n in range(checkpoints.shape[2] - 1, -1, -1):
            _backward_chunk(inputs, saved, gradients, shared, work, job // heads, job % heads, n)
    swap_float_mode(mode)


@inlined
def _backward_chunk(
    inputs: tuple[Array, ...], saved: tuple[Array, ...], gradients: tuple[Array, ...],
    shared: Array, work: Array, b: int, h: int, n: int,
) -> None:  # fmt: skip
    checkpoints, errors, d_output = saved
    d_state, d_q, d_k, d_v, d_g, d_beta = gradients
    chunk = _read_chunk(shared, inputs, b, h, n * C, -C)
    rows, _, overlaps, decays, _, _, kept, betas = chunk
    start, count, parts = n * C, min(C, d_output.shape[1] - n * C), len(rows)
    work = shaped(work, 9 + 3 * parts, C, LANES)
    triangle, block, updates, d_updates = work[0], work[1], work[2], work[3]
    d_reads, d_overlaps, d_betas = work[4:6], work[6:8], work[8]
    d_rows = shaped(work[9:], parts, 2, C, LANES)
    d_written = shaped(work[9 + 2 * parts :], parts, C, LANES)  # of the keys, as they write
    sums = stacked(work[6:])
    for row in range(len(sums)):
        store(sums, (row, 0), zeros())
    for c in range(C):
        store(triangle, (c, 0), betas[c] * load(overlaps, (KEY, c, 0)))

    through = zeros()  # the gradient of the decay of the whole state
    for s in range(d_state.shape[2]):
        j, d_strip = s * LANES, shaped(d_state[b, h, s], parts, LANES, LANES)
        before = shaped(checkpoints[b, h, n, s], parts, LANES, LANES)
        multiply(d_updates, rows[:, KEY], d_strip)
        for c in range(C):
            d_read = load(d_output, (b, start + c, h, j)) if c < count else zeros()
            store(d_reads, (QUERY, c, 0), d_read)
            store(d_updates, (c, 0), decays[C - 1, c] * load(d_updates, (c, 0)))
            # The processor does not foresee the step back to the chunk before.
            prefetch(d_output, (b, start - C + c, h, j))
            prefetch(d_v, (b, start - C + c, h, j))
            prefetch(errors, (b, h, n - 1, s, c, 0))
        multiply_onto(d_updates, turned(overlaps[QUERY]), d_reads[QUERY], 1)
        solve_upper(turned(triangle), d_updates)
        for c in range(C):
            error, d_update = load(errors, (b, h, n, s, c, 0)), load(d_updates, (c, 0))
            add_to(d_betas, (c, 0), d_update * error)
            store(updates, (c, 0), betas[c] * error)
            store(d_reads, (KEY, c, 0), -betas[c] * d_update)
            if c < count:
                store(d_v, (b, start + c, h, j), betas[c] * d_update)
        transpose(block, updates)
        multiply_onto(stacked(d_overlaps), stacked(d_reads), block, 1)
        for c in range(C):
            for side in (QUERY, KEY):
                store(d_reads, (side, c, 0), kept[c] * load(d_reads, (side, c, 0)))
        for p in range(parts):
            transpose(block, d_strip[p])
            multiply_onto(d_written[p], updates, block, 1)
            multiply_onto(stacked(d_rows[p]), stacked(d_reads), before[p], 1)
            multiply_onto(d_strip[p], turned(stacked(rows[p])), stacked(d_reads), kept[C - 1])
            for i in range(LANES):
                through += load(block, (i, 0)) * load(before, (p, i, 0))
                prefetch(checkpoints, (b, h, n - 1, s, p * LANES + i, 0))

    of_decays = _log_decay_gradient(chunk, d_rows, d_written, d_overlaps, block)
    store(block, (0, 0), of_decays + kept[C - 1] * total(through))
    store(block, (1, 0), row_totals(d_betas))
    for c in range(count):
        d_g[b, start + c, h], d_beta[b, start + c, h] = block[0, c], block[1, c]
    _add_overlap_gradients(chunk, d_rows, d_written, d_overlaps, block)
    scale, normalize = inputs[4:]
    _scatter(d_q, b, h, start, chunk, d_rows, QUERY, scale, normalize, block)
    _scatter(d_k, b, h, start, chunk, d_rows, KEY, 1.0, normalize, block)


@allocating
def _chunk_memory(key_width: int) -> Array:
    memory = scratch(5 + 3 * key_width // LANES, C, LANES)
    for c in range(C):
        memory[0, c, c] = 1
    return memory


@inlined
def _read_chunk(
    memory: Array, inputs: tuple[Array, ...], b: int, h: int, start: int, to_next: int
) -> Chunk:
    q, k, decay, beta, scale, normalize = inputs
    count, parts = min(C, q.shape[1] - start), q.shape[3] // LANES
    memory = shaped(memory, 5 + 3 * parts, C, LANES)
    identity, decays, overlaps = memory[0], memory[1], shaped(memory[2:], 2, C, C)
    factors, kept, betas = memory[4, :2], memory[4, 2], memory[4, 3]
    rows = shaped(memory[5:], parts, 2, C, LANES)
    columns = shaped(memory[5 + 2 * parts :], parts, LANES, C)
    chunk = Chunk(rows, columns, overlaps, decays, identity, factors, kept, betas)

    _gather(q, b, h, start, to_next, chunk, QUERY, scale, normalize)
    _gather(k, b, h, start, to_next, chunk, KEY, 1.0, normalize)
    for p in range(parts):
        transpose(columns[p], rows[p, KEY])
    multiply(stacked(overlaps), shaped(rows, parts, 2 * C, LANES), columns)
    since_each, since_start = zeros(), np.float32(1)
    for c in range(C):
        step = decay[b, start + c, h] if c < count else np.float32(1)
        betas[c] = beta[b, start + c, h] if c < count else np.float32(0)
        kept[c] = since_start = since_start * step
        since_earlier = step * since_each
        since_each = since_earlier + load(identity, (c, 0))
        store(decays, (c, 0), since_each)
        store(overlaps, (QUERY, c, 0), since_each * load(overlaps, (QUERY, c, 0)))
        store(overlaps, (KEY, c, 0), since_earlier * load(overlaps, (KEY, c, 0)))
    return chunk


@inlined
def _gather(
    x: Array, b: int, h: int, start: int, to_next: int,
    chunk: Chunk, side: int, scale: float, normalize: bool,
) -> None:  # fmt: skip
    """Copy q or k to the chunk's rows, with unit length if asked, times `scale`."""
    rows, factors, count = chunk.rows, chunk.factors, min(C, x.shape[1] - start)
    for p in range(len(rows)):
        for c in range(C):
            part = load(x, (b, start + c, h, p * LANES)) if c < count else zeros()
            store(rows, (p, side, c, 0), part if normalize else scale * part)
            prefetch(x, (b, start + to_next + c, h, p * LANES))
    store(factors, (side, 0), zeros() + scale)
    if normalize:
        squares = _dots(rows[:, side], rows[:, side], chunk.decays)  # which is not yet in use
        store(factors, (side, 0), scale / square_root(squares + L2_EPSILON))
        for p in range(len(rows)):
            for c in range(C):
                store(rows, (p, side, c, 0), factors[side, c] * load(rows, (p, side, c, 0)))


@inlined
def _log_decay_gradient(
    chunk: Chunk, d_rows: Array, d_written: Array, d_overlaps: Array, block: Array
) -> Vector:
    """A token's decay acts on what is written before it and read from it on."""
    rows, overlaps = chunk.rows, chunk.overlaps
    by_writer = _dots(rows[:, KEY], d_written, block) * load(chunk.decays, (C - 1, 0))
    from_state, is_earlier = zeros(), zeros() + 1
    for c in range(C - 1, -1, -1):
        for side in (QUERY, KEY):
            by_writer += load(d_overlaps, (side, c, 0)) * load(overlaps, (side, c, 0))
        read = zeros()
        for p in range(len(rows)):
            for side in (QUERY, KEY):
                read += load(rows, (p, side, c, 0)) * load(d_rows, (p, side, c, 0))
        from_state, is_earlier = from_state + read, is_earlier - load(chunk.identity, (c, 0))
        store(block, (c, 0), from_state + by_writer * is_earlier)
    return row_totals(block)


@inlined
def _add_overlap_gradients(
    chunk: Chunk, d_rows: Array, d_written: Array, d_overlaps: Array, block: Array
) -> None:
    """Complete `d_rows`, which so far holds what comes from reading the state."""
    rows, decays = chunk.rows, chunk.decays
    for c in range(C):
        since_each = load(decays, (c, 0))
        since_earlier = since_each - load(chunk.identity, (c, 0))
        store(d_overlaps, (QUERY, c, 0), since_each * load(d_overlaps, (QUERY, c, 0)))
        store(d_overlaps, (KEY, c, 0), since_earlier * load(d_overlaps, (KEY, c, 0)))
    transpose(block, d_overlaps[KEY])  # a key is on both sides of K K^T
    for c in range(C):
        add_to(d_overlaps, (KEY, c, 0), load(block, (c, 0)))
    for p in range(len(rows)):
        for c in range(C):
            add_to(d_rows, (p, KEY, c, 0), decays[C - 1, c] * load(d_written, (p, c, 0)))
        multiply_onto(d_rows[p, KEY], turned(d_overlaps[QUERY]), rows[p, QUERY], 1)
        multiply_onto(stacked(d_rows[p]), stacked(d_overlaps), rows[p, KEY], 1)


@inlined
def _scatter(
    d_x: Array, b: int, h: int, start: int,
    chunk: Chunk, d_rows: Array, side: int, scale: float, normalize: bool, block: Array,
) -> None:  # fmt: skip
    """The gradient of `_gather`. Normalising removes the part that lies along the row."""
    rows, along = chunk.rows, zeros()
    if normalize and scale:
        along = _dots(rows[:, side], d_rows[:, side], block) / (scale * scale)
    store(block, (0, 0), along)
    for p in range(len(rows)):
        for c in range(min(C, d_x.shape[1] - start)):
            across = load(d_rows, (p, side, c, 0)) - block[0, c] * load(rows, (p, side, c, 0))
            store(d_x, (b, start + c, h, p * LANES), chunk.factors[side, c] * across)
            prefetch(d_x, (b, start - C + c, h, p * LANES))


@inlined
def _dots(left: Array, right: Array, block: Array) -> Vector:
    """For each token, the dot product of its rows in two arrays [P, C, 16]."""
    for c in range(C):
        store(block, (c, 0), load(left, (0, c, 0)) * load(right, (0, c, 0)))
    for p in range(1, len(left)):
        for c in range(C):
            add_to(block, (c, 0), load(left, (p, c, 0)) * load(right, (p, c, 0)))
    return row_totals(block)
