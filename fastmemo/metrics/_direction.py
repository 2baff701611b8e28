"""A hint for scores that are lower for positives."""

import math
import warnings

import numpy as np

from fastmemo.metrics._groups import effective_size
from fastmemo.metrics._levels import Levels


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
