"""The work of a fold: remove its rows, fill them in, and forecast. No test value comes here.

Nothing is invented before a column's first value, and a column that has none is left as NaN.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import thread_map
from fastmemo.kernels.timeseries.folds import LANES, filter_folds, forecast_folds, join_beliefs
from fastmemo.kernels.timeseries.survey import measure_gaps
from fastmemo.timeseries._kalman import Parameters, rate_of, worth_threads
from fastmemo.timeseries._learners import Learner, Rows
from fastmemo.timeseries._splits import Folds


class Estimates(NamedTuple):
    """Those of a fold's removed rows and of its test rows, and its whole series if that is kept."""

    filled: Array
    predicted: Array
    reconstruction: Array | None


def blame(error: Exception, role: str, fold: str) -> None:
    """Make an exception's traceback say which fold raised it."""
    error.add_note(f"Raised by the {role} in {fold}.")


class Fold(NamedTuple):
    """All that one fold needs, to be run here or by an executor. ``y`` has columns."""

    name: str
    imputer: Learner
    model: Learner
    training: Rows
    y: Array
    removed: Array
    test: Rows
    keep: bool

    def run(self) -> Estimates:
        y = self.y.copy()
        y[self.removed] = np.nan
        holes = np.isnan(y.T)
        usable = np.logical_not(holes.all(axis=1))
        for column in np.flatnonzero(np.isnan(self.y[0])):
            holes[column, : np.isnan(self.y[:, column]).argmin()] = False
        if len(wanted := np.flatnonzero(holes.any(axis=0))):
            estimates = self._ask("imputer", y, usable, self.training.take(wanted))
            y[wanted] = np.where(holes.T.take(wanted, axis=0), estimates, y.take(wanted, axis=0))
        predicted = self._ask("model", y, usable, self.test)
        return Estimates(y.take(self.removed, axis=0), predicted, y if self.keep else None)

    def _ask(self, role: str, y: Array, usable: Array, wanted: Rows) -> Array:
        estimate = getattr(self, role).estimate
        try:
            if usable.all():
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
    last_means: list[float]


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
        filter_folds(*series, *imputer.for_filter, bool(way), removed[way], missing[way])

    thread_map(run_filter, (0, 1), large=worth_threads(2, len(t)))
    join_beliefs(removed[0], removed[1], imputer.mean)
    join_beliefs(missing[0], missing[1], imputer.mean)
    last_means, filled = np.empty(LANES), removed[0, 0]
    forecast_folds(*series, *model.for_filter, filled, missing[0, 0], last_means)
    if first:
        filled = np.concatenate([y[:first], filled])
    last = last_means.tolist() if first < len(t) else [np.nan] * LANES
    return _FilledColumn(filled, holes, missing[0, 0], last)


def run_side_by_side(
    imputer: Parameters,
    model: Parameters,
    t: Array,
    y: Array,
    folds: Folds,
    t_test: Array,
    keep: bool,
) -> Iterator[Estimates]:
    """Yield what `Fold.run` gives for two fixed processes, from three passes for `LANES` folds."""
    with np.errstate(over="ignore"):
        decays = np.exp((t[-1] - t_test) * rate_of(model.length))

    def stacked(parts: list[Array]) -> Array:
        return parts[0] if len(parts) == 1 else np.stack(parts, axis=1)

    for first_fold in range(0, len(folds.rows), LANES):
        fills = [_fill_side_by_side(imputer, model, t, c, folds.labels, first_fold) for c in y.T]
        for lane, rows in enumerate(folds.rows[first_fold : first_fold + LANES]):
            filled = stacked([column.removed.take(rows) for column in fills])
            predicted = stacked([decays * column.last_means[lane] for column in fills])
            predicted += model.mean
            reconstruction = None
            if keep:
                reconstruction = y.copy()
                reconstruction[rows] = filled.reshape(-1, len(fills))
                for out, column in zip(reconstruction.T, fills, strict=True):
                    out[column.holes] = column.missing[lane::LANES]
            yield Estimates(filled, predicted, reconstruction)
