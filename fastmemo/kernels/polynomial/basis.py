"""Choosing the Newton basis."""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.points import Floats, Points, weight
from fastmemo.kernels.simd import reinterpret, sqrt

MAX_ORDER = 201
"""The most coefficients of a polynomial. The kernels' stacks hold a few vectors for each."""

_LIGHTEST_NODE = 1e-60  # Any less weight is lost in the rounding at the heaviest point.
_SMALLEST_VALUE = 1e-200  # Below this, the low parts of its products could underflow.
_GOLDEN_RATIO = 0.6180339887498949
_EXPONENT_BITS = 0x7FF << 52


class Basis(NamedTuple):
    """``pilot`` holds the coefficients of the polynomial through the nodes' points.

    The normal equations are solved for what it leaves of y, so their rounding errors are relative
    to the noise in y, and not to y. The last scale is 0.
    """

    nodes: Floats
    scales: Floats
    pilot: Floats


@kernel
def choose_basis(points: Points, sizes: Floats, basis: Basis) -> int:
    """Choose nodes among the points, and return how many usable ones there are.

    ``sizes`` is room for a float for each candidate. If there are more points than that, the
    candidates are spread over them by the golden ratio, which no period in the data can match.
    Polynomials for which no node is left are zero.
    """
    (x, y, _, power), (nodes, scales, pilot) = points, basis
    candidates = min(len(x), len(sizes))
    for k in range(len(nodes)):
        nodes[k] = scales[k] = pilot[k] = 0.0

    node, scale, lightest = 0.0, 1.0, 0.0
    for k in range(len(nodes)):
        best, largest = 0, 0.0
        for i in range(candidates):
            turns = i * _GOLDEN_RATIO
            row = i if candidates == len(x) else int((turns - int(turns)) * len(x))
            if k:
                sizes[i] *= scale * abs(x[row] - node)
            else:
                sizes[i] = sqrt(weight(points, row)) if power else 1.0
            if sizes[i] > largest:
                best, largest = row, sizes[i]
        if largest == 0 or weight(points, best) < lightest:
            return k
        if k == 0:
            lightest = weight(points, best) * _LIGHTEST_NODE
        else:
            scale = 1 / reinterpret(reinterpret(largest, np.int64) & _EXPONENT_BITS, np.float64)

        node, value, left = x[best], 1.0, y[best]
        for j in range(k):
            left -= pilot[j] * value
            value *= (node - nodes[j]) * (scales[j] if j + 1 < k else scale)
            if not _SMALLEST_VALUE < abs(value) < np.inf:
                return k
        nodes[k], pilot[k] = node, left / value
        if k > 0:
            scales[k - 1] = scale
    return len(nodes)
