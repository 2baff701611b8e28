"""What `rcv` and `rcv_learning_curve` return."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmemo._arrays import Array

if TYPE_CHECKING:
    import pandas as pd

_SERIES_SHOWN = 10


def _plain(values: Any) -> Any:
    """Return one series' figure as a float, and a panel's as it is."""
    return values if np.ndim(values) else float(values)


def _variance(errors: Array) -> Array:
    """Return the variance along the last axis, or NaN if that has one entry."""
    return errors.var(axis=-1, ddof=1) if errors.shape[-1] > 1 else errors[..., 0] * np.nan


def _frame(series: Array | None, name: str, rows: Any, **columns: Array) -> pd.DataFrame:
    import pandas as pd

    index = pd.Index(rows, name=name)
    if series is not None:
        labels = pd.Index(series, name="series", tupleize_cols=False)
        index = pd.MultiIndex.from_product([labels, index])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


@dataclass(frozen=True, eq=False, repr=False)
class RCVResult:
    """The errors of a reconstructive cross-validation. Origin 0 tests on the end of the series.

    For a panel, each array, list and mean has a leading axis, with an entry for each of ``series``.

    Attributes
    ----------
    metric : str
        The name of the metric.
    reconstruction_error, prediction_error : ndarray, shape (origins, folds)
        The error on each fold's removed values, and that of its forecast of the test window. A
        plain backtest has one fold, whose reconstruction error is NaN.
    baseline_error : ndarray, shape (origins,)
        The error of the naive forecast, which repeats the last known value.
    horizon_error : ndarray, shape (steps,)
        The error at the first, second, ... time of the windows, over all origins and folds. If the
        metric is a function, it is the mean absolute error.
    series : ndarray or None
        The sorted labels of a panel's series.
    t, y : ndarray or None
        The series in order of time. This and the rest are None without ``keep=True``. Times that
        have a zone are a pandas index.
    removed_times : list of lists of ndarray or None
        ``removed_times[origin][fold]`` has the time of each row that the fold removed.
    reconstructions : list of ndarray or None
        ``reconstructions[origin][fold]`` is the series that the model learned from. It covers the
        start of ``t``, and the test window follows it.
    predictions : list of ndarray or None
        ``predictions[origin][fold]`` is the forecast of the test window.
    """

    metric: str
    reconstruction_error: Array
    prediction_error: Array
    t: Array | pd.Index | list[Any] | None = None
    y: Array | list[Array] | None = None
    removed_times: list[Any] | None = None
    reconstructions: list[Any] | None = None
    predictions: list[Any] | None = None
    baseline_error: Array = field(kw_only=True)
    horizon_error: Array = field(kw_only=True)
    series: Array | None = field(default=None, kw_only=True)

    @property
    def mean_reconstruction_error(self) -> Any:
        """The mean over origins and folds."""
        return _plain(self.reconstruction_error.mean(axis=(-2, -1)))

    @property
    def mean_prediction_error(self) -> Any:
        """The mean over origins and folds."""
        return _plain(self.prediction_error.mean(axis=(-2, -1)))

    @property
    def mean_baseline_error(self) -> Any:
        """The mean over origins."""
        return _plain(self.baseline_error.mean(axis=-1))

    @property
    def origin_errors(self) -> Array:
        """Each origin's mean prediction error: the numbers by which to compare two models."""
        return self.prediction_error.mean(axis=-1)

    @property
    def prediction_se(self) -> Any:
        """The standard error of `mean_prediction_error`, or NaN with one origin.

        It comes from the origins alone, because an origin's folds share one test window.
        """
        return _plain(np.sqrt(_variance(self.origin_errors) / self.prediction_error.shape[-2]))

    def select(self, label: Hashable) -> Self:
        """Return the result of one series of a panel.

        Parameters
        ----------
        label : hashable
            One of ``series``.

        Returns
        -------
        RCVResult

        Examples
        --------
        >>> from fastmemo.timeseries import rcv
        >>> panel = rcv([1, 2, 3, 7, 7, 7], by=list("aaabbb"), model="naive", missing_ratio=0)
        >>> panel.select("a")
        RCVResult(rmse 1, against 1 for the naive forecast; origins=1, folds=1)
        """
        labels = [] if self.series is None else self.series.tolist()
        if label not in labels:
            raise ValueError(f"the result has no series {label!r}")
        place, values = labels.index(label), vars(self).items()
        own: dict[str, Any] = {
            name: value[place] for name, value in values if isinstance(value, (list, np.ndarray))
        }
        own["series"] = None
        return dataclasses.replace(self, **own)

    def to_frame(self) -> pd.DataFrame:
        """Return the errors as a table, with the mean over each origin's folds.

        Returns
        -------
        pandas.DataFrame
            A row for each origin, or for each series and origin.

        Examples
        --------
        >>> from fastmemo.timeseries import rcv
        >>> rcv([1, 2, 4, 8], origins=2, model="naive", missing_ratio=0).to_frame()
                reconstruction  prediction  baseline
        origin
        0                  NaN         4.0       4.0
        1                  NaN         2.0       2.0
        """
        return _frame(
            self.series,
            "origin",
            range(self.prediction_error.shape[-2]),
            reconstruction=self.reconstruction_error.mean(axis=-1),
            prediction=self.origin_errors,
            baseline=self.baseline_error,
        )

    def _summary(self) -> str:
        error, filled = self.prediction_se, self.mean_reconstruction_error
        return (
            f"{self.metric} {self.mean_prediction_error:.4g}"
            + ("" if math.isnan(error) else f" ± {error:.2g}")
            + f", against {self.mean_baseline_error:.4g} for the naive forecast"
            + ("" if math.isnan(filled) else f"; reconstruction {filled:.4g}")
        )

    def __repr__(self) -> str:
        origins, folds = self.prediction_error.shape[-2:]
        if self.series is None:
            return f"RCVResult({self._summary()}; {origins=}, {folds=})"
        wins = np.count_nonzero(self.mean_prediction_error < self.mean_baseline_error)
        shown = self.series[:_SERIES_SHOWN].tolist()
        lines = [f"{label}: {self.select(label)._summary()}" for label in shown]
        head = f"better than the naive forecast on {wins:,} of {len(self.series):,} series"
        rest = ["..."] * (len(self.series) > len(shown))
        return "\n".join([f"RCVResult({head}; {origins=}, {folds=})", *lines, *rest])


