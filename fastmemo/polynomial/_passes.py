"""The passes over a long series, on several threads. At low degrees, one can stand for all."""

import decimal
import math
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.basis import Basis
from fastmemo.kernels.polynomial.moments import MOMENT_ROUNDING, sum_moments
from fastmemo.kernels.polynomial.normal_equations import sum_gram
from fastmemo.kernels.polynomial.points import Points, part
from fastmemo.kernels.polynomial.refinement import Solution
from fastmemo.kernels.polynomial.series import project

Domain: TypeAlias = tuple[float, float]

TASK = 2**16
"""The points that a thread takes at a time."""

_MOMENT_ORDERS = range(2, 10)  # Past them, the bounds on the errors would seldom be met.
_TOLERANCE = 1e-15
_DIGITS = decimal.Context(prec=38, traps=[])


def sum_gram_on_threads(points: Points, basis: Basis, gram: Array) -> Domain:
    if len(points.x) <= TASK:
        return sum_gram(points, basis, gram)
    parts = _parts(points)
    grams = np.empty((len(parts), *gram.shape))
    ends = thread_map(lambda i: sum_gram(parts[i], basis, grams[i]), range(len(parts)))
    with np.errstate(all="ignore"):  # The factorisation finds what is not finite.
        grams.sum(axis=0, out=gram)
    return min(lowest for lowest, _ in ends), max(highest for _, highest in ends)


def _project_on_threads(points: Points, basis: Basis, solution: Solution) -> float:
    parts = _parts(points)
    sums = np.empty((len(parts), *solution.sums.shape))
    squares = thread_map(
        lambda i: project(parts[i], basis, Solution(*solution[:2], sums[i])), range(len(parts))
    )
    solution.sums[:] = _pooled(sums)
    return sum(squares)


class Moments:
    """`sum_gram` and `project` from a series' moments, wherever a bound on their error allows.

    Otherwise each passes over the points. Use it with NumPy's warnings off.
    """

    def __init__(self, origin: float) -> None:
        self.origin = origin

    def sum_gram(self, points: Points, basis: Basis, gram: Array) -> Domain:
        order, nodes, self.products = len(basis.nodes), basis.nodes, None
        if order not in _MOMENT_ORDERS or not 1e-30 < (width := np.ptp(nodes)) < 1e30:
            return sum_gram_on_threads(points, basis, gram)
        centre, scale, parts = nodes.min() + width / 2, 2.0 ** -math.frexp(width)[1], _parts(points)
        sums = np.empty((len(parts), 3 * order, 2))
        found = np.array(
            thread_map(lambda i: sum_moments(parts[i], centre, scale, sums[i]), range(len(parts)))
        )
        lowest, (highest, peak, heaviest) = found[:, 0].min(), found[:, 1:].max(axis=0)
        # The error of a moment, and what the basis polynomials, and y, come to if nothing cancels.
        self.rounding = MOMENT_ROUNDING * len(points.x) * heaviest
        reach = max(highest - centre, centre - lowest) + abs(nodes - centre)
        self.sizes, self.peak = np.cumprod([1, *(reach * basis.scales)[:-1]]), peak
        if not abs(sums).sum() < np.inf:
            return sum_gram_on_threads(points, basis, gram)

        with decimal.localcontext(_DIGITS):
            moments, k = _decimals(_pooled(sums)), np.arange(order)
            change = _multiplied_out(basis, centre, scale)
            products = change @ moments[k[:, None] + k] @ change.T
            self.with_y, self.squares = change @ moments[2 * order - 1 : -1], moments[-1]
            gram[:-1, :-1], self.gram = products, gram[:-1, :-1]
            if not np.all(self.rounding * self.sizes**2 < _TOLERANCE * self.gram.diagonal()):
                return sum_gram_on_threads(points, basis, gram)
            self.products = products
            gram[-1] = self._residual_sums(_decimals(basis.pilot[:, None]))
        return float(lowest), float(highest)

    def project(self, points: Points, basis: Basis, solution: Solution) -> float:
        if self.products is not None:
            with decimal.localcontext(_DIGITS):
                newton, powers = _decimals(solution.newton), _multiplied_out(basis, -self.origin, 1)
                *sums, squares = self._residual_sums(newton)
                coef = abs(newton @ powers).astype(float)
            y_size = self.peak + abs(solution.newton[:, 0]) @ self.sizes
            effects = abs(powers.astype(float).T @ np.linalg.inv(self.gram)) @ self.sizes
            errors = self.rounding * y_size * np.append(effects, y_size)
            if np.all(errors <= _TOLERANCE * np.append(coef, squares)):
                solution.sums[:, 0], solution.sums[:, 1] = sums, 0
                return squares
        return _project_on_threads(points, basis, solution)

    def _residual_sums(self, newton: Array) -> list[float]:
        """Return the sums of a polynomial's residuals times each of the basis, and squared."""
        left = self.with_y - self.products @ newton
        return [*map(float, left), float(self.squares - newton @ (self.with_y + left))]


def _multiplied_out(basis: Basis, centre: float, scale: float) -> Array:
    """Return a row for each basis polynomial, in powers of ``(x - centre) * scale``."""
    rows = np.zeros((len(basis.nodes),) * 2, object)
    rows[0, 0] = 1
    for k in range(len(rows) - 1):
        scaled = rows[k] * Decimal(basis.scales[k])
        rows[k + 1] = scaled * (Decimal(centre) - Decimal(basis.nodes[k]))
        rows[k + 1, 1:] += scaled[:-1] / Decimal(scale)
    return rows


def _decimals(rows: Array) -> Array:
    return np.array([sum(map(Decimal, row)) for row in rows.tolist()])


def _pooled(sums: Array) -> Array:
    """Add up ``sums[part]``, which are arrays of pairs."""
    rows = sums.transpose(1, 0, 2).reshape(sums.shape[1], -1).tolist()
    return np.array([(high := math.fsum(row), math.fsum([*row, -high])) for row in rows])


def _parts(points: Points) -> list[Points]:
    return [part(points, span.start, span.stop) for span in spans(len(points.x), TASK)]
