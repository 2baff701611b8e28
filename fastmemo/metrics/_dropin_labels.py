"""scikit-learn's metrics of predicted labels."""

import math
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import (
    Array,
    RareInputError,
    as_choice,
    as_flag,
    as_numeric,
    drop_in,
    read_only,
    require_memory,
)
from fastmemo._arrays.labels import as_labels
from fastmemo.metrics._tables import Predictions, as_predictions, cross_tabulate
from fastmemo.metrics._weights import unit_scale

_AXIS_SUMMED = {"true": 1, "pred": 0, "all": None}


@drop_in("sklearn.metrics")
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Array:
    """Count the samples of each true class (rows) by their predicted class (columns).

    A drop-in for `sklearn.metrics.confusion_matrix`.

    Parameters
    ----------
    y_true, y_pred : array_like of shape (n,)
        Labels of any number of classes.
    labels : array_like, optional
        The classes to show, in order. By default all that occur, sorted.
    sample_weight : array_like of shape (n,), optional
    normalize : {"true", "pred", "all"}, optional
        Divide by the sum of each row, of each column, or of the whole matrix.

    Returns
    -------
    ndarray
        int64, or float64 with float weights or ``normalize``.

    Examples
    --------
    >>> confusion_matrix(["cat", "cat", "dog", "eel"], ["cat", "dog", "dog", "dog"])
    array([[1, 1, 0],
           [0, 1, 0],
           [0, 1, 0]])
    """
    if normalize is not None:
        as_choice(normalize, "normalize", _AXIS_SUMMED)
    predictions = as_predictions(y_true, y_pred, sample_weight)
    table = _table_of_used(predictions) if labels is None else _table_of(predictions, labels)
    if normalize is not None:
        sums = table.sum(axis=_AXIS_SUMMED[normalize], keepdims=True)
        table = table / np.where(sums, sums, 1)
    elif sample_weight is not None and as_numeric(sample_weight, "sample_weight").dtype.kind != "f":
        if table.max() >= 2**53:
            raise RareInputError("float64 has rounded the sums of the integer weights")
        table = table.astype(np.int64)
    if len(table) == 1:
        warnings.warn(
            "A single label was found in y_true and y_pred; pass labels= for the full matrix",
            stacklevel=3,
        )
    return table


def _table_of_used(predictions: Predictions) -> Array:
    table = predictions.table()
    if np.count_nonzero(table.diagonal()) == len(table):
        return table
    used = predictions.used(table.sum(axis=0) + table.sum(axis=1))
    return table[np.ix_(used, used)]


def _table_of(predictions: Predictions, labels: Any) -> Array:
    """Return the table of the classes that ``labels`` lists."""
    wanted = as_labels(labels, "labels")
    size, classes = len(wanted.codes), predictions.classes
    require_memory(8 * size**2, f"a table of {size:,} labels", "pass fewer")
    # Classes that are not wanted go to one more row and column, which are then cut off.
    place_of = {wanted.name_of(code): place for place, code in enumerate(wanted.codes.tolist())}
    places = np.array([place_of.get(label, size) for label in classes], np.int32)
    if len(classes) ** 2 <= len(predictions.true):
        full = predictions.table()
        table = np.zeros((size + 1, size + 1), full.dtype)
        table[np.ix_(places, places)] = full
    else:
        rows, columns = (read_only(places.take(codes)) for codes in predictions[:2])
        table = cross_tabulate(rows, columns, predictions.weights, (size + 1, size + 1))
    if not table[:size].any() and places.take(predictions.true).min() == size:
        raise ValueError("At least one label specified must be in y_true")
    return table[:size, :size].copy()


@drop_in("sklearn.metrics")
def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """Return the mean over the true classes of the share that is predicted rightly.

    A drop-in for `sklearn.metrics.balanced_accuracy_score`.

    Parameters
    ----------
    y_true, y_pred : array_like of shape (n,)
        Labels of any number of classes.
    sample_weight : array_like of shape (n,), optional
    adjusted : bool
        Rescale the result so that chance scores 0.

    Returns
    -------
    float

    Examples
    --------
    >>> balanced_accuracy_score([0, 0, 1, 1, 2], [0, 1, 1, 1, 0])
    0.5
    """
    adjusted = as_flag(adjusted, "adjusted")
    _, tallies = as_predictions(y_true, y_pred, sample_weight).tallies()
    hits, true, _ = tallies.tolist()
    recalls = [part / whole for part, whole in zip(hits, true, strict=True) if whole]
    if len(recalls) < len(true):
        warnings.warn("y_pred contains classes not in y_true", stacklevel=3)
    score = math.fsum(recalls) / len(recalls)
    if not adjusted:
        return score
    chance = 1 / len(recalls)
    return float(np.float64(score - chance) / (1 - chance))


@drop_in("sklearn.metrics")
def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the correlation between true and predicted classes, from -1 to 1.

    A drop-in for `sklearn.metrics.matthews_corrcoef`.

    Parameters
    ----------
    y_true, y_pred : array_like of shape (n,)
        Labels of any number of classes.
    sample_weight : array_like of shape (n,), optional

    Returns
    -------
    float
        0 if either has only one class.

    Examples
    --------
    >>> matthews_corrcoef([0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1])
    0.333...
    """
    classes, tallies = as_predictions(y_true, y_pred, sample_weight).tallies()
    hits, true, predicted = tallies * unit_scale(tallies.max())
    # Each class is set against the rest, so that a single class gives a variance of exactly 0.
    not_true, not_predicted = true.sum() - true, predicted.sum() - predicted
    variances = (true @ not_true) * (predicted @ not_predicted)
    if variances > 0:
        covariance = hits @ not_predicted - (true - hits) @ predicted
        return float(covariance / math.sqrt(variances))
    if len(classes) == 1:
        warnings.warn("A single label was found in y_true and y_pred", stacklevel=3)
    return 0.0
