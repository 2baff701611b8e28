"""An argument type under which any NumPy array reaches a kernel as the memory that it spans.

One kernel then serves every shape and layout, and a call makes no views, which would cost more than
the work on a small array.
"""

from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

_SIZES = cgutils.intp_t.as_pointer()
_HEAD = ir.ArrayType(cgutils.int8_t, object.__basicsize__)
_NDARRAY = ir.LiteralStructType([_HEAD, cgutils.voidptr_t, cgutils.int32_t, _SIZES, _SIZES])
"""The start of ``PyArrayObject``, which NumPy's ABI fixes: data, ndim, shape and strides."""


class Flat(types.Array):
    """A vector from an array's lowest address to its highest. Nothing about it is checked."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(from_dtype(dtype), 1, "C", name=f"flat({dtype})")


register_model(Flat)(models.ArrayModel)


@unbox(Flat)
def _unbox(kind: Flat, value: Any, c: Any) -> Any:
    builder, zero = c.builder, cgutils.intp_t(0)
    fields = builder.load(builder.bitcast(value, _NDARRAY.as_pointer()))
    data, ndim, shape, strides = (builder.extract_value(fields, i) for i in range(1, 5))
    low, high = cgutils.alloca_once_value(builder, zero), cgutils.alloca_once_value(builder, zero)
    with cgutils.for_range(builder, ndim) as axis:
        side, stride = (builder.load(builder.gep(each, [axis.index])) for each in (shape, strides))
        reach = builder.mul(builder.sub(side, zero.type(1)), stride)
        end = builder.select(builder.icmp_signed("<", reach, zero), low, high)
        builder.store(builder.add(builder.load(end), reach), end)
    array = c.context.make_array(kind)(c.context, builder)
    start = builder.bitcast(builder.gep(data, [builder.load(low)]), array.data.type)
    size = zero.type(kind.dtype.bitwidth // 8)
    last = builder.sdiv(builder.sub(builder.load(high), builder.load(low)), size)
    length = builder.add(last, zero.type(1))
    populate_array(array, data=start, shape=[length], strides=[size], itemsize=size, meminfo=None)
    return NativeValue(array._getvalue())
