"""Forecasts of whole windows: naive, by an Ornstein-Uhlenbeck process, and by a recurrence."""

import math
from typing import Any

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.timeseries.decay import Floats
from fastmemo.kernels.timeseries.kalman import filter_series
from fastmemo.kernels.timeseries.splits import Indices, Windows


@kernel
def forecast_naive(gaps: Floats, y: Floats, windows: Windows, forecasts: Floats) -> None:
    """Fill each window's rows with each column's mean at the last time that it had a value."""
    for i in range(len(windows.starts)):
        for column in range(y.shape[1]):
            total = count = 0.0
            for row in range(windows.starts[i] - 1, windows.firsts[i] - 1, -1):
                if not np.isnan(y[row, column]):
                    total, count = total + y[row, column], count + 1
                if count and gaps[row] > 0:
                    break
            for row in range(windows.starts[i], windows.stops[i]):
                forecasts[np.uint64(row), column] = total / count


@kernel
def repeat_seasons(
    t: Floats, y: Floats, windows: Windows, periods: Floats, steps: Floats, out: Floats
) -> None:
    """Fill each window's rows with the training values nearest to whole periods before them.

    A period of 0 repeats the last value. Times less than half a step apart count as one.
    """
    for i in range(len(periods)):
        first, last = windows.firsts[i], windows.starts[i] - 1
        near = last
        for row in range(last + 1, windows.stops[i]):
            if periods[i]:
                back = max(np.ceil((t[row] - t[last] - steps[i] / 2) / periods[i]), 1.0)
                time = t[row] - back * periods[i]
                while near > first and t[near] > time:
                    near -= 1
                near = _nearest(t, time, near, last)
            out[row] = y[near]


@kernel(inline=True)
def _nearest(t: Floats, time: float, row: int, last: int) -> int:
    """Return the row up to ``last`` that is nearest to a time, given one that is not past it."""
    while row < last and t[np.uint64(row)] + t[np.uint64(row + 1)] < 2 * time:
        row += 1
    return row


@kernel
def mean_changes(
    t: Floats, y: Floats, windows: Windows, period: float, steps: Floats, means: Floats
) -> None:
    """Write the mean absolute change of each window's training values over a period.

    Rows count if they are within half a step of a period apart, or next to each other if that is
    0. If none do, the mean is infinite.
    """
    total, count, near, done, step = 0.0, 0, 0, 0, np.nan
    # A series' windows come latest first, so in reverse each can go on from the one before.
    for i in range(len(means) - 1, -1, -1):
        first, start = windows.firsts[i], windows.starts[i]
        if steps[i] != step or first != windows.firsts[min(i + 1, len(means) - 1)]:
            total, count, near, done, step = 0.0, 0, first, first + 1, steps[i]
        for row in range(done, start):
            time = t[np.uint64(row)] - period
            near = _nearest(t, time, near, row) if period else row - 1
            if not period or abs(time - t[np.uint64(near)]) < step / 2:
                total, count = total + abs(y[np.uint64(row)] - y[np.uint64(near)]), count + 1
        means[i], done = total / count if count else np.inf, max(start, done)


@kernel
def forecast_processes(
    t: Floats,
    gaps: Floats,
    y: Floats,
    windows: Windows,
    processes: Floats,
    beliefs: Floats,
    out: Floats,
) -> None:
    """Fill each window's rows with the forecast of its mean, variance, length and noise variance.

    No value is missing, the gap before each first row is infinite, and ``beliefs`` has room for
    the training rows of any window.
    """
    backward: Any = np.bool_(False)  # A literal would compile the filter a second time.
    for i in range(len(processes)):
        first, start = windows.firsts[i], windows.starts[i]
        mean, variance, length, noise = processes[i]
        process = mean, 1 / length, variance / (variance + noise), noise / (variance + noise)
        filter_series(gaps[first:], y[first:start], process, backward, beliefs)
        last = beliefs[start - first - 1, 0]
        for row in range(start, windows.stops[i]):
            out[row] = mean + last * math.exp((t[start - 1] - t[row]) / length)


@kernel
def recur(lags: Indices, weights: Floats, first: int, y: Floats) -> None:
    """Add to each of ``y[first:, column]`` its ``weights[column, lag, other]`` of the past."""
    for row in range(first, len(y)):
        for column in range(y.shape[1]):
            total = y[row, column]
            for i in range(len(lags)):
                for other in range(y.shape[1]):
                    total += weights[column, i, other] * y[row - lags[i], other]
            y[row, column] = total
