"""Times as floats: numbers as they are, and dates and time spans in days."""

import datetime
import math
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from fastmemo._arrays.containers import Array
from fastmemo._arrays.times import Times

_EXACT_INTEGERS = 2**53
_DAY = np.timedelta64(1, "D")
_TICKS_A_DAY = {"W": Fraction(1, 7), "D": Fraction(1), "h": Fraction(24), "m": Fraction(1440)} | {
    unit: Fraction(86_400 * 1000**power)
    for power, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
}


class Clock(NamedTuple):
    """The `Times.kind` that a series has, and the ``origin`` that `floats` counts from.

    That is the earliest time: in days since 1970 for dates, and in days for time spans. For numbers
    it is 0, unless they are integers too large for floats. A zoned series that is always at one
    time of day is ``local``: it follows its zone's calendar, so that every day is 1 long.
    """

    kind: str = "numbers"
    origin: Fraction | int = 0
    zone: datetime.tzinfo | None = None
    local: bool = False

    @classmethod
    def of(cls, times: Times, name: str) -> Self:
        """Return the clock for a series' own times."""
        if times.values.dtype.kind not in "iuMm" or not (values := times.present()).size:
            return cls(times.kind, 0, times.zone)
        zone, local = times.zone, _is_daily(values.ravel(), times.zone)
        ticks, per_day = _ticks(values + _offsets(values, zone) if local else values, name)
        first = int(ticks.min())
        if times.kind == "numbers" and max(-first, int(ticks.max())) <= _EXACT_INTEGERS:
            return cls()
        return cls(times.kind, first / per_day, zone, local)

    def floats(self, times: Times, name: str) -> Array:
        """Return float64 distances from the origin, with NaN for what is missing."""
        values = times.present()
        if not values.size:
            return np.full(times.values.shape, np.nan)
        if times.kind != self.kind:
            raise TypeError(f"{name} holds {times.kind}, but the data's times are {self.kind}")
        if self.kind == "numbers" and not self.origin:
            floats = values.astype(np.float64, copy=False)
        else:
            values = values + _offsets(values, self.zone) if self.local else values
            floats = self._from_origin(*_ticks(values.ravel(), name)).reshape(values.shape)
        if times.missing is None:
            return floats
        everywhere = np.full(times.values.shape, np.nan)
        everywhere[~times.missing] = floats
        return everywhere

    def _from_origin(self, ticks: Array, per_day: Fraction) -> Array:
        origin = self.origin * per_day
        whole = math.floor(origin)
        if ticks.dtype.kind in "iu" and all(
            abs(int(end) - whole) < 2**63 for end in (ticks.min(), ticks.max())
        ):
            # Subtracting integers keeps the digits that floats would lose. Wrapping is harmless.
            ticks = np.subtract(ticks, whole % 2**64, dtype=np.uint64, casting="unsafe")
            ticks, origin = ticks.view(np.int64), origin - whole
        floats = np.subtract(ticks, float(origin), dtype=np.float64)
        if per_day.denominator > 1:
            floats *= per_day.denominator
        floats /= float(per_day.numerator)
        return floats

    def restore(self, floats: Any) -> Any:
        """Undo `floats`, to the microsecond. Dates with a time zone are given in UTC."""
        if self.kind == "numbers":
            return np.add(floats, float(self.origin))
        per_day = _TICKS_A_DAY["us"]
        spans = np.rint(np.multiply(floats, float(per_day))).astype("m8[us]")
        spans = spans + np.timedelta64(round(self.origin * per_day), "us")
        if self.kind == "time spans":
            return spans
        dates = np.datetime64(0, "us") + spans
        if self.local:  # The offset to take is that at the answer, which a first guess finds.
            return dates - _offsets(dates - _offsets(dates, self.zone), self.zone)
        return dates


def _ticks(times: Array, name: str) -> tuple[Array, Fraction]:
    """Return times as integers, and how many of those make a day, or 1 if they are numbers."""
    if times.dtype.kind not in "Mm":
        return times, Fraction(1)
    unit, count = np.datetime_data(times.dtype)
    if unit == "generic":
        raise TypeError(f"{name} is a time span without a unit")
    if unit in ("Y", "M"):
        return _ticks(times.astype(f"{times.dtype.kind}8[s]"), name)
    return times.view(np.int64), _TICKS_A_DAY[unit] / count


def _offsets(utc: Array, zone: datetime.tzinfo | None) -> Array:
    """Return how far the zone's clocks are ahead at each instant."""
    instants, places = np.unique(utc.astype("M8[s]"), return_inverse=True)
    ahead = [t.replace(tzinfo=datetime.UTC).astimezone(zone).utcoffset() for t in instants.tolist()]
    return np.array(ahead, "m8[s]")[places].reshape(utc.shape)


def _is_daily(utc: Array, zone: datetime.tzinfo | None) -> bool:
    """Return whether instants share a time of day, in a zone whose clocks may change."""
    if zone is None or zone.utcoffset(None) is not None:
        return False
    for instants in (utc[:16], utc[:: len(utc) // 16 + 1], utc):  # A glance usually tells.
        local = instants + _offsets(instants, zone)
        if ((local - local[0]) % _DAY).any():
            return False
    return True
