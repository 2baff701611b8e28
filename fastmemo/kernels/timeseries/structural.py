"""The Kalman filter and smoother of a level, a slope, a short memory and drifting weights.

An observation is its row of ``design`` times the state, plus noise. The state starts with `LEVEL`,
which takes a random walk and gathers `SLOPE`. That and `MEMORY` are Ornstein-Uhlenbeck processes.
The rest are weights, which take random walks: of time itself, at `TREND`, and of waves and inputs.

A season is usually a state that rotates, but here its waves turn in ``design`` and the state stands
still. That is the same process on any times, and leaves one pass over the covariance a point.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import Floats, decay_and_renewal

LEVEL, SLOPE, MEMORY, TREND = range(4)

VARIANTS = 8
"""The sets of variances that `filter_states` tries side by side."""

NOISE, LEVEL_DRIFT, TREND_VARIANCE, SLOPE_VARIANCE, MEMORY_VARIANCE, MEMORY_RATE, DRIFT = range(7)
"""The rows of ``variants[7, VARIANTS]``. A drift is the variance gained in a unit of time."""

# Places in the covariance's lower triangle.
_SLOPE_LEVEL, _SLOPE_SLOPE, _MEMORY_LEVEL, _MEMORY_SLOPE, _MEMORY_MEMORY = range(1, 6)
_TREND_TREND = 9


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


@kernel(inline=True)
def _get(array: Floats, index: int) -> simd.Vector:
    return simd.load(array, index * VARIANTS, VARIANTS)


@kernel(inline=True)
def _put(array: Floats, index: int, vector: simd.Vector) -> None:
    simd.store(array, index * VARIANTS, vector)


@kernel(inline=True)
def _slope_step(step: float, rate: float) -> tuple[float, float, float]:
    """Return how much of a slope the level gathers, how much is left, and the level's new variance.

    The last is for a slope of variance one.
    """
    elapsed = step * rate
    lost = -math.expm1(-elapsed)
    excess = 2 * (elapsed - lost) - lost * lost
    if elapsed < 1e-3:  # There the terms above cancel.
        excess = elapsed**3 * (2 / 3 - elapsed * (1 / 2 - elapsed * 7 / 30))
    return lost / rate, 1 - lost, excess / (rate * rate)


@kernel(inline=True)
def _move(rows: Floats, first: int, gathered: float, left: float, decay: simd.Vector) -> None:
    """Apply the transition to the state that begins at ``rows[first]``."""
    slope = _get(rows, first + SLOPE)
    _put(rows, first + LEVEL, _get(rows, first + LEVEL) + slope * gathered)
    _put(rows, first + SLOPE, slope * left)
    _put(rows, first + MEMORY, _get(rows, first + MEMORY) * decay)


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

    ``work`` has `work_rows` rows of `VARIANTS`. Unless it is empty, ``links[point, state]`` takes
    the covariance of each state with the point's prediction, in the first variant. Where ``y`` is
    missing, the miss is that of a value of zero. A call takes the points ``first:stop``, and goes
    on from the ``work`` of the call before.
    """
    steps, y, design, priors, drifts, slope_rate = system
    size, zero = len(priors), simd.splat(0.0, VARIANTS)
    # The covariance is a lower triangle, row by row. The last point's update of it is put off.
    mean, link, last_link, covariance = work[:size], work[size:], work[2 * size :], work[3 * size :]
    slope_variance = _get(variants, SLOPE_VARIANCE)
    memory_variance = _get(variants, MEMORY_VARIANCE)
    step, gathered, left, bend = 0.0, 0.0, 1.0, 0.0
    decay, renewal, precision = zero + 1.0, zero, zero
    if not first:
        work[:] = 0.0
        for i in range(size):
            _put(covariance, i * (i + 3) // 2, zero + priors[i])
        _put(covariance, _SLOPE_SLOPE, slope_variance)
        _put(covariance, _MEMORY_MEMORY, memory_variance)
        _put(covariance, _TREND_TREND, _get(variants, TREND_VARIANCE))
    elif not math.isnan(y[first - 1]):
        precision = 1.0 / _get(spreads, first - 1)

    for point in range(first, stop):
        if steps[point] != step:
            step = steps[point]
            decay, renewal = decay_and_renewal(_get(variants, MEMORY_RATE) * step)
            gathered, left, bend = _slope_step(step, slope_rate)
        _move(mean, 0, gathered, left, decay)
        _move(last_link, 0, gathered, left, decay)
        cross, slope = _get(covariance, _SLOPE_LEVEL), _get(covariance, _SLOPE_SLOPE)
        gained = (cross * 2.0 + slope * gathered) * gathered + slope_variance * bend
        _put(covariance, 0, _get(covariance, 0) + gained + _get(variants, LEVEL_DRIFT) * step)
        renewed = slope_variance * (gathered * (1 - left))
        _put(covariance, _SLOPE_LEVEL, (cross + slope * gathered) * left + renewed)
        _put(covariance, _SLOPE_SLOPE, slope_variance + (slope - slope_variance) * (left * left))
        memory = _get(covariance, _MEMORY_MEMORY) * decay * decay + memory_variance * renewal
        _move(covariance, _MEMORY_LEVEL, gathered, left, decay)
        _put(covariance, _MEMORY_LEVEL, _get(covariance, _MEMORY_LEVEL) * decay)
        _put(covariance, _MEMORY_SLOPE, _get(covariance, _MEMORY_SLOPE) * decay)
        _put(covariance, _MEMORY_MEMORY, memory)

        row, drift, start = design[point], _get(variants, DRIFT) * step, 0
        for i in range(size):
            if i >= TREND:
                _move(covariance, start, gathered, left, decay)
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
    the expected second differences, which are twice Fisher's information.
    """
    deviance, slope = 0.0, simd.splat(0.0, VARIANTS)
    curvatures[:] = 0.0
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


@kernel(inline=True)
def _move_back(vector: Floats, gathered: float, left: float, decay: float) -> None:
    vector[SLOPE] = gathered * vector[LEVEL] + left * vector[SLOPE]
    vector[MEMORY] *= decay


@kernel
def smooth_states(
    system: System,
    rate: float,
    misses: Floats,
    spreads: Floats,
    links: Floats,
    pull: Floats,
    information: Floats,
    first: int,
    stop: int,
) -> None:
    """Where ``y`` is missing, correct the first variant's miss and spread by all later points.

    This is de Jong's smoother, which inverts no matrix. ``pull[2, state]`` and
    ``information[state, state]`` start as zeros. If the second is empty, no spread is corrected.
    A call takes the points ``first:stop``, after the call for the later ones.
    """
    steps, y, design, _, _, slope_rate = system
    later, weighted = pull[0], pull[1]
    for point in range(stop - 1, first - 1, -1):
        row, link = design[point], links[point]
        shift = narrowing = 0.0
        for i in range(len(row)):
            shift += link[i] * later[i]
        for i in range(len(information)):
            weighted[i] = 0.0
            for j in range(len(row)):
                weighted[i] += information[i, j] * link[j]
            narrowing += weighted[i] * link[i]

        if math.isnan(y[point]):
            misses[point, 0] -= shift
            spreads[point, 0] -= narrowing
        else:
            precision = 1.0 / spreads[point, 0]
            for i in range(len(row)):
                later[i] += row[i] * precision * (misses[point, 0] - shift)
            for i in range(len(information)):
                own = row[i] * (1.0 + narrowing * precision) - weighted[i]
                for j in range(len(row)):
                    information[i, j] += precision * (own * row[j] - row[i] * weighted[j])

        gathered, left, _ = _slope_step(steps[point], slope_rate)
        decay = math.exp(-rate * steps[point])
        _move_back(later, gathered, left, decay)
        for i in range(len(information)):
            _move_back(information[i], gathered, left, decay)
        for i in range(len(information)):
            information[SLOPE, i] = gathered * information[LEVEL, i] + left * information[SLOPE, i]
            information[MEMORY, i] *= decay
