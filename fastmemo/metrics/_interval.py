"""How far to trust a PCC, and the threshold behind it."""

import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_count, as_real, as_rng
from fastmemo._arrays.scores import as_thresholds, reaches
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.bootstrap import tune_resamples
from fastmemo.metrics._gain import pcc_gain
from fastmemo.metrics._levels import Levels, find_levels
from fastmemo.metrics._optimum import best_level, threshold_between
from fastmemo.metrics._pcc import as_alpha
from fastmemo.metrics._proportions import exact_limits, mover, wilson
from fastmemo.metrics._samples import Samples, binary_samples

MAX_RESAMPLES = 10**7
_DRAWS_PER_TASK = 2**19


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
    y_true: Any,
    y_score: Any,
    *,
    threshold: float | None = None,
    alpha: float = 0.5,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Any = 0,
    pos_label: Any = None,
) -> PCCInterval:
    """Estimate the PCC that a threshold will have on new samples, with a confidence interval.

    Parameters
    ----------
    y_true, y_score, pos_label
        As for `confusion_sweep`. Each class needs two samples.
    threshold : float, optional
        A threshold that was chosen without these samples. By default it is tuned on them, and the
        estimate allows for that.
    alpha : float
        The weight of the positive class in ``PCC = alpha * TPR + (1 - alpha) * TNR``.
    confidence_level : float
        Between 0 and 1.
    n_resamples : int
        The number of resamples, if the threshold is tuned.
    rng : seed or numpy.random.Generator
        Draws the resamples. The order of the samples has no effect.

    Notes
    -----
    For a given threshold, the Clopper-Pearson limits of TPR and TNR are combined by the method of
    variance estimates recovery (MOVER), and nothing is resampled.

    Otherwise each class is resampled with replacement, the threshold is tuned again, and it is
    scored on the samples left out. The estimate is the mean of those scores. A resample holds only
    63% of the samples, so its threshold does a little worse than the one reported: the lower limit
    is the Wilson-MOVER limit of the mean left-out rates. The upper limit is the Clopper-Pearson-
    MOVER limit of the in-sample rates, which no threshold's true PCC is likely to pass.

    Examples
    --------
    >>> pcc_interval([0] * 8 + [1] * 8, range(16), threshold=8)
    PCCInterval(estimate=1.0000, 95% interval [0.7388, 1.0000], threshold=8)
    """
    alpha = as_alpha(alpha)
    level = as_real(confidence_level, "confidence_level", low=0, high=1, strict=True)
    n_resamples = as_count(n_resamples, "n_resamples", minimum=1, maximum=MAX_RESAMPLES)
    rng = as_rng(rng)
    samples = binary_samples(y_true, y_score, pos_label, None)
    positives = int(np.count_nonzero(samples.positive))
    negatives = len(samples.positive) - positives
    if min(positives, negatives) < 2:
        raise ValueError(
            "an interval needs two samples of each class, "
            f"but y_true has {positives:,} positive and {negatives:,} negative"
        )
    if threshold is None:
        seeds = rng.integers(2**64, size=n_resamples, dtype=np.uint64)
        return _tuned_interval(samples, alpha, level, seeds)

    given = as_thresholds(threshold, "threshold", samples.dtype)
    if len(given) > 1:
        raise ValueError(f"threshold must be one number, not {len(given):,}")
    accepted = reaches(samples.scores, given)
    tp = int(np.count_nonzero(accepted & samples.positive))
    tn = negatives - (int(np.count_nonzero(accepted)) - tp)
    pcc = exact_limits(tp, positives, tn, negatives, alpha, (1 - level) / 2)
    threshold = given.item()
    return PCCInterval(*pcc, threshold, threshold, threshold, level)


def _tuned_interval(samples: Samples, alpha: float, level: float, seeds: Array) -> PCCInterval:
    levels = find_levels(samples)
    # Draws pick samples by rank, so one seed would otherwise err the same way on every data set.
    seeds = seeds ^ np.uint64(zlib.crc32(levels.tp.data))
    neighbours, rates = _resample(levels, alpha, seeds)
    best = best_level(levels, alpha, samples.dtype)
    positives, negatives, tail = levels.tp.item(-1), levels.fp.item(-1), (1 - level) / 2
    tpr, tnr = rates.mean(axis=0).tolist()
    estimate, low, high = mover(wilson(tpr, positives, tail), wilson(tnr, negatives, tail), alpha)
    in_sample = exact_limits(best.tp, positives, best.tn, negatives, alpha, tail)
    spread = _threshold_spread(levels, neighbours, samples.dtype, tail)
    return PCCInterval(estimate, low, max(high, in_sample.high), best.threshold, *spread, level)


def _finite_values(levels: Levels) -> Array:
    """Return the scores as finite floats, for taking midpoints."""
    if levels.scores.dtype.kind == "f":
        return np.nan_to_num(levels.scores).astype(np.float64, copy=False)
    # Measured from the lowest, large integers that lie close together stay distinct.
    unsigned = levels.scores.astype(np.uint64)
    return (unsigned - unsigned[-1]).astype(np.float64)


def _resample(levels: Levels, alpha: float, seeds: Array) -> tuple[Array, Array]:
    """Return the levels around each resample's threshold, and its left-out TPR and TNR."""
    _, fp, tp = levels
    gain, values = pcc_gain(alpha, fp.item(-1), tp.item(-1)), _finite_values(levels)
    # An optimum has a positive just above it, and a negative just below it or nothing.
    is_corner = tp[1:] > tp[:-1]
    is_corner[:-1] &= fp[2:] > fp[1:-1]
    at = np.flatnonzero(is_corner) + 1
    corners = np.column_stack([at, fp[at], tp[at]]).astype(np.uint32)
    neighbours, rates = np.empty((len(seeds), 2), np.int64), np.empty((len(seeds), 2))
    size = fp.item(-1) + tp.item(-1)

    def tune(span: slice) -> None:
        scratch = np.empty(size, np.uint8), np.empty(size + 2, np.int32)
        tune_resamples(
            values, fp, tp, corners, *gain, seeds[span], *scratch, neighbours[span], rates[span]
        )

    thread_map(tune, spans(len(seeds), -(-_DRAWS_PER_TASK // size)))
    return neighbours, rates


def _threshold_spread(
    levels: Levels, neighbours: Array, dtype: np.dtype[Any], tail: float
) -> tuple[float, float]:
    """Return the resamples' thresholds that have the share ``tail`` of them beyond."""
    upper, lower = neighbours.T
    values = np.append(_finite_values(levels), -np.inf)
    middles = values[upper] / 2 + values[lower] / 2
    middles[upper == 0] = np.inf
    # Order statistics, because there is no interpolating next to an infinite threshold.
    rank = math.floor(tail * (len(middles) - 1))
    ends = neighbours[middles.argsort(kind="stable")[[rank, -1 - rank]]]
    low, high = (
        threshold_between(levels.scores, above, below, dtype) for above, below in ends.tolist()
    )
    return low, high
