"""The recurrence and its gradient in Numba, token by token. One job is one head of one sequence.

The columns of the state do not interact, so a kernel works on one strip of 16 columns at a time,
and each row of a strip is one vector. The forward pass keeps the state once a chunk; the backward
pass replays a chunk from there, so the states that it reads are still in cache.

Shapes: N chunks of up to C tokens; S = V / 16 strips; the rest as in the package's docstring.
Indices: b batch, h head, t token, c token within its chunk, s strip, i row, j column.
"""

import numpy as np

from statebench.models.delta_rule.reference import L2_EPSILON
from statebench.models.kernels.launch import AHEAD, LANES, Array, Kernel, inlined
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    load,
    multiply_add,
    prefetch,
    scratch,
    store,
    swap_float_mode,
    total,
    zeros,
)

CHUNK = 16


@Kernel
def forward(
    first: int, last: int,
    q: Array, k: Array, v: Array, decay: Array, beta: Array, scale: float, normalize: bool,
    state: Array,  # [B, H, S, K, 16]: the initial state, replaced by the final one
    output: Array,  # [B, T, H, V]
    checkpoints: Array,  # [B, H, N, S, K, 16]: the state before each chunk; empty if not wanted
    errors: Array,  # [B, H, T, V]: v less what the state recalled for k; empty if not wanted
) -> None:  # fmt: skip
    _, length, heads, key_width = q.shape
    strips = state.shape[2]
    queries = scratch(CHUNK, key_width)
    keys = scratch(CHUNK + 1, key_width)  # the last token also looks one ahead
    factors = np.empty(CHUNK, np.float32)
    rows = scratch(key_width, 2 * LANES)
    arrays = (queries, keys, v, decay, beta, state, output, checkpoints, errors, rows)
    mode = swap_float_mode(FLUSH_DENORMALS)

    for b in range(first // heads, -(-last // heads)):
        for start in range(0, length, CHUNK):
            count = min(CHUNK, length - start)
            # The heads take turns, since each token's heads lie side by side in memory.
            for h in range(max(first - b * heads, 0), min(last - b * heads, heads)):
                _gather(q, b, start, count, h, normalize, queries, factors)
                _gather(k, b, start, count, h, normalize, keys, factors)
                for s in range(0, strips - 1, 2):
                    _sweep(arrays, scale, b, h, start, count, s, True)
                if strips % 2:
                    _sweep(arrays, scale, b, h, start, count, strips - 1, False)
    swap_float_mode(mode)


@inlined
def _sweep(
    arrays: tuple[Array, ...], scale: float, b: int, h: int, start: int, count: int, s: int,
    pair: bool,
) -> None:  # fmt: skip
    """A chunk on strip `s`, or on a `pair` of strips, whose sums need not wait for each other."""
    queries, keys, v, decay, beta, state, output, checkpoints, errors, rows = arrays
    training, j = checkpoints.size > 0, s * LANES
    recalled, recalled2 = zeros(), zeros()
    for i in range(len(rows)):
        row = load(state, (b, h, s, i, 0))
        store(rows, (i, 0), row)
        recalled += keys[0, i] * row
        if pair:
            row = load(state, (b, h, s + 1, i, 0))
            store(rows, (i, LANES), row)
            recalled2 += keys[0, i] * row
    if training:
        for n in range(1 + pair):
            for i in range(len(rows)):
                store(checkpoints, (b, h, start // CHUNK, s + n, i, 0), load(rows, (i, n * LANES)))

    for c in range(count):
        t = start + c
        kept = decay[b, t, h]
        for n in range(1 + pair):
            prefetch(v, (b, t + CHUNK, h, j + n * LANES))
            # A store that misses the cache holds up all that follow it, those to `rows` too.
            prefetch(output, (b, t + AHEAD, h, j + n * LANES))
        error = load(v, (b, t, h, j)) - kept * recalled
        error2 = load(v, (b, t, h, j + LANES)) - kept * recalled2 if pair else error
        update, update2 = beta[b, t, h] * error, beta[b, t, h] * error2
        # One sweep writes, reads for this query and recalls for the next key.
        read, recalled, read2, recalled2 = zeros(), zeros(), zeros(), zeros()
        for i in range(len(rows)):
            key = keys[c, i]
            row = multiply_add(kept, load(rows, (i, 0)), key * update)
            store(rows, (i, 0), row)
            query, next_key = queries[c, i], keys[c + 1, i]
            read, recalled = read + query * row, recalled + next_key * row
            if pair:
                row = multiply_add(kept, load(rows, (i, LANES)), key * update2)
                store(rows, (i, LANES), row)
                read2, recalled2 = read2 + query * row, recalled2 + next_key * row
        for n in range(1 + pair):
            store(output, (b, t, h, j + n * LANES), scale * (read2 if n else read))
            if training:
                store(errors, (b, h, t, j + n * LANES), error2 if n else error)

    for n in range(1 + pair):
        for i in range(len(rows)):
            store(state, (b, h, s + n, i, 0), load(rows, (i, n * LANES)))


@Kernel
def backward(
    first: int, last: int,
    q: Array, k: Array, decay: Array, beta: Array, scale: float, normalize: bool,
    checkpoints: Array, errors: Array, d_output: Array,
    d_state: Array,  # [B, H, S, K, 16]: the final state's gradient, replaced by the initial one's
    d_q: Array, d_k: Array, d_v: Array,
    d_g: Array, d_beta: Array,  # [B, H, T], zero on entry
) -> None:  # fmt: skip
    _, length, heads, key_width = q.shape
    queries, keys = scratch(CHUNK, key_width), scratch(CHUNK, key_width)
    d_queries, d_keys = scratch(*queries.shape), scratch(*keys.shape)
    query_factors, key_factors = np.empty(CHUNK, np.float32), np.empty(CHUNK, np.float32)
    before = scratch(CHUNK + 1, key_width, LANES)  # the strip before each token
    d_strip = scratch(key_width, LANES)
    mode = swap_float_mode(FLUSH_DENORMALS)

    for job in range(first, last):
        b, h = divmod(job, heads)
        for chunk in range(checkpoints.shape[2] - 1, -1, -1):
            start = chunk * CHUNK
            count = min(CHUNK, length - start)
            _gather(q, b, start, count, h, normalize, queries, query_factors)
            _gather(k, b, start, count, h, normalize, keys, key_factors)
            d_queries.fill(0)
            d_keys.fill(0)
            for s in range(d_state.shape[2]):
                j = s * LANES
                for i in range(key_width):
                    store(before, (0, i, 0), load(checkpoints, (b, h, chunk, s, i, 0)))
                    store(d_strip, (i, 0), load(d_state, (b, h, s, i, 0)))

                for c in range(count):
                    t = start + c
                    kept = decay[b, t, h]
                    update = beta[b, t, h] * load(errors, (b, h, t, j))
                    d_read = scale * load(d_output, (b, t, h, j))
                    for i in range(key_width):
                        row = keys[c, i] * update + kept * load(before, (c, i, 0))
                        store(before, (c + 1, i, 0), row)
                        d_queries[c, i] += total(row * d_read)

                for c in range(count - 1, -1, -1):
                    t = start + c
                    kept, error = decay[b, t, h], load(errors, (b, h, t, j))
                    d_read = scale * load(d_output, (b, t, h, j))
                    # The processor does not foresee the step back to the chunk before.
                    prefetch(d_output, (b, t - CHUNK, h, j))
                    prefetch(errors, (b, h, t - CHUNK, j))
                    prefetch(d_v, (b, t - CHUNK, h, j))
                    prefetch(d_q, (b, t, h, j))
                    prefetch(d_k, (b, t, h, j))
                    prefetch(q, (b, t - CHUNK, h, j))
                    prefetch(k, (b, t - CHUNK, h, j))
                    prefetch(checkpoints, (b, h, chunk - 1, s, c, 0))
                    d_update = zeros()
                    for i in range(key_width):
                        d_row = load(d_strip, (i, 0)) + queries[c, i] * d_read
                        store(d_strip, (i, 0), d_row)
                        d_update += keys[c, i] * d_row

                    update, d_error = beta[b, t, h] * error, beta[b, t, h] * d_update
                    d_recalled = -kept * d_error
                    d_log_decay = zeros()
                    for i in range(key_width):
                        row, d_row = load(before, (c, i, 0)), load(d_strip, (i, 0))
                        d_keys[c, i] += total(d_row * update + row * d_recalled)
                        d_row = kept * d_row + keys[c, i] * d_recalled
                        store(d_strip, (i, 0), d_row)
                        d_log_decay += d_row * row
                    store(d_v, (b, t, h, j), d_error)
                    d_beta[b, h, t] += total(d_update * error)
                    d_g[b, h, t] += total(d_log_decay)

                for i in range(key_width):
                    store(d_state, (b, h, s, i, 0), load(d_strip, (i, 0)))
            _scatter(d_q, b, start, count, h, normalize, queries, query_factors, d_queries)
            _scatter(d_k, b, start, count, h, normalize, keys, key_factors, d_keys)
    swap_float_mode(mode)


@inlined
def _gather(
    x: Array, b: int, start: int, count: int, h: int, normalize: bool, rows: Array, factors: Array
) -> None:
    """Copy a chunk of q or k to `rows`, times the `factors` that give unit length if asked."""
    for c in range(count):
        squares = zeros()
        for i in range(0, rows.shape[1], LANES):
            part = load(x, (b, start + c, h, i))
            squares += part * part
        factors[c] = 1 / np.sqrt(total(squares) + L2_EPSILON) if normalize else 1
    for c in range(count):
        for i in range(0, rows.shape[1], LANES):
            store(rows, (c, i), factors[c] * load(x, (b, start + c, h, i)))
            prefetch(x, (b, start + CHUNK + c, h, i))


@inlined
def _scatter(
    d_x: Array, b: int, start: int, count: int, h: int, normalize: bool,
    rows: Array, factors: Array, d_rows: Array,
) -> None:  # fmt: skip
    """The gradient of `_gather`. Normalising removes the part that lies along the row."""
    for c in range(count):
        products = zeros()
        for i in range(0, rows.shape[1], LANES):
            products += load(rows, (c, i)) * load(d_rows, (c, i))
        along = total(products) if normalize else np.float32(0)
        for i in range(0, rows.shape[1], LANES):
            across = load(d_rows, (c, i)) - along * load(rows, (c, i))
            store(d_x, (b, start + c, h, i), factors[c] * across)
