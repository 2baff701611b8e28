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
    weights, size = samples.weights, len(samples.scores) + 1
    # One block for both counts costs fewer page faults than two would.
    counts: Array = np.empty((2, size), count_dtype if weights is None else np.float64)
    levels = Levels(np.empty(size, samples.scores.dtype), counts[0], counts[1])
    levels.scores[0] = levels.fp[0] = levels.tp[0] = 0
    scores, fp, tp = levels.scores[1:], levels.fp[1:], levels.tp[1:]
    if weights is None:
        return levels.first(1 + merge_classes(*sort_by_class(samples), scores, fp, tp))
    order, _ = sort_stably(samples.scores, descending=True, order=tp.view(np.int64), ranked=scores)
    gather_signed(team(1e-9 * size), order, samples.positive, weights, tp)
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
