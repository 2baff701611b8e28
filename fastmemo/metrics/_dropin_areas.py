"""scikit-learn's areas under curves, of one class or averaged over several."""

import math
import warnings
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, RareInputError, as_choice, as_real, drop_in
from fastmemo._arrays.labels import as_labels, as_pos_label, sort_classes
from fastmemo._threads import thread_map
from fastmemo.metrics._areas import (
    area_of_plain_arrays,
    area_under_roc,
    average_precision,
    partial_area,
)
from fastmemo.metrics._dropins import as_indicators, as_table, has_columns, warn_undefined
from fastmemo.metrics._samples import Samples, choose_positive, find_classes, scored_samples
from fastmemo.metrics._weights import check_weights

Average = Literal["micro", "macro", "samples", "weighted"] | None
_AVERAGES = ("micro", "macro", "samples", "weighted")
_THREADED_FROM = 4000  # samples in a column, below which Python's own work holds the lock


@drop_in("sklearn.metrics")
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: Average = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """Return the area under the ROC curve: the chance that a positive outscores a negative.

    A drop-in for `sklearn.metrics.roc_auc_score`. A tie counts half.

    Parameters
    ----------
    y_true : array_like of shape (n,) or (n, classes)
        Labels, or a multilabel matrix of 0 and 1. Of two labels, the greater is positive.
    y_score : array_like of shape (n,) or (n, classes)
        For more than two classes, probabilities in the order of the sorted labels.
    average : {"macro", "weighted", "micro", "samples"} or None
        The mean over classes, plain or by their size; the area of all entries pooled; the mean
        over rows; or each class's own.
    sample_weight : array_like of shape (n,), optional
    max_fpr : float, optional
        Give the area up to this false positive rate, rescaled so that chance scores 0.5.
    multi_class : {"raise", "ovr", "ovo"}
        Set each class against the rest, or against each other one. scikit-learn does the latter.
    labels : array_like, optional
        The sorted classes of the columns, if some are missing from ``y_true``.

    Returns
    -------
    float or ndarray
        NaN, with a warning, where only one class is present.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9])
    0.875
    >>> chances = [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7], [0.3, 0.6, 0.1]]
    >>> roc_auc_score(list("abca"), chances, multi_class="ovr", average=None)
    array([1. , 0.66666667, 1. ])
    """
    if average is not None:
        as_choice(average, "average", _AVERAGES)
    as_choice(multi_class, "multi_class", ("raise", "ovr", "ovo"))
    limit = 1.0 if max_fpr is None else as_real(max_fpr, "max_fpr", low=0, high=1)
    if limit == 0:
        raise ValueError("max_fpr must be above 0")

    is_simple = limit == 1 and sample_weight is None
    if is_simple and (quick := area_of_plain_arrays(y_true, y_score)) is not None:
        return quick
    area = area_under_roc if limit == 1 else partial(partial_area, max_fpr=limit)
    if has_columns(y_true) or has_columns(y_score):
        scores = as_table(y_score, "y_score")
        is_ovr = multi_class == "ovr" and average != "samples" and limit == 1
        if not (has_columns(y_true) or (is_ovr and _are_chances(scores))):
            raise RareInputError("this is not one class against the rest")
        truth = _class_columns(y_true, labels)
        found, is_undefined = _averaged(area, truth, scores, average, sample_weight)
    else:
        classes = find_classes(y_true)
        if len(classes.names) > 2:
            raise RareInputError("y_true has more than two classes")
        positive = classes.mask(sort_classes(classes.names)[-1])
        found = area(scored_samples(positive, y_score, sample_weight))
        is_undefined = math.isnan(found)
    if is_undefined:
        warn_undefined("Only one class is present in y_true, so the ROC AUC is NaN")
    return found


