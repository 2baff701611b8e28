"""The fits of a table's columns, which share x and the weights. Each column takes a lane.

One read of a block of columns gives its normal equations in pairs. Those stand in for the passes of
refinement, unless the residuals are too small beside y to be found by subtraction.
"""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.double_double import add_to, multiply, multiply_then_add
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    System,
    orthonormalise,
    solve,
)
from fastmemo.kernels.polynomial.points import LANES, Floats, Points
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
    absolute,
    any_lane,
    fma,
    load,
    load_padded,
    maximum,
    splat,
    sqrt,
    store,
    store_partial,
    where,
)
from fastmemo.kernels.simd.prefetch import prefetch

MAX_LANE_ORDER = 21
"""The most coefficients, for which matrices of vectors still fit on a small stack."""

_PANEL = 4  # Blocks that are fetched together, since memory is faster in runs.
_RESOLVED = 1e-13  # The least share of y's squares that subtraction gives to full precision.


class Design(NamedTuple):
    """What the columns share. ``gram`` is the `System.gram` of all the points.

    ``values[point]`` holds a pair for each basis polynomial. ``products[point]`` holds one for the
    weight times each two of them, down the columns of a lower triangle, and then a spare.
    ``peaks`` are the largest sizes of those.
    """

    basis: Basis
    gram: Floats
    origin: float
    values: Floats
    products: Floats
    peaks: Floats


class Strip(NamedTuple):
    """Some columns: the flat ``points.y`` has one entry at ``row * down + column * across``.

    ``block`` is room for the `LANES` columns in hand.
    """

    points: Points
    down: int
    across: int
    block: Floats


class _Totals(NamedTuple):
    """A block's weighted sums, in pairs: of y squared and times the basis, and of the products."""

    squares: Floats
    with_y: Floats
    gram: Floats


