"""The moments of a long series, and how far they can stand in for passes over its points."""

import math

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import thread_map
from fastmemo.kernels.polynomial.basis import NODE, PILOT, SCALE
from fastmemo.kernels.polynomial.moments import MOMENT_ROUNDING, project_moments, sum_moments
from fastmemo.kernels.polynomial.points import LANES, Points
from fastmemo.kernels.polynomial.refinement import GRAM, ROOT

MOMENT_ORDERS = range(2, 10)
"""The orders that gain. Past them the bounds on the errors would seldom be met."""

_TOLERANCE = 1e-15


class Moments:
    """The result of one pass over ``parts`` of the points. Use it with NumPy's warnings off."""

    def __init__(self, points: Points, parts: list[slice], basis: Array) -> None:
        self.order = order = basis.shape[1]
        scale = np.ldexp(1.0, -math.frexp(np.ptp(basis[NODE]))[1])
        centre = basis[NODE].min() + np.ptp(basis[NODE]) / 2
        self.moments = moments = np.zeros((len(parts), 3 * order, 2, LANES))

        def sum_part(i: int) -> tuple[float, float, float, float]:
            return sum_moments(
                points, parts[i].start, parts[i].stop, centre, scale, moments[i].ravel()
            )

        found = np.array(thread_map(sum_part, range(len(parts))))
        lowest, (highest, peak, heaviest) = found[:, 0].min(), found[:, 1:].max(axis=0)
        self.extent = float(lowest), float(highest), float(peak)
        self.basis, self.centre = basis * [[scale], [1 / scale], [1]], centre * scale

        # The error of a moment, and what the basis polynomials come to if no powers cancel.
        self.rounding = MOMENT_ROUNDING * len(points[0]) * heaviest
        reach = max(highest - centre, centre - lowest) + abs(basis[NODE, :-1] - centre)
        self.sizes = np.cumprod([1, *(reach * basis[SCALE, :-1])])

    def gram(self) -> Array | None:
        """Return the Gram matrix, if the moments give it accurately."""
        order = self.order
        without_y = self.moments.copy()
        without_y[:, 2 * order - 1 :] = 0
        coefs = np.zeros((order + 1, 2 * order, LANES))
        coefs[:, ::2] = np.vstack([-np.eye(order), self.basis[PILOT]])[..., None]
        sums = [self._project(without_y, coef) for coef in coefs[:-1]]
        sums.append(self._project(self.moments, coefs[-1]))
        gram = np.reshape(sums, (order + 1, order + 1, 2, LANES))[..., 0].sum(axis=2)
        accurate = self.rounding * self.sizes**2 < _TOLERANCE * gram.diagonal()[:-1]
        return gram if accurate.all() else None

    def project(self, solution: Array) -> Array:
        """Return the sums that a pass over the points would give for a solution."""
        return self._project(self.moments, solution) / LANES  # A pass shares them among the lanes.

    def suffice(self, system: Array, condition: float, solution: Array) -> bool:
        """Whether their errors spare the coefficients, and the sum of squares, of a solution."""
        order, rows = self.order, solution[:, 0]
        y_size = self.extent[2] + abs(rows[: 2 * order : 2]) @ self.sizes
        growth = math.sqrt(condition) * np.sum(self.sizes / np.sqrt(system[GRAM].diagonal()[:-1]))
        coef_errors = self.rounding * y_size * growth * abs(system[ROOT, :-1, :-1]).sum(axis=0)
        errors = np.append(coef_errors, self.rounding * y_size**2)
        return bool(np.all(errors <= _TOLERANCE * abs(rows[2 * order :])))

    def _project(self, moments: Array, solution: Array) -> Array:
        sums = np.empty((self.order + 1) * 2 * LANES)
        project_moments(self.basis, self.centre, moments.ravel(), solution, sums)
        return sums
