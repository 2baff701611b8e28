"""A user's times and values, checked and put in order."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastmemo._arrays import (
    Array,
    as_coordinates,
    as_floats,
    as_vector,
    read_only,
    require_finite,
    require_same_length,
)
from fastmemo.kernels.timeseries.survey import drop_missing, measure_gaps, survey_values
from fastmemo.timeseries._clock import Clock

MAX_VALUES = 10**8
"""One pass of a filter cannot be interrupted, and takes about a second at this size."""

MAX_MAGNITUDE = 1e140
"""Sums of squares stay finite."""


class Column(NamedTuple):
    """One column's known values, in the form that the filters read."""

    t: Array
    gaps: Array
    y: Array
    has_repeats: bool

    @classmethod
    def known(cls, t: Array, y: Array) -> Self:
        """Leave out the NaN of ``y``. ``t`` is sorted."""
        known_t, known_y = np.empty(len(t)), np.empty(len(t))
        count = drop_missing(read_only(t), read_only(y), known_t, known_y)
        t, gaps = read_only(known_t[:count]), np.empty(count + 1)
        _, has_repeats = measure_gaps(t, gaps)
        return cls(t, gaps, read_only(known_y[:count]), has_repeats)

    def conflicts(self) -> Array:
        """Return the rows that have the time of the row before, and another value."""
        rows = np.flatnonzero(self.gaps == 0)
        return rows[self.y[rows] != self.y[rows - 1]]

    def without_copies(self) -> Self:
        """Keep one row a time, if no time has two different values."""
        if not self.has_repeats or len(self.conflicts()):
            return self
        return self.known(self.t, np.where(self.gaps[:-1] == 0, np.nan, self.y))


class Timeline(NamedTuple):
    """Float times in order, and the stable ``order`` that sorted them, if they needed one."""

    t: Array
    gaps: Array
    has_repeats: bool
    order: Array | None

    @classmethod
    def of(cls, times: Array, clock: Clock, name: str) -> Self:
        """Check and sort what `as_times` returns."""
        t = given = clock.floats(times, name)
        gaps, order = np.empty(len(t) + 1), None
        in_order, has_repeats = measure_gaps(t, gaps)
        if not in_order:
            order = given.argsort()
            t = read_only(given.take(order))
            _, has_repeats = measure_gaps(t, gaps)
            if has_repeats:  # The stable sort is several times slower.
                order = given.argsort(kind="stable")
        if len(t) and not -MAX_MAGNITUDE <= t.item(0) <= t.item(-1) <= MAX_MAGNITUDE:
            require_finite(given, name)
            raise ValueError(f"{name} must be at most {MAX_MAGNITUDE:g} in magnitude; rescale it")
        return cls(t, gaps, has_repeats, order)

    def in_given_order(self, rows: Array) -> Array:
        """Return rows that follow the sorted times in the order that the times came in."""
        if self.order is None:
            return rows
        restored = np.empty(rows.shape)
        restored[self.order] = rows
        return restored


class Series(NamedTuple):
    """Rows in order of time: ``times`` as the user has them, and ``t`` as the clock's floats."""

    clock: Clock
    times: Array
    t: Array
    gaps: Array
    y: Array
    has_repeats: bool
    has_missing: bool

    def columns(self, *, noiseless: bool = False) -> list[Column]:
        """Return each column's known values. Without noise, a time has only one value."""
        if self.has_missing:
            columns = [Column.known(self.t, y) for y in columns_of(self.y)]
        else:
            values = [self.y] if self.y.ndim == 1 else map(read_only, self.y.T)
            columns = [Column(self.t, self.gaps, y, self.has_repeats) for y in values]
        if not (noiseless and self.has_repeats):
            return columns
        for column in columns:
            if len(conflicts := column.conflicts()):
                row = conflicts[0]
                time = self.times[self.t.searchsorted(column.t[row])]
                raise ValueError(
                    f"y is both {column.y[row - 1]} and {column.y[row]} at time {time}, "
                    "which needs a noise_variance above 0"
                )
        return [column.without_copies() for column in columns]


def columns_of(y: Array) -> Array:
    """Return a view whose rows are the columns of a 1-D or 2-D array."""
    return y[np.newaxis] if y.ndim == 1 else y.T


def as_times(value: Any, name: str) -> Array:
    """Return one time or several, numbers or dates, as a `read_only` vector."""
    times = as_coordinates(value, name)
    _require_size(times, name)
    return as_vector(times if times.ndim else times.reshape(1), name)


def read_series(t: Any, y: Any) -> Series:
    """Check and sort a series. Without ``t``, times are ``y``'s dates or else its row numbers."""
    values, has_missing = _as_values(y)
    times = as_times(_implied_times(y, len(values)) if t is None else t, "t")
    if len(times) != len(values):
        require_same_length(t=times, y=values)
    clock = Clock.of(times)
    floats, gaps, has_repeats, order = Timeline.of(times, clock, "t")
    if order is not None:
        times, values = times.take(order), read_only(values.take(order, axis=0))
    return Series(clock, times, floats, gaps, values, has_repeats, has_missing)


def _require_size(array: Array, name: str) -> None:
    if array.size > MAX_VALUES:
        raise ValueError(f"{name} must have at most {MAX_VALUES:,} entries, not {array.size:,}")


def _as_values(y: Any) -> tuple[Array, bool]:
    """Return ``y`` as `read_only` floats, and whether any is missing."""
    # A Polars frame would turn its dates into numbers.
    for column in y.iter_columns() if hasattr(y, "iter_columns") else ():
        if column.dtype.is_temporal():
            raise TypeError(f"y must hold real numbers; pass its column {column.name!r} as t")
    values = as_floats(y, "y", masked_as_nan=True)
    if values.ndim not in (1, 2) or values.shape[1:] == (0,):
        raise ValueError(f"y must have shape (times,) or (times, columns), not {values.shape}")
    _require_size(values, "y")
    values = read_only(values)
    largest, has_missing = survey_values(values.ravel())
    if largest > MAX_MAGNITUDE:
        raise ValueError(
            f"y must be NaN where missing, and else at most {MAX_MAGNITUDE:g} in magnitude, "
            f"not {largest}"
        )
    return values, has_missing


def _implied_times(y: Any, length: int) -> Any:
    """Return the dates that index ``y``. Row numbers would lose their gaps and their order."""
    if hasattr(y, "iloc"):
        index = y.index
        if hasattr(index, "categories"):
            index = index.astype(index.categories.dtype)
        if _holds_dates(index):
            return index
        if index.inferred_type == "string":
            raise TypeError(
                "y is indexed by text; convert it with pandas.to_datetime, or pass the times as t"
            )
        if any(map(_holds_dates, getattr(index, "levels", ()))):
            raise TypeError("y has a MultiIndex; pass the level that holds its dates as t")
    return np.arange(float(length))


def _holds_dates(index: Any) -> bool:
    return index.inferred_type.startswith(("date", "timedelta", "period"))
