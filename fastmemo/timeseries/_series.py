"""A user's times and values, checked and put in order."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastmemo._arrays import (
    Array,
    Clock,
    Times,
    as_floats,
    as_times,
    as_vector,
    read_only,
    require_aligned,
    require_finite,
    require_same_length,
)
from fastmemo.kernels.timeseries.survey import drop_missing, measure_gaps, survey_values

MAX_VALUES = 10**8
"""One pass of a filter cannot be interrupted, and takes about a second at this size."""

MAX_MAGNITUDE = 1e140
"""Sums of squares stay finite."""

NOTHING = np.empty(0)

_PLAIN = Clock()


class Column(NamedTuple):
    """One column's known values, with their own error ``variances`` and their ``inputs``."""

    t: Array
    gaps: Array
    y: Array
    has_repeats: bool
    variances: Array | None = None
    inputs: Array | None = None

    @classmethod
    def known(
        cls, t: Array, y: Array, variances: Array | None = None, inputs: Array | None = None
    ) -> Self:
        """Leave out the NaN of ``y``. ``t`` is sorted."""
        known = np.empty((2, len(t)))
        count = drop_missing(read_only(t), read_only(y), known[0], known[1])
        known.setflags(write=False)
        t, gaps = known[0, :count], np.empty(count + 1)
        _, has_repeats = measure_gaps(t, gaps)
        variances = None if variances is None else variances[~np.isnan(y)]
        inputs = None if inputs is None else inputs[~np.isnan(y)]
        return cls(t, gaps, known[1, :count], has_repeats, variances, inputs)

    def conflicts(self) -> Array:
        """Return the rows that have the time of the row before, and another value."""
        rows = np.flatnonzero(self.gaps == 0)
        return rows[self.y[rows] != self.y[rows - 1]]

    def without_copies(self) -> Self:
        """Keep one row a time, if no time has two different values.

        Copies would make a likelihood grow without bound as the noise vanishes.
        """
        if not self.has_repeats or self.variances is not None or len(self.conflicts()):
            return self
        return self.known(self.t, np.where(self.gaps[:-1], self.y, np.nan), None, self.inputs)

    def averaged(self) -> tuple[Array, Array]:
        """Return the distinct times, and the mean value at each."""
        if not self.has_repeats:
            return self.t, self.y
        starts = np.flatnonzero(self.gaps)
        return self.t[starts[:-1]], np.add.reduceat(self.y, starts[:-1]) / np.diff(starts)


class Rows(NamedTuple):
    """What is known of some rows in advance. ``times`` is None unless a function wants dates."""

    t: Array
    inputs: Array | None
    times: Array | None

    def take(self, which: Array | slice) -> Self:
        return type(self)(take(self.t, which), take(self.inputs, which), take(self.times, which))


class Timeline(NamedTuple):
    """Times in order, as the user has them and as the clock's floats, ``t``.

    ``order`` is the stable order that sorted them, if they needed one.
    """

    clock: Clock
    times: Array
    t: Array
    gaps: Array
    has_repeats: bool
    order: Array | None

    def in_given_order(self, rows: Array) -> Array:
        """Return rows that follow the sorted times in the order that the times came in."""
        if self.order is None:
            return rows
        restored = np.empty(rows.shape)
        restored[self.order] = rows
        return restored


class Series(NamedTuple):
    """The rows of a `Timeline`, with their values, error ``variances`` and ``inputs``."""

    clock: Clock
    times: Array
    t: Array
    gaps: Array
    has_repeats: bool
    y: Array
    has_missing: bool
    variances: Array | None = None
    inputs: Array | None = None

    @property
    def dated(self) -> bool:
        """Whether ``t`` counts days."""
        return self.clock.kind != "numbers"

    def columns(self) -> list[Column]:
        """Return each column's known values."""
        _, _, t, gaps, has_repeats, y, has_missing, variances, inputs = self
        if y.ndim == 1 and not has_missing:
            return [Column(t, gaps, y, has_repeats, variances, inputs)]
        values = columns_of(y)
        each = [None] * len(values) if variances is None else columns_of(variances)
        return [
            Column.known(t, y, own, inputs)
            if has_missing
            else Column(t, gaps, read_only(y), has_repeats, own, inputs)
            for y, own in zip(values, each, strict=True)
        ]

    def require_one_value_a_time(self) -> None:
        """Refuse what a process without noise cannot produce."""
        for column in self.columns() if self.has_repeats and self.variances is None else ():
            for row in column.conflicts()[:1]:
                raise ValueError(
                    f"y is both {column.y[row - 1]} and {column.y[row]} at time "
                    f"{self.times[np.argmax(self.t == column.t[row])]}, "
                    "which needs a noise_variance above 0"
                )


def columns_of(y: Array) -> Array:
    """Return a view whose rows are the columns of a 1-D or 2-D array."""
    return y[np.newaxis] if y.ndim == 1 else y.T


def take(rows: Array | None, which: Array | slice | None) -> Any:
    """Return some rows of an array. None stands for no array, or for all its rows."""
    if rows is None or which is None:
        return rows
    return rows[which] if isinstance(which, slice) else rows.take(which, axis=0)


