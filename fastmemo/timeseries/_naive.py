"""The naive forecasts, which repeat the last value or the last season, and their past errors.

The private functions take distinct times, and values that may have further axes.
"""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from fastmemo._arrays import Array
from fastmemo.kernels.timeseries.forecasts import forecast_naive
from fastmemo.timeseries._calendar import calendar_periods, typical_step
from fastmemo.timeseries._seasons import FITTED_POINTS, Moves
from fastmemo.timeseries._series import Column
from fastmemo.timeseries._splits import Splitter, blame


def naive(column: Column, t_new: Array, inputs_new: Array | None) -> Array:
    """Continue the value at the last time."""
    return np.full(len(t_new), column.averaged()[1][-1])


def naive_windows(splitter: Splitter) -> Array:
    """Return the last known values before each window, in the rows of that window."""
    rows = splitter.rows
    forecasts, shape = np.zeros(rows.y.shape), (len(rows.y), -1)
    forecast_naive(rows.gaps, rows.y.reshape(shape), splitter.windows, forecasts.reshape(shape))
    return forecasts


def seasonal(
    period: float | None, dated: bool, column: Column, t_new: Array, inputs_new: Array | None
) -> Array:
    """Repeat the last season. Without a ``period``, take the one that has repeated best so far."""
    return _repeat(period, dated, *column.averaged(), t_new)


def seasonal_windows(period: float | None, splitter: Splitter) -> Array:
    """Return `seasonal` in the rows of every window. No value is missing or repeated."""
    t, y, forecasts = splitter.rows.t, splitter.rows.y, np.zeros(splitter.rows.y.shape)
    for windows, training, test in _alike(splitter):
        known, t_new = (t[training[:, 0]], y.take(training, axis=0)), t[test[:, 0]]
        try:
            forecasts[test] = _repeat(period, splitter.rows.dated, *known, t_new)
        except ValueError as error:
            blame(error, "model", splitter.name(windows[0]))
            raise
    return forecasts


def naive_errors(splitter: Splitter, period: float | None) -> Array:
    """Return the mean absolute change of each column before each window, over a step or period."""
    rows = splitter.rows
    errors = np.empty((len(splitter.windows.starts), *rows.y.shape[1:]))

    def of_column(y: Array, t: Array) -> Array:
        return _mean_change(*Column.known(t, y).averaged(), period)

    for windows, training, _ in _alike(splitter):
        t, y = rows.t[training[:, 0]], rows.y.take(training, axis=0)
        if rows.has_repeats or np.isnan(y).any():
            errors[windows] = np.apply_along_axis(of_column, 0, y, t)
        else:
            errors[windows] = _mean_change(t, y, period)
    return errors


def _alike(splitter: Splitter) -> Iterator[tuple[list[int], Array, Array]]:
    """Yield windows that have the same times, and their training and test ``[row, window]``."""
    t, windows = splitter.rows.t, splitter.windows
    groups: dict[tuple[int, int, bytes], list[int]] = {}
    for window, (first, start, stop) in enumerate(np.transpose(windows).tolist()):
        key = start - first, stop - first, blake2b(t[first:stop].data).digest()
        groups.setdefault(key, []).append(window)
    for (known, size, _), members in groups.items():
        rows = np.add.outer(np.arange(size), windows.firsts[members])
        yield members, rows[:known], rows[known:]


def _repeat(period: float | None, dated: bool, t: Array, y: Array, t_new: Array) -> Array:
    step = typical_step(t)
    if period and period > t[-1] - t[0] + 1.5 * step:
        raise ValueError(f'"seasonal_naive" needs a whole period, not {len(t):,} training times')
    periods = [period] if period else calendar_periods(t, step) if dated else []
    if not periods:
        if y.ndim > 1:
            return np.apply_along_axis(lambda own: _repeat(None, False, t, own, t_new), 0, y)
        latest_t, latest_y = t[-FITTED_POINTS:], y[-FITTED_POINTS:]
        moves = Moves(latest_t, np.empty((len(latest_t), 0)), step)
        if not (periods := list(moves.seasons(latest_y, None, False).periods)):
            return np.full(len(t_new), y[-1])
    ahead = t_new - t[-1] - step / 2
    each = [y[_nearest(t, t_new - np.maximum(np.ceil(ahead / p), 1) * p)] for p in periods]
    if len(each) == 1:
        return each[0]
    return np.choose(np.argmin([_mean_change(t, y, p) for p in periods], axis=0), each)


def _mean_change(t: Array, y: Array, period: float | None) -> Array:
    """It is infinite if no two times are a step, or the period, apart."""
    if period is None or len(t) < 2:
        changes = y[1:] - y[:-1]
    else:
        earlier = _nearest(t, t - period)
        later = np.flatnonzero(abs(t - period - t[earlier]) < typical_step(t) / 2)
        changes = y.take(later, axis=0) - y.take(earlier[later], axis=0)
    return abs(changes).sum(axis=0) / len(changes) if len(changes) else np.full(y.shape[1:], np.inf)


def _nearest(t: Array, wanted: Array) -> Array:
    return ((t[1:] + t[:-1]) / 2).searchsorted(wanted)
