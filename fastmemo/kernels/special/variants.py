"""Choices that an argument's type makes at compile time, so one source serves several kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic, overload

from fastmemo.kernels import simd


@intrinsic
def line_lanes(typing: Any, array: Any) -> Any:
    """The lanes of a sweep's vectors: a cache line's worth, as a compile-time constant."""
    count = 512 // array.dtype.bitwidth
    return types.literal(count)(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def if_given(typing: Any, argument: Any, value: Any) -> Any:
    """None if ``argument`` is None, and else ``value``. An ``if`` would give an optional type."""
    chosen = 0 if argument == types.none else 1
    operands = (argument, value)
    return operands[chosen](*operands), lambda context, builder, signature, values: values[chosen]


@intrinsic
def frozen(typing: Any, array: Any) -> Any:
    """The array, typed as read-only, so that a kernel for such input need not be compiled again."""
    return array.copy(readonly=True)(array), lambda context, builder, signature, values: values[0]


def per_lane(values: Any, offset: int) -> simd.Vector:
    """The vector at ``offset`` in an array. A vector stands for an array of copies of itself."""
    raise NotImplementedError("per_lane exists only inside kernels")


@overload(per_lane, jit_options={"forceinline": True})
def _per_lane_by_type(values, offset):  # type: ignore[no-untyped-def]
    if isinstance(values, types.Array):
        return lambda values, offset: simd.load(values, offset, line_lanes(values))
    return lambda values, offset: values
