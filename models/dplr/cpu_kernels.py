"""The recurrence and its gradient in Numba, token by token. One job is one head of one sequence.

The columns of the state do not interact, so both kernels take a strip of 16 at a time. Forward, a
vector is a row of the strip, and nothing is summed across its lanes. Backward, five of the six
gradients are sums over columns, so there a vector runs down a column instead. That pass replays
each chunk from the state that the forward one kept.

Shapes: N chunks of up to C tokens; S = V / 16 strips; the rest as in the package's docstring.
Indices: n sequence, h head, t token, c token within its chunk, s strip, i row, j column.
"""

from statebench.models.kernels.launch import AHEAD, LANES, Array, Kernel, inlined
from statebench.models.kernels.simd import (
    FLUSH_DENORMALS,
    add_to,
    load,
    prefetch,
    scratch,
    store,
    swap_float_mode,
    total,
    zeros,
)

CHUNK = 16
#: A chunk's inputs of width K lie in one array, in this order, and so do their gradients.
Q, K, A, B, D = range(5)
#: Likewise for those of width V.
VALUE, RECALLED, D_READ = range(3)


@Kernel
def forward(
    first: int, last: int,
    q: Array, k: Array, v: Array, a: Array, b: Array, d: Array, scale: float,
    state: Array,  # [B, H, S, K, 16]: the initial state, replaced by the final one
    output: Array,  # [B, T, H, V]
    checkpoints: Array,  # [B, H, N, S, K, 16]: the state before each chunk; empty if not wanted
    recalls: Array,  # [B, T, H, V]: what `a` read; empty if not wanted
) -> None:  # fmt: skip
    _, length, heads, key_width = q.shape
    training = checkpoints.size > 0
    x = scratch(5, CHUNK + 1, key_width)  # the last token also looks one ahead
    strip = scratch(key_width, LANES)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        n, h = divmod(job, heads)
        for start in range(0, length, CHUNK):
            count = min(CHUNK, length - start)
            _gather_five(q, k, a, b, d, n, start, count, h, x)
            for s in range(state.shape[2]):
                j = s * LANES
                recalled = zeros()
                for i in range(key_width):
                    row = load(state, (n, h, s, i, 0))
                    store(strip, (i, 0), row)
                    recalled += x[A, 0, i] * row
                    if training:
                        store(checkpoints, (n, h, start // CHUNK, s, i, 0), row)
                for c in range(count):
                    t = start + c
                    value, moved = load(v, (n, t, h, j)), recalled
                    _prefetch_five(q, k, a, b, d, (n, t + CHUNK, h, j))
                    prefetch(v, (n, t + CHUNK, h, j))
                    prefetch(output, (n, t + AHEAD, h, j))
                    prefetch(recalls, (n, t + AHEAD, h, j))
                    # One sweep writes, reads for this token and recalls for the next.
                    read, recalled = zeros(), zeros()
                    for i in range(key_width):
                        row = x[K, c, i] * value + x[D, c, i] * load(strip, (i, 0))
                        row += x[B, c, i] * moved
                        store(strip, (i, 0), row)
                        read += x[Q, c, i] * row
                        recalled += x[A, c + 1, i] * row
                    store(output, (n, t, h, j), scale * read)
                    if training:
                        store(recalls, (n, t, h, j), moved)
                for i in range(key_width):
                    store(state, (n, h, s, i, 0), load(strip, (i, 0)))
    swap_float_mode(mode)


@Kernel
def backward(
    first: int, last: int,
    q: Array, k: Array, v: Array, a: Array, b: Array, d: Array, scale: float,
    checkpoints: Array, recalls: Array, d_output: Array,
    d_state: Array,  # [B, H, V, K]: the final state's gradient, replaced by the initial one's
    d_q: Array, d_k: Array, d_v: Array, d_a: Array, d_b: Array, d_d: Array,
) -> None:  # fmt: skip
    _, length, heads, key_width = q.shape
    x = scratch(5, CHUNK, key_width)
    d_x = scratch(*x.shape)
    y = scratch(3, CHUNK, LANES)
    before = scratch(CHUNK + 1, LANES, key_width)  # the strip before each token
    d_strip = scratch(LANES, key_width)
    d_y = scratch(2, LANES)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for job in range(first, last):
        n, h = divmod(job, heads)
        for chunk in range(checkpoints.shape[2] - 1, -1, -1):
            start = chunk * CHUNK
            count = min(CHUNK, length - start)
            _gather_five(q, k, a, b, d, n, start, count, h, x)
            d_x.fill(0)
            for s in range(checkpoints.shape[3]):
                left = s * LANES
                for c in range(count):
                    at = (n, start + c, h, left)
                    store(y, (VALUE, c, 0), load(v, at))
                    store(y, (RECALLED, c, 0), load(recalls, at))
                    store(y, (D_READ, c, 0), scale * load(d_output, at))
                for j in range(LANES):
                    for i in range(key_width):
                        before[0, j, i] = checkpoints[n, h, chunk, s, i, j]
                    for i in range(0, key_width, LANES):
                        store(d_strip, (j, i), load(d_state, (n, h, left + j, i)))
                for c in range(count):
                    _prefetch_five(d_q, d_k, d_a, d_b, d_d, (n, start + c, h, left))
                    prefetch(d_v, (n, start + c, h, left))
                    _replay(x, y, c, before, d_x)
                for c in range(count - 1, -1, -1):
                    earlier = (n, start + c - CHUNK, h, left)
                    _prefetch_five(q, k, a, b, d, earlier)
                    prefetch(v, earlier)
                    prefetch(recalls, earlier)
                    prefetch(d_output, earlier)
                    prefetch(checkpoints, (n, h, chunk - 1, s, c, 0))
                    _step_back(x, y, c, before, d_strip, d_x, d_y)
                    store(d_v, (n, start + c, h, left), load(d_y, (VALUE, 0)))
                for j in range(LANES):
                    for i in range(0, key_width, LANES):
                        store(d_state, (n, h, left + j, i), load(d_strip, (j, i)))
            for c in range(count):
                for i in range(0, key_width, LANES):
                    at = (n, start + c, h, i)
                    store(d_q, at, load(d_x, (Q, c, i)))
                    store(d_k, at, load(d_x, (K, c, i)))
                    store(d_a, at, load(d_x, (A, c, i)))
                    store(d_b, at, load(d_x, (B, c, i)))
                    store(d_d, at, load(d_x, (D, c, i)))
    swap_float_mode(mode)


@inlined
def _gather_five(
    q: Array, k: Array, a: Array, b: Array, d: Array,
    n: int, start: int, count: int, h: int, x: Array,
) -> None:  # fmt: skip
    for c in range(count):
        for i in range(0, x.shape[2], LANES):
            at = (n, start + c, h, i)
            store(x, (Q, c, i), load(q, at))
            store(x, (K, c, i), load(k, at))
            store(x, (A, c, i), load(a, at))
            store(x, (B, c, i), load(b, at))
            store(x, (D, c, i), load(d, at))


@inlined
def _prefetch_five(q: Array, k: Array, a: Array, b: Array, d: Array, at: tuple[int, ...]) -> None:
    """One head's tokens lie too far apart for the processor to foresee them."""
    prefetch(q, at)
    prefetch(k, at)
    prefetch(a, at)
    prefetch(b, at)
    prefetch(d, at)


@inlined
def _replay(x: Array, y: Array, c: int, before: Array, d_x: Array) -> None:
    """The strip after token c, and what it adds to the query's gradient."""
    for i in range(0, x.shape[2], LANES):
        key, write, kept = load(x, (K, c, i)), load(x, (B, c, i)), load(x, (D, c, i))
        d_query = zeros()
        for j in range(LANES):
            column = key * y[VALUE, c, j] + kept * load(before, (c, j, i))
            column += write * y[RECALLED, c, j]
            store(before, (c + 1, j, i), column)
            d_query += column * y[D_READ, c, j]
        add_to(d_x, (Q, c, i), d_query)


@inlined
def _step_back(
    x: Array, y: Array, c: int, before: Array, d_strip: Array, d_x: Array, d_y: Array
) -> None:
    """Take the strip's gradient from after token c to before it."""
    for j in range(LANES):
        d_value, d_recalled = zeros(), zeros()
        for i in range(0, x.shape[2], LANES):
            d_column = load(d_strip, (j, i)) + load(x, (Q, c, i)) * y[D_READ, c, j]
            store(d_strip, (j, i), d_column)
            d_value += load(x, (K, c, i)) * d_column
            d_recalled += load(x, (B, c, i)) * d_column
        d_y[VALUE, j], d_y[RECALLED, j] = total(d_value), total(d_recalled)
    for i in range(0, x.shape[2], LANES):
        read, kept = load(x, (A, c, i)), load(x, (D, c, i))
        d_key, d_read, d_write, d_kept = zeros(), zeros(), zeros(), zeros()
        for j in range(LANES):
            column, d_column = load(before, (c, j, i)), load(d_strip, (j, i))
            d_key += d_column * y[VALUE, c, j]
            d_write += d_column * y[RECALLED, c, j]
            d_read += column * d_y[RECALLED, j]
            d_kept += column * d_column
            store(d_strip, (j, i), kept * d_column + read * d_y[RECALLED, j])
        add_to(d_x, (K, c, i), d_key)
        add_to(d_x, (A, c, i), d_read)
        add_to(d_x, (B, c, i), d_write)
        add_to(d_x, (D, c, i), d_kept)
