"""Runs of floats that a loop holds in vector registers.

Left to itself, LLVM keeps a running sum of rows in memory, since it cannot know their length. A
`Lanes` value has a fixed length, and LLVM maps it to whatever registers the processor has. Arrays
here are 2-D, float32 and contiguous, and no index is checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDE, MEDIUM, NARROW = 64, 16, 8

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLAGS = ("contract", "reassoc", "nsz")
_FLOATS_A_CACHE_LINE = 16


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width, self.vector = width, ir.VectorType(_FLOAT, width)
        super().__init__(f"Lanes({width})")

    def __reduce__(self) -> Any:
        return Lanes, (self.width,)


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def _repeated(builder: Any, value: Any, width: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, width), None)
    first = builder.insert_element(blank, value, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT32, width), None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **flags)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the second argument, an array, at the row and column that follow it."""
    array = context.make_array(signature.args[1])(context, builder, arguments[1])
    row, column = (
        context.cast(builder, arguments[n], signature.args[n], types.int64) for n in (2, 3)
    )
    start = builder.mul(row, builder.extract_value(array.shape, 1))
    return builder.gep(array.data, [builder.add(start, column)])


def _access(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """A pointer, whether the last argument counts every lane, and the mask of those it counts."""
    lanes, address = signature.args[0], _address(context, builder, signature, arguments)
    count = context.cast(builder, arguments[4], signature.args[4], types.int32)
    numbers = ir.Constant(ir.VectorType(_INT32, lanes.width), list(range(lanes.width)))
    return (
        builder.bitcast(address, lanes.vector.as_pointer()),
        builder.icmp_signed(">=", count, _INT32(lanes.width)),
        builder.icmp_signed("<", numbers, _repeated(builder, count, lanes.width)),
    )


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    lanes = Lanes(width.literal_value)
    return lanes(width), lambda *_: ir.Constant(lanes.vector, None)


@intrinsic
def load(_: Any, zero: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """`array[row, column:]`, as wide as `zero`, which fills the lanes past `count`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, is_whole, mask = _access(context, builder, signature, arguments)
        slot, name = cgutils.alloca_once(builder, zero.vector), f"llvm.masked.load.v{zero.width}f32"
        # Arm has no masked loads, and would take every lane by itself.
        with builder.if_else(is_whole) as (whole, part):
            with whole:
                builder.store(builder.load(pointer, align=4), slot)
            with part:
                masked = pointer, _INT32(4), mask, arguments[0]
                builder.store(_call(builder, name, zero.vector, *masked), slot)
        return builder.load(slot)

    return zero(zero, array, row, column, count), generate


@intrinsic
def store(_: Any, values: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """The first `count` lanes, to `array[row, column:]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, is_whole, mask = _access(context, builder, signature, arguments)
        with builder.if_else(is_whole) as (whole, part):
            with whole:
                builder.store(arguments[0], pointer, align=4)
            with part:
                name = f"llvm.masked.store.v{values.width}f32"
                _call(builder, name, ir.VoidType(), arguments[0], pointer, _INT32(4), mask)

    return types.void(values, array, row, column, count), generate


@intrinsic
def prefetch(_: Any, like: Any, array: Any, row: Any, column: Any) -> Any:
    """Start fetching what a later `load` will read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        for offset in range(0, like.width, _FLOATS_A_CACHE_LINE):
            line = builder.bitcast(builder.gep(address, [_INT64(offset)]), cgutils.voidptr_t)
            # For reading, into every level of the data cache.
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, *map(_INT32, (0, 3, 1)))

    return types.void(like, array, row, column), generate


@intrinsic
def total(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{values.width}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), arguments[0], fastmath=_FLAGS)

    return types.float32(values), generate


def _picked(builder: Any, values: Any, places: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(places)), places)
    return builder.shuffle_vector(values, values, mask)


@intrinsic
def stretched(_: Any, values: Any) -> Any:
    """Narrow lanes as wide ones, with each number eight times."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _picked(builder, arguments[0], [lane // NARROW for lane in range(WIDE)])

    return Lanes(WIDE)(values), generate


@intrinsic
def folded(_: Any, values: Any) -> Any:
    """Wide lanes as narrow ones, each the sum of eight."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while (width := sums.type.count) > NARROW:
            halves = (_picked(builder, sums, list(range(first, width, 2))) for first in (0, 1))
            sums = builder.fadd(*halves, flags=_FLAGS)
        return sums

    return Lanes(NARROW)(values), generate


@intrinsic
def where_above(_: Any, x: Any, y: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where x > y or either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", *arguments[:2]), *arguments[2:])

    return x(x, y, chosen, otherwise), generate


@intrinsic
def bits(_: Any, like: Any, number: Any) -> Any:
    """The bits of an int32 in every lane, to be chosen among and stored."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, builder.bitcast(arguments[1], _FLOAT), like.width)

    return like(like, types.int32), generate


def _define(function: Any, instruction: str) -> None:
    """Between two runs, or a run and a float32."""

    @type_callable(function)
    def result(_: Any) -> Any:
        return lambda x, y: x if isinstance(x, Lanes) and y in (x, types.float32) else None

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Float)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y = arguments
        y = _repeated(builder, y, x.type.count) if y.type == _FLOAT else y
        return getattr(builder, instruction)(x, y, flags=_FLAGS)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
