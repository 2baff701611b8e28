"""Maximum-likelihood parameters of an Ornstein-Uhlenbeck process."""

import itertools
import math
import sys

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.timeseries.forecasts import forecast_processes
from fastmemo.kernels.timeseries.profile import Given, Profile, plan_profile
from fastmemo.kernels.timeseries.search import VALLEY_FIELDS, climb, fit_windows, scan_rows
from fastmemo.timeseries._kalman import Parameters, worth_threads
from fastmemo.timeseries._series import Column, columns_of
from fastmemo.timeseries._splits import Splitter

_POINTS_A_TASK = 200_000  # Times the trials at each point.
_TRIALS_A_FIT = 40
_LONGEST_WINDOW = 50_000  # A longer one's own passes take the threads.


class ConstantSeriesError(ValueError):
    """The likelihood has no maximum."""


def fit_or_hold(column: Column) -> Parameters:
    """Return the most likely process, or for a constant series pure noise about its value."""
    try:
        return fit_parameters([column], Given())
    except ConstantSeriesError:
        return Parameters(column.y[0] + np.mean(column.y - column.y[0]), 1.0, 1.0, math.inf)


def forecast_windows(process: Parameters | None, splitter: Splitter) -> Array | None:
    """Forecast every window by a process, or by its own fit, if they are short and unrepeated."""
    rows, windows, refits = splitter.rows, splitter.windows, process is None
    forecasts, longest = np.zeros(columns_of(rows.y).shape), int(splitter.candidates.max())
    if rows.has_repeats or longest > _LONGEST_WINDOW:
        return None
    trials = longest * (_TRIALS_A_FIT if refits else 1)
    parts = spans(len(windows.starts), _POINTS_A_TASK // trials + 1)
    columns = zip(map(read_only, columns_of(rows.y)), forecasts, strict=True)

    def run(task: tuple[tuple[Array, Array], slice]) -> None:
        (y, out), part = task
        own, processes = windows.take(part), np.full((part.stop - part.start, 4), process or 0.0)
        if refits:
            fit_windows(rows.gaps, y, own, processes)
        forecast_processes(rows.t, rows.gaps, y, own, processes, np.empty((longest, 2)), out)

    large = refits or worth_threads(len(parts) * len(forecasts), longest)
    thread_map(run, list(itertools.product(columns, parts)), large=large)
    return np.ascontiguousarray(forecasts.T).reshape(rows.y.shape)


def fit_parameters(columns: list[Column], given: Given) -> Parameters:
    """Return the most likely process for independent columns. Parameters that are given stay."""
    if not given.noise > 0:
        columns = [column.without_copies() for column in columns]
    column = columns[0] if len(columns) == 1 else _joined(columns)
    gaps, y = column.gaps, column.y
    if not len(y):
        raise ValueError("y has no known value to fit")
    profile = plan_profile(gaps, y, given)
    if math.isnan(profile.gap):
        raise ConstantSeriesError("a length scale needs values at two different times")
    if not profile.u_count:
        raise ConstantSeriesError(f"y is always {y[0]}, so no process fits it best")

    if column.variances is not None:
        found = _fit_uncertain(column, profile)
    else:
        grid = np.empty((profile.u_count, profile.v_count))
        parts = spans(len(grid), max(_POINTS_A_TASK // (len(y) * profile.v_count), 1))
        thread_map(lambda rows: scan_rows(gaps, y, profile, rows.start, grid[rows]), parts)
        valleys = np.empty((grid.size // 2, VALLEY_FIELDS))
        found = Parameters(*climb(gaps, y, profile, grid, valleys))
    if not (all(map(math.isfinite, found)) and found.variance >= sys.float_info.min):
        raise ValueError("the fitted variance is beyond the range of float64; rescale y")
    return found


def _joined(columns: list[Column]) -> Column:
    """Return one series, whose infinite gaps keep the columns independent."""
    t, gaps, y, repeats, variances, _ = zip(*columns, strict=True)
    apart = np.concatenate([*(own[:-1] for own in gaps), [np.inf]])
    noise = None if variances[0] is None else np.concatenate(variances)
    return Column(np.concatenate(t), apart, read_only(np.concatenate(y)), any(repeats), noise)


def _fit_uncertain(column: Column, profile: Profile) -> Parameters:
    """Fit points that have their own errors, which leave the variance no closed form.

    SciPy climbs over the logarithms of the free ones among variance, length and noise.
    """
    from scipy.optimize import minimize

    given = np.array(profile.given[1:])
    size = (np.percentile(np.abs(column.y - np.median(column.y)), 75) or profile.scale) ** 2
    free, units = np.isnan(given), np.array([size, profile.gap, size])

    def solve(point: Array) -> tuple[float, Parameters]:
        values = given.copy()
        values[free] = units[free] * np.exp(point)
        process = Parameters(profile.centre, *values.tolist())
        log_determinant, squares, z_one, one_one = process.filter_uncertain(column)
        offset = z_one / one_one if math.isnan(profile.given.mean) else 0.0
        squares = (squares - z_one * offset) / process.variance
        deviance = len(column.y) * math.log(process.variance / size) + log_determinant + squares
        return deviance, process._replace(mean=profile.centre + offset)

    def deviance(point: Array) -> float:
        return solve(point)[0]

    def best_of(candidates: list[tuple[float, float, float]]) -> Array:
        points = np.log(candidates / units).clip(-60, 60)[:, free]
        return min(np.unique(points, axis=0), key=deviance)

    def climbed(start: Array) -> Array:
        bounds = [(-60, 60)] * len(start)
        return minimize(deviance, start, method="SLSQP", bounds=bounds, tol=1e-10).x

    if not free.any():
        return solve(np.empty(0))[1]
    grid = profile.u_first + profile.u_step * np.arange(0, profile.u_count, 2)
    lengths = profile.gap * np.exp(grid)
    _, variance, length, noise = fit_or_hold(column._replace(variances=None))
    scan = itertools.product(size * np.exp([-3, 0]), lengths[::3], size * np.exp([-5, -1.5]))
    best = climbed(best_of([*scan, (variance, length, max(noise, size / 100))]))
    # Now that the total variance is known, look for a peak at another length, even a faint one.
    least, (_, variance, length, noise) = solve(best)
    total, far = variance + noise, lengths[abs(np.log(lengths / length)) > 2]
    if len(far) and free[1]:
        rival = best_of([(s * total, u, (1 - s) * total) for u in far for s in (0.01, 0.06, 0.9)])
        best = min(best, climbed(rival), key=deviance) if deviance(rival) < least + 3 else best
    if free[-1] and deviance(quiet := np.r_[best[:-1], -np.inf]) <= deviance(best) + 1e-9:
        best = quiet
    return solve(best)[1]
