"""Adding up errors."""

import math

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import WIDTH, Floats
from fastmemo.kernels.timeseries.splits import Indices, Windows


@kernel
def mean_losses(
    truth: Floats,
    estimates: Floats,
    units: Floats,
    columns: int,
    starts: Indices,
    stops: Indices,
    squared: bool,
    tally: Floats,
    first: int,
    means: Floats,
) -> None:
    """Write the mean absolute or root mean ``squared`` error of each estimate on each stretch.

    The rows lie flat, with so many ``columns``, and NaN is left out. Errors count in ``units``.
    ``tally[2, :]`` gains each loss and its count, from row ``first`` on. Either may be empty.
    """
    for index in range(len(means)):
        estimate, stretch = estimates[index // len(starts)], index % len(starts)
        total = count = simd.splat(0.0, WIDTH)
        stop, shift = stops[stretch] * columns, first * columns
        for i in range(starts[stretch] * columns, stop, WIDTH):
            value = simd.load_padded(truth, i, stop, np.nan, WIDTH)
            error = value - simd.load_padded(estimate, i, stop, np.nan, WIDTH)
            if len(units):
                error = error / simd.load_padded(units, i, stop, 1.0, WIDTH)
            error = error * error if squared else simd.absolute(error)
            known = error == error
            error, counted = simd.where(known, error, 0.0), simd.where(known, 1.0, 0.0)
            total, count = total + error, count + counted
            for side in range(2 if tally.size else 0):
                so_far = simd.load_padded(tally[side], shift + i, shift + stop, 0.0, WIDTH)
                so_far += counted if side else error
                simd.store_partial(tally[side], shift + i, shift + stop, so_far)
        mean = simd.lane_sum(total) / simd.lane_sum(count)
        means[index] = math.sqrt(mean) if squared else mean


@kernel
def pool_by_step(
    gaps: Floats, windows: Windows, tally: Floats, losses: Floats, counts: Floats
) -> None:
    """Pool the ``tally`` at each window's first, second, ... time into ``losses[series, step]``.

    That and ``counts`` start as zeros. The series have equally many windows, one after another.
    """
    origins, columns = len(windows.starts) // len(losses), tally.shape[1] // (len(gaps) - 1)
    for i in range(len(windows.starts)):
        totals, own_counts, step = losses[i // origins], counts[i // origins], -1
        for row in range(windows.starts[i], windows.stops[i]):
            step += gaps[np.uint64(row)] > 0
            for entry in range(np.uint64(row * columns), np.uint64((row + 1) * columns)):
                totals[np.uint64(step)] += tally[0, entry]
                own_counts[np.uint64(step)] += tally[1, entry]
