"""Areas under the ROC and precision-recall curves."""

import numpy as np

from fastmemo._threads import thread_map
from fastmemo.kernels.metrics.pairs import count_ordered_pairs, sum_precisions
from fastmemo.metrics._classes import sort_by_class
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._samples import SPAN, Samples


def area_under_roc(samples: Samples) -> float:
    """Return the area under the ROC curve of samples of both classes."""
    if samples.weights is not None:
        return find_levels(samples).area()
    negatives, positives = sort_by_class(samples)
    right, wrong = thread_map(
        lambda order: count_ordered_pairs(*order),
        [(negatives, positives), (positives, negatives)],
        large=len(samples.scores) > SPAN,
    )
    pairs = len(negatives) * len(positives)
    return (pairs + right - wrong) / (2 * pairs)


def partial_area(samples: Samples, max_fpr: float) -> float:
    """Return the area up to ``max_fpr``, with McClish's standardisation."""
    _, fpr, tpr = find_levels(samples, np.float64)
    fpr /= fpr[-1]
    tpr /= tpr[-1]
    stop = int(fpr.searchsorted(max_fpr, "right"))
    crossing = slice(stop - 1, stop + 1)
    tpr[stop] = np.interp(max_fpr, fpr[crossing], tpr[crossing])
    fpr[stop] = max_fpr
    mean_tpr = float(np.trapezoid(tpr[: stop + 1], fpr[: stop + 1] / max_fpr))
    by_chance = max_fpr / 2
    return (1 + (mean_tpr - by_chance) / (1 - by_chance)) / 2


def average_precision(samples: Samples) -> float:
    """Return the mean over the positives, of which there are some, of the precision at each."""
    if samples.weights is None:
        negatives, positives = sort_by_class(samples)
        return sum_precisions(negatives, positives) / len(positives)
    _, fp, tp = find_levels(samples)
    fp += tp
    precision = np.divide(tp[1:], fp[1:], out=fp[1:])
    precision *= np.diff(tp)
    return min(float(precision.sum() / tp[-1]), 1.0)
