"""The fits of a table's columns, which share x and the weights. Each column takes a lane.

One read of a block of columns gives its normal equations in pairs. Those stand in for the passes of
refinement, unless the residuals are too small beside y to be found by subtraction.
"""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.double_double import add_lanes, add_to, multiply, multiply_then_add
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.normal_equations import (
    MAX_CONDITION,
    System,
    orthonormalise,
    solve,
)
from fastmemo.kernels.polynomial.points import BLOCK, LANES, Floats, Points, take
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
    lane_max,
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

MAX_LANE_ORDER = 15
"""The most coefficients, for which matrices of vectors still fit on a small stack."""

_PANEL = 2  # Blocks that are fetched together, since memory is faster in runs.
_RESOLVED = 1e-13  # The least share of y's squares that subtraction gives to full precision.


class Design(NamedTuple):
    """What the columns share. ``gram`` is the `System.gram` of all the points.

    ``products[entry, :, point]`` is a pair for the weight times two basis polynomials. The entries
    go down the columns of a lower triangle, and only its first is needed if no point is omitted.
    ``sums`` has a pair for each entry's sum, and ``peaks`` has its largest size.
    """

    basis: Basis
    gram: Floats
    origin: float
    products: Floats
    sums: Floats
    peaks: Floats


class Strip(NamedTuple):
    """Some columns: the flat ``points.y`` has one entry at ``row * down + column * across``.

    If the rows are not contiguous, ``copy`` is room for a copy of the columns in hand.
    """

    points: Points
    down: int
    across: int
    copy: Floats


class _Block(NamedTuple):
    """Some ``lanes`` of a strip, from its ``first`` column on."""

    strip: Strip
    first: int
    lanes: int


class _Totals(NamedTuple):
    """A block's weighted sums, in pairs: of y squared and times the basis, and of the products."""

    squares: Floats
    with_y: Floats
    gram: Floats


@kernel
def tabulate_design(points: Points, design: Design) -> None:
    """Write the products, whose rows are padded to whole vectors, and their sums and peaks."""
    basis, _, _, products, _, _ = design
    order, zero = len(basis.nodes), splat(0.0, LANES)
    values, sums = filled((order, 2), zero), filled(design.sums.shape, zero)
    peaks = filled(design.peaks.shape, zero)
    values[0, 0] = zero + 1
    for i in range(0, len(points.x), LANES):
        xs, _, ws = take(points, i, basis.nodes[0], 0.0)
        tabulate(xs, basis, values)
        entry = 0
        for j in range(order):
            weighted = values[j, 0], values[j, 1]
            for _ in range(max(points.power, 1)):
                weighted = multiply(weighted, (ws, zero))
            for k in range(j, order):
                high, low = multiply(weighted, (values[k, 0], values[k, 1]))
                add_to(sums, entry, (high, low))
                peaks[entry] = maximum(absolute(high), peaks[entry])
                if entry < len(products):
                    store(products[entry, 0], i, high)
                    store(products[entry, 1], i, low)
                entry += 1
    add_lanes(sums, design.sums)
    for entry in range(len(peaks)):
        design.peaks[entry] = lane_max(peaks[entry])


@kernel
def fit_columns(
    strip: Strip, design: Design, omit: bool, fits: Fits, start: int, stop: int
) -> None:
    """Fit a strip into the columns of ``fits`` from ``start`` to ``stop``.

    With ``omit``, a NaN drops its point, and each column gets its own inverse and count. A column
    fails if the points that it has left do not suit the shared basis.
    """
    order, width, zero = len(fits.powers), len(fits.rmse), splat(0.0, BLOCK)
    square, pairs = (order, order), (order, 2)
    system = System(filled(square, zero), filled(square, zero))
    solution = Solution(filled(pairs, zero), filled((order,), zero), filled(pairs, zero))
    totals = _Totals(filled((1, 2), zero), filled(pairs, zero), filled(design.sums.shape, zero))
    newton, terms, condition, complete = solution.newton, filled((RUN,), zero), zero, False
    values, right = filled(pairs, zero), filled((order,), zero)

    for column in range(start, stop, BLOCK):
        lanes = min(BLOCK, stop - column)
        block = _Block(strip, column - start, lanes)
        count = _read_block(block, design, terms, totals)
        gaps = omit and any_lane(count < len(strip.copy))
        if gaps or not complete:
            _sum_gram(block, design, gaps, terms, totals.gram, system.gram)
            condition, complete = orthonormalise(system, design.gram, order), not gaps

        usable = (condition < MAX_CONDITION) & (count >= (order if omit else len(strip.copy)))
        for k in range(order):
            right[k] = totals.with_y[k, 0]
        solve(system.inverse, right, solution.powers)
        for k in range(order):
            newton[k, 0], newton[k, 1] = where(usable, solution.powers[k], np.nan), zero
        data = block, totals, values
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
    if lanes == BLOCK:
        store(array, index, vector)
    else:
        store_partial(array, index, index + lanes, vector)


