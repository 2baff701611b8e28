"""A tile of ``count`` slices that are runs of memory, one after another.

All rows take each step together, so that none waits on its own last step. A NaN may or may not
become its row's peak, and spoils the sum either way.
"""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.special.quads import line_lanes, line_maxima, line_sums, lines, quad
from fastmemo.kernels.special.summaries import Summary, peak_line
from fastmemo.kernels.special.terms import (
    PLAIN_TERMS,
    Sums,
    Tile,
    add_compensated,
    add_terms,
    no_sums,
    scores,
    settled,
    split,
    terms,
)
from fastmemo.kernels.special.variants import if_given


@kernel(inner=True)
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

    for row in range(count):
        at, stop = row * length, (row + 1) * length
        peak = peak_line(summary, row)
        last = stop - step if abs(peak[0]) < np.inf else -1
        (whole, fraction), excess = no_sums(tile, zeros), zeros
        while at <= last:
            rest, end = zeros, min(at + (PLAIN_TERMS - 1) * step, last)
            while at <= end:
                whole, rest = _add_along(tile, at, stop, True, peak, (whole, rest))
                at += step
            fraction, excess = add_compensated(fraction, excess, rest)
        while at < stop:
            whole, fraction = _add_along(tile, at, stop, False, peak, (whole, fraction))
            at += step
        whole, fraction = settled(tile, whole, fraction)
        summary.wholes[np.uintp(row)] = simd.lane_sum(whole)
        summary.fractions[np.uintp(row)] = simd.lane_sum(fraction)


@kernel(inline=True)
def _add_along(tile: Tile, at: int, stop: int, is_full: bool, peak: Vector, sums: Sums) -> Sums:
    """Add a quad of one row's terms to a single line of sums."""
    lanes, (whole, fraction) = line_lanes(tile.x), sums
    place, peaks = (at, lanes, stop - at, lanes), quad(peak, peak, peak, peak)
    term, lead = terms(tile, place, is_full, peaks, 16 * lanes)
    (a, b, c, d), leads = lines(term), lines(lead)
    if if_given(tile.kept, True, False):  # Only a logarithm needs tiny terms beside a 1.
        whole, rest = split(tile, whole, (a + b) + (c + d), (a + b) + (c + d))
        return whole, fraction + rest
    whole, a = split(tile, whole, a, leads[0])
    whole, b = split(tile, whole, b, leads[1])
    whole, c = split(tile, whole, c, leads[2])
    whole, d = split(tile, whole, d, leads[3])
    return whole, fraction + ((a + b) + (c + d))


@kernel(inner=True)
def summarise_short_rows(tile: Tile, summary: Summary) -> None:
    """Summarise rows of up to `PLAIN_TERMS` lines, four abreast. An odd one takes all places."""
    x, (count, length, _) = tile.x, tile.shape
    lanes = line_lanes(x)
    zeros = simd.splat(x.dtype.type(0), lanes)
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

    row = 0
    while row < count:
        apart = int(row + 4 <= count)
        at, stop, gap = row * length, (row + 1) * length, apart * length
        a, b = peak_line(summary, row), peak_line(summary, row + apart)
        best = quad(a, b, peak_line(summary, row + 2 * apart), peak_line(summary, row + 3 * apart))
        last = -1 if simd.any_lane(simd.absolute(best) == np.inf) else stop - lanes
        sums = no_sums(tile, quad(zeros, zeros, zeros, zeros))
        while at <= last:
            sums = add_terms(tile, (at, gap, 0, 0), True, best, 4 * gap, sums)
            at += lanes
        while at < stop:
            sums = add_terms(tile, (at, gap, stop - at, 0), False, best, 4 * gap, sums)
            at += lanes
        sums = settled(tile, sums[0], sums[1])
        simd.store(summary.wholes, row, line_sums(sums[0]))
        simd.store(summary.fractions, row, line_sums(sums[1]))
        row += 1 + 3 * apart
