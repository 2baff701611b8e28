"""The probability of correct classification."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from fastmemo._arrays import as_real, require_aligned
from fastmemo._arrays.labels import as_labels, describe_classes
from fastmemo.metrics._samples import choose_positive
from fastmemo.metrics._tables import as_predictions
from fastmemo.metrics._weights import require_both_weighed


def as_alpha(alpha: Any) -> float:
    """Check the weight of the positive class."""
    return as_real(alpha, "alpha", low=0, high=1)


def mix_rates(tpr: Any, tnr: Any, alpha: float) -> Any:
    """Return the PCC of two rates, or of two arrays of them."""
    return alpha * tpr + (1 - alpha) * tnr


def pcc_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    alpha: float = 0.5,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the probability of correct classification, ``alpha * TPR + (1 - alpha) * TNR``.

    It is the chance of a right answer for a sample that is positive with probability ``alpha``.
    At 0.5 it is the balanced accuracy. It works with `sklearn.metrics.make_scorer`.

    Parameters
    ----------
    y_true, y_pred : array_like of shape (n,)
        True labels of exactly two classes, and predictions from among those two.
    alpha : float
        The weight of the positive class, from 0 to 1: neither a significance level nor a cost.
    pos_label : label, optional
        The positive class. {0, 1}, {-1, 1} and booleans need none.
    sample_weight : array_like of shape (n,), optional
        Non-negative weights.

    Returns
    -------
    float

    Raises
    ------
    ValueError
        If ``y_true`` does not have two classes, or a label is missing.

    Examples
    --------
    >>> pcc_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    0.625
    >>> pcc_score(["ok", "ok", "fraud"], ["ok", "fraud", "fraud"], alpha=0.8, pos_label="fraud")
    0.9
    """
    alpha = as_alpha(alpha)
    require_aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    classes, tallies = as_predictions(y_true, y_pred, sample_weight).tallies()
    hits, true, _ = tallies.tolist()
    if len(classes) != 2 or not all(true):
        own = as_labels(y_true, "y_true").classes()
        choose_positive(own, pos_label)
        if strays := describe_classes(set(classes).difference(own)):
            raise ValueError(f"y_pred holds labels that y_true does not: {strays}")
    require_both_weighed(all(true))
    at = classes.index(choose_positive(classes, pos_label))
    return mix_rates(hits[at] / true[at], hits[1 - at] / true[1 - at], alpha)
