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
