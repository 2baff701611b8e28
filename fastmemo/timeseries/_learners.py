"""Imputers and models, each brought to the one form ``f(known, y, wanted)``.

``y[row, column]`` has NaN wherever it has no value, and the times are sorted. The learners pickle
if what they wrap does.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, Clock, as_floats, read_only
from fastmemo.timeseries._fit import fit_or_hold, forecast_windows
from fastmemo.timeseries._kalman import Parameters
from fastmemo.timeseries._lagged import (
    Lagged,
    forecast_lagged,
    is_regressor,
    regress_on_time,
    require_even_times,
)
from fastmemo.timeseries._naive import naive, naive_windows, seasonal, seasonal_windows
from fastmemo.timeseries._ornstein import OrnsteinUhlenbeck
from fastmemo.timeseries._panel import Panel, as_index
from fastmemo.timeseries._process import Process, Refitted
from fastmemo.timeseries._series import Column, Rows, columns_of, take
from fastmemo.timeseries._splits import Splitter
from fastmemo.timeseries._structural import Structural

# With fewer values, a fold that fits a process, or one that does not, mostly holds the GIL.
_HEAVY, _LIGHT = 1_000, 15_000


Estimate = Callable[[Rows, Array, Rows], Array]


class Learner(NamedTuple):
    """How to estimate rows, and what lets `rcv` do so faster.

    A fold takes a thread of its own from ``threaded_from`` values on; 0 marks a user's code.
    ``all_windows`` forecasts a whole plain backtest with no value missing, or returns None.
    """

    estimate: Estimate
    threaded_from: int = 0
    all_windows: Callable[[Splitter], Array | None] | None = None
    fixed: Parameters | None = None


def as_learner(learner: Any, role: str, panel: Panel, period: float | None) -> Learner:
    """Check an ``imputer=`` or ``model=`` argument against the series that it will meet."""
    rows = panel.rows
    kind = Structural if learner is None else learner if isinstance(learner, type) else object
    learner = kind() if issubclass(kind, Structural) else learner
    if (refits := issubclass(kind, OrnsteinUhlenbeck)) or isinstance(learner, Process):
        predictor = Refitted(fit_or_hold) if refits else learner._predictor(rows)
        fixed = predictor if isinstance(predictor, Parameters) else None
        at_once = partial(forecast_windows, fixed) if fixed or refits else None
        estimate = partial(_by_column, predictor.posterior)
        return Learner(estimate, _LIGHT if fixed else _HEAVY, at_once, fixed)
    repeat = partial(seasonal, period, rows.dated), partial(seasonal_windows, period)
    named: dict[str, Any] = {"naive": (naive, naive_windows), "seasonal_naive": repeat}
    named = named if role == "model" else {"linear": (_linear, None)}
    if isinstance(learner, str) and learner in named:
        return Learner(partial(_by_column, named[learner][0]), _LIGHT, named[learner][1])
    if isinstance(learner, Lagged) and role == "model":
        require_even_times(panel)
        return Learner(partial(_checked, partial(forecast_lagged, learner)))
    if is_regressor(learner):
        return Learner(partial(_checked, partial(_by_column, partial(regress_on_time, learner))))
    if callable(learner) and not isinstance(learner, type):
        call = partial(_on_complete_rows, learner, rows.clock, rows.y.ndim)
        return Learner(partial(_checked, call))
    own = '"linear"' if role == "imputer" else 'a Lagged, "naive" or "seasonal_naive"'
    raise (ValueError if isinstance(learner, str) else TypeError)(
        f"{role} must be a function f(t_known, y_known, t_wanted), a Structural, an "
        f"OrnsteinUhlenbeck, a scikit-learn regressor, or {own}, not {learner!r}"
    )


def _by_column(
    estimate: Callable[[Column, Array, Array | None], Array], known: Rows, y: Array, wanted: Rows
) -> Array:
    estimates, t_new = np.empty((len(wanted.t), y.shape[1])), read_only(wanted.t)
    for index in range(y.shape[1]):
        column = Column.known(known.t, y[:, index], None, known.inputs)
        estimates[:, index] = estimate(column, t_new, wanted.inputs)
    return estimates


def _linear(column: Column, t_new: Array, inputs: Array | None) -> Array:
    """Join the known values, or their means at repeated times, and hold the ends level."""
    return np.interp(t_new, *column.averaged())


def _on_complete_rows(
    function: Callable[..., Any], clock: Clock, dimensions: int, known: Rows, y: Array, wanted: Rows
) -> Any:
    """Call a user's function on copies, so that it can neither change nor reach anything else."""
    complete = np.flatnonzero(~np.isnan(columns_of(y)).any(axis=0))
    if not len(complete):
        raise ValueError(
            "a function is given only complete rows of y, and there is none; "
            "the other forms of imputer fill each column by itself"
        )
    known, wanted = known.take(complete), wanted.take(np.arange(len(wanted.t)))
    t_known, t_wanted = (
        rows.t if rows.times is None else as_index(rows.times, clock) for rows in (known, wanted)
    )
    takes_inputs = known.inputs is not None and "X_known" in inspect.signature(function).parameters
    inputs = {"X_known": known.inputs, "X_wanted": wanted.inputs} if takes_inputs else {}
    return function(t_known, take(y if dimensions > 1 else y[:, 0], complete), t_wanted, **inputs)


def _checked(estimate: Callable[..., Any], known: Rows, y: Array, wanted: Rows) -> Array:
    """Return what a user's code estimates, if it is a finite number for each value wanted."""
    estimates = as_floats(estimate(known, y, wanted), "the estimates")
    shape = (len(wanted.t), y.shape[1])
    if np.squeeze(estimates).shape != tuple(size for size in shape if size != 1):
        expected = shape if shape[1] > 1 else shape[:1]
        raise ValueError(f"the estimates must have shape {expected}, not {estimates.shape}")
    if not np.isfinite(estimates).all():
        raise ValueError("the estimates must be finite, but hold NaN or infinity")
    return estimates.reshape(shape).copy()  # The function may use its array again.