@dataclass(frozen=True, eq=False, repr=False)
class RCVLearningCurve:
    """The errors against the share of the training series that is missing.

    Every array has one entry a ratio, after a leading axis of ``series`` for a panel.

    Attributes
    ----------
    missing_ratios : ndarray
    reconstruction_error, prediction_error : ndarray
        Means over origins, repeats and folds.
    baseline_error : ndarray
        The mean error of the naive forecast, from which nothing is removed.
    reconstruction_std, prediction_std : ndarray
        Standard deviations over the repeats and folds of an origin, pooled over the origins. They
        show how much it matters which values are missing.
    prediction_se : ndarray
        The standard error of ``prediction_error``, from the origins alone; NaN if there is one.
    results : tuple of RCVResult
        For each ratio, the folds of all its repeats, one repeat after another.
    """

    missing_ratios: Array
    results: tuple[RCVResult, ...]

    @property
    def metric(self) -> str:
        return self.results[0].metric

    @property
    def series(self) -> Array | None:
        return self.results[0].series

    @property
    def reconstruction_error(self) -> Array:
        return np.array([result.mean_reconstruction_error for result in self.results]).T

    @property
    def prediction_error(self) -> Array:
        return np.array([result.mean_prediction_error for result in self.results]).T

    @property
    def baseline_error(self) -> Array:
        return np.array([result.mean_baseline_error for result in self.results]).T

    @property
    def reconstruction_std(self) -> Array:
        return np.sqrt([_variance(r.reconstruction_error).mean(axis=-1) for r in self.results]).T

    @property
    def prediction_std(self) -> Array:
        return np.sqrt([_variance(r.prediction_error).mean(axis=-1) for r in self.results]).T

    @property
    def prediction_se(self) -> Array:
        return np.array([result.prediction_se for result in self.results]).T

    def select(self, label: Hashable) -> Self:
        """Return the curve of one series of a panel.

        Parameters
        ----------
        label : hashable
            One of ``series``.

        Returns
        -------
        RCVLearningCurve

        Examples
        --------
        >>> from fastmemo.timeseries import rcv_learning_curve
        >>> curve = rcv_learning_curve(np.ones(40), by=np.arange(40) % 2, missing_ratios=[0.5])
        >>> curve.select(1).prediction_error
        array([0.])
        """
        return type(self)(self.missing_ratios, tuple(r.select(label) for r in self.results))

    def to_frame(self) -> pd.DataFrame:
        """Return the curve as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each ratio, or for each series and ratio.

        Examples
        --------
        >>> from fastmemo.timeseries import rcv_learning_curve
        >>> rcv_learning_curve(np.ones(20), missing_ratios=[0.2, 0.5]).to_frame().shape
        (2, 6)
        """
        return _frame(
            self.series,
            "missing_ratio",
            self.missing_ratios,
            reconstruction=self.reconstruction_error,
            prediction=self.prediction_error,
            baseline=self.baseline_error,
            reconstruction_std=self.reconstruction_std,
            prediction_std=self.prediction_std,
            prediction_se=self.prediction_se,
        )

    def __repr__(self) -> str:
        head = (
            f"mean {self.metric} of {len(self.series):,} series"
            if self.series is not None
            else self.metric
        )
        filled, ahead, naive = (
            np.atleast_2d(errors).mean(axis=0)
            for errors in (self.reconstruction_error, self.prediction_error, self.baseline_error)
        )
        rows = map("{:7.3g}  {:#14.4g}  {:#10.4g}".format, self.missing_ratios, filled, ahead)
        head = f"RCVLearningCurve({head}, against {naive[0]:.4g} for the naive forecast)"
        return "\n".join([head, "missing  reconstruction  prediction", *rows])
