"""The best threshold that keeps one class's rate above a floor."""

import bisect
import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import as_real
from fastmemo.metrics._classes import negatives_first
from fastmemo.metrics._given import count_at
from fastmemo.metrics._levels import find_levels, warn_if_reversed
from fastmemo.metrics._optimum import above_all, midway, precision_of, threshold_between
from fastmemo.metrics._proportions import as_confidence_level, critical_value
from fastmemo.metrics._samples import Samples, binary_samples
from fastmemo.metrics._weights import effective_size

_ROUNDING = 1e-10  # more than a sum of weights loses, and less than one of the most samples


@dataclass(frozen=True, repr=False)
class FloorThreshold:
    """A threshold that meets a floor, and how it does on the samples that chose it.

    Attributes
    ----------
    threshold : float or int
        Predict positive where ``score >= threshold``.
    tpr, tnr : float
    tp, fp, tn, fn : int or float
        Counts, or sums of weights.
    ppv : float
        The precision, or NaN if nothing is predicted positive.
    """

    threshold: float
    tpr: float
    tnr: float
    tp: float
    fp: float
    tn: float
    fn: float

    @property
    def ppv(self) -> float:
        return precision_of(self.tp, self.fp)

    def __repr__(self) -> str:
        return (
            f"FloorThreshold(threshold={self.threshold!r}, in-sample tpr={self.tpr:.4f}, "
            f"tnr={self.tnr:.4f}, ppv={self.ppv:.4f})"
        )


def threshold_at(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    tpr: float | None = None,
    tnr: float | None = None,
    confidence_level: float | None = 0.95,
    groups: ArrayLike | None = None,
    pos_label: Hashable = None,
    sample_weight: ArrayLike | None = None,
) -> FloorThreshold:
    """Find the best threshold whose TPR, or TNR, will be at least a floor on new samples.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `confusion_sweep`.
    tpr, tnr : float
        The floor, above 0 and at most 1. Give one of the two.
    confidence_level : float or None
        The chance that the true rate meets the floor. With None, only these samples must meet it,
        and new ones then fall short about half the time.
    groups : array_like of shape (n,), optional
        The patient or customer of each row. Each group then counts as one sample.

    Returns
    -------
    FloorThreshold

    Raises
    ------
    ValueError
        If the class has too few samples for that confidence. The message says how many it takes.

    Notes
    -----
    Whatever the distribution, the r-th highest of m positive scores has a true TPR of at least q
    with probability ``P(Binomial(m, q) < r)`` or more. The threshold is that score, for the least r
    that gives the confidence. For TNR it lies midway from the r-th lowest negative to the next
    higher score. With weights or groups, m is Kish's effective size, and the confidence is
    approximate.

    Examples
    --------
    >>> y_true, y_score = [0] * 100 + [1] * 100, [*range(100), *range(80, 180)]
    >>> threshold_at(y_true, y_score, tpr=0.9)
    FloorThreshold(threshold=84, in-sample tpr=0.9600, tnr=0.8400, ppv=0.8571)
    >>> threshold_at(y_true, y_score, tpr=0.9, confidence_level=None)
    FloorThreshold(threshold=90, in-sample tpr=0.9000, tnr=0.9000, ppv=0.9000)
    """
    if (tpr is None) == (tnr is None):
        raise TypeError("threshold_at takes one floor: tpr= or tnr=")
    name, on_tpr = ("tnr", False) if tpr is None else ("tpr", True)
    share = as_real(tpr if on_tpr else tnr, name, low=0, high=1)
    if share == 0:
        raise ValueError(f"{name} must be above 0")
    samples = binary_samples(y_true, y_score, pos_label, sample_weight, groups)
    if confidence_level is not None:
        share = _share_to_demand(samples, share, on_tpr, as_confidence_level(confidence_level))
    share *= 1 - _ROUNDING
    if confidence_level is not None and samples.weights is None:
        threshold = _by_selection(samples, share, on_tpr)
    else:
        threshold = _by_sweep(samples, share, on_tpr, in_sample=confidence_level is None)
    tp, fp, tn, fn = count_at(samples, np.array([threshold])).ravel().tolist()
    found = FloorThreshold(threshold, tp / (tp + fn), tn / (tn + fp), tp, fp, tn, fn)
    if found.tpr + found.tnr <= 1:
        warn_if_reversed(find_levels(samples))
    return found


def _by_selection(samples: Samples, share: float, on_tpr: bool) -> float:
    """Return the threshold on a share of the highest positives, or above the lowest negatives."""
    scores, negatives = negatives_first(samples)
    own = scores[negatives:] if on_tpr else scores[:negatives]
    count = math.ceil(share * len(own))
    rank = -count if on_tpr else count - 1
    own.partition(rank)
    score = own[rank]
    if on_tpr:
        return score.item()
    higher = scores.compress(scores > score)
    if not higher.size:
        return above_all(score.item())
    return midway(higher.min(), score, samples.dtype).item()


def _by_sweep(samples: Samples, share: float, on_tpr: bool, in_sample: bool) -> float:
    """Do the same for weights. ``in_sample``, go on as far as that costs the other rate nothing."""
    scores, fp, tp = find_levels(samples)
    if on_tpr:
        at = bisect.bisect_left(tp, share * tp[-1])
        if not in_sample:
            return scores.item(at)
        at = bisect.bisect_right(fp, fp[at]) - 1
    else:
        at = bisect.bisect_left(fp, True, key=lambda count: fp[-1] - count < share * fp[-1]) - 1
        at = bisect.bisect_left(tp, tp[at]) if in_sample else at
    return threshold_between(scores, at, at + 1, samples.dtype)


def _share_to_demand(samples: Samples, floor: float, on_tpr: bool, level: float) -> float:
    """Return the rate that the samples must show for the true rate to meet the floor."""
    from scipy.special import betainc

    members = samples.positive if on_tpr else ~samples.positive
    weights = None if samples.weights is None else samples.weights[members]
    unit = "positives" if on_tpr else "negatives"
    if samples.groups is not None:
        weights, unit = np.bincount(samples.groups[members], weights), f"groups with {unit}"
    if weights is None:
        size = int(np.count_nonzero(members))
    else:
        size, unit = int(effective_size(weights) * (1 + _ROUNDING)), f"equally weighty {unit}"

    if floor == 1:
        raise ValueError("no samples can promise a rate of 1; pass confidence_level=None")
    needed = math.ceil(math.log1p(-level) / math.log(floor) * (1 - _ROUNDING))
    if size < needed:
        raise ValueError(
            f"a floor of {floor:g} at {100 * level:g}% confidence needs {needed:,} {unit}, and "
            f"y_true has {size:,}; lower the floor or confidence_level, or set that to None"
        )

    def is_enough(hits: int) -> bool:
        return betainc(hits, size - hits + 1, floor) <= (1 - level) * (1 + _ROUNDING)

    # The normal approximation is a step or two from the least count that is enough.
    guess = size * floor - critical_value(level) * math.sqrt(size * floor * (1 - floor))
    hits = min(max(round(guess) + 1, 1), size)
    while hits > 1 and is_enough(hits - 1):
        hits -= 1
    while hits < size and not is_enough(hits):
        hits += 1
    return hits / size
