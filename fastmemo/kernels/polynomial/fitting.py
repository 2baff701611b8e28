"""Whole fits, and the steps between the passes over a series that is shared among threads."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import (
    CANDIDATES_PER_NODE,
    MAX_ORDER,
    NODE,
    SCALE,
    choose_basis,
)
from fastmemo.kernels.polynomial.double_double import PAIR, add, load_pair, store_pair
from fastmemo.kernels.polynomial.evaluation import PAIRS
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    add_gram,
    orthonormalise,
    solve,
)
from fastmemo.kernels.polynomial.points import LANES, Floats, Points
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
    shuffle,
    splat,
    stack_array,
    store,
    where,
)

SMALLEST_SAFE, LARGEST_SAFE = 2.0**-100, 2.0**100
"""Where the largest y or weight must lie, for no product to leave the range of float64."""

_SCRATCH = 2 * CANDIDATES_PER_NODE * MAX_ORDER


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
    safe = peak == 0 or SMALLEST_SAFE <= peak <= LARGEST_SAFE
    if not (safe and condition < np.inf and gram[order, order] < np.inf):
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
    count = basis.shape[1] + 1
    sums = stack_array(PAIRS, np.float64)
    for k in range(count):
        high, low = load_pair(partial_sums, k)
        for part in range(1, len(partial_sums) // (count * PAIR)):
            high, low = add((high, low), load_pair(partial_sums, part * count + k))
        # Three rounds of this leave the total in every lane.
        for _ in range(3):
            evens = (0, 2, 4, 6, 8, 10, 12, 14)
            odds = (1, 3, 5, 7, 9, 11, 13, 15)
            high, low = add(
                (shuffle(high, high, evens), shuffle(low, low, evens)),
                (shuffle(high, high, odds), shuffle(low, low, odds)),
            )
        store_pair(sums, k, (high, low))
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
        lowest, highest, peak = add_gram(points, 0, count, basis, system[GRAM])
        condition = start_series(basis, system, origin, peak, solution)
        sums = scratch[: (order + 1) * PAIR]
        for _ in range(MAX_PASSES if condition < MAX_CONDITION else 0):
            project(points, 0, count, basis, solution, sums)
            if correct_series(basis, system, condition, origin, peak, sums, solution):
                return condition, lowest, highest
    return np.inf, np.nan, np.nan


@kernel
def fit_columns(
    points: Points,
    basis: Floats,
    system: Floats,
    condition: float,
    origin: float,
    solutions: Floats,
    peaks: Floats,
) -> None:
    """Fit many series that share x, one to each lane of each of the ``solutions``.

    ``y`` is a flattened array of shape (blocks, points, LANES). ``peaks[block, lane]`` gets the
    largest ``abs(y)`` of each series, or infinity if its solution did not settle.
    """
    x, y, w, power = points
    order = basis.shape[1]
    sums = stack_array(PAIRS, np.float64)
    zero = splat(0.0, LANES)

    for block in range(len(solutions)):
        panel, solution = y[block * len(x) * LANES :], solutions[block]
        # The sums for a solution of zero need no more than plain arithmetic.
        peak = zero
        for k in range(order + 1):
            store_pair(sums, k, (zero, zero))
            store_pair(solution, k, (zero, zero))
        for i in range(len(x)):
            ys = load(panel, i * LANES, LANES)
            peak = maximum(absolute(ys), peak)
            value = 1.0 if power == 0 else w[i] if power == 1 else w[i] * w[i]
            for k in range(order):
                store(sums, k * PAIR, multiply_add(ys, value, load(sums, k * PAIR, LANES)))
                value *= (x[i] - basis[NODE, k]) * basis[SCALE, k]

        active = peak >= 0
        for passes in range(MAX_PASSES + 1):
            if passes:
                project((x, panel, w, power), 0, len(x), basis, solution, sums)
            unsettled = correct(basis, system, condition, origin, peak, active, sums, solution)
            if passes:
                active = unsettled
            if not any_lane(active):
                break
        store(peaks, block * LANES, where(active, np.inf, peak))
