"""Reconstructive cross-validation, and its learning curve."""

from typing import Any

import numpy as np

from fastmemo._arrays import as_count, as_floats, as_real, as_vector
from fastmemo.timeseries._experiment import Experiment, Plan
from fastmemo.timeseries._results import RCVLearningCurve, RCVResult
from fastmemo.timeseries._series import read_series
from fastmemo.timeseries._splits import folds_that_fit

DEFAULT_FOLDS = 10
MAX_MISSING_RATIO = 0.9


def rcv(
    y: Any,
    *,
    t: Any = None,
    test_size: float = 0.2,
    origins: int = 1,
    folds: int | None = None,
    missing_ratio: float | None = None,
    imputer: Any = None,
    model: Any = None,
    metric: Any = "rmse",
    keep: bool = False,
    rng: Any = 0,
    executor: Any = None,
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
    test_size : float or int
        The share, or the number, of the distinct times in a test window.
    origins : int
        How often to do it all, with the window moved back by its own length each time. Standard
        errors, and comparisons of models, need several.
    folds : int, optional
        By default 10, or as many up to 10 as the series and the missing ratio allow.
    missing_ratio : float, optional
        The share of the known training times that each fold removes, at most 0.9. By default the
        folds share out all of them.
    imputer, model : optional
        By default, an `OrnsteinUhlenbeck` process fitted to each column within the fold. Either
        may be a given `OrnsteinUhlenbeck`, a scikit-learn regressor to fit on time, or a function
        ``f(t_known, y_known, t_wanted) -> y_wanted``. The imputer may also be ``"linear"``, and
        the model a `Lagged`. Dates reach a function or regressor as days since the first.
    metric : {"rmse", "mae", "mape"} or callable
        A function is called as ``f(y_true, y_pred)``. "mape" is a share, not a percentage.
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
    experiment = Experiment(
        read_series(t, y), test_size, origins, imputer, model, metric, keep, rng, executor
    )
    room = experiment.splitter.fewest_candidates
    if missing_ratio is not None:
        missing_ratio = _as_missing_ratio(missing_ratio, "missing_ratio")
        room = min(room, folds_that_fit(missing_ratio))
    if folds is None:
        folds = min(DEFAULT_FOLDS, room)
    else:
        folds = as_count(folds, "folds", minimum=1 if missing_ratio else 2)
        if missing_ratio and folds > folds_that_fit(missing_ratio):
            raise ValueError(
                f"{folds:,} disjoint folds cannot each remove {missing_ratio:g} of the times; "
                f"at most {folds_that_fit(missing_ratio):,} can"
            )
    return experiment.run([Plan(folds, missing_ratio, repeats=1)], progress)[0]


def rcv_learning_curve(
    y: Any,
    *,
    missing_ratios: Any = None,
    repeats: int = 5,
    t: Any = None,
    test_size: float = 0.2,
    origins: int = 1,
    folds: int | None = None,
    imputer: Any = None,
    model: Any = None,
    metric: Any = "rmse",
    keep: bool = False,
    rng: Any = 0,
    executor: Any = None,
    progress: bool | None = None,
) -> RCVLearningCurve:
    """Run `rcv` at several missing ratios, to show how the errors depend on the amount of data.

    The prediction error responds only if the test window is within about one length scale.

    Parameters
    ----------
    missing_ratios : array_like, optional
        Shares above 0 and at most 0.9. By default 0.1, 0.2, ..., 0.9.
    repeats : int
        How often to draw the folds at each ratio.
    folds : int, optional
        The most folds in one draw. By default, as many disjoint ones as fit the ratio.
    y, t, test_size, origins, imputer, model, metric, keep, rng, executor, progress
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
    experiment = Experiment(
        read_series(t, y), test_size, origins, imputer, model, metric, keep, rng, executor
    )
    given = np.arange(1, 10) / 10 if missing_ratios is None else missing_ratios
    given = as_vector(np.atleast_1d(as_floats(given, "missing_ratios")), "missing_ratios")
    ratios = [_as_missing_ratio(ratio, "missing_ratios") for ratio in given.tolist()]
    if not ratios:
        raise ValueError("missing_ratios must not be empty")
    repeats = as_count(repeats, "repeats", minimum=1)
    most = experiment.splitter.fewest_candidates
    if folds is not None:
        most = min(most, as_count(folds, "folds", minimum=1))
    plans = [Plan(min(most, folds_that_fit(ratio)), ratio, repeats) for ratio in ratios]
    return RCVLearningCurve(np.array(ratios), tuple(experiment.run(plans, progress)))


def _as_missing_ratio(value: Any, name: str) -> float:
    ratio = as_real(value, name)
    if not 0 < ratio <= MAX_MISSING_RATIO + 1e-6:  # Such as numpy.arange's 0.9000000000000001.
        raise ValueError(f"{name} must be above 0 and at most {MAX_MISSING_RATIO}, not {value}")
    return ratio
