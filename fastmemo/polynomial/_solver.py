"""Fit one series: share the passes among threads, and take the careful route where needed."""

import math
from typing import NamedTuple, NoReturn

import numpy as np

from fastmemo._arrays import Array, require_finite
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.basis import CANDIDATES_PER_NODE, choose_basis
from fastmemo.kernels.polynomial.double_double import PAIR
from fastmemo.kernels.polynomial.fitting import correct_series, fit_series, start_series
from fastmemo.kernels.polynomial.normal_equations import MAX_CONDITION, add_gram
from fastmemo.kernels.polynomial.points import LANES, Points
from fastmemo.kernels.polynomial.refinement import GRAM, MAX_PASSES, project
from fastmemo.polynomial._data import rescaled, times_unit

TASK = 2**16
"""The points that a thread takes at a time."""


class TooFewPointsError(ValueError):
    """The data hold only ``distinct`` values of x, which do not determine the polynomial."""

    distinct: int


class Solved(NamedTuple):
    """The fits to ``width`` series of ``length`` points, whose y were divided by ``unit``.

    The arrays are laid out as the kernels describe. Each of ``solutions`` holds `LANES` series.
    """

    basis: Array
    system: Array
    solutions: Array
    condition: float
    lowest: float
    highest: float
    length: int
    width: int = 1
    unit: float = 1.0

    def coef(self) -> Array:
        """Return the coefficients in powers of x, lowest first, with a column for each series."""
        order = self.basis.shape[1]
        powers = self.solutions[:, 2 * order : -1].transpose(1, 0, 2)
        return self.in_unit(powers.reshape(order, -1)[:, : self.width].copy())

    def series_coef(self) -> Array:
        """`coef` for a single series, as a vector."""
        return self.in_unit(self.solutions[0, 2 * self.basis.shape[1] : -1, 0].copy())

    def squares(self) -> Array:
        """Return each weighted sum of squared residuals, in ``unit`` squared."""
        return self.solutions[:, -1].ravel()[: self.width]

    def in_unit(self, values: Array) -> Array:
        """Return values that scale with y, for the user's y."""
        return times_unit(values, self.unit)


def solve_series(points: Points, order: int, origin: float) -> Solved:
    """Fit one series. The data are searched for faults only if the first attempt fails."""
    x, y, w, power = points
    basis, system = np.empty((3, order)), np.zeros((3, order + 1, order + 1))
    solutions = np.empty((1, 3 * order + 1, LANES))
    if len(x) <= TASK:
        found = fit_series(points, origin, basis, system, solutions[0])
    elif choose_from_sample(points, basis):
        found = _fit_in_parts(points, origin, basis, system, solutions[0], MAX_CONDITION)
    else:
        found = _FAILED
    if found[0] < math.inf:
        return Solved(basis, system, solutions, *found, len(x))

    require_finite(x, "x")
    require_finite(y, "y")
    y, unit = rescaled(y)
    points = x, y, w, power
    choose_from_all(points, basis, "x")
    system[GRAM] = 0
    found = _fit_in_parts(points, origin, basis, system, solutions[0], math.inf)
    if found is _FAILED:
        refuse_range()
    return Solved(basis, system, solutions, *found, len(x), unit=unit)


_FAILED = (math.inf, math.nan, math.nan)


def _fit_in_parts(
    points: Points, origin: float, basis: Array, system: Array, solution: Array, limit: float
) -> tuple[float, float, float]:
    """`fit_series` on several threads, for a given basis and limit on the condition."""
    lowest, highest, peak = sum_gram(points, basis, system[GRAM])
    condition = start_series(basis, system, origin, peak, solution)
    parts = spans(len(points[0]), TASK)
    sums = np.empty((len(parts), system.shape[1] * PAIR))

    def project_part(i: int) -> None:
        project(points, parts[i].start, parts[i].stop, basis, solution, sums[i])

    for _ in range(MAX_PASSES if condition < limit else 0):
        thread_map(project_part, range(len(parts)))
        if correct_series(basis, system, condition, origin, peak, sums.ravel(), solution):
            return condition, lowest, highest
    return _FAILED


def sum_gram(points: Points, basis: Array, gram: Array) -> tuple[float, float, float]:
    """`add_gram` for all the points, on several threads."""
    parts = spans(len(points[0]), TASK)
    grams = np.zeros((len(parts), *gram.shape))

    def add_part(i: int) -> tuple[float, float, float]:
        return add_gram(points, parts[i].start, parts[i].stop, basis, grams[i])

    lowest, highest, peaks = zip(*thread_map(add_part, range(len(parts))), strict=True)
    with np.errstate(all="ignore"):  # The factorisation finds what is not finite.
        gram += grams.sum(axis=0)
    return min(lowest), max(highest), max(peaks)


def choose_from_sample(points: Points, basis: Array) -> bool:
    """Choose a basis among a few of the points, and return whether they were enough."""
    order = basis.shape[1]
    scratch = np.empty(2 * CANDIDATES_PER_NODE * order)
    return choose_basis(points, len(points[0]), scratch, basis) == order


def choose_from_all(points: Points, basis: Array, name: str) -> None:
    """Choose a basis among all the points, or say why the x called ``name`` allow none."""
    x, order = points[0], basis.shape[1]
    if choose_basis(points, len(x), np.empty(2 * len(x)), basis) == order:
        return
    distinct = len(np.unique(x))
    if distinct >= order:
        refuse_range()
    found = {0: "is empty", 1: "is constant"}.get(distinct, f"has only {distinct}")
    error = TooFewPointsError(
        f"degree {order - 1} needs {order} or more distinct x of positive weight, "
        f"but {name} {found}"
    )
    error.distinct = distinct
    raise error


def refuse_range() -> NoReturn:
    raise ValueError("x or the weights span too many orders of magnitude for a fit in float64")
