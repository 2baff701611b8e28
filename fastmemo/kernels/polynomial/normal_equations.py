"""The normal equations in plain float64."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis, choose_basis
from fastmemo.kernels.polynomial.generic import filled, zero_like
from fastmemo.kernels.polynomial.points import LANES, Floats, Points, take
from fastmemo.kernels.simd import (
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

_CANDIDATES_PER_NODE = 20
_TILE = 2048  # Floats, in half of a small first-level cache.


class System(NamedTuple):
    """Two lower triangles.

    ``gram`` holds the weighted sums of products of the basis polynomials and, as one more row, of
    what the pilot leaves of y. Row k of ``inverse`` gives the k-th orthonormal polynomial.
    """

    gram: Floats
    inverse: Floats


@kernel(glue=True)
def blank_system(order: int) -> tuple[Basis, System]:
    basis = Basis(np.empty(order), np.empty(order), np.empty(order))
    return basis, System(np.empty((order + 1, order + 1)), np.empty((order, order)))


@kernel(glue=True)
def set_up(
    sum_points: Callable[[Points, Basis, Floats], tuple[float, float]], points: Points, order: int
) -> tuple[Basis, System, float, tuple[float, float]]:
    """Return a basis, the points' system in it, its condition, and the lowest and highest x.

    The basis is chosen from a sample of the points or, if that proves too few, from all. A kernel
    passes `sum_gram` as ``sum_points``, and Python passes a form of it that uses threads.
    """
    basis, system = blank_system(order)
    for candidates in (_CANDIDATES_PER_NODE * order, len(points.x)):
        choose_basis(points, np.empty(candidates), basis)
        domain = sum_points(points, basis, system.gram)
        condition = orthonormalise(system, system.gram, order)
        if condition < MAX_CONDITION or candidates >= len(points.x):
            break
    return basis, system, condition, domain


@kernel
def sum_gram(points: Points, basis: Basis, gram: Floats) -> tuple[float, float]:
    """Write the points' `System.gram`, and return their lowest and highest x."""
    nodes, scales, pilot = basis
    count, order = len(points.x), len(nodes)
    tile = stack_array(_TILE, np.float64)
    width = _TILE // (order + 1) // LANES * LANES
    lowest = highest = splat(nodes[0], LANES)
    for a in range(order + 1):
        for b in range(order + 1):
            gram[a, b] = 0.0

    for first in range(0, count, width):
        length = min(width, count - first)
        for i in range(0, length, LANES):
            xs, ys, value = take(points, first + i, nodes[0], 0.0)
            lowest, highest = minimum(xs, lowest), maximum(xs, highest)
            if points.power == 1:
                value = sqrt(value)
            left = value * ys
            for k in range(order):
                store(tile, k * width + i, value)
                left = multiply_add(value, -pilot[k], left)
                value *= (xs - nodes[k]) * scales[k]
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
    return lane_min(lowest), lane_max(highest)


@kernel
def orthonormalise(system: System, whole: Floats, order: int) -> Any:
    """Invert the Cholesky factor of the first ``order`` rows of a system. Return its condition.

    That is the factor by which rounding errors in ``whole`` grow, which is the Gram matrix or the
    sums that it was subtracted from. It is infinite or NaN where the factorisation fails.
    """
    gram, inverse = system
    condition = zero = zero_like(gram[0, 0])
    overlaps = filled((order,), zero)
    for k in range(order):
        square = gram[k, k]
        for i in range(k):
            overlap = zero
            for j in range(i + 1):
                overlap += inverse[i, j] * gram[k, j]
            overlaps[i], inverse[i, k] = overlap, zero
            square -= overlap * overlap
        inverse[k, k] = 1.0 / sqrt(square)
        for j in range(k + 1):
            if j < k:
                shadow = zero
                for i in range(j, k):
                    shadow -= overlaps[i] * inverse[i, j]
                inverse[k, j] = shadow * inverse[k, k]
            condition += inverse[k, j] * whole[j, j] * inverse[k, j]
    return condition


@kernel(inline=True)
def solve(inverse: Floats, right: Floats, out: Floats) -> Any:
    """Solve the first ``len(out)`` normal equations. Return the sum of squares that this fits."""
    gain = zero = zero_like(right[0])
    for k in range(len(out)):
        out[k] = overlap = zero
        for j in range(k + 1):
            overlap += inverse[k, j] * right[j]
        for j in range(k + 1):
            out[j] += inverse[k, j] * overlap
        gain += overlap * overlap
    return gain
