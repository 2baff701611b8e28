"""Series with their fitted trends, from which the noise is read."""

from typing import NamedTuple

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.points import Floats


class Trends(NamedTuple):
    """Series along one ascending ``x``, and a polynomial close to each.

    ``y[series, point]`` is NaN where a value is missing, and ``roots`` holds the root of its
    weight. The polynomials have a last axis for the series, as in `Fits`.
    """

    x: Floats
    y: Floats
    roots: Floats
    nodes: Floats
    scales: Floats
    coef: Floats


@kernel(inline=True)
def weighted_row(trends: Trends, series: int, i: int, out: Floats) -> None:
    """Write a point's basis polynomials, and then its residual, times the root of its weight."""
    value = trends.roots[series, i]
    left = value * trends.y[series, i]
    for k in range(len(out) - 1):
        out[k] = value
        left -= value * trends.coef[k, series]
        value *= (trends.x[i] - trends.nodes[k, series]) * trends.scales[k, series]
    out[len(out) - 1] = left
