from fractions import Fraction

import numpy as np
import pytest

from fastmemo._jit import kernel
from fastmemo.kernels import simd


@kernel(inline=True)
def blend(a, b):
    a += 1
    return simd.where((a > b) & ~(b == 3), -a * b, simd.maximum(2 - b, a))


@kernel
def blend_all(a, b, out):
    width = simd.lanes(a)
    zeros = simd.splat(a.dtype.type(0), width)
    for i in range(0, len(a), width):
        left, right = (
            simd.load_partial(a, i, len(a), zeros),
            simd.load_padded(b, i, len(a), 0, width),
        )
        simd.store_partial(out, i, len(a), blend(left, right))


@kernel
def copy_padded(values, stop, out):
    simd.store(out, 0, simd.load_padded(values, 1, stop, -np.inf, 4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.int64])
def test_operators_match_numpy_and_leave_the_tail_alone(dtype):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 37)).astype(dtype)
    out = np.full(40, 99, dtype)
    blend_all(a, b, out)
    expected = np.where((a + 1 > b) & (b != 3), -(a + 1) * b, np.maximum(2 - b, a + 1))
    np.testing.assert_array_equal(out, [*expected, 99, 99, 99])


@pytest.mark.parametrize("stop", range(7))
def test_padding_takes_the_place_of_what_lies_past_the_stop(stop):
    values, out = np.arange(6, dtype=np.float32), np.empty(4, np.float32)
    copy_padded(values, stop, out)
    np.testing.assert_array_equal(out, np.where(values < stop, values, -np.inf)[1:5])


def test_reductions_and_masks():
    @kernel
    def reduce(values):
        v = simd.load(values, 1, 8)
        extremes = simd.lane_min(v), simd.lane_max(v)
        return simd.lane_sum(v), extremes, simd.lane_bits(v < 0), simd.any_lane(v > 9), v[2]

    values = np.array([99.0, -1, 2, -3, 4, 5, 6, 7, 8])
    assert reduce(values) == (28, (-3, 8), 0b101, False, -3)


def test_shuffles_and_casts():
    @kernel
    def rearrange(values, out):
        scratch = simd.stack_array(4, np.float64)
        v = simd.load(values, 0, 4)
        picked = simd.shuffle(v, v >> 1, (3, 0, 7, 5))
        simd.store(scratch, 0, simd.sqrt(simd.absolute(simd.convert(picked, np.float64))))
        simd.store(out, 0, simd.reinterpret(simd.load(scratch, 0, 4), out.dtype))

    out = np.empty(8, np.uint32)
    rearrange(np.array([1, 8, 0, -18], np.int32), out)
    np.testing.assert_array_equal(out.view(np.float64), np.sqrt([18, 1, 9, 4]))


def test_scalars_take_the_same_functions():
    @kernel
    def apply(x, bits):
        counts = simd.popcount(bits), simd.leading_zeros(bits), simd.trailing_zeros(bits)
        return simd.fma(x, x, -(x * x)), simd.multiply_add(2.0, 3, 1), simd.minimum(x, 0), counts

    rounding_error = Fraction(0.1) ** 2 - Fraction(0.1 * 0.1)
    assert apply(0.1, np.uint32(0b101000)) == (rounding_error, 7, 0, (2, 26, 3))
