"""The ``metric=`` argument."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fastmemo._arrays import Array, as_choice, as_floats, read_only
from fastmemo.kernels.timeseries.scoring import ABSOLUTE, RELATIVE, SQUARED, mean_loss
from fastmemo.timeseries._series import Series, columns_of

Metric: TypeAlias = Callable[[Array, Array], float]
"""Takes the true rows, with NaN where they are missing, and the estimated ones."""

_LOSSES = {"rmse": SQUARED, "mae": ABSOLUTE, "mape": RELATIVE}


def as_metric(metric: Any, series: Series) -> tuple[str, Metric]:
    """Return the metric's name, and a function that scores known values only."""
    if callable(metric):
        missing = np.isnan(columns_of(series.y))
        whole_rows = bool((missing == missing[0]).all())
        name = getattr(metric, "__name__", "error")
        return "error" if name == "<lambda>" else name, partial(_call_user, metric, whole_rows)

    name = as_choice(metric, "metric", _LOSSES)
    if name == "mape" and not series.y.all():
        row = np.argmin(columns_of(series.y).all(axis=0))
        raise ValueError(f'metric "mape" divides by y, which is 0 at time {series.times[row]}')
    return name, partial(_call_kernel, _LOSSES[name])


def _call_kernel(loss: int, truth: Array, estimate: Array) -> float:
    mean = mean_loss(read_only(truth.ravel()), read_only(estimate.ravel()), loss)
    if loss != SQUARED:
        return mean
    if 1e-280 < mean < math.inf:
        return math.sqrt(mean)
    # The squares may have left float64's range. hypot forms none.
    errors = (truth - estimate)[~np.isnan(truth)]
    return float(np.hypot.reduce(errors / math.sqrt(len(errors)), initial=0.0))


def _call_user(metric: Any, whole_rows: bool, truth: Array, estimate: Array) -> float:
    known = ~np.isnan(columns_of(truth)[0] if whole_rows else truth)
    error = as_floats(metric(truth[known], estimate[known]), "the metric's result")
    if error.size != 1:
        raise ValueError(f"metric must return one number, not an array of shape {error.shape}")
    return error.item()
