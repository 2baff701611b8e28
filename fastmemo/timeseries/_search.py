"""The minimum of a smooth function of (u, v) that gives four values of v for the price of one."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array

Surface = Callable[[Sequence[float], Array], Array]
"""Takes some u, and a row of v for each, and returns the values in the shape of the v.

The length of a row is a multiple of four.
"""

_MAX_STEPS = 100
_MAX_STRIDE = 2.0
_SAME_BASIN = 0.25
_DIFFERENCE = 1e-3
_STENCIL = np.array([[-1.0, 0.0, 1.0, 0.0]] * 3) * _DIFFERENCE
# Where the minimum lies at an infinite v, Newton's steps are all about 1. Longer ones get there.
_STRETCHES = np.array([[1.0, 0.5, 2.0, 5.0]])
_SECOND_LOOK = np.linspace([-2.0], [2.0], 12, axis=1)
_ZOOM = np.array([-0.5, -0.2, 0.2, 0.5])


class Point(NamedTuple):
    value: float
    u: float
    v: float


def minimise(surface: Surface, us: Array, vs: Array, tolerance: float) -> Point:
    """Scan an even grid, and descend into every valley that may be the deepest."""
    minima: list[Point] = []
    for start, bound in _valleys(surface, us, vs):
        if not minima or bound < min(minima).value - tolerance:
            minima.append(_descend(surface, start, tolerance, minima))
    # Two valleys can share a cell of the grid, and a descent that leaves it can leap over one.
    best, spacing = min(minima), vs[1] - vs[0]
    middle = min(max(best.v, vs[0] - spacing), vs[-1] + spacing)
    (rival,) = _row_minima(surface, [best.u], middle + spacing * _SECOND_LOOK)
    return _descend(surface, rival, tolerance, []) if rival.value < best.value - tolerance else best


def _valleys(surface: Surface, us: Array, vs: Array) -> list[tuple[Point, float]]:
    """Return a point in each valley, lowest first, and how low the valley may reach.

    A valley may be much narrower in v than the grid. So each dip in a row is looked at more
    closely, before it is compared with the dips beside it in the next rows.
    """
    rows, columns, values, bounds = _dips(surface(us.tolist(), np.tile(vs, (len(us), 1))))
    spacing = vs[1] - vs[0]
    scanned = map(Point, values.tolist(), us[rows].tolist(), vs[columns].tolist())
    closer = _row_minima(surface, us[rows].tolist(), np.add.outer(vs[columns], spacing * _ZOOM))
    points = list(map(min, scanned, closer))

    values = np.array([point.value for point in points])
    beside = (abs(rows[:, None] - rows) == 1) & (abs(columns[:, None] - columns) <= 1)
    lowest = np.flatnonzero(~(beside & (values < values[:, None])).any(axis=1))
    return sorted((points[i], float(bounds[i])) for i in lowest)


def _dips(grid: Array) -> tuple[Array, Array, Array, Array]:
    """Return the row, column, value and bound of each minimum along a row that may be the least.

    A convex function falls no further below a grid point than it rises to the neighbours.
    """
    before, after = grid.copy(), grid.copy()
    before[:, 1:], after[:, :-1] = grid[:, :-1], grid[:, 1:]
    highest = np.maximum(before, after)
    highest[1:] = np.maximum(highest[1:], grid[:-1])
    highest[:-1] = np.maximum(highest[:-1], grid[1:])
    bounds = grid - (highest - grid)
    before[:, 0] = np.inf
    dips = (grid < before) & (grid <= after) & (bounds < grid.min())
    dips.flat[grid.argmin()] = True
    return *dips.nonzero(), grid[dips], bounds[dips]


def _row_minima(surface: Surface, us: Sequence[float], vs: Array) -> list[Point]:
    rows = zip(surface(us, vs).tolist(), us, vs.tolist(), strict=True)
    return [Point(min(values), u, row[values.index(min(values))]) for values, u, row in rows]


def _descend(surface: Surface, point: Point, tolerance: float, minima: list[Point]) -> Point:
    """Take Newton's steps until they gain less than ``tolerance``, or near a known minimum."""
    for _ in range(_MAX_STEPS):
        if any(
            m.value <= point.value and math.dist(m[1:], point[1:]) < _SAME_BASIN for m in minima
        ):
            break
        axes = _principal_axes(surface, point)
        stride = _MAX_STRIDE
        while True:
            du, dv, gain = _newton_step(axes, stride)
            if not gain > tolerance:
                return point
            (trial,) = _row_minima(surface, [point.u + du], point.v + dv * _STRETCHES)
            if trial.value < point.value:
                point = trial
                break
            stride = min(stride, math.hypot(du, dv)) / 4
    return point


class _Axis(NamedTuple):
    u: float
    v: float
    slope: float
    curvature: float


def _principal_axes(surface: Surface, point: Point) -> list[_Axis]:
    """Return the eigenvectors of the Hessian, by central differences."""
    h = _DIFFERENCE
    below, level, above = surface([point.u - h, point.u, point.u + h], point.v + _STENCIL).tolist()
    slope_u, slope_v = (above[1] - below[1]) / (2 * h), (level[2] - level[0]) / (2 * h)
    uu = (above[1] - 2 * level[1] + below[1]) / h**2
    vv = (level[2] - 2 * level[1] + level[0]) / h**2
    uv = ((above[2] - above[0]) - (below[2] - below[0])) / (2 * h) ** 2
    angle = math.atan2(2 * uv, uu - vv) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    return [
        _Axis(u, v, u * slope_u + v * slope_v, u * u * uu + 2 * u * v * uv + v * v * vv)
        for u, v in ((cos, sin), (-sin, cos))
    ]


def _newton_step(axes: list[_Axis], stride: float) -> tuple[float, float, float]:
    """Return a step downhill of at most ``stride`` along each axis, and the gain it promises."""
    du = dv = gain = 0.0
    for u, v, slope, curvature in axes:
        if abs(slope) < stride * curvature:
            step = -slope / curvature
        else:
            step = -math.copysign(stride, slope) if slope else 0.0
        du, dv = du + step * u, dv + step * v
        gain -= step * (slope + step * max(curvature, 0) / 2)
    return du, dv, gain
