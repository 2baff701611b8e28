"""scikit-learn's precision, recall and F1."""

import math
import numbers
import warnings
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, RareInputError, as_choice, drop_in
from fastmemo._arrays.labels import as_labels, as_pos_label, describe_classes
from fastmemo.metrics._dropins import as_indicators, has_columns, warn_undefined
from fastmemo.metrics._tables import as_predictions
from fastmemo.metrics._weights import check_weights

Average = Literal["binary", "micro", "macro", "samples", "weighted"] | None
ZeroDivision = Literal["warn"] | float
_LACKING = {"Precision": "predicted", "Recall": "true", "F-score": "true nor predicted"}


@drop_in("sklearn.metrics")
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Hashable = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Return the share of positive predictions that are right, ``tp / (tp + fp)``.

    A drop-in for `sklearn.metrics.precision_score`.

    Parameters
    ----------
    y_true, y_pred : array_like of shape (n,) or (n, classes)
        Labels, or multilabel matrices of 0 and 1.
    labels : array_like, optional
        The classes to score, in order, unless ``average`` is "binary". By default all that occur.
    pos_label : label
        The class to score if ``average`` is "binary".
    average : {"binary", "macro", "weighted", "micro", "samples"} or None
        The score of one of two classes; the mean over classes, plain or by their size; the score
        of their pooled counts; the mean over the rows of multilabel input; or each class's own.
    sample_weight : array_like of shape (n,), optional
    zero_division : {"warn", 0, 1, nan}
        The value of 0 / 0. "warn" gives 0 and a warning. Means leave NaN out.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> precision_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.666...
    >>> precision_score(list("aabc"), list("abbc"), average=None)
    array([1. , 0.5, 1. ])
    """
    tallies = _tallies(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _mean_ratio("Precision", *tallies, average, zero_division)


@drop_in("sklearn.metrics")
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Hashable = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Return the share of positives that are predicted positive, ``tp / (tp + fn)``.

    A drop-in for `sklearn.metrics.recall_score`.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As for `precision_score`.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> recall_score([0, 0, 1, 1], [0, 1, 1, 0])
    0.5
    """
    tallies = _tallies(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _mean_ratio("Recall", *tallies, average, zero_division)


@drop_in("sklearn.metrics")
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Hashable = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Return the harmonic mean of precision and recall, ``2 tp / (2 tp + fp + fn)``.

    A drop-in for `sklearn.metrics.f1_score`.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As for `precision_score`.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> f1_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.8
    """
    tallies = _tallies(y_true, y_pred, labels, pos_label, average, sample_weight)
    return _mean_ratio("F-score", *tallies, average, zero_division)


def _tallies(
    y_true: Any, y_pred: Any, labels: Any, pos_label: Any, average: Average, sample_weight: Any
) -> tuple[Array, Array | None]:
    """Return the weight that is right, true and predicted in each ratio, and the ratios' shares."""
    if average is not None:
        as_choice(average, "average", ("binary", "micro", "macro", "samples", "weighted"))
    if pos_label is not None:
        as_pos_label(pos_label, ())
    shares = None
    if has_columns(y_true) or has_columns(y_pred):
        true, predicted = as_indicators(y_true, "y_true"), as_indicators(y_pred, "y_pred")
        if average == "binary" or labels is not None or true.shape != predicted.shape:
            raise RareInputError("no table covers this multilabel input")
        weights, _ = check_weights(sample_weight, len(true))
        tables = true & predicted, true, predicted
        if average == "samples":
            tallies, shares = np.array([table.sum(axis=1) for table in tables]), weights
        else:
            tallies = np.array([t.sum(axis=0) if weights is None else weights @ t for t in tables])
    elif average == "samples":
        raise ValueError("Samplewise metrics are not available outside of multilabel input")
    else:
        classes, tallies = as_predictions(y_true, y_pred, sample_weight).tallies()
        if average == "binary":
            tallies = _of_positives(classes, tallies, pos_label)
        elif labels is not None:
            tallies = _of_listed(classes, tallies, labels)
    if average != "binary" and pos_label not in (None, 1):
        warnings.warn(f"pos_label={pos_label!r} is ignored unless average='binary'", stacklevel=4)
    if average == "micro":
        tallies = tallies.sum(axis=1, keepdims=True)
    return tallies, tallies[1] if average == "weighted" else shares


def _of_positives(classes: list[Any], tallies: Array, pos_label: Any) -> Array:
    if len(classes) > 2:
        raise ValueError("Target is multiclass but average='binary'; choose another average")
    if pos_label in classes:
        return tallies[:, classes.index(pos_label), None]
    if len(classes) == 2:
        raise ValueError(f"pos_label={pos_label!r} is not one of {describe_classes(classes)}")
    return np.zeros((3, 1))


def _of_listed(classes: list[Any], tallies: Array, labels: Any) -> Array:
    wanted, index_of = as_labels(labels, "labels"), {name: at for at, name in enumerate(classes)}
    columns = np.array([index_of.get(wanted.name_of(code), -1) for code in wanted.codes.tolist()])
    if columns.max() < 0:
        raise RareInputError("labels may be of another type than y_true")
    return tallies[:, columns] * (columns >= 0)


def _mean_ratio(
    metric: str, tallies: Array, shares: Array | None, average: Average, zero_division: Any
) -> Any:
    warns = isinstance(zero_division, str) and zero_division == "warn"
    is_number = not warns and isinstance(zero_division, numbers.Real)
    if not (warns or (is_number and (zero_division in (0, 1) or math.isnan(zero_division)))):
        raise ValueError(f"zero_division must be 'warn', 0, 1 or NaN, not {zero_division!r}")
    hits, true, predicted = tallies
    whole = {"Precision": predicted, "Recall": true, "F-score": (true + predicted) / 2}[metric]
    ratios = np.full(len(whole), 0 if warns else zero_division, np.float64)
    np.divide(hits, whole, out=ratios, where=whole != 0)
    if warns and np.count_nonzero(whole) < len(whole):
        warn_undefined(
            f"{metric} is ill-defined and being set to 0.0 where there are no {_LACKING[metric]} "
            "samples; zero_division sets another value",
            stacklevel=5,
        )
    if average is None:
        return ratios
    if len(ratios) == 1:
        return ratios.item()
    known = ~np.isnan(ratios)
    shares = shares[known] if shares is not None and shares[known].any() else None
    return float(np.average(ratios[known], weights=shares)) if known.any() else math.nan
