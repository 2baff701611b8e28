"""The sweep for slices that are runs of memory, long enough for vectors to lie along them."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special import (
    ADD_TERMS,
    FIND_PEAKS,
    KEEP_TERMS,
    LOAD_SUMMARY,
    WRITE_LOG_SOFTMAX,
    WRITE_SOFTMAX,
)
from fastmemo.kernels.special.runs import (
    PLAIN_TERMS,
    Array,
    Scale,
    add_compensated,
    add_terms,
    scores,
    split_beta,
    write_log_softmax,
    write_softmax,
)
from fastmemo.kernels.special.summaries import (
    FRACTION,
    NORMALISER,
    PEAK,
    TILE,
    TILE_SIZE,
    WHOLE,
    conclude_tile,
    load_tile,
)
from fastmemo.kernels.special.variants import line_lanes

_TILE_ENTRIES = 2048
"""Rows take each step together, so that none waits on its own last step. This many fit the L1."""


@kernel
def sweep_rows(
    x: Array,
    weights: Array | None,
    beta: float | None,
    steps: int,
    out: Array,
    summary: Array,
    length: int,
) -> None:
    """Take ``steps`` on each run of ``length`` entries of the flat array ``x``."""
    scale, lanes = split_beta(beta, x), line_lanes(x)
    tile = simd.stack_array(TILE_SIZE, x.dtype)
    rows = len(x) // length
    tile_rows = min(max(_TILE_ENTRIES // length, 1), TILE)
    for first in range(0, rows, tile_rows):
        count = min(tile_rows, rows - first)
        if steps & LOAD_SUMMARY:
            load_tile(summary, first, count, tile)
        if steps & FIND_PEAKS:
            for i in range(count):
                start = (first + i) * length
                tile[PEAK + i] = _find_peak(x, weights, scale, start, start + length)
        if steps & ADD_TERMS:
            for i in range(count):
                start, peak = (first + i) * length, simd.splat(tile[PEAK + i], lanes)
                tile[WHOLE + i], tile[FRACTION + i] = _add_terms(
                    x, weights, scale, start, start + length, peak, steps & KEEP_TERMS, out
                )
        conclude_tile(tile, first, count, scale, steps, out, summary)
        if steps & (WRITE_SOFTMAX | WRITE_LOG_SOFTMAX):
            for i in range(count):
                start, peak = (first + i) * length, simd.splat(tile[PEAK + i], lanes)
                normaliser = simd.splat(tile[NORMALISER + i], lanes)
                if steps & WRITE_SOFTMAX:
                    write_softmax(start, start + length, normaliser, out)
                else:
                    write_log_softmax(x, scale, start, start + length, peak, normaliser, out)


@kernel(inline=True)
def _find_peak(x: Array, weights: Array | None, scale: Scale, at: int, stop: int) -> float:
    """Return a row's best score. NaN is passed over, and spoils the sum later."""
    lanes = line_lanes(x)
    even = odd = simd.splat(x.dtype.type(-np.inf), lanes)
    while at + 2 * lanes <= stop:
        even = simd.maximum(scores(x, weights, scale, at, at + lanes), even)
        odd = simd.maximum(scores(x, weights, scale, at + lanes, at + 2 * lanes), odd)
        at += 2 * lanes
    while at < stop:
        even = simd.maximum(scores(x, weights, scale, at, stop), even)
        at += lanes
    return simd.lane_max(simd.maximum(even, odd))


@kernel(inline=True)
def _add_terms(
    x: Array,
    weights: Array | None,
    scale: Scale,
    row_start: int,
    row_stop: int,
    peak: simd.Vector,
    keep: int,
    out: Array,
) -> tuple[float, float]:
    """Return the sums of the whole and the fractional parts of a row's terms."""
    lanes = line_lanes(x)
    zeros = simd.splat(x.dtype.type(0), lanes)
    # The next tile of rows is fetched, unless it would push this one out of the cache.
    length = row_stop - row_start
    ahead = max(length, _TILE_ENTRIES) if length <= 4 * _TILE_ENTRIES else _TILE_ENTRIES // 4
    whole = whole_excess = fraction = fraction_excess = zeros
    for start in range(row_start, row_stop, PLAIN_TERMS * lanes):
        full, width = divmod(min(row_stop - start, PLAIN_TERMS * lanes), lanes)
        batch = (start, lanes, full, full + (width > 0), width)
        sums = add_terms(x, weights, scale, batch, ahead, peak, keep, out)
        if start == row_start:
            whole, fraction = sums
        else:
            whole, whole_excess = add_compensated(whole, whole_excess, sums[0])
            fraction, fraction_excess = add_compensated(fraction, fraction_excess, sums[1])
    return simd.lane_sum(whole), simd.lane_sum(fraction)
