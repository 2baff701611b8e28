"""The drop-in for `numpy.polyfit`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_floats, read_only, require_finite, require_memory, split_mask
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.refinement import INVERSE
from fastmemo.kernels.polynomial.vandermonde import vandermonde_triangle
from fastmemo.polynomial._axis import as_axis
from fastmemo.polynomial._columns import gather, solve_table
from fastmemo.polynomial._data import MAX_DEGREE, NO_WEIGHTS, rescaled, subset
from fastmemo.polynomial._fit import covariance
from fastmemo.polynomial._solver import Solved, solve_series


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """Fit a polynomial, with the arguments and results of `numpy.polyfit`.

    It minimises ``sum((w * (y - p(x)))**2)``, and returns the highest power first. Where NumPy's
    default ``rcond`` would discard part of a well-posed fit, this returns the whole fit. NumPy
    itself gets complex data, problems without a unique solution, and an ``rcond`` that cuts.

    Examples
    --------
    >>> polyfit([10, 20, 30], [23, 43, 63], 1)
    array([2., 3.])
    """
    arrays = _as_array(x, "x"), _as_array(y, "y"), None if w is None else _as_array(w, "w")
    try:
        result = _polyfit(x, arrays[1], deg, rcond, full, arrays[2], cov)
    except (TypeError, ValueError, OverflowError):
        result = None
    if result is None:
        _require_scalable(arrays[0], deg, arrays[2])
        return np.polyfit(*arrays[:2], deg, rcond, full, arrays[2], cov)  # type: ignore[call-overload]
    return result


def _require_scalable(x: Array, deg: Any, w: Array | None) -> None:
    """Refuse a matrix that NumPy would scale to infinity or NaN, on which LAPACK can hang."""
    if w is not None and w.ndim != 1:
        raise TypeError("expected a 1-d array for weights")
    if x.ndim != 1 or not x.size or not 0 <= deg < np.inf or (w is not None and w.shape != x.shape):
        return  # NumPy names these faults.
    require_memory(24 * len(x) * (int(deg) + 1), "the Vandermonde matrix", "lower the degree")
    with np.errstate(all="ignore"):
        matrix = np.vander(x + 0.0, int(deg) + 1).T * (1 if w is None else w)
        scales = abs((matrix * matrix).sum(axis=1))
    if not np.all((scales > 0) & (scales < np.inf)):
        raise np.linalg.LinAlgError(
            "x and w must be finite, and no weighted power of x may overflow or be 0 throughout"
        )


def _as_array(value: Any, name: str) -> Array:
    array, mask = split_mask(value, name)
    if mask is not None:
        raise ValueError(
            f"{name} has masked entries; use fastmemo.polynomial.fit with nan_policy='omit'"
        )
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array, not a single value")
    return array


def _polyfit(
    given_x: Any, y: Array, deg: Any, rcond: Any, full: bool, w: Array | None, cov: Any
) -> Any:
    """Return the result; return None or raise for what is NumPy's to answer or to refuse."""
    (axis, x), y, order = as_axis(given_x), as_floats(y, "y"), int(deg) + 1
    if not (0 <= deg <= MAX_DEGREE and x.ndim == 1 and y.ndim in (1, 2) and len(x) == len(y)):
        return None
    points, w_unit = _weighted(read_only(x), read_only(y) if y.ndim == 1 else y, w)
    if y.ndim == 1:
        solved = solve_series(points, order, axis.origin)
        coef, parts, width = solved.series_coef()[::-1], [(slice(None), solved)], 1
    else:
        parts, width = solve_table(points, order, axis.origin, "propagate"), y.shape[1]
        coef, solved = gather(parts, width, Solved.coef)[::-1], parts[0][1]
    if rcond is None and not full and not cov:
        return coef

    with np.errstate(all="ignore"):
        norms = gather(parts, width, lambda part: part.in_unit(np.sqrt(part.squares())))
        if full or rcond is not None:
            singular = _singular_values(solved, axis.origin)
            if rcond is None:
                rcond = len(x) * _epsilon(given_x)
            elif not singular[-1] > rcond * singular[0]:
                return None
            if full:
                squares = (norms * w_unit) ** 2 if len(x) > order else np.empty(0)
                return coef, squares, np.int32(order), singular, rcond
        if not cov:
            return coef
        if cov != "unscaled" and len(x) == order:
            return None
        noise = np.array([1 / w_unit]) if cov == "unscaled" else norms / np.sqrt(len(x) - order)
        matrices = covariance(solved, noise)[::-1, ::-1]
    return coef, matrices if y.ndim == 2 else matrices[..., 0]


def _weighted(x: Array, y: Array, w: Array | None) -> tuple[Points, float]:
    """Return the points that count, and what their ``w`` was divided by."""
    if w is None:
        return (x, y, NO_WEIGHTS, 0), 1.0
    if w.shape != x.shape:
        raise TypeError("w must have the shape of x")
    w = read_only(abs(as_floats(w, "w")))
    require_finite(w, "w")
    w, unit = rescaled(w)
    return (x, y, w, 2) if w.all() else subset((x, y, w, 2), w > 0), unit


def _epsilon(x: Any) -> Any:
    dtype = np.asarray(x).dtype
    return np.finfo(dtype if dtype.kind == "f" else np.float64).eps


def _singular_values(solved: Solved, origin: float) -> Array:
    """Return those of the weighted Vandermonde matrix whose columns have length 1."""
    triangle = np.zeros((solved.basis.shape[1],) * 2)
    vandermonde_triangle(solved.basis, solved.system[INVERSE], origin, triangle)
    return np.linalg.svd(triangle, compute_uv=False)
