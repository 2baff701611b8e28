"""The fits of a table's columns, which share x and the weights. Each column takes a lane."""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    System,
    orthonormalise,
    solve,
)
from fastmemo.kernels.polynomial.points import LANES, Floats, Points, weight
from fastmemo.kernels.polynomial.refinement import (
    RUN,
    Solution,
    add_residuals,
    refine,
    renormalise,
    tabulate,
)
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.kernels.simd import (
    Vector,
    any_lane,
    load,
    load_padded,
    multiply_add,
    splat,
    sqrt,
    store,
    store_partial,
    where,
)
from fastmemo.kernels.simd.prefetch import prefetch

MAX_LANE_ORDER = 21
"""The most coefficients, for which matrices of vectors still fit on a small stack."""


class Design(NamedTuple):
    """What the columns share: ``values[point]`` holds a pair for each basis polynomial."""

    basis: Basis
    values: Floats
    origin: float


class Strip(NamedTuple):
    """Some columns: the flat ``points.y`` has one entry at ``row * down + column * across``.

    ``block`` is room for the `LANES` columns in hand, which are read from memory only once.
    """

    points: Points
    down: int
    across: int
    block: Floats


@kernel
def tabulate_design(x: Floats, design: Design) -> None:
    """Write `Design.values`."""
    for i in range(len(x)):
        design.values[i, 0, 0], design.values[i, 0, 1] = 1.0, 0.0
        tabulate(x[i], design.basis, design.values[i])


@kernel
def fit_columns(
    strip: Strip, design: Design, omit: bool, fits: Fits, start: int, stop: int
) -> None:
    """Fit a strip into the columns of ``fits`` from ``start`` to ``stop``.

    With ``omit``, a NaN drops its point, and each column gets its own inverse and count. A column
    fails if the points that it has left do not suit the shared basis.
    """
    order, width, zero = len(fits.powers), len(fits.rmse), splat(0.0, LANES)
    square, pairs = (order, order), (order, 2)
    whole = System(filled(square, zero), filled(square, zero))
    holed = System(filled(square, zero), filled(square, zero))
    solution = Solution(filled(pairs, zero), filled((order,), zero), filled(pairs, zero))
    right, newton = filled((order,), zero), solution.newton
    whole_count = whole_condition = zero

    for column in range(start, stop, LANES):
        offset, lanes = (column - start) * strip.across, min(LANES, stop - column)
        gaps = _read_block(strip, design.values, offset, lanes, right)
        system, count, condition = holed if gaps else whole, whole_count, whole_condition
        if gaps or count[0] == 0:
            count = _sum_block_gram(strip, design.values, system.gram)
            condition = orthonormalise(system, system.gram, order)
            if not gaps:
                whole_count, whole_condition = count, condition

        usable = (condition < MAX_CONDITION) & (count >= (order if omit else len(design.values)))
        solve(system.inverse, right, solution.powers)
        for k in range(order):
            newton[k, 0], newton[k, 1] = where(usable, solution.powers[k], np.nan), zero
        data = strip, design.values, offset + LANES * strip.across
        squares = refine(_project, data, design.basis, system, condition, design.origin, solution)

        store_partial(fits.rmse, column, stop, sqrt(squares / system.gram[0, 0]))
        for k in range(order):
            _put(fits.powers, k * width + column, lanes, solution.powers[k])
            for half in range(2):
                _put(fits.newton, (2 * k + half) * width + column, lanes, newton[k, half])
            for j in range(order if omit else 0):
                _put(fits.inverse, (k * order + j) * width + column, lanes, system.inverse[k, j])
        if omit:
            store_partial(fits.counts, column, stop, count)


@kernel(inline=True)
def _put(array: Floats, index: int, lanes: int, vector: Vector) -> None:
    if lanes == LANES:
        store(array, index, vector)
    else:
        store_partial(array, index, index + lanes, vector)


@kernel(inline=True)
def _read_block(strip: Strip, values: Floats, offset: int, lanes: int, right: Floats) -> bool:
    """Fill the block, write its normal equations' right sides, and return whether it has a NaN."""
    points, down, across, block = strip
    for lane in range(LANES if across > 1 else 0):
        for i in range(len(values)):
            block[i, lane] = points.y[np.uintp(offset + i + min(lane, lanes - 1) * across)]
    total = splat(0.0, LANES)
    for k in range(len(right)):
        right[k] = total
    for i in range(len(values)):
        if across == 1:
            first = offset + i * down
            store(block, i * LANES, load_padded(points.y, first, first + lanes, 0.0, LANES))
        ys = load(block, i * LANES, LANES)
        total += ys
        ys = where(ys == ys, ys, 0.0) * weight(points, i)
        for k in range(len(right)):
            right[k] = multiply_add(ys, values[i, k, 0], right[k])
    return any_lane(total != total)


@kernel(inline=True)
def _sum_block_gram(strip: Strip, values: Floats, gram: Floats) -> Vector:
    """Write the Gram matrix of each column's own points, and return their number."""
    count = zero = splat(0.0, LANES)
    for k in range(len(gram)):
        for j in range(k + 1):
            gram[k, j] = zero
    for i in range(len(values)):
        ys = load(strip.block, i * LANES, LANES)
        present = where(ys == ys, 1.0, zero)
        count += present
        present *= weight(strip.points, i)
        for k in range(len(gram)):
            term = present * values[i, k, 0]
            for j in range(k + 1):
                gram[k, j] = multiply_add(term, values[i, j, 0], gram[k, j])
    return count


@kernel(inline=True)
def _project(data: tuple[Strip, Floats, int], basis: Basis, solution: Solution) -> Vector:
    """`project` for a block. Meanwhile the next one, at the given offset, comes from memory."""
    (points, down, across, block), values, upcoming = data
    newton, _, sums = solution
    squares = zero = splat(0.0, LANES)
    for k in range(len(sums)):
        sums[k, 0] = sums[k, 1] = zero
    for i in range(len(values)):
        prefetch(points.y, upcoming + (i * down + LANES - 1 if across == 1 else i * LANES))
        ys, ws = load(block, i * LANES, LANES), splat(points.w[i] if points.power else 1.0, LANES)
        squares += add_residuals(ys, ws, points.power, values[i], newton, sums)
        if i % RUN == RUN - 1:
            renormalise(sums)
    return squares
