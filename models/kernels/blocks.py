"""Small matrices for Numba, built from the vectors of `simd`, and worked on in registers.

A block is a float32 matrix of 16 by 16. Nothing here checks shapes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from statebench.models.kernels.launch import LANES
from statebench.models.kernels.simd import (
    FLOATS,
    FUSABLE,
    Definition,
    constant,
    primitive,
    spread,
    vector,
)


@primitive
def shaped(typing: Any, array: Any, *shape: Any) -> Definition:
    """A contiguous array's numbers in this shape, whose constants LLVM folds into the addresses.

    The view does not keep `array` alive, so it belongs in an `inlined` function that is given one.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return _view(context, builder, data, cgutils.unpack_tuple(builder, arguments[1]))

    lengths = types.StarArgUniTuple(types.intp, len(shape))
    return types.Array(types.float32, len(shape), "C")(array, lengths), emit


@primitive
def stacked(typing: Any, blocks: Any) -> Definition:
    """Contiguous blocks as one tall matrix, which is a view like `shaped`'s."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(blocks)(context, builder, arguments[0])
        side = cgutils.intp_t(LANES)
        rows = builder.mul(builder.extract_value(array.shape, 0), side)
        return _view(context, builder, array.data, [rows, side])

    return types.Array(types.float32, 2, "C")(blocks), emit


@primitive
def turned(typing: Any, matrix: Any) -> Definition:
    """`matrix.T` as such a view, for the left of a product. Numba's own hides the shape."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        for field in ("shape", "strides"):
            sides = cgutils.unpack_tuple(builder, getattr(array, field))
            setattr(array, field, cgutils.pack_array(builder, sides[::-1]))
        return array._getvalue()

    return matrix.copy(layout="A")(matrix), emit


@primitive
def multiply(typing: Any, out: Any, left: Any, right: Any) -> Definition:
    """`out = left @ right`, for rows in multiples of 8, and 16 columns.

    If `left` and `right` are stacks of matrices, it is the sum of their products.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right = _matrices(context, builder, signature, arguments)
        _emit_product(out, left, right, lambda row: constant(0))

    return types.none(out, left, right), emit


@primitive
def multiply_onto(typing: Any, out: Any, left: Any, right: Any, kept: Any) -> Definition:
    """`out = kept * out + left @ right`, with the shapes of `multiply`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right = _matrices(context, builder, signature, arguments)
        kept = spread(builder, arguments[3])
        _emit_product(out, left, right, lambda row: builder.fmul(kept, out.load(row)))

    return types.none(out, left, right, types.float32), emit


@primitive
def transpose(typing: Any, out: Any, block: Any) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, block = _matrices(context, builder, signature, arguments)
        rows = [block.load(row) for row in range(LANES)]
        for _ in range(LANES.bit_length() - 1):
            even, odd = zip(*_unzipped(builder, rows), strict=True)
            rows = [*even, *odd]
        for number, row in enumerate(rows):
            out.store(number, row)

    return types.none(out, block), emit


