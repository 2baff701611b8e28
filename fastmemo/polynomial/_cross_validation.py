"""`cross_validate` and its result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo.polynomial._data import Residuals, as_data, as_degrees, for_residuals, omits_nan
from fastmemo.polynomial._folds import fold_errors
from fastmemo.polynomial._splits import as_splits


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The outcome of `cross_validate`.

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
    rmse: Array = field(repr=False)
    mean_rmse: Array
    test_train_ratio: float


def cross_validate(
    x: ArrayLike,
    y: ArrayLike,
    degrees: ArrayLike,
    *,
    cv: Any = 10,
    rng: Any = 0,
    sample_weight: ArrayLike | None = None,
    nan_policy: str = "raise",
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

    Examples
    --------
    >>> x = np.arange(20)
    >>> cross_validate(x, x**2 + x % 2, [1, 2], cv=len(x)).mean_rmse.round(1)
    array([28.9,  0.6])
    """
    data = as_data(x, y, sample_weight, omits_nan(nan_policy))
    wanted, residuals = as_degrees(degrees), for_residuals(data.points)
    return validate(residuals, wanted, as_splits(cv, rng, data, x, y))


def validate(residuals: Residuals, degrees: Array, splits: Any) -> CrossValidation:
    ascending, places = np.unique(degrees, return_inverse=True)
    rmse, ratio = fold_errors(residuals.points, ascending, splits)
    if not np.array_equal(ascending, degrees):
        rmse = rmse[places]
    mean = residuals.in_unit(rmse.mean(axis=1))
    return CrossValidation(degrees, residuals.in_unit(rmse), mean, ratio)
