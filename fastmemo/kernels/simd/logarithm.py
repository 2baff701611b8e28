"""The logarithm of a vector."""

import math

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.simd.arithmetic import multiply_add, reinterpret
from fastmemo.kernels.simd.precision import by_precision, polynomial
from fastmemo.kernels.simd.vector import Vector

# (2 atanh(z) - 2 z) / z^3 as a series in z^2, interpolated at Chebyshev points.
_SINGLE_SERIES = (0.66666687, 0.39988777, 0.29580054)
_DOUBLE_SERIES = (
    *(0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878),
    *(0.18182889455674947, 0.15331710618210773, 0.14616585424888623),
)
_LN2 = math.log(2)
_SQRT2 = math.sqrt(2)


@kernel(inline=True)
def log_of_sum(a: Vector, b: Vector) -> Vector:
    """``log(a + b)`` in each float32 or float64 lane, for a sum far from underflow and overflow.

    The sum is not rounded first, so ``a = 1`` gives ``log1p(b)`` to about one ulp, however small
    ``b`` is. NaN gives NaN.
    """
    real, bits = by_precision(a, np.float32, np.float64), by_precision(a, np.uint32, np.uint64)
    fraction_bits, bias = by_precision(a, (23, 127), (52, 1023))
    # a + b = 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    biased = reinterpret((a + b) * _SQRT2, bits) >> fraction_bits
    shrink = reinterpret((2 * bias - biased) << fraction_bits, real)
    f = multiply_add(b, shrink, multiply_add(a, shrink, -1))
    # Not every processor converts 64-bit integer lanes, so k is read out of a float's low bits.
    unit = real(1 << fraction_bits)
    k = reinterpret(biased | reinterpret(unit, bits), real) - (unit + bias)
    # log(1 + f) = 2 atanh(z) = f - z (f - tail), whose leading term is exact.
    z = f / (f + 2)
    tail = z * z * polynomial(z * z, by_precision(a, _SINGLE_SERIES, _DOUBLE_SERIES))
    return multiply_add(k, _LN2, multiply_add(z, tail - f, f))
