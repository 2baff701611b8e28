"""The exponential of a vector. Numba's own is a scalar call, which stops vectorisation."""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.simd.arithmetic import maximum, multiply_add, reinterpret
from fastmemo.kernels.simd.precision import by_precision, polynomial
from fastmemo.kernels.simd.vector import Vector


class _Format(NamedTuple):
    fraction_bits: int
    lowest: float
    rounder: float
    ln2_high: float
    ln2_low: float


def _format(dtype: type[np.floating], ln2_high: float, ln2_low: float) -> _Format:
    """Work out the constants of `exp` for one precision. Multiples of ``ln2_high`` are exact.

    The power of two is built too large, by 2^32 or 2^64, which the other factor takes back. It is
    thus a normal number even where the result is subnormal, and only the last product rounds.
    """
    info = np.finfo(dtype)
    bias = info.maxexp - 1 + info.bits
    return _Format(info.nmant, -bias * math.log(2), 1.5 * 2.0**info.nmant + bias, ln2_high, ln2_low)


_SINGLE = _format(np.float32, 0.693115234375, 3.1946184945309415e-05)
_DOUBLE = _format(np.float64, 0.6931471806019545, -4.2009150726810846e-11)
_LOG2_E = math.log2(math.e)

# These are interpolated at Chebyshev points of |r| <= ln(2) / 2, to errors of 1e-8 and 2e-18.
_SERIES = tuple(
    term * 2.0**-32 for term in (1, 1, 0.5, 0.16666576, 0.041666556, 0.008363179, 0.0013926184)
)
_EVEN = (0.22221578953123575, 0.001983483802785828)
_ODD = (0.027774561432287334, 6.608400408534046e-05)


@kernel(inline=True)
def exp(x: Vector) -> Vector:
    """``e**x`` in each float32 or float64 lane, for ``x <= 64``. Larger ``x`` give nonsense.

    The error is about one ulp. Subnormal results are kept, 0 gives exactly 1, -inf gives 0, and
    NaN gives NaN. Each step waits for the last, so a vector of several registers runs fastest.
    """
    form = by_precision(x, _SINGLE, _DOUBLE)
    x = maximum(form.lowest, x)
    # x = k ln 2 + r. Adding the rounder leaves k, with the exponent's bias, in the lowest bits.
    rounded = multiply_add(x, _LOG2_E, form.rounder)
    k = rounded - form.rounder
    r = multiply_add(k, -form.ln2_low, multiply_add(k, -form.ln2_high, x))
    bits = reinterpret(rounded, by_precision(x, np.int32, np.int64)) << form.fraction_bits
    power = reinterpret(bits, by_precision(x, np.float32, np.float64))
    # In float64, e^r = (q + p) / (q - p) for an even q and an odd p. A ratio needs half the terms
    # of a series, and processors divide alongside their other work.
    square = r * r
    p = multiply_add(r * square, polynomial(square, _ODD), r)
    difference = multiply_add(square, polynomial(square, _EVEN), 2 - p)
    ratio = multiply_add(p / difference, 2.0**-63, 2.0**-64)
    return by_precision(x, polynomial(r, _SERIES), ratio) * power
