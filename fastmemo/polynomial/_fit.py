"""`fit` and its result."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_count, read_only, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.basis import NODE, SCALE
from fastmemo.kernels.polynomial.evaluation import evaluate
from fastmemo.kernels.polynomial.points import LANES
from fastmemo.kernels.polynomial.refinement import GRAM, ROOT
from fastmemo.polynomial._axis import Axis
from fastmemo.polynomial._columns import Parts, gather, solve_table
from fastmemo.polynomial._data import Data, as_data, as_degree, omits_nan
from fastmemo.polynomial._solver import TASK, Solved, solve_series


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted polynomial. Call it to evaluate it.

    If ``y`` was a table, every array here has a further, last axis with an entry for each column.

    Attributes
    ----------
    degree : int
    coef : ndarray, shape (degree + 1,)
        The coefficients of the powers of the user's x, lowest first. Where x lies far from 0 they
        cancel heavily, so evaluate by calling the fit, which does not use them.
    rmse : float
        The root of the weighted mean of the squared residuals.
    """

    degree: int
    coef: Array
    rmse: Any
    _axis: Axis = field(repr=False)
    _parts: Parts = field(repr=False)

    def __call__(self, x: ArrayLike) -> Any:
        """Return the values at ``x``, in its shape. A missing x gives NaN."""
        located = self._axis.locate(x)
        flat = read_only(located.ravel())
        width = self._width
        require_memory(8 * flat.size * width, "the values", "evaluate fewer at a time")
        values = gather(self._parts, width, lambda solved: _values(solved, flat))
        return values.reshape(located.shape + self.coef.shape[1:])[()]

    @cached_property
    def cov(self) -> Array:
        """The covariance of `coef`, with the noise estimated from the residuals.

        Weights count as inverse variances, up to a common factor. It is NaN if the polynomial
        has as many coefficients as there are points.
        """
        require_memory(8 * len(self.coef) * self.coef.size, "cov", "use stderr")
        return self._collect(lambda solved: covariance(solved, _noise(solved)))

    @cached_property
    def stderr(self) -> Array:
        """The standard errors of `coef`: the root of the diagonal of `cov`."""
        return self._collect(lambda s: np.outer(np.hypot.reduce(_root(s), initial=0), _noise(s)))

    @property
    def domain(self) -> tuple[Any, Any]:
        """The lowest and the highest x that were fitted."""
        fits = [solved for _, solved in self._parts]
        lowest, highest = min(s.lowest for s in fits), max(s.highest for s in fits)
        return self._axis.restore(lowest), self._axis.restore(highest)

    def to_numpy(self, kind: Any = None, *, column: int | None = None) -> Any:
        """Return the fit as a `numpy.polynomial` series on its domain, as ``kind.fit`` would.

        Parameters
        ----------
        kind
            A class such as `numpy.polynomial.Chebyshev`; by default, ``Polynomial``.
        column
            Which of a table's columns to convert.
        """
        from numpy.polynomial import Polynomial

        if column is None and self._width > 1:
            raise ValueError(f"this fit has {self._width:,} columns; pick one with column=")
        column = as_count(column or 0, "column", maximum=self._width - 1)
        solved = next((s for at, s in self._parts if at.start == column), self._parts[0][1])
        block, lane = divmod(column % solved.width, LANES)
        newton = solved.in_unit(solved.solutions[block, : 2 * len(self.coef) : 2, lane])

        kind, span = kind or Polynomial, np.array([0, solved.highest - solved.lowest or 1.0])
        distance = kind.identity(span)  # From the lowest x.
        series = 0 * distance
        for k in range(self.degree, -1, -1):
            node, scale = solved.basis[NODE, k] - solved.lowest, solved.basis[SCALE, k]
            series = series * ((distance - node) * scale) + newton[k]
        return kind(series.coef, self._axis.origin + solved.lowest + span)

    @property
    def _width(self) -> int:
        return self.coef.size // len(self.coef)

    def _collect(self, read: Callable[[Solved], Array]) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            values = gather(self._parts, self._width, read)
        return values if self.coef.ndim == 2 else values[..., 0]


def fit(
    x: ArrayLike,
    y: ArrayLike,
    degree: int,
    *,
    sample_weight: ArrayLike | None = None,
    nan_policy: str = "raise",
) -> Fit:
    """Fit a polynomial ``p`` that minimises ``sum(sample_weight * (y - p(x))**2)``.

    The normal equations are solved in a basis that suits the data, and the result is refined in
    double-double arithmetic until `Fit.coef` is the exact solution to the last digits.

    Parameters
    ----------
    x : array_like, shape (n,)
        Numbers, dates or time spans. In `Fit.coef`, dates count in their own unit from 1970.
    y : array_like, shape (n,) or (n, columns)
    degree
        From 0 to 200.
    sample_weight : array_like, shape (n,)
        Non-negative. A row of weight 0 is left out.
    nan_policy : {"raise", "omit"}
        With "omit", a missing x drops its row, and a missing y drops it for that column alone.

    Raises
    ------
    ValueError
        If the data are not finite, or hold fewer distinct x than there are coefficients.

    Examples
    --------
    >>> line = fit([10, 20, 30], [23, 43, 63], 1)
    >>> line.coef
    array([3., 2.])
    >>> line([0, 100])
    array([  3., 203.])
    """
    degree = as_degree(degree)
    data = as_data(x, y, sample_weight, omits_nan(nan_policy), columns=True)
    return fit_data(data, degree, nan_policy)


def fit_data(data: Data, degree: int, nan_policy: str = "raise") -> Fit:
    axis, points, _ = data
    if points[1].ndim == 1:
        solved = solve_series(points, degree + 1, axis.origin)
        rmse = math.sqrt(solved.solutions[0, -1, 0] / solved.system[GRAM, 0, 0]) * solved.unit
        return Fit(degree, solved.series_coef(), rmse, axis, [(slice(None), solved)])

    parts, width = solve_table(points, degree + 1, axis.origin, nan_policy), points[1].shape[1]
    errors = gather(parts, width, lambda s: s.in_unit(np.sqrt(s.squares() / s.system[GRAM, 0, 0])))
    return Fit(degree, gather(parts, width, Solved.coef), errors, axis, parts)


def covariance(solved: Solved, noise: Array) -> Array:
    """Return the covariance of the coefficients for each standard deviation in ``noise``."""
    root = _root(solved) / (unit := abs(solved.system[ROOT, 0, 0]))
    return (root.T @ root)[..., None] * (noise * unit) ** 2


def _root(solved: Solved) -> Array:
    return solved.system[ROOT, :-1, :-1]


def _noise(solved: Solved) -> Array:
    """Estimate the standard deviation of a point of unit weight."""
    freedom = solved.length - solved.basis.shape[1]
    return solved.in_unit(np.sqrt(solved.squares() / (freedom or np.nan)))


def _values(solved: Solved, x: Array) -> Array:
    """Return the values at ``x``, with a column for each series."""
    out = np.empty((solved.width, len(x)))

    if out.size <= TASK:
        evaluate(solved.basis, solved.solutions, 0, x, out)
        return solved.in_unit(out.T)

    def evaluate_part(task: tuple[slice, slice]) -> None:
        columns, rows = task
        evaluate(solved.basis, solved.solutions, columns.start, x[rows], out[columns, rows])

    # Either way, each part of `out` is contiguous.
    groups = spans(solved.width, max(TASK // max(len(x), LANES), 1))
    thread_map(evaluate_part, [(group, rows) for group in groups for rows in spans(len(x), TASK)])
    return solved.in_unit(out.T)
