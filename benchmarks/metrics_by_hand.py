"""The few lines of NumPy, SciPy or Numba that one would write in place of `fastmemo.metrics`."""

import numba
import numpy as np
from scipy import stats


def count_in_a_loop(labels, scores, weights, thresholds):
    """Return tp and fp at each threshold."""
    positive, counts = labels == 1, []
    total = np.count_nonzero if weights is None else weights.dot
    for threshold in thresholds:
        flagged = scores >= threshold
        counts.append((total(flagged & positive), total(flagged)))
    tp, flagged = np.transpose(counts)
    return tp, flagged - tp


def count_by_sorting(labels, scores, weights, thresholds):
    def reaching(members):
        own = np.compress(members, scores)
        if weights is None:
            return len(own) - np.sort(own).searchsorted(thresholds)
        order = own.argsort()
        above = np.append(np.compress(members, weights)[order][::-1].cumsum()[::-1], 0)
        return above[own[order].searchsorted(thresholds)]

    return reaching(labels == 1), reaching(labels == 0)


@numba.njit
def _area(labels, scores, order):
    area = fp = tp = fp_before = tp_before = 0
    for rank in range(len(order) - 1, -1, -1):
        tp += labels[order[rank]]
        fp += 1 - labels[order[rank]]
        if rank == 0 or scores[order[rank - 1]] != scores[order[rank]]:
            area += (fp - fp_before) * (tp + tp_before)
            fp_before, tp_before = fp, tp
    return area / (2 * fp * tp)


def area_by_argsort(labels, scores, _):
    return _area(labels, scores, scores.argsort())


def delong(labels, first, second):
    """Return the difference of two areas and its standard error, from midranks."""
    positive = labels == 1
    m, n = np.count_nonzero(positive), np.count_nonzero(~positive)
    scores = np.array([first, second])
    ranks = stats.rankdata(scores, axis=1).astype(np.float64, copy=False)
    beaten = (ranks[:, positive] - stats.rankdata(scores[:, positive], axis=1)) / n
    beating = (ranks[:, ~positive] - stats.rankdata(scores[:, ~positive], axis=1)) / m
    of_positives, of_negatives = beaten[0] - beaten[1], beating[0] - beating[1]
    return of_positives.mean(), np.sqrt(of_positives.var(ddof=1) / m + of_negatives.var(ddof=1) / n)


def threshold_at(labels, scores, _, tpr):
    """Return the threshold that meets a floor with 95% confidence, and its TNR."""
    positives = np.compress(labels == 1, scores)
    rank = len(positives) - 1 - int(stats.binom.ppf(0.95, len(positives), tpr))
    threshold = np.partition(positives, rank)[rank]
    tn = np.count_nonzero((scores < threshold) & (labels == 0))
    return threshold, tn / (len(labels) - len(positives))
