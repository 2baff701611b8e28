"""The Bayesian information criterion of each degree, with the noise that suits it best."""

import functools
import math

import numpy as np

from fastmemo._arrays import Array
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.trends import Trends
from fastmemo.polynomial._folds import fit_ladder
from fastmemo.polynomial._noise import as_trends, find_profiles, search_noise

_POINTS_PER_DEGREE = 10


def criteria(points: Points, degrees: Array, resolution: float, kind: str, risk: float) -> Array:
    """Return a row for uncorrelated noise, and one for correlated noise, for points `in_order`."""
    count, order = len(points.x), int(degrees[-1]) + 1
    (nodes, scales, _), (_, inverse), _, coef = fit_ladder(points, np.arange(order))

    def trend(terms: int) -> Trends:
        polynomial = (each[:terms, None] for each in (nodes, scales, coef[terms - 1]))
        return as_trends(points, np.zeros(1, np.intp), *polynomial)

    # On few points, a high degree would leave too little of the noise to show its size.
    top, lower, profiles = trend(order), min(count // _POINTS_PER_DEGREE + 2, order), {}
    if kind != "independent":
        pilot = top if lower == order else trend(lower)
        profiles = find_profiles(pilot, inverse[:lower, :lower, None].copy(), resolution)

    costs, penalties = _costs(count, order, risk), np.full(order, np.inf)
    penalties[degrees] = costs[degrees]
    needed = {"correlated": 0, "auto": math.log(count)}.get(kind, np.inf)
    search = search_noise(top, profiles, penalties, needed, restricted=False, resolution=resolution)
    table = search.lowest[0][:, degrees]
    table[1] += costs[0] * (2 if profiles else 1)  # A profile's faults can pass for correlation.
    if kind != "auto":
        table[int(kind != "correlated")] = np.inf
    return table


@functools.lru_cache(16)
def _costs(count: int, order: int, risk: float) -> Array:
    """Return each degree's penalty.

    A coefficient costs ``log(count)`` on many points. On few, it must pass the matching t test.
    """
    from scipy.special import ndtr, stdtrit

    freedom = count - np.arange(1.0, order + 1)
    t = stdtrit(freedom, min(ndtr(-math.sqrt(math.log(count))), risk / 2))
    return np.fmin(count * np.log1p(t**2 / np.where(freedom, freedom, np.nan)).cumsum(), 1e300)
