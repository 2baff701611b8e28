"""Verdicts on overfitting and overtraining, from any model's errors on unseen data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import (
    Array,
    as_floats,
    as_numeric,
    as_real,
    as_vector,
    require_finite,
    require_same_length,
)

__all__ = ["Comparison", "LearningVerdict", "assess_learning", "compare"]


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    difference
        The complex model's mean error minus the simple model's.
    low, high
        The confidence interval of that difference.
    overfits_hawkins
        The complex model does not predict better: ``high >= 0``.
    overfits_gelman
        The complex model predicts worse: ``low > 0``.
    """

    difference: float
    low: float
    high: float
    overfits_hawkins: bool
    overfits_gelman: bool


@dataclass(frozen=True)
class LearningVerdict:
    """The outcome of `assess_learning`.

    Attributes
    ----------
    sweet_spot
        The smallest training size whose error is within noise of the lowest.
    learns
        Some larger size predicts better than the smallest.
    overtrains
        Some smaller size predicts better than the largest.
    """

    sweet_spot: float
    learns: bool
    overtrains: bool


def compare(
    simple_errors: ArrayLike,
    complex_errors: ArrayLike,
    *,
    test_train_ratio: float | None = None,
    confidence_level: float = 0.95,
) -> Comparison:
    """Judge whether a complex model overfits, compared with a simple one.

    With ``K`` paired differences of sample variance ``s**2``, the interval is Student's, on
    ``K - 1`` degrees of freedom, with Nadeau and Bengio's variance
    ``(1 / K + test_train_ratio) * s**2``. Its second term allows for overlapping training sets.

    Parameters
    ----------
    simple_errors, complex_errors : array_like, shape (K,)
        Each model's error on the same ``K >= 2`` test sets. Lower is better.
    test_train_ratio
        The size of a test set over that of a training set. The default, ``1 / (K - 1)``, is that
        of plain K-fold cross-validation. 0 gives the ordinary paired t interval.
    confidence_level
        The coverage of the two-sided interval.

    Examples
    --------
    >>> verdict = compare([0.30, 0.34, 0.29, 0.33], [0.31, 0.32, 0.30, 0.31])
    >>> verdict.overfits_hawkins, verdict.overfits_gelman
    (True, False)
    """
    simple = as_vector(_as_errors(simple_errors, "simple_errors"), "simple_errors")
    complex_ = as_vector(_as_errors(complex_errors, "complex_errors"), "complex_errors")
    require_same_length(simple_errors=simple, complex_errors=complex_)
    _require_repeats(len(simple))
    if test_train_ratio is None:
        test_train_ratio = 1 / (len(simple) - 1)
    ratio = as_real(test_train_ratio, "test_train_ratio", low=0)
    risk = _as_risk(confidence_level)

    unit = _unit(simple, complex_)
    differences = complex_ / unit - simple / unit
    difference = float(differences.mean()) * unit
    margin = float(_margin(differences, ratio, risk)) * unit
    low, high = difference - margin, difference + margin
    return Comparison(difference, low, high, overfits_hawkins=high >= 0, overfits_gelman=low > 0)


