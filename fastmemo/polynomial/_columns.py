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
from fastmemo.kernels.polynomial.points import BLOCK, LANES, Points
from fastmemo.kernels.polynomial.series import Fits, fit_runs
from fastmemo.polynomial._data import LARGEST, SMALLEST, require_range, subset
from fastmemo.polynomial._passes import TASK, Domain, sum_gram_on_threads
from fastmemo.polynomial._series import blank_solutions, fit_into, refuse

_MOST_TERMS = 2**22  # In the design. Longer columns are long enough to be fitted one by one.
_FEW_COLUMNS = 64  # A loop over so few takes a millisecond, and spares a kernel's compilation.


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

    inverse = system.inverse[..., None].repeat(own, -1)
    counts = np.array([count], float).repeat(own)
    nodes, scales = basis.nodes[:, None], basis.scales[:, None]
    fits = Fits(nodes, scales, inverse, counts, *blank_solutions(order, width))
    entries = order * (order + 1) // 2
    kept = entries if omit else order
    if order < width and order <= MAX_LANE_ORDER and count * kept <= _MOST_TERMS:
        tables = np.empty((kept, 2, count + LANES)), np.empty((entries, 2)), np.empty(entries)
        design = Design(basis, system.gram, origin, *tables)
        tabulate_design(blank, design)
        _fit_in_lanes(points, design, omit, fits)
    else:
        fits.rmse[:] = np.nan

    if not SMALLEST < fits.rmse[fits.rmse.argmax()] < LARGEST:  # That is the first NaN, if any.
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
        start, stop = blocks.start * BLOCK, min(blocks.stop * BLOCK, width)
        if table.flags.c_contiguous and table.dtype == np.float64:
            flat, down, across = table.ravel()[start:], width, 1
        else:
            strip = table[:, start:stop].astype(np.float64, copy=False)
            down, across = (1, count) if strip.flags.f_contiguous else (stop - start, 1)
            flat = strip.ravel("A")
        columns = Strip(
            Points(x, read_only(flat), w, power), down, across, np.empty((count, BLOCK))
        )
        fit_columns(columns, design, omit, fits, start, stop)

    # Tall strips get more points, so that their rows are not too short to read quickly.
    thread_map(fit_blocks, spans(-(-width // BLOCK), max(2**10 // math.isqrt(count), 1)))


def _fit_apart(points: Points, columns: Array, origin: float, omit: bool, fits: Fits) -> Fits:
    """Fit some columns as separate series, each in a basis of its own."""
    x, table, w, power = points
    width = table.shape[1]
    fits = Fits(*(each if each.shape[-1] == width else each.repeat(width, -1) for each in fits))

    def fit_column(column: int) -> None:
        y = table[:, column].astype(np.float64, copy=False)
        series = Points(x, read_only(y), w, power)
        series = subset(series, ~np.isnan(y)) if omit else series
        fit_into(series, origin, fits, column, fused=False)

    def fit_group(group: slice) -> None:
        ys = table.T[columns[group]].astype(np.float64, copy=False)
        present = ~np.isnan(ys) if omit else np.ones(ys.shape, bool)

        def end_to_end(values: Array) -> Array:
            return read_only(np.broadcast_to(values, ys.shape)[present])

        runs = Points(end_to_end(x), end_to_end(ys), end_to_end(w) if power else w, power)
        fit_runs(runs, present.sum(axis=1).cumsum(), origin, fits, columns[group])

    are_long = 16 * len(x) > TASK
    if len(columns) <= _FEW_COLUMNS or are_long:
        thread_map(fit_column, columns.tolist(), large=are_long)
    else:
        thread_map(fit_group, spans(len(columns), TASK // len(x)))
    return fits
