"""The moments of a series, which determine its fit after a single pass over the points.

With ``t = (x - centre) * scale``, they are ``3 * order`` pairs: the weighted sums of ``t**j`` up to
twice the degree, of ``y * t**j`` up to the degree, and of ``y**2``. Powers are an ill-conditioned
basis, but at low degrees that costs only a few of the 32 digits.
"""

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.double_double import (
    add_lanes,
    add_to,
    multiply,
    multiply_then_add,
    scaled_difference,
)
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.points import LANES, Floats, Points, take
from fastmemo.kernels.simd import Vector, absolute, lane_max, lane_min, maximum, minimum, splat

MOMENT_ROUNDING = 1e-28
"""The most that each term adds to the error of a moment, relative to the largest term."""

_TILE = 48


@kernel
def sum_moments(
    points: Points, centre: float, scale: float, moments: Floats
) -> tuple[float, float, float, float]:
    """Write the moments. Return the lowest x, highest x, largest ``abs(y)`` and largest weight."""
    count, order = len(points.x), len(moments) // 3
    zero = peak = heaviest = splat(0.0, LANES)
    lowest = highest = splat(points.x[0], LANES)
    tile = _TILE, 2
    ts, weights, weighted_ys = filled(tile, zero), filled(tile, zero), filled(tile, zero)
    sums = filled(moments.shape, zero)

    for first in range(0, count, _TILE * LANES):
        vectors = min(_TILE, (count - first + LANES - 1) // LANES)
        squares = zero, zero
        for v in range(vectors):
            xs, ys, ws = take(points, first + v * LANES, points.x[0], 0.0)
            weight, weighted_y = (ws, zero), (ys, zero)
            if points.power == 2:
                weight = multiply(weight, weight)
            if points.power:
                weighted_y = multiply(weighted_y, weight)
            lowest, highest = minimum(xs, lowest), maximum(xs, highest)
            peak, heaviest = maximum(absolute(ys), peak), maximum(weight[0], heaviest)
            squares = multiply_then_add(weighted_y, (ys, zero), squares)
            ts[v, 0], ts[v, 1] = scaled_difference(xs, centre, scale)
            (weights[v, 0], weights[v, 1]), (weighted_ys[v, 0], weighted_ys[v, 1]) = (
                weight,
                weighted_y,
            )
        radius = maximum(highest - centre, centre - lowest) * scale
        _sum_powers(weights, heaviest, ts, radius, vectors, sums[: 2 * order - 1])
        _sum_powers(weighted_ys, heaviest * peak, ts, radius, vectors, sums[2 * order - 1 : -1])
        add_to(sums, 3 * order - 1, squares)
    add_lanes(sums, moments)
    return lane_min(lowest), lane_max(highest), lane_max(peak), lane_max(heaviest)


@kernel(inline=True)
def _sum_powers(
    terms: Floats, largest: Vector, ts: Floats, radius: Vector, vectors: int, sums: Floats
) -> None:
    """Add the sum of ``terms * ts**j`` to each ``sums[j]``. ``terms`` is overwritten."""
    # A sum that starts above all its terms finds each rounding error in two operations, not five.
    offset = largest * (2 * _TILE)
    for j in range(len(sums)):
        high, low = offset, splat(0.0, LANES)
        for v in range(vectors):
            term = terms[v, 0], terms[v, 1]
            if j + 1 < len(sums):
                terms[v, 0], terms[v, 1] = multiply(term, (ts[v, 0], ts[v, 1]))
            before, high = high, high + term[0]
            low += (term[0] - (high - before)) + term[1]
        add_to(sums, j, (high - offset, low))
        offset *= radius
