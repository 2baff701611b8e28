"""A *line* is a vector that fills a cache line, and a *quad* is four lines as one vector.

Each step of an exponential waits for the last, so kernels take four lines through it abreast.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fastmemo.kernels.simd import VectorType
from fastmemo.kernels.simd.vector import lane_indices

LINE_BYTES = 64


def _lanes_in(size: int, array: Any) -> Any:
    count = 8 * size // array.dtype.bitwidth
    return types.literal(count)(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def line_lanes(typing: Any, array: Any) -> Any:
    """How many of an array's entries fill a line, as a compile-time constant."""
    return _lanes_in(LINE_BYTES, array)


@intrinsic
def quad_lanes(typing: Any, array: Any) -> Any:
    """How many fill a quad."""
    return _lanes_in(4 * LINE_BYTES, array)


@intrinsic
def quad(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four lines as one vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def join(low: Any, high: Any) -> Any:
            return builder.shuffle_vector(low, high, lane_indices(range(2 * low.type.count)))

        return join(join(*values[:2]), join(*values[2:]))

    return VectorType(a.dtype, 4 * a.count)(a, b, c, d), generate


@intrinsic
def lines(typing: Any, vector: Any) -> Any:
    """The four lines of a quad."""
    count = vector.count // 4
    kind = types.UniTuple(VectorType(vector.dtype, count), 4)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        picks = (lane_indices(range(at, at + count)) for at in range(0, vector.count, count))
        parts = [builder.shuffle_vector(values[0], values[0], pick) for pick in picks]
        return context.make_tuple(builder, kind, parts)

    return kind(vector), generate


def _fold_lines(combine: Any, vector: VectorType) -> Any:
    """Type an intrinsic that combines neighbouring lanes until each line is down to one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while value.type.count > 4:
            picks = (lane_indices(range(at, value.type.count, 2)) for at in (0, 1))
            value = combine(builder, *(builder.shuffle_vector(value, value, p) for p in picks))
        return value

    return VectorType(vector.dtype, 4)(vector), generate


@intrinsic
def line_sums(typing: Any, vector: Any) -> Any:
    """The sum of each line of a quad."""
    return _fold_lines(lambda builder, a, b: builder.fadd(a, b), vector)


@intrinsic
def line_maxima(typing: Any, vector: Any) -> Any:
    """The largest lane in each line of a quad."""
    return _fold_lines(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), vector
    )
