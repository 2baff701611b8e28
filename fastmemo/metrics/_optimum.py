"""The threshold with the highest PCC."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.bins import BIN_COUNT, assign_bins, find_in_bins
from fastmemo.metrics._gain import pcc_gain
from fastmemo.metrics._levels import SPAN, Levels, find_levels
from fastmemo.metrics._pcc import as_alpha, mix_rates
from fastmemo.metrics._samples import Samples, binary_samples
from fastmemo.metrics._tables import cross_tabulate

_BINNED_FROM = 30_000
_PILOT_SIZE = 500
_WEIGHT_SLACK = 1e-6  # more than the relative rounding of any sum of weights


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

    def __repr__(self) -> str:
        return (
            f"BestThreshold(threshold={self.threshold!r}, in-sample pcc={self.pcc:.4f}, "
            f"tpr={self.tpr:.4f}, tnr={self.tnr:.4f})"
        )


def best_threshold(
    y_true: Any,
    y_score: Any,
    *,
    alpha: float = 0.5,
    pos_label: Any = None,
    sample_weight: Any = None,
) -> BestThreshold:
    """Find the threshold at which ``y_score >= threshold`` has the highest PCC, exactly.

    Of equally good thresholds the highest wins, which predicts the fewest positives. It lies midway
    between its two neighbouring scores, or on the upper one if their dtype has nothing between.
    It is infinity if predicting no positives is best (NaN if a score is infinity too), and minus
    infinity if predicting no negatives is.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `confusion_sweep`.
    alpha : float
        The weight of the positive class in ``PCC = alpha * TPR + (1 - alpha) * TNR``.

    Notes
    -----
    Large inputs are not sorted. A histogram bounds the PCC within each bin, and only the bins that
    can hold the optimum are swept.

    Examples
    --------
    >>> best_threshold([0, 0, 1, 1, 1], [0.001, 0.002, 0.003, 0.004, 0.9])
    BestThreshold(threshold=0.0025, in-sample pcc=1.0000, tpr=1.0000, tnr=1.0000)
    """
    alpha = as_alpha(alpha)
    samples = binary_samples(y_true, y_score, pos_label, sample_weight)
    if len(samples.scores) < _BINNED_FROM:
        return best_level(find_levels(samples), alpha, samples.dtype)
    contenders, above, below = _narrow_down(samples, alpha)
    return best_level(find_levels(contenders), alpha, samples.dtype, above, below)


def best_level(
    levels: Levels,
    alpha: float,
    dtype: np.dtype[Any] | None,
    above: Any = (0, 0),
    below: Any = (0, 0),
) -> BestThreshold:
    """Return the optimum of a sweep that omits (negatives, positives) ``above`` and ``below``.

    The threshold is placed between two scores of ``dtype``. With None, it is the level's own.
    """
    negatives, positives = levels.fp.item(-1), levels.tp.item(-1)
    gain = pcc_gain(alpha, above[0] + negatives + below[0], above[1] + positives + below[1])
    level = int(gain.at(levels.fp, levels.tp).argmax())
    fp, tp = levels.fp.item(level), levels.tp.item(level)
    tn, fn = negatives - fp + below[0], positives - tp + below[1]
    fp, tp = fp + above[0], tp + above[1]
    tpr, tnr = tp / (tp + fn), tn / (tn + fp)
    if dtype is None:
        threshold = levels.scores.item(level)
    else:
        threshold = threshold_between(levels.scores, level, level + 1, dtype)
    return BestThreshold(threshold, mix_rates(tpr, tnr, alpha), tpr, tnr, tp, fp, tn, fn, alpha)


def above_all(highest: float) -> float:
    """Return a float that no score reaches. Only NaN will do if a score is infinite."""
    return np.nan if highest == np.inf else np.inf


def threshold_between(scores: Array, upper: int, lower: int, dtype: np.dtype[Any]) -> float:
    """Return a value of ``dtype`` that level ``upper`` reaches, and level ``lower`` does not."""
    if upper == 0:
        return above_all(scores[1])
    if lower == len(scores):
        return -math.inf
    high, low = scores.item(upper), scores.item(lower)
    if dtype.kind != "f":
        return (high + low + 1) // 2
    largest = float(np.finfo(dtype).max)
    middle = float(dtype.type(min(high, largest) / 2 + max(low, -largest) / 2))
    return middle if low < middle <= high else high


def _narrow_down(samples: Samples, alpha: float) -> tuple[Samples, Any, Any]:
    """Return the samples in a range of scores that holds every optimum and its two neighbours.

    Also return the (negatives, positives) above that range, and below it.
    """
    bins = _bin_scores(samples.scores)
    classes = samples.positive.view(np.uint8)
    histogram = cross_tabulate(bins, classes, samples.weights, (BIN_COUNT, 2))
    fp, tp = edges = np.zeros((2, BIN_COUNT + 1), histogram.dtype)
    np.cumsum(histogram.T, axis=1, out=edges[:, 1:])

    gain = pcc_gain(alpha, fp.item(-1), tp.item(-1))
    attained = gain.at(fp, tp).max()
    if samples.weights is not None:
        attained -= _WEIGHT_SLACK * (gain.per_fp * fp[-1] + gain.per_tp * tp[-1])
    # At best, all the positives in a bin score above all its negatives.
    first, last = np.flatnonzero(gain.at(fp[:-1], tp[1:]) >= attained)[[0, -1]]

    def find(span: slice) -> Array:
        indices = np.empty(span.stop - span.start, np.intp)
        return indices[: find_in_bins(bins[span], first, last, indices)] + span.start

    contenders = samples.take(np.concatenate(thread_map(find, spans(len(bins), 4 * SPAN))))
    return contenders, edges[:, first].tolist(), histogram[last + 1 :].sum(axis=0).tolist()


def _bin_scores(scores: Array) -> Array:
    """Bin the scores around the median of a few. A poor choice costs only time."""
    pilot = scores[:: len(scores) // _PILOT_SIZE + 1].astype(np.float64)
    finite = np.sort(pilot[np.isfinite(pilot)]).tolist() or [0.0]
    centre = finite[len(finite) // 2]
    # The reach ignores outliers, such as a huge number that stands for "no score".
    trim = len(finite) // 100
    reach = 4 * max(finite[-1 - trim] - centre, centre - finite[trim]) or 1.0
    bins = np.empty(len(scores), np.uint16)
    thread_map(
        lambda span: assign_bins(scores[span], centre, reach, bins[span]), spans(len(scores), SPAN)
    )
    return read_only(bins)
