"""The threshold with the highest PCC, or the lowest cost."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo.metrics._gain import Goal, as_goal
from fastmemo.metrics._levels import Levels, warn_if_reversed
from fastmemo.metrics._pcc import mix_rates
from fastmemo.metrics._samples import binary_samples
from fastmemo.metrics._stretch import find_stretch


@dataclass(frozen=True, repr=False)
class BestThreshold:
    """The best threshold, and how it does on the samples that chose it.

    Those figures flatter it. `pcc_interval` estimates how it will do on new samples.

    Attributes
    ----------
    threshold : float or int
        Predict positive where ``score >= threshold``.
    pcc, tpr, tnr : float
    tp, fp, tn, fn : int or float
        Counts, or sums of weights.
    alpha : float
        The weight of TPR in ``pcc``. With costs, it is the one that they imply.
    ppv : float
        The precision, or NaN if nothing is predicted positive.
    cost : float or None
        The mean cost of a sample, if costs were given.
    """

    threshold: float
    pcc: float
    tpr: float
    tnr: float
    tp: float
    fp: float
    tn: float
    fn: float
    alpha: float
    cost: float | None = None

    @property
    def ppv(self) -> float:
        return precision_of(self.tp, self.fp)

    def __repr__(self) -> str:
        merit = f"pcc={self.pcc:.4f}" if self.cost is None else f"cost={self.cost:.4g}"
        return (
            f"BestThreshold(threshold={self.threshold!r}, in-sample {merit}, "
            f"tpr={self.tpr:.4f}, tnr={self.tnr:.4f}, ppv={self.ppv:.4f})"
        )


def precision_of(tp: float, fp: float) -> float:
    """Return the share of positive predictions that are right, or NaN if there are none."""
    return tp / (tp + fp) if tp or fp else math.nan


def best_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    alpha: float = 0.5,
    costs: tuple[float, float] | None = None,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
) -> BestThreshold:
    """Find the threshold at which ``y_score >= threshold`` has the highest PCC or lowest cost.

    The optimum is exact. Of equally good thresholds the highest wins, which predicts the fewest
    positives. It lies midway between its two neighbouring scores, or on the upper one if their
    dtype has nothing between. It is infinity if predicting no positives is best (NaN if a score is
    infinity too), and minus infinity if predicting no negatives is.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `confusion_sweep`.
    alpha : float
        The weight of the positive class in ``PCC = alpha * TPR + (1 - alpha) * TNR``.
    costs : (float, float), optional
        What one false positive costs, and what one false negative costs, in place of ``alpha``.
        The classes must be as common in the samples, or by their weights, as they will be in use.

    Returns
    -------
    BestThreshold

    Warns
    -----
    UserWarning
        If positives clearly score lower than negatives.

    Notes
    -----
    Large inputs are not sorted. A histogram bounds the PCC within each bin, and only the bins that
    can hold the optimum are swept.

    Examples
    --------
    >>> best_threshold([0, 0, 1, 1, 1], [0.001, 0.002, 0.003, 0.004, 0.9])
    BestThreshold(threshold=0.0025, in-sample pcc=1.0000, tpr=1.0000, tnr=1.0000, ppv=1.0000)
    >>> best_threshold([0, 1, 0, 0, 1], [10, 20, 30, 40, 50], costs=(1, 4))
    BestThreshold(threshold=15, in-sample cost=0.4, tpr=1.0000, tnr=0.3333, ppv=0.5000)
    """
    goal = as_goal(alpha, costs)
    samples = binary_samples(y_true, y_score, pos_label, sample_weight)
    levels, below, outline = find_stretch(samples, goal)
    warn_if_reversed(outline)
    return best_level(levels, goal, samples.dtype, below)


def best_level(
    levels: Levels, goal: Goal, dtype: np.dtype[Any] | None, below: tuple[float, float] = (0, 0)
) -> BestThreshold:
    """Return the optimum, placed between two scores of ``dtype``, or on its level with None.

    ``below`` is the (tn, fn) of the last level.
    """
    scores, fps, tps = levels
    negatives, positives = fps.item(-1) + below[0], tps.item(-1) + below[1]
    at = int(goal.gain(negatives, positives).at(fps, tps).argmax())
    tp, fp = tps.item(at), fps.item(at)
    tn, fn = fps.item(-1) - fp + below[0], tps.item(-1) - tp + below[1]
    tpr, tnr = tp / (tp + fn), tn / (tn + fp)
    alpha, cost = goal.alpha, None
    if goal.costs is not None:
        of_fp, of_fn = goal.costs
        alpha = of_fn * positives / (of_fn * positives + of_fp * negatives)
        cost = (of_fp * fp + of_fn * fn) / (negatives + positives)
    threshold = scores.item(at) if dtype is None else threshold_between(scores, at, at + 1, dtype)
    pcc = mix_rates(tpr, tnr, alpha)
    return BestThreshold(threshold, pcc, tpr, tnr, tp, fp, tn, fn, alpha, cost)


def threshold_between(scores: Array, upper: int, lower: int, dtype: np.dtype[Any]) -> float:
    """Return a value of ``dtype`` that level ``upper`` reaches, and level ``lower`` does not."""
    if upper == 0:
        return above_all(scores.item(1))
    if lower == len(scores):
        return -math.inf
    return midway(scores[upper], scores[lower], dtype).item()


def above_all(highest: Any) -> Any:
    """Return a float that no score reaches: infinity, or NaN if the highest is infinity too."""
    return math.inf - highest


def midway(high: Any, low: Any, dtype: np.dtype[Any]) -> Array:
    """Return the values of ``dtype`` midway between scores, or ``high`` where there is none."""
    if dtype.kind != "f":
        return np.asarray(high // 2 + low // 2 + (high | low) % 2)
    largest = np.float64(np.finfo(dtype).max)
    middle = (np.minimum(high, largest) / 2 + np.maximum(low, -largest) / 2).astype(dtype)
    return np.where((low < middle) & (middle <= high), middle, high)
