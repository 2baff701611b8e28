"""Confidence limits for a rate, and for the PCC of two independent rates."""

import math
from statistics import NormalDist
from typing import NamedTuple

from fastmemo.metrics._pcc import mix_rates


class Limits(NamedTuple):
    """An estimate between its confidence limits."""

    estimate: float
    low: float
    high: float


def _clopper_pearson(hits: float, trials: int, tail: float) -> Limits:
    """Return the exact binomial limits, each of which errs with probability ``tail`` at most."""
    from scipy.special import betaincinv

    misses = trials - hits
    low = float(betaincinv(hits, misses + 1, tail)) if hits else 0.0
    high = 1 - float(betaincinv(misses, hits + 1, tail)) if misses else 1.0
    return Limits(hits / trials, low, high)


def wilson(rate: float, trials: int, tail: float) -> Limits:
    """Return Wilson's score limits."""
    pull = NormalDist().inv_cdf(tail) ** 2 / trials
    centre = rate + pull / 2
    margin = math.sqrt(pull * (rate * (1 - rate) + pull / 4))
    return Limits(rate, (centre - margin) / (1 + pull), (centre + margin) / (1 + pull))


def exact_limits(
    tp: float, positives: int, tn: float, negatives: int, alpha: float, tail: float
) -> Limits:
    """Return the PCC of some counts, with both rates' Clopper-Pearson limits combined by MOVER."""
    return mover(
        _clopper_pearson(tp, positives, tail), _clopper_pearson(tn, negatives, tail), alpha
    )


def mover(tpr: Limits, tnr: Limits, alpha: float) -> Limits:
    """Combine limits by the method of variance estimates recovery: margins add in quadrature."""
    pcc = mix_rates(tpr.estimate, tnr.estimate, alpha)
    down = math.hypot(alpha * (tpr.estimate - tpr.low), (1 - alpha) * (tnr.estimate - tnr.low))
    up = math.hypot(alpha * (tpr.high - tpr.estimate), (1 - alpha) * (tnr.high - tnr.estimate))
    return Limits(pcc, max(pcc - down, 0.0), min(pcc + up, 1.0))
