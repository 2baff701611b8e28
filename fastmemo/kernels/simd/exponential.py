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
    series: tuple[float, ...]


def _format(dtype: type[np.floating], ln2: tuple[float, float], *series: float) -> _Format:
    """Work out the constants of `exp` for one precision.

    The power of two is built too large by a factor that the series takes back. It is thus a normal
    number even where the result is subnormal, and the result is rounded only by the last product.
    """
    info = np.finfo(dtype)
    headroom = info.bits
    bias = info.maxexp - 1 + headroom
    return _Format(
        info.nmant,
        -bias * math.log(2),
        1.5 * 2.0**info.nmant + bias,
        *ln2,
        tuple(math.ldexp(coefficient, -headroom) for coefficient in series),
    )


# The high part of ln 2 is short, so that its multiples are exact. Each series is 1 + r + r^2 q(r),
# where q interpolates at the Chebyshev points of |r| <= ln(2) / 2.
_SINGLE = _format(
    np.float32,
    (0.693115234375, 3.1946184945309415e-05),
    *(1.0, 1.0, 0.5, 0.16666576, 0.041666556, 0.008363179, 0.0013926184),
)
_DOUBLE = _format(
    np.float64,
    (0.6931471806019545, -4.2009150726810846e-11),
    *(1.0, 1.0, 0.5000000000000001, 0.16666666666666669, 0.04166666666662413),
    *(0.008333333333330062, 0.0013888888917213717, 0.00019841269863053618),
    *(2.4801521295954376e-05, 2.7557268459997064e-06, 2.7620088445409746e-07),
    2.510038549551032e-08,
)
_LOG2_E = math.log2(math.e)


@kernel(inline=True)
def exp(x: Vector) -> Vector:
    """``e**x`` in each float32 or float64 lane, for ``x <= 64``. Larger ``x`` give nonsense.

    The error is about one ulp. Subnormal results are kept, 0 gives exactly 1, -inf gives 0, and
    NaN gives NaN. The steps depend on each other, so a vector of two to four registers runs faster
    per lane than one.
    """
    form = by_precision(x, _SINGLE, _DOUBLE)
    x = maximum(form.lowest, x)
    # x = k ln 2 + r. Adding the rounder leaves k, with the exponent's bias, in the lowest bits.
    rounded = multiply_add(x, _LOG2_E, form.rounder)
    k = rounded - form.rounder
    r = multiply_add(k, -form.ln2_low, multiply_add(k, -form.ln2_high, x))
    power = reinterpret(rounded, by_precision(x, np.int32, np.int64)) << form.fraction_bits
    return polynomial(r, form.series) * reinterpret(power, by_precision(x, np.float32, np.float64))
