"""Making vectors, and moving them to and from C-ordered arrays.

An index counts elements from the start of the array's memory, whatever its shape, and is never
negative. ``NUMBA_BOUNDSCHECK=1`` checks these accesses like any other.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from fastmemo.kernels.simd.vector import LANE_INDEX, VectorType, broadcast, lane_indices

REGISTER_BYTES = 32
"""The width that `lanes` assumes on every processor, so that sums keep their order."""


def _is_constant(count: Any) -> bool:
    return isinstance(count, types.IntegerLiteral)


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype != types.boolean


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: Any) -> Any:
    """Emit the address of element ``index``, from which ``count`` elements will be touched."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_signed(">", count, count.type(0))):
            for end in (index, builder.add(index, builder.sub(count, count.type(1)))):
                cgutils.do_boundscheck(context, builder, end, fields.nitems)
    return builder.gep(fields.data, [index])


def _whole(context: Any, builder: Any, signature: Any, values: Any, vector: VectorType) -> Any:
    """Emit a pointer to the vector at ``array[index]``, the first two arguments."""
    count = context.get_constant(types.intp, vector.count)
    address = _address(context, builder, signature.args[0], values[0], values[1], count)
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


@intrinsic
def lanes(typing: Any, array: Any) -> Any:
    """How many of an array's elements fill a register, as a compile-time constant."""
    count = REGISTER_BYTES * 8 // array.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_constant(types.intp, count)

    return types.literal(count)(array), generate


@intrinsic(prefer_literal=True)
def splat(typing: Any, value: Any, count: Any) -> Any:
    """``count`` lanes that all hold the scalar ``value``."""
    if not _is_constant(count):
        return None
    vector = VectorType(types.unliteral(value), count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return broadcast(context, builder, values[0], value, vector)

    return vector(value, count), generate


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """The ``count`` elements from ``index`` on."""
    if not (_is_flat(array) and _is_constant(count)):
        return None
    vector = VectorType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _whole(context, builder, signature, values, vector)
        return builder.load(pointer, align=array.dtype.bitwidth // 8)

    return vector(array, types.intp, count), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to the elements from ``index`` on."""
    if not (_is_flat(array) and array.mutable and array.dtype == vector.dtype):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _whole(context, builder, signature, values, vector)
        builder.store(values[2], pointer, align=array.dtype.bitwidth // 8)

    return types.none(array, types.intp, vector), generate


@intrinsic
def load_partial(typing: Any, array: Any, index: Any, stop: Any, padding: Any) -> Any:
    """The elements from ``index`` up to ``stop``, and the vector ``padding`` in the other lanes."""
    if not (_is_flat(array) and array.dtype == padding.dtype):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, mask = _partial(context, builder, signature, values)
        return _call_masked(builder, "load", values[3].type, [pointer], [mask, values[3]])

    return padding(array, types.intp, types.intp, padding), generate


@intrinsic(prefer_literal=True)
def load_padded(typing: Any, array: Any, index: Any, stop: Any, padding: Any, count: Any) -> Any:
    """``count`` elements from ``index`` on, with the scalar ``padding`` for those from ``stop`` on.

    Where none is padded this is a plain load, which is faster than `load_partial`.
    """
    if not (_is_flat(array) and _is_constant(count)):
        return None
    vector = VectorType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        filler = broadcast(context, builder, values[3], padding, vector)
        result = cgutils.alloca_once(builder, filler.type)
        is_full = builder.icmp_signed("<=", builder.add(values[1], values[4]), values[2])
        with builder.if_else(is_full, likely=True) as (full, ragged):
            with full:
                pointer = _whole(context, builder, signature, values, vector)
                builder.store(builder.load(pointer, align=array.dtype.bitwidth // 8), result)
            with ragged:
                pointer, mask = _partial(context, builder, signature, [*values[:3], filler])
                lanes = _call_masked(builder, "load", filler.type, [pointer], [mask, filler])
                builder.store(lanes, result)
        return builder.load(result)

    return vector(array, types.intp, types.intp, padding, count), generate


@intrinsic
def store_partial(typing: Any, array: Any, index: Any, stop: Any, vector: Any) -> Any:
    """Write the lanes of a vector that fall between ``index`` and ``stop``."""
    if not (_is_flat(array) and array.mutable and array.dtype == vector.dtype):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, mask = _partial(context, builder, signature, values)
        _call_masked(builder, "store", values[3].type, [values[3], pointer], [mask])

    return types.none(array, types.intp, types.intp, vector), generate


def _partial(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Emit the pointer and the mask for the arguments ``(array, index, stop, vector)``."""
    array, index, stop, vector = values
    width = vector.type.count
    left = builder.sub(stop, index)
    count = builder.select(builder.icmp_signed("<", left, left.type(width)), left, left.type(width))
    address = _address(context, builder, signature.args[0], array, index, count)
    counts = broadcast(context, builder, count, types.intp, VectorType(types.int32, width))
    mask = builder.icmp_signed("<", lane_indices(range(width)), counts)
    return builder.bitcast(address, vector.type.as_pointer()), mask


def _call_masked(builder: Any, action: str, vector: Any, before: Any, after: Any) -> Any:
    """Emit ``llvm.masked.<action>``, whose alignment goes between the other operands."""
    operands = [*before, LANE_INDEX(1), *after]
    result = vector if action == "load" else ir.VoidType()
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.masked.{action}.v{vector.count}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), operands)


@intrinsic(prefer_literal=True)
def shuffle(typing: Any, a: Any, b: Any, order: Any) -> Any:
    """The lanes of ``a`` followed by ``b`` that ``order``, a tuple written in place, picks."""
    if a != b or not all(map(_is_constant, order)):
        return None
    picks = [index.literal_value for index in order]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.shuffle_vector(values[0], values[1], lane_indices(picks))

    return VectorType(a.dtype, len(picks))(a, b, order), generate


@intrinsic(prefer_literal=True)
def stack_array(typing: Any, length: Any, dtype: Any) -> Any:
    """An uninitialised 1-D array of constant length that lives until the kernel returns."""
    if not _is_constant(length):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(kind.dtype)
        with builder.goto_entry_block():
            data = builder.alloca(element, size=length.literal_value)
        data.align = 64
        size = context.get_constant(types.intp, context.get_abi_sizeof(element))
        shape = [context.get_constant(types.intp, length.literal_value)]
        array = context.make_array(kind)(context, builder)
        populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(length, dtype), generate
