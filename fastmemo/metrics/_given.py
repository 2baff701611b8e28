"""The outcomes at given thresholds."""

import numpy as np

from fastmemo._arrays import Array
from fastmemo._arrays.scores import comparable
from fastmemo._threads import spans, team
from fastmemo.kernels.metrics import TASK, task_count
from fastmemo.kernels.metrics.given import count_outcomes, search_outcomes
from fastmemo.metrics._samples import Samples

_SEARCHED_FROM = 50  # thresholds, whose passes over the scores cost about as much as a search
_LONGEST_CALL = 2**23  # samples; many more would keep Ctrl-C waiting


def count_at(samples: Samples, thresholds: Array) -> Array:
    """Return a row each of tp, fp, tn and fn: counts, or sums of weights."""
    size = len(samples.scores)
    if size > _LONGEST_CALL:
        first, *others = (count_at(samples.take(s), thresholds) for s in spans(size, _LONGEST_CALL))
        return sum(others, first)

    positive, count = samples.positive.view(np.uint8), len(thresholds)
    bounds, reachable = comparable(thresholds, samples.scores.dtype)
    if samples.weights is None and count < _SEARCHED_FROM:
        parts = np.zeros((task_count(size), 4, count), np.int64)
        count_outcomes(team(5e-11 * size * count), positive, samples.scores, bounds, parts)
        outcomes = parts[0]
    else:
        dtype = np.int64 if samples.weights is None else np.float64
        tasks, copies = -(-size // max(TASK, 16 * count)), 8 if count < _SEARCHED_FROM else 1
        parts = np.zeros((tasks, copies, count + 1, 2), dtype)
        order = bounds.argsort(kind="stable")  # the fastest kind if they come in order
        outcomes = np.empty((4, count), dtype)
        columns = positive, samples.scores, samples.weights
        search_outcomes(team(2e-9 * size), columns, bounds.take(order), order, parts, outcomes)
    if reachable is not True:
        outcomes[2:, ~reachable] += outcomes[1::-1, ~reachable]
        outcomes[:2, ~reachable] = 0
    return outcomes
