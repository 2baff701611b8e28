"""Test windows and folds. Both are made of whole times, so equal times are never parted."""

import math
import numbers
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_count, as_real
from fastmemo._threads import spans
from fastmemo.kernels.timeseries.splits import Windows, group_by_label, shuffle_labels
from fastmemo.timeseries._calendar import Span, as_duration
from fastmemo.timeseries._panel import Panel
from fastmemo.timeseries._series import columns_of

_DRAWS_AT_ONCE = 2**16
_TEST_SHARE = 0.2


class Folds(NamedTuple):
    """Each training row's fold, and all rows by fold, with where each fold starts and ends.

    Rows in no fold have the next label.
    """

    labels: Array
    rows: Array
    ends: Array

    def removed(self, first: int, count: int = 1) -> Array:
        """Return the rows of some folds, one fold after another."""
        return self.rows[self.ends[first] : self.ends[first + count]]

    def one_removes(self, marked: Array) -> bool:
        """Whether some rows are marked, and a single fold removes them all."""
        labels = self.labels[marked]
        return bool(len(labels) and labels.min() == labels.max() < len(self.ends) - 1)


def folds_that_fit(missing_ratio: float) -> int:
    """Return how many disjoint folds can each hold this share, forgiving its rounding."""
    return math.floor(min(1 / missing_ratio, 2.0**62) + 1e-6) if missing_ratio else 1


