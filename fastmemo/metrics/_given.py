"""The outcomes at given thresholds."""

import numpy as np

from fastmemo._arrays import Array
from fastmemo._arrays.scores import comparable
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.tables import weigh_reaching
from fastmemo.metrics._classes import sort_by_class
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._samples import SPAN, Samples

_SORTED_FROM = 200  # thresholds, whose passes over the scores cost about as much as one sort


def count_at(samples: Samples, thresholds: Array) -> Array:
    """Return a row each of tp, fp, tn and fn: counts, or sums of weights."""
    positive, scores, weights, _ = samples
    bounds, reachable = comparable(thresholds, scores.dtype)
    # One more bound, which every score reaches, gives the size of each class.
    bottom = -np.inf if scores.dtype.kind == "f" else np.iinfo(scores.dtype).min
    bounds = np.append(bounds, np.array(bottom, np.result_type(bounds, scores)))

    def weigh(span: slice) -> Array:
        sums, part = np.zeros((2, len(bounds))), None if weights is None else weights[span]
        weigh_reaching(positive[span], scores[span], part, bounds, sums)
        return sums

    if len(bounds) <= _SORTED_FROM:
        sums = np.add.reduce(thread_map(weigh, spans(len(scores), SPAN)))
    elif weights is None:
        sums = np.array([len(each) - each.searchsorted(bounds) for each in sort_by_class(samples)])
    else:
        levels = find_levels(samples)
        reached = len(levels.scores) - 1 - levels.scores[:0:-1].searchsorted(bounds)
        sums = np.array([levels.fp[reached], levels.tp[reached]])
    above = sums[:, :-1] * reachable
    outcomes = np.concatenate([above[::-1], sums[:, -1:] - above])
    return outcomes.astype(np.int64) if weights is None else outcomes
