"""The naive forecasts, which repeat the last value or the last season, and their past errors."""

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.kernels.timeseries.forecasts import forecast_naive, mean_changes, repeat_seasons
from fastmemo.kernels.timeseries.splits import Windows
from fastmemo.timeseries._calendar import CALENDAR, can_show, typical_steps
from fastmemo.timeseries._seasons import FITTED_POINTS, Moves
from fastmemo.timeseries._series import Column, columns_of
from fastmemo.timeseries._splits import Splitter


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
    t, y = column.averaged()
    window = Windows(*np.array([[0], [len(t)], [len(t) + len(t_new)]]))
    if (found := _repeat(period, dated, np.concatenate([t, t_new]), y, window)) is None:
        raise ValueError(f'"seasonal_naive" needs a whole period, not {len(t):,} training times')
    return found[len(t) :]


def seasonal_windows(period: float | None, splitter: Splitter) -> Array | None:
    """Return `seasonal` in the rows of every window, unless times repeat or cover no period."""
    if (rows := splitter.rows).has_repeats:
        return None
    found = [_repeat(period, rows.dated, rows.t, y, splitter.windows) for y in columns_of(rows.y)]
    return None if found[0] is None else np.stack(found, axis=-1).reshape(rows.y.shape)  # type: ignore[arg-type]


def naive_errors(splitter: Splitter, period: float | None) -> Array:
    """Return the mean absolute change of each column before each window, over a step or period."""
    rows, errors = splitter.rows, []
    for y in columns_of(rows.y):
        t, windows = rows.t, splitter.windows
        if rows.has_missing or rows.has_repeats:  # Keep the mean at each time that has a value.
            starts, known = np.flatnonzero(rows.gaps)[:-1], ~np.isnan(y)
            sums, counts = np.add.reduceat([np.where(known, y, 0), known], starts, axis=1)
            kept, y = starts[counts > 0], sums[counts > 0] / counts[counts > 0]
            t, windows = t[kept], Windows(*kept.searchsorted(windows))
        steps = typical_steps(t, windows) if period else np.zeros(len(windows.starts))
        errors.append(_changes(t, y, windows, period or 0.0, steps))
    return np.transpose(errors).reshape(-1, *rows.y.shape[1:])


def _changes(t: Array, y: Array, windows: Windows, period: float, steps: Array) -> Array:
    means = np.empty(len(steps))
    mean_changes(read_only(t), read_only(y), windows, period, steps, means)
    return means


def _repeat(
    period: float | None, dated: bool, t: Array, y: Array, windows: Windows
) -> Array | None:
    steps, spans = typical_steps(t, windows), t[windows.starts - 1] - t[windows.firsts]
    periods, forecasts = np.full(len(steps), period or 0.0), np.zeros(len(t))
    if (periods > spans + 1.5 * steps).any():
        return None
    if dated and not period:
        shown = np.array([can_show(own, spans, steps) for own in CALENDAR])
        errors = [_changes(t, y, windows, own, steps) for own in CALENDAR]
        best = np.lexsort((errors, ~shown), axis=0)[0]
        periods = np.take(CALENDAR, best) * shown.any(axis=0)
    for i in np.flatnonzero(periods == 0):
        latest = slice(max(windows.firsts[i], windows.starts[i] - FITTED_POINTS), windows.starts[i])
        moves = Moves(t[latest], np.empty((len(t[latest]), 0)), steps[i])
        found, own = moves.seasons(y[latest], None, False).periods, slice(i, i + 1)
        errors = [_changes(t, y, windows.take(own), each, steps[own]) for each in found]
        periods[i] = found[np.argmin(errors)] if found else 0
    repeat_seasons(read_only(t), read_only(y), windows, periods, steps, forecasts)
    return forecasts
