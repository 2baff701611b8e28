"""From the summaries of a tile's slices to their results."""

from typing import Any, NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.logarithm import log_of_sum
from fastmemo.kernels.special.quads import line_lanes
from fastmemo.kernels.special.terms import (
    Array,
    Scale,
    Tile,
    add_compensated,
    exponents,
    factors,
    weight_limit,
    write,
)
from fastmemo.kernels.special.variants import if_given

MAX_SLICES = 1024
"""The most that a tile has."""


class Summary(NamedTuple):
    """Each array has room for a whole number of cache lines."""

    peaks: Array
    wholes: Array
    fractions: Array


@kernel(inline=True)
def as_summary(memory: Array) -> Summary:
    """Divide a flat array among the fields."""
    third = len(memory) // 3
    return Summary(memory[:third], memory[third : 2 * third], memory[2 * third :])


@kernel(inline=True)
def peak_line(summary: Summary, row: int) -> Vector:
    """A row's peak in every lane."""
    return simd.splat(summary.peaks[np.uintp(row)], line_lanes(summary.peaks))


@kernel(inline=True)
def _fields(summary: Summary, i: int) -> tuple[Vector, Vector, Vector]:
    lanes = line_lanes(summary.peaks)
    whole, fraction = simd.load(summary.wholes, i, lanes), simd.load(summary.fractions, i, lanes)
    return simd.load(summary.peaks, i, lanes), whole, fraction


@kernel(inner=True)
def merge_pieces(pieces: Array, count: int, scale: Scale) -> None:
    """Turn the first row of ``pieces`` into the summary of all rows, for ``count`` slices."""
    lanes, merged = line_lanes(pieces), as_summary(pieces[0])
    for i in range(0, count, lanes):
        best = simd.load(merged.peaks, i, lanes)
        for piece in range(len(pieces)):
            best = simd.maximum(_fields(as_summary(pieces[piece]), i)[0], best)
        # float64 keeps these steps from adding to the error of float32.
        top = simd.convert(best, np.float64)
        whole = whole_excess = fraction = fraction_excess = simd.splat(0.0, lanes)
        for piece in range(len(pieces)):
            fields = _fields(as_summary(pieces[piece]), i)
            peak, ones = simd.convert(fields[0], np.float64), simd.convert(fields[1], np.float64)
            rest = simd.convert(fields[2], np.float64) + simd.where(peak == top, 0.0, ones)
            rest *= exp(exponents(peak, top, scale))
            ones = simd.where(peak == top, ones, 0.0)
            whole, whole_excess = add_compensated(whole, whole_excess, ones)
            fraction, fraction_excess = add_compensated(fraction, fraction_excess, rest)
        simd.store(merged.peaks, i, best)
        simd.store(merged.wholes, i, simd.convert(whole, pieces.dtype))
        simd.store(merged.fractions, i, simd.convert(fraction, pieces.dtype))


@kernel(inner=True)
def write_logs(
    summary: Summary, first: int, count: int, scale: Scale, logs: Array, signs: Array | None
) -> None:
    """Write the log of each sum's magnitude, from ``first`` on. Weighted sums have ``signs``.

    The log is NaN where weights made the sum so small that terms lost to underflow could matter.
    """
    lanes, factor = line_lanes(logs), factors(scale)[1]
    for i in range(0, count, lanes):
        peak, whole, fraction = _fields(summary, i)
        if signs is not None:
            sign = simd.where(whole + fraction < 0, -1, simd.splat(logs.dtype.type(1), lanes))
            write(signs, first + i, first + count, sign)
            whole, fraction = sign * whole, sign * fraction
            whole = simd.where(whole + fraction > 1 / weight_limit(logs), whole, np.nan)
        log = simd.multiply_add(peak, factor, log_of_sum(whole, fraction))
        write(logs, first + i, first + count, log)


@kernel(inline=True)
def normaliser_of(peak: Vector, whole: Vector, fraction: Vector, takes_logs: bool | None) -> Vector:
    """What a log-softmax subtracts from the exponents, or what a softmax multiplies terms by."""
    # Infinities cannot share the probability, and a slice of -inf has none to share.
    is_void = (peak == -np.inf) | ((peak == np.inf) & (whole + fraction > 1))
    whole = simd.where(is_void, np.nan, whole)
    return if_given(takes_logs, log_of_sum(whole, fraction), 1 / (whole + fraction))


@kernel(inner=True)
def write_entries(tile: Tile, summary: Summary, out: Array) -> None:
    """Write a tile's softmax or log-softmax."""
    (count, length, step), lanes = tile.shape, line_lanes(out)
    normalisers = simd.stack_array(MAX_SLICES, out.dtype)
    for i in range(0, count, lanes):
        peak, whole, fraction = _fields(summary, i)
        simd.store(normalisers, i, normaliser_of(peak, whole, fraction, tile.takes_logs))

    runs, size, apart = if_given(step, (length, count, step), (count, length, length))
    for run in range(runs):
        row, start, last = if_given(step, 0, run), run * apart, max(size - lanes, 0)
        own = peak_line(summary, row), simd.splat(normalisers[np.uintp(row)], lanes)
        given = tile, summary.peaks, normalisers, own, start
        # Stores are aligned but for the first and the last, which overlap their neighbours. Those
        # two are worked out first, since the others may overwrite what they read.
        opening, ending = _results(given, 0, size), _results(given, last, size)
        i = -(np.intp(out.ctypes.data) // out.itemsize + start + 1) % lanes + 1
        while i < last:
            simd.store(out, start + i, _results(given, i, i + lanes))
            i += lanes
        write(out, start, start + size, opening)
        write(out, start + last, start + size, ending)


@kernel(inline=True)
def _results(run: tuple[Any, ...], i: int, stop: int) -> Vector:
    """A line of results, from entry ``i`` of a run of memory. A row has its ``own`` summary."""
    (x, _, scale, (_, _, step), takes_logs, kept, _), peaks, normalisers, own, start = run
    lanes, (peak, normaliser) = line_lanes(x), own
    if if_given(step, True, False):
        peak, normaliser = simd.load(peaks, i, lanes), simd.load(normalisers, i, lanes)
    given = simd.load_padded(if_given(kept, kept, x), start + i, start + stop, 0.0, lanes)
    gaps = exponents(given * factors(scale)[0], peak, scale)
    return if_given(takes_logs, gaps - normaliser, if_given(kept, given, exp(gaps)) * normaliser)
