"""Checked data, in the form that the kernels read."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import (
    Array,
    as_choice,
    as_count,
    as_floats,
    as_vector,
    as_weights,
    read_only,
    require_finite,
    require_same_length,
)
from fastmemo.kernels.polynomial.basis import MAX_ORDER
from fastmemo.kernels.polynomial.fitting import LARGEST_SAFE, SMALLEST_SAFE
from fastmemo.kernels.polynomial.points import Points
from fastmemo.polynomial._axis import Axis, as_axis

MAX_DEGREE = MAX_ORDER - 1
NO_WEIGHTS = read_only(np.empty(0))


class Data(NamedTuple):
    """The points that count, and ``kept``, a mask of them among the user's unless all do."""

    axis: Axis
    points: Points
    kept: Array | None


def as_degree(value: Any, name: str = "degree") -> int:
    return as_count(value, name, maximum=MAX_DEGREE)


def as_degrees(value: Any) -> Array:
    if isinstance(value, (str, bytes)) or not np.iterable(value):
        value = [value]
    degrees = [as_degree(degree, "each of degrees") for degree in value]
    if not degrees:
        raise ValueError("degrees is empty")
    return np.array(degrees, np.intp)


def omits_nan(nan_policy: Any) -> bool:
    return as_choice(nan_policy, "nan_policy", ("raise", "omit")) == "omit"


def as_data(x: Any, y: Any, sample_weight: Any, omit: bool, *, columns: bool = False) -> Data:
    """Convert the arguments, and drop rows that weigh nothing or, with ``omit``, hold NaN.

    With ``columns``, ``y`` may be a table. Its NaNs are left in place.
    """
    axis, x = as_axis(x)
    x, y = as_vector(x, "x"), as_floats(y, "y", masked_as_nan=True)
    if columns and y.ndim > 2:
        raise ValueError(f"y must have one or two dimensions, but has shape {y.shape}")
    if not (columns and y.ndim == 2):
        y = as_vector(y, "y")
    if len(x) != len(y):
        require_same_length(x=x, y=y)
    if sample_weight is None and not omit:
        return Data(axis, (x, y, NO_WEIGHTS, 0), None)

    points, kept = (x, y, NO_WEIGHTS, 0), np.ones(len(x), bool)
    if sample_weight is not None:
        w = as_weights(sample_weight, "sample_weight", len(x))
        points, kept = (x, y, rescaled(w)[0], 1), w > 0
    if omit:
        kept &= ~(np.isnan(x) | (np.isnan(y) if y.ndim == 1 else False))
    if kept.all():
        return Data(axis, points, None)
    for name, values in (("x", x), ("y", y)):  # Before the drop, so that rows keep their numbers.
        if values.ndim == 1 or not omit:
            require_finite(np.where(kept, values.T, 0).T, name)
    return Data(axis, subset(points, kept), kept)


def subset(points: Points, rows: Array) -> Points:
    """Return the points that a mask or an array of indices picks."""
    x, y, w, power = points
    return read_only(x[rows]), read_only(y[rows]), read_only(w[rows]) if power else w, power


def rescaled(values: Array) -> tuple[Array, float]:
    """Return finite values in a safe range, and the power of two that they were divided by."""
    peak = max(values.max(initial=0), -values.min(initial=0))
    if peak == 0 or SMALLEST_SAFE <= peak <= LARGEST_SAFE:
        return values, 1.0
    unit = 2.0 ** (math.frexp(peak)[1] - 1)
    return read_only(values / unit), unit


def times_unit(values: Array, unit: float) -> Array:
    """Undo `rescaled`, in a result."""
    if unit == 1:
        return values
    with np.errstate(over="ignore"):
        return values * unit


class Residuals(NamedTuple):
    """Points for which only the residuals of fits matter, and the unit of their y.

    Errors below ``resolution`` units are no more than the rounding of the user's y.
    """

    points: Points
    unit: float
    resolution: float

    def in_unit(self, errors: Array) -> Array:
        return times_unit(errors, self.unit)

    def for_verdicts(self, errors: Array) -> Array:
        """Return finite errors, among which those that are mere rounding are equal."""
        return np.clip(errors / self.unit, self.resolution, 1e150)


def for_residuals(points: Points) -> Residuals:
    """Check that the points are finite, and shift and scale y as far as that is exact."""
    x, y, w, power = points
    require_finite(x, "x")
    require_finite(y, "y")
    if len(x) < 2:
        raise ValueError(f"holding points out takes at least 2, but there are {len(x)}")
    y, unit = rescaled(y)
    nearest, farthest = sorted((float(y.min()), float(y.max())), key=abs)
    if nearest and 1 <= farthest / nearest <= 2:  # Sterbenz's lemma
        y = read_only(y - nearest)
    return Residuals((x, y, w, power), unit, (abs(farthest) or 1.0) * 2.0**-50)
