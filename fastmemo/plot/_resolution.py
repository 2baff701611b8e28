"""Reducing any number of records to what a picture can show, without losing the extremes."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastmemo._arrays import Array

MOST_POINTS = 5000  # in a curve that is drawn as it is
_CURVE_BINS = 500


def is_log_spaced(times: Array) -> bool:
    """Whether most of the times would crowd into the start of a linear axis."""
    return len(times) > 4 and bool(times[len(times) // 2] < times[-1] / 10)


def time_bins(times: Array, count: int, *, log: bool) -> Array:
    """Return the indices that bound up to ``count`` bins, equally wide on a linear or log axis."""
    if len(times) <= count:
        return np.arange(len(times) + 1)
    spacing = np.geomspace if log else np.linspace
    grid = spacing(max(times[0], int(log)), max(times[-1], 1), count, endpoint=False)
    return np.unique([0, *times.searchsorted(np.ceil(grid).astype(times.dtype)), len(times)])


def binned_curve(times: Array, mean_and_se: Callable[[slice], tuple[Array, Array]]) -> Array:
    """Return rows of the time, mean, lowest, highest, and the ends of two standard errors.

    Each column is a bin of times. The bins suit either kind of axis.
    """
    columns = []
    edges = np.union1d(*(time_bins(times, _CURVE_BINS, log=log) for log in (False, True)))
    for start, stop in pairwise(edges):
        mean, se = mean_and_se(slice(start, stop))
        band = (mean - 2 * se).min(), (mean + 2 * se).max()
        columns.append((times[start:stop].mean(), mean.mean(), mean.min(), mean.max(), *band))
    return np.transpose(columns)


def changing_sites(values: Array) -> range:
    """Return the sites of ``values[time, site]`` that ever change, and a margin around them."""
    sites = values.shape[1]
    changing = np.flatnonzero(values.min(axis=0) != values.max(axis=0))
    if not len(changing):
        return range(sites)
    margin = max((changing[-1] - changing[0]) // 10, 5)
    return range(max(changing[0] - margin, 0), min(changing[-1] + margin + 1, sites))


def cell_means(values: Array, time_edges: Array, site_edges: Array) -> Array:
    """Return the means of ``values[time, site]`` between the edges, as ``[site, time]``."""
    sums = [
        np.add.reduceat(values[start:stop].sum(axis=0, dtype=np.int64), site_edges[:-1])
        for start, stop in pairwise(time_edges)
    ]
    return np.transpose(sums) / np.outer(np.diff(site_edges), np.diff(time_edges))
