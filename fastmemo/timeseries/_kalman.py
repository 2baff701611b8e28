"""The filters, run over whole columns."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import thread_map
from fastmemo.kernels.timeseries.kalman import (
    TRIALS,
    filter_series,
    interpolate,
    likelihood_terms,
    smooth,
)
from fastmemo.timeseries._series import Column

# Threads pay only if each pass outlasts a turn at the GIL, and all of them the waking of a thread.
_THREADED_PASS = 5_000
_THREADED_WORK = 60_000
_SPAN = 2**15
_SHORT_SERIES = 1500  # Up to here, separate calls cost more than the filtering that they skip.
_MAX_RATIO = 1e300


def map_passes(function: Callable[[Any], Any], tasks: Sequence[Any], points: int) -> list[Any]:
    """Return ``function`` of each task, on threads if each passes over enough ``points``."""
    if points < _THREADED_PASS or points * len(tasks) < _THREADED_WORK:
        return list(map(function, tasks))
    return thread_map(function, tasks)


def rate_of(length: float) -> float:
    """Return ``1 / length``, kept finite so that no time at all still means no decay."""
    return 1 / max(length, sys.float_info.min)


class Parameters(NamedTuple):
    """A process whose length scale is in the units of a clock's floats."""

    mean: float
    variance: float
    length: float
    noise_variance: float

    @property
    def ratio(self) -> float:
        """Noise over signal."""
        return min(self.noise_variance / self.variance, _MAX_RATIO)

    @property
    def for_filter(self) -> tuple[float, float, float, float]:
        """The centre, rate, signal and noise that the filters take."""
        ratio = self.ratio
        return self.mean, rate_of(self.length), 1 / (1 + ratio), ratio / (1 + ratio)


def log_likelihood(process: Parameters, column: Column) -> float:
    """Return the log-density of a column."""
    scale = math.hypot(math.sqrt(process.variance), math.sqrt(process.noise_variance))
    terms, ratios = np.empty((4, TRIALS)), np.array([process.ratio] * TRIALS)
    rate = rate_of(process.length)
    likelihood_terms(column.gaps, column.y, process.mean, scale, rate, ratios, terms)
    log_determinant, squares = terms[:2, 0].tolist()
    if math.isnan(squares):  # The sum overflowed on the way.
        return -math.inf
    normaliser = len(column.y) * (math.log(scale) + math.log(math.tau) / 2)
    return 0.0 - normaliser - (log_determinant + squares) / 2


def posterior(
    process: Parameters,
    column: Column,
    t_new: Array,
    *,
    with_std: bool = False,
    threaded: bool = True,
) -> tuple[Array, Array]:
    """Return the means at the sorted ``t_new``, and the standard deviations or an empty array."""
    t, gaps, y, _ = column
    means, deviations = np.empty(len(t_new)), np.empty(len(t_new) if with_std else 0)
    if not len(t_new):
        return means, deviations
    centre, rate, _, _ = parameters = process.for_filter
    forward, backward = np.empty((len(t), 2)), np.empty((len(t), 2))
    if len(t) <= _SHORT_SERIES and len(t_new) <= _SPAN:
        out = forward, backward, means, deviations
        smooth(t, gaps, y, t_new, *parameters, process.variance, *out)
        return means, deviations

    # Each filter stops at the last new time that it meets, so a forecast needs only one.
    first, last = int(t.searchsorted(t_new[0], "right")), int(t.searchsorted(t_new[-1], "right"))

    def sweep(back: bool) -> None:
        if back:
            filter_series(gaps[first:], y[first:], *parameters, True, backward[first:])
        else:
            filter_series(gaps, y[:last], *parameters, False, forward)

    def fill(start: int) -> None:
        span = slice(start, start + _SPAN)
        passed = int(t.searchsorted(t_new[start], "right")) if start else first
        out = means[span], deviations[span]
        interpolate(t, forward, backward, t_new[span], passed, centre, rate, process.variance, *out)

    map_passes(sweep, (False, True), threaded * min(last, len(t) - first))
    map_passes(fill, range(0, len(t_new), _SPAN), threaded * _SPAN)
    return means, deviations
