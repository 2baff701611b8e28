"""Noise that neighbouring points share.

Times the root of its point's weight, the noise has the same variance throughout. At two points it
has the correlation ``share * exp(-distance / length)``: an Ornstein-Uhlenbeck process, plus
independent noise.

A model is a pair: the logarithm of its length, in typical gaps between points, and its roughness.
That is the logarithm of the independent variance over what the correlated part gains in such a gap.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.generic import as_vectors, filled
from fastmemo.kernels.polynomial.points import LANES, Floats
from fastmemo.kernels.polynomial.trends import Trends, weighted_row
from fastmemo.kernels.simd import Vector, any_lane, load, multiply_add, splat
from fastmemo.kernels.simd.exponential import exp

SHORTEST = -1.5
"""The least logarithm of a length."""

_LEAST_GAIN = 0.1  # In deviance. A third of a standard error is not worth another pass.


class Criterion(NamedTuple):
    """What a model is judged by: its deviance plus the penalty, at its best degree.

    The likelihood is ``restricted`` to the residuals of the highest degree, or else it is the full
    one. A sum of squares counts as at least ``floor``. No length is past ``gap * exp(longest)``.
    """

    penalties: Floats
    restricted: bool
    floor: float
    gap: float
    longest: float


class Search(NamedTuple):
    """The state of a pattern search, with a row for each series. It has ended where the step is 0.

    ``lowest[series, 0]`` has each degree's criterion for independent noise, and ``[series, 1]`` its
    least for correlated noise. The rest are of the best model: the pair, its criterion, its
    parameters and its generalised sum of squares.
    """

    steps: Floats
    lowest: Floats
    models: Floats
    values: Floats
    lengths: Floats
    shares: Floats
    squares: Floats


@kernel
def try_models(
    trends: Trends, criterion: Criterion, moves: Floats, finest: float, search: Search, room: Floats
) -> bool:
    """Try the `LANES` models that lie ``step * moves[:, lane]`` from each series' best.

    If none is better, the step halves, and the search ends at ``finest``. If that is 0, the moves
    are themselves the models. Return whether any search goes on. ``room`` is for a Gram matrix,
    with a last axis for the lanes.
    """
    order, going = len(trends.coef), False
    gram = as_vectors(room)
    tried, squares = filled((4, LANES), 0.0), filled((order,), splat(0.0, LANES))
    log_dets = filled(moves.shape[1:], 0.0)  # Loops of a constant length would be unrolled.
    for series in range(len(search.steps)):
        step, best = search.steps[series], search.models[series]
        if not step:
            continue
        for lane in range(len(log_dets)):
            for k in range(2):
                tried[k, lane] = best[k] + step * moves[k, lane] if finest else moves[k, lane]
            tried[0, lane] = min(max(tried[0, lane], SHORTEST), criterion.longest)
            gaps = math.exp(tried[0, lane])
            tried[2, lane] = gaps * criterion.gap
            tried[3, lane] = 1 / (1 - math.exp(tried[1, lane]) * math.expm1(-2 / gaps))
        lengths, shares = load(tried, 2 * LANES, LANES), load(tried, 3 * LANES, LANES)
        count = _filter(trends, series, lengths, shares, gram, log_dets)
        _eliminate(gram, trends.coef, series, squares)

        before = search.values[series]
        for lane in range(len(log_dets)):
            for k in range(order if criterion.restricted else 0):
                log_dets[lane] += math.log(gram[k, k][lane])
            for k in range(order):
                misfit = math.log(max(squares[k][lane], criterion.floor))
                value = (count - criterion.restricted * order) * misfit + log_dets[lane]
                value += criterion.penalties[k]
                kind = 1 if shares[lane] else 0
                if -np.inf < value < search.lowest[series, kind, k]:
                    search.lowest[series, kind, k] = value
                if -np.inf < value < search.values[series]:
                    best[0], best[1] = tried[0, lane], tried[1, lane]
                    search.lengths[series], search.shares[series] = lengths[lane], shares[lane]
                    search.values[series], search.squares[series] = value, squares[k][lane]
        if finest and not search.values[series] < before - _LEAST_GAIN:
            search.steps[series] = step / 2 if step > 2 * finest else 0.0
        going |= search.steps[series] > 0
    return going


@kernel(glue=True)
def _filter(
    trends: Trends, series: int, length: Vector, share: Vector, gram: Floats, log_dets: Floats
) -> int:
    """Write the generalised `System.gram`, and the log determinant of the correlations.

    A Kalman filter turns the basis polynomials and the residuals into independent surprises. It
    keeps the variance of its state as ``doubt / det``, so that no step waits for a division.
    Return the number of points.
    """
    zero, row = splat(0.0, LANES), filled((len(gram),), 0.0)
    states, surprises = filled(row.shape, zero), filled(row.shape, zero)
    for k in range(len(row)):
        for j in range(k + 1):
            gram[k, j] = zero
    for lane in range(len(log_dets)):
        log_dets[lane] = 0.0
    doubt, det, decay, rate = share, zero + 1, zero, -1 / length
    last, gap, count = trends.x[0], np.nan, 0
    for i in range(len(trends.x)):
        if math.isnan(trends.y[series, i]):
            continue
        if trends.x[i] - last != gap:
            gap = trends.x[i] - last
            decay = exp(rate * gap)
        last, count, before = trends.x[i], count + 1, det
        doubt = multiply_add(decay * decay, doubt, (1 - decay * decay) * share * det)
        det = multiply_add(1 - share, det, doubt)
        reciprocal = 1 / det
        precision, gain = before * reciprocal, doubt * reciprocal
        doubt *= 1 - share
        if any_lane(det < 1e-200):
            for lane in range(len(log_dets)):
                log_dets[lane] += math.log(det[lane])
            doubt, det = doubt * reciprocal, zero + 1

        weighted_row(trends, series, i, row)
        for k in range(len(row)):
            forecast = states[k] * decay
            surprises[k] = surprise = row[k] - forecast
            states[k] = multiply_add(gain, surprise, forecast)
            surprise *= precision
            for j in range(k + 1):
                gram[k, j] = multiply_add(surprise, surprises[j], gram[k, j])
    for lane in range(len(log_dets)):
        log_dets[lane] += math.log(det[lane])
    return count


@kernel(glue=True)
def _eliminate(gram: Floats, coef: Floats, series: int, out: Floats) -> None:
    """Leave the pivots on a Gram matrix's diagonal, and write each degree's sum of squares."""
    order = len(out)
    for k in range(order):
        reciprocal, overlap = 1 / gram[k, k], gram[order, k]
        for j in range(k, order):  # The last row is of y less the trend, so put the trend back.
            overlap += gram[j, k] * coef[j, series]
        out[k] = overlap * overlap * reciprocal
        for i in range(k + 1, order + 1):
            factor = gram[i, k] * reciprocal
            for j in range(k + 1, i + 1):
                gram[i, j] -= factor * gram[j, k]
    squares = gram[order, order]
    for k in range(order - 1, -1, -1):
        out[k], squares = squares, squares + out[k]


@kernel
def correlated_products(trends: Trends, lengths: Floats, shares: Floats, out: Floats) -> None:
    """Add to ``out[series]`` a matrix that, plus its transpose, is a sum over all pairs of points.

    That is of their correlation, times a weighted basis polynomial at each of the two.
    """
    order = len(trends.coef)
    row, earlier = filled((order + 1,), 0.0), filled((order,), 0.0)
    for series in range(len(out)):
        last, gap, decay = -np.inf, np.nan, 0.0
        for i in range(len(trends.x)):
            if math.isnan(trends.y[series, i]):
                continue
            if shares[series] and trends.x[i] - last != gap:
                gap = trends.x[i] - last
                decay = math.exp(-gap / lengths[series])
            last = trends.x[i]
            weighted_row(trends, series, i, row)
            for j in range(order):
                reached = earlier[j] * decay
                earlier[j] = reached + row[j]
                for k in range(order):
                    out[series, k, j] += row[k] * (shares[series] * reached + row[j] / 2)
