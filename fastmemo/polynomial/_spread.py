"""What the noise does to the errors of a fit."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.correlation import correlated_products
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.kernels.polynomial.trends import Trends
from fastmemo.polynomial._data import in_order
from fastmemo.polynomial._noise import (
    as_trends,
    find_profiles,
    is_correlated,
    of_columns,
    search_noise,
    sizes_at,
)
from fastmemo.polynomial._passes import TASK

_EVIDENCE = 3.84  # Of correlation, in deviance: the 95th percentile of chi-square.
_LEAST_FREEDOM = 4  # Fewer widen most the bands whose length scale is overrated already.

# Shares of a long series: one in each of equal stretches, at places that no period can match.
_SAMPLE = (np.arange(2**13) + np.arange(2**13) ** 2 * 0.6180339887498949 % 1) / 2**13


@dataclass(frozen=True, eq=False, repr=False)
class Noise:
    """The noise around a fit. For a table, each attribute is an array with an entry for each fit.

    Attributes
    ----------
    std : float
        The standard deviation at a point of weight 1. If it varies, its root mean square.
    share, length_scale : float
        The noise at two points has the correlation ``share * exp(-distance / length_scale)``. Both
        are 0 for independent noise. Between dates, the distance is in the fit's unit.
    std_ratio : float
        The largest standard deviation along x over the smallest. It is 1 for equal noise.
    """

    std: float | Array
    share: float | Array
    length_scale: float | Array
    std_ratio: float | Array

    def __repr__(self) -> str:
        if isinstance(self.std, np.ndarray):
            return (
                f"Noise(correlated in {np.count_nonzero(self.share):,} and varying in "
                f"{np.count_nonzero(self.std_ratio > 1):,} of {self.std.size:,} fits)"
            )
        kinds, figures = [], [f"std={self.std:.3g}"]
        if self.share:
            kinds.append("correlated")
            figures.append(f"share={self.share:.2f}, length_scale={self.length_scale:.3g}")
        if self.std_ratio > 1:
            kinds.append("varying")
            figures.append(f"std_ratio={self.std_ratio:.3g}")
        return f"Noise({' and '.join(kinds) or 'independent'}, {', '.join(figures)})"


class Spread(NamedTuple):
    """The uncertainty of fits. Each array has a last axis for them, as in `Fits`.

    The covariance of the Newton coefficients is ``std**2 * root.T @ root``. ``scatter`` is what the
    residuals show of ``std``, since a fit absorbs slow noise. Where the noise varies, the column
    has an entry in ``profiles``, which multiplies both.
    """

    root: Array
    std: Array
    scatter: Array
    share: Array
    length: Array
    freedom: Array
    profiles: dict[int, Array]


def keep_for_noise(points: Points, kind: str) -> Points:
    """Copy the points. The size of the noise needs only a sample of a long series."""
    x, y, w, power = points
    if kind == "varying" and len(x) > 2 * len(_SAMPLE):
        rows = (_SAMPLE * len(x)).astype(np.intp)
        return Points(x[rows], y[rows], w[rows] if power else w, power)
    if y.size > TASK:
        require_memory(2 * y.nbytes, "a copy of y", "pass noise='independent'")
    return Points(x.copy(), y.copy("K"), w.copy() if power else w, power)


def independent_spread(fits: Fits) -> Spread:
    freedom = fits.counts - len(fits.powers)
    freedom[freedom < 1] = np.nan
    std = fits.rmse / (fits.inverse[0, 0] * np.sqrt(freedom))
    share, length = np.zeros((2, len(std)))
    return Spread(fits.inverse, std, std.copy(), share, length, freedom + share, {})


def fitted_spread(points: Points, fits: Fits, kind: str) -> Spread:
    """Fit the size of each column's noise, and then its correlation, by restricted likelihood.

    A column keeps equal noise, and with "auto" independent noise, unless there is evidence.
    """
    spread, points = independent_spread(fits), in_order(points)
    spread = Spread(of_columns(fits.inverse, np.arange(len(fits.rmse))), *spread[1:])
    rounding = 1e-13 * abs(fits.newton[:, 0]).max(axis=0)
    candidates = ((fits.rmse > rounding) & (spread.freedom > 2)).nonzero()[0]

    def fit_group(group: slice) -> None:
        columns = candidates[group]
        trends = as_trends(points, columns, fits.nodes, fits.scales, fits.newton[:, 0])
        profiles = find_profiles(trends, of_columns(spread.root, columns))
        if kind != "varying":
            _correlate(spread, columns, trends, profiles, _EVIDENCE if kind == "auto" else 0)
        changed, roots = spread.share[columns] > 0, trends.roots.copy()
        for row, profile in profiles.items():
            roots[row] *= _vary(spread, int(columns[row]), profile, trends.x, trends.y[row])
            changed[row] = True
        if changed.any():
            inflation = _products(spread, columns, trends._replace(roots=roots))[changed]
            if len(trends.x) < fits.counts.max():  # A sample is measured against its own points.
                own = _root(_products(spread, columns, trends)[changed])
                inflation = np.linalg.solve(own, np.linalg.solve(own, inflation).mT)
            _widen(spread, columns[changed], inflation)

    thread_map(fit_group, spans(len(candidates), max(TASK // len(points.x), 1)))
    return spread


def _correlate(
    spread: Spread, columns: Array, trends: Trends, profiles: dict[int, Array], needed: float
) -> None:
    """Record the correlation of each column for which it saves the ``needed`` deviance."""
    penalties = np.append(np.full(len(trends.coef) - 1, np.inf), 0)  # The degree is given.
    search = search_noise(trends, profiles, penalties, needed, restricted=True)
    shared = is_correlated(search, needed)
    at = columns[shared]
    spread.length[at], spread.share[at] = search.lengths[shared], search.shares[shared]
    spread.std[at] = np.sqrt(search.squares[shared] / spread.freedom[at])


def _vary(spread: Spread, column: int, profile: Array, x: Array, y: Array) -> Array:
    """Record a column's profile, at a root mean square of 1. Return its sizes at the points."""
    sizes = sizes_at(profile, x)
    variances = sizes[~np.isnan(y)] ** 2
    scatter = math.sqrt(variances.sum() / len(variances))
    # The errors rest on the noisiest points, so they are as uncertain as those are few.
    spread.freedom[column] *= len(variances) / np.square(variances / scatter**2).sum()
    spread.std[column] = scatter * (spread.std[column] if spread.share[column] else 1)
    spread.scatter[column], spread.profiles[column] = scatter, profile
    profile[1] /= scatter
    return sizes / scatter


def _products(spread: Spread, columns: Array, trends: Trends) -> Array:
    """Return the middle of each column's sandwich covariance, in its orthonormal polynomials."""
    inverse = spread.root.T[columns].mT
    half: Array = np.zeros(inverse.shape)
    correlated_products(trends, spread.length[columns], spread.share[columns], half)
    half = inverse @ half @ inverse.mT
    return half + half.mT + 1e-13 * np.eye(len(spread.root))  # A sample may lack some rare x.


def _root(matrices: Array) -> Array:
    """Return the symmetric roots. Cholesky's factor would fail where x spans many scales."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.sqrt(abs(values))[:, None]) @ vectors.mT


def _widen(spread: Spread, columns: Array, inflation: Array) -> None:
    spread.root.T[columns] = spread.root.T[columns] @ _root(inflation)
    worth = spread.freedom[columns] / np.maximum(inflation[:, 0, 0], 1)
    spread.freedom[columns] = np.maximum(worth, _LEAST_FREEDOM)
