"""scikit-learn's metrics of scores."""

import math
from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_choice, as_flag, as_real
from fastmemo._arrays.labels import as_labels, as_pos_label, sort_classes
from fastmemo.kernels.metrics.curves import drop_even_steps
from fastmemo.metrics._levels import Levels, area_under_curve, find_levels, find_outcomes, map_heavy
from fastmemo.metrics._peer import peer, peer_takes_rare_input, warn_undefined
from fastmemo.metrics._samples import Samples, scored_samples


def _one_against_rest(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Samples:
    labels = as_labels(y_true, "y_true")
    if pos_label is not None:
        positive = labels.equal_to(as_pos_label(pos_label, ()))
    else:
        masks = labels.binary_masks() or {}
        pos_label = as_pos_label(None, masks or labels.classes())
        positive = masks[pos_label] if pos_label in masks else labels.equal_to(pos_label)
    return scored_samples(positive, y_score, sample_weight)


@peer_takes_rare_input
def confusion_matrix_at_thresholds(
    y_true: Any, y_score: Any, pos_label: Any = None, sample_weight: Any = None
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
    (scores, fp, tp), tn, fn = find_outcomes(samples, np.float64)
    return tn[1:], fp[1:], fn[1:], tp[1:], scores[1:].astype(samples.dtype, copy=False)


@peer_takes_rare_input
def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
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
            counts[:] = np.nan
    fpr, tpr = map_heavy(_divide_by_last, [fp, tp], len(scores))
    thresholds = scores.astype(np.float64, copy=False)
    thresholds[0] = np.inf
    return fpr, tpr, thresholds


def _divide_by_last(counts: Array) -> Array:
    return np.divide(counts, counts[-1], out=counts)


@peer_takes_rare_input
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """Return the area under the ROC curve: the chance that a positive outscores a negative.

    A drop-in for `sklearn.metrics.roc_auc_score`. A tie counts half.

    Parameters
    ----------
    y_true, y_score : array_like of shape (n,)
        The greater of the two labels is the positive class.
    sample_weight : array_like of shape (n,), optional
    max_fpr : float, optional
        Give the area up to this false positive rate, rescaled so that chance scores 0.5.
    average, multi_class, labels
        For multiclass and multilabel input, which is passed to scikit-learn.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9])
    0.875
    """
    if average is not None:
        as_choice(average, "average", ("micro", "macro", "samples", "weighted"))
    as_choice(multi_class, "multi_class", ("raise", "ovr", "ovo"))
    if max_fpr is not None and as_real(max_fpr, "max_fpr", low=0, high=1) == 0:
        raise ValueError("max_fpr must be above 0")
    is_table = _has_columns(y_true) or _has_columns(y_score)
    masks = None if is_table else as_labels(y_true, "y_true").binary_masks()
    if masks is None:
        options = {"average": average, "multi_class": multi_class, "labels": labels}
        return peer("roc_auc_score")(
            y_true, y_score, sample_weight=sample_weight, max_fpr=max_fpr, **options
        )

    samples = scored_samples(masks[sort_classes(masks)[-1]], y_score, sample_weight)
    if not 0 < np.count_nonzero(samples.positive) < len(samples.positive):
        warn_undefined("Only one class is present in y_true, so the ROC AUC is NaN")
        return math.nan
    if max_fpr is None or max_fpr == 1:
        return area_under_curve(samples)
    return _partial_area(find_levels(samples, np.float64), float(max_fpr))


def _has_columns(value: Any) -> bool:
    """Tell whether there are several entries to a sample, without converting a long list."""
    shape: Any = (
        np.shape(value[:1]) if isinstance(value, (list, tuple)) else getattr(value, "shape", ())
    )
    return len(shape) > 1 and shape[1] != 1


def _partial_area(levels: Levels, max_fpr: float) -> float:
    """Return the area up to ``max_fpr``, with McClish's standardisation."""
    fpr, tpr = _divide_by_last(levels.fp), _divide_by_last(levels.tp)
    stop = int(fpr.searchsorted(max_fpr, "right"))
    crossing = slice(stop - 1, stop + 1)
    tpr[stop] = np.interp(max_fpr, fpr[crossing], tpr[crossing])
    fpr[stop] = max_fpr
    mean_tpr = float(np.trapezoid(tpr[: stop + 1], fpr[: stop + 1] / max_fpr))
    by_chance = max_fpr / 2
    return (1 + (mean_tpr - by_chance) / (1 - by_chance)) / 2
