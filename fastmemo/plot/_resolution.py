"""Drawing any number of records against time, at the picture's resolution and with its extremes."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 5000  # in a curve that is drawn as it is
_CURVE_BINS = 500


def label_time(ax: Axes, schedules: list[Array], unit: str, quantity: str) -> None:
    """Label the axes. Time's is logarithmic if a schedule would crowd into a linear one's start."""
    ax.set(xlabel=unit, ylabel=quantity)
    if ax.get_yscale() == "linear":
        ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    end = max((times[-1] for times in schedules if len(times)), default=0)
    if any(_crowds(times, end) for times in schedules):
        first_decade = 10 ** np.floor(np.log10(min(map(_first_positive, schedules))))
        ax.set_xscale("symlog", linthresh=first_decade, linscale=0.6)
        ax.margins(x=0)
    elif ax.get_xscale() == "linear":
        ax.ticklabel_format(axis="x", scilimits=(-3, 5))


def draw_curve(
    ax: Axes, times: Array, mean_and_se: Callable[[slice], tuple[Array, Array]], label: str
) -> Any:
    """Draw a mean in a band of two standard errors, and return its colour."""
    if is_binned := len(times) > _MOST_POINTS:
        times, mean, se, lowest, highest = _binned_curve(times, mean_and_se)
    else:
        mean, se = mean_and_se(slice(None))
    (line,) = ax.plot(times, mean, lw=1.2, marker="o" if len(times) == 1 else "", label=label)
    colour = line.get_color()
    if earlier := sum(
        each.get_color() == colour and each.get_linestyle() != "--" for each in ax.lines[:-1]
    ):
        line.set_linestyle(":" if earlier % 2 else "-.")  # The colours have come round.
    ax.fill_between(times, mean - 2 * se, mean + 2 * se, color=colour, alpha=0.25, lw=0)
    if is_binned:
        ax.fill_between(times, lowest, highest, color=colour, alpha=0.15, lw=1)
    return colour


def draw_cells(
    ax: Axes, times: Array, counts: Array, full: int, sites: range | None, **colours: Any
) -> Any:
    """Draw ``counts[time, site] / full``, averaged into cells of at least a pixel."""
    length = counts.shape[1]
    if sites is not None and not (
        isinstance(sites, range) and sites.step == 1 and 0 <= sites.start < sites.stop <= length
    ):
        raise ValueError(f"sites must be a range of adjacent sites within range({length})")
    label_time(ax, [times], "step", "site")
    if not len(times):
        return None
    columns, rows = (max(int(pixels), 1) for pixels in ax.bbox.size)
    if sites is None:
        sites = _changing_sites(counts) if length > rows else range(length)
    if len(sites) < length:
        ax.set_ylabel(f"site (of {length:,})")

    site_edges = spread_over(len(sites) + 1, rows + 1)
    time_edges = _time_bins(times, columns, log=_crowds(times, times[-1]))
    shown = counts[:, sites.start : sites.stop]
    sums = [
        np.add.reduceat(shown[start:stop].sum(axis=0, dtype=np.int64), site_edges[:-1])
        for start, stop in pairwise(time_edges)
    ]
    cells = np.transpose(sums) / np.outer(np.diff(site_edges), full * np.diff(time_edges))

    ends = (times[0], times[-1]) if times[-1] > times[0] else (times[0] - 0.5, times[0] + 0.5)
    between = (times[time_edges[1:-1] - 1] + times[time_edges[1:-1]]) / 2
    ax.set_xlim(*ends)
    bounds = [ends[0], *between, ends[1]], site_edges + sites.start - 0.5
    return ax.pcolormesh(*bounds, cells, rasterized=True, **colours)


def spread_over(count: int, most: int) -> Array:
    """Return up to ``most`` indices below ``count``, evenly spread, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _crowds(times: Array, end: float) -> bool:
    return len(times) > 4 and bool(times[len(times) // 2] < end / 10)


def _first_positive(times: Array) -> float:
    return next(iter(times[times.searchsorted(0, side="right") :]), 1)


def _time_bins(times: Array, count: int, *, log: bool) -> Array:
    """Return the indices that bound up to ``count`` bins, equally wide on a linear or log axis."""
    if len(times) <= count:
        return np.arange(len(times) + 1)
    first = _first_positive(times) if log else times[0]
    spacing: Any = np.geomspace if log else np.linspace
    grid = spacing(first, max(times[-1], first), count, endpoint=False).astype(times.dtype)
    return np.unique([0, *times.searchsorted(grid), len(times)])


def _binned_curve(times: Array, mean_and_se: Callable[[slice], tuple[Array, Array]]) -> Array:
    """Return rows of the mean time, value and standard error, and the lowest and highest value.

    Each column is a bin of times. The first is cut finer, in case the axis becomes logarithmic.
    """
    columns = []
    edges = _time_bins(times, _CURVE_BINS, log=_crowds(times, times[-1]))
    edges = np.union1d(edges, _time_bins(times[: edges[1]], _CURVE_BINS // 5, log=True))
    for start, stop in pairwise(edges):
        mean, se = mean_and_se(slice(start, stop))
        columns.append((times[start:stop].mean(), mean.mean(), se.mean(), mean.min(), mean.max()))
    return np.transpose(columns)


def _changing_sites(counts: Array) -> range:
    """Return the sites that ever change, and a margin around them."""
    sites = counts.shape[1]
    changing = np.flatnonzero(counts.min(axis=0) != counts.max(axis=0))
    if not len(changing):
        return range(sites)
    margin = max((changing[-1] - changing[0]) // 10, 5)
    return range(max(changing[0] - margin, 0), min(changing[-1] + margin + 1, sites))
