"""The scores of each class, apart and sorted."""

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import team
from fastmemo._threads.sorting import sort_in_place
from fastmemo.kernels.metrics.split import split_by_class
from fastmemo.metrics._samples import Samples


def sort_by_class(samples: Samples) -> tuple[Array, Array]:
    """Return the scores of the negatives and of the positives, each ascending."""
    scores, boundary = negatives_first(samples.positive, samples.scores)
    negatives, positives = scores[:boundary], scores[boundary:]
    sort_in_place(negatives, positives)
    return negatives, positives


def negatives_first(positive: Array, values: Array) -> tuple[Array, int]:
    """Return the negatives' values and then the positives', in order, and where those start."""
    out = np.empty(len(values), values.dtype)
    return out, split_by_class(team(1e-9 * len(values)), positive, values, out)
