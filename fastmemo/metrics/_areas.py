"""Areas under the ROC and precision-recall curves, or NaN without a class that they need."""

import math
from typing import Any

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import team
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.metrics.pairs import count_net_pairs, sum_precisions
from fastmemo.kernels.metrics.split import split_if_sound
from fastmemo.metrics._classes import sort_by_class
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._samples import Samples

_PLAIN = {(np.dtype(labels), np.dtype(scores)) for labels in "?bBil" for scores in "fd"}


def area_under_roc(samples: Samples) -> float:
    """Return the area under the ROC curve."""
    if samples.weights is not None:
        return find_levels(samples).area() if samples.has_both_classes() else math.nan
    return _area_between(*sort_by_class(samples))


def area_of_plain_arrays(y_true: Any, y_score: Any) -> float | None:
    """Return the area for short, clean NumPy vectors, whose general checks would cost the most."""
    if not (
        type(y_true) is type(y_score) is np.ndarray
        and y_true.shape == y_score.shape == (y_true.size,)
        and y_true.size <= TASK
        and (y_true.dtype, y_score.dtype) in _PLAIN
        and y_true.flags.carray
        and y_score.flags.carray
    ):
        return None
    scores = np.empty_like(y_score)
    boundary = split_if_sound(y_true, y_score, scores)
    if not 0 < boundary < len(scores):
        return None
    negatives, positives = scores[:boundary], scores[boundary:]
    negatives.sort()
    positives.sort()
    return _area_between(negatives, positives)


def _area_between(negatives: Array, positives: Array) -> float:
    net = count_net_pairs(team(1e-9 * (len(negatives) + len(positives))), negatives, positives)
    pairs = len(negatives) * len(positives)
    return (pairs + net) / (2 * pairs) if pairs else math.nan


def partial_area(samples: Samples, max_fpr: float) -> float:
    """Return the area up to ``max_fpr``, with McClish's standardisation."""
    if not samples.has_both_classes():
        return math.nan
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
    """Return the mean over the positives of the precision at each."""
    if not np.count_nonzero(samples.positive):
        return math.nan
    if samples.weights is None:
        negatives, positives = sort_by_class(samples)
        return sum_precisions(negatives, positives) / len(positives)
    _, fp, tp = find_levels(samples)
    fp += tp
    precision = np.divide(tp[1:], fp[1:], out=fp[1:])
    precision *= np.diff(tp)
    return min(float(precision.sum() / tp[-1]), 1.0)
