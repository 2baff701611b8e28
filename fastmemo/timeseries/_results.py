"""What `rcv` and `rcv_learning_curve` return."""

import math
from dataclasses import dataclass

import numpy as np

from fastmemo._arrays import Array


def _standard_error(per_origin: Array) -> float:
    count = len(per_origin)
    return float(per_origin.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class RCVResult:
    """The errors of a reconstructive cross-validation. Origin 0 tests on the end of the series.

    Attributes
    ----------
    metric : str
        The name of the metric.
    reconstruction_error, prediction_error : ndarray, shape (origins, folds)
        The error on each fold's removed values, and that of its forecast of the test window.
    t, y : ndarray or None
        The series in order of time. This and the rest are None without ``keep=True``.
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
    t: Array | None = None
    y: Array | None = None
    removed_times: list[list[Array]] | None = None
    reconstructions: list[Array] | None = None
    predictions: list[Array] | None = None

    @property
    def mean_reconstruction_error(self) -> float:
        """The mean over origins and folds."""
        return float(self.reconstruction_error.mean())

    @property
    def mean_prediction_error(self) -> float:
        """The mean over origins and folds."""
        return float(self.prediction_error.mean())

    @property
    def origin_errors(self) -> Array:
        """Each origin's mean prediction error: the numbers by which to compare two models."""
        return self.prediction_error.mean(axis=1)

    @property
    def prediction_se(self) -> float:
        """The standard error of `mean_prediction_error`, or NaN with one origin.

        It comes from the origins alone, because an origin's folds share one test window.
        """
        return _standard_error(self.origin_errors)

    def __repr__(self) -> str:
        origins, folds = self.prediction_error.shape
        error = f" ± {self.prediction_se:.2g}" if origins > 1 else ""
        return (
            f"RCVResult(origins={origins}, folds={folds}, {self.metric}: "
            f"reconstruction {self.mean_reconstruction_error:.4g}, "
            f"prediction {self.mean_prediction_error:.4g}{error})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class RCVLearningCurve:
    """The errors against the share of the training series that is missing.

    Every array has one entry a ratio.

    Attributes
    ----------
    missing_ratios : ndarray
    reconstruction_error, prediction_error : ndarray
        Means over origins, repeats and folds.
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
    def reconstruction_error(self) -> Array:
        return np.array([result.mean_reconstruction_error for result in self.results])

    @property
    def prediction_error(self) -> Array:
        return np.array([result.mean_prediction_error for result in self.results])

    @property
    def reconstruction_std(self) -> Array:
        return np.array([_spread(result.reconstruction_error) for result in self.results])

    @property
    def prediction_std(self) -> Array:
        return np.array([_spread(result.prediction_error) for result in self.results])

    @property
    def prediction_se(self) -> Array:
        return np.array([result.prediction_se for result in self.results])

    def __repr__(self) -> str:
        rows = zip(
            self.missing_ratios, self.reconstruction_error, self.prediction_error, strict=True
        )
        return "\n".join(
            [
                f"RCVLearningCurve({self.metric})",
                "missing  reconstruction  prediction",
                *(
                    f"{ratio:7.3g}  {filled:#14.4g}  {ahead:#10.4g}"
                    for ratio, filled, ahead in rows
                ),
            ]
        )


def _spread(errors: Array) -> float:
    return math.sqrt(errors.var(axis=1, ddof=1).mean()) if errors.shape[1] > 1 else math.nan
