"""Whole fits, and the steps between the passes over a series that is shared among threads."""

from typing import Any

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import (
    CANDIDATES_PER_NODE,
    MAX_ORDER,
    NODE,
    SCALE,
    choose_basis,
)
from fastmemo.kernels.polynomial.double_double import PAIR, pool, store_pair
from fastmemo.kernels.polynomial.evaluation import PAIRS
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    add_gram,
    orthonormalise,
    solve,
)
from fastmemo.kernels.polynomial.points import LANES, ZERO, Floats, Points, take
from fastmemo.kernels.polynomial.refinement import (
    GRAM,
    INVERSE,
    MAX_PASSES,
    correct,
    covariance_root,
    project,
)
from fastmemo.kernels.simd import (
    absolute,
    any_lane,
    load,
    maximum,
    multiply_add,
    splat,
    stack_array,
    store,
    where,
)

SMALLEST_SAFE, LARGEST_SAFE = 2.0**-100, 2.0**100
"""Where the largest y or weight must lie, for no product to leave the range of float64."""

_SCRATCH = 2 * CANDIDATES_PER_NODE * MAX_ORDER


@kernel(inline=True)
def _is_safe(peak: Any) -> Any:
    return (peak == 0) | ((peak >= SMALLEST_SAFE) & (peak <= LARGEST_SAFE))


@kernel
def start_series(
    basis: Floats, system: Floats, origin: float, peak: float, solution: Floats
) -> float:
    """Complete a system from its Gram matrix, write a first solution, and return the condition.

    That is infinite if the data are not finite, or ``peak``, the largest ``abs(y)``, is not safe.
    """
    order = basis.shape[1]
    gram, inverse = system[GRAM], system[INVERSE]
    condition = orthonormalise(gram, gram, order, inverse)
    if not (_is_safe(peak) and condition < np.inf and gram[order, order] < np.inf):
        return np.inf
    covariance_root(basis, system, origin)
    coef = stack_array(MAX_ORDER, np.float64)
    solve(basis, gram, inverse, order - 1, coef)
    for k in range(order):
        store_pair(solution, k, (splat(coef[k], LANES), splat(0.0, LANES)))
    return condition


@kernel
def correct_series(
    basis: Floats,
    system: Floats,
    condition: float,
    origin: float,
    peak: float,
    partial_sums: Floats,
    solution: Floats,
) -> bool:
    """Improve a solution from the sums of each part of a series. Return whether it has settled."""
    sums = stack_array(PAIRS, np.float64)
    pool(partial_sums, basis.shape[1] + 1, sums)
    peaks = splat(peak, LANES)
    return not any_lane(
        correct(basis, system, condition, origin, peaks, peaks >= 0, sums, solution)
    )


@kernel
def fit_series(
    points: Points, origin: float, basis: Floats, system: Floats, solution: Floats
) -> tuple[float, float, float]:
    """Fit a series in one call, on a basis chosen from a sample. ``system`` starts at zero.

    Return the condition, which is infinite if the fit failed, and the lowest and highest x.
    """
    count, order = len(points[0]), basis.shape[1]
    scratch = stack_array(_SCRATCH, np.float64)
    if choose_basis(points, count, scratch[: 2 * CANDIDATES_PER_NODE * order], basis) == order:
        lowest, highest, peak = add_gram(points, ZERO, count, basis, system[GRAM])
        condition = start_series(basis, system, origin, peak, solution)
        sums = scratch[: (order + 1) * PAIR]
        for _ in range(MAX_PASSES if condition < MAX_CONDITION else 0):
            project(points, ZERO, ZERO, count, basis, solution, sums)
            if correct_series(basis, system, condition, origin, peak, sums, solution):
                return condition, lowest, highest
    return np.inf, np.nan, np.nan


@kernel
def fit_columns(
    points: Points,
    stride: int,
    basis: Floats,
    system: Floats,
    condition: float,
    origin: float,
    solutions: Floats,
    failed: Floats,
) -> None:
    """Fit many series that share x, one to each lane of each of the ``solutions``.

    ``y`` is a table, as for `project`. Lanes past its last column get results that mean nothing.
    ``failed`` gets 1 for each lane whose y is not finite, or not safe, or that did not settle.
    """
    x, y, w, power = points
    order = basis.shape[1]
    sums = stack_array(PAIRS, np.float64)
    zero = splat(0.0, LANES)

    for block in range(len(solutions)):
        panel, solution = y[block * LANES :], solutions[block]
        # The sums for a solution of zero need no more than plain arithmetic.
        peak = zero
        store(solution, 3 * order * LANES, zero)
        for k in range(order + 1):
            store_pair(sums, k, (zero, zero))
            store_pair(solution, k, (zero, zero))
        for i in range(len(x)):
            ys = take(panel, i * stride, len(panel), 0.0)
            peak = maximum(absolute(ys), peak)
            value = 1.0 if power == 0 else w[i] if power == 1 else w[i] * w[i]
            for k in range(order):
                store(sums, k * PAIR, multiply_add(ys, value, load(sums, k * PAIR, LANES)))
                value *= (x[i] - basis[NODE, k]) * basis[SCALE, k]

        total = load(sums, 0, LANES)
        active = usable = _is_safe(peak) & (total == total)
        for passes in range(MAX_PASSES + 1):
            if passes:
                project((x, panel, w, power), stride, ZERO, len(x), basis, solution, sums)
            unsettled = correct(basis, system, condition, origin, peak, active, sums, solution)
            if passes:
                active = unsettled
            if not any_lane(active):
                break
        store(failed, block * LANES, where(usable & ~active, zero, 1.0))
