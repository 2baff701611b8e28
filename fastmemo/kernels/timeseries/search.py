"""The most likely Ornstein-Uhlenbeck process: scan a grid, and descend into its valleys.

A point is a deviance, a ``u`` and a ``v``, which `profile` explains. Each pass tries four values of
``v``, since those cost no more than one.
"""

import math
from typing import Any

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.timeseries.decay import Floats, Four
from fastmemo.kernels.timeseries.kalman import TRIALS
from fastmemo.kernels.timeseries.profile import Given, Profile, Surface, evaluate, plan_profile
from fastmemo.kernels.timeseries.splits import Windows

Point = tuple[float, float, float]

VALLEY_FIELDS = 6
# A valley is a point, how deep it may turn out to be, and its place in the grid.
_DEPTH, _U, _V, _BOUND, _ROW, _COLUMN = range(VALLEY_FIELDS)

_MAX_STEPS = 100
_MAX_STRIDE = 2.0
_SAME_BASIN = 0.25
_DIFFERENCE = 1e-3
_NOWHERE = (np.inf, 0.0, 0.0)
_EVEN = (0.0, 1.0, 2.0, 3.0)
_STENCIL = (-1.0, 0.0, 1.0, 0.0)
_ZOOM = (-0.5, -0.2, 0.2, 0.5)
# Where the minimum lies at an infinite v, Newton's steps are all about 1. Longer ones get there.
_STRETCHES = (1.0, 0.5, 2.0, 5.0)


@kernel(glue=True)
def _spaced(v: float, unit: float, places: Four) -> Four:
    return v + unit * places[0], v + unit * places[1], v + unit * places[2], v + unit * places[3]


@kernel(glue=True)
def _lowest(surface: Surface, u: float, vs: Four, best: Point) -> Point:
    values = evaluate(surface, u, vs)[0]
    for i in range(TRIALS):
        if values[i] < best[0]:
            best = values[i], u, vs[i]
    return best


@kernel
def scan_rows(gaps: Floats, y: Floats, profile: Profile, first: int, rows: Floats) -> None:
    """Fill the rows of the grid from ``first`` on."""
    for row in range(len(rows)):
        u = profile.u_first + (first + row) * profile.u_step
        for column in range(0, profile.v_count, TRIALS):
            vs = _spaced(profile.v_first + column * profile.v_step, profile.v_step, _EVEN)
            values = evaluate((gaps, y, profile), u, vs)[0]
            for i in range(TRIALS):
                rows[row, column + i] = values[i]


@kernel(glue=True)
def _find_valleys(surface: Surface, grid: Floats, valleys: Floats) -> int:
    """List each minimum along a row that may lead to the least, and return their number.

    A convex function falls no further below a grid point than it rises to the neighbours.
    """
    (rows, columns), profile = grid.shape, surface[2]
    least, count = np.inf, 0
    for value in grid.flat:
        least = min(least, value)
    for row in range(rows):
        for column in range(columns):
            value = grid[row, column]
            before, after = grid[row, max(column - 1, 0)], grid[row, min(column + 1, columns - 1)]
            beside = max(grid[max(row - 1, 0), column], grid[min(row + 1, rows - 1), column])
            bound = value - (max(max(before, after), beside) - value)
            is_dip = (value < before or not column) and value <= after
            if is_dip and (bound < least or value == least):
                # It may be much narrower in v than the grid, so look closer before comparing rows.
                u = profile.u_first + row * profile.u_step
                v = profile.v_first + column * profile.v_step
                point = _lowest(surface, u, _spaced(v, profile.v_step, _ZOOM), (value, u, v))
                valley, count = valleys[count], count + 1
                valley[_DEPTH], valley[_U], valley[_V] = point
                valley[_BOUND], valley[_ROW], valley[_COLUMN] = bound, row, column
    return count


@kernel(glue=True)
def _newton_step(slope: float, curvature: float, stride: float) -> tuple[float, float]:
    """Return a step downhill of at most ``stride``, and the gain that it promises."""
    step = -math.copysign(stride, slope) if slope else 0.0
    if abs(slope) < stride * curvature:
        step = -slope / curvature
    return step, -step * (slope + step * max(curvature, 0.0) / 2)


