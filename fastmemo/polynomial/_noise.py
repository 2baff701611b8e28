"""Find how far neighbouring points share their noise, and what that does to a fit's errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastmemo._arrays import Array, as_choice, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.noise import (
    Likelihoods,
    Trends,
    neighbour_products,
    noise_likelihoods,
)
from fastmemo.kernels.polynomial.points import LANES, Points
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.polynomial._passes import TASK

NoiseKind: TypeAlias = Literal["independent", "correlated", "auto"]

# A model is a pair: the logarithm of its length, in typical gaps between points, and that of the
# independent variance over the variance that the correlated part gains in such a gap.
_ROUGHNESSES = (-4.0, 0.5, 5.0)
_SHORTEST = -1.5
_NEIGHBOURS = np.array([(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b]).T
_FINEST_STEP = 0.12
_MOST_ROUNDS = 16
_EVIDENCE = 3.84  # Of correlation, in deviance: the 95th percentile of chi-square.


@dataclass(frozen=True, eq=False, repr=False)
class Noise:
    """The noise around a fit. For a table, each attribute is an array with an entry for each fit.

    Attributes
    ----------
    std : float
        The standard deviation at a point of weight 1.
    share, length_scale : float
        The noise at two points has the correlation ``share * exp(-distance / length_scale)``. Both
        are 0 for independent noise. Between dates, the distance is in the fit's unit.
    """

    std: Any
    share: Any
    length_scale: Any

    def __repr__(self) -> str:
        if np.ndim(self.std):
            return (
                f"Noise(correlated in {np.count_nonzero(self.share):,} of {self.std.size:,} fits)"
            )
        if not self.share:
            return f"Noise(independent, std={self.std:.3g})"
        return (
            f"Noise(correlated, std={self.std:.3g}, share={self.share:.2f}, "
            f"length_scale={self.length_scale:.3g})"
        )


class Spread(NamedTuple):
    """The uncertainty of fits. Each array has a last axis for them, as in `Fits`.

    The covariance of the Newton coefficients is ``std**2 * root.T @ root``.
    """

    root: Array
    std: Array
    share: Array
    length: Array
    freedom: Array


def as_noise_kind(noise: Any) -> str:
    return as_choice(noise, "noise", ("independent", "correlated", "auto"))


def independent_spread(fits: Fits) -> Spread:
    freedom = fits.counts - len(fits.powers)
    freedom[freedom < 1] = np.nan
    std = fits.rmse / (fits.inverse[0, 0] * np.sqrt(freedom))
    return Spread(fits.inverse, std, np.zeros_like(std), np.zeros_like(std), freedom)


def correlated_spread(points: Points, fits: Fits, kind: str) -> Spread:
    """Fit each column's noise by restricted maximum likelihood.

    With "auto", a column keeps independent noise unless there is evidence against it.
    """
    order, width = fits.powers.shape
    spread = Spread(*(_for_each(each, width).copy() for each in independent_spread(fits)))
    columns = np.flatnonzero((spread.std > 0) & (spread.freedom > 2))
    points, needed = _in_order(points), _EVIDENCE if kind == "auto" else 0

    def fit_group(group: slice) -> None:
        chosen = columns[group]
        freedom = spread.freedom[chosen]

        def deviance(terms: Likelihoods, rows: Array) -> Array:
            misfit = freedom[rows, None] * np.log(terms.squares[:, -1])
            return misfit + terms.log_det + terms.log_volume

        trends = _trends(points, fits, chosen)
        found = _search(trends, deviance, needed)
        shared = found.gain > needed
        chosen, (_, length, share, squares) = chosen[shared], (each[shared] for each in found)

        # The fit stays that of least squares, so its covariance is the sandwich.
        products = np.zeros((len(chosen), order, order))
        neighbour_products(_rows(trends, shared), length, products)
        inverse = spread.root[..., chosen].transpose(2, 0, 1)
        products = share[:, None, None] * inverse @ products @ inverse.mT
        inflation = np.eye(order) + products + products.mT
        spread.root[..., chosen] = (np.linalg.cholesky(inflation).mT @ inverse).transpose(1, 2, 0)
        spread.std[chosen] = np.sqrt(squares / freedom[shared])
        spread.share[chosen], spread.length[chosen] = share, length
        spread.freedom[chosen] = np.maximum(freedom[shared] / inflation[:, 0, 0], 2)

    thread_map(fit_group, spans(len(columns), max(TASK // len(points.x), 1)))
    return spread


def degree_deviances(
    points: Points, fits: Fits, penalties: Array, resolution: float, kind: str
) -> Array:
    """Return each degree's penalised deviance, for independent noise and for correlated noise.

    ``fits`` is that of the highest degree. Residuals below ``resolution`` count as that.
    """
    count = len(points.x)
    needed = {"independent": np.inf, "correlated": 0, "auto": np.log(count)}[kind]
    floor = (resolution / fits.inverse[0, 0, 0]) ** 2
    lowest = np.full((2, len(penalties)), np.inf)

    def deviance(terms: Likelihoods, rows: Array) -> Array:
        misfit = count * np.log(np.maximum(terms.squares[0], floor)) + terms.log_det
        table = misfit + penalties[:, None]
        if lowest[0].min() == np.inf:  # The first model that is tried is independent noise.
            lowest[0] = table[:, 0]
        lowest[1] = np.fmin(lowest[1], np.fmin.reduce(table, axis=1))
        return table.min(axis=0)[None]

    _search(_trends(_in_order(points), fits, np.zeros(1, np.intp)), deviance, needed)
    if kind != "auto":
        lowest[int(kind == "independent")] = np.inf
    return lowest


class _Found(NamedTuple):
    """Each series' best model, how far its deviance is below independent noise's, and its fit."""

    gain: Array
    length: Array
    share: Array
    squares: Array


def _search(
    trends: Trends, deviance: Callable[[Likelihoods, Array], Array], needed: float
) -> _Found:
    """Minimise ``deviance(terms, rows)[row, model]``: on a grid, and then by a pattern search.

    A series is left on the grid if its gain there is far short of what is ``needed``.
    """
    series, order = trends.coef.shape
    gaps = np.diff(trends.x)
    gaps = gaps[gaps > 0] if gaps.any() else np.ones(1)
    gap = np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]
    longest = np.log(gaps.sum() / gap)
    found, best = _Found(*np.zeros((4, series))), np.zeros((series, 2))
    lowest = np.full(series, np.inf)

    def try_models(rows: Array, models: Array) -> tuple[Array, Array]:
        """Keep the best of ``models[row, :, model]``. Return which improved, and the deviances."""
        lengths = np.exp(models[:, 0].clip(_SHORTEST, longest))
        shares = 1 / (1 - np.exp(models[:, 1]) * np.expm1(-2 / lengths))
        terms = Likelihoods(
            np.empty((len(rows), order, shares.shape[1])), *np.empty((2, *shares.shape))
        )
        room = np.empty((2, order + 1, order + 1, LANES))
        noise_likelihoods(_rows(trends, rows), lengths * gap, shares, room, terms)
        with np.errstate(invalid="ignore", divide="ignore"):
            values = deviance(terms, rows)
        values[~np.isfinite(values)] = np.inf
        picks = values.argmin(axis=1)
        better = values.min(axis=1) < lowest[rows] - 0.01
        at, rows = (np.flatnonzero(better), picks[better]), rows[better]
        lowest[rows], found.squares[rows] = values[at], terms.squares[:, -1][at]
        found.length[rows], found.share[rows] = lengths[at] * gap, shares[at]
        best[rows, 0], best[rows, 1] = np.log(lengths[at]), models[:, 1][at]
        return better, values

    lengths, step = np.linspace(_SHORTEST + 1, longest, LANES, retstep=True)
    grid = np.array([np.tile(lengths, len(_ROUGHNESSES)), np.repeat(_ROUGHNESSES, LANES)])
    grid[1, 0] = np.inf  # Independent noise comes first.
    rows = np.arange(series)
    independent = try_models(rows, np.tile(grid, (series, 1, 1)))[1][:, 0]
    steps = np.where(lowest < independent - needed / 3, max(step, 1) / 2, 0)
    for _ in range(_MOST_ROUNDS):
        if not len(rows := np.flatnonzero(steps > _FINEST_STEP)):
            break
        moves = steps[rows, None, None] * _NEIGHBOURS * [[1], [3]]
        improved, _ = try_models(rows, best[rows, :, None] + moves)
        steps[rows[~improved]] /= 2
    with np.errstate(invalid="ignore"):
        return found._replace(gain=independent - lowest)


def _in_order(points: Points) -> Points:
    x, y, w, power = points
    if np.all(x[:-1] <= x[1:]):
        return points
    rows = np.argsort(x)
    return Points(x[rows], y[rows], w[rows] if power else w, power)


def _trends(points: Points, fits: Fits, columns: Array) -> Trends:
    x, y, w, power = points
    width = len(fits.rmse)
    own = y.reshape(len(x), width), fits.nodes, fits.scales, fits.newton[:, 0]
    rows = (np.ascontiguousarray(_for_each(each, width).T[columns], float) for each in own)
    return Trends(read_only(x), np.sqrt(w) if power else np.ones(len(x)), *rows)


def _rows(trends: Trends, rows: Array) -> Trends:
    if rows.dtype != bool and len(rows) == len(trends.y):
        return trends
    return Trends(trends.x, trends.roots, *(each[rows] for each in trends[2:]))


def _for_each(array: Array, width: int) -> Array:
    return np.broadcast_to(array, (*array.shape[:-1], width))
