"""Fit the columns of a table, which share x and the weights."""

import math

import numpy as np

from fastmemo._arrays import Array, read_only, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.columns import (
    MAX_LANE_ORDER,
    Design,
    Strip,
    fit_columns,
    tabulate_design,
)
from fastmemo.kernels.polynomial.normal_equations import set_up
from fastmemo.kernels.polynomial.points import LANES, Points
from fastmemo.kernels.polynomial.series import Fits, fit_runs
from fastmemo.polynomial._data import LARGEST, SMALLEST, require_range
from fastmemo.polynomial._passes import TASK, Domain, sum_gram_on_threads
from fastmemo.polynomial._series import blank_fits, fit_into, refuse

_MOST_TERMS = 2**22  # In the design. Longer columns are long enough to be fitted one by one.


def solve_table(
    points: Points, order: int, origin: float, omit: bool = False
) -> tuple[Fits, Domain]:
    """Fit each column. One that is not finite, or that ``omit`` leaves too short, gets NaN."""
    x, table, w, power = points
    count, width = table.shape
    own = width if omit else 1
    require_memory(8 * order * (5 * width + order * own), "the fits", "fit fewer columns at a time")
    blank = Points(x, read_only(np.zeros(count)), w, power)
    basis, system, condition, domain = set_up(sum_gram_on_threads, blank, order)
    if not (condition < np.inf and system.gram[order, order] < np.inf):
        refuse(blank, order, "x")

    fits = blank_fits(order, width, own)
    fits.nodes[:, 0], fits.scales[:, 0] = basis.nodes, basis.scales
    entries = order * (order + 1) // 2 + 1
    in_lanes = order < width and order <= MAX_LANE_ORDER and count * entries <= _MOST_TERMS
    if not (in_lanes and omit):
        fits.inverse[:], fits.counts[:] = system.inverse[..., None], count
    if in_lanes:
        tables = np.empty((count, order, 2)), np.zeros((count, entries, 2)), np.zeros(entries)
        design = Design(basis, system.gram, origin, *tables)
        tabulate_design(blank, design)
        _fit_in_lanes(points, design, omit, fits)
    else:
        fits.rmse[:] = np.nan

    if not SMALLEST < fits.rmse.max() < LARGEST:
        if len(left := np.flatnonzero(np.isnan(fits.rmse) & (fits.counts >= order))):
            fits = _fit_apart(points, left, origin, omit, fits)
        failed = ~np.isfinite(fits.rmse)
        for results in (fits.newton, fits.powers, fits.rmse, *([fits.inverse] if omit else [])):
            results[..., failed] = np.nan
        if not SMALLEST < np.fmax.reduce(fits.rmse) < LARGEST or failed[left].any():
            require_range(np.abs(table[np.isfinite(table)], dtype=float).max(initial=0), "y")
    return fits, domain


def _fit_in_lanes(points: Points, design: Design, omit: bool, fits: Fits) -> None:
    x, table, w, power = points
    count, width = table.shape

    def fit_blocks(blocks: slice) -> None:
        start, stop = blocks.start * LANES, min(blocks.stop * LANES, width)
        if table.flags.c_contiguous and table.dtype == np.float64:
            flat, down, across = table.ravel()[start:], width, 1
        else:
            strip = table[:, start:stop].astype(np.float64, copy=False)
            down, across = (1, count) if strip.flags.f_contiguous else (stop - start, 1)
            flat = strip.ravel("A")
        block = np.empty((count, LANES))
        columns = Strip(Points(x, read_only(flat), w, power), down, across, block)
        fit_columns(columns, design, omit, fits, start, stop)

    # Tall strips get more points, so that their rows are not too short to read quickly.
    thread_map(fit_blocks, spans(-(-width // LANES), max(2**11 // math.isqrt(count), 1)))


def _fit_apart(points: Points, columns: Array, origin: float, omit: bool, fits: Fits) -> Fits:
    """Fit some columns as separate series, each in a basis of its own."""
    x, table, w, power = points
    width = table.shape[1]
    fits = Fits(*(each if each.shape[-1] == width else each.repeat(width, -1) for each in fits))

    def fit_group(group: slice) -> None:
        ys = table.T[columns[group]].astype(np.float64, copy=False)
        present = ~np.isnan(ys) if omit else np.True_

        def end_to_end(values: Array) -> Array:
            return read_only(np.broadcast_to(values, ys.shape)[present].ravel())

        runs = Points(end_to_end(x), end_to_end(ys), end_to_end(w) if power else w, power)
        if len(ys) == 1:
            fit_into(runs, origin, fits, int(columns[group.start]), fused=True)
        else:
            ends = np.broadcast_to(present, ys.shape).sum(axis=1).cumsum()
            fit_runs(runs, ends, origin, fits, columns[group])

    size = max(TASK // len(x), 1) if len(columns) > LANES else 1
    thread_map(fit_group, spans(len(columns), size), large=len(columns) * len(x) > TASK)
    return fits
