"""The Ornstein-Uhlenbeck process as a dense Gaussian process, and the steps of cross-validation.

Everything takes times, not gaps, and costs the cube of their number.
"""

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


def likelihood_table(t: Array, z: Array, rates: Array, ratios: Array) -> Array:
    """`likelihood_terms` at each rate and each ratio in its row, as ``[rate, term, ratio]``."""
    rows = zip(rates, ratios, strict=True)
    return np.array([[likelihood_terms(t, z, rate, r) for r in row] for rate, row in rows]).mT


def interpolate(t: Array, z: Array, rate: float, ratio: float, t_new: Array) -> Array:
    """The posterior means and variances of a process of mean 0 and variance 1. NaN is missing."""
    t, z = t[~np.isnan(z)], z[~np.isnan(z)]
    across = correlation(t, t_new, rate)
    weights = np.linalg.solve(correlation(t, t, rate) + ratio * np.eye(len(t)), across)
    return np.array([z @ weights, 1 - (weights * across).sum(axis=0)])


def smooth(t: Array, z: Array, rate: float, ratio: float, t_new: Array) -> Array:
    """The posterior means and standard deviations."""
    means, variances = interpolate(t, z, rate, ratio, t_new)
    return np.array([means, np.sqrt(np.maximum(variances, 0))])


def filter_series(t: Array, z: Array, rate: float, ratio: float, backward: bool) -> Array:
    """The mean and variance at each point, given it and the points that a sweep met earlier."""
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
