"""A vector of 16 floats for Numba, whose own vectoriser gives up on loops as short as ours.

In a compiled function, `load` gives a vector, `+ - * /` combine it with vectors and scalars, and
`store` writes it back. LLVM maps it to the machine: two AVX2 registers, or four on Arm. Nothing
here checks bounds.
"""

import math
import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from statebench.models.kernels.launch import LANES, Array, allocating, inlined

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
FUSABLE = ("contract",)  # lets a product and a sum become one instruction, and reorders nothing

Vector = Any  # for annotations; `vector` is the type that Numba infers
VectorType: Any = type("VectorType", (types.Type,), {"__module__": __name__})
vector = VectorType("vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))

Definition = tuple[Any, Callable[..., Any]]  # a signature, and the function that emits its code
primitive: Callable[[Callable[..., Definition]], Callable[..., Any]] = intrinsic


@primitive
def load(typing: Any, array: Any, index: Any) -> Definition:
    """The vector that starts at `array[index]` and runs along the last axis."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=FLOATS)

    return vector(array, index), emit


@primitive
def store(typing: Any, array: Any, index: Any, value: Any) -> Definition:
    """Write a vector where `load` would read it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, index, vector), emit


@primitive
def prefetch(typing: Any, array: Any, index: Any) -> Definition:
    """Start to bring a vector into the cache. An index outside the array does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, into every level, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.none(array, index), emit


@primitive
def zeros(typing: Any) -> Definition:
    return vector(), lambda *_: constant(0)


@primitive
def total(typing: Any, value: Any) -> Definition:
    """The sum of the lanes, added in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _fold(builder, arguments[0], builder.fadd)

    return types.float32(vector), emit


@primitive
def largest(typing: Any, value: Any) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        return _fold(builder, arguments[0], larger)

    return types.float32(vector), emit


@primitive
def sigmoid(typing: Any, value: Any) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = constant(1)
        return builder.fdiv(one, builder.fadd(one, _exp(builder, builder.fneg(arguments[0]))))

    return vector(vector), emit


@primitive
def multiply_add(typing: Any, factor: Any, value: Any, addend: Any) -> Definition:
    """With a scalar `factor`. Of `a * b + c * d`, LLVM would fuse either product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v16f32")
        return builder.call(function, [spread(builder, arguments[0]), *arguments[1:]])

    return vector(types.float32, vector, vector), emit


@primitive
def exp(typing: Any, value: Any) -> Definition:
    return vector(vector), lambda context, builder, signature, arguments: _exp(builder, *arguments)


@primitive
def square_root(typing: Any, value: Any) -> Definition:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v16f32")
        return builder.call(function, arguments)

    return vector(vector), emit


@primitive
def if_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Definition:
    """Lane by lane, `then if left > right else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return vector(vector, vector, vector, vector), emit


@allocating
def scratch(*shape: int) -> Array:
    """Zeros that start on a cache line. In half of Numba's own arrays, every vector spans two."""
    size = 1
    for length in shape:
        size *= length
    numbers = np.zeros(size + LANES, np.float32)
    skipped = -np.intp(numbers.ctypes.data) // 4 % LANES
    return numbers[skipped : skipped + size].reshape(shape)


@inlined
def add_to(array: Array, index: tuple[int, ...], value: Vector) -> None:
    store(array, index, load(array, index) + value)


@inlined
def silu(x: Vector) -> Vector:
    return x * sigmoid(x)


@inlined
def silu_slope(x: Vector) -> Vector:
    opening = sigmoid(x)
    return opening + x * opening * (1 - opening)


@primitive
def swap_float_mode(typing: Any, mode: Any) -> Definition:
    """Set this thread's x86 control register and return its old value; a no-op elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return arguments[0]
        old, new = (cgutils.alloca_once_value(builder, arguments[0]) for _ in range(2))
        kind = ir.FunctionType(ir.VoidType(), [old.type])
        for name, slot in (("llvm.x86.sse.stmxcsr", old), ("llvm.x86.sse.ldmxcsr", new)):
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [slot])
        return builder.load(old)

    return types.uint32(types.uint32), emit


#: The default mode, except that numbers below 1e-38 count as zero. Many x86 processors are a
#: hundred times slower on such numbers, and a decaying state passes through them.
FLUSH_DENORMALS = 0x9FC0


def _exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2^n exp(r), with |r| <= ln(2) / 2 small enough for a short Taylor series."""

    def fused(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=FUSABLE), c, flags=FUSABLE)

    for beyond, limit in ((">", constant(80)), ("<", constant(-80))):  # NaN passes through
        x = builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)
    # Adding 1.5 * 2^23 rounds to an integer, which is left in the low bits with the exponent bias.
    rounder = constant(1.5 * 2**23 + 127)
    biased = fused(x, constant(1 / math.log(2)), rounder)
    n = builder.fsub(biased, rounder)
    power = builder.shl(builder.bitcast(biased, INTEGERS), ir.Constant(INTEGERS, [23] * LANES))

    coarse = 355 / 512  # ln(2) in so few bits that its product with n is exact
    r = fused(n, constant(coarse - math.log(2)), fused(n, constant(-coarse), x))
    series = constant(1 / math.factorial(6))
    for degree in reversed(range(6)):
        series = fused(series, r, constant(1 / math.factorial(degree)))
    return builder.fmul(series, builder.bitcast(power, FLOATS))


def constant(value: float) -> Any:
    return ir.Constant(FLOATS, [float(value)] * LANES)


def spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(constant(0), scalar, ir.IntType(32)(0))
    return _pick(builder, first, [0] * LANES)


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := value.type.count // 2:
        value = combine(*(_pick(builder, value, list(range(at, at + half))) for at in (0, half)))
    return builder.extract_element(value, ir.IntType(32)(0))


def _pick(builder: Any, value: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(value, value, mask)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if array_type.dtype != types.float32 or len(index_type) != array_type.ndim:
        raise TypeError(f"cannot take a vector from {array_type} at {index_type}")
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, FLOATS.as_pointer())


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    """Teach Numba `function` on two vectors, or on a vector and a scalar in either order."""

    def result_type(left: Any, right: Any) -> Any:
        return vector if vector in (left, right) else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = []
        for value, kind in zip(arguments, signature.args, strict=True):
            if kind != vector:
                value = spread(builder, context.cast(builder, value, kind, types.float32))
            operands.append(value)
        return getattr(builder, instruction)(*operands, flags=FUSABLE)

    type_callable(function)(lambda typing: result_type)
    for pair in ((vector, vector), (vector, types.Number), (types.Number, vector)):
        lower_builtin(function, *pair)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
