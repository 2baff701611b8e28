"""The likelihood and the posterior of one series without missing values.

A Kalman filter's variance waits for a division at every point. Here it is kept as a fraction
instead: ``top / bottom`` is the predicted variance over the innovation variance, and both parts
follow a linear recursion of positive terms. The division that remains holds nothing up, and
``bottom`` is the product of the innovation variances, which gives the determinant with no
logarithm per point.
"""

import math
from typing import Any

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.timeseries.decay import (
    BLOCK,
    LEAST_RENEWAL,
    WIDTH,
    Floats,
    Four,
    decay_and_renewal,
    fill_decays,
    next_block,
)

TRIALS = 4
"""The mixes of signal and noise that `likelihood_terms` tries side by side."""

MAX_RATIO = 1e200
"""Of noise to signal."""

# One step shrinks a fraction's parts by at most LEAST_RENEWAL, so they stay normal numbers.
_RESCALE_BELOW = 2.0**-600
_TABLE = 3 * BLOCK


@kernel(inline=True)
def _advance(top: Any, bottom: Any, decay: float, renewal: float, signal: Any, noise: Any) -> Any:
    """Take the fraction past one observation and the gap before it."""
    top = simd.multiply_add(bottom, renewal, noise * (decay * decay) * top)
    return top, simd.multiply_add(signal, top, noise * bottom)


@kernel(inline=True)
def advance_one(
    top: float, bottom: float, decay: float, renewal: float, signal: float, noise: float
) -> tuple[float, float, float]:
    """Advance one fraction, and return its value too.

    That times ``signal`` is the gain, and times ``noise`` the variance after the observation.
    """
    top, bottom = _advance(top, bottom, decay, renewal, signal, noise)
    weight = top / bottom
    while bottom < _RESCALE_BELOW:  # LLVM would make `if` a select, which every step waits for.
        top, bottom = top / _RESCALE_BELOW, bottom / _RESCALE_BELOW
    return top, bottom, weight


@kernel
def likelihood_terms(
    gaps: Floats, y: Floats, centre: float, scale: float, rate: float, ratios: Floats, terms: Floats
) -> None:
    """Write the parts of the likelihood of ``z = (y - centre) / scale`` to ``terms``, by fours.

    With C the correlation matrix at each of the `TRIALS` ``ratios`` of noise to signal, they are
    ``log det C``, ``z' C^-1 z``, ``z' C^-1 1`` and ``1' C^-1 1``.
    """
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    ratio = simd.load(ratios, 0, TRIALS)
    signal, noise = 1.0 / (1.0 + ratio), ratio / (1.0 + ratio)
    zero = simd.splat(0.0, TRIALS)
    top, bottom, exponent = zero, zero + 1.0, simd.splat(0, TRIALS)
    # The filter of the ones keeps its shortfall, whose rounding a repeated time cannot magnify.
    z_mean, one_shortfall = zero, zero + 1.0
    zz_total, z_one_total, one_one_total = zero, zero, zero
    unit = 1.0 / scale

    for start in range(0, len(y), BLOCK):
        fill_decays(gaps, start, rate, decays, renewals)
        block = y[start : start + BLOCK]
        zz, z_one, one_one = zero, zero, zero  # Summing by blocks keeps long sums accurate.
        for i in range(len(block)):
            decay, before = decays[i], bottom
            top, bottom = _advance(top, bottom, decay, renewals[i], signal, noise)
            inverse = 1.0 / bottom
            gain, precision = signal * top * inverse, before * inverse

            z_error = simd.multiply_add(z_mean, -decay, (block[i] - centre) * unit)
            one_error = simd.multiply_add(one_shortfall, decay, 1.0 - decay)
            z_mean = simd.multiply_add(gain, z_error, z_mean * decay)
            z_weighted, one_weighted = z_error * precision, one_error * precision
            one_shortfall = noise * one_weighted
            zz = simd.multiply_add(z_weighted, z_error, zz)
            z_one = simd.multiply_add(z_weighted, one_error, z_one)
            one_one = simd.multiply_add(one_weighted, one_error, one_one)

            if simd.any_lane(bottom < _RESCALE_BELOW):
                power = (simd.reinterpret(bottom, np.int64) >> 52) - 1023
                factor = simd.reinterpret((1023 - power) << 52, np.float64)
                top, bottom, exponent = top * factor, bottom * factor, exponent + power
        zz_total, z_one_total = zz_total + zz, z_one_total + z_one
        one_one_total = one_one_total + one_one

    for trial in range(TRIALS):
        terms[trial] = math.log(bottom[trial]) + exponent[trial] * math.log(2.0)
    simd.store(terms, TRIALS, zz_total)
    simd.store(terms, 2 * TRIALS, z_one_total)
    simd.store(terms, 3 * TRIALS, one_one_total)


