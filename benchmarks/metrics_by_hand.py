"""The few lines of NumPy, SciPy or Numba that one would write in place of `fastmemo.metrics`."""

import numba
import numpy as np
from scipy import stats


def table(labels, predicted, weights):
    """Return tn, fp, fn and tp."""
    if weights is not None:
        return np.bincount(2 * labels + predicted, weights, 4)
    tp, true, flagged = map(np.count_nonzero, (labels & predicted, labels, predicted))
    return len(labels) - true - flagged + tp, flagged - tp, true - tp, tp


FORMULAS = {
    "confusion_matrix": lambda tn, fp, fn, tp: np.array([[tn, fp], [fn, tp]]),
    "pcc_score": lambda tn, fp, fn, tp: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "balanced_accuracy_score": lambda tn, fp, fn, tp: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "precision_score": lambda tn, fp, fn, tp: tp / (tp + fp),
    "recall_score": lambda tn, fp, fn, tp: tp / (tp + fn),
    "f1_score": lambda tn, fp, fn, tp: 2 * tp / (2 * tp + fp + fn),
    "matthews_corrcoef": lambda tn, fp, fn, tp: (
        (tp * tn - fp * fn) / (float(tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5
    ),
}


def levels(labels, scores, weights):
    """Return fp and tp at each distinct score, highest first, and those scores."""
    order = scores.argsort()[::-1]
    ranked, hits = scores[order], labels[order]
    last = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(order) - 1)
    if weights is None:
        tp = hits.cumsum()[last]
        return last + 1 - tp, tp, ranked[last]
    weights = weights[order]
    of_positives = weights * hits
    return (weights - of_positives).cumsum()[last], of_positives.cumsum()[last], ranked[last]


def outcomes(*samples):
    fp, tp, _ = levels(*samples)
    return fp[-1] - fp, fp, tp[-1] - tp, tp


def roc_curve(*samples):
    fp, tp, _ = levels(*samples)
    return fp / fp[-1], tp / tp[-1]


def precision_recall(*samples):
    fp, tp, _ = levels(*samples)
    return tp / (tp + fp), tp / tp[-1]


def best_pcc(*samples):
    fpr, tpr = roc_curve(*samples)
    return (1 + (tpr - fpr).max()) / 2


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


@numba.njit
def _segments(labels, scores, segments, order, sizes):
    area, best = np.zeros(len(sizes)), np.zeros(len(sizes))
    seen, before, last = np.zeros_like(sizes), np.zeros_like(sizes), np.full(len(sizes), np.nan)
    for i in order[::-1]:
        s = segments[i]
        if scores[i] != last[s]:
            area[s] += (seen[s, 0] - before[s, 0]) * (seen[s, 1] + before[s, 1])
            best[s] = max(best[s], seen[s, 1] * sizes[s, 0] - seen[s, 0] * sizes[s, 1])
            before[s, 0], before[s, 1], last[s] = seen[s, 0], seen[s, 1], scores[i]
        seen[s, np.intp(labels[i])] += 1
    area += (seen[:, 0] - before[:, 0]) * (seen[:, 1] + before[:, 1])
    pairs = sizes[:, 0] * sizes[:, 1]
    return area / (2 * pairs), (1 + best / pairs) / 2


def by_segment(labels, scores, segments):
    """Return the AUC and the best PCC of segments that are numbered from 0."""
    sizes = np.bincount(2 * segments + labels, minlength=2 * segments.max() + 2).reshape(-1, 2)
    return _segments(labels, scores, segments, scores.argsort(), sizes)


def delong(labels, *scores, groups=None):
    """Return an area, or the difference of two, and its standard error, from midranks."""
    positive, scores, signs = labels == 1, np.array(scores), np.array([1, -1][: len(scores)])
    ranks, errors = stats.rankdata(scores, axis=1).astype(np.float64, copy=False), []
    for own, sign in ((~positive, -1), (positive, 1)):
        size = np.count_nonzero(own)
        beaten = signs @ (ranks[:, own] - stats.rankdata(scores[:, own], axis=1))
        beaten /= len(own) - size
        residuals = sign * (beaten - beaten.mean()) / size
        if groups is None:
            errors.append(residuals @ residuals * size / (size - 1))
        else:
            totals, rows = (
                np.bincount(groups[own], w, groups.max() + 1) for w in (residuals, None)
            )
            errors.append(totals / np.sqrt(1 - rows / size))
    return beaten.mean(), np.sqrt(sum(errors) if groups is None else np.sum(sum(errors) ** 2))


def pcc_interval(labels, scores, _, threshold):
    """Return the limits of the PCC, from the Clopper-Pearson limits of its two rates."""
    tn, fp, fn, tp = table(labels == 1, scores >= threshold, None)
    right, wrong = np.array([tn, tp]), np.array([fp, fn])
    rates = right / (right + wrong)
    limits = stats.beta.ppf([[0.025], [0.975]], [right, right + 1], [wrong + 1, wrong])
    return rates.mean() + [-0.5, 0.5] * np.hypot(*np.nan_to_num(limits - rates).T)


def threshold_at(labels, scores, _, tpr):
    """Return the threshold that meets a floor with 95% confidence, and its TNR."""
    positives = np.compress(labels == 1, scores)
    rank = len(positives) - 1 - int(stats.binom.ppf(0.95, len(positives), tpr))
    threshold = np.partition(positives, rank)[rank]
    tn = np.count_nonzero((scores < threshold) & (labels == 0))
    return threshold, tn / (len(labels) - len(positives))
