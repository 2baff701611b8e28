"""The ``metric=`` argument: the error of some rows, of all windows, and at each step ahead."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_choice, as_floats, read_only
from fastmemo.kernels.timeseries.scoring import (
    ABSOLUTE,
    RELATIVE,
    SQUARED,
    fold_losses,
    pool_by_step,
    window_losses,
)
from fastmemo.timeseries._naive import naive_error
from fastmemo.timeseries._series import Column, Series, columns_of
from fastmemo.timeseries._splits import Splitter

_NO_TALLY = np.empty((2, 0))
_NO_ENDS = np.zeros(2, np.int32)

_LOSSES = {"rmse": SQUARED, "mae": ABSOLUTE, "mape": RELATIVE, "mase": ABSOLUTE}


class Metric:
    """Scores the entries where there is both a true value and an estimate.

    A *tally* has the total loss and the count of each entry of ``y``. For a user's function, which
    has no loss of one entry, that is the absolute error.
    """

    def __init__(self, metric: Any, rows: Series, splitter: Splitter, period: float | None) -> None:
        self.rows, self.splitter, self.windows = rows, splitter, splitter.windows
        self.columns = rows.y.size // len(rows.y)
        self.function = metric if callable(metric) else None
        self.scales = None
        if self.function:
            self.name = getattr(metric, "__name__", "error").replace("<lambda>", "error")
            self.loss, missing = ABSOLUTE, np.isnan(columns_of(rows.y))
            self.whole_rows = bool((missing == missing[0]).all())
            return
        self.name = as_choice(metric, "metric", _LOSSES)
        self.loss = _LOSSES[self.name]
        if self.name == "mape" and not rows.y.all():
            row = np.argmin(columns_of(rows.y).all(axis=0))
            raise ValueError(f'metric "mape" divides by y, which is 0 at time {rows.times[row]}')
        if self.name == "mase":
            self.scales = np.array(
                [
                    [
                        naive_error(Column.known(rows.t[a:b], y[a:b]), period)
                        for y in columns_of(rows.y)
                    ]
                    for a, b in zip(self.windows.firsts, self.windows.starts, strict=True)
                ]
            )
            self.scales[(self.scales == 0) | (self.scales == np.inf)] = np.nan

    def blank_tally(self) -> Array:
        return np.zeros((2, self.rows.y.size))

    def fold_errors(
        self, window: int, truth: Array, filled: Array, ends: Array, predicted: Array, tally: Array
    ) -> Array:
        """Return the reconstruction and prediction errors of some folds, as ``[2, fold]``.

        ``ends`` parts the removed rows among the folds. All rows have the shape of those of ``y``.
        """
        start = self.windows.starts.item(window)
        test, errors = (
            self.rows.y[start : start + predicted.shape[1]],
            np.empty((2, len(predicted))),
        )
        if self.scales is not None:
            rows = truth, filled, test, predicted
            truth, filled, test, predicted = (each / self.scales[window] for each in rows)
        removed = read_only(truth.ravel()), filled.ravel(), ends, self.columns
        ahead = read_only(test.ravel()), predicted.reshape(len(predicted), -1)
        fold_losses(*removed, *ahead, self.loss, tally, start * self.columns, errors)
        if self.function is None:
            return np.sqrt(errors) if self.loss == SQUARED else errors
        for fold, own in enumerate(map(slice, ends[:-1] - ends[0], ends[1:] - ends[0])):
            pairs = (truth[own], filled[own]), (test, predicted[fold])
            errors[:, fold] = [self._call(self.function, *pair) for pair in pairs]
        return errors

    def _call(self, function: Callable[..., Any], truth: Array, estimate: Array) -> float:
        known = ~np.isnan(truth - estimate)
        known = columns_of(known).all(axis=0) if self.whole_rows else known
        if not known.any():
            return np.nan
        error = as_floats(function(truth[known], estimate[known]), "the metric's result")
        if error.size != 1:
            raise ValueError(f"metric must return one number, not an array of shape {error.shape}")
        return error.item()

    def window_errors(self, forecasts: Array, tally: Array = _NO_TALLY) -> Array:
        """Return each window's error, from forecasts in the shape of ``y``."""
        y, errors = self.rows.y, np.empty(len(self.windows.starts))
        if self.function is None and self.scales is None:
            flat = y.ravel(), forecasts.ravel(), self.columns
            window_losses(*flat, self.windows, self.loss, tally, errors)
            return np.sqrt(errors) if self.loss == SQUARED else errors
        for window, rows in enumerate(map(slice, self.windows.starts, self.windows.stops)):
            one_fold = y[:0], forecasts[:0], _NO_ENDS, forecasts[np.newaxis, rows]
            errors[window] = self.fold_errors(window, *one_fold, tally)[1, 0]
        return errors

    def by_horizon(self, tally: Array) -> Array:
        """Return the error of each series at each step ahead, over its origins and folds."""
        series = len(self.windows.starts) // self.splitter.origins
        pooled = np.zeros((2, series, self.splitter.longest))
        pool_by_step(self.rows.gaps, self.windows, tally, pooled)
        with np.errstate(invalid="ignore"):
            means = pooled[0] / pooled[1]
        return np.sqrt(means, out=means) if self.loss == SQUARED else means
