"""Processor instructions that numba has no words for."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def add_products(_context: Any, sums: Any, row: Any, left: Any, right: Any) -> Any:
    """sums[row] += left * right on tuples of float32, as one vector instruction.

    numba vectorises only loops, and would spend a load and a store on each element.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), left.count)

        def pack(elements: Any) -> Any:
            packed = vector(None)
            for n in range(left.count):
                element = builder.extract_value(elements, n)
                packed = builder.insert_element(packed, element, ir.IntType(32)(n))
            return packed

        data = context.make_array(sums)(context, builder, arguments[0]).data
        index = context.cast(builder, arguments[1], row, types.intp)
        place = builder.gep(builder.bitcast(data, vector.as_pointer()), [index])
        products = builder.fmul(pack(arguments[2]), pack(arguments[3]))
        builder.store(builder.fadd(builder.load(place, align=4), products), place, align=4)

    return types.void(sums, row, left, right), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start loading array.flat[index] into the cache. An index out of bounds does no harm."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        flag = ir.IntType(32)
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        prefetch = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        to_read, into_all_levels, as_data = flag(0), flag(3), flag(1)
        address = builder.bitcast(place, cgutils.voidptr_t)
        builder.call(prefetch, [address, to_read, into_all_levels, as_data])

    return types.void(array, index), generate
