"""The probability of correct classification."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from fastmemo._arrays import as_real, require_aligned
from fastmemo._arrays.labels import NARROW_RANGE, describe_classes
from fastmemo.metrics._samples import choose_positive, require_both_weighed
from fastmemo.metrics._tables import as_predictions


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
    predictions = as_predictions(y_true, y_pred, sample_weight)
    classes = predictions.classes
    if len(classes) > 2 * NARROW_RANGE:  # Their table could be huge.
        raise ValueError(f"y_true and y_pred hold {len(classes):,} classes, and PCC needs two")
    table = predictions.table()
    # A class whose samples all weigh nothing is still one of the classes.
    is_full = len(table) == 2 and table.item(0) and table.item(3)
    counts = table if is_full or predictions.weights is None else predictions.table(weighted=False)
    rows = {classes[row]: row for row, used in enumerate(counts.sum(axis=1).tolist()) if used}
    positive = rows.pop(choose_positive(rows, pos_label))
    (negative,) = rows.values()
    if len(classes) > 2:
        strays = set(counts.sum(axis=0).nonzero()[0].tolist()) - {positive, negative}
        if strays:
            found = describe_classes([classes[column] for column in strays])
            raise ValueError(f"y_pred holds labels that y_true does not: {found}")

    cell = table.item
    tp, fn = cell(positive, positive), cell(positive, negative)
    tn, fp = cell(negative, negative), cell(negative, positive)
    require_both_weighed(tp + fn and tn + fp)
    return mix_rates(tp / (tp + fn), tn / (tn + fp), alpha)
