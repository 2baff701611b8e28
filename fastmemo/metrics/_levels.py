"""The counts at every distinct score, which all sweeps and curves are made from."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import team
from fastmemo._threads.sorting import sort_stably
from fastmemo.kernels.metrics.curves import area_under_curve
from fastmemo.kernels.metrics.weighted import accumulate_levels, gather_signed
from fastmemo.metrics._classes import merge_classes, sort_by_class
from fastmemo.metrics._samples import Samples
from fastmemo.metrics._weights import effective_size, unit_scale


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
        return area_under_curve(self.fp, self.tp, unit_scale(self.tp.item(-1)))


def find_levels(samples: Samples, count_dtype: type = np.int64) -> Levels:
    """Sweep the samples. Weighted counts are float64, whatever ``count_dtype`` is."""
    return _fill_levels(samples, _room_for_counts(samples, 2, count_dtype))


def find_outcomes(samples: Samples, count_dtype: type = np.int64) -> tuple[Array, ...]:
    """Return `find_levels`, and the negatives and positives below each level: ``tn`` and ``fn``."""
    room = _room_for_counts(samples, 4, count_dtype)
    scores, fp, tp = _fill_levels(samples, room)
    tn, fn = room[2:, : len(fp)] if fp.base is room else (None, None)
    return scores, fp, tp, np.subtract(fp[-1], fp, out=tn), np.subtract(tp[-1], tp, out=fn)


def _room_for_counts(samples: Samples, rows: int, count_dtype: type) -> Array:
    """One block costs fewer page faults than an array for each row would."""
    dtype = count_dtype if samples.weights is None else np.float64
    return np.empty((rows, len(samples.scores) + 1), dtype)


def _fill_levels(samples: Samples, room: Array) -> Levels:
    levels = Levels(np.empty(room.shape[1], samples.scores.dtype), room[0], room[1])
    levels.scores[0] = levels.fp[0] = levels.tp[0] = 0
    scores, fp, tp = levels.scores[1:], levels.fp[1:], levels.tp[1:]
    if samples.weights is None:
        return levels.first(1 + merge_classes(*sort_by_class(samples), scores, fp, tp))
    order, _ = sort_stably(samples.scores, descending=True, order=tp.view(np.int64), ranked=scores)
    gather_signed(team(1e-9 * len(order)), order, samples.positive, samples.weights, tp)
    return levels.first(1 + accumulate_levels(scores, tp, fp))


def warn_if_reversed(levels: Levels, stacklevel: int = 3) -> None:
    """Warn if the area under a whole sweep is 0, or three standard errors below that of chance."""
    area = levels.area()
    if area >= 0.5:
        return
    m, n = (
        counts.item(-1) if counts.dtype.kind == "i" else effective_size(np.diff(counts))
        for counts in (levels.fp, levels.tp)
    )
    if area == 0 or area < 0.5 - 3 * math.sqrt((m + n + 1) / (12 * m * n)):
        warnings.warn(
            f"the scores run the other way: positives score lower than negatives (AUC {area:.2f}); "
            "negate the scores, or check pos_label",
            stacklevel=stacklevel,
        )
