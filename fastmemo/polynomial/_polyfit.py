"""The drop-in for `numpy.polyfit`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_floats, read_only, require_finite, split_mask
from fastmemo.kernels.polynomial.basis import NODE, SCALE
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.refinement import INVERSE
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
    arrays = _unmasked(x, "x"), _unmasked(y, "y"), None if w is None else _unmasked(w, "w")
    try:
        result = _polyfit(x, arrays[1], deg, rcond, full, arrays[2], cov)
    except (TypeError, ValueError, OverflowError):
        result = None
    if result is None:
        return np.polyfit(*arrays[:2], deg, rcond, full, arrays[2], cov)  # type: ignore[call-overload]
    return result


def _unmasked(value: Any, name: str) -> Array:
    array, mask = split_mask(value, name)
    if mask is not None:
        raise ValueError(
            f"{name} has masked entries; use fastmemo.polynomial.fit with nan_policy='omit'"
        )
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
    nodes, scales = origin + solved.basis[NODE], solved.basis[SCALE, :-1]
    powers = np.eye(len(nodes))  # Column j will give x**j in the Newton basis, up to a factor.
    for j in range(1, len(nodes)):
        powers[:, j] = nodes * powers[:, j - 1]
        powers[1:, j] += powers[:-1, j - 1] / scales
        powers[:, j] /= abs(powers[:, j]).max()
    triangle = np.linalg.solve(solved.system[INVERSE, :-1, :-1].T, powers)
    return np.linalg.svd(triangle / np.hypot.reduce(triangle, initial=0), compute_uv=False)
