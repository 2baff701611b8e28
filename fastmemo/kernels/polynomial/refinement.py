"""Iterative refinement, with residuals and their projections in double-double arithmetic.

It serves one series, whose numbers are floats, or several columns, whose numbers are vectors.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.double_double import (
    exact_sum,
    multiply,
    multiply_then_add,
    scaled_difference,
)
from fastmemo.kernels.polynomial.generic import anywhere, filled, zero_like
from fastmemo.kernels.polynomial.normal_equations import System, solve
from fastmemo.kernels.polynomial.points import Floats
from fastmemo.kernels.simd import Vector, absolute, maximum, sqrt, where

RUN = 32
"""The terms that a sum takes before it is renormalised, which keeps its low part small."""

_MAX_PASSES = 8
_ROUNDING = 4e-16  # A correction's own error, relative to its size times the condition.
_COEF_TOLERANCE = 2e-16
_MOST_CANCELLATION = 1e3  # In the sum of squares, from which the correction's gain is subtracted.
_PAIR_ROUNDING = 3e-30  # Relative to y, the error below which another pass gains nothing.


class Solution(NamedTuple):
    """A polynomial, as pairs in the ``newton`` basis and as floats in the ``powers`` of x.

    ``sums`` holds a pair for the weighted residuals times each basis polynomial.
    """

    newton: Floats
    powers: Floats
    sums: Floats


@kernel(glue=True)
def refine(
    sum_residuals: Callable[[Any, Basis, Solution], Any],
    data: Any,
    basis: Basis,
    system: System,
    condition: Any,
    origin: float,
    solution: Solution,
) -> Any:
    """Correct a solution until it settles. Return the sum of squared residuals, or else NaN.

    ``sum_residuals`` passes over the data, writes `Solution.sums`, and returns the sum of squares.
    """
    for _ in range(_MAX_PASSES):
        squares = sum_residuals(data, basis, solution)
        squares, unsettled = correct(basis, system, condition, origin, squares, solution)
        if not unsettled:
            return squares
    return squares * np.nan


@kernel(glue=True)
def tabulate(x: Any, basis: Basis, values: Floats) -> None:
    """Write the value of each basis polynomial but the first, which is 1, as a pair."""
    value = scaled_difference(x, basis.nodes[0], basis.scales[0])
    for k in range(1, len(values)):
        if k > 1:
            value = multiply(value, scaled_difference(x, basis.nodes[k - 1], basis.scales[k - 1]))
        values[k, 0], values[k, 1] = value


@kernel(glue=True)
def add_residuals(
    y: Vector, w: Vector, power: int, values: Floats, newton: Floats, sums: Floats
) -> Vector:
    """Add the lanes whose y is not NaN to the sums. Return their weighted squared residuals."""
    high, low = exact_sum(-y, newton[0, 0])
    low += newton[0, 1]
    for k in range(1, len(values)):
        value, coef = (values[k, 0], values[k, 1]), (newton[k, 0], newton[k, 1])
        high, low = multiply_then_add(value, coef, (high, low))
    term = residual = where(y == y, -high, 0.0), where(y == y, -low, 0.0)
    for _ in range(power):
        term = multiply(term, (w, zero_like(w)))

    high, low = exact_sum(sums[0, 0], term[0])
    sums[0, 0], sums[0, 1] = high, sums[0, 1] + (low + term[1])
    for k in range(1, len(values)):
        value = values[k, 0], values[k, 1]
        sums[k, 0], sums[k, 1] = multiply_then_add(value, term, (sums[k, 0], sums[k, 1]))
    return (term[0] + term[1]) * (residual[0] + residual[1])


@kernel(inline=True)
def renormalise(pairs: Floats) -> None:
    for k in range(len(pairs)):
        pairs[k, 0], pairs[k, 1] = exact_sum(pairs[k, 0], pairs[k, 1])


@kernel
def correct(
    basis: Basis, system: System, condition: Any, origin: float, squares: Any, solution: Solution
) -> tuple[Any, bool]:
    """Add the fit to a solution's residuals. Return its sum of squares, and whether to go on."""
    (gram, inverse), (newton, powers, sums) = system, solution
    order, zero = len(powers), zero_like(squares)
    right, steps = filled((order,), zero), filled((order,), zero)
    for k in range(order):
        right[k] = sums[k, 0] + sums[k, 1]
    gain = solve(inverse, right, steps)
    size = squares = maximum(zero, squares - gain)
    for k in range(order):
        high, low = exact_sum(newton[k, 0], steps[k])
        newton[k, 0], newton[k, 1] = exact_sum(high, low + newton[k, 1])
        size += high * gram[k, k] * high

    # Multiply the basis out, along with a bound on the error that the step has left.
    error = sqrt(gain) * condition * _ROUNDING
    terms, doubts = filled((order, 2), zero), filled((order,), zero)
    for k in range(order - 1, -1, -1):
        scale = basis.scales[k]
        at_zero = scaled_difference(-origin, basis.nodes[k], scale)
        carry, doubt = (newton[k, 0], newton[k, 1]), zero
        for j in range(k, order):
            doubt += error * absolute(inverse[j, k])
        for j in range(k, order - 1):
            above = terms[j + 1, 0], terms[j + 1, 1]
            terms[j, 0], terms[j, 1] = multiply_then_add(at_zero, above, carry)
            doubts[j] = doubts[j + 1] * abs(at_zero[0]) + doubt
            carry, doubt = (above[0] * scale, above[1] * scale), doubts[j + 1] * scale
        (terms[order - 1, 0], terms[order - 1, 1]), doubts[order - 1] = carry, doubt

    unsettled = gain > squares * _MOST_CANCELLATION
    for j in range(order):
        powers[j] = terms[j, 0] + terms[j, 1]
        unsettled |= doubts[j] > absolute(powers[j]) * _COEF_TOLERANCE
    return squares, anywhere(unsettled & (error > sqrt(size) * _PAIR_ROUNDING))
