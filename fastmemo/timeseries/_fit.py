"""Maximum-likelihood parameters of an Ornstein-Uhlenbeck process."""

import itertools
import math
import sys
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans, team, thread_map
from fastmemo.kernels.timeseries.profile import Given, Profile, plan_profile
from fastmemo.kernels.timeseries.scoring import Windows
from fastmemo.kernels.timeseries.search import (
    PROBE_FIELDS,
    SPARE_PROBES,
    climb,
    forecast_refitted,
    scan_rows,
)
from fastmemo.timeseries._kalman import Parameters
from fastmemo.timeseries._series import Column, Series, columns_of

_POINTS_A_TASK = 200_000  # Times the trials at each point.
_WINDOW_POINTS_A_TASK = 5_000
_CLIMB_SECONDS_A_POINT = 1e-7
_STARTS = 3


class ConstantSeriesError(ValueError):
    """The likelihood has no maximum."""


class Refit(NamedTuple):
    """The rule that fits a process to each column, and continues a constant one as it is."""

    noiseless: bool = False

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, with_std: bool = False
    ) -> tuple[Array, Array]:
        try:
            process = fit_parameters([column], Given())
        except ConstantSeriesError:
            return np.full(len(t_new), column.y[0] + np.mean(column.y - column.y[0])), np.empty(0)
        return process.posterior(column, t_new)


def refit_windows(series: Series, windows: Windows) -> Array:
    """Return `Refit`'s forecasts in the rows of the windows. No value is missing or repeated."""
    forecasts = np.empty(columns_of(series.y).shape)
    longest = int((windows.starts - windows.firsts).max())
    parts = spans(len(windows.starts), max(_WINDOW_POINTS_A_TASK // longest, 1))
    columns = zip(map(read_only, columns_of(series.y)), forecasts, strict=True)

    def run(task: tuple[tuple[Array, Array], slice]) -> None:
        (y, out), part = task
        own = Windows(*(rows[part] for rows in windows))
        forecast_refitted(team(0), series.t, series.gaps, y, own, out)

    thread_map(run, list(itertools.product(columns, parts)))
    return np.ascontiguousarray(forecasts.T).reshape(series.y.shape)


def fit_parameters(columns: list[Column], given: Given) -> Parameters:
    """Return the most likely process for independent columns. Parameters that are given stay."""
    if math.isnan(given.noise) and columns[0].variances is None:
        # Copies of rows would make the likelihood grow without bound as the noise vanishes.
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
        probes = np.empty((grid.size // 2 + SPARE_PROBES, PROBE_FIELDS))
        board = team(_CLIMB_SECONDS_A_POINT * len(y))
        found = Parameters(*climb(board, gaps, y, profile, grid, probes))
    if not (all(map(math.isfinite, found)) and found.variance >= sys.float_info.min):
        raise ValueError("the fitted variance is beyond the range of float64; rescale y")
    return found


def _joined(columns: list[Column]) -> Column:
    """Return one series, whose infinite gaps keep the columns independent."""
    t, gaps, y, repeats, variances, _ = zip(*columns, strict=True)
    return Column(
        np.concatenate(t),
        np.concatenate([*(own[:-1] for own in gaps), [np.inf]]),
        read_only(np.concatenate(y)),
        any(repeats),
        None if variances[0] is None else np.concatenate(variances),
    )


def _fit_uncertain(column: Column, profile: Profile) -> Parameters:
    """Fit points that have their own errors, which leave the variance no closed form.

    SciPy climbs over the logarithms of the free ones among variance, length and noise, from the
    best few lengths of a scan.
    """
    from scipy.optimize import minimize

    given, beliefs = np.array(profile.given[1:]), np.empty((len(column.y), 2))
    free, usual_deviation = (
        np.isnan(given),
        np.percentile(np.abs(column.y - np.median(column.y)), 75),
    )
    size = (usual_deviation or profile.scale) ** 2
    units = np.array([size, profile.gap, size])

    def solve(point: Array) -> tuple[float, Parameters]:
        values = given.copy()
        values[free] = units[free] * np.exp(point)
        process = Parameters(profile.centre, *values.tolist())
        log_determinant, squares, z_one, one_one = process.filter_uncertain(column, beliefs)
        offset = z_one / one_one if math.isnan(profile.given.mean) else 0.0
        squares = (squares - z_one * offset) / process.variance
        deviance = len(beliefs) * math.log(process.variance / size) + log_determinant + squares
        return deviance, process._replace(mean=profile.centre + offset)

    def deviance(point: Array) -> float:
        return solve(point)[0]

    if not free.any():
        return solve(np.empty(0))[1]
    lengths = profile.u_first + profile.u_step * np.arange(0, profile.u_count, 2)
    rows = [
        [np.array([variance, u, noise])[free] for variance in (-4, -1.5, 1) for noise in (-5, -1.5)]
        for u in lengths
    ]
    starts = sorted((min(row, key=deviance) for row in rows), key=deviance)[:_STARTS]
    options = {"bounds": [(-60, 60)] * len(starts[0]), "method": "SLSQP", "tol": 1e-9}
    best = min((minimize(deviance, start, **options).x for start in starts), key=deviance)
    if free[-1] and deviance(quiet := np.r_[best[:-1], -np.inf]) <= deviance(best) + 1e-9:
        best = quiet
    return solve(best)[1]
