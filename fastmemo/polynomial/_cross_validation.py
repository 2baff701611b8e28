"""`cross_validate` and its result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo.kernels.polynomial.points import Points
from fastmemo.polynomial._data import NanPolicy, as_data, as_degrees, for_residuals
from fastmemo.polynomial._folds import fit_ladder, fold_errors
from fastmemo.polynomial._splits import Folds, Seed, Splits, as_splits

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The result of `cross_validate`.

    Attributes
    ----------
    degrees : ndarray
        In the order given.
    rmse : ndarray, shape (degrees, folds)
        The root of the weighted mean squared error on each test set.
    mean_rmse : ndarray, shape (degrees,)
        The plain mean over the folds.
    test_train_ratio : float
        The size of the test sets over that of the training sets, for `fastmemo.selection.compare`.
    """

    degrees: Array
    rmse: Array
    mean_rmse: Array
    test_train_ratio: float

    def __repr__(self) -> str:
        best = self.mean_rmse.argmin()
        return (
            f"CrossValidation(lowest rmse {self.mean_rmse[best]:.3g}, at degree "
            f"{self.degrees[best]}, over {self.rmse.shape[1]:,} folds)"
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return the mean error and its spread over the folds, with a row for each degree.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas

        with np.errstate(over="ignore", invalid="ignore"):
            columns = {"mean_rmse": self.mean_rmse, "std_rmse": self.rmse.std(axis=1)}
        return pandas.DataFrame(columns, pandas.Index(self.degrees, name="degree"))


def cross_validate(
    x: ArrayLike,
    y: ArrayLike,
    degrees: ArrayLike,
    *,
    cv: Folds = 10,
    rng: Seed = 0,
    sample_weight: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> CrossValidation:
    """Measure the error on unseen data of polynomials of several degrees, on the same folds.

    Parameters
    ----------
    x, y, sample_weight, nan_policy
        As in `fit`, for one series. Weights apply to the fits and to the errors.
    degrees
        One degree or several, such as ``range(11)``.
    cv
        A number of shuffled folds, a scikit-learn splitter, or (train, test) pairs of indices.
        ``len(x)`` leaves out one point at a time, in order, at about the cost of one fit.
    rng
        Shuffles the points if ``cv`` is a number.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> x = np.arange(20)
    >>> cross_validate(x, x**2 + x % 2, [1, 2], cv=len(x)).mean_rmse.round(1)
    array([28.9,  0.6])
    """
    data = as_data(x, y, sample_weight, nan_policy)
    wanted, (data, _) = as_degrees(degrees), for_residuals(data)
    return validate(data.points, wanted, as_splits(cv, rng, data, y))


def validate(points: Points, degrees: Array, splits: Splits) -> CrossValidation:
    ascending = np.array(sorted(set(degrees.tolist())))
    rmse, ratio = fold_errors(points, fit_ladder(points, ascending), splits)
    if ascending.tolist() != degrees.tolist():
        rmse = rmse[np.searchsorted(ascending, degrees)]
    return CrossValidation(degrees, rmse, rmse.mean(axis=1), ratio)
