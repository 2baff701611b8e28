"""Find how the noise varies in size, and how far neighbouring points share it."""

from typing import Literal, TypeAlias

import numpy as np

from fastmemo._arrays import Array, as_choice, read_only
from fastmemo.kernels.polynomial.correlation import SHORTEST, Criterion, Search, try_models
from fastmemo.kernels.polynomial.points import LANES, Points
from fastmemo.kernels.polynomial.trends import Trends
from fastmemo.kernels.polynomial.variance import KNOT_COST, MAX_KNOTS, fit_profiles

NoiseKind: TypeAlias = Literal["independent", "varying", "correlated", "auto"]

_ROUGHNESSES = (-4.0, 0.5, 5.0)
_MOVES = np.array([(a, 3.0 * b) for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b]).T.copy()
_FINEST_STEP = 0.12
_MOST_ROUNDS = 16


def as_noise_kind(noise: object) -> str:
    return as_choice(noise, "noise", ("independent", "varying", "correlated", "auto"))


def of_columns(array: Array, columns: Array) -> Array:
    """Pick from the last axis of an array of `Fits`, whose columns may all share one entry."""
    return array.take(columns, -1, mode="clip")


def as_trends(points: Points, columns: Array, nodes: Array, scales: Array, coef: Array) -> Trends:
    """Return some columns of points that are `in_order`, and of their polynomials."""
    x, y, w, power = points
    rows = np.ascontiguousarray(y.reshape(len(x), -1).T[columns], float)
    roots = np.empty_like(rows)
    roots[:] = np.sqrt(w) if power else 1
    polynomials = (of_columns(each, columns) for each in (nodes, scales, coef))
    return Trends(read_only(x), rows, roots, *polynomials)


def find_profiles(trends: Trends, inverse: Array, resolution: float = 0.0) -> dict[int, Array]:
    """Return the knots, and the standard deviations at them, of each series whose noise varies."""
    table = np.zeros((len(trends.y), 2, MAX_KNOTS))
    fit_profiles(trends, inverse, resolution, table)
    return {row: table[row][:, table[row, 1] > 0] for row in table[:, 1, 0].nonzero()[0].tolist()}


def sizes_at(profile: Array, x: Array) -> Array:
    """Return the size of the noise at ``x``. Past its noisier end, it goes on growing."""
    knots, heights = profile
    slope = (heights[-1] - heights[0]) / (knots[-1] - knots[0])
    growth = slope * (x - knots[-1 if slope > 0 else 0])
    return np.interp(x, knots, heights) + np.maximum(growth, 0)


def search_noise(
    trends: Trends,
    profiles: dict[int, Array],
    penalties: Array,
    needed: float,
    *,
    restricted: bool,
    resolution: float = 0.0,
) -> Search:
    """Find each series' correlation, with its noise levelled by its profile if it has one.

    A slow wander is far from the fit in places, which can pass for noise that is larger there. So a
    profile is removed if correlation alone does as well. Sums of squares are of the levelled noise.
    """
    roots, costs = trends.roots.copy() if profiles else trends.roots, np.zeros(len(trends.y))
    for row, profile in profiles.items():
        sizes = sizes_at(profile, trends.x)
        roots[row] /= sizes
        costs[row] = 2 * np.log(sizes[~np.isnan(trends.y[row])]).sum() + KNOT_COST * len(profile.T)
    levelled = trends._replace(roots=roots)
    search = _search(levelled, np.ones(len(costs)), penalties, needed, restricted, resolution)
    if not profiles:
        return search
    doubtful = np.zeros(len(costs))
    doubtful[list(profiles)] = is_correlated(search, needed)[list(profiles)]
    if doubtful.any():
        plain = _search(trends, doubtful, penalties, needed, restricted, resolution)
        for row in np.flatnonzero(plain.values < search.values + costs).tolist():
            for kept, better in zip(search, plain, strict=True):
                kept[row] = better[row]
            del profiles[row]
    return search


def is_correlated(search: Search, needed: float) -> Array:
    """Mark the series whose best model saves the ``needed`` deviance on independent noise."""
    return search.values + needed < search.lowest[:, 0].min(axis=1)


def _search(
    trends: Trends,
    wanted: Array,
    penalties: Array,
    needed: float,
    restricted: bool,
    resolution: float,
) -> Search:
    """Minimise the `Criterion` of each ``wanted`` series, on a grid and then by a pattern search.

    A series is left on the grid if its gain there is far short of what is ``needed``.
    """
    order, count = trends.coef.shape
    gaps = trends.x[1:] - trends.x[:-1]
    gaps = gaps[gaps > 0] if gaps.any() else np.ones(1)
    gaps.partition(len(gaps) // 2)
    gap = gaps[len(gaps) // 2]
    # Past half the span, the restricted likelihood is all but flat while the errors grow and grow.
    longest = np.log(gaps.sum() / gap / (2 if restricted else 1))
    floor = float(np.square(resolution * trends.roots).sum()) if resolution else 0.0
    criterion = Criterion(penalties, restricted, floor, gap, longest)
    lowest, best = np.full((count, 2, order), np.inf), np.full((4, count), np.inf)
    search = Search(wanted, lowest, np.zeros((count, 2)), *best)
    room = np.empty((order + 1, order + 1, LANES))

    spacing = (longest - SHORTEST - 1) / (LANES - 1)
    grid = np.empty((len(_ROUGHNESSES), 2, LANES))
    grid[:, 0], grid[:, 1].T[:] = SHORTEST + 1 + spacing * np.arange(LANES), _ROUGHNESSES
    grid[0, 1, 0] = np.inf  # Independent noise.
    for models in grid[: len(grid) if needed < np.inf else 1]:
        try_models(trends, criterion, models, 0.0, search, room)
    search.steps[:] = is_correlated(search, needed / 3) * max(spacing, 1) / 2
    for _ in range(_MOST_ROUNDS):
        if not try_models(trends, criterion, _MOVES, _FINEST_STEP, search, room):
            break
    return search