@kernel
def tabulate_design(points: Points, design: Design) -> None:
    """Write the values and the products, and raise the peaks to those."""
    for i in range(len(points.x)):
        values, entry = design.values[i], 0
        values[0, 0], values[0, 1] = 1.0, 0.0
        tabulate(points.x[i], design.basis, values)
        for j in range(len(values)):
            weighted = values[j, 0], values[j, 1]
            for _ in range(points.power):
                weighted = multiply(weighted, (points.w[i], 0.0))
            for k in range(j, len(values)):
                high, low = multiply(weighted, (values[k, 0], values[k, 1]))
                design.products[i, entry, 0], design.products[i, entry, 1] = high, low
                design.peaks[entry] = max(design.peaks[entry], abs(high))
                entry += 1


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
    system = System(filled(square, zero), filled(square, zero))
    solution = Solution(filled(pairs, zero), filled((order,), zero), filled(pairs, zero))
    totals = _Totals(
        filled((1, 2), zero), filled((order + 1, 2), zero), filled((len(design.peaks), 2), zero)
    )
    newton, terms, condition, complete = solution.newton, filled((RUN,), zero), zero, False

    for column in range(start, stop, LANES):
        lanes = min(LANES, stop - column)
        count = _read_block(strip, design, (column - start) // LANES, lanes, terms, totals)
        gaps = any_lane(count < len(strip.block))
        if gaps or not complete:
            _sum_gram(strip.block, design, terms, totals.gram, system.gram)
            condition, complete = orthonormalise(system, design.gram, order), not gaps

        usable = (condition < MAX_CONDITION) & (count >= (order if omit else len(strip.block)))
        solve(system.inverse, totals.with_y[:, 0], solution.powers)
        for k in range(order):
            newton[k, 0], newton[k, 1] = where(usable, solution.powers[k], np.nan), zero
        data = strip, design, totals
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
def _read_block(
    strip: Strip, design: Design, number: int, lanes: int, terms: Floats, totals: _Totals
) -> Vector:
    """Fill the block, write the totals that involve y, and count each column's points."""
    (points, down, across, block), products = strip, design.products
    rows, offset = len(block), number * LANES * across
    zero = peak = count = splat(0.0, LANES)
    for lane in range(LANES if across > 1 else 0):
        for i in range(rows):
            block[i, lane] = points.y[np.uintp(offset + i + min(lane, lanes - 1) * across)]
    _clear(totals.squares)
    _clear(totals.with_y)

    for first in range(0, rows, RUN):
        squares = zero, zero
        for i in range(first, min(first + RUN, rows)):
            if across == 1:
                turn = number % _PANEL * rows + i
                later = (number // _PANEL + 1) * _PANEL + turn % _PANEL
                prefetch(points.y, turn // _PANEL * down + (later + 1) * LANES - 1)
                at = offset + i * down
                store(block, i * LANES, load_padded(points.y, at, at + lanes, 0.0, LANES))
            ys = load(block, i * LANES, LANES)
            count = where(ys == ys, count + 1, count)
            terms[np.uintp(i - first)] = ys = where(ys == ys, ys, 0.0)
            peak, weighted = maximum(absolute(ys), peak), (ys, zero)
            if points.power:
                weighted = multiply(weighted, (products[i, 0, 0], products[i, 0, 1]))
            squares = multiply_then_add(weighted, (ys, zero), squares)
        add_to(totals.squares, 0, squares)
        _add_products(terms, peak, design, first, totals.with_y)
    return count


@kernel(inline=True)
def _sum_gram(block: Floats, design: Design, terms: Floats, pairs: Floats, gram: Floats) -> None:
    """Write the Gram matrix of each column's own points, in pairs and in floats."""
    one = splat(1.0, LANES)
    _clear(pairs)
    for first in range(0, len(block), RUN):
        for i in range(min(RUN, len(block) - first)):
            ys = load(block, (first + i) * LANES, LANES)
            terms[i] = where(ys == ys, one, 0.0)
        _add_products(terms, one, design, first, pairs)
    for k in range(len(gram)):
        for j in range(k + 1):
            gram[k, j] = pairs[_entry(k, j, len(gram)), 0]


@kernel(inline=True)
def _add_products(terms: Floats, peak: Vector, design: Design, first: int, sums: Floats) -> None:
    """Add a run of terms, times the products at their points, to all but the last of ``sums``."""
    products = design.products[first : first + RUN]
    for k in range(0, len(sums) - 1, 2):  # Two at a time, so that their latencies overlap.
        # A sum that starts above all its terms finds each rounding error in two operations.
        starts = peak * (2 * RUN * design.peaks[k]), peak * (2 * RUN * design.peaks[k + 1])
        (a, b), a_low, b_low = starts, splat(0.0, LANES), splat(0.0, LANES)
        for i in range(len(products)):
            term, row, a_before, b_before = terms[i], products[i], a, b
            a, b = fma(term, row[k, 0], a), fma(term, row[k + 1, 0], b)
            a_low += fma(term, row[k, 1], fma(term, row[k, 0], a_before - a))
            b_low += fma(term, row[k + 1, 1], fma(term, row[k + 1, 0], b_before - b))
        add_to(sums, k, (a - starts[0], a_low))
        add_to(sums, k + 1, (b - starts[1], b_low))


@kernel(inline=True)
def _entry(k: int, j: int, order: int) -> int:
    """The place of a Gram matrix's entry among the products."""
    return min(k, j) * (2 * order - 1 - min(k, j)) // 2 + max(k, j)


@kernel(inline=True)
def _clear(pairs: Floats) -> None:
    for k in range(len(pairs)):
        pairs[k, 0] = pairs[k, 1] = splat(0.0, LANES)


@kernel(inline=True)
def _project(data: tuple[Strip, Design, _Totals], basis: Basis, solution: Solution) -> Vector:
    """`project` for a block: from its totals if they suffice, or else from its points."""
    (points, _, _, block), design, totals = data
    newton, _, sums = solution
    squares = totals.squares[0, 0], totals.squares[0, 1]
    for k in range(len(sums)):
        left = with_y = totals.with_y[k, 0], totals.with_y[k, 1]
        for j in range(len(sums)):
            entry = _entry(k, j, len(sums))
            product = totals.gram[entry, 0], totals.gram[entry, 1]
            left = multiply_then_add(product, (-newton[j, 0], -newton[j, 1]), left)
        sums[k, 0], sums[k, 1] = left
        fitted = with_y[0], with_y[1] + (left[0] + left[1])
        squares = multiply_then_add(fitted, (-newton[k, 0], -newton[k, 1]), squares)
    if not any_lane(squares[0] + squares[1] < totals.squares[0, 0] * _RESOLVED):
        return squares[0] + squares[1]

    total = splat(0.0, LANES)
    _clear(sums)
    for i in range(len(block)):
        ys, ws = load(block, i * LANES, LANES), splat(points.w[i] if points.power else 1.0, LANES)
        total += add_residuals(ys, ws, points.power, design.values[i], newton, sums)
        if i % RUN == RUN - 1:
            renormalise(sums)
    return total
