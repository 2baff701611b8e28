"""What a tuned threshold does on samples that did not choose it."""

import math
import zlib
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmemo._arrays import Array, as_count, as_rng
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.bootstrap import Ladder, tune_group_resamples, tune_resamples
from fastmemo.metrics._design import Design
from fastmemo.metrics._gain import Goal
from fastmemo.metrics._levels import Levels, find_levels, warn_if_reversed
from fastmemo.metrics._optimum import BestThreshold, best_level, threshold_between
from fastmemo.metrics._samples import Samples
from fastmemo.metrics._weights import unit_scale

MAX_RESAMPLES = 10**7
_DRAWS_PER_TASK = 2**19

Seed: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"


class Tuning(NamedTuple):
    """The in-sample optimum, the mean left-out (TNR, TPR), and the range of the thresholds."""

    best: BestThreshold
    rates: tuple[float, float]
    spread: tuple[float, float]


def draw_seeds(n_resamples: Any, rng: Any) -> Array:
    """Check the two arguments, and return a seed for each resample."""
    count = as_count(n_resamples, "n_resamples", minimum=1, maximum=MAX_RESAMPLES)
    return as_rng(rng).integers(2**64, size=count, dtype=np.uint64)


def tune(samples: Samples, design: Design, alpha: float, tail: float, seeds: Array) -> Tuning:
    """Tune a threshold on the samples, and again on a resample of them for each seed."""
    levels = weighed = find_levels(samples._replace(weights=None))
    members = None
    if not design.is_plain:
        members = _ranked_members(samples)
        fp, tp = (np.append(0, part.cumsum()) for part in np.split(members[1], [levels.fp[-1]]))
        weighed = Levels(levels.scores, fp[levels.fp], tp[levels.tp])
    warn_if_reversed(weighed, stacklevel=4)
    # Draws pick samples by rank, so one seed would otherwise err the same way on every data set.
    seeds = seeds ^ np.uint64(zlib.crc32(levels.tp.data))
    neighbours, rates = resample(levels, Goal(alpha), seeds, members)
    tpr, tnr = rates.mean(axis=0).tolist()
    best = best_level(weighed, Goal(alpha), samples.dtype)
    return Tuning(best, (tnr, tpr), _threshold_spread(levels, neighbours, samples.dtype, tail))


def _ranked_members(samples: Samples) -> tuple[Array, Array]:
    """Return each row's group and weight, in the order that the kernels number the rows."""
    _, positive, scores, weights, groups = samples
    order = np.lexsort([-np.arange(len(scores)), scores, ~positive])[::-1]
    # Numbered by their first rows, groups are drawn alike whatever they are called.
    keys = order if groups is None else groups[order]
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    # The kernel multiplies sums of weights, which must not overflow.
    weights = np.ones(len(order)) if weights is None else weights[order] * unit_scale(weights.max())
    return firsts.argsort().argsort().astype(np.uint32)[numbers], weights


def _finite_values(levels: Levels) -> Array:
    """Return the scores as finite floats, for taking midpoints."""
    if levels.scores.dtype.kind == "f":
        return np.nan_to_num(levels.scores).astype(np.float64, copy=False)
    # Measured from the lowest, large integers that lie close together stay distinct.
    unsigned = levels.scores.astype(np.uint64)
    return (unsigned - unsigned[-1]).astype(np.float64)


def resample(
    levels: Levels, goal: Goal, seeds: Array, members: tuple[Array, Array] | None
) -> tuple[Array, Array]:
    """Return the levels around each resample's threshold, and its left-out TPR and TNR."""
    _, fp, tp = levels
    # An optimum has a positive just above it, and a negative just below it or nothing.
    is_corner = tp[1:] > tp[:-1]
    is_corner[:-1] &= fp[2:] > fp[1:-1]
    at = np.flatnonzero(is_corner) + 1
    corners = np.column_stack([at, fp[at], tp[at]]).astype(np.uint32)
    ladder = Ladder(_finite_values(levels), fp, tp, corners)
    neighbours, rates = np.empty((len(seeds), 2), np.int64), np.empty((len(seeds), 2))
    size, gain = fp.item(-1) + tp.item(-1), tuple(goal.gain(fp.item(-1), tp.item(-1)))

    def work(span: slice) -> None:
        out = neighbours[span], rates[span]
        if members is None:
            scratch = np.empty(size, np.uint8), np.empty(size + 2, np.int32)
            tune_resamples(ladder, gain, seeds[span], *scratch, *out)
        else:
            draws, sums = np.empty(members[0].max() + 1, np.uint8), np.empty((2, size + 2))
            tune_group_resamples(ladder, goal.prices(), *members, seeds[span], draws, sums, *out)

    thread_map(work, spans(len(seeds), -(-_DRAWS_PER_TASK // size)))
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
