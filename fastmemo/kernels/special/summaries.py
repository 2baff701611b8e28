"""From the summaries of slices to their results.

A sweep works on a tile of up to `TILE` slices at a time, and holds their summaries in a flat array
with one row of `TILE` for each field. Outside a sweep, a summary array has shape (slices, 3).
"""

import math

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd.logarithm import log_of_sum
from fastmemo.kernels.special import (
    SAVE_SUMMARY,
    WRITE_LOG_SOFTMAX,
    WRITE_LOGSUMEXP,
    WRITE_SOFTMAX,
)
from fastmemo.kernels.special.runs import (
    Array,
    Scale,
    add_compensated,
    exponents,
    split_beta,
    weight_limit,
    write,
)
from fastmemo.kernels.special.variants import line_lanes

TILE = 1024
PEAK, WHOLE, FRACTION, NORMALISER = range(0, 4 * TILE, TILE)
TILE_SIZE = 4 * TILE


@kernel(inline=True)
def load_tile(summary: Array, first: int, count: int, tile: Array) -> None:
    """Copy the summaries of ``count`` slices, from ``first`` on, into a tile."""
    for field in range(3):
        for i in range(count):
            tile[np.uintp(field * TILE + i)] = summary[np.uintp(first + i), field]


@kernel(inline=True)
def conclude_tile(
    tile: Array, first: int, count: int, scale: Scale, steps: int, out: Array, summary: Array
) -> None:
    """Write what ``steps`` asks for each slice, or leave its normaliser in the tile."""
    lanes = line_lanes(tile)
    for i in range(0, count, lanes):
        peak, whole, fraction = _fields(tile, i)
        # Infinities cannot share the probability, and a slice of -inf has none to share.
        undefined = (peak == -np.inf) | ((peak == np.inf) & (whole > 1))
        if steps & WRITE_SOFTMAX:
            simd.store(tile, NORMALISER + i, simd.where(undefined, np.nan, 1 / (whole + fraction)))
        elif steps & (WRITE_LOG_SOFTMAX | WRITE_LOGSUMEXP):
            log_sum = log_of_sum(whole, fraction)
            if steps & WRITE_LOG_SOFTMAX:
                simd.store(tile, NORMALISER + i, simd.where(undefined, np.nan, log_sum))
            else:
                write(out, first + i, first + count, _restore_peak(log_sum, peak, scale))
    if steps & SAVE_SUMMARY:
        for field in range(3):
            for i in range(count):
                summary[np.uintp(first + i), field] = tile[np.uintp(field * TILE + i)]


@kernel(inline=True)
def _fields(tile: Array, i: int) -> tuple[simd.Vector, simd.Vector, simd.Vector]:
    lanes = line_lanes(tile)
    whole, fraction = simd.load(tile, WHOLE + i, lanes), simd.load(tile, FRACTION + i, lanes)
    return simd.load(tile, PEAK + i, lanes), whole, fraction


@kernel(inline=True)
def _restore_peak(log_sum: simd.Vector, peak: simd.Vector, scale: Scale) -> simd.Vector:
    return peak + log_sum if scale is None else simd.multiply_add(peak, scale[1], log_sum)


@kernel
def merge_summaries(pieces: Array, beta: float | None) -> None:
    """Give each piece, in an array of shape (pieces, slices, 3), the summary of its whole slice."""
    scale = split_beta(beta, pieces)
    for i in range(pieces.shape[1]):
        peak = -np.inf
        for piece in pieces:
            peak = max(peak, piece[i, 0])
        whole = whole_excess = fraction = fraction_excess = 0.0
        for piece in pieces:
            if piece[i, 0] == peak:
                whole, whole_excess = add_compensated(whole, whole_excess, np.float64(piece[i, 1]))
                part = np.float64(piece[i, 2])
            elif piece[i, 1] == piece[i, 2] == 0:
                continue
            else:
                shrink = math.exp(exponents(np.float64(piece[i, 0]), peak, scale))
                part = shrink * piece[i, 1] + shrink * piece[i, 2]
            fraction, fraction_excess = add_compensated(fraction, fraction_excess, part)
        for piece in pieces:
            piece[i, 0], piece[i, 1], piece[i, 2] = peak, whole, fraction


@kernel
def signed_logs(summary: Array, beta: float | None, out: Array, signs: Array) -> None:
    """Write the log of each sum's magnitude, and its sign.

    The log is NaN where weights made the sum so small that terms lost to underflow could matter.
    """
    scale, lanes = split_beta(beta, out), line_lanes(out)
    tile = simd.stack_array(TILE_SIZE, out.dtype)
    ones = simd.splat(out.dtype.type(1), lanes)
    for first in range(0, len(out), TILE):
        count = min(TILE, len(out) - first)
        load_tile(summary, first, count, tile)
        for i in range(0, count, lanes):
            peak, whole, fraction = _fields(tile, i)
            sign = simd.where(whole + fraction < 0, -ones, ones)
            log_sum = log_of_sum(sign * whole, sign * fraction)
            is_sound = sign * (whole + fraction) > 1 / weight_limit(out)
            result = simd.where(is_sound, _restore_peak(log_sum, peak, scale), np.nan)
            write(out, first + i, len(out), result)
            write(signs, first + i, len(out), sign)