@kernel(inline=True)
def _row(block: _Block, i: int) -> Vector:
    (points, down, across, copy), first, lanes = block
    if across > 1:
        return load(copy, i * BLOCK, BLOCK)
    return load_padded(points.y, first + i * down, first + i * down + lanes, 0.0, BLOCK)


@kernel(glue=True)
def _read_block(block: _Block, design: Design, terms: Floats, totals: _Totals) -> Vector:
    """Write the totals that involve y, and count each column's points."""
    (points, down, across, copy), column, lanes = block
    rows, number, products = len(copy), column // BLOCK, design.products
    zero = peak = count = splat(0.0, BLOCK)
    _clear(totals.squares)
    _clear(totals.with_y)

    for first in range(0, rows, RUN):
        squares, last = (zero, zero), min(first + RUN, rows)
        for lane in range(copy.shape[1] if across > 1 else 0):
            for i in range(first, last):
                copy[i, lane] = points.y[np.uintp(i + (column + min(lane, lanes - 1)) * across)]
        for i in range(first, last):
            if across == 1:
                turn = number % _PANEL * rows + i
                later = (number // _PANEL + 1) * _PANEL + turn % _PANEL
                for end in (LANES, BLOCK):
                    prefetch(points.y, turn // _PANEL * down + later * BLOCK + end - 1)
            ys = _row(block, i)
            count = where(ys == ys, count + 1, count)
            terms[np.uintp(i - first)] = ys = where(ys == ys, ys, 0.0)
            peak, weighted = maximum(absolute(ys), peak), (ys, zero)
            if points.power:
                weighted = multiply(weighted, (products[0, 0, i], products[0, 1, i]))
            squares = multiply_then_add(weighted, (ys, zero), squares)
        add_to(totals.squares, 0, squares)
        _add_products(terms[: last - first], peak, design, first, totals.with_y)
    return count


@kernel(glue=True)
def _sum_gram(
    block: _Block, design: Design, gaps: bool, terms: Floats, pairs: Floats, gram: Floats
) -> None:
    """Write the Gram matrix of each column's own points, in pairs and in floats."""
    one, rows = splat(1.0, BLOCK), len(block.strip.copy)
    for k in range(len(pairs)):
        for half in range(2):
            pairs[k, half] = splat(0.0 if gaps else design.sums[k, half], BLOCK)
    for first in range(0, rows if gaps else 0, RUN):
        count = min(RUN, rows - first)
        for i in range(count):
            ys = _row(block, first + i)
            terms[i] = where(ys == ys, one, 0.0)
        _add_products(terms[:count], one, design, first, pairs)
    for k in range(len(gram)):
        for j in range(k + 1):
            gram[k, j] = pairs[_entry(k, j, len(gram)), 0]


@kernel(inline=True)
def _add_products(terms: Floats, peak: Vector, design: Design, first: int, sums: Floats) -> None:
    """Add a run of terms, times the products at their points, to each of ``sums``."""
    for k in range(len(sums)):
        highs, lows = design.products[k, 0, first:], design.products[k, 1, first:]
        # A sum that starts above all its terms finds each rounding error in two operations.
        high = start = peak * (2 * RUN * design.peaks[k])
        low = splat(0.0, BLOCK)
        for i in range(len(terms)):
            before, high = high, fma(terms[i], highs[i], high)
            low += fma(terms[i], lows[i], fma(terms[i], highs[i], before - high))
        add_to(sums, k, (high - start, low))


@kernel(inline=True)
def _entry(k: int, j: int, order: int) -> int:
    """The place of a Gram matrix's entry among the products."""
    return min(k, j) * (2 * order - 1 - min(k, j)) // 2 + max(k, j)


@kernel(inline=True)
def _clear(pairs: Floats) -> None:
    for k in range(len(pairs)):
        pairs[k, 0] = pairs[k, 1] = splat(0.0, BLOCK)


@kernel(glue=True)
def _project(data: tuple[_Block, _Totals, Floats], basis: Basis, solution: Solution) -> Vector:
    """`project` for a block: from its totals if they suffice, or else from its points."""
    block, totals, values = data
    points = block.strip.points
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

    total = splat(0.0, BLOCK)
    _clear(sums)
    for i in range(len(points.x)):
        ys, ws = _row(block, i), splat(points.w[i] if points.power else 1.0, BLOCK)
        tabulate(splat(points.x[i], BLOCK), basis, values)
        total += add_residuals(ys, ws, points.power, values, newton, sums)
        if i % RUN == RUN - 1:
            renormalise(sums)
    return total