@primitive
def row_totals(typing: Any, block: Any) -> Definition:
    """The sum of each row, as one vector. It costs as much as five calls of `total`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (block,) = _matrices(context, builder, signature, arguments)
        rows = [block.load(row) for row in range(LANES)]
        while len(rows) > 1:
            rows = [builder.fadd(*halves) for halves in _unzipped(builder, rows)]
        return rows[0]

    return vector(block), emit


def _solver(order: range) -> Callable[..., Any]:
    def solve(typing: Any, triangle: Any, block: Any) -> Definition:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            triangle, block = _matrices(context, builder, signature, arguments)
            rows = {row: block.load(row) for row in order}
            for done in order:
                block.store(done, known := rows.pop(done))
                for row in rows:
                    part = builder.fmul(triangle.spread(row, done), known, flags=FUSABLE)
                    rows[row] = builder.fsub(rows[row], part, flags=FUSABLE)

        return types.none(triangle, block), emit

    return primitive(solve)


#: Each replaces `block` by x, where (I + triangle) x = block. It reads one side of the diagonal.
solve_lower, solve_upper = _solver(range(LANES)), _solver(range(LANES)[::-1])


class _Matrix:
    """Emits the reads and writes of one matrix, or of a stack of them."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        if kind.dtype != types.float32 or kind.ndim not in (2, 3):
            raise TypeError(f"{kind} is not a float32 matrix")
        self.context, self.builder, self._kind = context, builder, kind
        self._array = context.make_array(kind)(context, builder, value)
        shape = [cgutils.intp_t(1), *cgutils.unpack_tuple(builder, self._array.shape)]
        self.layers, self.rows, self.columns = shape[-3:]

    def spread(self, row: Any, column: Any, layer: Any = 0) -> Any:
        return spread(self.builder, self.builder.load(self._pointer(layer, row, column)))

    def load(self, row: Any, layer: Any = 0) -> Any:
        return self.builder.load(self._row_pointer(layer, row), align=4, typ=FLOATS)

    def store(self, row: Any, value: Any) -> None:
        self.builder.store(value, self._row_pointer(0, row), align=4)

    def _row_pointer(self, layer: Any, row: Any) -> Any:
        return self.builder.bitcast(self._pointer(layer, row, 0), FLOATS.as_pointer())

    def _pointer(self, *index: Any) -> Any:
        kind = self._kind
        parts = [cgutils.intp_t(x) if isinstance(x, int) else x for x in index[-kind.ndim :]]
        return cgutils.get_item_pointer(self.context, self.builder, kind, self._array, parts)


def _matrices(context: Any, builder: Any, signature: Any, arguments: Any) -> list[_Matrix]:
    pairs = zip(signature.args, arguments, strict=True)
    return [_Matrix(context, builder, *pair) for pair in pairs if isinstance(pair[0], types.Array)]


def _view(context: Any, builder: Any, data: Any, shape: list[Any]) -> Any:
    strides = [cgutils.intp_t(4)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(types.Array(types.float32, len(shape), "C"))(context, builder)
    layout = {"shape": shape, "strides": strides, "itemsize": strides[-1]}
    context.populate_array(view, data=data, meminfo=None, **layout)
    return view._getvalue()


def _emit_product(out: _Matrix, left: _Matrix, right: _Matrix, start: Callable[..., Any]) -> None:
    builder = out.builder
    # Enough sums at once to hide the latency of each, and few enough to stay in registers.
    tall = 8 if "+avx512f" in out.context.codegen().magic_tuple()[2] else 4
    sums = [cgutils.alloca_once(builder, FLOATS) for _ in range(tall)]
    with _steps(builder, out.rows, tall) as top:
        rows = [(builder.add(top, top.type(n)), each) for n, each in enumerate(sums)]
        for row, each in rows:
            builder.store(start(row), each)
        with _steps(builder, left.layers, 1) as layer, _steps(builder, left.columns, 1) as inner:
            shared = right.load(inner, layer)
            for row, each in rows:
                part = builder.fmul(left.spread(row, inner, layer), shared, flags=FUSABLE)
                builder.store(builder.fadd(builder.load(each), part, flags=FUSABLE), each)
        for row, each in rows:
            out.store(row, builder.load(each))


@contextmanager
def _steps(builder: Any, stop: Any, step: int) -> Iterator[Any]:
    with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(step)) as (index, _):
        yield index


def _unzipped(builder: Any, rows: list[Any]) -> list[tuple[Any, ...]]:
    """For each two neighbouring vectors, the even lanes of both and the odd lanes of both."""
    kind = ir.VectorType(ir.IntType(32), LANES)
    masks = [ir.Constant(kind, list(range(first, 2 * LANES, 2))) for first in (0, 1)]
    pairs = zip(rows[::2], rows[1::2], strict=True)
    return [tuple(builder.shuffle_vector(*pair, mask) for mask in masks) for pair in pairs]
