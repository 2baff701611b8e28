"""What `numpy.polyfit` and `numpy.polyval` would make of a fit, in the powers of x."""

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.points import Floats
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.kernels.simd import sqrt

OF_RMSE, OF_SPREAD = 0.01, 1e-6
"""Rounding spoils a fit if it adds more to the rmse than these shares of it and of y's spread."""

_ROUNDING = 2e-16


@kernel
def may_cancel(powers: Floats, newton: Floats, rmse: Floats, reach: float) -> bool:
    """Whether rounding in any fit's powers could matter, for an x as large as ``reach``."""
    for column in range(len(rmse)):
        terms = variation = 0.0
        for k in range(len(powers) - 1, 0, -1):
            terms = (terms + abs(powers[k, column])) * reach
            variation = max(variation, abs(newton[k, 0, column]))
        allowed = OF_RMSE * rmse[column] + OF_SPREAD * variation
        if allowed >= 0 and not terms * _ROUNDING <= allowed:
            return True
    return False


@kernel
def vandermonde_triangle(fits: Fits, origin: float, out: Floats) -> None:
    """Write to row j of a zeroed ``out`` the j-th power of ``origin + x``, scaled to length 1.

    It is given in the orthonormal polynomials of the first fit, so ``out`` has the singular values
    of the weighted Vandermonde matrix with columns of length 1.
    """
    newton = filled((len(out),), 0.0)
    newton[0] = 1.0
    for j in range(len(out)):
        if j:
            largest = 0.0
            for k in range(j, -1, -1):
                newton[k] *= origin + fits.nodes[k, 0]
                if k:
                    newton[k] += newton[k - 1] / fits.scales[k - 1, 0]
                largest = max(largest, abs(newton[k]))
            for k in range(j + 1):
                newton[k] /= largest

        square = 0.0
        for k in range(j, -1, -1):
            left = newton[k]
            for i in range(k + 1, j + 1):
                left -= fits.inverse[i, k, 0] * out[j, i]
            out[j, k] = left / fits.inverse[k, k, 0]
            square += out[j, k] * out[j, k]
        for k in range(j + 1):
            out[j, k] /= sqrt(square)
