"""Fit one series, on several threads if it is long, or say why it allows no fit."""

from typing import NoReturn

import numpy as np

from fastmemo._arrays import Array, RareInputError, require_finite
from fastmemo.kernels.polynomial.normal_equations import sum_gram
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.series import Fits, fit_series, fit_with, project
from fastmemo.polynomial._data import LARGEST, SMALLEST, require_range
from fastmemo.polynomial._passes import TASK, Domain, Moments


class TooFewPointsError(RareInputError):
    """The data hold only ``distinct`` values of x, which do not determine the polynomial."""

    distinct: int


def blank_solutions(order: int, width: int) -> tuple[Array, Array, Array]:
    """Return room for the last three arrays of `Fits`."""
    return np.empty((order, 2, width)), np.empty((order, width)), np.empty(width)


def solve_series(
    points: Points, order: int, origin: float, fused: bool = True
) -> tuple[Fits, Domain]:
    """Fit one series. The data are searched for faults only if the result is suspect.

    A short one is ``fused`` into one call. That saves microseconds and adds to the time to compile,
    so it does not suit a caller that has other kernels to run.
    """
    basis, inverse = (np.empty((order, 1)), np.empty((order, 1))), np.empty((order, order, 1))
    fits = Fits(*basis, inverse, np.empty(1), *blank_solutions(order, 1))
    domain = fit_into(points, origin, fits, 0, fused)
    if not SMALLEST < fits.rmse.item() < LARGEST:
        if np.isfinite(peak := max(points.y.max(initial=0), -points.y.min(initial=0))):
            require_range(peak, "y")
        if not np.isfinite(fits.rmse[0]):
            refuse(points, order, "x")
    return fits, domain


def fit_into(points: Points, origin: float, fits: Fits, column: int, fused: bool) -> Domain:
    if fused and len(points.x) <= TASK:
        return fit_series(points[:], origin, fits[:], column)
    if len(points.x) <= TASK:
        return fit_with(sum_gram, project, points, origin, fits, column)
    moments = Moments(origin)
    with np.errstate(all="ignore"):  # What is not finite makes the fit fail.
        return fit_with(moments.sum_gram, moments.project, points, origin, fits, column)


def refuse(points: Points, order: int, name: str) -> NoReturn:
    """Say why a fit has failed on some points, whose x is called ``name``."""
    try:
        require_finite(points.x, "x")
        require_finite(points.y, "y")
    except ValueError as fault:  # `polyfit` leaves such data to NumPy.
        raise RareInputError(fault) from None
    distinct = len(np.unique(points.x))
    if distinct >= order:
        raise RareInputError("x or the weights span too many orders of magnitude for float64")
    found = {0: "is empty", 1: "is constant"}.get(distinct, f"has only {distinct}")
    error = TooFewPointsError(
        f"degree {order - 1} needs {order} or more distinct x of positive weight, "
        f"but {name} {found}"
    )
    error.distinct = distinct
    raise error