@drop_in("sklearn.metrics")
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: Average = "macro",
    pos_label: Hashable = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Return the mean, over the positives, of the precision at each one's score.

    A drop-in for `sklearn.metrics.average_precision_score`.

    Parameters
    ----------
    y_true, y_score, average, sample_weight
        As for `roc_auc_score`, except that the scores of several classes need not sum to 1.
    pos_label : label
        The positive one of two classes.

    Returns
    -------
    float or ndarray
        0, with a warning, where there is no positive.

    Examples
    --------
    >>> average_precision_score([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9])
    0.833...
    """
    if average is not None:
        as_choice(average, "average", _AVERAGES)
    if pos_label is None:
        raise RareInputError("pos_label must be a label")
    pos_label = as_pos_label(pos_label, ())

    if has_columns(y_true) or has_columns(y_score):
        if pos_label != 1:
            raise RareInputError("pos_label is fixed to 1 for several classes")
        truth, scores = _class_columns(y_true, None), as_table(y_score, "y_score")
        found, is_undefined = _averaged(average_precision, truth, scores, average, sample_weight, 0)
    else:
        classes = find_classes(y_true)
        if len(classes.names) > 2:
            raise ValueError("y_true has more than two classes, so y_score needs a column for each")
        if len(classes.names) == 2:
            choose_positive(classes.names, pos_label)
        found = average_precision(scored_samples(classes.mask(pos_label), y_score, sample_weight))
        found, is_undefined = (0.0, True) if math.isnan(found) else (found, False)
    if is_undefined:
        warnings.warn("No positive class found in y_true, so the precision is 0", stacklevel=3)
    return found


def _are_chances(scores: Array) -> bool:
    """Tell whether each row sums to 1, well within what scikit-learn allows."""
    sums = np.einsum("ij->i", scores, dtype=np.float64, casting="same_kind")
    return scores.itemsize > 2 and bool(sums.min() > 1 - 5e-6 and sums.max() < 1 + 5e-6)


def _class_columns(y_true: Any, listed: Any) -> Array:
    """Return multilabel input, or a column for each class that is ``listed`` or else occurs."""
    if has_columns(y_true):
        return as_indicators(y_true, "y_true")
    labels = as_labels(y_true, "y_true")
    if listed is None:
        classes = labels.classes()
    else:
        wanted = as_labels(listed, "labels")
        classes = wanted.classes()
        if classes != list(map(wanted.name_of, wanted.codes.tolist())):
            raise RareInputError("labels must be distinct and sorted")
    truth = np.array([labels.equal_to(label) for label in classes])
    if len(classes) < 3 or np.count_nonzero(truth) < len(labels.codes):
        raise RareInputError("the labels do not fit the columns")
    return truth.T


def _averaged(
    area: Callable[[Samples], float],
    truth: Array,
    scores: Array,
    average: Average,
    sample_weight: Any,
    undefined: float = math.nan,
) -> tuple[Any, bool]:
    """Return the average of an area, and whether any was NaN and so counted as ``undefined``."""
    if truth.shape != scores.shape:
        raise RareInputError("y_true and y_score differ in shape")
    weights, _ = check_weights(sample_weight, len(truth))
    shares = None
    if average == "micro":
        weights = None if weights is None else weights.repeat(truth.shape[1])
        truth, scores = truth.reshape(-1, 1), scores.reshape(-1, 1)
    elif average == "samples":
        truth, scores, shares, weights = truth.T, scores.T, weights, None
    elif average == "weighted":
        shares = truth.sum(axis=0) if weights is None else weights @ truth
        if not shares.any():
            return 0.0, False

    def of_column(column: int) -> float:
        return area(scored_samples(truth[:, column], scores[:, column], weights))

    columns = range(truth.shape[1])
    areas = np.array(thread_map(of_column, columns, large=len(truth) >= _THREADED_FROM))
    is_undefined = np.isnan(areas)
    areas[is_undefined] = undefined
    if shares is not None:
        areas[shares == 0] = 0
    found = areas if average is None else float(np.average(areas, weights=shares))
    return found, bool(is_undefined.any())
