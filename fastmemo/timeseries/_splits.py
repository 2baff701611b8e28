"""Test windows and folds. Both are made of whole times, so equal times are never parted."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_count, as_real
from fastmemo._threads import spans
from fastmemo.kernels.timeseries.scoring import group_by_label, shuffle_labels
from fastmemo.timeseries._series import Series, columns_of

_DRAWS_AT_ONCE = 2**16


class Window(NamedTuple):
    """One origin: the rows before ``start`` train, and those from there to ``stop`` test.

    The folds share out ``candidates`` training times, which are those with a known value.
    """

    start: int
    stop: int
    candidates: int


class Folds(NamedTuple):
    """Each training row's fold, and the rows of each fold. Rows in no fold have the next label."""

    labels: Array
    rows: list[Array]


def folds_that_fit(missing_ratio: float) -> int:
    """Return how many disjoint folds can each hold this share, forgiving its rounding."""
    return math.floor(min(1 / missing_ratio, 2.0**62) + 1e-6)


class Splitter:
    """The test windows of a series, and random folds within the rows before each."""

    def __init__(self, series: Series, test_size: Any, origins: Any) -> None:
        origins = as_count(origins, "origins", minimum=1)
        # The first row of each time, then the end; None stands for one row a time.
        self._starts = np.flatnonzero(series.gaps) if series.has_repeats else None
        self._known = np.logical_or.reduce(~np.isnan(columns_of(series.y)))
        if self._starts is not None:
            self._known = np.logical_or.reduceat(self._known, self._starts[:-1])

        times = len(self._known)
        size = _test_times(test_size, times)
        training = times - origins * size
        candidates = int(np.count_nonzero(self._known[: max(training, 0)]))
        if candidates < 2:
            raise ValueError(
                f"y has {times:,} times, and {origins:,} test window(s) of {size:,} leave "
                f"{candidates} with a value to train on; at least 2 are needed"
            )
        self.fewest_candidates = candidates
        self.windows: list[Window] = []
        for first in range(training, times, size):
            start, stop = self._row(first), self._row(first + size)
            self.windows.append(Window(start, stop, candidates))
            if not (scored := int(np.count_nonzero(self._known[first : first + size]))):
                raise ValueError(
                    f"y has no value to score in the test window from {series.times[start]} "
                    f"to {series.times[stop - 1]}; change test_size or origins"
                )
            candidates += scored
        self.windows.reverse()

    def require_room(self, folds: int, missing_ratio: float | None) -> None:
        """Raise ValueError unless every fold of every origin can remove at least one time."""
        fewest = self.fewest_candidates
        if missing_ratio is not None and missing_ratio * fewest < 0.5:
            raise ValueError(
                f"a missing ratio of {missing_ratio:g} removes none of {fewest:,} training times"
            )
        if folds > fewest:
            raise ValueError(f"{folds:,} folds need as many training times, and y has {fewest:,}")

    def draw(
        self, window: Window, folds: int, missing_ratio: float | None, rng: np.random.Generator
    ) -> Folds:
        """Draw disjoint folds that each hold the ratio, or else that leave no candidate over."""
        count = window.candidates
        size, extra = divmod(count, folds)
        if missing_ratio is not None:
            size, extra = min(max(round(missing_ratio * count), 1), size, count - 1), 0
        sizes = [size + 1] * extra + [size] * (folds - extra) + [count - size * folds - extra]
        labels = np.arange(folds + 1, dtype=np.int32).repeat(sizes)
        for span in spans(count, _DRAWS_AT_ONCE):
            shuffle_labels(rng.random(span.stop - span.start), span.start, labels)

        times = window.start if self._starts is None else self._starts.searchsorted(window.start)
        if count < times:
            drawn, labels = labels, np.full(times, folds, dtype=np.int32)
            labels[self._known[:times]] = drawn
        if self._starts is not None:
            labels = labels.repeat(np.diff(self._starts[: times + 1]))

        ends, rows = np.zeros(folds + 1, dtype=np.int32), np.empty(len(labels), dtype=np.intp)
        group_by_label(labels, ends, rows)
        stops = ends[:-1].tolist()
        return Folds(labels, [rows[a:b] for a, b in zip([0, *stops], stops, strict=False)])

    def _row(self, time: int) -> int:
        return time if self._starts is None else int(self._starts[time])


def _test_times(test_size: Any, times: int) -> int:
    if isinstance(test_size, numbers.Integral) or as_real(test_size, "test_size") > 1:
        return as_count(test_size, "test_size", minimum=1)
    return max(round(times * as_real(test_size, "test_size", low=0, high=1, strict=True)), 1)
