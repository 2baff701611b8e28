"""The Ornstein-Uhlenbeck filters, run over whole columns."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import thread_map
from fastmemo.kernels.timeseries.decay import FORGOTTEN
from fastmemo.kernels.timeseries.kalman import (
    MAX_RATIO,
    TRIALS,
    filter_series,
    filter_uncertain,
    interpolate,
    likelihood_columns,
    likelihood_terms,
    smooth,
)
from fastmemo.timeseries._series import NOTHING, Column, Series

_SPAN = 2**15
_SHORT_SERIES = 1500  # Up to here, separate calls cost more than the filtering that they skip.
_NO_BELIEFS = np.empty((0, 2))
_MANY_COLUMNS = 4
_STREAMS = 8  # Columns that lie apart in memory, and can be read at once.


def worth_threads(passes: int, points: int) -> bool:
    """Whether each pass outlasts a turn at the GIL, and all of them the waking of a thread."""
    return points >= 5_000 and passes * points >= 60_000


def rate_of(length: float) -> float:
    """Return ``1 / length``, kept finite so that no time at all still means no decay."""
    return 1 / max(length, sys.float_info.min)


class Parameters(NamedTuple):
    """An Ornstein-Uhlenbeck process whose length scale is in the units of a clock's floats."""

    mean: float
    variance: float
    length: float
    noise_variance: float

    @property
    def ratio(self) -> float:
        """Noise over signal."""
        return min(self.noise_variance / self.variance, MAX_RATIO)

    @property
    def for_filter(self) -> tuple[float, float, float, float]:
        """The centre, rate, signal and noise that the filters take."""
        ratio = self.ratio
        return self.mean, rate_of(self.length), 1 / (1 + ratio), ratio / (1 + ratio)

    def forgotten(self, t: Array) -> int:
        """Return how many of the first times leave no trace in float64 by the last."""
        return max(int(t.searchsorted(t[-1] - FORGOTTEN * self.length)) - 1, 0)

    def decays(self, time: float, later: Array) -> Array:
        """Return how much of a departure from the mean is left at later times."""
        return np.exp(np.maximum(time - later, -FORGOTTEN * self.length) / self.length)

    def log_likelihood(self, series: Series) -> float:
        """Return the log-density of all columns."""
        y, has_copies = series.y, series.has_repeats and not self.noise_variance
        scale = math.hypot(math.sqrt(self.variance), math.sqrt(self.noise_variance))
        alike = not (series.has_missing or has_copies) and series.variances is None
        if alike and y.ndim == 2 and y.shape[1] >= _MANY_COLUMNS:
            means, squares = np.zeros((2, y.shape[1]))
            together = _STREAMS if y.flags.fnc else len(means)
            arguments = series.gaps, y, self.for_filter
            log_determinant = len(means) * likelihood_columns(*arguments, together, means, squares)
            return _density(y.size, scale, log_determinant, float(squares.sum()) / scale / scale)

        def of_column(column: Column) -> float:
            if column.variances is not None:
                log_det, squares, _, _ = self.filter_uncertain(column)
                count, variance = len(column.y), self.variance
                return _density(count, variance**0.5, log_det, squares / variance)
            _, gaps, y, *_ = column.without_copies() if has_copies else column
            terms, ratios = np.empty(4 * TRIALS), np.array([self.ratio] * TRIALS)
            likelihood_terms(gaps, y, self.mean, scale, rate_of(self.length), ratios, terms)
            return _density(len(y), scale, terms.item(0), terms.item(TRIALS))

        columns = series.columns()
        if len(columns) == 1:
            return of_column(columns[0])
        return sum(thread_map(of_column, columns, large=worth_threads(len(columns), len(y))))

    def filter_uncertain(
        self, column: Column, beliefs: Array = _NO_BELIEFS, backward: bool = False
    ) -> tuple[float, float, float, float]:
        """Run the filter of a column whose points have their own variances."""
        assert column.variances is not None
        process = self.mean, rate_of(self.length), self.variance, self.noise_variance
        variances = read_only(column.variances)
        return filter_uncertain(column.gaps, column.y, variances, process, backward, beliefs)

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, deviations: Array = NOTHING
    ) -> Array:
        (t, gaps, y, _, variances, _), means = column, np.empty(len(t_new))
        if not len(t_new):
            return means
        process, forward, backward = self.for_filter, np.empty((len(t), 2)), np.empty((len(t), 2))
        if len(t) and t_new[0] > t[-1] and variances is None and not len(deviations):
            past = self.forgotten(t)
            filter_series(gaps[past:], y[past:], process, False, forward[past:])
            return self.mean + forward[-1, 0] * self.decays(t[-1], t_new)
        if len(t) <= _SHORT_SERIES and len(t_new) <= _SPAN and variances is None:
            smooth(t, gaps, y, t_new, process, self.variance, forward, backward, means, deviations)
            return means

        # Each filter stops at the last new time that it meets.
        first, last = t.searchsorted((t_new[0], t_new[-1]), "right").tolist()

        def run_filter(back: bool) -> None:
            if variances is not None:
                self.filter_uncertain(column, backward if back else forward, back)
            elif back:
                filter_series(gaps[first:], y[first:], process, True, backward[first:])
            else:
                filter_series(gaps, y[:last], process, False, forward)

        def fill(start: int) -> None:
            span = slice(start, start + _SPAN)
            passed = int(t.searchsorted(t_new[start], "right")) if start else first
            out = self.variance, means[span], deviations[span]
            interpolate(t, forward, backward, t_new[span], passed, process, *out)

        thread_map(run_filter, (False, True), large=worth_threads(2, min(last, len(t) - first)))
        thread_map(fill, range(0, len(t_new), _SPAN))
        return means


def _density(count: int, scale: float, log_determinant: float, squares: float) -> float:
    if math.isnan(squares):  # The sum overflowed on the way.
        return -math.inf
    normaliser = count * (math.log(scale) + math.log(math.tau) / 2)
    return 0.0 - normaliser - (log_determinant + squares) / 2