def assess_learning(
    train_sizes: ArrayLike,
    errors: ArrayLike,
    *,
    test_train_ratio: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> LearningVerdict:
    """Judge a learning curve: whether more data help, whether they harm, and how many suffice.

    One size beats another if its mean error is lower, and the interval of `compare` excludes 0
    for the paired relative differences ``(a - b) / (|a| + |b|)``. These are bounded, so the wild
    errors of tiny training sets cannot drown a real gain. Each interval is widened for the
    number of sizes (Bonferroni). The sweet spot is the smallest size that the best one does not
    beat, and whose mean error lies within the best one's own interval.

    Parameters
    ----------
    train_sizes : array_like, shape (sizes,)
        Distinct amounts of training, in any order.
    errors : array_like, shape (sizes, repeats)
        The error on unseen data, for two or more splits. Lower is better.
    test_train_ratio : float or array_like of shape (sizes,)
        As in `compare`. A pair of sizes is judged with the ratio of the larger.
    confidence_level
        A flat curve is found neither to learn nor to overtrain with at least this probability.

    Examples
    --------
    >>> errors = [[0.90, 0.95, 0.92], [0.31, 0.33, 0.30], [0.32, 0.31, 0.30]]
    >>> assess_learning([10, 100, 1000], errors)
    LearningVerdict(sweet_spot=100, learns=True, overtrains=False)
    """
    sizes = as_vector(as_numeric(train_sizes, "train_sizes"), "train_sizes")
    require_finite(sizes, "train_sizes")
    table = _as_errors(errors, "errors")
    if table.ndim != 2 or len(table) != len(sizes) or not len(sizes):
        raise ValueError(
            f"errors must have one row for each of the {len(sizes):,} train_sizes, and a column "
            f"for each split, but has shape {table.shape}"
        )
    _require_repeats(table.shape[1])
    ratios = _as_ratios(test_train_ratio, *table.shape)
    risk = _as_risk(confidence_level) / max(len(sizes) - 1, 1)

    sizes, order = np.unique(sizes, return_index=True)
    if len(sizes) < len(table):
        raise ValueError("train_sizes must be distinct")
    table, ratios = table[order] / _unit(table), ratios[order]
    means = table.mean(axis=1)
    every = np.arange(len(sizes))

    def beats(winner: Any, loser: Any) -> Array:
        total = abs(table[loser]) + abs(table[winner])
        gains = (table[loser] - table[winner]) / np.where(total > 0, total, 1)
        margin = _margin(gains, ratios[np.maximum(winner, loser)], risk)
        return (gains.mean(axis=1) > margin) & (means[winner] < means[loser])

    best = means.argmin()
    close_to_best = means <= means[best] + _margin(table[best], ratios[best], risk)
    return LearningVerdict(
        sweet_spot=sizes[np.argmax(close_to_best & ~beats(best, every))].item(),
        learns=bool(beats(every, 0).any()),
        overtrains=bool(beats(every, every[-1]).any()),
    )


def _margin(samples: Array, ratio: Any, risk: float) -> Array:
    """Return half the width of the corrected t interval for the mean of the last axis."""
    from scipy.special import stdtrit

    count = samples.shape[-1]
    quantile = -stdtrit(count - 1, risk / 2)
    return quantile * samples.std(axis=-1, ddof=1) * np.sqrt(1 / count + ratio)


def _unit(*errors: Array) -> float:
    """Return a power of two in whose units the errors can be squared without overflow."""
    return 2.0 ** (int(np.frexp(max(abs(array).max() for array in errors))[1]) - 1)


def _as_errors(value: ArrayLike, name: str) -> Array:
    errors = as_floats(value, name)
    require_finite(errors, name)
    # Read as errors, scikit-learn's scores would reverse every verdict.
    if errors.size and errors.max() <= 0 and errors.min() < 0:
        raise ValueError(
            f"{name} is negative throughout, like a score, but lower must be better: "
            "pass -scores for scikit-learn's 'neg_' scorers, and 1 - scores for its others"
        )
    return errors


def _as_ratios(value: ArrayLike | None, sizes: int, repeats: int) -> Array:
    ratios = as_floats(1 / (repeats - 1) if value is None else value, "test_train_ratio")
    if ratios.shape not in ((), (sizes,)) or not np.all((ratios >= 0) & (ratios < np.inf)):
        raise ValueError(
            "test_train_ratio must be a finite number that is at least 0, or one for each size"
        )
    return np.broadcast_to(ratios, sizes)


def _as_risk(confidence_level: float) -> float:
    return 1 - as_real(confidence_level, "confidence_level", low=0, high=1, strict=True)


def _require_repeats(count: int) -> None:
    if count < 2:
        raise ValueError(f"telling a difference from noise takes at least 2 splits, not {count}")
