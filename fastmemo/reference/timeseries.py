"""Both processes as dense Gaussian processes, and the steps of cross-validation.

Everything takes times, not gaps, and costs the cube of their number.
"""

import itertools
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def correlation(s: Array, t: Array, rate: float) -> Array:
    """The correlation of the process between each of ``s`` and each of ``t``."""
    return np.exp(-rate * np.abs(s[:, np.newaxis] - t))


def correlate(t: Array, rate: float, normal: Array) -> Array:
    """A path at distinct times, from the Cholesky factor of its covariance."""
    return np.linalg.cholesky(correlation(t, t, rate)) @ normal


def likelihood_terms(t: Array, z: Array, rate: float, ratio: float) -> list[Any]:
    """``log det C``, ``z' C^-1 z``, ``z' C^-1 1`` and ``1' C^-1 1``, for the correlation C."""
    factor = np.linalg.cholesky((correlation(t, t, rate) + ratio * np.eye(len(t))) / (1 + ratio))
    white, ones = np.linalg.solve(factor, z), np.linalg.solve(factor, np.ones(len(t)))
    return [2 * np.log(factor.diagonal()).sum(), white @ white, white @ ones, ones @ ones]


def log_density(covariance: Array, z: Array) -> float:
    """The log-density of a Gaussian vector of mean 0."""
    squares = z @ np.linalg.solve(covariance, z)
    return -(np.linalg.slogdet(math.tau * covariance)[1] + squares) / 2


def condition(covariance: Array, noise: Any, z: Array) -> Array:
    """The means and variances of a Gaussian vector, given noisy values. NaN is missing."""
    known = ~np.isnan(z)
    across = covariance[known]
    weights = np.linalg.solve((covariance + noise * np.eye(len(z)))[known][:, known], across)
    return np.array([z[known] @ weights, covariance.diagonal() - (weights * across).sum(axis=0)])


def best_likelihood(t: Array, y: Array, rates: Array, ratios: Array) -> float:
    """The highest log-likelihood on a grid, with the best mean and variance at each point."""
    found = []
    for rate, ratio in itertools.product(rates, ratios):
        log_determinant, zz, z_one, one_one = likelihood_terms(t, y, rate, ratio)
        variance = (zz - z_one**2 / one_one) / len(t)
        found.append(-(len(t) * (math.log(math.tau * variance) + 1) + log_determinant) / 2)
    return max(found)


def interpolate(t: Array, z: Array, rate: float, ratio: Any, t_new: Array) -> Array:
    """The posterior means and variances of a process of mean 0 and variance 1. NaN is missing."""
    times, blank = np.r_[t, t_new], np.full(len(t_new), np.nan)
    noise = np.r_[np.broadcast_to(ratio, len(t)), np.zeros(len(t_new))]
    return condition(correlation(times, times, rate), noise, np.r_[z, blank])[:, len(t) :]


def gathered_covariance(t: Array, rate: float) -> Array:
    """The double integral, from time 0, of the correlation of a slope that fades at a rate."""
    if not rate:
        return np.outer(t, t)
    lost, apart = -np.expm1(-rate * t), -np.expm1(-rate * np.abs(t[:, np.newaxis] - t))
    return (2 * rate * np.minimum.outer(t, t) - np.add.outer(lost, lost) + apart) / rate**2


def structural_covariance(
    t: Array, design: Array, priors: Array, drifts: Array, rates: Array, variances: Array
) -> Array:
    """The covariance of a structural process that starts at time 0, without its noise.

    ``design`` has a column for each weight that takes a random walk, such as the level. The
    ``rates`` are those of the slope and the trend.
    """
    level_drift, slope, trend, memory, _, memory_rate, drift = variances
    return (
        (design * priors) @ design.T
        + np.minimum.outer(t, t) * (level_drift + drift * (design * drifts) @ design.T)
        + slope * gathered_covariance(t, rates[0])
        + trend * gathered_covariance(t, rates[1])
        + memory * correlation(t, t, memory_rate)
    )


def smooth(t: Array, z: Array, rate: float, ratio: float, t_new: Array) -> Array:
    """The posterior means and standard deviations."""
    means, variances = interpolate(t, z, rate, ratio, t_new)
    return np.array([means, np.sqrt(np.maximum(variances, 0))])


def filter_series(t: Array, z: Array, rate: float, ratio: float, backward: bool) -> Array:
    """The mean and variance at each point, given it and the points that a pass met earlier."""
    seen = [slice(i, None) if backward else slice(i + 1) for i in range(len(t))]
    beliefs = [interpolate(t[s], z[s], rate, ratio, t[[i]]) for i, s in enumerate(seen)]
    return np.array(beliefs).reshape(-1, 2)


