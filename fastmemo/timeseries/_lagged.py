"""A forecaster made from any regressor."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_count, require_memory
from fastmemo.timeseries._series import MAX_VALUES, Series, columns_of

# Calendar months differ by up to 3 days in 28. A skipped step doubles a gap.
_EVEN_ENOUGH = 1.125


def is_regressor(learner: Any) -> bool:
    """Whether this is an estimator that scikit-learn can clone."""
    methods = ("fit", "predict", "get_params")
    return not isinstance(learner, type) and all(hasattr(learner, name) for name in methods)


def fitted_copy(regressor: Any, features: Array, target: Array) -> Any:
    """Return a clone of a regressor, fitted on arrays that it is free to change."""
    from sklearn.base import clone

    copy = clone(regressor)
    copy.fit(np.array(features), np.array(target))
    return copy


@dataclass(frozen=True)
class Lagged:
    """A model for `rcv` that regresses each value on earlier ones, on evenly spaced times.

    It forecasts one step at a time, and feeds each forecast back in. With several columns, each
    has its own copy of the regressor, which sees the lags of all of them.

    Parameters
    ----------
    regressor : scikit-learn regressor
        It is cloned for each fold.
    lags : int or sequence of int
        How many of the latest values to use, or which: ``[1, 2, 52]`` steps back.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from fastmemo.timeseries import rcv
    >>> y = np.sin(np.arange(500) / 10)
    >>> result = rcv(y, imputer="linear", model=Lagged(LinearRegression(), 8), test_size=10)
    >>> result.mean_prediction_error < 0.05
    True
    """

    regressor: Any
    lags: Any

    def __post_init__(self) -> None:
        if not is_regressor(self.regressor):
            raise TypeError(f"regressor must be a scikit-learn regressor, not {self.regressor!r}")
        several = isinstance(self.lags, Iterable)
        given = self.lags if several else [self.lags]
        lags = [as_count(lag, "lags", minimum=1, maximum=MAX_VALUES) for lag in given]
        if not lags:
            raise ValueError("lags must not be empty")
        object.__setattr__(self, "lags", tuple(sorted(set(lags))) if several else lags[0])


def forecast_lagged(model: Lagged, t_known: Array, y_known: Array, t_wanted: Array) -> Array:
    """Continue a complete, evenly spaced series for as many steps as ``t_wanted`` has."""
    known = len(t_known)
    longest = model.lags if isinstance(model.lags, int) else model.lags[-1]
    if known <= longest:
        raise ValueError(f"a lag of {longest:,} needs more than the {known:,} training times")
    lags = np.arange(1, longest + 1) if isinstance(model.lags, int) else np.array(model.lags)
    require_memory(16.0 * y_known.size * len(lags), "the lagged features", "use fewer lags")
    values = np.concatenate([y_known, np.empty((len(t_wanted), *y_known.shape[1:]))])

    # Each feature is contiguous, which is quicker to build, and for most regressors to read.
    shifted = np.array([y_known[longest - lag : known - lag].T for lag in lags])
    features, columns = shifted.reshape(-1, known - longest).T, columns_of(values)
    fitted = [fitted_copy(model.regressor, features, column[longest:known]) for column in columns]
    for row in range(known, len(values)):
        latest = values[row - lags].reshape(1, -1)
        for column, regressor in zip(columns, fitted, strict=True):
            column[row] = np.asarray(regressor.predict(latest.copy())).item()
    return values[known:]


def require_even_times(series: Series) -> None:
    """Raise ValueError unless times advance by one step, calendar month or business day."""
    gaps = series.gaps[1:-1]
    if gaps.max() <= _EVEN_ENOUGH * gaps.min():
        return
    if series.clock.kind == "dates":
        working_week = np.resize(np.roll([3, 1, 1, 1, 1], np.argmax(gaps > 2)), len(gaps))
        if np.allclose(gaps, working_week, rtol=0, atol=_EVEN_ENOUGH - 1):
            return
    usual = np.median(gaps)
    row = np.argmax(np.abs(gaps - usual))
    raise ValueError(
        f"Lagged needs evenly spaced times, but t goes from {series.times[row]} to "
        f"{series.times[row + 1]}; give every step one row, with NaN where y is missing"
    )
