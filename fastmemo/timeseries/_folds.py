"""The work of a fold: remove its rows, fill them in, and forecast. No test value comes here.

Nothing is invented before a column's first value, and a column that has none is left as NaN.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.timeseries.folds import LANES, filter_folds, forecast_folds, join_beliefs
from fastmemo.kernels.timeseries.survey import measure_gaps
from fastmemo.timeseries._kalman import Parameters, worth_threads
from fastmemo.timeseries._learners import Estimate
from fastmemo.timeseries._series import Rows
from fastmemo.timeseries._splits import Folds

_FORECASTS_AT_ONCE = 2**15  # They stay in the cache until they are scored.


class Estimates(NamedTuple):
    """What some folds make of their removed rows, one fold after another, and of the test rows.

    ``predicted`` and ``reconstructions``, which is None unless kept, are ``[fold, row, column]``.
    """

    filled: Array
    predicted: Array
    reconstructions: Array | None


def blame(error: Exception, role: str, where: str) -> None:
    """Make an exception's traceback say which fold raised it."""
    error.add_note(f"Raised by the {role} in {where}.")


class Fold(NamedTuple):
    """All that one fold needs, to be run here or by an executor. ``y`` has columns."""

    name: str
    imputer: Estimate
    model: Estimate
    training: Rows
    y: Array
    removed: Array
    test: Rows
    keep: bool

    def run(self) -> Estimates:
        y = self.y.copy()
        holes, usable = np.isnan(y.T, order="C"), []
        for column, own in enumerate(holes):
            y[:, column][self.removed], own[self.removed] = np.nan, True
            usable.append(not own[own.argmin()])
            if math.isnan(self.y[0, column]):
                own[: np.isnan(self.y[:, column]).argmin()] = False
        if len(wanted := functools.reduce(np.logical_or, holes).nonzero()[0]):
            estimates = self._ask("imputer", y, usable, self.training.take(wanted))
            for column, own in enumerate(holes):
                y[:, column][own] = estimates[:, column][own.take(wanted)]
        predicted = self._ask("model", y, usable, self.test)
        kept = y[np.newaxis] if self.keep else None
        return Estimates(y.take(self.removed, axis=0), predicted[np.newaxis], kept)

    def _ask(self, role: str, y: Array, usable: list[bool], wanted: Rows) -> Array:
        estimate = getattr(self, role)
        try:
            if all(usable):
                return estimate(self.training, y, wanted)
            estimates = np.full((len(wanted.t), len(usable)), np.nan)
            estimates[:, usable] = estimate(self.training, y[:, usable], wanted)
        except Exception as error:
            blame(error, role, self.name)
            raise
        return estimates


class _FilledColumn(NamedTuple):
    """What `LANES` folds make of their removed rows, of the ``holes``, and of the last time."""

    removed: Array
    holes: Array
    missing: Array
    last_means: Array


def _fill_side_by_side(
    imputer: Parameters, model: Parameters, t: Array, y: Array, labels: Array, first_fold: int
) -> _FilledColumn:
    holes = np.flatnonzero(np.isnan(y))
    first = int(np.count_nonzero(holes == np.arange(len(holes)))) if len(holes) else 0
    holes, gaps = holes[first:], np.empty(len(t) + 1 - first)
    measure_gaps(t[first:], gaps)
    series = gaps, read_only(y[first:]), labels[first:], first_fold
    removed, missing = np.empty((2, 2, len(t) - first)), np.empty((2, 2, len(holes) * LANES))

    def run_filter(way: int) -> None:
        filter_folds(*series, imputer.for_filter, bool(way), removed[way], missing[way])

    thread_map(run_filter, (0, 1), large=worth_threads(2, len(t)))
    join_beliefs(removed[0], removed[1], imputer.mean)
    join_beliefs(missing[0], missing[1], imputer.mean)
    last_means, filled = np.empty(LANES), removed[0, 0]
    past = max(model.forgotten(t) - first, 0)
    recent = gaps[past:], series[1][past:], series[2][past:], first_fold, model.for_filter
    skipped = LANES * holes.searchsorted(first + past)
    forecast_folds(*recent, filled[past:], missing[0, 0, skipped:], last_means)
    if first:
        filled = np.concatenate([y[:first], filled])
    if first == len(t):
        last_means[:] = np.nan
    return _FilledColumn(filled, holes, missing[0, 0], last_means)


def run_side_by_side(
    imputer: Parameters,
    model: Parameters,
    t: Array,
    y: Array,
    folds: Folds,
    t_test: Array,
    keep: bool,
) -> Iterator[tuple[int, Estimates]]:
    """Yield a fold, and what `Fold.run` gives from it on. Three passes serve `LANES` folds."""
    decays = model.decays(t[-1], t_test)
    total, most = len(folds.ends) - 1, max(_FORECASTS_AT_ONCE // (len(t_test) * y.shape[1]), 1)
    for first in range(0, total, LANES):
        fills = [_fill_side_by_side(imputer, model, t, own, folds.labels, first) for own in y.T]
        for lanes in spans(min(LANES, total - first), most):
            fold, count = first + lanes.start, lanes.stop - lanes.start
            rows, predicted = folds.removed(fold, count), np.empty((count, len(t_test), len(fills)))
            filled = np.empty((len(rows), len(fills)))
            kept = y[np.newaxis].repeat(count, axis=0) if keep else None
            for column, fill in enumerate(fills):
                fill.removed.take(rows, out=filled[:, column], mode="clip")  # Unbuffered
                np.multiply(fill.last_means[lanes, np.newaxis], decays, out=predicted[..., column])
                if kept is not None:
                    kept[folds.labels[rows] - fold, rows, column] = filled[:, column]
                    kept[:, fill.holes, column] = fill.missing.reshape(-1, LANES).T[lanes]
            predicted += model.mean
            yield fold, Estimates(filled, predicted, kept)