@kernel(glue=True)
def _descend(surface: Surface, point: Point, best: Point, tolerance: float) -> Point:
    """Take Newton's steps until they gain less than ``tolerance``, or come near ``best``."""
    h = _DIFFERENCE
    for _ in range(_MAX_STEPS):
        value, u, v = point
        if best[0] <= value and math.hypot(best[1] - u, best[2] - v) < _SAME_BASIN:
            break
        vs = _spaced(v, h, _STENCIL)
        below, level = evaluate(surface, u - h, vs)[0], evaluate(surface, u, vs)[0]
        above = evaluate(surface, u + h, vs)[0]
        slope_u, slope_v = (above[1] - below[1]) / (2 * h), (level[2] - level[0]) / (2 * h)
        uu = (above[1] - 2 * level[1] + below[1]) / (h * h)
        vv = (level[2] - 2 * level[1] + level[0]) / (h * h)
        uv = ((above[2] - above[0]) - (below[2] - below[0])) / (4 * h * h)
        # Each eigenvector of the Hessian gets its own step.
        angle = math.atan2(2 * uv, uu - vv) / 2
        cos, sin, stride = math.cos(angle), math.sin(angle), _MAX_STRIDE
        curvature = cos * cos * uu + 2 * cos * sin * uv + sin * sin * vv
        while point[0] >= value:
            along, gain = _newton_step(cos * slope_u + sin * slope_v, curvature, stride)
            across, more = _newton_step(cos * slope_v - sin * slope_u, uu + vv - curvature, stride)
            if not gain + more > tolerance:
                return point
            du, dv = along * cos - across * sin, along * sin + across * cos
            point = _lowest(surface, u + du, _spaced(v, dv, _STRETCHES), point)
            stride = min(stride, math.hypot(du, dv)) / 4
    return point


@kernel
def climb(gaps: Floats, y: Floats, profile: Profile, grid: Floats, valleys: Floats) -> Four:
    """Return the best mean, variance, length and noise variance, given the scanned ``grid``.

    ``valleys`` has room for one at every second point of the grid.
    """
    tolerance = 1e-9 + 1e-13 * len(y)  # Rounding grows with the number of points.
    surface, spacing = (gaps, y, profile), profile.v_step
    valleys = valleys[: _find_valleys(surface, grid, valleys)]
    for valley in valleys:
        for other in valleys:
            beside = abs(other[_ROW] - valley[_ROW]) == 1 >= abs(other[_COLUMN] - valley[_COLUMN])
            if beside and other[_DEPTH] < valley[_DEPTH]:
                valley[_BOUND] = np.inf

    best, looked_again = (np.inf, profile.u_first, profile.v_first), False
    while not looked_again:
        chosen, start, rival = -1, _NOWHERE, best
        for i, valley in enumerate(valleys):
            if valley[_BOUND] < best[0] - tolerance and valley[_DEPTH] < start[0]:
                chosen, start = i, (valley[_DEPTH], valley[_U], valley[_V])
        if chosen >= 0:
            valleys[chosen, _BOUND] = np.inf
        else:
            # Two valleys can share a cell of the grid, and a descent can leap over one.
            low, high = profile.v_first - spacing, profile.v_first + profile.v_count * spacing
            first, unit = min(max(best[2], low), high) - 2 * spacing, 4 / 11 * spacing
            for i in range(0, 3 * TRIALS, TRIALS):
                start = _lowest(surface, best[1], _spaced(first + i * unit, unit, _EVEN), start)
            looked_again, rival = True, _NOWHERE
            if not start[0] < best[0] - tolerance:
                break
        point = _descend(surface, start, rival, tolerance)
        best = point if point[0] < best[0] else best

    # Do without noise, if that fits as well.
    _, u, v = best
    values, process = evaluate(surface, u, (v, v, v, v if profile.has_repeats else -np.inf))
    return process if values[3] <= values[0] + tolerance else evaluate(surface, u, (v, v, v, v))[1]


@kernel(allocates=True)
def fit_windows(gaps: Floats, y: Floats, windows: Windows, processes: Floats) -> None:
    """Write what `climb` finds for each window's training rows, or pure noise if they are constant.

    No value is missing, no time is repeated, and the gap before each first row is infinite.
    """
    top: Any = np.int64(0)  # A literal would compile the scan a second time.
    for i in range(len(processes)):
        own_gaps = gaps[windows.firsts[i] : windows.starts[i] + 1]
        values = y[windows.firsts[i] : windows.starts[i]]
        profile = plan_profile(own_gaps, values, Given(np.nan, np.nan, np.nan, np.nan))
        process = profile.centre, 0.0, 1.0, 1.0
        if profile.u_count:
            grid = np.empty((profile.u_count, profile.v_count))
            scan_rows(own_gaps, values, profile, top, grid)
            valleys = np.empty((grid.size // 2, VALLEY_FIELDS))
            process = climb(own_gaps, values, profile, grid, valleys)
        processes[i, 0], processes[i, 1], processes[i, 2], processes[i, 3] = process
