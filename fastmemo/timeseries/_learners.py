"""Imputers and models, each brought to the one form ``f(t_known, y_known, t_wanted)``.

``y_known`` has NaN wherever it has no value, and the times are sorted. The learners pickle if what
they wrap does.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from fastmemo._arrays import Array, as_floats, read_only
from fastmemo.timeseries._fit import ConstantSeriesError, fit_parameters
from fastmemo.timeseries._kalman import Parameters, posterior
from fastmemo.timeseries._lagged import (
    Lagged,
    fitted_copy,
    forecast_lagged,
    is_regressor,
    require_even_times,
)
from fastmemo.timeseries._process import OrnsteinUhlenbeck, parameters_of
from fastmemo.timeseries._series import Column, Series, columns_of

Learner: TypeAlias = Callable[[Array, Array, Array], Array]


def is_built_in(learner: Any) -> bool:
    """Whether an ``imputer=`` or ``model=`` runs none of the user's code."""
    return learner is None or isinstance(learner, (str, OrnsteinUhlenbeck))


def as_learner(learner: Any, role: str, series: Series, threaded: bool) -> Learner:
    """Check an ``imputer=`` or ``model=`` argument against the series that it will meet."""
    if learner is None:
        return partial(_by_column, partial(_fitted_process, threaded))
    if isinstance(learner, OrnsteinUhlenbeck):
        if not learner.noise_variance:
            series.columns(noiseless=True)  # Refuses two values at one time.
        process = parameters_of(learner, series.clock)
        return partial(_by_column, partial(_fixed_process, process, threaded))
    if isinstance(learner, str) and learner == "linear" and role == "imputer":
        return partial(_by_column, _linear)
    if isinstance(learner, Lagged) and role == "model":
        require_even_times(series)
        return partial(_checked, partial(forecast_lagged, learner))
    if is_regressor(learner):
        return partial(_checked, partial(_by_column, partial(_regressed_on_time, learner)))
    if callable(learner) and not isinstance(learner, type):
        return partial(_checked, partial(_on_complete_rows, learner))
    own_form = '"linear"' if role == "imputer" else "a Lagged"
    raise (ValueError if isinstance(learner, str) else TypeError)(
        f"{role} must be a function f(t_known, y_known, t_wanted), an OrnsteinUhlenbeck, "
        f"a scikit-learn regressor or {own_form}, not {learner!r}"
    )


def _by_column(
    estimate: Callable[[Column, Array], Array], t_known: Array, y_known: Array, t_wanted: Array
) -> Array:
    estimates = np.empty((len(t_wanted), *y_known.shape[1:]))
    for index, (y, out) in enumerate(zip(columns_of(y_known), columns_of(estimates), strict=True)):
        column = Column.known(t_known, y)
        if not len(column.y):
            raise ValueError(f"column {index} of y has no value left to learn from")
        out[:] = np.ravel(estimate(column, read_only(t_wanted)))
    return estimates


def _fixed_process(process: Parameters, threaded: bool, column: Column, t_wanted: Array) -> Array:
    return posterior(process, column, t_wanted, threaded=threaded)[0]


def _fitted_process(threaded: bool, column: Column, t_wanted: Array) -> Array:
    try:
        process = fit_parameters([column], threaded=threaded)
    except ConstantSeriesError:
        return np.full(len(t_wanted), column.y[0] + np.mean(column.y - column.y[0]))
    return _fixed_process(process, threaded, column, t_wanted)


def _linear(column: Column, t_wanted: Array) -> Array:
    """Join the known values, or their means at repeated times, and hold the ends level."""
    t, gaps, y, has_repeats = column
    if has_repeats:
        starts = np.flatnonzero(gaps)
        t, y = t[starts[:-1]], np.add.reduceat(y, starts[:-1]) / np.diff(starts)
    return np.interp(t_wanted, t, y)


def _regressed_on_time(regressor: Any, column: Column, t_wanted: Array) -> Array:
    fitted = fitted_copy(regressor, column.t[:, np.newaxis], column.y)
    return fitted.predict(t_wanted[:, np.newaxis].copy())


def _on_complete_rows(function: Learner, t_known: Array, y_known: Array, t_wanted: Array) -> Array:
    """Call a user's function on copies, so that it can neither change nor reach anything else."""
    rows = np.flatnonzero(~np.isnan(columns_of(y_known)).any(axis=0))
    if not len(rows):
        raise ValueError(
            "a function is given only complete rows of y, and there is none; "
            "the other forms of imputer fill each column by itself"
        )
    return function(t_known.take(rows), y_known.take(rows, axis=0), t_wanted.copy())


def _checked(learner: Learner, t_known: Array, y_known: Array, t_wanted: Array) -> Array:
    """Return what a user's code estimates, if it is a finite number for each value wanted."""
    estimates = as_floats(learner(t_known, y_known, t_wanted), "the estimates")
    shape = (len(t_wanted), *y_known.shape[1:])
    if np.squeeze(estimates).shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"the estimates must have shape {shape}, not {estimates.shape}")
    if not np.isfinite(estimates).all():
        raise ValueError("the estimates must be finite, but hold NaN or infinity")
    return estimates.reshape(shape).copy()  # The function may use its array again.
