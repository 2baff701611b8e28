"""Values of polynomials in Newton form, and their coefficients in powers of x."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import MAX_ORDER, NODE, SCALE
from fastmemo.kernels.polynomial.double_double import (
    PAIR,
    Pair,
    add,
    exact_sum,
    load_pair,
    multiply,
    rounded,
    store_pair,
)
from fastmemo.kernels.polynomial.points import LANES, Floats, take
from fastmemo.kernels.simd import Vector, splat, stack_array, store, store_partial

PAIRS = (MAX_ORDER + 1) * PAIR
"""The floats in a pair for each coefficient, and one more."""


@kernel(inline=True)
def factor(xs: Vector, basis: Floats, k: int) -> Pair:
    """``N[k + 1] / N[k]``, exactly."""
    high, low = exact_sum(xs, splat(-basis[NODE, k], LANES))
    return high * basis[SCALE, k], low * basis[SCALE, k]


@kernel(inline=True)
def horner(xs: Vector, basis: Floats, coef: Floats, factors: Floats) -> Pair:
    """The value of the polynomial whose coefficients are pairs. It leaves each `factor` behind."""
    degree = basis.shape[1] - 1
    value = load_pair(coef, degree)
    for k in range(degree - 1, -1, -1):
        ratio = factor(xs, basis, k)
        store_pair(factors, k, ratio)
        value = add(multiply(value, ratio), load_pair(coef, k))
    return value


@kernel(inline=True)
def expand(basis: Floats, origin: float, coef: Floats, powers: Floats) -> None:
    """Turn pairs of Newton coefficients into pairs that multiply the powers of ``origin + x``."""
    degree = basis.shape[1] - 1
    store_pair(powers, degree, load_pair(coef, degree))
    for k in range(degree - 1, -1, -1):
        at_zero = factor(splat(-origin, LANES), basis, k)
        carry = load_pair(coef, k)
        for j in range(k, degree):
            above = load_pair(powers, j + 1)
            store_pair(powers, j, add(multiply(above, at_zero), carry))
            carry = above[0] * basis[SCALE, k], above[1] * basis[SCALE, k]
        store_pair(powers, degree, carry)


@kernel
def evaluate(basis: Floats, solutions: Floats, column: int, x: Floats, out: Floats) -> None:
    """Write the values at ``x`` of the solutions' lanes from ``column`` on, one to each row."""
    coef, factors = stack_array(PAIRS, np.float64), stack_array(PAIRS, np.float64)
    count = len(x)
    for row in range(out.shape[0]):
        block, lane = (column + row) // LANES, (column + row) % LANES
        for half in range(2 * basis.shape[1]):
            store(coef, half * LANES, splat(solutions[block, half, lane], LANES))
        for i in range(0, count, LANES):
            values = rounded(horner(take(x, i, count, 0.0), basis, coef, factors))
            if i + LANES <= count:
                store(out, row * count + i, values)
            else:
                store_partial(out, row * count + i, (row + 1) * count, values)
