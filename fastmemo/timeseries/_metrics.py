"""The ``metric=`` argument: the error of some rows, of all windows, and at each step ahead."""

from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_choice, as_floats, read_only
from fastmemo.kernels.timeseries.scoring import (
    ABSOLUTE,
    RELATIVE,
    SQUARED,
    mean_losses,
    pool_by_step,
)
from fastmemo.timeseries._naive import naive_errors
from fastmemo.timeseries._series import columns_of
from fastmemo.timeseries._splits import Splitter

_NO_TALLY = np.empty((2, 0))
_LOSSES = {"rmse": SQUARED, "mae": ABSOLUTE, "mape": RELATIVE, "mase": ABSOLUTE}


class Metric:
    """Scores the entries where there is both a true value and an estimate.

    A *tally* has the total loss and the count of each entry of ``y``. For a user's function, which
    has no loss of one entry, that is the absolute error. All rows have the shape of those of ``y``.
    """

    def __init__(self, metric: Any, splitter: Splitter, period: float | None) -> None:
        self.splitter, self.y, self.scales = splitter, splitter.rows.y, None
        self.function, columns = metric if callable(metric) else None, columns_of(self.y)
        self.columns = len(columns)
        if self.function:
            self.name = getattr(metric, "__name__", "error").replace("<lambda>", "error")
            self.loss, missing = ABSOLUTE, np.isnan(columns)
            self.whole_rows = bool((missing == missing[0]).all())
            return
        self.name = as_choice(metric, "metric", _LOSSES)
        self.loss = _LOSSES[self.name]
        if self.name == "mape" and not self.y.all():
            time = splitter.rows.times[columns.all(axis=0).argmin()]
            raise ValueError(f'metric "mape" divides by y, which is 0 at time {time}')
        if self.name == "mase":
            self.scales = naive_errors(splitter, period)
            self.scales[(self.scales == 0) | (self.scales == np.inf)] = np.nan

    def of_removed(self, window: int, truth: Array, filled: Array, ends: Array) -> Array:
        """Return the error of each fold, where ``ends`` parts the rows among them."""
        return self._errors(window, truth, filled[np.newaxis], ends[:-1], ends[1:])

    def of_test(self, window: int, test: slice, predicted: Array, tally: Array) -> Array:
        """Return the error of each of ``predicted[fold]``."""
        ends = np.array([0, predicted.shape[1]])
        return self._errors(window, self.y[test], predicted, ends[:1], ends[1:], tally, test.start)

    def of_windows(self, forecasts: Array, tally: Array = _NO_TALLY) -> Array:
        """Return each window's error, from forecasts in the shape of ``y``."""
        (_, starts, stops), owners = self.splitter.windows, None
        if self.scales is not None:  # The window that each row is in, or that came last before it.
            order = starts.argsort()
            owners = order.repeat(np.diff(starts[order][1:], prepend=0, append=len(self.y)))
        return self._errors(owners, self.y, forecasts[np.newaxis], starts, stops, tally)

    def _errors(
        self,
        window: int | Array | None,
        truth: Array,
        estimates: Array,
        starts: Array,
        stops: Array,
        tally: Array = _NO_TALLY,
        first: int = 0,
    ) -> Array:
        """Score each of ``estimates`` on each stretch of ``truth``, which is from row ``first``."""
        if self.scales is not None:
            truth, estimates = truth / self.scales[window], estimates / self.scales[window]
        errors = np.empty(len(estimates) * len(starts))
        flat = read_only(truth.ravel()), estimates.reshape(len(estimates), truth.size)
        mean_losses(*flat, self.columns, starts, stops, self.loss, tally, first, errors)
        if self.function:
            stretches = list(map(slice, starts, stops))
            errors[:] = [self._call(truth[s], own[s]) for own in estimates for s in stretches]
        return np.sqrt(errors) if self.loss == SQUARED else errors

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
        means, counts = np.zeros((2, len(bounds) - 1, self.splitter.longest))
        pool_by_step(rows.gaps, windows, tally, means, counts)
        return np.sqrt(means, out=means) if self.loss == SQUARED else means
