"""`select_degree` and its result."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo.polynomial._cross_validation import CrossValidation, validate
from fastmemo.polynomial._data import Residuals, as_data, as_degrees, for_residuals, omits_nan
from fastmemo.polynomial._fit import Fit, fit_data
from fastmemo.polynomial._solver import TooFewPointsError
from fastmemo.polynomial._splits import as_splits
from fastmemo.selection import Comparison, compare

_HIGHEST_DEFAULT = 10


@dataclass(frozen=True, eq=False)
class DegreeSelection:
    """The outcome of `select_degree`.

    Attributes
    ----------
    degree : int
        The lowest degree that the best-scoring one does not beat beyond noise.
    fit : Fit
        The model to deploy: that degree, fitted to all the data.
    overfit_hawkins : list of int
        The higher degrees that do not predict better than it.
    overfit_gelman : list of int
        The higher degrees that predict worse than it.
    cross_validation : CrossValidation
        The errors behind the verdicts, by ascending degree.
    """

    degree: int
    fit: Fit = field(repr=False)
    overfit_hawkins: list[int]
    overfit_gelman: list[int]
    cross_validation: CrossValidation = field(repr=False)


def select_degree(
    x: ArrayLike,
    y: ArrayLike,
    degrees: ArrayLike | None = None,
    *,
    cv: Any = 10,
    rng: Any = 0,
    sample_weight: ArrayLike | None = None,
    nan_policy: str = "raise",
    confidence_level: float = 0.95,
) -> DegreeSelection:
    """Find the simplest polynomial that predicts as well as any, and the degrees that overfit.

    The degree with the lowest mean error beats a lower one if `fastmemo.selection.compare` finds
    it better or, from the logarithms of the errors, more than twice as accurate.

    Parameters
    ----------
    x, y, cv, rng, sample_weight, nan_policy
        As in `cross_validate`.
    degrees
        The candidates. By default 0 to 10, or as many of those as every training set allows.
    confidence_level
        As in `fastmemo.selection.compare`, which makes each comparison.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> select_degree(x, 1 + x**2, range(5))
    DegreeSelection(degree=2, overfit_hawkins=[3, 4], overfit_gelman=[])
    """
    data = as_data(x, y, sample_weight, omits_nan(nan_policy))
    residuals = for_residuals(data.points)
    splits = as_splits(cv, rng, data, x, y)
    if degrees is None:
        scores = _validate_default_degrees(residuals, splits)
    else:
        scores = validate(residuals, np.unique(as_degrees(degrees)), splits)
    candidates, errors = scores.degrees.tolist(), residuals.for_verdicts(scores.rmse)

    def judge(simple: int, complex_: int, table: Array = errors) -> Comparison:
        return compare(
            table[simple],
            table[complex_],
            test_train_ratio=scores.test_train_ratio,
            confidence_level=confidence_level,
        )

    best = int(errors.mean(axis=1).argmin())
    chosen = next((row for row in range(best) if judge(row, best).overfits_hawkins), best)
    verdicts = {candidates[row]: judge(chosen, row) for row in range(chosen + 1, len(candidates))}
    return DegreeSelection(
        degree=candidates[chosen],
        fit=fit_data(data, candidates[chosen]),
        overfit_hawkins=[degree for degree, v in verdicts.items() if v.overfits_hawkins],
        overfit_gelman=[degree for degree, v in verdicts.items() if v.overfits_gelman],
        cross_validation=scores,
    )


def _validate_default_degrees(residuals: Residuals, splits: Any) -> CrossValidation:
    splits = list(splits) if isinstance(splits, Iterator) else splits
    order = _HIGHEST_DEFAULT + 1
    while True:
        try:
            return validate(residuals, np.arange(order), splits)
        except TooFewPointsError as error:
            if not error.distinct:
                raise
            order = error.distinct
