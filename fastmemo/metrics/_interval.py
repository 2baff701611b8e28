"""How far to trust a PCC, and the threshold behind it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo._arrays.scores import as_threshold, reaches
from fastmemo.metrics._design import Design, design_of
from fastmemo.metrics._given import count_at
from fastmemo.metrics._pcc import as_alpha
from fastmemo.metrics._proportions import (
    Pair,
    as_confidence_level,
    clopper_pearson,
    effective_trials,
    pcc_limits,
    wilson,
)
from fastmemo.metrics._resampling import Seed, draw_seeds, tune
from fastmemo.metrics._samples import Samples, binary_samples


@dataclass(frozen=True, repr=False)
class PCCInterval:
    """The PCC to expect of a threshold on new samples.

    Attributes
    ----------
    estimate, low, high : float
        The PCC and its confidence limits.
    threshold : float or int
        The threshold that was given, or else that of `best_threshold`.
    threshold_low, threshold_high : float or int
        The range of the central ``confidence_level`` of the resamples' thresholds. Both equal
        ``threshold`` if it was given.
    confidence_level : float
    """

    estimate: float
    low: float
    high: float
    threshold: float
    threshold_low: float
    threshold_high: float
    confidence_level: float

    def __repr__(self) -> str:
        ends = self.threshold_low, self.threshold_high
        # Ends that lie close together, as probabilities near 1 do, need all their digits.
        style = "" if math.isclose(*ends, rel_tol=0.01) else ".4g"
        spread = f" [{ends[0]:{style}}, {ends[1]:{style}}]"
        return (
            f"PCCInterval(estimate={self.estimate:.4f}, {100 * self.confidence_level:g}% interval "
            f"[{self.low:.4f}, {self.high:.4f}], threshold={self.threshold!r}"
            f"{'' if self.threshold_low == self.threshold_high else spread})"
        )


def pcc_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    threshold: float | None = None,
    alpha: float = 0.5,
    confidence_level: float = 0.95,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_resamples: int = 2000,
    rng: Seed = 0,
    pos_label: Hashable = None,
) -> PCCInterval:
    """Estimate the PCC that a threshold will have on new samples, with a confidence interval.

    Parameters
    ----------
    y_true, y_score, pos_label
        As for `confusion_sweep`. Each class needs two samples, in different groups.
    threshold : float, optional
        A threshold that was chosen without these samples. By default it is tuned on them, and the
        estimate allows for that.
    alpha : float
        The weight of the positive class in ``PCC = alpha * TPR + (1 - alpha) * TNR``.
    confidence_level : float
        Between 0 and 1.
    groups : array_like of shape (n,), optional
        The patient or customer of each row. Rows of one group may be correlated, and of both
        classes. The interval is then for the rows of new groups.
    sample_weight : array_like of shape (n,), optional
        How much each row matters, as in a survey. Only the ratios count: a weight of 10 does not
        stand for ten independent samples.
    n_resamples : int
        The number of resamples, if the threshold is tuned.
    rng : seed or numpy.random.Generator
        Draws the resamples. Without groups or weights, the order of the samples has no effect.

    Returns
    -------
    PCCInterval

    Notes
    -----
    For a given threshold, the Clopper-Pearson limits of TPR and TNR are combined by the method of
    variance estimates recovery (MOVER), and nothing is resampled.

    Otherwise each class is resampled with replacement, the threshold is tuned again, and it is
    scored on the samples left out. The estimate is the mean of those scores. A resample holds only
    63% of the samples, so its threshold does a little worse than the one reported: the lower limit
    is the Wilson-MOVER limit of the mean left-out rates. The upper limit is the Clopper-Pearson-
    MOVER limit of the in-sample rates, which no threshold's true PCC is likely to pass.

    With groups, whole groups are resampled. With groups or weights, each rate's limits are those
    of as many independent samples as its variance between groups shows it to be worth.

    Examples
    --------
    >>> pcc_interval([0] * 8 + [1] * 8, range(16), threshold=8)
    PCCInterval(estimate=1.0000, 95% interval [0.7388, 1.0000], threshold=8)
    """
    alpha, level = as_alpha(alpha), as_confidence_level(confidence_level)
    tail = (1 - level) / 2
    samples = binary_samples(y_true, y_score, pos_label, sample_weight, groups)
    design = design_of(samples)
    if threshold is not None:
        given = as_threshold(threshold, "threshold", samples.dtype)
        pcc = pcc_limits(clopper_pearson, *_rates_at(samples, design, given, tail), alpha, tail)
        return PCCInterval(*pcc, given.item(), given.item(), given.item(), level)

    best, left_out, spread = tune(samples, design, alpha, tail, draw_seeds(n_resamples, rng))
    rates, trials, correlation = _rates_at(samples, design, np.array([best.threshold]), tail)
    estimate, low, high = pcc_limits(wilson, left_out, trials, correlation, alpha, tail)
    high = max(high, pcc_limits(clopper_pearson, rates, trials, correlation, alpha, tail)[2])
    return PCCInterval(estimate, low, high, best.threshold, *spread, level)


def right_answers(samples: Samples, threshold: Array) -> Array:
    """Return 1 for each sample that a threshold gets right, and else 0, with negatives first."""
    accepted, positive = reaches(samples.scores, threshold), samples.positive
    return np.append(~accepted.compress(~positive), accepted.compress(positive)).view(np.int8)


def _rates_at(
    samples: Samples, design: Design, threshold: Array, tail: float
) -> tuple[Pair, Pair, float]:
    """Return a threshold's (TNR, TPR), the trials that each is worth, and their correlation."""
    if design.is_plain:
        tp, fp, tn, fn = count_at(samples._replace(weights=None), threshold).ravel().tolist()
        return (tn / (tn + fp), tp / (tp + fn)), (tn + fp, tp + fn), 0

    rates, variances, covariance = design.measure(right_answers(samples, threshold))
    negatives_worth, positives_worth = (
        effective_trials(rate, variance, stratum.units, stratum.rows, tail, design.freedom())
        for rate, variance, stratum in zip(rates, variances, design, strict=True)
    )
    correlation = covariance / math.sqrt(math.prod(variances)) if math.prod(variances) else 0
    # A negative one narrows the interval, and few groups often overstate it.
    return rates, (negatives_worth, positives_worth), max(correlation, correlation / 2)
