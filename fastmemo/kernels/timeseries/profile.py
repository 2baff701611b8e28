"""The likelihood of an Ornstein-Uhlenbeck process as a surface to search, and where to scan it.

The best mean and the best overall variance have closed forms. Two parameters are left:

- ``u``, the logarithm of the length scale over the typical gap;
- ``v``, the logarithm of the noise variance over the variance that the process gains in that gap.

Neither has a unit. In a long series the data fix ``v`` far better than ``u``, so the likelihood's
ridge lies along an axis, where finite differences stay accurate. If the variance is given, the
ridge follows the noise variance itself, and ``v`` is the logarithm of that.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import Floats, Four
from fastmemo.kernels.timeseries.kalman import TRIALS, likelihood_terms

_SHORTEST_SCANNED = -36.0  # A shorter gap is lost in the rounding of a typical one.
_FLAT_BEYOND = 100.0  # Keeps the exponentials of u and v finite.
_GAPS_SAMPLED = 1024
_TINY = sys.float_info.min
_SCRATCH = 5 * TRIALS


class Given(NamedTuple):
    """The parameters to hold fixed. NaN is free."""

    mean: float = math.nan
    variance: float = math.nan
    length: float = math.nan
    noise: float = math.nan


class Profile(NamedTuple):
    """A series' units, and a grid with a row for each ``u``. It has no rows if nothing fits."""

    given: Given
    centre: float
    scale: float
    gap: float
    v_origin: float
    has_repeats: bool
    u_first: float
    u_step: float
    u_count: int
    v_first: float
    v_step: float
    v_count: int


Surface = tuple[Floats, Floats, Profile]
"""The gaps and values of a series, and their profile."""


@kernel(glue=True)
def _grid_for(points: int) -> tuple[float, float, float]:
    """Return the steps in u and v, and how far a scan may go beyond the usual range of v.

    A short series has shallow peaks that lie close together, and costs little to scan finely.
    """
    if points <= 500:
        return (0.4, 0.6, 25.0) if points <= 150 else (0.6, 1.0, 15.0)
    return (1.0, 2.0, 10.0) if points <= 3000 else (1.5, 3.0, 6.0)


