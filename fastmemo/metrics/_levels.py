"""The counts at every distinct score, which all sweeps and curves are made from."""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import spans, team, thread_map
from fastmemo._threads.sorting import sort_stably
from fastmemo.kernels.metrics.curves import areas_beside_curve
from fastmemo.kernels.metrics.weighted import accumulate_levels, gather_signed
from fastmemo.metrics._classes import sort_by_class
from fastmemo.metrics._merging import merge_classes
from fastmemo.metrics._samples import SPAN, Samples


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

        if len(self.fp) <= SPAN:
            below, above = areas_beside_curve(self.fp, self.tp, ceiling, scale)
        else:
            below, above = np.sum(thread_map(areas, spans(len(self.fp) - 1, SPAN)), axis=0).tolist()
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

    tn, fn = thread_map(subtract, [0, 1], large=count > SPAN)
    return levels, tn, fn


def _room_for_counts(samples: Samples, rows: int, count_dtype: type) -> Array:
    """One block costs fewer page faults than an array for each row would."""
    dtype = count_dtype if samples.weights is None else np.float64
    return np.empty((rows, len(samples.scores) + 1), dtype)


def _fill_levels(samples: Samples, room: Array) -> Levels:
    levels = Levels(np.empty(room.shape[1], samples.scores.dtype), room[0], room[1])
    levels.scores[0] = levels.fp[0] = levels.tp[0] = 0
    scores, fp, tp = levels.scores[1:], levels.fp[1:], levels.tp[1:]
    positive, _, weights, _ = samples
    if weights is None:
        return levels.first(1 + merge_classes(*sort_by_class(samples), scores, fp, tp))
    order, _ = sort_stably(samples.scores, descending=True, order=tp.view(np.int64), ranked=scores)
    gather_signed(team(1e-9 * len(order)), order, positive, weights, tp)
    return levels.first(1 + accumulate_levels(scores, tp, fp))
