"""Verdicts on overfitting and overtraining, from any model's errors on unseen data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import (
    Array,
    as_flag,
    as_floats,
    as_numeric,
    as_real,
    as_vector,
    require_aligned,
    require_finite,
    require_same_length,
)

if TYPE_CHECKING:
    import pandas

__all__ = ["Backtest", "Comparison", "LearningVerdict", "assess_learning", "compare"]


class Backtest(Protocol):
    """What `compare` reads from a result of `fastmemo.timeseries.rcv`."""

    @property
    def origin_errors(self) -> Array:
        """The forecast error at each origin."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    verdict : {"better", "worse", "as good", "inconclusive"}
        How the complex model predicts, beside the simple one.
    difference : float
        The complex model's mean error, or score, minus the simple model's.
    low, high : float
        The confidence interval of that difference.
    overfits_hawkins : bool
        The complex model is not better, and does not lead by more than the tolerance.
    overfits_gelman : bool
        The complex model is worse.
    """

    verdict: Literal["better", "worse", "as good", "inconclusive"]
    difference: float
    low: float
    high: float
    overfits_hawkins: bool
    overfits_gelman: bool

    def __repr__(self) -> str:
        answer = "" if self.verdict == "inconclusive" else "the complex model is "
        return (
            f"Comparison({answer}{self.verdict}: complex - simple = {self.difference:.3g}, "
            f"from {self.low:.3g} to {self.high:.3g})"
        )


@dataclass(frozen=True, repr=False)
class LearningVerdict:
    """The result of `assess_learning`. `fastmemo.plot.learning_curve` draws it.

    Attributes
    ----------
    verdict : {"learns", "overtrains", "flat", "inconclusive"}
        A curve that falls and then rises again overtrains.
    sweet_spot : int or float
        The smallest training size whose mean error is within the tolerance of the lowest.
    learns : bool
        A larger size predicts better than the smallest.
    overtrains : bool
        A smaller size predicts better than the largest.
    train_sizes, mean, se : ndarray, shape (sizes,)
        The sizes in ascending order, the mean error or score at each, and the standard error that
        is due to the choice of splits.
    greater_is_better : bool
        Whether `mean` holds scores.
    """

    verdict: Literal["learns", "overtrains", "flat", "inconclusive"]
    sweet_spot: float
    learns: bool
    overtrains: bool
    train_sizes: Array = field(compare=False)
    mean: Array = field(compare=False)
    se: Array = field(compare=False)
    greater_is_better: bool

    def __repr__(self) -> str:
        answer = "learns, then overtrains" if self.learns and self.overtrains else self.verdict
        return (
            f"{type(self).__name__}({answer}: {self.mean[0]:.3g} at size {self.train_sizes[0]:g}, "
            f"{self.mean[-1]:.3g} at {self.train_sizes[-1]:g}; sweet spot {self.sweet_spot:g})"
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return the curve, with a row for each training size.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas

        index = pandas.Index(self.train_sizes, name="train_size")
        return pandas.DataFrame({"mean": self.mean, "se": self.se}, index)


def compare(
    simple_errors: ArrayLike | Backtest,
    complex_errors: ArrayLike | Backtest,
    *,
    greater_is_better: bool = False,
    tolerance: float = 0.1,
    test_train_ratio: float | None = None,
    confidence_level: float = 0.95,
) -> Comparison:
    """Judge whether a complex model predicts better than a simple one, or overfits.

    With ``K`` paired differences of sample variance ``s**2``, the interval is Student's, on
    ``K - 1`` degrees of freedom, with Nadeau and Bengio's variance
    ``(1 / K + test_train_ratio) * s**2``. Its second term allows for overlapping training sets.

    The model is better or worse if that interval excludes 0. A few wild errors can widen it past
    0, so it is also enough that the interval of the relative differences, which are bounded, lies
    beyond the tolerance. It is as good if the interval lies within the tolerance.

    Parameters
    ----------
    simple_errors, complex_errors : array_like of shape (K,), or results of ``rcv``
        Each model's error, or score, on the same ``K >= 2`` test sets.
    greater_is_better
        Whether they are scores, as scikit-learn's are.
    tolerance
        The share of the simple model's error that is too small to matter. The error of a score
        is its distance from 0 if none is positive, or else from 1 if none is above 1.
    test_train_ratio
        The size of a test set over that of a training set. The default is ``1 / (K - 1)``, that of
        plain K-fold cross-validation. For results of ``rcv`` it is 0: the paired t interval.
    confidence_level
        The coverage of the two-sided interval.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> compare([0.30, 0.34, 0.29, 0.33], [0.21, 0.26, 0.20, 0.22])
    Comparison(the complex model is better: complex - simple = -0.0925, from -0.123 to -0.0619)
    >>> compare([0.90, 0.84, 0.95], [0.93, 0.88, 0.91], greater_is_better=True).verdict
    'inconclusive'
    """
    scores = as_flag(greater_is_better, "greater_is_better")
    require_aligned(simple_errors=simple_errors, complex_errors=complex_errors)
    first = _as_splits(simple_errors, "simple_errors")
    second = _as_splits(complex_errors, "complex_errors")
    require_same_length(simple_errors=first, complex_errors=second)
    simple, complex_ = _as_errors(np.array([first, second]), scores)
    _require_same_windows(simple_errors, complex_errors)
    if test_train_ratio is None:
        test_train_ratio = 0 if hasattr(simple_errors, "origin_errors") else 1 / (len(simple) - 1)
    ratio = as_real(test_train_ratio, "test_train_ratio", low=0)
    (found,) = compare_rows(simple, complex_[None], ratio, *as_limits(tolerance, confidence_level))
    if scores:
        return replace(found, difference=-found.difference, low=-found.high, high=-found.low)
    return found


def compare_rows(
    simple: Array, others: Array, ratio: float, tolerance: float, risk: float
) -> list[Comparison]:
    """`compare` for checked errors, with a row of ``others`` for each complex model."""
    _require_splits(len(simple))
    estimates = _estimate(np.array([others - simple, _relative(others, simple)]), ratio, risk / 2)
    negligible, found = tolerance * abs(float(simple.sum())) / len(simple), []
    for excess, share, margin, share_margin in np.concatenate(estimates).T.tolist():
        verdict: Any = "as good" if abs(excess) + margin <= negligible else "inconclusive"
        if abs(excess) > margin or (abs(share) - share_margin > tolerance and share * excess > 0):
            verdict = "worse" if excess > 0 else "better"
        overfits = verdict != "better" and excess >= -negligible, verdict == "worse"
        found.append(Comparison(verdict, excess, excess - margin, excess + margin, *overfits))
    return found


def assess_learning(
    train_sizes: ArrayLike,
    errors: ArrayLike,
    *,
    greater_is_better: bool = False,
    tolerance: float = 0.1,
    test_train_ratio: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> LearningVerdict:
    """Judge a learning curve: whether more data help, whether they harm, and how many suffice.

    The smallest size, and then the largest, is set against the others: all together, and one at a
    time. It loses if `compare`'s test, one-sided and on the relative differences, finds a gain, and
    its mean error trails the lowest by more than half the tolerance. The joint test gets four
    fifths of the risk of a false alarm, and makes no allowance for overlap if the end trails the
    others' mean by the whole tolerance. The curve is flat if neither end could trail by as much.

    Parameters
    ----------
    train_sizes : array_like, shape (sizes,)
        Distinct amounts of training, in any order.
    errors : array_like, shape (sizes, splits)
        The error, or score, on unseen data, for two or more splits.
    greater_is_better, tolerance
        As in `compare`.
    test_train_ratio : float or array_like of shape (sizes,)
        As in `compare`. A pair of sizes is judged with the ratio of the larger.
    confidence_level
        A flat curve is found not to learn with at least this probability, and so for overtraining.

    Returns
    -------
    LearningVerdict

    Examples
    --------
    >>> errors = [[0.90, 0.95, 0.92], [0.31, 0.33, 0.30], [0.32, 0.31, 0.30]]
    >>> assess_learning([10, 100, 1000], errors)
    LearningVerdict(learns: 0.923 at size 10, 0.31 at 1000; sweet spot 100)
    """
    scores = as_flag(greater_is_better, "greater_is_better")
    sizes = as_vector(as_numeric(train_sizes, "train_sizes"), "train_sizes")
    given = as_floats(errors, "errors")
    require_finite(sizes, "train_sizes")
    require_finite(given, "errors")
    if given.ndim != 2 or len(given) != len(sizes) or not len(sizes):
        raise ValueError(
            f"errors must have one row for each of the {len(sizes):,} train_sizes, and a column "
            f"for each split, but has shape {given.shape}"
        )
    sizes, order = np.unique(sizes, return_index=True)
    if len(sizes) < len(given):
        raise ValueError("train_sizes must be distinct")
    given = given[order]
    table = _as_errors(given, scores)
    ratios = _as_ratios(test_train_ratio, *table.shape)[order]
    tolerance, risk = as_limits(tolerance, confidence_level)
    means, others = table.mean(axis=1), len(sizes) - 1

    def loses(end: int) -> bool | None:
        """Whether the size at one end of the curve is beaten, or None if that is left open."""
        if not others:
            return None
        rows = np.flatnonzero(sizes != sizes[end])
        shares, ratio = _relative(table[end], table[rows]), ratios[np.maximum(rows, end)]
        glaring = _relative(means[end], means[rows].mean()) > tolerance
        gains, margins = _estimate(
            np.vstack([shares.mean(axis=0), shares]),
            np.append(0 if glaring else ratio[others // 2], ratio),
            np.append(0.8, np.full(others, 0.2 / others)) * risk,
        )
        lead = _relative(means[end], means.min())
        if lead > tolerance / 2 and np.any(gains > margins):
            return True
        return False if max(gains[0] + margins[0], lead) <= tolerance else None

    learns, overtrains = loses(0), loses(others)
    verdict: Any = "flat" if learns is overtrains is False else "inconclusive"
    return LearningVerdict(
        "overtrains" if overtrains else "learns" if learns else verdict,
        sizes[np.argmax(means <= means.min() + tolerance * abs(means.min()))].item(),
        bool(learns),
        bool(overtrains),
        sizes,
        given.mean(axis=1),
        given.std(axis=1, ddof=1) / np.sqrt(given.shape[1]),
        scores,
    )


def _estimate(samples: Array, ratio: ArrayLike, risk: ArrayLike) -> tuple[Array, Array]:
    """Return each row's mean, and the margin by which it overshoots with probability ``risk``."""
    from scipy.special import stdtrit

    count = samples.shape[-1]
    means = samples.sum(axis=-1) / count
    variances = np.square(samples - means[..., None]).sum(axis=-1) / (count - 1)
    return means, -stdtrit(count - 1, risk) * np.sqrt(variances * np.add(ratio, 1 / count))


