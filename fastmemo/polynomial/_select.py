"""`select_degree` and its result."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_real
from fastmemo.kernels.polynomial.points import Points
from fastmemo.polynomial._cross_validation import CrossValidation, validate
from fastmemo.polynomial._data import NanPolicy, as_data, as_degrees, for_residuals, for_verdicts
from fastmemo.polynomial._fit import Unit, fit_data
from fastmemo.polynomial._noise import NoiseKind, as_noise_kind, degree_deviances
from fastmemo.polynomial._result import Fit
from fastmemo.polynomial._series import TooFewPointsError, solve_series
from fastmemo.polynomial._splits import Folds, Seed, Split, as_splits, runs_of
from fastmemo.selection import Comparison, compare

if TYPE_CHECKING:
    import pandas

Result = TypeVar("Result")

_DEFAULT_DEGREES = np.arange(11)
_DEFAULT_FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class DegreeSelection:
    """The result of `select_degree`.

    Attributes
    ----------
    degree : int
        The lowest degree that no higher one improves on beyond noise.
    fit : Fit
        The model to deploy: that degree, fitted to all the data, with the noise that was found.
    overfit_hawkins, overfit_gelman : list of int
        The higher degrees that predict no better than it, and those that predict worse.
    cross_validation : CrossValidation
        The errors behind those two lists, by ascending degree.
    bic : ndarray or None
        Each degree's criterion, less the chosen one's. It is None if the folds chose the degree.
    """

    degree: int
    fit: Fit
    overfit_hawkins: list[int]
    overfit_gelman: list[int]
    cross_validation: CrossValidation
    bic: Array | None

    def __repr__(self) -> str:
        return (
            f"DegreeSelection(degree={self.degree}, overfit_hawkins={self.overfit_hawkins}, "
            f"overfit_gelman={self.overfit_gelman})"
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return the errors and the verdicts, with a row for each degree."""
        frame = self.cross_validation.to_frame()
        return (frame if self.bic is None else frame.assign(bic=self.bic)).assign(
            selected=frame.index == self.degree,
            overfits_hawkins=frame.index.isin(self.overfit_hawkins),
            overfits_gelman=frame.index.isin(self.overfit_gelman),
        )


def select_degree(
    x: ArrayLike,
    y: ArrayLike,
    degrees: ArrayLike | None = None,
    *,
    cv: Folds | None = None,
    rng: Seed = 0,
    noise: NoiseKind = "auto",
    unit: Unit = "D",
    sample_weight: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    tolerance: float = 0.1,
    confidence_level: float = 0.95,
) -> DegreeSelection:
    """Find the lowest degree that no higher one improves on beyond noise, and those that overfit.

    By default the degree and the noise are chosen together, by the Bayesian information criterion.
    So a slow wander that neighbouring points share does not pass for a trend. Ten folds, which are
    shuffled, or are runs of x if the noise is correlated, rule out any degree with over twice the
    error of a lower one, and judge the degrees above the chosen one.

    Parameters
    ----------
    x, y, noise, unit, sample_weight, nan_policy
        As in `fit`, for one series.
    degrees
        The candidates. By default 0 to 10, or as many of those as every training set allows.
    cv, rng
        As in `cross_validate`. Given ``cv``, those folds alone choose the degree: the lowest
        against which the one with the least error overfits by Hawkins.
    tolerance, confidence_level
        As in `fastmemo.selection.compare`, which makes each comparison. The criterion also asks
        each further coefficient to pass a t test at that level.

    Returns
    -------
    DegreeSelection

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> select_degree(x, 1 + x**2, range(5))
    DegreeSelection(degree=2, overfit_hawkins=[3, 4], overfit_gelman=[])
    """
    data, kind = as_data(x, y, sample_weight, nan_policy), as_noise_kind(noise)
    points, resolution = for_residuals(data.points)
    level = as_real(confidence_level, "confidence_level", low=0, high=1, strict=True)
    wanted = _DEFAULT_DEGREES if degrees is None else np.unique(as_degrees(degrees))

    def within_reach(attempt: Callable[[Array], Result], candidates: Array) -> Result:
        while True:
            try:
                return attempt(candidates)
            except TooFewPointsError as error:
                if degrees is not None or not error.distinct:
                    raise
                candidates = candidates[: error.distinct]

    bic = None
    if cv is None:
        both = within_reach(lambda some: _criteria(points, some, resolution, kind, level), wanted)
        correlated = both[1].min() < both[0].min()
        bic, kind = both.min(axis=0), "correlated" if correlated else "independent"
        wanted, cv = wanted[: len(bic)], min(_DEFAULT_FOLDS, len(points.x))
    if bic is not None and kind == "correlated":
        splits: Iterable[Split] | None = runs_of(
            np.argsort(points.x), min(_DEFAULT_FOLDS, len(points.x))
        )
    else:
        splits = as_splits(cv, rng, data, y)
        splits = list(splits) if degrees is None and isinstance(splits, Iterator) else splits
    scores = within_reach(lambda some: validate(points, some, splits), wanted)
    candidates, errors = scores.degrees.tolist(), for_verdicts(scores.rmse, resolution)

    def judge(simple: int, complex_: int) -> Comparison:
        return compare(
            errors[simple],
            errors[complex_],
            tolerance=tolerance,
            test_train_ratio=scores.test_train_ratio,
            confidence_level=level,
        )

    if bic is None:
        best = int(errors.mean(axis=1).argmin())
        chosen = next(row for row in range(best + 1) if judge(row, best).overfits_hawkins)
    else:
        # The criterion assumes equal noise, and so rewards a curve for chasing a few wild points.
        means = errors.mean(axis=1)
        predicts = means <= 2 * np.minimum.accumulate(means)
        chosen = int(np.where(predicts, bic[: len(candidates)], np.inf).argmin())
        bic = bic[: len(candidates)] - bic[chosen]
    verdicts = {candidates[row]: judge(chosen, row) for row in range(chosen + 1, len(candidates))}
    return DegreeSelection(
        degree=candidates[chosen],
        fit=fit_data(data, candidates[chosen], unit, kind, fused=False),
        overfit_hawkins=[degree for degree, v in verdicts.items() if v.overfits_hawkins],
        overfit_gelman=[degree for degree, v in verdicts.items() if v.overfits_gelman],
        cross_validation=scores,
        bic=bic,
    )


def _criteria(points: Points, degrees: Array, resolution: float, kind: str, level: float) -> Array:
    """Return each degree's criterion, for independent noise and for correlated noise."""
    from scipy.special import ndtr, stdtrit

    count, order = len(points.x), int(degrees[-1]) + 1
    fits, _ = solve_series(points, order, 0.0, fused=False)
    # A coefficient costs log(count) on many points. On few, it must pass the matching t test.
    risk = min(ndtr(-math.sqrt(math.log(count))), (1 - level) / 2)
    freedom = count - np.arange(1.0, order + 1)
    costs = count * np.log1p(stdtrit(freedom, risk) ** 2 / np.where(freedom, freedom, np.nan))
    penalties = np.full(order, np.inf)
    penalties[degrees] = np.nan_to_num(costs.cumsum(), nan=1e300)[degrees]
    criteria = degree_deviances(points, fits, penalties, resolution, kind)
    return criteria[:, degrees] + [[0], [costs[0]]]
