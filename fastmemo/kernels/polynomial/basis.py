"""Choosing the Newton basis. A basis is an array of shape (3, order), with the rows named here."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.points import LANES, Floats, Points
from fastmemo.kernels.simd import reinterpret, sqrt

MAX_ORDER = 201
"""The most coefficients of a polynomial. It sizes the kernels' arrays on the stack."""

VECTORS = MAX_ORDER * LANES
"""The floats in a vector for each coefficient."""

CANDIDATES_PER_NODE = 20
"""How large a sample of the points is tried first."""

NODE, SCALE = 0, 1
PILOT = 2
"""The coefficients of the polynomial through the nodes' points.

The normal equations are solved for what it leaves of y, so their rounding errors are relative to
the noise in y, and not to y.
"""

_LIGHTEST_NODE = 1e-30  # Any less, as a root, is lost in the rounding at the heaviest point.
_SMALLEST_VALUE = 1e-200  # Below this, the low parts of its products could underflow.
_GOLDEN_RATIO = 0.6180339887498949
_EXPONENT_BITS = 0x7FF << 52


@kernel
def choose_basis(points: Points, count: int, scratch: Floats, basis: Floats) -> int:
    """Choose nodes among the first ``count`` points, and return how many usable ones there are.

    ``scratch`` holds two floats a candidate. If there are more points than that, the candidates are
    spread over the points by the golden ratio, which no period in the data can match.
    Polynomials for which no node is left are zero.
    """
    x, y, w, power = points
    candidates = min(count, len(scratch) // 2)
    for i in range(candidates):
        row = _candidate(i, candidates, count)
        scratch[2 * i], scratch[2 * i + 1] = x[row], _root_weight(w, power, row)
    for k in range(basis.shape[1]):
        basis[NODE, k] = basis[SCALE, k] = basis[PILOT, k] = 0.0

    node, scale, lightest = 0.0, 1.0, 0.0
    for k in range(basis.shape[1]):
        best, largest = 0, 0.0
        for i in range(candidates):
            size = scratch[2 * i + 1]
            if k > 0:
                size = scratch[2 * i + 1] = size * scale * abs(scratch[2 * i] - node)
            if size > largest:
                best, largest = i, size
        row = _candidate(best, candidates, count)
        if largest == 0 or _root_weight(w, power, row) < lightest:
            return k
        if k == 0:
            lightest = largest * _LIGHTEST_NODE
        else:
            binade = reinterpret(reinterpret(largest, np.int64) & _EXPONENT_BITS, np.float64)
            scale = 1 / binade

        node, value, left = x[row], 1.0, y[row]
        for j in range(k):
            left -= basis[PILOT, j] * value
            value *= (node - basis[NODE, j]) * (basis[SCALE, j] if j + 1 < k else scale)
            if not _SMALLEST_VALUE < abs(value) < np.inf:
                return k
        basis[NODE, k], basis[PILOT, k] = node, left / value
        if k > 0:
            basis[SCALE, k - 1] = scale
    return basis.shape[1]


@kernel(inline=True)
def _root_weight(w: Floats, power: int, row: int) -> float:
    return 1.0 if power == 0 else sqrt(w[row]) if power == 1 else w[row]


@kernel(inline=True)
def _candidate(i: int, candidates: int, count: int) -> int:
    if candidates == count:
        return i
    turns = i * _GOLDEN_RATIO
    return int((turns - int(turns)) * count)