@kernel(glue=True)
def _typical_gap(gaps: Floats, low: float, high: float) -> float:
    """Return about the ninth decile, which suits both bursts of times and a few long breaks."""
    while high > 1.05 * low:
        middle, balance = math.sqrt(low) * math.sqrt(high), 0
        for i in range(0, len(gaps), 1 + len(gaps) // _GAPS_SAMPLED):
            balance += (0 < gaps[i] <= middle) - 9 * (middle < gaps[i] < np.inf)
        if not low < middle < high:
            break
        low, high = (low, middle) if balance > 0 else (middle, high)
    return high


@kernel
def plan_profile(gaps: Floats, y: Floats, given: Given) -> Profile:
    """Measure a series that has at least one value, and lay a grid over all likely parameters."""
    mean, variance, length, noise = given
    lowest = highest = y[0]
    total = moves = span = longest = 0.0
    shortest, has_repeats = np.inf, False
    for i in range(1, len(y)):
        lowest, highest, total = min(lowest, y[i]), max(highest, y[i]), total + (y[i] - y[0])
        moves += (y[i] - y[i - 1]) * (y[i] - y[i - 1])
        has_repeats |= gaps[i] == 0
        if 0 < gaps[i] < np.inf:
            shortest, longest, span = min(shortest, gaps[i]), max(longest, gaps[i]), span + gaps[i]
    centre = y[0] + total / len(y) if math.isnan(mean) else mean
    scale = max(max(highest - centre, centre - lowest), _TINY)
    if not span:
        shortest = longest = span = length
    if math.isnan(span) or (lowest == highest and math.isnan(variance + length + noise)):
        return Profile(given, centre, scale, span, 0.0, has_repeats, 0.0, 0.0, 0, 0.0, 0.0, 0)

    gap, log_count = _typical_gap(gaps, shortest, longest), math.log(len(y))
    log_gap = math.log(gap)
    log_move = math.log(moves) - log_count if moves else 2 * math.log(scale)
    shortest_u = max(math.log(shortest) - log_gap, _SHORTEST_SCANNED)
    span_u = min(math.log(span) - log_gap, _FLAT_BEYOND)
    given_u = math.log(length) - log_gap if length > 0 else -np.inf
    # About a given mean, a far longer length scale can stand for a constant offset.
    longest_u = span_u + (1.5 if math.isnan(mean) else 7.0)
    u_step, v_step, reach = _grid_for(len(y))
    if length > 0:
        _, v_step, reach = _grid_for(0)  # A single row is cheap at any size.

    # v runs from less noise than the process gains in the shortest gap, to noise that drowns it.
    # A size that is given must be weighed against that of the moves from point to point.
    low = -2 - reach
    if variance > 0:
        high, log_gain = log_count + 1, log_move - math.log(2.0) - math.log(variance)
        v_origin = log_gain - high  # At the top, noise explains each move.
        longest_u = max(longest_u, min(high - log_gain, _FLAT_BEYOND))
    else:
        v_origin = math.log(noise) - log_move if noise > 0 else 0.0
        # With the length fixed, no short one can stand in for pure noise.
        usual = max(max(span_u, log_count) + 1, given_u + 3)
        high = min(max(longest_u, given_u) + log_count + 2, usual + reach)
        low = low if has_repeats else max(low, shortest_u - 3)
    v_count = TRIALS * max(int((high - low) / v_step / TRIALS + 0.5), 1)
    if noise == 0 or (noise > 0 and variance > 0):  # Then v has no effect.
        v_count = TRIALS
    u_first, v_step = shortest_u - 1.5, (high - low) / (v_count - 1)
    u_count = 1 if length > 0 else max(math.ceil((longest_u - u_first) / u_step), 1)
    units = given, centre, scale, gap, v_origin, has_repeats
    return Profile(*units, u_first, u_step, u_count, low, v_step, v_count)


@kernel
def evaluate(surface: Surface, u: float, vs: Four) -> tuple[Four, Four]:
    """Return minus twice the log-likelihood, up to a constant, at ``u`` and each of ``vs``.

    Then return the mean, variance, length and noise variance at the last of them.
    """
    gaps, y, profile = surface
    mean, variance, length, noise = profile.given
    scale, scratch = profile.scale, simd.stack_array(_SCRATCH, np.float64)
    if math.isnan(length):
        length = profile.gap * math.exp(min(max(u, -_FLAT_BEYOND), _FLAT_BEYOND))
    length = max(length, _TINY)
    gained = 1.0 if variance > 0 else -math.expm1(-2 * profile.gap / length)
    ratios, terms = scratch[:TRIALS], scratch[TRIALS:]
    for i in range(TRIALS):
        ratios[i] = gained * math.exp(min(vs[i], _FLAT_BEYOND) + profile.v_origin)
        if noise == 0 or (noise > 0 and variance > 0):
            ratios[i] = min(noise / variance, 1e300) if noise else 0.0
    likelihood_terms(gaps, y, profile.centre, scale, 1 / length, ratios, terms)

    for i in range(TRIALS):
        ratio, squares, z_one = ratios[i], terms[TRIALS + i], terms[2 * TRIALS + i]
        offset = z_one / terms[3 * TRIALS + i] if math.isnan(mean) else 0.0
        squares -= z_one * offset
        total = squares / len(y)
        if variance > 0:
            total = (1 + ratio) * (variance / scale / scale)
        elif noise > 0:
            total = (1 + 1 / ratio) * (noise / scale / scale)
        deviance = len(y) * math.log(total) + terms[i] + squares / total
        terms[i] = np.inf if math.isnan(deviance) else deviance
    own = variance if variance > 0 else total / (1 + ratio) * scale * scale
    process = profile.centre + scale * offset, own, length, noise if noise >= 0 else own * ratio
    return (terms[0], terms[1], terms[2], terms[3]), process
