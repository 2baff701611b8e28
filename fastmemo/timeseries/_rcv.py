"""Reconstructive cross-validation, and its learning curve."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from fastmemo._arrays import as_count, as_floats, as_real, as_vector
from fastmemo.timeseries._experiment import Experiment
from fastmemo.timeseries._ledger import Plan
from fastmemo.timeseries._panel import read_panel
from fastmemo.timeseries._results import RCVLearningCurve, RCVResult
from fastmemo.timeseries._splits import Splitter, folds_that_fit

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from fastmemo.timeseries._calendar import Span
    from fastmemo.timeseries._lagged import Lagged, Regressor
    from fastmemo.timeseries._process import Process

    Either: TypeAlias = Process | type[Process] | Regressor | Callable[..., ArrayLike] | None
    Imputer: TypeAlias = Either | Literal["linear"]
    Model: TypeAlias = Either | Lagged | Literal["naive", "seasonal_naive"]
    ErrorMetric: TypeAlias = Literal["rmse", "mae", "mape", "mase"] | Callable[..., float]

DEFAULT_FOLDS = 10
MAX_MISSING_RATIO = 0.9


def rcv(
    y: ArrayLike,
    *,
    t: ArrayLike | None = None,
    X: ArrayLike | None = None,
    by: ArrayLike | None = None,
    test_size: float | Span | None = None,
    origins: int = 1,
    folds: int | None = None,
    missing_ratio: float | None = None,
    imputer: Imputer = None,
    model: Model = None,
    metric: ErrorMetric = "rmse",
    period: float | Span | None = None,
    dates: bool = False,
    keep: bool = False,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> RCVResult:
    """Cross-validate a forecaster by Süzen's reconstructive method (arXiv:1910.09394).

    The end of the series is set aside as a test window. Each fold removes its own random times
    from the rest, the imputer fills them in, and the model learns from that reconstruction and
    forecasts the window. Neither sees a test value or a value that the fold removed.

    Parameters
    ----------
    y : array_like, shape (n,) or (n, columns)
        The series. Missing values are filled in too, and never scored.
    t : array_like, shape (n,), optional
        Numbers or dates, which may be uneven, unsorted and repeated. By default, the dates that
        index a pandas ``y``, or else 0, 1, 2, ...
    X : array_like, shape (n,) or (n, inputs), optional
        Inputs that are known in advance, for the imputers and models that take them. They are
        never removed or scored.
    by : array_like of shape (n,), or the name of a level of the index, optional
        The series that each row belongs to. Each is validated on its own. By default, the levels of
        a ``MultiIndex`` beside its dates.
    test_size : float, int or time span, optional
        The share, the number or the span of the distinct times in a test window. By default a
        fifth, or less if the origins would take over half of the series.
    origins : int
        How often to do it all, with the window moved back by its own length each time. Standard
        errors, and comparisons of models, need several.
    folds : int, optional
        By default 10, or as many up to 10 as the series and the missing ratio allow.
    missing_ratio : float, optional
        The share of the known training times that each fold removes, at most 0.9. By default the
        folds share out all of them. 0 is a plain backtest.
    imputer, model : optional
        By default, a `Structural` process fitted to each column within the fold. Either may be a
        process, its class to fit within the fold, a scikit-learn regressor to fit on time and
        ``X``, or a function ``f(t_known, y_known, t_wanted) -> y_wanted``, which may also take
        ``X_known`` and ``X_wanted``. The imputer may also be ``"linear"``, and the model a
        `Lagged`, ``"naive"`` or ``"seasonal_naive"``.
    metric : {"rmse", "mae", "mape", "mase"} or callable
        A function is called as ``f(y_true, y_pred)``. "mape" is a share, not a percentage. "mase"
        is the absolute error over the mean absolute change from one training value to the next.
    period : number or time span, optional
        The season of ``"seasonal_naive"``, which otherwise finds its own. If it is given, "mase"
        takes the change over one period. With dates, a number counts rows.
    dates : bool
        Whether a function gets its times as a pandas index, in their zone. Otherwise dates reach it
        as days since the first.
    keep : bool
        Whether the result holds the removed times, reconstructions and predictions.
    rng : optional
        What `numpy.random.default_rng` takes. One seed gives every model the same folds.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to run the folds. It is not used if two given processes can run them side by side.
    progress : bool, optional
        Whether to show a bar. By default, on a terminal once a second has passed.

    Returns
    -------
    RCVResult

    Examples
    --------
    >>> from fastmemo.timeseries import OrnsteinUhlenbeck
    >>> y = OrnsteinUhlenbeck(length_scale=50).sample(np.arange(1000), rng=0)
    >>> result = rcv(y, test_size=10, origins=5)
    >>> result.prediction_error.shape
    (5, 10)
    >>> result.mean_reconstruction_error < result.mean_prediction_error
    True
    """
    splitter = Splitter(read_panel(y, t, X, by), test_size, origins)
    experiment = Experiment(splitter, imputer, model, metric, period, dates, keep, rng, executor)
    most = DEFAULT_FOLDS
    if missing_ratio is not None:
        missing_ratio = _as_missing_ratio(missing_ratio, "missing_ratio")
        most = min(most, folds_that_fit(missing_ratio))
    if folds is None:
        folds = splitter.folds_up_to(most)
    else:
        folds = as_count(folds, "folds", minimum=2 if missing_ratio is None else 1)
        if missing_ratio == 0 and folds > 1:
            raise ValueError("a plain backtest removes nothing, so it has one fold")
        if missing_ratio and folds > folds_that_fit(missing_ratio):
            raise ValueError(
                f"{folds:,} disjoint folds cannot each remove {missing_ratio:g} of the times; "
                f"at most {folds_that_fit(missing_ratio):,} can"
            )
    return experiment.run([Plan(folds, missing_ratio, repeats=1)], progress)[0]


def rcv_learning_curve(
    y: ArrayLike,
    *,
    missing_ratios: ArrayLike | None = None,
    repeats: int = 5,
    t: ArrayLike | None = None,
    X: ArrayLike | None = None,
    by: ArrayLike | None = None,
    test_size: float | Span | None = None,
    origins: int = 1,
    folds: int | None = None,
    imputer: Imputer = None,
    model: Model = None,
    metric: ErrorMetric = "rmse",
    period: float | Span | None = None,
    dates: bool = False,
    keep: bool = False,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> RCVLearningCurve:
    """Run `rcv` at several missing ratios, to show how the errors depend on the amount of data.

    The prediction error responds only if the test window is within the series' memory.

    Parameters
    ----------
    missing_ratios : array_like, optional
        Shares from 0 to 0.9. By default 0.1, 0.2, ..., 0.9.
    repeats : int
        How often to draw the folds at each ratio.
    folds : int, optional
        The most folds in one draw. By default, as many disjoint ones as fit the ratio.
    y, t, X, by, test_size, origins, imputer, model, metric, period, dates
        As in `rcv`.
    keep, rng, executor, progress
        As in `rcv`.

    Returns
    -------
    RCVLearningCurve

    Examples
    --------
    >>> from fastmemo.timeseries import OrnsteinUhlenbeck
    >>> y = OrnsteinUhlenbeck(length_scale=50).sample(np.arange(1000), rng=0)
    >>> curve = rcv_learning_curve(y, missing_ratios=[0.1, 0.5, 0.9], test_size=10)
    >>> curve.reconstruction_error.round(1)
    array([0.1, 0.2, 0.3])
    """
    splitter = Splitter(read_panel(y, t, X, by), test_size, origins)
    experiment = Experiment(splitter, imputer, model, metric, period, dates, keep, rng, executor)
    given = np.arange(1, 10) / 10 if missing_ratios is None else missing_ratios
    given = as_vector(np.atleast_1d(as_floats(given, "missing_ratios")), "missing_ratios")
    ratios = [_as_missing_ratio(ratio, "missing_ratios") for ratio in given.tolist()]
    if not ratios:
        raise ValueError("missing_ratios must not be empty")
    repeats = as_count(repeats, "repeats", minimum=1)
    counts = [folds_that_fit(ratio) for ratio in ratios]
    if folds is not None:
        most = as_count(folds, "folds", minimum=1)
        counts = [min(count, most) for count in counts]
    plans = [
        Plan(splitter.folds_up_to(count), ratio, repeats if ratio else 1)
        for count, ratio in zip(counts, ratios, strict=True)
    ]
    return RCVLearningCurve(np.array(ratios), tuple(experiment.run(plans, progress)))


def _as_missing_ratio(value: float, name: str) -> float:
    ratio = as_real(value, name)
    if not 0 <= ratio <= MAX_MISSING_RATIO + 1e-6:  # Such as numpy.arange's 0.9000000000000001.
        raise ValueError(f"{name} must be at least 0 and at most {MAX_MISSING_RATIO}, not {value}")
    return ratio
