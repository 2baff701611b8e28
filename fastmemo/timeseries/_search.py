"""The minimum of a smooth function of (u, v) that gives four values of v for the price of one."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array

Surface = Callable[[Sequence[float], Array], Array]
"""Takes some u, and four v for each, and returns the values in the shape of the v."""

_MAX_STARTS = 3
_MAX_STEPS = 100
_MAX_STRIDE = 2.0
_SAME_BASIN = 0.25
_DIFFERENCE = 1e-3
_STENCIL = np.array([[-1.0, 0.0, 1.0, 0.0]] * 3) * _DIFFERENCE
# Where the minimum lies at an infinite v, Newton's steps are all about 1. Longer ones get there.
_STRETCHES = np.array([[1.0, 0.5, 2.0, 5.0]])
_BEYOND = np.array([0.75, 1.5, 2.25, 3.0])
_ZOOM = np.array([-0.4, -0.2, 0.2, 0.4])


class Point(NamedTuple):
    value: float
    u: float
    v: float


def minimise(
    surface: Surface, us: Sequence[float], vs: Array, tolerance: float, hopeless: float
) -> Point:
    """Scan ``us`` by the four evenly spaced ``vs``, and descend from the best few valleys.

    A ``u`` is dropped if the scan finds it worse than another by more than ``hopeless``.
    """
    minima: list[Point] = []
    for start in _valleys(surface, us, vs, hopeless)[:_MAX_STARTS]:
        minima.append(_descend(surface, start, tolerance, minima))
    return min(minima)


def _valleys(surface: Surface, us: Sequence[float], vs: Array, hopeless: float) -> list[Point]:
    """Return the local minima along u of the least value over v, lowest first."""
    floor = _row_minima(surface, us, np.tile(vs, (len(us), 1)))
    cutoff = min(floor).value + hopeless
    floor = [point for point in floor if point.value <= cutoff]
    spacing = vs[1] - vs[0]

    def look_around(rows: Sequence[int], offsets: Array) -> None:
        tried = np.add.outer([floor[row].v for row in rows], spacing * offsets)
        found = _row_minima(surface, [floor[row].u for row in rows], tried)
        for row, point in zip(rows, found, strict=True):
            floor[row] = min(floor[row], point)

    if still_falling := [row for row, point in enumerate(floor) if point.v == vs[-1]]:
        look_around(still_falling, _BEYOND)
    look_around(range(len(floor)), _ZOOM)
    return sorted(
        point for i, point in enumerate(floor) if point == min(floor[max(i - 1, 0) : i + 2])
    )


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
