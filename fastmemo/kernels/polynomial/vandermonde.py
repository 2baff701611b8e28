"""The Vandermonde matrix that `numpy.polyfit` describes, reduced to a small triangle."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import MAX_ORDER, NODE, SCALE
from fastmemo.kernels.polynomial.points import Floats
from fastmemo.kernels.simd import sqrt, stack_array


@kernel
def vandermonde_triangle(basis: Floats, inverse: Floats, origin: float, out: Floats) -> None:
    """Write to row j of a zeroed ``out`` the j-th power of ``origin + x``, scaled to length 1.

    It is given in the orthonormal polynomials, so ``out`` has the singular values of the weighted
    Vandermonde matrix with columns of length 1.
    """
    newton = stack_array(MAX_ORDER, np.float64)
    newton[0] = 1.0
    for j in range(len(out)):
        if j:
            newton[j] = largest = 0.0
            for k in range(j, -1, -1):
                newton[k] *= origin + basis[NODE, k]
                if k:
                    newton[k] += newton[k - 1] / basis[SCALE, k - 1]
                largest = max(largest, abs(newton[k]))
            for k in range(j + 1):
                newton[k] /= largest

        square = 0.0
        for k in range(j, -1, -1):
            left = newton[k]
            for i in range(k + 1, j + 1):
                left -= inverse[i, k] * out[j, i]
            out[j, k] = left / inverse[k, k]
            square += out[j, k] * out[j, k]
        for k in range(j + 1):
            out[j, k] /= sqrt(square)
