"""The scores of each class, apart and sorted."""

from itertools import accumulate

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import spans, thread_map
from fastmemo._threads.sorting import sort_in_place
from fastmemo.kernels.metrics.merge import split_by_class
from fastmemo.metrics._samples import SPAN, Samples


def sort_by_class(samples: Samples) -> tuple[Array, Array]:
    """Return the scores of the negatives and of the positives, each ascending."""
    scores, boundary = negatives_first(samples.positive, samples.scores)
    negatives, positives = scores[:boundary], scores[boundary:]
    sort_in_place(negatives, positives)
    return negatives, positives


def negatives_first(positive: Array, values: Array) -> tuple[Array, int]:
    """Return the negatives' values and then the positives', in order, and where those start."""
    out = np.empty(len(values), values.dtype)
    if len(values) <= SPAN:
        boundary = len(values) - int(np.count_nonzero(positive))
        split_by_class(positive, values, out, 0, boundary)
        return out, boundary

    parts = spans(len(values), SPAN)
    counts = [int(np.count_nonzero(positive[span])) for span in parts]
    *before, total = accumulate(counts, initial=0)
    boundary = len(values) - total

    def split(task: tuple[slice, int]) -> None:
        span, count = task
        split_by_class(positive[span], values[span], out, span.start - count, boundary + count)

    thread_map(split, list(zip(parts, before, strict=True)))
    return out, boundary
