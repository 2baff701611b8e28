"""The naive forecasts: the last value, and the value a season ago."""

import numpy as np

from fastmemo._arrays import Array
from fastmemo.kernels.timeseries.scoring import Windows, forecast_naive
from fastmemo.timeseries._components import FITTED_POINTS
from fastmemo.timeseries._seasons import Moves, calendar_periods, typical_step
from fastmemo.timeseries._series import Column, Series


def naive_windows(series: Series, windows: Windows) -> Array:
    """Return the last known values before each window, in the rows of that window."""
    forecasts, shape = np.empty(series.y.shape), (len(series.y), -1)
    forecast_naive(series.gaps, series.y.reshape(shape), windows, forecasts.reshape(shape))
    return forecasts


def naive(column: Column, t_new: Array, inputs_new: Array | None = None) -> Array:
    """Continue the value at the last time."""
    return np.full(len(t_new), column.averaged()[1][-1])


def seasonal_naive(
    period: float | None, dated: bool, column: Column, t_new: Array, inputs_new: Array | None
) -> Array:
    """Repeat the last season. Without a ``period``, take the one that has repeated best so far."""
    t, y = column.averaged()
    step = typical_step(t)
    if period is None:
        periods = calendar_periods(t, step) if dated else []
        if not periods:
            latest_t, latest_y = t[-FITTED_POINTS:], y[-FITTED_POINTS:]
            moves = Moves(latest_t, np.empty((len(latest_t), 0)), step)
            periods = list(moves.seasons(latest_y, None, False).periods)
        if not periods:
            return naive(column, t_new)
        period = min(periods, key=lambda period: naive_error(column, period))
    elif period > t[-1] - t[0] + 1.5 * step:
        raise ValueError(
            f'"seasonal_naive" needs a whole period, but has {len(t):,} training times'
        )
    seasons_back = np.maximum(np.ceil((t_new - t[-1] - step / 2) / period), 1)
    return y[_nearest(t, t_new - seasons_back * period)]


def naive_error(column: Column, period: float | None) -> float:
    """Return the mean absolute change over a step, or over a period: infinite if there is none."""
    t, y = column.averaged()
    changes = y[1:] - y[:-1]
    if period is not None and len(changes):
        earlier = _nearest(t, t - period)
        changes = (y - y[earlier])[abs(t - period - t[earlier]) < typical_step(t) / 2]
    return float(np.abs(changes).mean()) if len(changes) else np.inf


def _nearest(t: Array, wanted: Array) -> Array:
    return ((t[1:] + t[:-1]) / 2).searchsorted(wanted)
