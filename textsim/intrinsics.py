"""Portable LLVM operations that Numba has no spelling for."""

from typing import Any

from llvmlite import ir
from numba import extending, float64, int64, intp, uint8, uint64, void
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # Its own annotations count the typing context as an argument.
MASK_BYTES = 64
_INT, _LONG, _BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(0), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)(0))


def fetch(builder: Any, place: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
    load = builder.module.declare_intrinsic("llvm.prefetch.p0", (), signature)
    builder.call(load, [builder.bitcast(place, _BYTES), _INT(0), _INT(3), _INT(1)])  # read, data


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading an element into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        fetch(builder, address(context, builder, array, *values))

    return void(array, intp), generate


@intrinsic
def lowest_bit(_typing: Any, mask: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""
    return int64(uint64), lambda _c, builder, _s, values: builder.cttz(*values, cgutils.false_bit)


@intrinsic
def load_alone(_typing: Any, array: Any, index: Any) -> Any:
    """An element, in a way that keeps its loop from using gathers, which are often slower."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load_atomic(address(context, builder, array, *values), "monotonic", 8)

    return float64(array, uint64), generate


@intrinsic
def load_eight(_typing: Any, text: Any, at: Any) -> Any:
    """Eight bytes from any offset, as one number."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        place = address(context, builder, text, *values)
        return builder.load(builder.bitcast(place, _LONG.as_pointer()), align=1)

    return uint64(text, intp), generate


@intrinsic
def store_eight(_typing: Any, text: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        place = address(context, builder, text, *values[:2])
        builder.store(values[2], builder.bitcast(place, _LONG.as_pointer()), align=1)

    return void(text, intp, uint64), generate


@intrinsic
def bytes_between(_typing: Any, text: Any, at: Any, least: Any, greatest: Any) -> Any:
    """For MASK_BYTES bytes from `at`, a bit that is set where least <= byte <= greatest."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), MASK_BYTES).as_pointer()
        place = builder.bitcast(address(context, builder, text, *values[:2]), kind)
        low, high = (repeated(builder, value, MASK_BYTES) for value in values[2:])
        above = builder.sub(builder.load(place, align=1), low)
        return builder.bitcast(builder.icmp_unsigned("<=", above, builder.sub(high, low)), _LONG)

    return uint64(text, intp, uint8, uint8), generate
