"""Checked data, in the form that the kernels read."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fastmemo._arrays import (
    Array,
    Clock,
    RareInputError,
    as_choice,
    as_count,
    as_numeric,
    as_times,
    as_vector,
    as_weights,
    read_only,
    require_aligned,
    require_finite,
    require_same_length,
)
from fastmemo.kernels.polynomial.basis import MAX_ORDER
from fastmemo.kernels.polynomial.points import Points

NanPolicy: TypeAlias = Literal["raise", "omit"]

MAX_DEGREE = MAX_ORDER - 1
NO_WEIGHTS = read_only(np.empty(0))
SMALLEST, LARGEST = 1e-100, 1e100
"""Where the largest y and the largest weight must lie, for their products to fit in float64."""

_NUMBERS, _FLOAT = Clock(), np.dtype(np.float64)


class Data(NamedTuple):
    """The points that count, among the user's rows.

    ``given_x`` has the x of every row, and ``kept`` marks those that count, unless all do. If y
    was a table, ``shape`` is that of its axes but ``axis``, which ``points.y`` has flattened.
    """

    clock: Clock
    points: Points
    given_x: Array
    kept: Array | None
    omit: bool
    axis: int
    shape: tuple[int, ...]


def as_degree(value: Any, name: str = "degree") -> int:
    return as_count(value, name, maximum=MAX_DEGREE)


def as_degrees(value: Any) -> Array:
    if isinstance(value, (str, bytes)) or not np.iterable(value):
        value = [value]
    degrees = [as_degree(degree, "each of degrees") for degree in value]
    if not degrees:
        raise ValueError("degrees is empty")
    return np.array(degrees, np.intp)


def _is_plain(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype is _FLOAT and value.flags.aligned


def as_x(value: Any, clock: Clock | None = None) -> tuple[Clock, Array]:
    """Return the clock, by default that of ``value``, and its floats. Missing ones are NaN."""
    if _is_plain(value) and clock in (None, _NUMBERS):
        return _NUMBERS, value
    times = as_times(value, "x")
    clock = clock or Clock.of(times, "x")
    return clock, clock.floats(times, "x")


def as_data(x: Any, y: Any, sample_weight: Any, nan_policy: Any, axis: Any = None) -> Data:
    """Convert the arguments, and drop the rows that weigh nothing or are to be omitted.

    Given an ``axis``, y may be a table. That keeps its dtype, its layout and its NaNs.
    """
    omit = as_choice(nan_policy, "nan_policy", ("raise", "omit")) == "omit"
    if type(y) is not np.ndarray or sample_weight is not None:
        require_aligned(x=x, y=None if axis else y, sample_weight=sample_weight)
    (clock, x), y = as_x(x), y if _is_plain(y) else as_numeric(y, "y", masked_as_nan=True)
    if axis:
        axis = as_count(axis, "axis", minimum=-y.ndim, maximum=y.ndim - 1)
        y = np.moveaxis(y, axis, 0)
    if shape := () if axis is None else y.shape[1:]:
        if 0 in shape:
            raise ValueError("y has no columns")
        y = y.reshape(len(y), math.prod(shape))
    else:
        y = as_vector(y.astype(np.float64, copy=False), "y")
    x = as_vector(x, "x")
    if len(x) != len(y):
        require_same_length(x=x, y=y)

    points, kept = Points(x, y, NO_WEIGHTS, 0), None
    if sample_weight is not None:
        w = as_weights(sample_weight, "sample_weight", len(x))
        require_range(w.max(initial=0), "weight")
        points, kept = Points(x, y, w, 1), w > 0
    if omit:
        kept = ~(np.isnan(x) | (False if shape else np.isnan(y))) & (True if kept is None else kept)
    if kept is None or kept.all():
        return Data(clock, points, x, None, omit, axis, shape)
    for name, values in (("x", x), ("y", y)):  # Before the drop, so that rows keep their numbers.
        if values.ndim == 1 or not omit:
            require_finite(np.where(kept, values.T, 0).T, name)
    return Data(clock, subset(points, kept), x, kept, omit, axis, shape)


def subset(points: Points, rows: Array) -> Points:
    """Return the points that a mask or an array of indices picks."""
    x, y, w, power = points
    return Points(read_only(x[rows]), read_only(y[rows]), read_only(w[rows]) if power else w, power)


def in_order(points: Points) -> Points:
    x = points.x
    return points if (x[:-1] <= x[1:]).all() else subset(points, x.argsort())


def require_range(peak: float, what: str) -> None:
    if peak and not SMALLEST <= peak <= LARGEST:
        raise RareInputError(
            f"the largest {what} must be from {SMALLEST:g} to {LARGEST:g} in size, not {peak:.3g}"
        )


def for_residuals(data: Data) -> tuple[Data, float]:
    """Check a series of which only the residuals matter, and shift y as far as that is exact.

    Also return the size of error that is no more than the rounding of the user's y.
    """
    x, y, w, power = data.points
    require_finite(x, "x")
    require_finite(y, "y")
    if len(x) < 2:
        raise ValueError(f"holding points out takes at least 2, but there are {len(x)}")
    nearest, farthest = sorted((float(y.min()), float(y.max())), key=abs)
    require_range(abs(farthest), "y")
    if nearest and 1 <= farthest / nearest <= 2:  # Sterbenz's lemma
        data = data._replace(points=Points(x, read_only(y - nearest), w, power))
    return data, (abs(farthest) or 1.0) * 2.0**-50


def for_verdicts(errors: Array, resolution: float) -> Array:
    """Return finite errors, among which those that are mere rounding are equal."""
    return np.clip(errors, resolution, 1e150)
