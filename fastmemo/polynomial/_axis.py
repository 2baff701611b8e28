"""The user's x as float64, without losing the digits of large integers or dates."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_coordinates

_EXACT_INTEGERS = 2**53


class Axis(NamedTuple):
    """Kernels see ``x - origin``. Dates and spans count in the unit of the dtype ``times``."""

    origin: float = 0.0
    times: np.dtype[Any] | None = None

    def locate(self, value: Any) -> Array:
        """Return the kernels' x for the user's. Numbers may stand for dates, as counts."""
        return self._locate(as_coordinates(value, "x", masked_as_nan=True))

    def _locate(self, x: Array) -> Array:
        if x.dtype.kind in "bf":
            x = x.astype(np.float64, copy=False)
            return x - self.origin if self.origin else x
        if x.dtype.kind in "iu":
            return self._locate_counts(x, Fraction(1))
        if self.times is None or self.times.kind != x.dtype.kind:
            raise TypeError(f"x holds {x.dtype}, but the fit was made on {self.times or 'numbers'}")
        present = ~np.isnat(x)
        if present.all():
            return self._locate_counts(*_counts(x, self.times))
        located = np.full(x.shape, np.nan)
        if present.any():
            located[present] = self._locate(x[present])
        return located

    def _locate_counts(self, counts: Array, tick: Fraction) -> Array:
        if not counts.size or (self.origin == 0 and tick == 1):
            return counts.astype(np.float64)
        lowest = counts.min()
        # Unsigned subtraction wraps to the right distance, however far apart the counts are.
        distances = np.subtract(counts, lowest, dtype=np.uint64, casting="unsafe")
        located = distances * float(tick)
        located += float(int(lowest) * tick - int(self.origin))
        return located

    def restore(self, position: float) -> Any:
        """Return the user's x for one of the kernels'."""
        if self.times is None:
            return self.origin + position
        return np.array(int(self.origin) + round(position)).astype(self.times)[()]


_PLAIN = Axis()


def as_axis(value: Any) -> tuple[Axis, Array]:
    """Return the axis that suits ``value``, and the positions along it. Missing ones are NaN."""
    x = as_coordinates(value, "x", masked_as_nan=True)
    if x.dtype.kind == "f":
        return _PLAIN, x.astype(np.float64, copy=False)
    times = x.dtype if x.dtype.kind in "Mm" else None
    lowest = 0
    if x.size and x.itemsize == 8:
        first = np.fmin.reduce(x, axis=None)  # It passes over NaT.
        lowest = int(first if times is None else first.astype(np.int64))
    axis = Axis(float(lowest) if abs(lowest) > _EXACT_INTEGERS // 2 else 0.0, times)
    return axis, axis._locate(x)


def _counts(times: Array, unit: np.dtype[Any]) -> tuple[Array, Fraction]:
    """Return dates or spans as integers, and the length of one in ``unit``."""
    if _is_calendar(times.dtype) and not _is_calendar(unit) and times.dtype.kind == "M":
        times = times.astype("datetime64[D]")
    if _is_calendar(times.dtype) != _is_calendar(unit):
        raise TypeError(
            f"x holds {times.dtype}, but the fit was made on {unit}, and months vary in length"
        )
    return times.view(np.int64), _tick(times.dtype) / _tick(unit)


def _tick(dtype: np.dtype[Any]) -> Fraction:
    """Return the length of a unit in months or else in seconds, past the range of int64."""
    name, multiple = np.datetime_data(dtype)
    tick = np.ones((), f"timedelta64[{name}]")
    base = np.ones((), "timedelta64[M]" if _is_calendar(dtype) else "timedelta64[s]")
    return multiple * (Fraction(int(tick // base)) or Fraction(1, int(base // tick)))


def _is_calendar(dtype: np.dtype[Any]) -> bool:
    return np.datetime_data(dtype)[0] in ("Y", "M")
