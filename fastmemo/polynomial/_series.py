"""Fit one series, on several threads if it is long, or say why it allows no fit."""

import math
from typing import NoReturn, TypeAlias

import numpy as np

from fastmemo._arrays import Array, RareInputError, require_finite
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.normal_equations import sum_gram
from fastmemo.kernels.polynomial.points import Points, part
from fastmemo.kernels.polynomial.refinement import Solution
from fastmemo.kernels.polynomial.series import Fits, fit_series, fit_with, project
from fastmemo.polynomial._data import LARGEST, SMALLEST, require_range

Domain: TypeAlias = tuple[float, float]

TASK = 2**16
"""The points that a thread takes at a time."""


class TooFewPointsError(RareInputError):
    """The data hold only ``distinct`` values of x, which do not determine the polynomial."""

    distinct: int


def blank_fits(order: int, width: int = 1, own: int = 1) -> Fits:
    """Return room for ``width`` fits in one basis, and for ``own`` inverses and counts."""
    empty = np.empty
    shared = empty((order, 1)), empty((order, 1)), empty((order, order, own)), empty(own)
    return Fits(*shared, empty((order, 2, width)), empty((order, width)), empty(width))


def solve_series(points: Points, order: int, origin: float) -> tuple[Fits, Domain]:
    """Fit one series. The data are searched for faults only if the result is suspect."""
    fits = blank_fits(order)
    domain = fit_into(points, origin, fits, 0)
    if not SMALLEST < fits.rmse[0] < LARGEST:
        if np.isfinite(peak := max(points.y.max(initial=0), -points.y.min(initial=0))):
            require_range(peak, "y")
        if not np.isfinite(fits.rmse[0]):
            refuse(points, order, "x")
    return fits, domain


def fit_into(points: Points, origin: float, fits: Fits, column: int) -> Domain:
    if len(points.x) <= TASK:
        return fit_series(points, origin, fits, column)
    with np.errstate(all="ignore"):  # What is not finite makes the fit fail.
        return fit_with(sum_gram_on_threads, _project_on_threads, points, origin, fits, column)


def sum_gram_on_threads(points: Points, basis: Basis, gram: Array) -> Domain:
    if len(points.x) <= TASK:
        return sum_gram(points, basis, gram)
    parts = _parts(points)
    grams = np.empty((len(parts), *gram.shape))
    ends = thread_map(lambda i: sum_gram(parts[i], basis, grams[i]), range(len(parts)))
    with np.errstate(all="ignore"):  # The factorisation finds what is not finite.
        grams.sum(axis=0, out=gram)
    return min(lowest for lowest, _ in ends), max(highest for _, highest in ends)


def _project_on_threads(points: Points, basis: Basis, solution: Solution) -> float:
    parts = _parts(points)
    sums = np.empty((len(parts), *solution.sums.shape))
    squares = thread_map(
        lambda i: project(parts[i], basis, Solution(*solution[:2], sums[i])), range(len(parts))
    )
    terms = sums.transpose(1, 0, 2).reshape(len(solution.sums), -1).tolist()
    solution.sums[:] = [(math.fsum(row), 0) for row in terms]
    return sum(squares)


def _parts(points: Points) -> list[Points]:
    return [part(points, span.start, span.stop) for span in spans(len(points.x), TASK)]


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
