"""The outcomes at given thresholds."""

import numpy as np

from fastmemo._arrays import Array
from fastmemo._arrays.scores import comparable
from fastmemo._threads import team
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.metrics.given import sum_reaching
from fastmemo.metrics._classes import sort_by_class
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._samples import Samples

_SORTED_FROM = 200  # thresholds, whose passes over the scores cost about as much as one sort
_LONGEST_CALL = 2**23  # samples; many more would keep Ctrl-C waiting


def count_at(samples: Samples, thresholds: Array) -> Array:
    """Return a row each of tp, fp, tn and fn: counts, or sums of weights."""
    dtype = samples.scores.dtype
    # One more bound, which every score reaches, gives the size of each class.
    bounds = np.empty(len(thresholds) + 1, dtype)
    bounds[:-1], reachable = comparable(thresholds, dtype)
    bounds[-1] = -np.inf if dtype.kind == "f" else np.iinfo(dtype).min
    if len(bounds) <= _SORTED_FROM:
        sums = _pass_over(samples, 0, bounds)
        for start in range(_LONGEST_CALL, len(samples.scores), _LONGEST_CALL):
            sums += _pass_over(samples, start, bounds)
    elif samples.weights is None:
        sums = np.array([len(each) - each.searchsorted(bounds) for each in sort_by_class(samples)])
    else:
        levels = find_levels(samples)
        reached = len(levels.scores) - 1 - levels.scores[:0:-1].searchsorted(bounds)
        sums = np.array([levels.fp[reached], levels.tp[reached]])
    above = sums[:, :-1] if reachable is True else sums[:, :-1] * reachable
    return np.concatenate([above[::-1], sums[:, -1:] - above])


def _pass_over(samples: Samples, start: int, bounds: Array) -> Array:
    span = slice(start, start + _LONGEST_CALL)
    positive, scores = samples.positive[span].view(np.uint8), samples.scores[span]
    weights = None if samples.weights is None else samples.weights[span]
    tasks, dtype = -(-len(scores) // TASK), np.int64 if weights is None else np.float64
    sums = np.zeros((tasks, 2, len(bounds)), dtype)
    sum_reaching(team(5e-11 * len(scores) * len(bounds)), positive, scores, weights, bounds, sums)
    return np.add.reduce(sums)
