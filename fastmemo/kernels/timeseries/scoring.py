"""Drawing folds, the naive forecast, and adding up errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import WIDTH, Floats

Integers = NDArray[np.int32]

SQUARED, ABSOLUTE, RELATIVE = range(3)


class Windows(NamedTuple):
    """Each window trains on the rows from its first to its start, and tests up to its stop."""

    firsts: NDArray[np.intp]
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]


@kernel
def shuffle_labels(uniform: Floats, start: int, labels: Integers) -> None:
    """Take Fisher and Yates's shuffle through the entries from ``start`` on, one a draw."""
    for i in range(len(uniform)):
        here = np.uint64(start + i)
        there = np.uint64(np.int64(uniform[i] * (start + i + 1)))
        labels[here], labels[there] = labels[there], labels[here]


@kernel
def group_by_label(labels: Integers, ends: Integers, rows: NDArray[np.intp]) -> None:
    """Write the indices of ``labels`` to ``rows``, by label, and where each label's ends.

    ``ends`` starts as zeros, one for each label.
    """
    for label in labels:
        ends[np.uint64(label)] += 1
    total = 0
    for label in range(len(ends)):
        total, ends[label] = total + ends[label], total
    for row in range(len(labels)):
        label = np.uint64(labels[row])
        rows[np.uint64(ends[label])] = row
        ends[label] += 1


@kernel
def mean_loss(truth: Floats, estimate: Floats, loss: int, tally: Floats, first: int) -> float:
    """Return the mean loss over the entries where neither side is NaN.

    Unless it is empty, ``tally[2, :]`` gains each loss and its count, from entry ``first`` on.
    """
    total = count = simd.splat(0.0, WIDTH)
    for i in range(0, len(truth), WIDTH):
        value = simd.load_padded(truth, i, len(truth), np.nan, WIDTH)
        error = simd.absolute(value - simd.load_padded(estimate, i, len(truth), np.nan, WIDTH))
        if loss == SQUARED:
            error = error * error
        elif loss == RELATIVE:
            error = error / simd.absolute(value)
        known = error == error
        error, counted = simd.where(known, error, 0.0), simd.where(known, 1.0, 0.0)
        total, count = total + error, count + counted
        for side in range(2 if tally.size else 0):
            at, stop = first + i, first + len(truth)
            so_far = simd.load_padded(tally[side], at, stop, 0.0, WIDTH)
            simd.store_partial(tally[side], at, stop, so_far + (counted if side else error))
    return simd.lane_sum(total) / simd.lane_sum(count)


@kernel
def fold_losses(
    truth: Floats,
    filled: Floats,
    ends: Integers,
    columns: int,
    test: Floats,
    predicted: Floats,
    loss: int,
    tally: Floats,
    first: int,
    means: Floats,
) -> None:
    """Write to ``means[2, fold]`` each fold's `mean_loss` on its removed rows, and on the test.

    The flat ``truth`` and ``filled`` hold the rows from ``ends[0]`` on, fold after fold. Only the
    test, against each row of ``predicted``, counts towards the tally.
    """
    for i in range(len(predicted)):
        start, stop = (ends[i] - ends[0]) * columns, (ends[i + 1] - ends[0]) * columns
        means[0, i] = mean_loss(truth[start:stop], filled[start:stop], loss, tally[:0], first)
        means[1, i] = mean_loss(test, predicted[i], loss, tally, first)


@kernel
def window_losses(
    y: Floats,
    forecasts: Floats,
    columns: int,
    windows: Windows,
    loss: int,
    tally: Floats,
    means: Floats,
) -> None:
    """Write each window's `mean_loss`. ``y`` and ``forecasts`` are alike, and flattened."""
    for i in range(len(means)):
        start, stop = windows.starts[i] * columns, windows.stops[i] * columns
        means[i] = mean_loss(y[start:stop], forecasts[start:stop], loss, tally, start)


@kernel
def pool_by_step(gaps: Floats, windows: Windows, tally: Floats, pooled: Floats) -> None:
    """Add the ``tally`` at each window's first, second, ... time to ``pooled[2, series, step]``.

    The series have equally many windows, one series after another.
    """
    origins, columns = len(windows.starts) // pooled.shape[1], tally.shape[1] // (len(gaps) - 1)
    for i in range(len(windows.starts)):
        for side in range(2):
            steps, entries, step = pooled[side, i // origins], tally[side], -1
            for row in range(windows.starts[i], windows.stops[i]):
                step += gaps[np.uint64(row)] > 0
                for entry in range(row * columns, (row + 1) * columns):
                    steps[np.uint64(step)] += entries[np.uint64(entry)]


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