@kernel
def likelihood_columns(
    gaps: Floats, y: Floats, process: Four, together: int, means: Floats, squares: Floats
) -> float:
    """Return ``log det C``, and add each column's ``z' C^-1 z`` to ``squares``, for ``y - centre``.

    The columns share their gains, so they are filtered ``together`` at a time. ``means`` has an
    entry for each, and starts as zeros.
    """
    centre, rate, signal, noise = process
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    gains, precisions = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    left, log_determinant, determinant = 0.0, 0.0, 1.0
    for start in range(0, len(y), BLOCK):
        size = min(BLOCK, len(y) - start)
        fill_decays(gaps, start, rate, decays, renewals)
        for i in range(size):
            variance = left * decays[i] * decays[i] + renewals[i]
            spread = signal * variance + noise
            precisions[i] = 1.0 / spread
            gains[i], left = signal * variance * precisions[i], noise * variance * precisions[i]
            log_determinant, determinant = _times(log_determinant, determinant, spread)
        for first in range(0, len(means), together):
            for i in range(size):
                point, decay, gain = np.uint64(start + i), decays[i], gains[i]
                precision = precisions[i]
                for column in range(np.uint64(first), np.uint64(min(first + together, len(means)))):
                    expected = means[column] * decay
                    error = (y[point, column] - centre) - expected
                    means[column] = simd.multiply_add(gain, error, expected)
                    squares[column] += error * error * precision
    return log_determinant + math.log(determinant)


@kernel(inline=True)
def _times(logarithm: float, product: float, factor: float) -> tuple[float, float]:
    """Multiply ``exp(logarithm) * product`` by a factor, and seldom take a logarithm."""
    product *= factor
    if 1e-100 < product < 1e100:
        return logarithm, product
    return logarithm + math.log(product), 1.0


@kernel
def filter_uncertain(
    gaps: Floats, y: Floats, variances: Floats, process: Four, backward: bool, beliefs: Floats
) -> Four:
    """Do as `filter_series` does, where each point adds its own to the noise's variance.

    Here the ``process`` ends with the two variances themselves, and ``beliefs`` may be empty.
    Return the `likelihood_terms` of ``y - centre``, where C is the covariance over the signal's.
    """
    centre, rate, signal, noise = process
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    mean, variance, shortfall, log_determinant, determinant = 0.0, 1.0, 1.0, 0.0, 1.0
    zz = z_one = one_one = 0.0
    for done in range(0, len(y), BLOCK):
        start, size, first, step = next_block(done, len(y), backward)
        fill_decays(gaps, start + backward, rate, decays, renewals)
        for count in range(size):
            i = np.uint64(first + step * count)
            point, decay = np.uint64(start) + i, decays[i]
            variance = simd.multiply_add(variance, decay * decay, renewals[i])
            ratio = min((variances[point] + noise) / signal, MAX_RATIO)
            spread = variance + ratio
            precision = 1.0 / spread
            z_error = simd.multiply_add(mean, -decay, y[point] - centre)
            one_error = simd.multiply_add(shortfall, decay, 1.0 - decay)
            mean = simd.multiply_add(variance * precision, z_error, mean * decay)
            variance = variance * ratio * precision
            shortfall = ratio * precision * one_error
            if len(beliefs):
                beliefs[point, 0], beliefs[point, 1] = mean, variance
            zz += z_error * z_error * precision
            z_one += z_error * one_error * precision
            one_one += one_error * one_error * precision
            log_determinant, determinant = _times(log_determinant, determinant, spread)
    return log_determinant + math.log(determinant), zz, z_one, one_one


@kernel
def filter_series(gaps: Floats, y: Floats, process: Four, backward: bool, beliefs: Floats) -> None:
    """Write to ``beliefs[point, 2]`` what each point and those before it say of the process there.

    The process looks the same in reverse, so going ``backward`` takes the same steps.
    """
    centre, rate, signal, noise = process
    decays, renewals = simd.stack_array(BLOCK, np.float64), simd.stack_array(BLOCK, np.float64)
    top, bottom, mean = 0.0, 1.0, 0.0
    for done in range(0, len(y), BLOCK):
        start, size, first, step = next_block(done, len(y), backward)
        fill_decays(gaps, start + backward, rate, decays, renewals)
        for count in range(size):
            i = np.uint64(first + step * count)
            point, decay = np.uint64(start) + i, decays[i]
            top, bottom, weight = advance_one(top, bottom, decay, renewals[i], signal, noise)
            error = simd.multiply_add(mean, -decay, y[point] - centre)
            mean = simd.multiply_add(signal * weight, error, mean * decay)
            beliefs[point, 0], beliefs[point, 1] = mean, noise * weight


