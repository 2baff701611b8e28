"""Times as floats: numbers as they are, and dates as days since the first."""

import datetime
import math
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from fastmemo._arrays import Array, as_real, read_only

_EXACT_INTEGERS = 2**53
_KINDS = {"M": "dates", "m": "time spans"}
_TICKS_A_DAY = {"W": Fraction(1, 7), "D": Fraction(1), "h": Fraction(24), "m": Fraction(1440)} | {
    unit: Fraction(86_400 * 1000**power)
    for power, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
}


def _ticks(times: Any, name: str) -> tuple[Array, Fraction]:
    """Return times as integers, and how many of those make a day, or 1 if they are numbers."""
    if times.dtype.kind not in _KINDS:
        return times, Fraction(1)
    if np.isnat(times).any():
        raise ValueError(f"{name} must not hold a missing time (NaT)")
    unit, count = np.datetime_data(times.dtype)
    if unit == "generic":
        raise TypeError(f"{name} is a time span without a unit")
    if unit in ("Y", "M"):
        return _ticks(times.astype(f"{times.dtype.kind}8[s]"), name)
    return times.view(np.int64), _TICKS_A_DAY[unit] / count


def _is_span(value: Any) -> bool:
    return isinstance(value, (datetime.timedelta, np.timedelta64))


def _days(span: Any) -> float:
    if hasattr(span, "to_numpy"):  # pandas, whose nanoseconds Python's type would drop
        span = span.to_numpy()
    if isinstance(span, datetime.timedelta):
        return span / datetime.timedelta(days=1)
    ticks, per_day = _ticks(span, "length_scale")
    return float(int(ticks) / per_day)


def as_length_scale(value: Any) -> Any:
    """Return a positive float, or a positive time span as it is."""
    if not _is_span(value):
        return as_real(value, "length_scale", low=0, strict=True)
    if _days(value) <= 0:
        raise ValueError(f"length_scale must be above 0, not {value}")
    return value


class Clock(NamedTuple):
    """What kind of times a series has, and the one that becomes zero."""

    kind: str
    origin: Fraction | int

    @classmethod
    def of(cls, times: Array) -> Self:
        """Return the clock for a series' own times."""
        kind = _KINDS.get(times.dtype.kind, "numbers")
        if times.dtype.kind in "iuMm" and len(times):
            ticks, per_day = _ticks(times, "t")
            first = int(ticks.min())
            if kind != "numbers" or max(-first, int(ticks.max())) > _EXACT_INTEGERS:
                return cls(kind, first / per_day)
        return cls(kind, 0)

    def floats(self, times: Array, name: str) -> Array:
        """Return a `read_only` vector of times of this clock's kind as `read_only` floats."""
        kind = _KINDS.get(times.dtype.kind, "numbers")
        if kind != self.kind and len(times):
            raise TypeError(f"{name} must hold {self.kind}, as t does, not {kind}")
        if not len(times) or (kind == "numbers" and not self.origin):
            return times if times.dtype == np.float64 else read_only(times.astype(np.float64))

        ticks, per_day = _ticks(times, name)
        origin = self.origin * per_day
        whole = math.floor(origin)
        if ticks.dtype.kind in "iu" and all(
            abs(int(end) - whole) < 2**63 for end in (ticks.min(), ticks.max())
        ):
            # Subtracting integers keeps the digits that floats would lose. Wrapping is harmless.
            ticks = np.subtract(ticks, whole % 2**64, dtype=np.uint64, casting="unsafe")
            ticks, origin = ticks.view(np.int64), origin - whole
        floats = np.subtract(ticks, float(origin), dtype=np.float64)
        floats /= float(per_day)
        return read_only(floats)

    def length(self, length_scale: Any) -> float:
        """Return a length scale in the units of `floats`."""
        if _is_span(length_scale) == (self.kind == "numbers"):
            wanted = "a number" if self.kind == "numbers" else "a time span, like timedelta(days=7)"
            raise TypeError(
                f"t holds {self.kind}, so length_scale must be {wanted}, not {length_scale!r}"
            )
        return length_scale if self.kind == "numbers" else _days(length_scale)

    def length_scale(self, length: float) -> Any:
        """Undo `length`. A time span gets the coarsest unit that keeps seven digits."""
        if self.kind == "numbers":
            return length
        for unit in ("D", "s", "ms", "us", "ns", "ps", "fs", "as"):
            if (ticks := round(length * _TICKS_A_DAY[unit])) >= 10**6:
                break
        return np.timedelta64(min(max(ticks, 1), 2**62), unit)
