"""The screen's vector instructions, in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import intp, uint16, uint64, void
from numba.core import cgutils

from textsim.intrinsics import address, fetch, intrinsic, repeated

LINE = 64  # positions in a line of the cache, where a dense row has two to a cell
STRIP = 3 * LINE  # positions whose sums stay in registers
_SHORT, _INT = ir.IntType(16), ir.IntType(32)
_CELLS = LINE // 2


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", left, right), left, right)


def _summer(positions: int, is_capped: bool) -> Any:
    @intrinsic
    def add(
        _typing: Any, cells: Any, steps: Any, first: Any, ahead: Any, sums: Any, way: Any
    ) -> Any:
        """Over steps of (row's first cell, factor, cap), sum the levels * factor >> 8.

        That is added `way` times to the sums for the positions from `first`.
        Unless `is_capped`, a low byte's sum also adds a 256th of itself to its high byte's.
        The levels from position `ahead` are fetched for a later call.
        """

        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            narrow, wide = ir.VectorType(_SHORT, _CELLS), ir.VectorType(_INT, _CELLS)
            index, pointer = values[2].type, narrow.as_pointer()
            target = builder.bitcast(address(context, builder, sums, values[4], values[2]), pointer)
            places = [builder.gep(target, [index(half)]) for half in range(positions // _CELLS)]
            ways = repeated(builder, builder.trunc(values[5], _SHORT), _CELLS)
            totals = [
                cgutils.alloca_once_value(builder, builder.mul(builder.load(place, align=2), ways))
                for place in places
            ]
            count = builder.extract_value(
                context.make_array(steps)(context, builder, values[1]).shape, 0
            )
            with cgutils.for_range(builder, count) as loop:
                step = address(
                    context, builder, steps, values[1], builder.mul(loop.index, index(3))
                )
                row, factor, cap = (builder.load(builder.gep(step, [index(n)])) for n in range(3))
                factors, caps = (
                    repeated(builder, builder.trunc(value, _SHORT), _CELLS)
                    for value in (factor, cap)
                )
                row = address(context, builder, cells, values[0], row)
                now, later = (
                    builder.bitcast(builder.gep(row, [builder.lshr(at, index(1))]), pointer)
                    for at in values[2:4]
                )
                for line in range(positions // LINE):
                    fetch(builder, builder.gep(later, [index(line)]))
                    loaded = builder.load(builder.gep(now, [index(line)]), align=2)
                    high = builder.and_(loaded, narrow(0xFF00)) if is_capped else loaded
                    halves = high, builder.shl(loaded, narrow(8))
                    for total, levels in zip(totals[2 * line :], halves, strict=False):
                        parts = builder.mul(builder.zext(levels, wide), builder.zext(factors, wide))
                        parts = builder.trunc(builder.lshr(parts, wide(16)), narrow)
                        parts = _smaller(builder, parts, caps) if is_capped else parts
                        builder.store(builder.add(builder.load(total), parts), total)
            for place, total in zip(places, totals, strict=True):
                builder.store(builder.mul(builder.load(total), ways), place, align=2)

        return void(cells, steps, intp, intp, sums, intp), generate

    return add


sum_strip, sum_capped_strip = _summer(STRIP, False), _summer(STRIP, True)
sum_line, sum_capped_line = _summer(LINE, False), _summer(LINE, True)


@intrinsic
def reaching(_typing: Any, values: Any, floors: Any, first: Any, cap: Any) -> Any:
    """For LINE places from `first`, a bit that is set where value >= min(floor, cap)."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = ir.VectorType(_SHORT, LINE).as_pointer()
        found, needed = (
            builder.load(
                builder.bitcast(address(context, builder, kind, array, arguments[2]), pointer),
                align=2,
            )
            for kind, array in zip((values, floors), arguments, strict=False)
        )
        needed = _smaller(builder, needed, repeated(builder, arguments[3], LINE))
        passed = builder.icmp_unsigned(">=", found, needed)
        return builder.bitcast(passed, ir.IntType(LINE))

    return uint64(values, floors, intp, uint16), generate
