"""Drawing folds, and adding up errors."""

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import WIDTH, Floats, load_padded

Integers = NDArray[np.int32]

SQUARED, ABSOLUTE, RELATIVE = range(3)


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
def mean_loss(truth: Floats, estimate: Floats, loss: int) -> float:
    """Return the mean loss over the entries where ``truth`` is not NaN."""
    total = count = simd.splat(0.0, WIDTH)
    for i in range(0, len(truth), WIDTH):
        value = load_padded(truth, i, np.nan)
        error = simd.absolute(value - load_padded(estimate, i, np.nan))
        if loss == SQUARED:
            error = error * error
        elif loss == RELATIVE:
            error = error / simd.absolute(value)
        known = value == value
        total, count = total + simd.where(known, error, 0.0), count + simd.where(known, 1.0, 0.0)
    return simd.lane_sum(total) / simd.lane_sum(count)
