"""scikit-learn's curves of scores."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_flag, drop_in
from fastmemo._arrays.labels import as_pos_label
from fastmemo.kernels.metrics.curves import drop_even_steps
from fastmemo.metrics._dropins import warn_undefined
from fastmemo.metrics._levels import find_levels, find_outcomes
from fastmemo.metrics._samples import Samples, find_classes, scored_samples


def _one_against_rest(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Samples:
    classes = find_classes(y_true)
    positive = classes.mask(as_pos_label(pos_label, classes.names))
    return scored_samples(positive, y_score, sample_weight)


@drop_in("sklearn.metrics")
def confusion_matrix_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array, Array, Array, Array]:
    """Count the outcomes of ``y_score >= threshold`` at each distinct score, highest first.

    A drop-in for `sklearn.metrics.confusion_matrix_at_thresholds`.

    Parameters
    ----------
    y_true, y_score : array_like of shape (n,)
    pos_label : label, optional
        The positive class, against all others. {0, 1}, {-1, 1} and booleans need none.
    sample_weight : array_like of shape (n,), optional

    Returns
    -------
    tns, fps, fns, tps : ndarray of float64
    thresholds : ndarray
        In the dtype of the scores.

    Examples
    --------
    >>> tns, fps, fns, tps, thresholds = confusion_matrix_at_thresholds([0, 1, 1], [2, 2, 7])
    >>> fps, tps, thresholds
    (array([0., 1.]), array([1., 2.]), array([7, 2]))
    """
    samples = _one_against_rest(y_true, y_score, pos_label, sample_weight)
    scores, fp, tp, tn, fn = (column[1:] for column in find_outcomes(samples, np.float64))
    return tn, fp, fn, tp, scores.astype(samples.dtype, copy=False)


@drop_in("sklearn.metrics")
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """Return the receiver operating characteristic: TPR against FPR as the threshold falls.

    A drop-in for `sklearn.metrics.roc_curve`.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `confusion_matrix_at_thresholds`.
    drop_intermediate : bool
        Leave out the points that lie halfway between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : ndarray of float64
        The first threshold is infinity.

    Examples
    --------
    >>> roc_curve([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9])
    (array([0. , 0. , 0.5, 1. ]), array([0. , 0.5, 1. , 1. ]), array([inf, 0.9, 0.6, 0.2]))
    """
    drop_intermediate = as_flag(drop_intermediate, "drop_intermediate")
    samples = _one_against_rest(y_true, y_score, pos_label, sample_weight)
    scores, fp, tp = levels = find_levels(samples, np.float64)
    if drop_intermediate:
        scores, fp, tp = levels.first(1 + drop_even_steps(scores[1:], fp[1:], tp[1:]))
    for counts, kind in ((fp, "negative"), (tp, "positive")):
        if counts[-1] == 0:
            warn_undefined(f"No {kind} samples in y_true, so their rate is NaN")
        counts /= counts[-1] or np.nan
    thresholds = scores.astype(np.float64, copy=False)
    thresholds[0] = np.inf
    return fp, tp, thresholds


@drop_in("sklearn.metrics")
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Return the precision and recall of ``y_score >= threshold`` as the threshold rises.

    A drop-in for `sklearn.metrics.precision_recall_curve`.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `confusion_matrix_at_thresholds`.
    drop_intermediate : bool
        Leave out the points whose recall is that of both their neighbours.

    Returns
    -------
    precision, recall : ndarray of float64
        They end with a precision of 1 at a recall of 0, which has no threshold.
    thresholds : ndarray
        The distinct scores, ascending.

    Examples
    --------
    >>> precision_recall_curve([0, 1, 0, 1], [1, 2, 2, 4])
    (array([0.5 , 0.66666667, 1. , 1. ]), array([1. , 1. , 0.5, 0. ]), array([1, 2, 4]))
    """
    drop_intermediate = as_flag(drop_intermediate, "drop_intermediate")
    samples = _one_against_rest(y_true, y_score, pos_label, sample_weight)
    scores, fp, tp = find_levels(samples, np.float64)
    if drop_intermediate:
        is_kept = np.ones(len(tp), bool)
        is_kept[2:-1] = tp[1:-2] != tp[3:]
        kept = is_kept.nonzero()[0]
        scores, fp, tp = scores.take(kept), fp.take(kept), tp.take(kept)
    if tp[-1] == 0:
        warnings.warn("No positive class found in y_true, so the recall is set to 1", stacklevel=3)
    precision, recall = fp, tp  # Fresh memory would cost more than the copies do.
    precision[:-1] = tp[:0:-1] / np.add(fp, tp, out=fp)[:0:-1]
    recall[:-1] = tp[:0:-1] / tp[-1] if tp[-1] else 1
    precision[-1], recall[-1] = 1, 0
    return precision, recall, scores[:0:-1].astype(samples.dtype, copy=False)
