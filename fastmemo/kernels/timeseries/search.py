"""The most likely Ornstein-Uhlenbeck process: scan a grid, and descend into its valleys.

A point is a deviance, a ``u`` and a ``v``, which `profile` explains. A *probe* is a row of an array
that tries one ``u`` with four values of ``v``, since those cost no more than one.
"""

import math
from typing import Any

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.sharing import Board, share
from fastmemo.kernels.timeseries.decay import Floats
from fastmemo.kernels.timeseries.kalman import TRIALS, filter_series
from fastmemo.kernels.timeseries.profile import Four, Given, Profile, evaluate, plan_profile
from fastmemo.kernels.timeseries.scoring import Windows

Point = tuple[float, float, float]
Surface = tuple[Floats, Floats, Profile, Floats]

PROBE_FIELDS = 16
_U, _VS, _VALUES = 0, 1, 1 + TRIALS
# A probe of a valley also says where that is in the grid, how deep it is, and how deep it may be.
_ROW, _COLUMN, _V, _DEPTH, _BOUND, _WAITING = range(1 + 2 * TRIALS, PROBE_FIELDS - 1)

SPARE_PROBES = 3

_MAX_STEPS = 100
_MAX_STRIDE = 2.0
_SAME_BASIN = 0.25
_DIFFERENCE = 1e-3
_PROCESSES = 4 * TRIALS
_EVEN = (0.0, 1.0, 2.0, 3.0)
_STENCIL = (-1.0, 0.0, 1.0, 0.0)
_ZOOM = (-0.5, -0.2, 0.2, 0.5)
# Where the minimum lies at an infinite v, Newton's steps are all about 1. Longer ones get there.
_STRETCHES = (1.0, 0.5, 2.0, 5.0)


@kernel(inline=True)
def _spaced(v: float, unit: float, places: Four) -> Four:
    return v + unit * places[0], v + unit * places[1], v + unit * places[2], v + unit * places[3]


@kernel(inline=True)
def _aim(probe: Floats, u: float, vs: Four) -> None:
    probe[_U] = u
    for i in range(TRIALS):
        probe[_VS + i] = vs[i]


@kernel
def _run_probe(index: int, gaps: Floats, y: Floats, profile: Profile, probes: Floats) -> None:
    probe, unused = probes[index], simd.stack_array(_PROCESSES, np.float64)
    vs = probe[_VS], probe[_VS + 1], probe[_VS + 2], probe[_VS + 3]
    for i, value in enumerate(evaluate(gaps, y, profile, probe[_U], vs, unused)):
        probe[_VALUES + i] = value


@kernel(inline=True)
def _lowest(probe: Floats, best: Point) -> Point:
    for i in range(TRIALS):
        if probe[_VALUES + i] < best[0]:
            best = probe[_VALUES + i], probe[_U], probe[_VS + i]
    return best


@kernel
def scan_rows(gaps: Floats, y: Floats, profile: Profile, first: int, rows: Floats) -> None:
    """Fill the rows of the grid from ``first`` on."""
    unused = simd.stack_array(_PROCESSES, np.float64)
    for row in range(len(rows)):
        u = profile.u_first + (first + row) * profile.u_step
        for column in range(0, profile.v_count, TRIALS):
            vs = _spaced(profile.v_first + column * profile.v_step, profile.v_step, _EVEN)
            values = evaluate(gaps, y, profile, u, vs, unused)
            for i in range(TRIALS):
                rows[row, column + i] = values[i]


@kernel(inline=True)
def _find_valleys(grid: Floats, valleys: Floats) -> int:
    """List each minimum along a row that may lead to the least, and return their number.

    A convex function falls no further below a grid point than it rises to the neighbours.
    """
    rows, columns = grid.shape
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
                valley, count = valleys[count], count + 1
                valley[_DEPTH], valley[_BOUND] = value, bound
                valley[_ROW], valley[_COLUMN] = row, column
    return count


@kernel(inline=True)
def _newton_step(slope: float, curvature: float, stride: float) -> tuple[float, float]:
    """Return a step downhill of at most ``stride``, and the gain that it promises."""
    step = -math.copysign(stride, slope) if slope else 0.0
    if abs(slope) < stride * curvature:
        step = -slope / curvature
    return step, -step * (slope + step * max(curvature, 0.0) / 2)


@kernel(inline=True)
def _descend(board: Board, surface: Surface, point: Point, best: Point, tolerance: float) -> Point:
    """Take Newton's steps until they gain less than ``tolerance``, or come near ``best``."""
    h, probes = _DIFFERENCE, surface[3]
    for _ in range(_MAX_STEPS):
        value, u, v = point
        if best[0] <= value and math.hypot(best[1] - u, best[2] - v) < _SAME_BASIN:
            break
        for i in range(3):
            _aim(probes[i], u + (i - 1) * h, _spaced(v, h, _STENCIL))
        share(board, 3, _run_probe, surface)
        below, level, above = probes[0, _VALUES:], probes[1, _VALUES:], probes[2, _VALUES:]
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
            _aim(probes[0], u + du, _spaced(v, dv, _STRETCHES))
            share(board, 1, _run_probe, surface)
            point = _lowest(probes[0], point)
            stride = min(stride, math.hypot(du, dv)) / 4
    return point


