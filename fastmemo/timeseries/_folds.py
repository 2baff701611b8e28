"""The work of a fold: remove its rows, fill them in, and forecast. No test value comes here."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.kernels.timeseries.folds import LANES, filter_folds, forecast_folds, join_beliefs
from fastmemo.kernels.timeseries.survey import measure_gaps
from fastmemo.timeseries._kalman import Parameters, map_passes, rate_of
from fastmemo.timeseries._learners import Learner
from fastmemo.timeseries._series import columns_of
from fastmemo.timeseries._splits import Folds


class Outcome(NamedTuple):
    """A fold's estimates of its removed rows and of the test rows, and its series if kept."""

    filled: Array
    predicted: Array
    reconstruction: Array | None


def blame(error: Exception, role: str, fold: str) -> None:
    """Make an exception's traceback say which fold raised it."""
    error.add_note(f"Raised by the {role} in {fold}.")


class Fold(NamedTuple):
    """All that one fold needs, to be run here or by an executor."""

    name: str
    imputer: Learner
    model: Learner
    t: Array
    y: Array
    removed: Array
    t_test: Array
    keep: bool

    def run(self) -> Outcome:
        y = self.y.copy()
        y[self.removed] = np.nan
        holes = np.flatnonzero(np.isnan(columns_of(y)).any(axis=0))
        estimates = self._ask("imputer", self.imputer, y, self.t.take(holes))
        rows = y.take(holes, axis=0)
        y[holes] = np.where(np.isnan(rows), estimates, rows)
        predicted = self._ask("model", self.model, y, self.t_test)
        return Outcome(y.take(self.removed, axis=0), predicted, y if self.keep else None)

    def _ask(self, role: str, learner: Learner, y: Array, t_wanted: Array) -> Array:
        try:
            return learner(self.t, y, t_wanted)
        except Exception as error:
            blame(error, role, self.name)
            raise


class _FilledColumn(NamedTuple):
    removed: Array
    missing: Array
    last_means: list[float]


def run_side_by_side(
    imputer: Parameters,
    model: Parameters,
    t: Array,
    y: Array,
    folds: Folds,
    t_test: Array,
    keep: bool,
) -> Iterator[Outcome]:
    """Yield what `Fold.run` gives for two fixed processes, from three passes for `LANES` folds."""
    columns, gaps = [read_only(column) for column in columns_of(y)], np.empty(len(t) + 1)
    measure_gaps(t, gaps)
    holes = [np.flatnonzero(np.isnan(column)) for column in columns]
    with np.errstate(over="ignore"):
        decays = np.exp((t[-1] - t_test) * rate_of(model.length))

    def fill(column: Array, hole_count: int, first_fold: int) -> _FilledColumn:
        series = gaps, column, folds.labels, first_fold
        removed, missing = np.empty((2, 2, len(t))), np.empty((2, 2, hole_count * LANES))

        def sweep(way: int) -> None:
            filter_folds(*series, *imputer.for_filter, bool(way), removed[way], missing[way])

        map_passes(sweep, (0, 1), len(t))
        join_beliefs(removed[0], removed[1], imputer.mean)
        join_beliefs(missing[0], missing[1], imputer.mean)
        last_means = np.empty(LANES)
        forecast_folds(*series, *model.for_filter, removed[0, 0], missing[0, 0], last_means)
        return _FilledColumn(removed[0, 0], missing[0, 0], last_means.tolist())

    def stacked(parts: list[Array]) -> Array:
        return parts[0] if y.ndim == 1 else np.stack(parts, axis=1)

    for first_fold in range(0, len(folds.rows), LANES):
        fills = [fill(c, len(h), first_fold) for c, h in zip(columns, holes, strict=True)]
        for lane, rows in enumerate(folds.rows[first_fold : first_fold + LANES]):
            filled = stacked([column.removed.take(rows) for column in fills])
            predicted = stacked([decays * column.last_means[lane] for column in fills])
            predicted += model.mean
            reconstruction = None
            if keep:
                reconstruction = y.copy()
                reconstruction[rows] = filled
                for out, hole, column in zip(columns_of(reconstruction), holes, fills, strict=True):
                    out[hole] = column.missing[lane::LANES]
            yield Outcome(filled, predicted, reconstruction)
