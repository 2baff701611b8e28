"""The confusion matrix at every threshold."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo._arrays.scores import as_thresholds
from fastmemo.metrics._areas import area_under_roc
from fastmemo.metrics._gain import Goal, as_costs, as_goal
from fastmemo.metrics._given import count_at
from fastmemo.metrics._levels import Levels, find_outcomes, warn_if_reversed
from fastmemo.metrics._optimum import BestThreshold, above_all, best_level
from fastmemo.metrics._pcc import as_alpha, mix_rates
from fastmemo.metrics._samples import Samples, binary_samples

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionSweep:
    """The outcome of the rule ``score >= threshold`` at each of several thresholds.

    Attributes
    ----------
    thresholds : ndarray
    tp, fp, tn, fn : ndarray
        True and false positives and negatives: int64 counts, or float64 sums of weights.
    score_dtype : numpy.dtype
    complete : bool
        Whether the thresholds are all the distinct scores, rather than given ones.
    """

    thresholds: Array
    tp: Array
    fp: Array
    tn: Array
    fn: Array
    score_dtype: np.dtype[Any]
    complete: bool = True
    _samples: Samples | None = None  # for the area, which counts at given thresholds cannot tell

    @cached_property
    def roc_auc(self) -> float:
        """The area under the whole ROC curve, whichever thresholds were asked for."""
        if self.complete:
            return Levels(self.thresholds, self.fp, self.tp).area()
        if self._samples is None:
            raise AttributeError("an accumulator with thresholds= keeps too little for roc_auc")
        return area_under_roc(self._samples)

    @property
    def tpr(self) -> Array:
        """The share of positives that are predicted positive: sensitivity, or recall."""
        return share_of(self.tp, self.fn)

    @property
    def tnr(self) -> Array:
        """The share of negatives that are predicted negative: specificity."""
        return share_of(self.tn, self.fp)

    @property
    def ppv(self) -> Array:
        """The share of positive predictions that are right, or NaN where there are none."""
        return share_of(self.tp, self.fp)

    @property
    def npv(self) -> Array:
        """The share of negative predictions that are right, or NaN where there are none."""
        return share_of(self.tn, self.fn)

    def pcc(self, alpha: float = 0.5) -> Array:
        """Return ``alpha * tpr + (1 - alpha) * tnr``.

        Parameters
        ----------
        alpha : float
            The weight of the positive class.

        Returns
        -------
        ndarray
        """
        return mix_rates(self.tpr, self.tnr, as_alpha(alpha))

    def cost(self, costs: tuple[float, float]) -> Array:
        """Return the mean cost of a sample at each threshold.

        Parameters
        ----------
        costs : (float, float)
            What one false positive costs, and what one false negative costs.

        Returns
        -------
        ndarray
        """
        of_fp, of_fn = as_costs(costs)
        return (of_fp * self.fp + of_fn * self.fn) / (self.tp + self.fp + self.tn + self.fn)

    def best(
        self, alpha: float = 0.5, *, costs: tuple[float, float] | None = None
    ) -> BestThreshold:
        """Return the optimum: that of `best_threshold`, or the best of the thresholds given.

        Parameters
        ----------
        alpha, costs
            As for `best_threshold`.

        Returns
        -------
        BestThreshold
        """
        goal = as_goal(alpha, costs)
        if self.complete:
            warn_if_reversed(Levels(self.thresholds, self.fp, self.tp))
        return self._best(goal)

    def to_frame(self) -> pandas.DataFrame:
        """Return the counts and rates as a table, with a row for each threshold.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas

        names = ("tp", "fp", "tn", "fn", "tpr", "tnr", "ppv", "npv")
        index = pandas.Index(self.thresholds, name="threshold")
        return pandas.DataFrame({name: getattr(self, name) for name in names}, index)

    def _best(self, goal: Goal) -> BestThreshold:
        if self.complete:
            return best_level(Levels(self.thresholds, self.fp, self.tp), goal, self.score_dtype)
        order = self.thresholds.argsort()[::-1]
        levels = Levels(self.thresholds[order], self.fp[order], self.tp[order])
        return best_level(levels, goal, None, (self.tn.item(order[-1]), self.fn.item(order[-1])))

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the area in place of the samples."""
        area = {} if self._samples is None else {"roc_auc": self.roc_auc, "_samples": None}
        return self.__dict__ | area

    def __repr__(self) -> str:
        best = self._best(Goal(0.5))
        area = f"roc_auc={self.roc_auc:.4f}, " if hasattr(self, "roc_auc") else ""
        return (
            f"ConfusionSweep({area}best in-sample pcc={best.pcc:.4f} at {best.threshold!r}, "
            f"{len(self.thresholds):,} threshold{'s' * (len(self.thresholds) > 1)})"
        )


def share_of(part: Array, rest: Array) -> Array:
    """Return ``part / (part + rest)``, which is NaN where both are 0."""
    whole = np.add(part, rest, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole, out=whole)


def confusion_sweep(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    thresholds: ArrayLike | None = None,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
) -> ConfusionSweep:
    """Count the outcomes of ``y_score >= threshold`` exactly, at every distinct score.

    Parameters
    ----------
    y_true : array_like of shape (n,)
        Labels of exactly two classes.
    y_score : array_like of shape (n,)
        Higher scores speak for the positive class. They may be infinite, but not NaN.
    thresholds : array_like, optional
        Count at these instead, in the order given. By default the first threshold predicts no
        positives, and the distinct scores follow from the highest down. That first one is infinity
        for floats, or NaN if a score is infinity too, and the highest score plus 1 for integers.
    pos_label : label, optional
        The positive class. {0, 1}, {-1, 1} and booleans need none.
    sample_weight : array_like of shape (n,), optional
        Non-negative weights. A sample of weight 0 is as good as absent.

    Returns
    -------
    ConfusionSweep

    Examples
    --------
    >>> sweep = confusion_sweep([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9])
    >>> sweep.thresholds
    array([inf, 0.9, 0.6, 0.2])
    >>> sweep.tp, sweep.fp
    (array([0, 1, 2, 2]), array([0, 0, 1, 2]))
    >>> sweep.pcc()
    array([0.5 , 0.75, 0.75, 0.5 ])
    """
    samples = binary_samples(y_true, y_score, pos_label, sample_weight, copy=thresholds is not None)
    if thresholds is None:
        return complete_sweep(samples)
    thresholds = as_thresholds(thresholds, "thresholds", samples.dtype)
    counts = count_at(samples, thresholds)
    tp, fp, tn, fn = counts[0], counts[1], counts[2], counts[3]  # faster than iterating
    return ConfusionSweep(thresholds, tp, fp, tn, fn, samples.dtype, False, samples)


def complete_sweep(samples: Samples) -> ConfusionSweep:
    """Return the sweep of all distinct scores."""
    scores, fp, tp, tn, fn = find_outcomes(samples)
    highest = scores.item(1)
    if scores.dtype.kind == "f":
        scores[0] = above_all(highest)
    else:
        if highest == np.iinfo(scores.dtype).max:
            scores = scores.astype(np.int64 if scores.itemsize < 8 else object)
        scores[0] = highest + 1
    return ConfusionSweep(scores, tp, fp, tn, fn, samples.dtype)
