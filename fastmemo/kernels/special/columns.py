"""The sweep for slices that lie side by side, with one lane for each."""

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

_SHORT_STEP = 128


@kernel
def sweep_columns(
    x: Array,
    weights: Array | None,
    beta: float | None,
    steps: int,
    out: Array,
    summary: Array,
    length: int,
    inner: int,
    left: int,
    right: int,
) -> None:
    """Take ``steps`` on the middle axis of ``x.reshape(-1, length, inner)[:, :, left:right]``."""
    scale = split_beta(beta, x)
    tile = simd.stack_array(TILE_SIZE, x.dtype)
    peaks, normalisers = tile[PEAK:], tile[NORMALISER:]
    first = 0
    for matrix in range(0, len(x), length * inner):
        for column in range(left, right, TILE):
            count = min(TILE, right - column)
            starts = range(matrix + column, matrix + length * inner, inner)
            if steps & LOAD_SUMMARY:
                load_tile(summary, first, count, tile)
            if steps & FIND_PEAKS:
                _find_peaks(x, weights, scale, starts, count, peaks)
            if steps & ADD_TERMS:
                _add_terms(x, weights, scale, starts, count, tile, steps & KEEP_TERMS, out)
            conclude_tile(tile, first, count, scale, steps, out, summary)
            if steps & WRITE_SOFTMAX:
                for start in starts:
                    write_softmax(start, start + count, normalisers, out)
            if steps & WRITE_LOG_SOFTMAX:
                for start in starts:
                    write_log_softmax(x, scale, start, start + count, peaks, normalisers, out)
            first += count


@kernel(inline=True)
def _find_peaks(
    x: Array, weights: Array | None, scale: Scale, starts: range, count: int, peaks: Array
) -> None:
    """Find each column's best score. NaN is passed over, and spoils the sum later."""
    lanes = line_lanes(x)

    def raise_peaks(upper: int, lower: int, i: int, stop: int) -> None:
        peak = simd.load(peaks, i, lanes)
        peak = simd.maximum(scores(x, weights, scale, upper + i, upper + stop), peak)
        peak = simd.maximum(scores(x, weights, scale, lower + i, lower + stop), peak)
        simd.store(peaks, i, peak)

    for i in range(0, count, lanes):
        simd.store(peaks, i, simd.splat(x.dtype.type(-np.inf), lanes))
    ragged = count & -lanes
    # Two rows go at once. With one, LLVM would emit a masked store, which can be ten times slower.
    for upper in range(starts.start, starts.stop, 2 * starts.step):
        lower = upper + starts.step if upper + starts.step < starts.stop else upper
        for i in range(0, ragged, lanes):
            raise_peaks(upper, lower, i, i + lanes)
        if ragged < count:
            raise_peaks(upper, lower, ragged, count)


@kernel(inline=True)
def _add_terms(
    x: Array,
    weights: Array | None,
    scale: Scale,
    starts: range,
    count: int,
    tile: Array,
    keep: int,
    out: Array,
) -> None:
    """Sum the whole and the fractional parts of each column's terms, into the tile."""
    lanes = line_lanes(x)
    zeros = simd.splat(x.dtype.type(0), lanes)
    excess = simd.stack_array(TILE_SIZE, x.dtype)  # Kahan's, laid out like the tile.

    def accumulate(at: int, term: simd.Vector, is_first: bool) -> None:
        total, error = term, zeros
        if not is_first:
            total, error = simd.load(tile, at, lanes), simd.load(excess, at, lanes)
            total, error = add_compensated(total, error, term)
        simd.store(tile, at, total)
        simd.store(excess, at, error)

    step, length = starts.step, len(starts)
    # Short rows are fetched a batch ahead, and long ones a few lines along.
    ahead = PLAIN_TERMS * step if step <= _SHORT_STEP else 4 * lanes
    for row in range(0, length, PLAIN_TERMS):
        start, rows = starts.start + row * step, min(PLAIN_TERMS, length - row)
        for i in range(0, count, lanes):
            batch = (start + i, step, rows if i + lanes <= count else 0, rows, count - i)
            peak = simd.load(tile, PEAK + i, lanes)
            sums = add_terms(x, weights, scale, batch, ahead, peak, keep, out)
            accumulate(WHOLE + i, sums[0], row == 0)
            accumulate(FRACTION + i, sums[1], row == 0)
