"""Values of polynomials in Newton form, and their coefficients in powers of x."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import MAX_ORDER, NODE, SCALE
from fastmemo.kernels.polynomial.double_double import (
    PAIR,
    Pair,
    load_pair,
    multiply_then_add,
    rounded,
    store_pair,
)
from fastmemo.kernels.polynomial.points import LANES, Floats, put, take
from fastmemo.kernels.simd import Vector, fma, load, splat, stack_array, store, where

PAIRS = (MAX_ORDER + 1) * PAIR
"""The floats in a pair for each coefficient, and one more."""

_TILE = 32
TILE_PAIRS = _TILE * PAIR


@kernel(inline=True)
def factor(xs: Vector, node: float, scale: float) -> Pair:
    """``N[k + 1] / N[k]``, exactly: a two-sum whose operations also scale x."""
    shift = -node * scale
    high = fma(xs, scale, shift)
    part_of_shift = fma(xs, -scale, high)
    return high, fma(xs, scale, part_of_shift - high) + (shift - part_of_shift)


@kernel(inline=True)
def tile_vectors(order: int) -> int:
    """The vectors of points that take each step together, which hides the step's latency.

    Their factors fit in a small first-level cache.
    """
    return max(min(_TILE, 4 * _TILE // order), 1)


@kernel(inline=True)
def horner(
    xs: Floats, vectors: int, basis: Floats, coef: Floats, factors: Floats, values: Floats
) -> None:
    """Write a polynomial's values at a tile of x, and each `factor`. All but x are pairs."""
    degree = basis.shape[1] - 1
    for v in range(vectors):
        store_pair(values, v, load_pair(coef, degree))
    for k in range(degree - 1, -1, -1):
        node, scale, term = basis[NODE, k], basis[SCALE, k], load_pair(coef, k)
        for v in range(vectors):
            ratio = factor(load(xs, v * LANES, LANES), node, scale)
            store_pair(factors, k * vectors + v, ratio)
            high, low = multiply_then_add(load_pair(values, v), ratio, term)
            # At an outlier that is a node, the higher terms may have overflowed. They count for 0.
            at_node = ratio[0] == 0
            store_pair(values, v, (where(at_node, term[0], high), where(at_node, term[1], low)))


@kernel(inline=True)
def expand(basis: Floats, origin: float, coef: Floats, powers: Floats) -> None:
    """Turn pairs of Newton coefficients into pairs that multiply the powers of ``origin + x``."""
    degree = basis.shape[1] - 1
    store_pair(powers, degree, load_pair(coef, degree))
    for k in range(degree - 1, -1, -1):
        at_zero = factor(splat(-origin, LANES), basis[NODE, k], basis[SCALE, k])
        carry = load_pair(coef, k)
        for j in range(k, degree):
            above = load_pair(powers, j + 1)
            store_pair(powers, j, multiply_then_add(above, at_zero, carry))
            carry = above[0] * basis[SCALE, k], above[1] * basis[SCALE, k]
        store_pair(powers, degree, carry)


@kernel
def evaluate(basis: Floats, solutions: Floats, column: int, x: Floats, out: Floats) -> None:
    """Write the values at ``x`` of the solutions' lanes from ``column`` on, one to each row."""
    coef, factors = stack_array(PAIRS, np.float64), stack_array(PAIRS, np.float64)
    xs, values = stack_array(TILE_PAIRS, np.float64), stack_array(TILE_PAIRS, np.float64)
    count, tile = len(x), tile_vectors(basis.shape[1])
    for row in range(out.shape[0]):
        block, lane = (column + row) // LANES, (column + row) % LANES
        for half in range(2 * basis.shape[1]):
            store(coef, half * LANES, splat(solutions[block, half, lane], LANES))
        for first in range(0, count, tile * LANES):
            vectors = min(tile, (count - first + LANES - 1) // LANES)
            for v in range(vectors):
                store(xs, v * LANES, take(x, first + v * LANES, count, 0.0))
            horner(xs, vectors, basis, coef, factors, values)
            for v in range(vectors):
                index = row * count + first + v * LANES
                put(out, index, (row + 1) * count, rounded(load_pair(values, v)))
