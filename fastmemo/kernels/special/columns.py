"""A tile whose slices lie side by side, with one lane for each."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.special.quads import line_lanes, quad_lanes
from fastmemo.kernels.special.summaries import MAX_SLICES, Summary
from fastmemo.kernels.special.terms import (
    PLAIN_TERMS,
    Array,
    Sums,
    Tile,
    add_compensated,
    rounder,
    scores,
    split,
    terms,
)


@kernel
def summarise_columns(tile: Tile, summary: Summary) -> None:
    """Summarise ``count`` columns, going down a band of `PLAIN_TERMS` rows at a time."""
    x, (count, length, step) = tile.x, tile.shape
    lanes, width, band = line_lanes(x), quad_lanes(x), PLAIN_TERMS * step
    zeros, end = simd.splat(x.dtype.type(0), width), length * step
    top = 0
    while top < end:  # NaN is passed over here, and spoils the sum later.
        for i in range(0, count, width):
            at, stop = top + i, min(top + band, end)
            peak = simd.load(summary.peaks, i, width) if top else zeros - np.inf
            while at < stop and i + width <= count:
                peak = simd.maximum(scores(tile, (at, lanes, 0, 0), True), peak)
                at += step
            while at < stop:
                place = at, lanes, count - i, lanes
                peak = simd.maximum(scores(tile, place, False), peak)
                at += step
            simd.store(summary.peaks, i, peak)
        top += band

    def add(at: int, ahead: int, columns: int, is_full: bool, peak: Vector, sums: Sums) -> Sums:
        term, lead = terms(tile, (at, lanes, columns, lanes), is_full, peak, ahead)
        whole, rest = split(sums[0], term, lead)
        return whole, sums[1] + rest

    def accumulate(totals: Array, excess: Array, i: int, term: Vector, top: int) -> None:
        error = zeros
        if top:
            total, error = simd.load(totals, i, width), simd.load(excess, i, width)
            term, error = add_compensated(total, error, term)
        simd.store(totals, i, term)
        if top + band < end:
            simd.store(excess, i, error)

    whole_excess = simd.stack_array(MAX_SLICES, x.dtype)
    fraction_excess = simd.stack_array(MAX_SLICES, x.dtype)
    top = 0
    while top < end:
        for i in range(0, count, width):
            at, stop = top + i, min(top + band, end)
            peak, sums = simd.load(summary.peaks, i, width), (zeros + rounder(tile), zeros)
            ahead = width if i + width < count else band - i
            if i + width <= count and not simd.any_lane(simd.absolute(peak) == np.inf):
                while at < stop:
                    sums = add(at, ahead, 0, True, peak, sums)
                    at += step
            while at < stop:
                sums = add(at, ahead, count - i, False, peak, sums)
                at += step
            accumulate(summary.wholes, whole_excess, i, sums[0] - rounder(tile), top)
            accumulate(summary.fractions, fraction_excess, i, sums[1], top)
        top += band
