"""The ``metric=`` argument: the error of some rows, of all windows, and at each step ahead."""

from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_choice, as_floats, read_only
from fastmemo.kernels.timeseries.scoring import mean_losses, pool_by_step
from fastmemo.timeseries._naive import naive_errors
from fastmemo.timeseries._series import columns_of
from fastmemo.timeseries._splits import Splitter

_NO_TALLY = np.empty((2, 0))
_NO_UNITS = read_only(np.empty(0))


class Metric:
    """Scores the entries where there is both a true value and an estimate.

    A *tally* has the total loss and the count of each entry of ``y``. For a user's function, which
    has no loss of one entry, that is the absolute error. All rows have the shape of those of ``y``.
    """

    def __init__(self, metric: Any, splitter: Splitter, period: float | None) -> None:
        self.splitter, self.y = splitter, splitter.rows.y
        self.function, columns = metric if callable(metric) else None, columns_of(self.y)
        # What the error of each entry of y is divided by, if anything, and for mase each window's.
        self.columns, self.units, self.scales = len(columns), _NO_UNITS, None
        if self.function:
            self.name = getattr(metric, "__name__", "error").replace("<lambda>", "error")
            self.whole_rows = bool((np.isnan(columns) == np.isnan(columns[0])).all())
        else:
            self.name = as_choice(metric, "metric", ("rmse", "mae", "mape", "mase"))
        self.squared, self.relative = metric == "rmse", metric == "mape"
        if self.relative:
            self.units = self.y
            if not self.y.all():
                time = splitter.rows.times[columns.all(axis=0).argmin()]
                raise ValueError(f'metric "mape" divides by y, which is 0 at time {time}')
        if metric == "mase":
            self.scales, order = naive_errors(splitter, period), splitter.windows.starts.argsort()
            self.scales[(self.scales == 0) | (self.scales == np.inf)] = np.nan
            sizes = np.diff(splitter.windows.stops[order], prepend=0)
            self.units = self.scales[order].repeat(sizes, axis=0)

    def of_removed(self, window: int, truth: Array, filled: Array, ends: Array) -> Array:
        """Return the error of each fold, where ``ends`` parts the rows among them."""
        units = truth if self.relative else _NO_UNITS
        if self.scales is not None:
            units = np.broadcast_to(self.scales[window], truth.shape)
        return self._errors(truth, filled[np.newaxis], units, ends[:-1], ends[1:])

    def of_test(self, test: slice, predicted: Array, tally: Array) -> Array:
        """Return the error of each of ``predicted[fold]``."""
        rows, ends = (self.y[test], predicted, self.units[test]), np.array([0, predicted.shape[1]])
        return self._errors(*rows, ends[:1], ends[1:], tally, test.start)

    def of_windows(self, forecasts: Array, tally: Array = _NO_TALLY) -> Array:
        """Return each window's error, from forecasts in the shape of ``y``."""
        _, starts, stops = self.splitter.windows
        return self._errors(self.y, forecasts[np.newaxis], self.units, starts, stops, tally)

    def _errors(
        self,
        truth: Array,
        estimates: Array,
        units: Array,
        starts: Array,
        stops: Array,
        tally: Array = _NO_TALLY,
        first: int = 0,
    ) -> Array:
        """Score each of ``estimates`` on each stretch of ``truth``, which is from row ``first``."""
        errors = np.empty(len(estimates) * len(starts))
        flat = read_only(truth.ravel()), estimates.reshape(len(estimates), truth.size)
        rows = *flat, read_only(units.ravel()) if len(units) else units, self.columns, starts, stops
        mean_losses(*rows, self.squared, tally, first, errors)
        if self.function:
            stretches = list(map(slice, starts, stops))
            errors[:] = [self._call(truth[s], own[s]) for own in estimates for s in stretches]
        return errors

    def _call(self, truth: Array, estimate: Array) -> float:
        assert self.function
        known = ~np.isnan(truth - estimate)
        known = columns_of(known).all(axis=0) if self.whole_rows else known
        if not known.any():
            return np.nan
        error = as_floats(self.function(truth[known], estimate[known]), "the metric's result")
        if error.size != 1:
            raise ValueError(f"metric must return one number, not an array of shape {error.shape}")
        return error.item()

    def by_horizon(self, tally: Array) -> Array:
        """Return the error of each series at each step ahead, over its origins and folds."""
        (rows, bounds, _), windows = self.splitter.panel, self.splitter.windows
        losses, counts = np.zeros((2, len(bounds) - 1, self.splitter.longest))
        pool_by_step(rows.gaps, windows, tally, losses, counts)
        means = np.divide(losses, counts, out=np.full_like(losses, np.nan), where=counts > 0)
        return np.sqrt(means, out=means) if self.squared else means