class Splitter:
    """The test windows of each series, latest first, and random folds within the rows before each.

    The folds of a window share out its ``candidates``: the training times that have a value.
    """

    def __init__(self, panel: Panel, test_size: Any, origins: Any) -> None:
        self.panel, self.rows, rows = panel, panel.rows, panel.rows
        self.origins = as_count(origins, "origins", minimum=1)
        # The first row of each time, then the end; None stands for one row a time.
        self._starts = np.flatnonzero(rows.gaps) if rows.has_repeats else None
        self._known = None
        if rows.has_missing:
            self._known = np.logical_or.reduce(~np.isnan(columns_of(rows.y)))
            if self._starts is not None:
                self._known = np.logical_or.reduceat(self._known, self._starts[:-1])

        # For each series, in times: its first, the start of each window, and its end.
        bounds = self._time(panel.bounds)
        cuts = self._cuts(bounds, test_size, min(self.origins, int(bounds[-1]) + 1))
        edges = np.concatenate([bounds[:-1, None], np.maximum(cuts, bounds[:-1, None])], axis=1)
        counts = sizes = edges[:, 1:] - edges[:, :-1]
        if self._known is not None and sizes.all():
            counts = np.add.reduceat(self._known, edges[:, :-1].ravel(), dtype=np.intp)
            counts = counts.reshape(sizes.shape)
        edges = edges if self._starts is None else self._starts[edges]
        series = counts[:, 0].argmin()
        self._fewest, self._most = int(counts[series, 0]), int(counts[:, 0].max())
        self._shortest = panel.name(series)
        if self._fewest < 2:
            raise ValueError(
                f"{self._shortest} has {sizes[series].sum():,} times, and {self.origins:,} "
                f"test window(s) leave {self._fewest} with a value to train on; "
                "at least 2 are needed"
            )
        if not counts.all():
            series, window = np.argwhere(counts == 0)[0]
            raise ValueError(
                f"{panel.name(series)} has no value to score in the test window after "
                f"{rows.times[edges[series, window] - 1]}; change test_size or origins"
            )
        self.longest = int(sizes[:, 1:].max())
        self.candidates = counts.cumsum(axis=1)[:, -2::-1].ravel()
        firsts = edges[:, 0].repeat(self.origins)
        self.windows = Windows(firsts, edges[:, -2:0:-1].flatten(), edges[:, :1:-1].flatten())

    def slices(self, window: int) -> tuple[slice, slice]:
        """Return the training rows and the test rows."""
        firsts, starts, stops = self.windows
        start = starts.item(window)
        return slice(firsts.item(window), start), slice(start, stops.item(window))

    def _time(self, rows: Any) -> Any:
        return rows if self._starts is None else self._starts.searchsorted(rows)

    def _cuts(self, bounds: Array, test_size: Any, origins: int) -> Array:
        """Return the time at which each window of each series starts, and then the series' end."""
        back, ends = np.arange(origins, -1, -1), bounds[1:, np.newaxis]
        times = ends - bounds[:-1, np.newaxis]
        if isinstance(test_size, Span):
            if not self.rows.dated:
                raise TypeError("test_size can be a time span only if t holds dates or time spans")
            t, gaps, edges = self.rows.t, self.rows.gaps, self.panel.bounds
            # Months and years differ in length, so allow for a little less than any step.
            slacks = np.minimum.reduceat(np.where(gaps, gaps, np.inf), edges[:-1]) / 4
            span = as_duration(test_size, "test_size")
            cuts = [
                first + t[first:stop].searchsorted(t[stop - 1] - back * span + slack)
                for (first, stop), slack in zip(pairwise(edges), slacks, strict=True)
            ]
            return self._time(np.array(cuts))
        if isinstance(test_size, str):
            raise TypeError(
                f"test_size must be a number, or a span like a Timedelta: {test_size!r}"
            )
        if test_size is None:  # At least half of each series is left to train on.
            size = np.minimum(np.rint(times * _TEST_SHARE).astype(np.intp), times // (2 * origins))
        elif isinstance(test_size, numbers.Integral) or as_real(test_size, "test_size") > 1:
            size = np.minimum(as_count(test_size, "test_size", minimum=1), times)
        else:
            share = as_real(test_size, "test_size", low=0, high=1, strict=True)
            size = np.rint(times * share).astype(np.intp)
        return ends - back * np.maximum(size, 1)

    def folds_up_to(self, most: int) -> int:
        """Return as many folds as there is room for, if each series would get as many alone."""
        if self._fewest < min(most, self._most):
            raise ValueError(
                f"{self._shortest} has room for only {self._fewest:,} folds, and the others for "
                f"more; leave it out, or give all series that many with folds={self._fewest}"
            )
        return min(most, self._fewest)

    def require_room(self, folds: int, missing_ratio: float | None) -> None:
        """Raise ValueError unless every fold of every origin can remove at least one time."""
        fewest, name = self._fewest, self._shortest
        if missing_ratio and missing_ratio * fewest < 0.5:
            raise ValueError(
                f"a missing ratio of {missing_ratio:g} removes none of the {fewest:,} "
                f"training times of {name}"
            )
        if folds > fewest:
            raise ValueError(
                f"{folds:,} folds need as many training times, and {name} has {fewest:,}"
            )

    def draw(
        self, window: int, folds: int, missing_ratio: float | None, rng: np.random.Generator
    ) -> Folds:
        """Draw disjoint folds that each hold the ratio, or else that leave no candidate over."""
        first, start = self.windows.firsts.item(window), self.windows.starts.item(window)
        if missing_ratio == 0:
            return Folds(np.ones(start - first, np.int32), np.empty(0, int), np.zeros(2, int))
        count = self.candidates.item(window)
        size, extra = divmod(count, folds)
        if missing_ratio is not None:
            size, extra = min(max(round(missing_ratio * count), 1), size, count - 1), 0
        sizes = [size + 1] * extra + [size] * (folds - extra) + [count - size * folds - extra]
        labels = np.arange(folds + 1, dtype=np.int32).repeat(sizes)
        for span in spans(count, _DRAWS_AT_ONCE):
            shuffle_labels(rng.random(span.stop - span.start), span.start, labels)

        first, start = self._time(first), self._time(start)
        if self._known is not None:
            drawn, labels = labels, np.full(start - first, folds, dtype=np.int32)
            labels[self._known[first:start]] = drawn
        if self._starts is not None:
            labels = labels.repeat(np.diff(self._starts[first : start + 1]))

        ends, rows = np.zeros(folds + 2, np.intp), np.empty(len(labels), np.intp)
        group_by_label(labels, ends[1:], rows)
        return Folds(labels, rows, ends[:-1])