@kernel(inline=True)
def join(past_mean: Any, past_variance: Any, future_mean: Any, future_variance: Any) -> Any:
    """Return the belief that the past and the future support together.

    Their precisions add, less that of the prior, which both contain.
    """
    inverse = 1.0 / simd.multiply_add(past_variance, 1.0 - future_variance, future_variance)
    past_weight, future_weight = future_variance * inverse, past_variance * inverse
    return past_weight * past_mean + future_weight * future_mean, past_weight * past_variance


@kernel(inline=True)
def _count_up_to(t: Floats, time: float, count: int) -> int:
    """Return how many of ``t`` are at most ``time``, given that ``count`` of them are."""
    while count + 4 <= len(t):  # Comparing four at once leaves a branch that is easy to predict.
        passed = simd.popcount(simd.lane_bits(simd.load(t, count, 4) <= time))
        count += simd.reinterpret(passed, np.int64)
        if passed < 4:
            return count
    while count < len(t) and t[count] <= time:
        count += 1
    return count


@kernel(inline=True)
def _note_neighbour(
    table: Floats, i: int, t: Floats, beliefs: Floats, point: int, time: float
) -> None:
    """Copy a point's distance from ``time``, and its belief, to column ``i`` of a 3-row table."""
    distance, mean, variance = np.inf, 0.0, 1.0
    at = np.uint64(point)
    if at < np.uint64(len(t)):
        distance, mean, variance = abs(t[at] - time), beliefs[at, 0], beliefs[at, 1]
    table[i], table[BLOCK + i], table[2 * BLOCK + i] = distance, mean, variance


@kernel(inline=True)
def _carry_over(table: Floats, i: int, rate: float) -> tuple[simd.Vector, simd.Vector]:
    """Return the beliefs from column ``i`` of the table on, after each has crossed its distance."""
    decay, renewal = decay_and_renewal(simd.load(table, i, WIDTH) * rate)
    mean, variance = simd.load(table, BLOCK + i, WIDTH), simd.load(table, 2 * BLOCK + i, WIDTH)
    return decay * mean, simd.multiply_add(decay * decay, variance, renewal)


@kernel
def interpolate(
    t: Floats,
    forward: Floats,
    backward: Floats,
    t_new: Floats,
    passed: int,
    process: Four,
    variance: float,
    means: Floats,
    deviations: Floats,
) -> None:
    """Write the posterior at the sorted ``t_new``, from the beliefs of the two filters.

    The first ``passed`` of ``t`` are known not to lie after ``t_new[0]``. ``deviations`` may be
    empty.
    """
    centre, rate, _, _ = process
    past, future = simd.stack_array(_TABLE, np.float64), simd.stack_array(_TABLE, np.float64)
    for start in range(0, len(t_new), BLOCK):
        block = t_new[start : start + BLOCK]
        for i in range(len(block)):
            passed = _count_up_to(t, block[i], passed)
            _note_neighbour(past, i, t, forward, passed - 1, block[i])
            _note_neighbour(future, i, t, backward, passed, block[i])
        for i in range(0, len(block), WIDTH):
            past_mean, past_variance = _carry_over(past, i, rate)
            future_mean, future_variance = _carry_over(future, i, rate)
            future_variance = simd.maximum(future_variance, LEAST_RENEWAL)
            mean, share = join(past_mean, past_variance, future_mean, future_variance)
            simd.store_partial(means, start + i, len(means), mean + centre)
            if len(deviations):
                simd.store_partial(deviations, start + i, len(means), simd.sqrt(share * variance))


@kernel
def smooth(
    t: Floats,
    gaps: Floats,
    y: Floats,
    t_new: Floats,
    process: Four,
    variance: float,
    forward: Floats,
    backward: Floats,
    means: Floats,
    deviations: Floats,
) -> None:
    """Run both filters and `interpolate`, for a series so short that three calls would show."""
    for way in range(2):
        filter_series(gaps, y, process, way == 1, backward if way else forward)
    passed: Any = np.int64(0)  # A literal would compile `interpolate` a second time.
    interpolate(t, forward, backward, t_new, passed, process, variance, means, deviations)