def _relative(a: Array, b: Array) -> Array:
    """Return ``a - b`` as a share of their mean size, which lies between -2 and 2."""
    size = (abs(a) + abs(b)) / 2
    return (a - b) / (size + (size == 0))


def _as_splits(value: ArrayLike | Backtest, name: str) -> Array:
    errors = as_floats(getattr(value, "origin_errors", value), name)
    require_finite(errors, name)
    if hasattr(value, "origin_errors"):
        if errors.ndim > 1:
            raise ValueError(f"{name} holds several series; compare one, as result[label]")
        if len(errors) < 2:
            raise ValueError(f"{name} has one origin; give rcv about 20, with origins=")
    return as_vector(errors, name)


def _require_same_windows(*backtests: object) -> None:
    first, second = (getattr(each, "baseline_error", None) for each in backtests)
    if not (first is None or second is None or np.allclose(first, second, 1e-9, 0, equal_nan=True)):
        raise ValueError("both results of rcv must be for the same series, windows and metric")


def _require_splits(count: int) -> None:
    if count < 2:
        raise ValueError(f"telling a difference from noise takes at least 2 splits, not {count}")


def _as_errors(table: Array, scores: bool) -> Array:
    """Return errors, of which 0 is perfect, for a table with a column for each split."""
    _require_splits(table.shape[1])
    lowest, highest = table.min(), table.max()
    if 0 < (peak := max(highest, -lowest)) < 1e-150 or peak > 1e150:
        raise ValueError(f"the largest error must be from 1e-150 to 1e150, not {peak:.3g}")
    if scores:
        return (1 if 0 < highest <= 1 else 0) - table
    if highest <= 0 and lowest < 0:  # Read as errors, scores would reverse every verdict.
        raise ValueError(
            "the errors are negative throughout, like a score; if higher is better, as for all of "
            "scikit-learn's scorers, pass greater_is_better=True"
        )
    return table


def _as_ratios(value: ArrayLike | None, sizes: int, splits: int) -> Array:
    ratios = as_floats(1 / (splits - 1) if value is None else value, "test_train_ratio")
    if ratios.shape not in ((), (sizes,)) or not np.all((ratios >= 0) & (ratios < np.inf)):
        raise ValueError(
            "test_train_ratio must be a finite number that is at least 0, or one for each size"
        )
    return np.broadcast_to(ratios, sizes)


def as_limits(tolerance: float, confidence_level: float) -> tuple[float, float]:
    """Return the tolerance, and the risk of a false alarm."""
    level = as_real(confidence_level, "confidence_level", low=0, high=1, strict=True)
    return as_real(tolerance, "tolerance", low=0), 1 - level
