"""The confusion matrix at every threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmemo._arrays import Array
from fastmemo._arrays.scores import as_thresholds, count_reaching
from fastmemo.metrics._levels import Levels, find_levels, find_outcomes
from fastmemo.metrics._optimum import BestThreshold, above_all, best_level
from fastmemo.metrics._pcc import as_alpha, mix_rates
from fastmemo.metrics._samples import binary_samples


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionSweep:
    """The outcome of the rule ``score >= threshold`` at each of several thresholds.

    Attributes
    ----------
    thresholds : ndarray
    tp, fp, tn, fn : ndarray
        True and false positives and negatives: int64 counts, or float64 sums of weights.
    score_dtype : numpy.dtype
    """

    thresholds: Array
    tp: Array
    fp: Array
    tn: Array
    fn: Array
    score_dtype: np.dtype[Any]
    _area_of_all: float | None  # kept if the thresholds were given, as their counts cannot tell it

    @property
    def complete(self) -> bool:
        """Whether the thresholds are all the distinct scores, rather than given ones."""
        return self._area_of_all is None

    @property
    def roc_auc(self) -> float:
        """The area under the whole ROC curve, whichever thresholds were asked for."""
        if self._area_of_all is None:
            return Levels(self.thresholds, self.fp, self.tp).area()
        return self._area_of_all

    @property
    def tpr(self) -> Array:
        """The share of positives that are predicted positive: sensitivity, or recall."""
        return _share(self.tp, self.fn)

    @property
    def tnr(self) -> Array:
        """The share of negatives that are predicted negative: specificity."""
        return _share(self.tn, self.fp)

    @property
    def ppv(self) -> Array:
        """The share of positive predictions that are right, or NaN where there are none."""
        return _share(self.tp, self.fp)

    @property
    def npv(self) -> Array:
        """The share of negative predictions that are right, or NaN where there are none."""
        return _share(self.tn, self.fn)

    def pcc(self, alpha: float = 0.5) -> Array:
        """Return ``alpha * tpr + (1 - alpha) * tnr``."""
        return mix_rates(self.tpr, self.tnr, as_alpha(alpha))

    def best(self, alpha: float = 0.5) -> BestThreshold:
        """Return the optimum: that of `best_threshold`, or the best of the thresholds given."""
        alpha = as_alpha(alpha)
        if self.complete:
            return best_level(Levels(self.thresholds, self.fp, self.tp), alpha, self.score_dtype)
        order = self.thresholds.argsort()[::-1]
        levels = Levels(self.thresholds[order], self.fp[order], self.tp[order])
        below = self.tn.item(order[-1]), self.fn.item(order[-1])
        return best_level(levels, alpha, None, below=below)

    def __repr__(self) -> str:
        return f"ConfusionSweep({len(self.thresholds):,} thresholds, roc_auc={self.roc_auc:.4f})"


def _share(part: Array, rest: Array) -> Array:
    whole = np.add(part, rest, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole, out=whole)


def confusion_sweep(
    y_true: Any,
    y_score: Any,
    *,
    thresholds: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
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
    samples = binary_samples(y_true, y_score, pos_label, sample_weight)
    if thresholds is None:
        (scores, fp, tp), tn, fn = find_outcomes(samples)
        return ConfusionSweep(_with_top(scores), tp, fp, tn, fn, samples.dtype, None)
    thresholds = as_thresholds(thresholds, "thresholds", samples.dtype)
    levels = find_levels(samples)
    reached = count_reaching(levels.scores[:0:-1], thresholds)
    fp, tp = levels.fp[reached], levels.tp[reached]
    tn, fn = levels.fp[-1] - fp, levels.tp[-1] - tp
    return ConfusionSweep(thresholds, tp, fp, tn, fn, samples.dtype, levels.area())


def _with_top(scores: Array) -> Array:
    """Give level 0 a threshold that no score reaches, in a wider dtype if that takes one."""
    highest = scores.item(1)
    if scores.dtype.kind == "f":
        scores[0] = above_all(highest)
        return scores
    if highest == np.iinfo(scores.dtype).max:
        scores = scores.astype(np.int64 if scores.itemsize < 8 else object)
    scores[0] = highest + 1
    return scores
