"""The exponential of a vector. Numba's own is a scalar call, which stops vectorisation."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.simd.arithmetic import maximum, multiply_add, reinterpret
from fastmemo.kernels.simd.precision import by_precision, polynomial
from fastmemo.kernels.simd.vector import Vector


class _Format(NamedTuple):
    fraction_bits: int
    lowest: float
    rounder: float
    unit: float
    ln2_high: float
    ln2_low: float
    even: tuple[float, ...]
    odd: tuple[float, ...]


def _format(dtype: type[np.floating], *fitted: Any) -> _Format:
    """Work out the constants of `exp` for one precision.

    The power of two is built too large, by a factor that ``unit`` takes back. It is thus a normal
    number even where the result is subnormal, and only the last product rounds to that range.
    """
    info = np.finfo(dtype)
    bias = info.maxexp - 1 + info.bits
    rounder = 1.5 * 2.0**info.nmant + bias
    return _Format(info.nmant, -bias * math.log(2), rounder, 2.0**-info.bits, *fitted)


# The high part of ln 2 is short, so that its multiples are exact. The polynomials are those of
# `exp_reduced`, interpolated at Chebyshev points of |r| <= ln(2) / 2 to errors of 7e-10 and 2e-18.
_SINGLE = _format(
    np.float32, 0.693115234375, 3.1946184945309415e-05, (0.16666611, -0.002765413), (0.0,)
)
_DOUBLE = _format(
    np.float64,
    *(0.6931471806019545, -4.2009150726810846e-11),
    (0.22221578953123575, 0.001983483802785828),
    (0.027774561432287334, 6.608400408534046e-05),
)
_LOG2_E = math.log2(math.e)


@kernel(inline=True)
def exp(x: Vector) -> Vector:
    """``e**x`` in each float32 or float64 lane, for ``x <= 64``. Larger ``x`` give nonsense.

    The error is about one ulp. Subnormal results are kept, 0 gives exactly 1, -inf gives 0, and
    NaN gives NaN. Each step waits for the last, so a long loop runs faster as two: one of
    `reduce_argument` and one of `exp_reduced`.
    """
    remainder, power = reduce_argument(x)
    return exp_reduced(remainder) * power


@kernel(inline=True)
def reduce_argument(x: Vector) -> tuple[Vector, Vector]:
    """The first half of `exp`: ``r`` and a multiple of ``2**k``, where ``x = k ln 2 + r``."""
    form = by_precision(x, _SINGLE, _DOUBLE)
    x = maximum(form.lowest, x)
    # Adding the rounder leaves k, with the exponent's bias, in the lowest bits.
    rounded = multiply_add(x, _LOG2_E, form.rounder)
    k = rounded - form.rounder
    remainder = multiply_add(k, -form.ln2_low, multiply_add(k, -form.ln2_high, x))
    power = reinterpret(rounded, by_precision(x, np.int32, np.int64)) << form.fraction_bits
    return remainder, reinterpret(power, by_precision(x, np.float32, np.float64))


@kernel(inline=True)
def exp_reduced(remainder: Vector) -> Vector:
    """The second half of `exp`: what the power from `reduce_argument` must be multiplied by."""
    form = by_precision(remainder, _SINGLE, _DOUBLE)
    # e^r = (q + p) / (q - p), for an even q and an odd p. A ratio needs half the terms of a series,
    # and processors divide alongside their other work.
    square, p = remainder * remainder, remainder
    if form.odd[0]:
        p = multiply_add(remainder * square, polynomial(square, form.odd), remainder)
    difference = multiply_add(square, polynomial(square, form.even), 2 - p)
    return multiply_add(p / difference, 2 * form.unit, form.unit)
