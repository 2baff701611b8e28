"""The fit of one series, whose points share out the lanes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.double_double import add_lanes
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.normal_equations import System, set_up, sum_gram
from fastmemo.kernels.polynomial.points import LANES, Floats, Indices, Points, part, take
from fastmemo.kernels.polynomial.refinement import (
    RUN,
    Solution,
    add_residuals,
    correct,
    refine,
    renormalise,
    tabulate,
)
from fastmemo.kernels.simd import lane_sum, splat


class Fits(NamedTuple):
    """Finished fits: parts of each one's `Basis`, `System` and `Solution`, and its point count.

    Every array has a last axis for the columns of y. In the first four, it has length 1 if all the
    columns share the value. ``rmse`` is not finite where a fit has failed.
    """

    nodes: Floats
    scales: Floats
    inverse: Floats
    counts: Floats
    newton: Floats
    powers: Floats
    rmse: Floats


@kernel(glue=True)
def fit_with(
    sum_points: Callable[[Points, Basis, Floats], tuple[float, float]],
    sum_residuals: Callable[[Points, Basis, Solution], float],
    points: Points,
    origin: float,
    fits: Fits,
    column: int,
) -> tuple[float, float]:
    """Fit a series into a column of ``fits``, and return its lowest and highest x.

    The two functions are `sum_gram` and `project` or, in Python, forms of them that use threads.
    ``powers`` are those of ``origin + x``.
    """
    order = len(fits.powers)
    basis, system, condition, domain = set_up(sum_points, points, order)
    solution = Solution(np.empty((order, 2)), np.empty(order), np.empty((order, 2)))
    fits.rmse[column] = np.nan
    if condition < np.inf and system.gram[order, order] < np.inf:
        for k in range(order):  # The Gram matrix already holds the sums for the pilot.
            solution.newton[k, 0], solution.sums[k, 0] = basis.pilot[k], system.gram[order, k]
            solution.newton[k, 1] = solution.sums[k, 1] = 0.0
        correct(basis, system, condition, origin, system.gram[order, order], solution)
        squares = refine(sum_residuals, points, basis, system, condition, origin, solution)
        _keep(basis, system, solution, squares, fits, column)
        fits.counts[column] = len(points.x)
    return domain


@kernel(allocates=True)
def fit_series(
    points: tuple[Any, ...], origin: float, fits: tuple[Any, ...], column: int
) -> tuple[float, float]:
    """`fit_with` in one call. Numba takes plain tuples a microsecond faster than named ones."""
    return fit_with(sum_gram, project, Points(*points), origin, Fits(*fits), column)


@kernel(allocates=True)
def fit_runs(points: Points, ends: Indices, origin: float, fits: Fits, columns: Indices) -> None:
    """`fit_series` for several series, whose points are laid end to end."""
    for i in range(len(ends)):
        run = part(points, ends[i - 1] if i else 0, ends[i])
        fit_with(sum_gram, project, run, origin, fits, columns[i])


@kernel
def project(points: Points, basis: Basis, solution: Solution) -> float:
    """Write a solution's `Solution.sums`, and return its weighted sum of squared residuals."""
    count, order = len(points.x), len(basis.nodes)
    squares = zero = splat(0.0, LANES)
    values, sums = filled((order, 2), zero), filled((order, 2), zero)
    for first in range(0, count, RUN * LANES):
        for i in range(first, min(first + RUN * LANES, count), LANES):
            xs, ys, ws = take(points, i, basis.nodes[0], np.nan)
            tabulate(xs, basis, values)
            squares += add_residuals(ys, ws, points.power, values, solution.newton, sums)
        renormalise(sums)
    add_lanes(sums, solution.sums)
    return lane_sum(squares)


@kernel(glue=True)
def _keep(
    basis: Basis, system: System, solution: Solution, squares: float, fits: Fits, column: int
) -> None:
    fits.rmse[column] = np.sqrt(squares / system.gram[0, 0])
    for k in range(len(basis.nodes)):
        fits.nodes[k, column], fits.scales[k, column] = basis.nodes[k], basis.scales[k]
        fits.powers[k, column] = solution.powers[k]
        for half in range(2):
            fits.newton[k, half, column] = solution.newton[k, half]
        for j in range(len(basis.nodes)):
            fits.inverse[k, j, column] = system.inverse[k, j]
