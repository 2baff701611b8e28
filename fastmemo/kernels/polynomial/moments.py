"""A whole fit from one pass over the points, where a bound on its error allows.

With ``t = (x - centre) * scale``, the *moments* are ``3 * order`` pairs: the weighted sums of
``t**j`` up to twice the degree, of ``y * t**j`` up to the degree, and of ``y**2``. They determine
the normal equations. Powers are an ill-conditioned basis, but at low degrees that costs only a
few of the 32 digits.
"""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import NODE, SCALE
from fastmemo.kernels.polynomial.double_double import (
    PAIR,
    Pair,
    add,
    add_to_pair,
    load_pair,
    multiply,
    multiply_then_add,
    pool,
    rounded,
    store_pair,
)
from fastmemo.kernels.polynomial.evaluation import PAIRS, expand, factor
from fastmemo.kernels.polynomial.points import LANES, Floats, Points, take, take_w
from fastmemo.kernels.simd import (
    Vector,
    absolute,
    lane_max,
    lane_min,
    maximum,
    minimum,
    splat,
    stack_array,
)

MOMENT_ROUNDING = 1e-28
"""The most that each term adds to the error of a moment, relative to the largest term."""

_TILE = 48
_TILE_PAIRS = _TILE * PAIR


@kernel
def sum_moments(
    points: Points, start: int, stop: int, centre: float, scale: float, moments: Floats
) -> tuple[float, float, float, float]:
    """Add some points to the moments, lane by lane.

    Return their lowest x, highest x, largest ``abs(y)`` and largest weight.
    """
    x, y, w, power = points
    order = len(moments) // (3 * PAIR)
    ts = stack_array(_TILE_PAIRS, np.float64)
    weights, weighted_ys = (
        stack_array(_TILE_PAIRS, np.float64),
        stack_array(_TILE_PAIRS, np.float64),
    )
    lowest = highest = splat(x[start], LANES)
    zero = peak = heaviest = splat(0.0, LANES)

    for first in range(start, stop, _TILE * LANES):
        vectors = min(_TILE, (stop - first + LANES - 1) // LANES)
        squares = zero, zero
        for v in range(vectors):
            i = first + v * LANES
            xs, ys, ws = (
                take(x, i, stop, x[start]),
                take(y, i, stop, 0.0),
                take_w(w, power, i, stop),
            )
            weight, weighted_y = (ws, zero), (ys, zero)
            if power == 2:
                weight = multiply(weight, weight)
            if power:
                weighted_y = multiply(weighted_y, weight)
            lowest, highest = minimum(xs, lowest), maximum(xs, highest)
            peak, heaviest = maximum(absolute(ys), peak), maximum(weight[0], heaviest)
            squares = multiply_then_add(weighted_y, (ys, zero), squares)
            store_pair(ts, v, factor(xs, centre, scale))
            store_pair(weights, v, weight)
            store_pair(weighted_ys, v, weighted_y)
        radius = maximum(highest - centre, centre - lowest) * scale
        _sum_powers(weights, heaviest, ts, radius, vectors, moments, 0, 2 * order - 1)
        _sum_powers(
            weighted_ys, heaviest * peak, ts, radius, vectors, moments, 2 * order - 1, order
        )
        add_to_pair(moments, 3 * order - 1, squares)
    return lane_min(lowest), lane_max(highest), lane_max(peak), lane_max(heaviest)


@kernel(inline=True)
def _sum_powers(
    terms: Floats,
    largest: Vector,
    ts: Floats,
    radius: Vector,
    vectors: int,
    moments: Floats,
    first: int,
    count: int,
) -> None:
    """Add the sums of ``terms * ts**j`` to ``count`` moments. ``terms`` is overwritten."""
    # A sum that starts above all its terms finds each rounding error in two operations, not five.
    offset = largest * (2 * _TILE)
    for j in range(count):
        high, low = offset, splat(0.0, LANES)
        for v in range(vectors):
            term = load_pair(terms, v)
            if j + 1 < count:
                store_pair(terms, v, multiply(term, load_pair(ts, v)))
            before, high = high, high + term[0]
            low += (term[0] - (high - before)) + term[1]
        add_to_pair(moments, first + j, (high - offset, low))
        offset *= radius


@kernel
def project_moments(
    basis: Floats, centre: float, parts: Floats, solution: Floats, sums: Floats
) -> None:
    """Write the totals of `project`'s sums to every lane, from the moments of a series' parts.

    ``basis`` and ``centre`` are for ``x * scale``.
    """
    order = basis.shape[1]
    moments, powers = stack_array(PAIRS, np.float64), stack_array(PAIRS, np.float64)
    pool(parts, 3 * order, moments)
    expand(basis, -centre, solution, powers)
    squares = load_pair(moments, 3 * order - 1)
    for j in range(order):
        residual = with_y = load_pair(moments, 2 * order - 1 + j)
        for i in range(order):
            residual = multiply_then_add(_minus(powers, i), load_pair(moments, i + j), residual)
        store_pair(sums, j, residual)
        squares = multiply_then_add(_minus(powers, j), add(with_y, residual), squares)
    store_pair(sums, order, (rounded(squares), splat(0.0, LANES)))

    # Trade the powers of t for the basis's factors, one at a time.
    for k in range(order - 1):
        scale = basis[SCALE, k]
        at_centre = factor(splat(centre, LANES), basis[NODE, k], scale)
        for j in range(order - 1, k, -1):
            high, low = load_pair(sums, j)
            below = load_pair(sums, j - 1)
            store_pair(sums, j, multiply_then_add(below, at_centre, (high * scale, low * scale)))


@kernel(inline=True)
def _minus(pairs: Floats, k: int) -> Pair:
    high, low = load_pair(pairs, k)
    return -high, -low
