"""A tile of ``count`` slices that are runs of memory, one after another.

All rows take each step together, so that none waits on its own last step. A NaN may or may not
become its row's peak, and spoils the sum either way.
"""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.special.quads import line_lanes, line_maxima, line_sums, lines, quad
from fastmemo.kernels.special.summaries import Summary
from fastmemo.kernels.special.terms import (
    PLAIN_TERMS,
    Sums,
    Tile,
    add_compensated,
    rounder,
    scores,
    split,
    terms,
)
from fastmemo.kernels.special.variants import if_given


@kernel
def summarise_rows(tile: Tile, summary: Summary) -> None:
    """Summarise each row, with quads along it."""
    x, (count, length, _) = tile.x, tile.shape
    lanes = line_lanes(x)
    step, zeros = 4 * lanes, simd.splat(x.dtype.type(0), lanes)
    for row in range(count):
        at, stop = row * length, (row + 1) * length
        best = scores(tile, (max(stop - step, at), lanes, length, lanes), False)
        while at + step < stop:
            best = simd.maximum(scores(tile, (at, lanes, 0, 0), True), best)
            at += step
        summary.peaks[np.uintp(row)] = simd.lane_max(best)

    def add(at: int, stop: int, is_full: bool, peak: Vector, whole: Vector, rest: Vector) -> Sums:
        place = at, lanes, stop - at, lanes
        term, lead = terms(tile, place, is_full, quad(peak, peak, peak, peak), 4 * step)
        (a, b, c, d), leads = lines(term), lines(lead)
        if if_given(tile.kept, True, False):  # Only a logarithm needs tiny terms beside a 1.
            whole, more = split(whole, (a + b) + (c + d), (a + b) + (c + d))
            return whole, rest + more
        whole, a = split(whole, a, leads[0])
        whole, b = split(whole, b, leads[1])
        whole, c = split(whole, c, leads[2])
        whole, d = split(whole, d, leads[3])
        return whole, rest + ((a + b) + (c + d))

    for row in range(count):
        at, stop = row * length, (row + 1) * length
        peak = simd.splat(summary.peaks[np.uintp(row)], lanes)
        last = stop - step if abs(peak[0]) < np.inf else -1
        whole, fraction, excess = zeros + rounder(tile), zeros, zeros
        while at <= last:
            rest, end = zeros, min(at + (PLAIN_TERMS - 1) * step, last)
            while at <= end:
                whole, rest = add(at, stop, True, peak, whole, rest)
                at += step
            fraction, excess = add_compensated(fraction, excess, rest)
        while at < stop:
            whole, fraction = add(at, stop, False, peak, whole, fraction)
            at += step
        summary.wholes[np.uintp(row)] = simd.lane_sum(whole - rounder(tile))
        summary.fractions[np.uintp(row)] = simd.lane_sum(fraction)


@kernel
def summarise_short_rows(tile: Tile, summary: Summary) -> None:
    """Summarise rows of up to `PLAIN_TERMS` lines, four abreast. An odd one takes all places."""
    x, (count, length, _) = tile.x, tile.shape
    lanes = line_lanes(x)
    zeros = simd.splat(x.dtype.type(0), lanes)
    zeros4 = quad(zeros, zeros, zeros, zeros)
    row = 0
    while row < count:
        apart = int(row + 4 <= count)
        at, stop, gap = row * length, (row + 1) * length, apart * length
        best = scores(tile, (max(stop - lanes, at), gap, length, 0), False)
        while at + lanes < stop:
            best = simd.maximum(scores(tile, (at, gap, 0, 0), True), best)
            at += lanes
        simd.store(summary.peaks, row, line_maxima(best))
        row += 1 + 3 * apart

    def peak(row: int) -> Vector:
        return simd.splat(summary.peaks[np.uintp(row)], lanes)

    def add(at: int, stop: int, gap: int, is_full: bool, best: Vector, sums: Sums) -> Sums:
        term, lead = terms(tile, (at, gap, stop - at, 0), is_full, best, 4 * gap)
        whole, rest = split(sums[0], term, lead)
        return whole, sums[1] + rest

    row = 0
    while row < count:
        apart = int(row + 4 <= count)
        at, stop, gap = row * length, (row + 1) * length, apart * length
        best = quad(peak(row), peak(row + apart), peak(row + 2 * apart), peak(row + 3 * apart))
        last = -1 if simd.any_lane(simd.absolute(best) == np.inf) else stop - lanes
        sums = zeros4 + rounder(tile), zeros4
        while at <= last:
            sums = add(at, stop, gap, True, best, sums)
            at += lanes
        while at < stop:
            sums = add(at, stop, gap, False, best, sums)
            at += lanes
        simd.store(summary.wholes, row, line_sums(sums[0] - rounder(tile)))
        simd.store(summary.fractions, row, line_sums(sums[1]))
        row += 1 + 3 * apart
