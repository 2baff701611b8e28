"""Confidence limits for a rate, and for the PCC of two rates."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

from fastmemo._arrays import as_real
from fastmemo.metrics._pcc import mix_rates

_DOUBT = 2  # So many groups with errors earn an observed variance half of our trust.

Pair = tuple[float, float]


def as_confidence_level(value: Any) -> float:
    """Check a ``confidence_level`` argument."""
    return as_real(value, "confidence_level", low=0, high=1, strict=True)


def critical_value(tail: float, freedom: float = math.inf) -> float:
    """Return the value that Student's t exceeds with probability ``tail``."""
    if freedom == math.inf:
        return -NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail))


def effective_trials(
    rate: float, variance: float, fewest: float, most: float, tail: float, freedom: float
) -> float:
    """Return the number of independent trials that a rate of the given variance is worth.

    A variance that rests on the errors of a few groups is often far too low, and is 0 if there are
    no errors. So the count starts at ``fewest``, and nears the observed one as errors are seen.
    """
    rare = min(rate, 1 - rate)
    if rare <= 0:
        return fewest
    observed = min(rate * (1 - rate) / variance, most) if variance else most
    observed *= (critical_value(tail) / critical_value(tail, freedom)) ** 2
    if observed <= fewest:
        return observed
    witnesses = rare**2 / (variance + rare**2 / fewest)
    return fewest * (observed / fewest) ** (1 / (1 + (_DOUBT / witnesses) ** 2))


def clopper_pearson(rate: float, trials: float, tail: float) -> Pair:
    """Return the exact binomial limits, each of which errs with probability ``tail`` at most."""
    from scipy.special import betaincinv

    hits, misses = rate * trials, (1 - rate) * trials
    low = float(betaincinv(hits, misses + 1, tail)) if hits > 0 else 0.0
    high = 1 - float(betaincinv(misses, hits + 1, tail)) if misses > 0 else 1.0
    return low, high


def wilson(rate: float, trials: float, tail: float) -> Pair:
    """Return Wilson's score limits."""
    pull = critical_value(tail) ** 2 / trials
    centre = rate + pull / 2
    margin = math.sqrt(pull * (rate * (1 - rate) + pull / 4))
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return min(max(low, 0.0), rate), max(min(high, 1.0), rate)


def pcc_limits(
    method: Callable[[float, float, float], Pair],
    rates: Pair,
    trials: Pair,
    correlation: float,
    alpha: float,
    tail: float,
) -> tuple[float, float, float]:
    """Return the PCC of (TNR, TPR) and its limits, by the method of variance estimates recovery."""
    tnr, tpr = rates
    pcc, margins = mix_rates(tpr, tnr, alpha), []
    limits = method(tnr, trials[0], tail), method(tpr, trials[1], tail)
    for tnr_limit, tpr_limit in zip(*limits, strict=True):
        a, b = alpha * (tpr_limit - tpr), (1 - alpha) * (tnr_limit - tnr)
        margins.append(math.sqrt(max(a * a + b * b + 2 * correlation * a * b, 0)))
    return pcc, max(pcc - margins[0], 0.0), min(pcc + margins[1], 1.0)