def filter_folds(
    t: Array, z: Array, labels: Array, fold: int, rate: float, ratio: float, backward: bool
) -> Array:
    """`filter_series` for one fold, whose points are left out."""
    return filter_series(t, np.where(labels == fold, np.nan, z), rate, ratio, backward)


def join_beliefs(forward: Array, backward: Array) -> Array:
    """The mean of the product of two Gaussian beliefs, over the prior that both contain."""
    precision = 1 / forward[1] + 1 / backward[1] - 1
    return (forward[0] / forward[1] + backward[0] / backward[1]) / precision


def forecast_folds(
    t: Array, z: Array, labels: Array, fold: int, rate: float, ratio: float, filled: Array
) -> float:
    """The mean at the last time, with ``filled`` wherever one fold lacks a value."""
    reconstruction = np.where((labels == fold) | np.isnan(z), filled, z)
    return interpolate(t, reconstruction, rate, ratio, t[-1:])[0, 0]


def measure_gaps(t: list[float]) -> tuple[list[float], bool, bool]:
    """The gaps, whether the times are in order, and whether two neighbours are equal."""
    gaps = [t[i] - t[i - 1] for i in range(1, len(t))]
    ends = [math.inf, *gaps, math.inf] if t else [math.inf]
    return ends, all(gap >= 0 for gap in gaps), 0 in gaps


def survey_values(y: list[float]) -> tuple[float, bool]:
    """The largest magnitude, and whether a value is missing."""
    known = [abs(value) for value in y if not math.isnan(value)]
    return max(known, default=0.0), len(known) < len(y)


def drop_missing(t: list[float], y: list[float]) -> list[tuple[float, float]]:
    """The points that have a value."""
    return [(time, value) for time, value in zip(t, y, strict=True) if not math.isnan(value)]


def shuffle_labels(uniform: list[float], labels: list[int]) -> list[int]:
    """Each label in turn takes a random place, and whatever stood there goes to the end."""
    shuffled: list[int] = []
    for draw, label in zip(uniform, labels, strict=True):
        shuffled.append(label)
        place = int(draw * len(shuffled))
        shuffled[-1], shuffled[place] = shuffled[place], label
    return shuffled


def group_by_label(labels: list[int], count: int) -> list[list[int]]:
    """The rows that carry each label."""
    return [[row for row, own in enumerate(labels) if own == label] for label in range(count)]


def mean_loss(truth: list[float], estimate: list[float], loss: str) -> float:
    """The mean "squared", "absolute" or "relative" error where the truth is known."""
    errors = [(abs(a - b), abs(a)) for a, b in zip(truth, estimate, strict=True) if a == a]
    losses = [{"squared": e * e, "absolute": e, "relative": e / size}[loss] for e, size in errors]
    return math.fsum(losses) / len(losses)


def forecast_naive(t: Array, y: Array) -> float:
    """The mean of the values at the last time that has any."""
    known = ~np.isnan(y)
    return y[known & (t == t[known].max())].mean() if known.any() else math.nan


def repeat_season(t: Array, y: Array, period: float, step: float, time: float) -> float:
    """The value nearest to the latest time, whole periods before this one, that the data reach."""
    if not period:
        return y[-1]
    time -= period
    while time > t[-1] + step / 2:
        time -= period
    return y[np.abs(t - time).argmin()]


def mean_change(t: Array, y: Array, period: float, step: float) -> float:
    """The mean absolute change since the time nearest to a period before, or since the last row."""
    changes = np.diff(y)
    if period:
        misses = np.abs(t[1:, np.newaxis] - period - t)
        changes = (y[1:] - y[misses.argmin(axis=1)])[misses.min(axis=1) < step / 2]
    return np.abs(changes).mean() if len(changes) else math.inf


def recur(lags: list[int], weights: Array, past: Array, offsets: Array) -> Array:
    """The next rows, each its offset plus ``weights[column, lag, other]`` of earlier rows."""
    rows = list(past)
    for offset in offsets:
        rows.append(offset + np.tensordot(weights, [rows[-lag] for lag in lags]))
    return np.array(rows[len(past) :])


def pool_by_step(windows: list[tuple[Array, Array]], steps: int) -> list[float]:
    """The sum of the values at each window's first time, at its second, and so on."""
    ranked = [(np.unique(t, return_inverse=True)[1], values) for t, values in windows]
    return [sum(values[rank == step].sum() for rank, values in ranked) for step in range(steps)]
