"""What lets one piece of code work on the floats of one series, or on vectors for several."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from fastmemo.kernels.polynomial.points import LANES
from fastmemo.kernels.simd import VectorType


@intrinsic
def filled(typing: Any, shape: Any, item: Any) -> Any:
    """An array of copies of a float or a vector. It is on the stack, so keep it out of loops."""
    kind = types.Array(item, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(item)
        lengths = cgutils.unpack_tuple(builder, values[0])
        count, strides = context.get_constant(types.intp, 1), list[Any]()
        size = context.get_constant(types.intp, context.get_abi_sizeof(element))
        for length in reversed(lengths):
            strides.insert(0, builder.mul(count, size))
            count = builder.mul(count, length)
        data = builder.alloca(element, size=count)
        with cgutils.for_range(builder, count) as loop:
            builder.store(values[1], builder.gep(data, [loop.index]))
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, lengths, strides, size, meminfo=None)
        return array._getvalue()

    return kind(types.UniTuple(types.intp, len(shape)), item), generate


@intrinsic
def as_vectors(typing: Any, array: Any) -> Any:
    """A view of a C-ordered array of floats, whose last axis becomes the lanes of its items."""
    kind = types.Array(VectorType(array.dtype, LANES), array.ndim - 1, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = context.make_array(array)(context, builder, values[0])
        view = context.make_array(kind)(context, builder)
        shape, strides = (
            cgutils.unpack_tuple(builder, each)[:-1] for each in (floats.shape, floats.strides)
        )
        data = builder.bitcast(floats.data, view.data.type)
        populate_array(view, data, shape, strides, strides[-1], meminfo=None)
        return view._getvalue()

    return kind(array), generate


@intrinsic
def zero_like(typing: Any, item: Any) -> Any:
    """Zero, as a float or as a vector."""
    return item(item), lambda context, builder, signature, values: values[0].type(None)


@intrinsic
def anywhere(typing: Any, condition: Any) -> Any:
    """Whether a boolean holds, or a mask does in any lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(getattr(condition, "count", 1)))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(condition), generate
