"""`select_degree` and its result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array
from fastmemo.polynomial._criterion import criteria
from fastmemo.polynomial._cross_validation import CrossValidation, validate
from fastmemo.polynomial._data import (
    NanPolicy,
    as_data,
    as_degrees,
    for_residuals,
    for_verdicts,
    in_order,
)
from fastmemo.polynomial._fit import Unit, fit_data
from fastmemo.polynomial._noise import NoiseKind, as_noise_kind
from fastmemo.polynomial._result import Fit
from fastmemo.polynomial._series import TooFewPointsError
from fastmemo.polynomial._splits import Folds, Seed, Splits, as_splits, runs_of
from fastmemo.selection import as_limits, compare_rows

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
        """Return the errors and the verdicts, with a row for each degree.

        Returns
        -------
        pandas.DataFrame
        """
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
    So neither a slow wander that neighbouring points share, nor noise that grows with x, passes for
    a curve. Ten folds, which are shuffled, or are runs of x if the noise is correlated, rule out
    any degree that predicts clearly worse than a lower one, and judge those above the chosen one.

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
    shifted, resolution = for_residuals(data)
    points, (tolerance, risk) = shifted.points, as_limits(tolerance, confidence_level)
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
    splits: Splits = None
    if cv is None:
        ordered, cv = in_order(points), min(_DEFAULT_FOLDS, len(points.x))
        both = within_reach(lambda some: criteria(ordered, some, resolution, kind, risk), wanted)
        bic, wanted = both.min(axis=0), wanted[: both.shape[1]]
        if both[1].min() < both[0].min():
            kind, splits = "correlated", runs_of(ordered, cv)
        elif kind == "auto":
            kind = "varying"
    splits = splits or as_splits(cv, rng, shifted, y)
    splits = list(splits) if degrees is None and isinstance(splits, Iterator) else splits
    scores = within_reach(lambda some: validate(points, some, splits), wanted)
    candidates, errors = scores.degrees.tolist(), for_verdicts(scores.rmse, resolution)
    means, limits = errors.mean(axis=1), (scores.test_train_ratio, tolerance, risk)

    if bic is None:
        best = errors[means.argmin(), None]
        chosen = next(
            row
            for row, own in enumerate(errors)
            if compare_rows(own, best, *limits)[0].overfits_hawkins
        )
    else:
        # The criterion assumes normal noise, and so rewards a curve for chasing a wild point.
        slack = 2 if kind == "correlated" else 1 + tolerance  # Runs of x are harder to predict.
        predicts = means <= slack * np.minimum.accumulate(means)
        chosen = int(np.where(predicts, bic[: len(candidates)], np.inf).argmin())
        bic = bic[: len(candidates)] - bic[chosen]
    found = compare_rows(errors[chosen], errors[chosen + 1 :], *limits)
    verdicts = dict(zip(candidates[chosen + 1 :], found, strict=True))
    return DegreeSelection(
        degree=candidates[chosen],
        fit=fit_data(data, candidates[chosen], unit, kind, fused=False),
        overfit_hawkins=[degree for degree, v in verdicts.items() if v.overfits_hawkins],
        overfit_gelman=[degree for degree, v in verdicts.items() if v.overfits_gelman],
        cross_validation=scores,
        bic=bic,
    )
