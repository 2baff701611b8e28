"""The normal equations in plain float64.

``gram`` has shape (order + 1, order + 1). Its lower triangle holds the weighted sums of products
of the basis polynomials and, as the last row, of what the pilot leaves of y.
"""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import MAX_ORDER, NODE, PILOT, SCALE
from fastmemo.kernels.polynomial.points import LANES, Floats, Points, take, take_w
from fastmemo.kernels.simd import (
    absolute,
    lane_max,
    lane_min,
    lane_sum,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    sqrt,
    stack_array,
    store,
)

MAX_CONDITION = 1e6
"""Past this, a basis that was chosen on other points is replaced with the points' own."""

_TILE = 2048  # Floats, in half of a small first-level cache.


@kernel(inline=True)
def clear(gram: Floats) -> None:
    for a in range(len(gram)):
        for b in range(len(gram)):
            gram[a, b] = 0.0


@kernel
def add_gram(
    points: Points, start: int, stop: int, basis: Floats, gram: Floats
) -> tuple[float, float, float]:
    """Add some points to ``gram``. Return their lowest x, highest x and largest ``abs(y)``."""
    x, y, w, power = points
    order = basis.shape[1]
    tile = stack_array(_TILE, np.float64)
    width = _TILE // (order + 1) // LANES * LANES
    lowest = highest = splat(basis[NODE, 0], LANES)
    peak = splat(0.0, LANES)

    for first in range(start, stop, width):
        length = min(width, stop - first)
        for i in range(0, length, LANES):
            xs, ys = take(x, first + i, stop, basis[NODE, 0]), take(y, first + i, stop, 0.0)
            lowest, highest = minimum(xs, lowest), maximum(xs, highest)
            peak = maximum(absolute(ys), peak)
            value = take_w(w, power, first + i, stop)
            if power == 1:
                value = sqrt(value)
            left = value * ys
            for k in range(order):
                store(tile, k * width + i, value)
                left = multiply_add(value, -basis[PILOT, k], left)
                value *= (xs - basis[NODE, k]) * basis[SCALE, k]
            # The last scale is 0, so `value` adds nothing, unless x is not finite.
            store(tile, order * width + i, left + value)

        # Two rows by two, so that each load feeds two products. An odd last row is done twice.
        for a in range(0, order + 1, 2):
            for c in range(0, a + 1, 2):
                b, d = min(a + 1, order), min(c + 1, order)
                ac = ad = bc = bd = splat(0.0, LANES)
                for i in range(0, length, LANES):
                    va, vb = load(tile, a * width + i, LANES), load(tile, b * width + i, LANES)
                    vc, vd = load(tile, c * width + i, LANES), load(tile, d * width + i, LANES)
                    ac, ad = multiply_add(va, vc, ac), multiply_add(va, vd, ad)
                    bc, bd = multiply_add(vb, vc, bc), multiply_add(vb, vd, bd)
                gram[a, c] += lane_sum(ac)
                if c < a:
                    gram[a, d] += lane_sum(ad)
                if a < b:
                    gram[b, c] += lane_sum(bc)
                    gram[b, d] += lane_sum(bd)
    return lane_min(lowest), lane_max(highest), lane_max(peak)


@kernel(inline=True)
def orthonormalise(gram: Floats, whole: Floats, order: int, inverse: Floats) -> float:
    """Write the inverse of the Cholesky factor of ``gram[:order, :order]``, and its condition.

    Row k of ``inverse`` gives the k-th orthonormal polynomial. The condition is the factor by
    which rounding errors in ``whole`` grow: that is ``gram``, or the sums it was subtracted from.
    It is infinite where the factorisation fails.
    """
    overlaps = stack_array(MAX_ORDER, np.float64)
    condition = 0.0
    for k in range(order):
        square = gram[k, k]
        for i in range(k):
            overlap = 0.0
            for j in range(i + 1):
                overlap += inverse[i, j] * gram[k, j]
            overlaps[i] = overlap
            square -= overlap * overlap
        if not 0 < square < np.inf:
            return np.inf
        inverse[k, k] = 1 / sqrt(square)
        for j in range(k + 1):
            if j < k:
                shadow = 0.0
                for i in range(j, k):
                    shadow -= overlaps[i] * inverse[i, j]
                inverse[k, j] = shadow * inverse[k, k]
            condition += inverse[k, j] * whole[j, j] * inverse[k, j]
    return condition


@kernel(inline=True)
def solve(basis: Floats, gram: Floats, inverse: Floats, degree: int, coef: Floats) -> None:
    """Write the Newton coefficients of the fit of a degree, which may be below the basis's."""
    order = basis.shape[1]
    sums = stack_array(MAX_ORDER, np.float64)
    for k in range(degree + 1):
        sums[k] = gram[order, k]
        for j in range(degree + 1, order):  # Put back the terms of the pilot that the fit lacks.
            sums[k] += gram[j, k] * basis[PILOT, j]
        coef[k] = 0.0
        overlap = 0.0
        for j in range(k + 1):
            overlap += inverse[k, j] * sums[j]
        for j in range(k + 1):
            coef[j] += inverse[k, j] * overlap
    for k in range(degree + 1):
        coef[k] += basis[PILOT, k]
