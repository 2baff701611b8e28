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
from fastmemo.polynomial._moments import MOMENT_ORDERS, Moments

TASK = 2**16
"""The points that a thread takes at a time."""

_FAILED = (math.inf, math.nan, math.nan)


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
    else:
        found = _fit_long_series(points, origin, basis, system, solutions[0])
    if found[0] < math.inf:
        return Solved(basis, system, solutions, *found, len(x))

    require_finite(x, "x")
    require_finite(y, "y")
    y, unit = rescaled(y)
    points = x, y, w, power
    choose_from_all(points, basis, "x")
    system[GRAM] = 0
    lowest, highest, peak = sum_gram(points, basis, system[GRAM])
    condition = start_series(basis, system, origin, peak, solutions[0])
    state = basis, system, condition, origin, peak
    if not (condition < math.inf and _refine(points, state, solutions[0])):
        refuse_range()
    return Solved(basis, system, solutions, condition, lowest, highest, len(x), unit=unit)


def _fit_long_series(
    points: Points, origin: float, basis: Array, system: Array, solution: Array
) -> tuple[float, float, float]:
    """`fit_series` on several threads and, if the moments suffice, in one pass."""
    if not choose_from_sample(points, basis):
        return _FAILED
    moments = gram = None
    with np.errstate(all="ignore"):  # What is not finite fails the checks.
        if basis.shape[1] in MOMENT_ORDERS:
            moments = Moments(points, spans(len(points[0]), TASK), basis)
            gram = moments.gram()
        if moments is None or gram is None:
            moments, (lowest, highest, peak) = None, sum_gram(points, basis, system[GRAM])
        else:
            system[GRAM], (lowest, highest, peak) = gram, moments.extent
        condition = start_series(basis, system, origin, peak, solution)
        if not condition < MAX_CONDITION:
            return _FAILED
        state = basis, system, condition, origin, peak
        settled = (
            moments is not None
            and correct_series(*state, moments.project(solution), solution)
            and moments.suffice(system, condition, solution)
        )
    return (condition, lowest, highest) if settled or _refine(points, state, solution) else _FAILED


def _refine(
    points: Points, state: tuple[Array, Array, float, float, float], solution: Array
) -> bool:
    """Pass over the points until a solution settles. ``state`` is for `correct_series`."""
    basis, parts = state[0], spans(len(points[0]), TASK)
    sums = np.empty((len(parts), (basis.shape[1] + 1) * PAIR))

    def project_part(i: int) -> None:
        project(points, 0, parts[i].start, parts[i].stop, basis, solution, sums[i])

    for _ in range(MAX_PASSES):
        thread_map(project_part, range(len(parts)))
        if correct_series(*state, sums.ravel(), solution):
            return True
    return False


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
