"""PCC as a linear function of the counts, in a form that compares exactly."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from fastmemo._arrays import Array
from fastmemo.metrics._levels import unit_scale

_INTEGER_ROOM = 2**61


class Gain(NamedTuple):
    """``per_tp * tp - per_fp * fp``, which rises and falls with the PCC."""

    per_fp: Any
    per_tp: Any

    def at(self, fp: Array, tp: Array) -> Array:
        """Return the gain at each pair of counts."""
        gain = self.per_tp * tp
        gain -= self.per_fp * fp
        return gain


def pcc_gain(alpha: float, negatives: float, positives: float) -> Gain:
    """Return the gain for two class sizes: integers for counts, and floats for weights.

    ``alpha`` is read as the decimal that it prints as, so that 0.3 ties where 3/10 does.
    """
    share, whole = Decimal(repr(alpha)).as_integer_ratio()
    if isinstance(negatives, int) and isinstance(positives, int):
        per_fp, per_tp = (whole - share) * positives, share * negatives
        if whole * negatives * positives <= _INTEGER_ROOM:
            return Gain(per_fp, per_tp)
        # Only the ratio matters, and only beside the ratios that two differences of counts can
        # have. None of those lies between it and the nearest fraction that fits in int64.
        ratio = min(
            max(Fraction(per_tp, per_fp), Fraction(1, positives + 1)), Fraction(negatives + 1)
        )
        room = _INTEGER_ROOM // max(negatives, math.ceil(ratio * positives))
        ratio = ratio.limit_denominator(room)
        return Gain(ratio.denominator, ratio.numerator)

    # Whole factors and powers of two keep whole weights as exact as repeated samples.
    for_fp, for_tp = (whole - share, share) if whole < 2**20 else (1 - alpha, alpha)
    negative_scale, positive_scale = unit_scale(negatives), unit_scale(positives)
    return Gain(
        for_fp * (positives * positive_scale) * negative_scale,
        for_tp * (negatives * negative_scale) * positive_scale,
    )
