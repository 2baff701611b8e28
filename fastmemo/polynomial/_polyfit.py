"""The drop-in for `numpy.polyfit`."""

import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import (
    Array,
    RareInputError,
    as_floats,
    drop_in,
    read_only,
    require_memory,
    split_mask,
)
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.kernels.polynomial.vandermonde import (
    OF_RMSE,
    OF_SPREAD,
    may_cancel,
    vandermonde_triangle,
)
from fastmemo.polynomial._columns import solve_table
from fastmemo.polynomial._curves import covariance, in_powers
from fastmemo.polynomial._data import MAX_DEGREE, NO_WEIGHTS, as_x, require_range, subset
from fastmemo.polynomial._series import solve_series


def _numpys(
    x: Any, y: Any, deg: Any, rcond: Any = None, full: Any = False, w: Any = None, cov: Any = False
) -> Any:
    """Call NumPy, unless it would scale its matrix to infinity or NaN, on which LAPACK can hang."""
    x, w = np.asarray(x), None if w is None else np.asarray(w)
    if w is not None and w.ndim != 1:
        raise TypeError("expected a 1-d array for weights")
    if x.ndim == 1 and x.size and 0 <= deg < np.inf and (w is None or w.shape == x.shape):
        require_memory(24 * len(x) * (int(deg) + 1), "the Vandermonde matrix", "lower the degree")
        with np.errstate(all="ignore"):
            matrix = np.vander(x + 0.0, int(deg) + 1).T * (1 if w is None else w)
            scales = abs((matrix * matrix).sum(axis=1))
        if not np.all((scales > 0) & (scales < np.inf)):
            raise np.linalg.LinAlgError(
                "x and w must be finite, and no weighted power of x may overflow or be 0 throughout"
            )
    return np.polyfit(x, y, deg, rcond, full, w, cov)


@drop_in("numpy", peer=_numpys)
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Any:
    """Fit a polynomial, with the arguments and results of `numpy.polyfit`.

    The coefficients are exact. Where x lies so far from 0 that they cancel in `numpy.polyval`, it
    warns, and returns NumPy's result if that evaluates better. NumPy itself gets complex data,
    problems without a unique solution, and an ``rcond`` that cuts.

    Parameters
    ----------
    x : array_like, shape (n,)
    y : array_like, shape (n,) or (n, columns)
    deg
        The degree.
    rcond
        Singular values below this share of the largest are cut.
    full
        Whether to add the sums of squared residuals, the rank, the singular values and ``rcond``.
    w : array_like, shape (n,)
        The fit minimises ``sum((w * (y - p(x)))**2)``.
    cov
        Whether to add the covariance. With "unscaled", ``1 / w`` is the noise of each point.

    Returns
    -------
    ndarray or tuple
        The coefficients, highest power first, and whatever ``full`` or ``cov`` adds.

    Examples
    --------
    >>> polyfit([10, 20, 30], [23, 43, 63], 1)
    array([2., 3.])
    """
    given_x, y, w = _as_array(x, "x"), _as_array(y, "y"), None if w is None else _as_array(w, "w")
    if not (
        0 <= deg <= MAX_DEGREE
        and y.ndim <= 2
        and y.size
        and given_x.shape == y.shape[:1] == (given_x if w is None else w).shape
    ):
        raise RareInputError
    (clock, xs), order = as_x(given_x if given_x.dtype.kind in "fiu" else x), int(deg) + 1
    points, origin = _as_points(xs, y, w), float(clock.origin)
    if cov and not full and cov != "unscaled" and len(xs) <= order:
        raise RareInputError
    fits, (lowest, highest) = (solve_table if y.ndim == 2 else solve_series)(points, order, origin)
    coef, theirs = fits.powers[::-1], None
    if may_cancel(fits.powers, fits.newton, fits.rmse, max(-origin - lowest, origin + highest)):
        theirs = _mend_cancellation(coef, fits.rmse, points, origin, rcond)
    coef = coef if y.ndim == 2 else coef[:, 0]
    if rcond is None and not full and not cov:
        return coef

    squares = (fits.rmse / fits.inverse[0, 0]) ** 2
    if full or rcond is not None:
        singular = _singular_values(fits, origin)
        if rcond is None:
            rcond = len(xs) * np.finfo(given_x.dtype if given_x.dtype.kind == "f" else float).eps
        elif not singular[-1] > rcond * singular[0]:
            raise RareInputError
        if full:
            ours = squares if len(xs) > order else np.empty(0), np.int32(order), singular, rcond
            return coef, *(theirs or ours)
    if not cov:
        return coef
    std = np.ones(1) if cov == "unscaled" else np.sqrt(squares / (len(xs) - order))
    with np.errstate(over="ignore", invalid="ignore"):
        matrices = covariance(in_powers(fits, origin, fits.inverse[..., :1]), std)[::-1, ::-1]
    return coef, matrices if y.ndim == 2 else matrices[..., 0]


def _as_array(value: Any, name: str) -> Array:
    array, mask = split_mask(value, name)
    if mask is not None:
        raise ValueError(
            f"{name} has masked entries; use fastmemo.polynomial.fit with nan_policy='omit'"
        )
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array, not a single value")
    if array.dtype.kind == "c":
        raise RareInputError
    return array


def _as_points(x: Array, y: Array, w: Array | None) -> Points:
    y = as_floats(y, "y")
    points = Points(read_only(x), read_only(y) if y.ndim == 1 else y, NO_WEIGHTS, 0)
    if w is None:
        return points
    w = read_only(abs(as_floats(w, "w")))
    peak = float(w.max())
    require_range(peak * peak or peak, "weight")
    points = points._replace(w=w, power=2)
    return points if w.all() else subset(points, w > 0)


def _singular_values(fits: Fits, origin: float) -> Array:
    """Return those of the weighted Vandermonde matrix whose columns have length 1."""
    triangle = np.zeros(fits.inverse.shape[:2])
    vandermonde_triangle(fits, origin, triangle)
    return np.linalg.svd(triangle, compute_uv=False)


def _mend_cancellation(
    coef: Array, rmse: Array, points: Points, origin: float, rcond: float | None
) -> list[Any] | None:
    """Warn if `numpy.polyval` spoils a fit, and put in NumPy's coefficients where they do better.

    If it puts in any, it returns what ``full`` adds to them.
    """
    x, y, w = points.x + origin, points.y.reshape(len(points.x), -1), points.w
    weights = w if points.power else None

    def polyval_rmse(coef: Array) -> Array:
        squares = (y - np.polyval(coef, x[:, None])) ** 2
        errors = np.sqrt(np.average(squares, 0, None if weights is None else w**2))
        return np.nan_to_num(errors, nan=np.inf)

    with np.errstate(all="ignore"):
        errors = polyval_rmse(coef)
        spoilt = errors > (1 + OF_RMSE) * rmse + OF_SPREAD * y.std(axis=0)
        if not spoilt.any():
            return None
        finite = np.where(np.isnan(rmse), 0, y)
        theirs, *others = _numpys(x, finite, len(coef) - 1, rcond, True, weights)
        better = spoilt & (polyval_rmse(theirs) < errors)
    warnings.warn(
        "x lies so far from 0 that these coefficients cancel in numpy.polyval; "
        "fastmemo.polynomial.fit evaluates the same fit exactly",
        np.exceptions.RankWarning,
        stacklevel=4,
    )
    coef[:, better] = theirs[:, better]
    return others if better.any() else None