def read_times(value: Any, name: str) -> Times:
    """Return one time or several, numbers or dates, as a vector in which none is missing."""
    values, missing, zone = as_times(value, name)
    _require_size(values, name)
    if missing is not None:
        raise ValueError(f"{name}[{missing.argmax()}] is missing (NaT, null or masked)")
    return Times(as_vector(values if values.ndim else values.reshape(1), name), None, zone)


def read_timeline(value: Any, name: str, clock: Clock | None = None) -> Timeline:
    """Check and sort times, on their own clock unless one is given."""
    times = read_times(value, name)
    t = given = times.values
    clock = clock or (_PLAIN if t.dtype.kind == "f" else Clock.of(times, name))
    if clock is not _PLAIN or t.dtype != np.float64:
        t = given = read_only(clock.floats(times, name))
    gaps, order = np.empty(len(t) + 1), None
    in_order, has_repeats = measure_gaps(t, gaps)
    if not in_order:
        order = given.argsort()
        t = read_only(given.take(order))
        _, has_repeats = measure_gaps(t, gaps)
        if has_repeats:  # The stable sort is several times slower.
            order = given.argsort(kind="stable")
    if len(t):
        require_moderate(given, t.item(0), t.item(-1), name)
    stamps = t if given is times.values else take(times.values, order)
    return Timeline(clock, stamps, t, gaps, has_repeats, order)


def require_moderate(t: Array, least: float, greatest: float, name: str) -> None:
    """Refuse times that are not finite, or too large, given the extremes."""
    if not -MAX_MAGNITUDE <= least <= greatest <= MAX_MAGNITUDE:
        require_finite(t, name)
        raise ValueError(f"{name} must be at most {MAX_MAGNITUDE:g} in magnitude; rescale it")


def read_series(t: Any, y: Any, *, errors: Any = None, inputs: Any = None) -> Series:
    """Check and sort a series, with its ``errors=`` and its ``X=``."""
    if not type(t) is type(y) is np.ndarray:
        require_aligned(y=y, t=t, errors=errors, X=inputs)
    return series_on(read_timeline(t, "t"), *as_values(y), errors, inputs)


def series_on(timeline: Timeline, y: Array, has_missing: bool, errors: Any, inputs: Any) -> Series:
    """Put what `as_values` returns, and the other arguments of its rows, in order."""
    clock, times, t, gaps, has_repeats, order = timeline
    if len(t) != len(y):
        require_same_length(t=t, y=y)
    variances = None if errors is None else take(_as_variances(errors, y), order)
    inputs = None if inputs is None else take(as_inputs(inputs, "X", len(y)), order)
    y = y if order is None else read_only(take(y, order))
    return Series(clock, times, t, gaps, has_repeats, y, has_missing, variances, inputs)


def _require_size(array: Array, name: str) -> None:
    if array.size > MAX_VALUES:
        raise ValueError(f"{name} must have at most {MAX_VALUES:,} entries, not {array.size:,}")


def as_values(y: Any) -> tuple[Array, bool]:
    """Return ``y`` as `read_only` floats in C's order or Fortran's, and whether any is missing."""
    values = as_floats(y, "y", masked_as_nan=True)
    if values.ndim not in (1, 2) or values.shape[1:] == (0,):
        raise ValueError(f"y must have shape (times,) or (times, columns), not {values.shape}")
    _require_size(values, "y")
    values = read_only(values.T).T if values.flags.fnc else read_only(values)
    largest, has_missing = survey_values(values.ravel("K"))
    if largest > MAX_MAGNITUDE:
        raise ValueError(
            f"y must be NaN where missing, and else at most {MAX_MAGNITUDE:g} in magnitude, "
            f"not {largest}"
        )
    if 0 < largest < 1 / MAX_MAGNITUDE:
        raise ValueError(f"y is nowhere above {1 / MAX_MAGNITUDE:g} in magnitude; rescale y")
    return values, has_missing


def as_inputs(value: Any, name: str, rows: int) -> Array:
    """Return inputs that are known in advance as a finite matrix, with a row for each time."""
    inputs = as_floats(value, name)
    if inputs.ndim not in (1, 2) or len(inputs) != rows:
        raise ValueError(f"{name} must have shape ({rows},) or ({rows}, k), not {inputs.shape}")
    require_finite(inputs, name)
    return columns_of(inputs).T


def _as_variances(errors: Any, y: Array) -> Array:
    """Return the squares of ``errors``, in the shape of ``y``."""
    errors = as_floats(errors, "errors", masked_as_nan=True)
    if errors.shape not in ((), y.shape[:1], y.shape):
        raise ValueError(f"errors must be one number or have shape {y.shape}, not {errors.shape}")
    errors = np.broadcast_to(errors.T, y.T.shape).T
    usable = ((errors >= 1 / MAX_MAGNITUDE) & (errors <= MAX_MAGNITUDE)) | np.isnan(y)
    if not usable.all():
        raise ValueError(
            f"errors must be positive and finite wherever y has a value, not {errors[~usable][0]}"
        )
    return errors * errors
