"""Iterative refinement, with residuals and their projections in double-double arithmetic.

A *solution* has ``3 * order + 1`` rows: a pair for each Newton coefficient, then the coefficients
in powers of x, then the weighted sum of squared residuals. It has a column for each lane. The
lanes hold either different series, or copies of one series whose points they share out.

*Sums* are ``order + 1`` pairs: the weighted residuals times each basis polynomial, and squared.

A *system* has shape (3, order + 1, order + 1), and holds the three matrices named here.
"""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import NODE, SCALE, VECTORS
from fastmemo.kernels.polynomial.double_double import (
    add,
    add_to_pair,
    exact_sum,
    load_pair,
    multiply,
    rounded,
    store_pair,
)
from fastmemo.kernels.polynomial.evaluation import PAIRS, TILE_PAIRS, expand, horner, tile_vectors
from fastmemo.kernels.polynomial.points import LANES, Floats, Points, take, take_w
from fastmemo.kernels.simd import (
    Vector,
    absolute,
    load,
    maximum,
    multiply_add,
    splat,
    sqrt,
    stack_array,
    store,
    where,
)

GRAM, INVERSE, ROOT = 0, 1, 2
MAX_PASSES = 8

_ROUNDING = 4e-16  # A correction's own error, relative to its size times the condition.
_COEF_TOLERANCE = 2e-16
_MOST_CANCELLATION = 1e3  # In the sum of squares, from which the correction's gain is subtracted.
_PAIR_ROUNDING = 3e-30  # Relative to y, the error below which another pass gains nothing.


@kernel
def project(
    points: Points,
    stride: int,
    start: int,
    stop: int,
    basis: Floats,
    solution: Floats,
    sums: Floats,
) -> None:
    """Write the sums for some points of one series, for which ``stride`` is 0, or of a table.

    A table is flattened. Its rows are ``stride`` apart, and its first columns fill the lanes.
    """
    x, y, w, power = points
    order = basis.shape[1]
    xs, terms = stack_array(TILE_PAIRS, np.float64), stack_array(TILE_PAIRS, np.float64)
    factors = stack_array(PAIRS, np.float64)
    tile, step = tile_vectors(order), 1 if stride else LANES
    zero = squares = splat(0.0, LANES)
    for k in range(order):
        store_pair(sums, k, (zero, zero))

    for first in range(start, stop, tile * step):
        vectors = min(tile, (stop - first + step - 1) // step)
        for v in range(vectors):
            i = first + v * step
            store(xs, v * LANES, splat(x[i], LANES) if stride else take(x, i, stop, basis[NODE, 0]))
        horner(xs, vectors, basis, solution, factors, terms)

        total = zero, zero
        for v in range(vectors):
            i = first + v * step
            if stride:
                ys, ws = take(y, i * stride, len(y), 0.0), splat(w[i] if power else 1.0, LANES)
            else:
                ys, ws = take(y, i, stop, 0.0), take_w(w, power, i, stop)
            fitted = load_pair(terms, v)
            high, low = exact_sum(ys, -fitted[0])
            term = residual = high, low - fitted[1]
            if power or i + step > stop:
                term = multiply(term, (ws, zero))
            if power == 2:
                term = multiply(term, (ws, zero))
            squares = multiply_add(term[0] + term[1], residual[0] + residual[1], squares)
            store_pair(terms, v, term)
            total = add(total, term)

        for k in range(order):
            add_to_pair(sums, k, total)
            total = zero, zero
            for v in range(vectors if k + 1 < order else 0):
                term = multiply(load_pair(terms, v), load_pair(factors, k * vectors + v))
                store_pair(terms, v, term)
                total = add(total, term)
    store_pair(sums, order, (squares, zero))


@kernel(inline=True)
def covariance_root(basis: Floats, system: Floats, origin: float) -> None:
    """Write each orthonormal polynomial's coefficients in powers of ``origin + x``, as a row.

    ``root.T @ root`` is the covariance of a fit's coefficients, for noise of unit variance.
    """
    order, inverse, root = basis.shape[1], system[INVERSE], system[ROOT]
    for row in range(order):
        for j in range(order):
            root[row, j] = 0.0
        for k in range(row, -1, -1):
            carry = inverse[row, k]
            for j in range(row - k + 1):
                scaled = root[row, j] * basis[SCALE, k]
                root[row, j] = carry - scaled * (origin + basis[NODE, k])
                carry = scaled


@kernel(inline=True)
def correct(
    basis: Floats,
    system: Floats,
    condition: float,
    origin: float,
    peak: Vector,
    active: Vector,
    sums: Floats,
    solution: Floats,
) -> Vector:
    """Improve the ``active`` lanes of a solution. Return those that need another pass."""
    order, inverse, root = basis.shape[1], system[INVERSE], system[ROOT]
    steps = stack_array(VECTORS, np.float64)
    powers = stack_array(PAIRS, np.float64)
    zero = gain = splat(0.0, LANES)
    for k in range(order):
        store(steps, k * LANES, zero)
        overlap = zero
        for j in range(k + 1):
            overlap = multiply_add(rounded(load_pair(sums, j)), inverse[k, j], overlap)
        gain = multiply_add(overlap, overlap, gain)
        for j in range(k + 1):
            store(steps, j * LANES, load(steps, j * LANES, LANES) + overlap * inverse[k, j])
    for k in range(order):
        step = where(active, load(steps, k * LANES, LANES), zero)
        add_to_pair(solution, k, (step, zero))
    squares = maximum(zero, load_pair(sums, order)[0] - gain)
    last = 3 * order * LANES
    store(solution, last, where(active, squares, load(solution, last, LANES)))

    # What error is left in the fitted values reaches each coefficient as noise in y would.
    error = sqrt(gain) * (condition * _ROUNDING)
    unsettled = gain > squares * _MOST_CANCELLATION
    expand(basis, origin, solution, powers)
    for j in range(order):
        coef = rounded(load_pair(powers, j))
        store(solution, (2 * order + j) * LANES, coef)
        reach = 0.0
        for k in range(j, order):
            reach += abs(root[k, j])
        unsettled |= error * reach > absolute(coef) * _COEF_TOLERANCE
    floor = peak * (sqrt(system[GRAM, 0, 0]) * _PAIR_ROUNDING)
    return active & ((unsettled & (error > floor)) | ~(error < np.inf))
