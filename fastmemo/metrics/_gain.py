"""What a threshold is chosen for, as a linear function of the counts that compares exactly."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from fastmemo._arrays import Array, as_floats
from fastmemo.metrics._pcc import as_alpha
from fastmemo.metrics._weights import unit_scale

_INTEGER_ROOM = 2**61
_SMALL_FACTOR = 2**20  # Below this, whole factors keep whole weights as exact as repeated samples.


class Gain(NamedTuple):
    """``per_tp * tp - per_fp * fp``, which rises as the PCC rises, or as the cost falls."""

    per_fp: Any
    per_tp: Any

    def at(self, fp: Array, tp: Array) -> Array:
        """Return the gain at each pair of counts."""
        gain = self.per_tp * tp
        gain -= self.per_fp * fp
        return gain


class Goal(NamedTuple):
    """The highest PCC at ``alpha`` or, if there are ``costs``, the lowest cost.

    Numbers are read as the decimals that they print as, so that 0.3 ties where 3/10 does.
    """

    alpha: float
    costs: tuple[float, float] | None = None

    def prices(self) -> tuple[float, float]:
        """Return factors for FPR and TPR or, with costs, for fp and tp. Simple ones are whole."""
        for_fp, for_tp = self._whole_prices()
        total = for_fp + for_tp
        if total < _SMALL_FACTOR:
            return float(for_fp), float(for_tp)
        return for_fp / total, for_tp / total

    def gain(self, negatives: float, positives: float) -> Gain:
        """Return the gain for two class sizes: integers for counts, and floats for weights."""
        if isinstance(negatives, int) and isinstance(positives, int):
            per_fp, per_tp = self._whole_prices()
            if self.costs is None:
                per_fp, per_tp = per_fp * positives, per_tp * negatives
            return _within_int64(per_fp, per_tp, negatives, positives)
        for_fp, for_tp = self.prices()
        if self.costs is not None:
            return Gain(for_fp, for_tp)
        negative_scale, positive_scale = unit_scale(negatives), unit_scale(positives)
        return Gain(
            for_fp * (positives * positive_scale) * negative_scale,
            for_tp * (negatives * negative_scale) * positive_scale,
        )

    def _whole_prices(self) -> tuple[int, int]:
        if self.costs is None:
            share, whole = Decimal(repr(self.alpha)).as_integer_ratio()
        else:
            of_fp, of_fn = (Fraction(repr(cost)) for cost in self.costs)
            share, whole = (of_fn / (of_fp + of_fn)).as_integer_ratio()
        return whole - share, share


def as_goal(alpha: Any, costs: Any) -> Goal:
    """Check the two ways of saying how much each class matters."""
    alpha = as_alpha(alpha)
    if costs is None:
        return Goal(alpha)
    if alpha != 0.5:
        raise ValueError("pass alpha or costs, not both: the costs decide alpha")
    return Goal(alpha, as_costs(costs))


def as_costs(costs: Any) -> tuple[float, float]:
    """Check the cost of a false positive, and that of a false negative."""
    pair = as_floats(costs, "costs")
    if pair.shape != (2,) or not (pair.min() >= 0 and 0 < pair.max() < math.inf):
        raise ValueError(
            "costs must be (a false positive's, a false negative's): two finite numbers, "
            f"not negative and not both 0, but is {costs!r}"
        )
    return pair.item(0), pair.item(1)


def _within_int64(per_fp: int, per_tp: int, negatives: int, positives: int) -> Gain:
    if per_fp * negatives + per_tp * positives <= _INTEGER_ROOM:
        return Gain(per_fp, per_tp)
    # Only the ratio matters, and only beside the ratios that two differences of counts can
    # have. None of those lies between it and the nearest fraction that fits in int64.
    ratio = min(max(Fraction(per_tp, per_fp), Fraction(1, positives + 1)), Fraction(negatives + 1))
    room = _INTEGER_ROOM // max(negatives, math.ceil(ratio * positives))
    ratio = ratio.limit_denominator(room)
    return Gain(ratio.denominator, ratio.numerator)
