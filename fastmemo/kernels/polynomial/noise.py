"""Noise that neighbouring points share.

Times the root of its point's weight, the noise has the same variance throughout. At two points it
has the correlation ``share * exp(-distance / length)``: an Ornstein-Uhlenbeck process, plus
independent noise.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.generic import as_vectors, filled
from fastmemo.kernels.polynomial.normal_equations import System, orthonormalise
from fastmemo.kernels.polynomial.points import LANES, Floats
from fastmemo.kernels.simd import load, multiply_add, splat, store
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.logarithm import log_of_sum

_FACTORS = 16  # Variances that are multiplied before their logarithm is taken.


class Trends(NamedTuple):
    """Series along one ascending ``x``, and a polynomial close to each.

    ``roots`` are those of the weights. The other arrays have a row for each series, and ``y`` is
    NaN where a value is missing.
    """

    x: Floats
    roots: Floats
    y: Floats
    nodes: Floats
    scales: Floats
    coef: Floats


class Likelihoods(NamedTuple):
    """The terms of the likelihood, by ``[series, model]``.

    ``squares[series, degree, model]`` are those of each generalised least-squares fit.
    ``log_det`` is of the correlations, and ``log_volume`` is of the highest degree's Gram matrix.
    """

    squares: Floats
    log_det: Floats
    log_volume: Floats


@kernel(inline=True)
def _weighted_row(trends: Trends, series: int, i: int, out: Floats) -> None:
    """Write a point's basis polynomials, and then its residual, times the root of its weight."""
    value = trends.roots[i]
    left = value * trends.y[series, i]
    for k in range(len(out) - 1):
        out[k] = value
        left -= value * trends.coef[series, k]
        value *= (trends.x[i] - trends.nodes[series, k]) * trends.scales[series, k]
    out[len(out) - 1] = left


@kernel
def noise_likelihoods(
    trends: Trends, lengths: Floats, shares: Floats, room: Floats, out: Likelihoods
) -> None:
    """Try ``lengths[series]`` with ``shares[series]``, of which there is a multiple of `LANES`.

    A Kalman filter turns the basis polynomials and the residuals into independent surprises.
    ``room`` is for two Gram matrices, with a last axis for the lanes.
    """
    order, models, zero = trends.coef.shape[1], lengths.shape[1], splat(0.0, LANES)
    row = filled((order + 1,), 0.0)
    states, surprises = filled(row.shape, zero), filled(row.shape, zero)
    gram, inverse = as_vectors(room[0]), as_vectors(room[1])
    for at in range(0, lengths.size, LANES):
        series, rate, share = at // models, -1 / load(lengths, at, LANES), load(shares, at, LANES)
        for k in range(order + 1):
            states[k] = zero
            for j in range(k + 1):
                gram[k, j] = zero
        log_det, product, factors = zero, zero + 1, 0
        doubt, decay, last, gap = share, zero, trends.x[0], np.nan
        for i in range(len(trends.x)):
            if math.isnan(trends.y[series, i]):
                continue
            if trends.x[i] - last != gap:
                gap = trends.x[i] - last
                decay = exp(rate * gap)
            last = trends.x[i]
            doubt = multiply_add(decay * decay, doubt - share, share)
            variance = doubt + (1 - share)
            precision = 1 / variance
            gain = doubt * precision
            doubt, product, factors = gain * (1 - share), product * variance, factors + 1
            if factors % _FACTORS == 0:
                log_det, product = log_det + log_of_sum(product, zero), zero + 1

            _weighted_row(trends, series, i, row)
            for k in range(order + 1):
                forecast = states[k] * decay
                surprises[k] = surprise = row[k] - forecast
                states[k] = multiply_add(gain, surprise, forecast)
                surprise *= precision
                for j in range(k + 1):
                    gram[k, j] = multiply_add(surprise, surprises[j], gram[k, j])
        store(out.log_det, at, log_det + log_of_sum(product, zero))

        orthonormalise(System(gram, inverse), gram, order)
        squares, log_volume = gram[order, order], zero
        for k in range(order):
            fitted = given = zero  # The k-th orthonormal polynomial's share of the two parts of y.
            for i in range(k + 1):
                fitted += inverse[k, i] * gram[order, i]
                for j in range(k, order):
                    given += inverse[k, i] * gram[j, i] * trends.coef[series, j]
            squares -= fitted * fitted
            surprises[k] = fitted + given
            log_volume -= 2 * log_of_sum(inverse[k, k], zero)
        store(out.log_volume, at, log_volume)
        for k in range(order - 1, -1, -1):
            store(out.squares, (series * order + k) * models + at % models, squares)
            squares += surprises[k] * surprises[k]


@kernel
def neighbour_products(trends: Trends, lengths: Floats, out: Floats) -> None:
    """Add to ``out[series, k, j]`` a sum over pairs of points, each times their decay.

    It is of the k-th weighted basis polynomial at the later point, times the j-th at the earlier.
    """
    order = trends.coef.shape[1]
    row, earlier = filled((order + 1,), 0.0), filled((order,), 0.0)
    for series in range(len(out)):
        last, gap, decay = -np.inf, np.nan, 0.0
        for i in range(len(trends.x)):
            if math.isnan(trends.y[series, i]):
                continue
            if trends.x[i] - last != gap:
                gap = trends.x[i] - last
                decay = math.exp(-gap / lengths[series])
            last = trends.x[i]
            _weighted_row(trends, series, i, row)
            for j in range(order):
                reached = earlier[j] * decay
                earlier[j] = reached + row[j]
                for k in range(order):
                    out[series, k, j] += row[k] * reached
