"""Errors on held-out points. They are summed from the residuals, never found by subtraction."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import NODE, SCALE, VECTORS, choose_basis
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    add_gram,
    clear,
    orthonormalise,
    solve,
)
from fastmemo.kernels.polynomial.points import (
    LANES,
    ZERO,
    Floats,
    Indices,
    Points,
    put,
    take,
    take_w,
)
from fastmemo.kernels.simd import (
    Vector,
    absolute,
    lane_sum,
    load,
    multiply_add,
    splat,
    stack_array,
    store,
    where,
)

# A residual is divided by one minus the leverage, which magnifies the errors of both.
_MAX_LEVERAGE = 0.99


@kernel(inline=True)
def _tabulate(xs: Vector, basis: Floats, values: Floats) -> None:
    value = splat(1.0, LANES)
    for k in range(basis.shape[1]):
        store(values, k * LANES, value)
        value *= (xs - basis[NODE, k]) * basis[SCALE, k]


@kernel(inline=True)
def _combine(values: Floats, coef: Floats, row: int, degree: int) -> Vector:
    total = splat(0.0, LANES)
    for k in range(degree + 1):
        total = multiply_add(load(values, k * LANES, LANES), coef[row, k], total)
    return total


@kernel
def solve_degrees(
    basis: Floats, gram: Floats, whole: Floats, degrees: Indices, inverse: Floats, coef: Floats
) -> float:
    """Write a row of Newton coefficients for each degree, and return the condition.

    ``degrees`` ascend. ``gram`` is ``whole``, or is what is left of it by subtraction.
    """
    condition = orthonormalise(gram, whole, degrees[-1] + 1, inverse)
    if condition < np.inf:
        for row in range(len(degrees)):
            solve(basis, gram, inverse, degrees[row], coef[row])
    return condition


@kernel
def mean_squares(
    points: Points,
    start: int,
    stop: int,
    basis: Floats,
    degrees: Indices,
    coef: Floats,
    out: Floats,
) -> None:
    """Write the weighted mean squared error on some points, for each row of coefficients."""
    x, y, w, power = points
    values, squares = stack_array(VECTORS, np.float64), stack_array(VECTORS, np.float64)
    weight = splat(0.0, LANES)
    for row in range(len(degrees)):
        store(squares, row * LANES, weight)
    for i in range(start, stop, LANES):
        _tabulate(take(x, i, stop, basis[NODE, 0]), basis, values)
        ys, ws = take(y, i, stop, 0.0), take_w(w, power, i, stop)
        weight += ws
        for row in range(len(degrees)):
            residual = ys - _combine(values, coef, row, degrees[row])
            before = load(squares, row * LANES, LANES)
            store(squares, row * LANES, multiply_add(ws * residual, residual, before))
    for row in range(len(degrees)):
        out[row] = lane_sum(load(squares, row * LANES, LANES)) / lane_sum(weight)


@kernel
def leave_one_out(
    points: Points,
    start: int,
    stop: int,
    basis: Floats,
    degrees: Indices,
    inverse: Floats,
    coef: Floats,
    out: Floats,
) -> None:
    """Write ``out[degree, point]``, the size of a point's residual from the fit to the others.

    That is its residual from the fit to all, over one minus its leverage. It is NaN where the
    leverage is too close to 1 for this to be accurate.
    """
    x, y, w, power = points
    values = stack_array(VECTORS, np.float64)
    for i in range(start, stop, LANES):
        _tabulate(take(x, i, stop, basis[NODE, 0]), basis, values)
        ys, ws = take(y, i, stop, 0.0), take_w(w, power, i, stop)
        leverage, included = splat(0.0, LANES), 0
        for row in range(len(degrees)):
            for k in range(included, degrees[row] + 1):
                orthonormal = _combine(values, inverse, k, k)
                leverage = multiply_add(ws * orthonormal, orthonormal, leverage)
            included = degrees[row] + 1
            residual = ys - _combine(values, coef, row, degrees[row])
            error = where(leverage < _MAX_LEVERAGE, absolute(residual) / (1 - leverage), np.nan)
            put(out, row * len(x) + i, row * len(x) + stop, error)


@kernel
def learning_errors(
    points: Points,
    count: int,
    sizes: Indices,
    basis: Floats,
    matrices: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Write ``out[repeat, size]``: the mean squared errors on the first points, and on the rest.

    ``points`` holds a shuffled copy of the ``count`` points for each repeat. ``sizes`` ascend, so
    each training set only adds to the Gram matrix of the one before. One with too few distinct x
    is fitted with the highest degree that it allows. ``matrices`` is room for three, and
    ``scratch`` is as for `choose_basis`.
    """
    x, y, w, power = points
    gram, inverse, coef = matrices[0], matrices[1], matrices[2]
    degree = stack_array(1, np.intp)
    for repeat in range(len(out)):
        first = repeat * count
        shuffled = x[first:], y[first:], w[first:], power
        added = 0
        for step in range(len(sizes)):
            size = sizes[step]
            condition = np.inf
            if added:
                add_gram(shuffled, added, size, basis, gram)
                condition = solve_degrees(basis, gram, gram, degree, inverse, coef)
            if not condition < MAX_CONDITION:
                degree[0] = choose_basis(shuffled, size, scratch, basis) - 1
                clear(gram)
                add_gram(shuffled, ZERO, size, basis, gram)
                condition = solve_degrees(basis, gram, gram, degree, inverse, coef)
            added = size if degree[0] == basis.shape[1] - 1 else 0
            if condition == np.inf:
                coef[0, 0] = np.nan
            mean_squares(shuffled, ZERO, size, basis, degree, coef, out[repeat, step, :1])
            mean_squares(shuffled, size, count, basis, degree, coef, out[repeat, step, 1:])
