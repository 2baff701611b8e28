"""Errors on held-out points. They are summed from the residuals, never found by subtraction."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis, choose_basis
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    System,
    orthonormalise,
    solve,
    sum_gram,
)
from fastmemo.kernels.polynomial.points import LANES, Floats, Indices, Points, part, take
from fastmemo.kernels.simd import (
    Vector,
    absolute,
    lane_sum,
    multiply_add,
    splat,
    store_partial,
    where,
)

# A residual is divided by one minus the leverage, which magnifies the errors of both.
_MAX_LEVERAGE = 0.99


class Ladder(NamedTuple):
    """Fits of ascending ``degrees`` to the same points, each with a row of Newton ``coef``."""

    basis: Basis
    system: System
    degrees: Indices
    coef: Floats


@kernel(inline=True)
def _tabulate(xs: Vector, basis: Basis, values: Floats) -> None:
    value = splat(1.0, LANES)
    for k in range(len(values)):
        values[k] = value
        value *= (xs - basis.nodes[k]) * basis.scales[k]


@kernel(inline=True)
def _combine(values: Floats, coef: Floats, degree: int) -> Vector:
    total = splat(0.0, LANES)
    for k in range(degree + 1):
        total = multiply_add(values[k], coef[k], total)
    return total


@kernel
def solve_ladder(ladder: Ladder) -> None:
    """Write the coefficients, from a system that has been orthonormalised."""
    (_, _, pilot), (gram, inverse), degrees, coef = ladder
    right = filled(pilot.shape, 0.0)
    for row in range(len(degrees)):
        order = degrees[row] + 1
        for k in range(order):
            right[k] = gram[len(pilot), k]
            for j in range(order, len(pilot)):  # Put back the pilot's terms that the fit lacks.
                right[k] += gram[j, k] * pilot[j]
        solve(inverse, right, coef[row][:order])
        for k in range(order):
            coef[row, k] += pilot[k]


@kernel
def mean_squares(points: Points, ladder: Ladder, out: Floats) -> None:
    """Write each degree's weighted mean squared error on some points."""
    basis, _, degrees, coef = ladder
    weight = splat(0.0, LANES)
    values, squares = filled(basis.nodes.shape, weight), filled(degrees.shape, weight)
    for i in range(0, len(points.x), LANES):
        xs, ys, ws = take(points, i, basis.nodes[0], 0.0)
        _tabulate(xs, basis, values)
        weight += ws
        for row in range(len(degrees)):
            residual = ys - _combine(values, coef[row], degrees[row])
            squares[row] = multiply_add(ws * residual, residual, squares[row])
    for row in range(len(degrees)):
        out[row] = lane_sum(squares[row]) / lane_sum(weight)


@kernel
def deal(values: Floats, labels: NDArray[np.uint8], places: Indices, out: Floats) -> None:
    """Put each value at the next place of its label."""
    for i in range(len(values)):
        out[np.uintp(places[labels[i]])] = values[i]
        places[labels[i]] += 1


@kernel
def errors_without(
    points: Points, edges: Indices, whole: Floats, ladder: Ladder, out: Floats
) -> None:
    """`mean_squares` for each run of points, whose sums are taken from the Gram matrix ``whole``.

    Its row of ``out`` starts with -1 if the basis, or that matrix, depends too much on the run.
    """
    gram = ladder.system.gram
    for fold in range(len(out)):
        test = part(points, edges[fold], edges[fold + 1])
        sum_gram(test, ladder.basis, gram)
        for k in range(len(gram)):
            for j in range(k + 1):
                gram[k, j] = whole[k, j] - gram[k, j]
        out[fold, 0] = -1
        if orthonormalise(ladder.system, whole, len(gram) - 1) < MAX_CONDITION:
            solve_ladder(ladder)
            mean_squares(test, ladder, out[fold])


@kernel
def leave_one_out(points: Points, start: int, stop: int, ladder: Ladder, out: Floats) -> None:
    """Write ``out[degree, point]``, the size of a point's residual from the fit to the others.

    That is its residual from the fit to all, over one minus its leverage. It is NaN where the
    leverage is too close to 1 for this to be accurate.
    """
    basis, (_, inverse), degrees, coef = ladder
    count, values = len(points.x), filled(basis.nodes.shape, splat(0.0, LANES))
    for i in range(start, stop, LANES):
        xs, ys, ws = take(points, i, basis.nodes[0], 0.0)
        _tabulate(xs, basis, values)
        leverage, included = splat(0.0, LANES), 0
        for row in range(len(degrees)):
            for k in range(included, degrees[row] + 1):
                orthonormal = _combine(values, inverse[k], k)
                leverage = multiply_add(ws * orthonormal, orthonormal, leverage)
            included = degrees[row] + 1
            residual = ys - _combine(values, coef[row], degrees[row])
            error = where(leverage < _MAX_LEVERAGE, absolute(residual) / (1 - leverage), np.nan)
            store_partial(out, row * count + i, row * count + stop, error)


@kernel
def learning_errors(
    points: Points, sizes: Indices, ladder: Ladder, room: tuple[Floats, Floats], out: Floats
) -> None:
    """Write ``out[repeat, size]``: the mean squared errors on the first points, and on the rest.

    ``points`` holds a shuffled copy of the data for each repeat. ``sizes`` ascend, so each training
    set only adds to the Gram matrix of the one before. One with too few distinct x is fitted with
    the highest degree that it allows. ``ladder`` has one degree, and ``room`` is for another Gram
    matrix and for `choose_basis`.
    """
    (basis, system, degree, _), (more, candidates) = ladder, room
    count, order, gram = len(points.x) // len(out), len(basis.nodes), system.gram
    for repeat in range(len(out)):
        first = added = repeat * count
        for step in range(len(sizes)):
            split = first + sizes[step]
            train, condition = part(points, first, split), np.inf
            if step and degree[0] == order - 1:
                sum_gram(part(points, added, split), basis, more)
                for k in range(order + 1):
                    for j in range(k + 1):
                        gram[k, j] += more[k, j]
                condition = orthonormalise(system, gram, order)
            if not condition < MAX_CONDITION:
                degree[0] = choose_basis(train, candidates, basis) - 1
                sum_gram(train, basis, gram)
                orthonormalise(system, gram, degree[0] + 1)
            added = split
            solve_ladder(ladder)
            mean_squares(train, ladder, out[repeat, step][:1])
            mean_squares(part(points, split, first + count), ladder, out[repeat, step][1:])
