"""Noise whose size changes with x, along a broken line.

The line is fitted to the sizes of the residuals by Laplace's likelihood, which a few wild points do
not sway. Its pieces are doubled in number wherever the evidence asks for that.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.generic import filled
from fastmemo.kernels.polynomial.points import Floats
from fastmemo.kernels.polynomial.trends import Trends, weighted_row
from fastmemo.kernels.simd import sqrt

MAX_KNOTS = 9
KNOT_COST = 3.0
"""The deviance that each further knot must save."""

_BINS = 256
_POINTS_PER_KNOT = 6
_ROUNDS = 24
_SETTLED = 0.01
_PRIOR = 0.15  # In points. It keeps a knot from sinking to one residual that is 0 by chance.
_FIRST_EVIDENCE = 6.0  # In deviance. With the knots' cost, equal noise passes about 2% of the time.
_NORMAL_DISPERSION = math.pi / 2 - 1


class _Bins(NamedTuple):
    """Runs of points. Each point counts as one less its leverage, which is what the fit leaves it.

    ``sizes`` are the mean sizes of the noise, and ``squares`` the sums of squared residuals.
    """

    x: Floats
    counts: Floats
    sizes: Floats
    squares: Floats


@kernel
def fit_profiles(trends: Trends, inverse: Floats, floor: float, out: Floats) -> None:
    """Write ``out[series]``: a row of knots, and a row of the noise's standard deviation at each.

    What is not needed is left as it was, which is all of it if the noise is equal throughout.
    ``inverse`` is that of `Fits`. A residual counts as at least ``floor`` in size.
    """
    table, levels = filled((4, _BINS + 1), 0.0), filled((_BINS + 1,), 0.0)
    knots, heights = filled((MAX_KNOTS,), 0), filled((MAX_KNOTS,), 0.0)
    for series in range(len(out)):
        used = _fill_bins(trends, series, inverse, floor, table)
        bins = _Bins(table[0][:used], table[1][:used], table[2][:used], table[3][:used])
        count = total = 0.0
        for i in range(used):
            count, total = count + bins.counts[i], total + bins.counts[i] * bins.sizes[i]
        lowest, kept, pieces = 2 * count * (math.log(total / count) + 1), 0, 1

        while pieces < MAX_KNOTS and pieces < used and pieces * _POINTS_PER_KNOT < count:
            if not _place_knots(bins.x, knots[: pieces + 1]):
                break
            _fit_heights(bins, knots[: pieces + 1], heights, levels)
            deviance, dispersion, std = _misfit(bins, levels)
            evidence = KNOT_COST * (pieces - kept)
            if not kept:
                evidence += max(_FIRST_EVIDENCE, math.log(count)) - KNOT_COST
            if lowest - deviance > evidence * dispersion:
                lowest, kept = deviance, pieces
                for k in range(pieces + 1):
                    out[series, 0, k], out[series, 1, k] = bins.x[knots[k]], heights[k] * std
            pieces *= 2


@kernel(glue=True)
def _fill_bins(trends: Trends, series: int, inverse: Floats, floor: float, table: Floats) -> int:
    """Write the rows of `_Bins`, which never part equal x, and return how many bins there are."""
    x, order = trends.x, len(inverse)
    row, used, taken, present = filled((order + 1,), 0.0), 0, 0, 0
    for i in range(len(x)):
        present += not math.isnan(trends.y[series, i])
    first = count = centre = size = squares = 0.0
    for i in range(len(x)):
        if not math.isnan(trends.y[series, i]):
            weighted_row(trends, series, i, row)
            first, taken, free = first if taken else x[i], taken + 1, 1.0
            for k in range(order):
                orthonormal = 0.0
                for j in range(k + 1):
                    orthonormal += inverse[k, j, series] * row[j]
                free -= orthonormal * orthonormal
            if free > 1e-6:
                residual = max(abs(row[order]), floor * trends.roots[series, i])
                count, centre = count + free, centre + free * (x[i] - first)
                size, squares = size + sqrt(free) * residual, squares + residual * residual
        if count and (i + 1 == len(x) or (x[i + 1] > x[i] and taken * _BINS >= present)):
            table[0, used], table[1, used] = first + centre / count, count
            table[2, used], table[3, used] = size / count, squares
            used, taken = used + 1, 0
            count = centre = size = squares = 0.0
    return used


@kernel(glue=True)
def _place_knots(x: Floats, knots: Floats) -> bool:
    """Pick bins at even steps of x and rank together. Return whether they are all distinct."""
    last, i = len(x) - 1, 0
    for k in range(1, len(knots)):
        while i < last and i / last + (x[i] - x[0]) / (x[last] - x[0]) < 2 * k / (len(knots) - 1):
            i += 1
        knots[k] = i
        if i == knots[k - 1]:
            return False
    return True


@kernel(glue=True)
def _fit_heights(bins: _Bins, knots: Floats, heights: Floats, levels: Floats) -> None:
    """Write the line's height at each knot, and its level at each bin.

    Each round multiplies a height by the ratio of the two parts of the likelihood's slope, so it
    stays positive. The first, from a flat line, gives the mean sizes that the prior pulls towards.
    """
    sums, priors = filled((2, MAX_KNOTS), 0.0), filled((MAX_KNOTS,), 0.0)
    for k in range(len(knots)):
        heights[k] = 1.0
    for turn in range(_ROUNDS):
        for k in range(len(knots)):
            sums[1, k] = _PRIOR / heights[k] if turn else 0.0
            sums[0, k] = sums[1, k] * priors[k] / heights[k]
        for k in range(len(knots) - 1):
            start, slope = bins.x[knots[k]], 1 / (bins.x[knots[k + 1]] - bins.x[knots[k]])
            low, high = heights[k], heights[k + 1]
            ups = downs = later_ups = later_downs = 0.0
            for i in range(np.uintp(knots[k] + (k > 0)), np.uintp(knots[k + 1] + 1)):
                along = (bins.x[i] - start) * slope
                levels[i] = level = low * (1 - along) + high * along
                reciprocal = 1 / level
                down = bins.counts[i] * reciprocal
                up = down * bins.sizes[i] * reciprocal
                ups, later_ups = ups + up * (1 - along), later_ups + up * along
                downs, later_downs = downs + down * (1 - along), later_downs + down * along
            sums[0, k], sums[0, k + 1] = sums[0, k] + ups, sums[0, k + 1] + later_ups
            sums[1, k], sums[1, k + 1] = sums[1, k] + downs, sums[1, k + 1] + later_downs
        moving = turn == 0
        for k in range(len(knots)):
            moving |= abs(sums[0, k] / sums[1, k] - 1) > _SETTLED
        if not moving or turn + 1 == _ROUNDS:
            break
        for k in range(len(knots)):
            heights[k] *= sums[0, k] / sums[1, k]
            priors[k] = priors[k] if turn else heights[k]


@kernel(glue=True)
def _misfit(bins: _Bins, levels: Floats) -> tuple[float, float, float]:
    """Return a line's deviance, its dispersion, and the standard deviation at a level of 1.

    The dispersion is the deviance that a needless knot saves. Heavy tails raise it, and so does
    noise that is large in spells, as correlated noise is.
    """
    deviance = scatter = shared = previous = freedom = squares = count = 0.0
    for i in range(len(bins.x)):
        ratio = bins.sizes[i] / levels[i]
        deviance += 2 * bins.counts[i] * (math.log(levels[i]) + ratio)
        excess = sqrt(bins.counts[i]) * (ratio - 1)
        scatter, shared, previous = scatter + excess * excess, shared + excess * previous, excess
        freedom, count = freedom + min(bins.counts[i], 1.0), count + bins.counts[i]
        squares += bins.squares[i] / (levels[i] * levels[i])
    spells = (scatter + shared) / (scatter - shared) if shared > 0 else 1.0
    return deviance, max(scatter / freedom, _NORMAL_DISPERSION) * spells, sqrt(squares / count)
