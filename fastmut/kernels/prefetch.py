"""A hint to the CPU that an element will be read soon."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line of a C-contiguous array's element. `offset` may lie past the end."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        element = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        to_read_into_l2_as_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(hint, [builder.bitcast(element, cgutils.voidptr_t), *to_read_into_l2_as_data])

    return types.void(array, types.intp), emit
