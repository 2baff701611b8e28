"""Test windows, and the drawing of folds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.timeseries.decay import Floats

Labels = NDArray[np.int32]
Indices = NDArray[np.intp]


class Windows(NamedTuple):
    """Each window trains on the rows from its first to its start, and tests up to its stop."""

    firsts: Indices
    starts: Indices
    stops: Indices

    def take(self, which: slice) -> "Windows":
        return Windows(*(rows[which] for rows in self))


@kernel
def shuffle_labels(uniform: Floats, start: int, labels: Labels) -> None:
    """Take Fisher and Yates's shuffle through the entries from ``start`` on, one a draw."""
    for i in range(len(uniform)):
        here = np.uint64(start + i)
        there = np.uint64(np.int64(uniform[i] * (start + i + 1)))
        labels[here], labels[there] = labels[there], labels[here]


@kernel
def group_by_label(labels: Labels, ends: Indices, rows: Indices) -> None:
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
