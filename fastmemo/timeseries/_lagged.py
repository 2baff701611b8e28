"""Forecasters made from any regressor: on time, and on earlier values."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from fastmemo._arrays import Array, Clock, as_count, as_flag, require_memory
from fastmemo.kernels.timeseries.forecasts import recur
from fastmemo.timeseries._calendar import EVEN_ENOUGH
from fastmemo.timeseries._panel import Panel, as_index
from fastmemo.timeseries._series import MAX_VALUES, Column, Rows

_OPEN_SHARE = 0.8  # Of a market's usual hours, the least that its holidays leave.
# These predict by their weights alone, far sooner than scikit-learn has checked a row.
_LINEAR = {"LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"}


class Regressor(Protocol):
    """A scikit-learn regressor."""

    def fit(self, X: Any, y: Any, /) -> Any: ...
    def predict(self, X: Any, /) -> Any: ...
    def get_params(self) -> dict[str, Any]: ...


def is_regressor(learner: Any) -> bool:
    """Whether this is an estimator that scikit-learn can clone."""
    methods = ("fit", "predict", "get_params")
    return not isinstance(learner, type) and all(hasattr(learner, name) for name in methods)


def _is_linear(regressor: Regressor) -> bool:
    return regressor.__module__.startswith("sklearn.") and type(regressor).__name__ in _LINEAR


def _fitted_copy(regressor: Regressor, features: Array, target: Array) -> Any:
    """Return a clone of a regressor, which may change the features that it is given."""
    from sklearn import clone, config_context

    if not _is_linear(regressor) or hasattr(regressor, "coef_"):
        copy: Any = clone(regressor)
        copy.fit(features, np.array(target))
        return copy
    # Cloning, copying the features and checking them again would add a third to a linear fit.
    copy = deepcopy(regressor)
    copy.copy_X = False
    with config_context(assume_finite=True):
        return copy.fit(features, np.array(target))


def regress_on_time(
    regressor: Regressor, column: Column, t_new: Array, inputs: Array | None
) -> Array:
    """Estimate values from their times and their inputs."""
    pairs = (column.t, column.inputs), (t_new, inputs)
    known, new = (np.column_stack([t] if own is None else [t, own]) for t, own in pairs)
    return np.ravel(_fitted_copy(regressor, known, column.y).predict(new))


@dataclass(frozen=True)
class Lagged:
    """A model for `rcv` that regresses each value on earlier ones, and on its own row of ``X``.

    It forecasts one row at a time, and feeds each forecast back in. The times must be evenly
    spaced, or follow a trading calendar.

    Parameters
    ----------
    regressor : scikit-learn regressor
        It is cloned for each fold and each column.
    lags : int or sequence of int
        How many of the latest values to use, or which: ``[1, 2, 52]`` rows back.
    joint : bool
        Whether each column is regressed on the past of all columns, and not only on its own.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from fastmemo.timeseries import rcv
    >>> y = np.sin(np.arange(500) / 10)
    >>> result = rcv(y, imputer="linear", model=Lagged(LinearRegression(), 8), test_size=10)
    >>> result.mean_prediction_error < 0.05
    True
    """

    regressor: Regressor
    lags: int | Iterable[int]
    joint: bool = False

    def __post_init__(self) -> None:
        if not is_regressor(self.regressor):
            raise TypeError(f"regressor must be a scikit-learn regressor, not {self.regressor!r}")
        as_flag(self.joint, "joint")
        several = isinstance(self.lags, Iterable)
        given = self.lags if isinstance(self.lags, Iterable) else [self.lags]
        lags = [as_count(lag, "lags", minimum=1, maximum=MAX_VALUES) for lag in given]
        if not lags:
            raise ValueError("lags must not be empty")
        object.__setattr__(self, "lags", tuple(sorted(set(lags))) if several else lags[0])


def forecast_lagged(model: Lagged, training: Rows, y: Array, test: Rows) -> Array:
    """Continue ``y[row, column]``, whose columns may start late, but have no other NaN."""
    if not model.joint and y.shape[1] > 1:
        return np.hstack([forecast_lagged(model, training, own[:, None], test) for own in y.T])
    inputs = np.empty((len(y) + len(test.t), 0))
    if training.inputs is not None and test.inputs is not None:
        inputs = np.vstack([training.inputs, test.inputs])
    first = int(np.isnan(y).any(axis=1).argmin())
    y, inputs = y[first:], inputs[first:]
    known, longest = len(y), model.lags if isinstance(model.lags, int) else max(model.lags)
    if known <= longest:
        raise ValueError(f"a lag of {longest:,} needs more than the {known:,} training times")
    lags = np.arange(1, longest + 1) if isinstance(model.lags, int) else np.array(model.lags)
    require_memory(16.0 * y.size * len(lags), "the lagged features", "use fewer lags")
    values = np.empty((len(inputs), y.shape[1]))
    values[:known] = y

    # Each feature is contiguous, which is quicker to build, and for most regressors to read.
    features = [*(y[longest - lag : known - lag].T for lag in lags), inputs[longest:known].T]
    fitted = [
        _fitted_copy(model.regressor, np.concatenate(features).T, own[longest:]) for own in y.T
    ]
    if _is_linear(model.regressor):
        weights, lagged = np.array([own.coef_ for own in fitted]), len(lags) * len(fitted)
        values[known:] = inputs[known:] @ weights[:, lagged:].T + [own.intercept_ for own in fitted]
        recur(lags, weights[:, :lagged].reshape(len(fitted), len(lags), -1).copy(), known, values)
        return values[known:]
    for row in range(known, len(values)):
        latest = np.concatenate([values[row - lags].ravel(), inputs[row]])[np.newaxis]
        for column, regressor in zip(values.T, fitted, strict=True):
            column[row] = np.asarray(regressor.predict(latest.copy())).item()
    return values[known:]


def require_even_times(panel: Panel) -> None:
    """Raise ValueError unless times advance by one step, calendar month or trading session."""
    rows = panel.rows
    for series, (first, stop) in enumerate(pairwise(panel.bounds.tolist())):
        gaps = rows.gaps[first + 1 : stop]
        if gaps.max() <= EVEN_ENOUGH * gaps.min():
            continue
        if rows.clock.kind.startswith("dates") and (
            _is_trading_calendar(rows.t[first:stop], gaps)
            or _is_monthly(rows.times[first:stop], rows.clock)
        ):
            continue
        row = first + np.argmax(np.abs(gaps - np.median(gaps)))
        raise ValueError(
            f"Lagged needs evenly spaced times, but {panel.name(series)} goes from "
            f"{rows.times[row]} to {rows.times[row + 1]}; give every step one row, with NaN where "
            "y is missing"
        )


def _is_monthly(dates: Array, clock: Clock) -> bool:
    """Whether each date is in the calendar month after the last, in its own zone."""
    if clock.zone is not None:
        dates = as_index(dates, clock).tz_localize(None).to_numpy()
    return bool((np.diff(dates.astype("datetime64[M]").astype(np.int64)) == 1).all())


def _is_trading_calendar(days: Array, gaps: Array) -> bool:
    """Whether part of every week is closed, and the rest is open but for a few holidays."""
    step = np.median(gaps)
    if not 0 < step <= min(EVEN_ENOUGH * gaps.min(), EVEN_ENOUGH):
        return False
    slots, week = np.rint((days - days[0]) / step), round(7 / step)
    open_share = len(np.unique(slots % week)) / week
    return open_share < 0.9 and len(days) >= _OPEN_SHARE * open_share * slots[-1]
