"""The counts at every distinct score, which all sweeps and curves are made from."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import get_num_threads, spans, thread_map
from fastmemo.kernels.metrics.curves import areas_beside_curve
from fastmemo.kernels.metrics.merge import count_ordered_pairs, merge_levels, split_by_class
from fastmemo.kernels.metrics.weighted import accumulate_levels
from fastmemo.metrics._samples import Samples
from fastmemo.metrics._sorting import sort_in_place
from fastmemo.metrics._weighted import rank_weighted

SPAN = 2**18
"""The samples in one task of a light pass."""

_SHORTEST_MERGE = 80_000
_LONGEST_MERGE = 2**23  # A much longer one would keep Ctrl-C waiting.


class Levels(NamedTuple):
    """The distinct scores, highest first, and the negatives and positives at or above each.

    Level 0 lies above all the samples. Its counts are 0, and its score means nothing.
    """

    scores: Array
    fp: Array
    tp: Array

    def first(self, count: int) -> "Levels":
        """Return the first levels, as copies if that frees much memory."""
        if count == len(self.scores):
            return self
        scores, fp, tp = self.scores[:count], self.fp[:count], self.tp[:count]
        if 2 * count < len(self.scores):
            return Levels(scores.copy(), fp.copy(), tp.copy())
        return Levels(scores, fp, tp)

    def area(self) -> float:
        """Return the area under the ROC curve. Both classes must be present."""
        ceiling = self.tp.item(-1)
        scale = unit_scale(ceiling)

        def areas(steps: slice) -> tuple[float, float]:
            points = slice(steps.start, steps.stop + 1)
            return areas_beside_curve(self.fp[points], self.tp[points], ceiling, scale)

        below, above = map(sum, zip(*thread_map(areas, spans(len(self.fp) - 1, SPAN)), strict=True))
        return below / (below + above)


def unit_scale(total: float) -> float:
    """Return the power of two that brings a sum of weights near 1, without rounding it."""
    return math.ldexp(1, -max(math.frexp(total)[1], -960))


def find_levels(samples: Samples, count_dtype: type = np.int64) -> Levels:
    """Sweep the samples. Weighted counts are float64, whatever ``count_dtype`` is."""
    return _fill_levels(samples, _room_for_counts(samples, 2, count_dtype))


def find_outcomes(samples: Samples, count_dtype: type = np.int64) -> tuple[Levels, Array, Array]:
    """Return `find_levels`, and the negatives and positives below each level: ``tn`` and ``fn``."""
    room = _room_for_counts(samples, 4, count_dtype)
    levels = _fill_levels(samples, room)
    count = len(levels.scores)
    below = room[2:, :count] if levels.fp.base is room else np.empty((2, count), room.dtype)

    def subtract(row: int) -> Array:
        above = levels[1 + row]
        return np.subtract(above[-1], above, out=below[row])

    tn, fn = map_heavy(subtract, [0, 1], count)
    return levels, tn, fn


def map_heavy(function: Callable[[Any], Any], tasks: Sequence[Any], size: int) -> list[Any]:
    """Do a few passes over ``size`` items each, on threads if they are long enough to gain."""
    return thread_map(function, tasks) if size > SPAN else [function(task) for task in tasks]


def _room_for_counts(samples: Samples, rows: int, count_dtype: type) -> Array:
    """One block costs fewer page faults than an array for each row would."""
    dtype = count_dtype if samples.weights is None else np.float64
    return np.empty((rows, len(samples.scores) + 1), dtype)


def _fill_levels(samples: Samples, room: Array) -> Levels:
    levels = Levels(np.empty(room.shape[1], samples.scores.dtype), room[0], room[1])
    levels.scores[0] = levels.fp[0] = levels.tp[0] = 0
    scores, fp, tp = levels.scores[1:], levels.fp[1:], levels.tp[1:]
    if samples.weights is None:
        return levels.first(1 + _merge(*_sort_by_class(samples), scores, fp, tp))
    rank_weighted(samples, scores, tp)
    return levels.first(1 + accumulate_levels(scores, tp, fp))


def area_under_curve(samples: Samples) -> float:
    """Return the area under the ROC curve of samples of both classes."""
    if samples.weights is not None:
        return find_levels(samples).area()
    negatives, positives = _sort_by_class(samples)
    orders = [(negatives, positives), (positives, negatives)]
    right, wrong = map_heavy(lambda order: count_ordered_pairs(*order), orders, len(samples.scores))
    pairs = len(negatives) * len(positives)
    return (pairs + right - wrong) / (2 * pairs)


def _sort_by_class(samples: Samples) -> tuple[Array, Array]:
    """Return the scores of the negatives and of the positives, each ascending."""
    grouped = np.empty(len(samples.scores), samples.scores.dtype)
    boundary = _group_by_class(samples.positive, samples.scores, grouped)
    negatives, positives = grouped[:boundary], grouped[boundary:]
    sort_in_place(negatives, positives)
    return negatives, positives


def _group_by_class(positive: Array, scores: Array, grouped: Array) -> int:
    """Write the negatives' scores and then the positives', and return where those start."""
    if len(scores) <= SPAN:
        boundary = len(scores) - int(np.count_nonzero(positive))
        split_by_class(positive, scores, grouped, 0, boundary)
        return boundary

    parts = spans(len(scores), SPAN)
    counts = [int(np.count_nonzero(positive[span])) for span in parts]
    *before, total = accumulate(counts, initial=0)
    boundary = len(scores) - total

    def split(task: tuple[slice, int]) -> None:
        span, count = task
        split_by_class(positive[span], scores[span], grouped, span.start - count, boundary + count)

    thread_map(split, list(zip(parts, before, strict=True)))
    return boundary


def _merge(negatives: Array, positives: Array, *out: Array) -> int:
    """Write the levels of two sorted classes to ``out``, and return their number."""
    size = len(negatives) + len(positives)
    parts = max(min(get_num_threads(), size // _SHORTEST_MERGE), size // _LONGEST_MERGE)
    if parts < 2:
        return merge_levels(negatives, positives, 0, 0, *out)

    # Cutting both classes at the same scores keeps ties together, and the counts are exact.
    larger = max(negatives, positives, key=len)
    pivots = larger[len(larger) * np.arange(parts - 1, 0, -1) // parts]
    inner = zip(negatives.searchsorted(pivots), positives.searchsorted(pivots), strict=True)
    cuts = [(len(negatives), len(positives)), *inner, (0, 0)]

    def merge(task: tuple[Any, Any]) -> slice:
        (i_end, j_end), (i, j) = task
        fp, tp = len(negatives) - i_end, len(positives) - j_end
        room = (array[fp + tp :] for array in out)
        count = merge_levels(negatives[i:i_end], positives[j:j_end], fp, tp, *room)
        return slice(fp + tp, fp + tp + count)

    written = thread_map(merge, list(pairwise(cuts)))
    count = 0
    for span in written:
        if count < span.start:  # Ties have left a gap.
            for array in out:
                array[count : count + span.stop - span.start] = array[span]
        count += span.stop - span.start
    return int(count)
