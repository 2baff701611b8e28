"""The Kalman filter and smoother of a level, two slopes, a short memory and drifting weights.

An observation is its row of ``design`` times the state, plus noise. The state starts with `LEVEL`,
which takes a random walk and gathers `SLOPE` and `TREND`. Those two and `MEMORY` fade, as
Ornstein-Uhlenbeck processes. From `WEIGHTS` on, the weights of waves and inputs take random walks.

A season is usually a state that rotates, but here its waves turn in ``design`` and the state stands
still. That is the same process on any times, and leaves one pass over the covariance a point.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import Floats, decay_and_renewal

LEVEL, SLOPE, TREND, MEMORY, WEIGHTS = range(5)

VARIANTS = 8
"""The sets of variances that `filter_states` tries side by side."""

NOISE, MEMORY_RATE, DRIFT = range(WEIGHTS, VARIANTS - 1)
"""The last rows of ``variants[7, VARIANTS]``. The first four are those of the states: the variance
of each one that fades, and the level's drift. A drift is the variance gained in a unit of time."""

_FADING = WEIGHTS * VARIANTS


class System(NamedTuple):
    """A series, and for each state its variance at the start and its share of `DRIFT`.

    ``steps[i]`` is the time from the point before, or from the start. NaN in ``y`` is missing.
    """

    steps: Floats
    y: Floats
    design: Floats
    priors: Floats
    drifts: Floats
    slope_rate: float
    trend_rate: float


@kernel(inline=True)
def _get(array: Floats, index: int) -> simd.Vector:
    return simd.load(array, index * VARIANTS, VARIANTS)


@kernel(inline=True)
def _put(array: Floats, index: int, vector: simd.Vector) -> None:
    simd.store(array, index * VARIANTS, vector)


@kernel(inline=True)
def _place(i: int, j: int) -> int:
    """Return where an entry of the covariance is, in its lower triangle."""
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)


@kernel(inline=True)
def _slope_step(step: float, rate: float) -> tuple[float, float, float]:
    """Return how much of a slope the level gathers, how much is left, and the level's new variance.

    The last is for a slope of variance one.
    """
    elapsed = step * rate
    lost = -math.expm1(-elapsed)
    bend = (2 * (elapsed - lost) - lost * lost) / (rate * rate)
    if elapsed < 1e-3:  # There the terms above cancel.
        bend = step * step * elapsed * (2 / 3 - elapsed * (1 / 2 - elapsed * 7 / 30))
    return lost / rate if rate else step, 1 - lost, bend


@kernel(inline=True)
def _fade(rows: Floats, level: int, own: int, gathered: simd.Vector, left: simd.Vector) -> None:
    value = _get(rows, own)
    _put(rows, level, simd.multiply_add(value, gathered, _get(rows, level)))
    _put(rows, own, value * left)


@kernel
def filter_states(
    system: System,
    variants: Floats,
    work: Floats,
    misses: Floats,
    spreads: Floats,
    links: Floats,
    first: int,
    stop: int,
) -> None:
    """Write each point's error of prediction to ``misses[point, VARIANTS]``, and its variance.

    Unless it is empty, ``links[point, state]`` takes the covariance of each state with the point's
    prediction, in the first variant. Where ``y`` is missing, the miss is that of a value of zero.
    A call takes the points ``first:stop``, and goes on from the ``work`` of the call before, which
    has ``states * (states + 7) / 2`` rows of `VARIANTS`.
    """
    steps, y, design, priors, drifts, slope_rate, trend_rate = system
    size, zero = len(priors), simd.splat(0.0, VARIANTS)
    # The covariance is a lower triangle, row by row. The last point's update of it is put off.
    mean, link, last_link, covariance = work[:size], work[size:], work[2 * size :], work[3 * size :]
    # The `_slope_step` of each state that fades. The level gathers none of the memory.
    gathers, lefts = simd.stack_array(_FADING, np.float64), simd.stack_array(_FADING, np.float64)
    bends, step, precision = simd.stack_array(_FADING, np.float64), np.nan, zero
    _put(gathers, MEMORY, zero)
    _put(bends, MEMORY, zero)
    if not first:
        for i in range(len(work)):
            _put(work, i, zero)
        for i in range(size):
            prior = _get(variants, i) if LEVEL < i < WEIGHTS else zero + priors[i]
            _put(covariance, _place(i, i), prior)
    elif not math.isnan(y[first - 1]):
        precision = 1.0 / _get(spreads, first - 1)

    for point in range(first, stop):
        if steps[point] != step:
            step = steps[point]
            for i in range(SLOPE, MEMORY):
                share, rest, bend = _slope_step(step, slope_rate if i == SLOPE else trend_rate)
                _put(gathers, i, zero + share)
                _put(lefts, i, zero + rest)
                _put(bends, i, zero + bend)
            _put(lefts, MEMORY, decay_and_renewal(_get(variants, MEMORY_RATE) * step)[0])
        level = _get(variants, LEVEL) * step
        for i in range(SLOPE, WEIGHTS):
            gathered, left, variance = _get(gathers, i), _get(lefts, i), _get(variants, i)
            _fade(mean, LEVEL, i, gathered, left)
            _fade(last_link, LEVEL, i, gathered, left)
            for j in range(SLOPE, size):
                if j != i:
                    _fade(covariance, _place(j, LEVEL), _place(j, i), gathered, left)
            cross, own = _get(covariance, _place(i, LEVEL)), _get(covariance, _place(i, i))
            level += (cross * 2.0 + own * gathered) * gathered + variance * _get(bends, i)
            cross = (cross + own * gathered) * left + variance * gathered * (1.0 - left)
            _put(covariance, _place(i, LEVEL), cross)
            _put(covariance, _place(i, i), variance + (own - variance) * (left * left))
        _put(covariance, LEVEL, _get(covariance, LEVEL) + level)

        row, drift, start = design[point], _get(variants, DRIFT) * step, 0
        for i in range(size):
            own, loading = _get(last_link, i), row[np.uint64(i)]
            gain, total = own * -precision, zero
            for j in range(i):
                entry = simd.multiply_add(gain, _get(last_link, j), _get(covariance, start + j))
                _put(covariance, start + j, entry)
                _put(link, j, simd.multiply_add(entry, loading, _get(link, j)))
                total = simd.multiply_add(entry, row[np.uint64(j)], total)
            entry = _get(covariance, start + i) + gain * own + drift * drifts[np.uint64(i)]
            _put(covariance, start + i, entry)
            _put(link, i, simd.multiply_add(entry, loading, total))
            start += i + 1

        known = not math.isnan(y[point])
        miss, spread = zero + (y[point] if known else 0.0), _get(variants, NOISE)
        for i in range(size):
            miss -= _get(mean, i) * row[np.uint64(i)]
            spread += _get(link, i) * row[np.uint64(i)]
        precision = 1.0 / spread if known else zero
        for i in range(size):
            _put(mean, i, simd.multiply_add(_get(link, i), miss * precision, _get(mean, i)))
            _put(last_link, i, _get(link, i))
        _put(misses, point, miss)
        _put(spreads, point, spread)
        for i in range(size if len(links) else 0):
            links[point, i] = link[i, 0]