@kernel
def climb(
    board: Board, gaps: Floats, y: Floats, profile: Profile, grid: Floats, probes: Floats
) -> Four:
    """Return the best mean, variance, length and noise variance, given the scanned ``grid``.

    There is a probe for every second point of the grid, and `SPARE_PROBES` more.
    """
    tolerance = 1e-9 + 1e-13 * len(y)  # Rounding grows with the number of points.
    surface, spacing, valleys = (gaps, y, profile, probes), profile.v_step, probes[SPARE_PROBES:]
    valleys = valleys[: _find_valleys(grid, valleys)]
    # A valley may be much narrower in v than the grid, so look closer before comparing rows.
    for valley in valleys:
        valley[_V], valley[_WAITING] = profile.v_first + valley[_COLUMN] * spacing, 1.0
        u = profile.u_first + valley[_ROW] * profile.u_step
        _aim(valley, u, _spaced(valley[_V], spacing, _ZOOM))
    share(board, len(valleys), _run_probe, (gaps, y, profile, valleys))
    for valley in valleys:
        valley[_DEPTH], _, valley[_V] = _lowest(valley, (valley[_DEPTH], valley[_U], valley[_V]))
    for valley in valleys:
        for other in valleys:
            beside = abs(other[_ROW] - valley[_ROW]) == 1
            if beside and abs(other[_COLUMN] - valley[_COLUMN]) <= 1:
                valley[_WAITING] *= other[_DEPTH] >= valley[_DEPTH]

    best, looked_again = (np.inf, profile.u_first, profile.v_first), False
    while not looked_again:
        chosen, start, rival = -1, (np.inf, 0.0, 0.0), best
        for i, valley in enumerate(valleys):
            promising = valley[_WAITING] and valley[_BOUND] < best[0] - tolerance
            if promising and valley[_DEPTH] < start[0]:
                chosen, start = i, (valley[_DEPTH], valley[_U], valley[_V])
        if chosen >= 0:
            valleys[chosen, _WAITING] = 0.0
        else:
            # Two valleys can share a cell of the grid, and a descent can leap over one.
            low, high = profile.v_first - spacing, profile.v_first + profile.v_count * spacing
            first, unit = min(max(best[2], low), high) - 2 * spacing, 4 / 11 * spacing
            for i in range(3):
                _aim(probes[i], best[1], _spaced(first + TRIALS * i * unit, unit, _EVEN))
            share(board, 3, _run_probe, surface)
            for i in range(3):
                start = _lowest(probes[i], start)
            looked_again, rival = True, (np.inf, 0.0, 0.0)
            if not start[0] < best[0] - tolerance:
                break
        point = _descend(board, surface, start, rival, tolerance)
        best = point if point[0] < best[0] else best

    # Do without noise, if that fits as well.
    (_, u, v), processes = best, simd.stack_array(_PROCESSES, np.float64)
    values = evaluate(
        gaps, y, profile, u, (v if profile.has_repeats else -np.inf, v, v, v), processes
    )
    at = 0 if values[0] <= values[1] + tolerance else 4
    return processes[at], processes[at + 1], processes[at + 2], processes[at + 3]


@kernel(allocates=True)
def forecast_refitted(
    board: Board, t: Floats, gaps: Floats, y: Floats, windows: Windows, forecasts: Floats
) -> None:
    """Fill each window's rows with the forecast of the process that fits its training rows best.

    No value is missing, no time is repeated, and the gap before each first row is infinite.
    """
    top: Any = np.int64(0)  # Literals would compile the callees a second time.
    backward: Any = np.bool_(False)
    for i in range(len(windows.starts)):
        first, start = windows.firsts[i], windows.starts[i]
        own_gaps, values = gaps[first : start + 1], y[first:start]
        profile = plan_profile(own_gaps, values, Given(np.nan, np.nan, np.nan, np.nan))
        mean, rate, last = profile.centre, 0.0, 0.0
        if profile.u_count:
            grid = np.empty((profile.u_count, profile.v_count))
            scan_rows(own_gaps, values, profile, top, grid)
            probes = np.empty((grid.size // 2 + SPARE_PROBES, PROBE_FIELDS))
            mean, variance, length, noise = climb(board, own_gaps, values, profile, grid, probes)
            rate, total, beliefs = 1 / length, variance + noise, np.empty((len(values), 2))
            shares = variance / total, noise / total
            filter_series(own_gaps, values, mean, rate, *shares, backward, beliefs)
            last = beliefs[-1, 0]
        for row in range(start, windows.stops[i]):
            forecasts[row] = mean + last * math.exp(rate * (t[start - 1] - t[row]))
