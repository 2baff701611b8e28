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
    Tile,
    add_compensated,
    add_terms,
    no_sums,
    scores,
    settled,
)


@kernel(inner=True)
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

    whole_excess = simd.stack_array(MAX_SLICES, x.dtype)
    fraction_excess = simd.stack_array(MAX_SLICES, x.dtype)
    top = 0
    while top < end:
        for i in range(0, count, width):
            at, stop = top + i, min(top + band, end)
            peak, sums = simd.load(summary.peaks, i, width), no_sums(tile, zeros)
            ahead = width if i + width < count else band - i
            if i + width <= count and not simd.any_lane(simd.absolute(peak) == np.inf):
                while at < stop:
                    sums = add_terms(tile, (at, lanes, 0, 0), True, peak, ahead, sums)
                    at += step
            while at < stop:
                sums = add_terms(tile, (at, lanes, count - i, lanes), False, peak, ahead, sums)
                at += step
            whole, fraction = settled(tile, sums[0], sums[1])
            _accumulate(summary.wholes, whole_excess, i, whole, top > 0, top + band < end)
            _accumulate(summary.fractions, fraction_excess, i, fraction, top > 0, top + band < end)
        top += band


@kernel(inline=True)
def _accumulate(
    totals: Array, excess: Array, i: int, term: Vector, has_begun: bool, goes_on: bool
) -> None:
    """Add a band's sums to the compensated ``totals``."""
    width = quad_lanes(totals)
    error = simd.splat(totals.dtype.type(0), width)
    if has_begun:
        total, error = simd.load(totals, i, width), simd.load(excess, i, width)
        term, error = add_compensated(total, error, term)
    simd.store(totals, i, term)
    if goes_on:
        simd.store(excess, i, error)