@kernel
def score_variants(misses: Floats, spreads: Floats, slopes: Floats, curvatures: Floats) -> float:
    """Return minus twice the first variant's log-likelihood, without its constant.

    ``slopes[variant]`` takes its change towards each variant, and ``curvatures[variant, variant]``
    the expected second differences, which are twice Fisher's information. It starts as zeros.
    """
    deviance, slope = 0.0, simd.splat(0.0, VARIANTS)
    for point in range(len(misses)):
        miss, spread = misses[point, 0], spreads[point, 0]
        precision = 1.0 / spread
        moved, widened = _get(misses, point) - miss, (_get(spreads, point) - spread) * precision
        surprise = miss * miss * precision
        deviance += math.log(spread) + surprise
        slope += widened * (1.0 - surprise) + moved * (2.0 * miss * precision)
        for i in range(VARIANTS):
            added = widened * widened[i] + moved * (2.0 * precision * moved[i])
            _put(curvatures, i, _get(curvatures, i) + added)
    _put(slopes, 0, slope)
    return deviance


@kernel
def smooth_states(
    system: System,
    memory_rate: float,
    misses: Floats,
    spreads: Floats,
    links: Floats,
    pull: Floats,
    information: Floats | None,
    first: int,
    stop: int,
) -> None:
    """Where ``y`` is missing, correct the first variant's miss and spread by all later points.

    This is de Jong's smoother, which inverts no matrix. ``pull[2, state]`` and
    ``information[state, state]`` start as zeros. If the second is None, no spread is corrected.
    A call takes the points ``first:stop``, after the call for the later ones.
    """
    steps, y, design, _, _, slope_rate, trend_rate = system
    later, weighted = pull[0], pull[1]
    for point in range(stop - 1, first - 1, -1):
        row, link, shift = design[point], links[point], 0.0
        precision = 0.0 if math.isnan(y[point]) else 1.0 / spreads[point, 0]
        for i in range(len(row)):
            shift += link[i] * later[i]
        misses[point, 0] -= shift
        for i in range(len(row)):
            later[i] += row[i] * precision * misses[point, 0]

        if information is not None:
            narrowing = 0.0
            for i in range(len(row)):
                weighted[i] = 0.0
                for j in range(len(row)):
                    weighted[i] += information[i, j] * link[j]
                narrowing += weighted[i] * link[i]
            spreads[point, 0] -= narrowing
            for i in range(len(row)):
                added = row[i] * (1.0 + narrowing * precision) - weighted[i]
                for j in range(len(row)):
                    information[i, j] += precision * (added * row[j] - row[i] * weighted[j])

        for own in range(SLOPE, WEIGHTS):
            rate = (slope_rate, trend_rate, memory_rate)[own - SLOPE]
            gathered, left, _ = _slope_step(steps[point], rate)
            gathered *= own != MEMORY
            later[own] = gathered * later[LEVEL] + left * later[own]
            if information is not None:
                for line in information:
                    line[own] = gathered * line[LEVEL] + left * line[own]
                level, line = information[LEVEL], information[own]
                for i in range(len(row)):
                    line[i] = gathered * level[i] + left * line[i]
