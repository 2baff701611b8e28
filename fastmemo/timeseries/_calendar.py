"""Time spans, steps and periods, and what the calendar makes of them."""

import datetime
import math
from itertools import pairwise
from typing import Any

import numpy as np

from fastmemo._arrays import Array, Clock, as_real
from fastmemo.kernels.timeseries.splits import Windows
from fastmemo.timeseries._series import Series, read_times

Span = datetime.timedelta | np.timedelta64

YEAR = 365.25
_MONTH = YEAR / 12
CALENDAR = (1.0, 7.0, YEAR)

EVEN_ENOUGH = 1.125
"""Calendar months differ by up to 3 days in 28. A skipped step doubles a gap."""


def as_duration(value: Any, name: str) -> float:
    """Return a positive number as it is, and a positive time span in days."""
    if not isinstance(value, Span):
        return as_real(value, name, low=0, strict=True)
    days = Clock("time spans").floats(read_times(value, name), name).item()
    if days <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return days


def as_span(days: float) -> np.timedelta64:
    """Return a time span in the coarsest unit that keeps seven digits."""
    unit, ticks = "D", days
    for finer, factor in (("s", 86_400), ("ms", 1000), ("us", 1000), ("ns", 1000), ("ps", 1000)):
        if ticks < 10**6:
            unit, ticks = finer, ticks * factor
    return np.timedelta64(min(max(round(ticks), 1), 2**62), unit)  # type: ignore[call-overload]


def as_period(value: Any, name: str, series: Series) -> float:
    """Return a period in the units of a series' clock. With dates, a number counts rows."""
    period = as_duration(value, name)
    if not series.dated:
        if isinstance(value, Span):
            raise TypeError(f"t holds numbers, so {name} must too, not {value!r}")
        return period
    edges = np.flatnonzero(np.isinf(series.gaps)).tolist()
    if step := _common_step(series.t, 1 + 1e-9):
        return _rounded(period if isinstance(value, Span) else period * step, step)
    each = {series.t[a:b].tobytes(): series.t[a:b] for a, b in pairwise(edges)}.values()
    days = [_in_days(period, np.unique(t), counts_rows=not isinstance(value, Span)) for t in each]
    days = days or [period]
    if not math.isclose(min(days), max(days)):
        raise ValueError(
            f"{name}={value} is {min(days):g} days in one series and {max(days):g} in another, "
            "because their steps differ; give a time span that suits all, or a call to each"
        )
    return days[0]


def _in_days(period: float, t: Array, *, counts_rows: bool) -> float:
    """Return the days that a period means on one series' distinct times."""
    if len(t) < 2:
        return period
    gaps, months = np.diff(t), (t - t[0]) / _MONTH
    # Calendar months are uneven, but never stray far from their mean.
    monthly = gaps.min() > 24 and np.ptp(gaps) > 0.5 and abs(months - months.round()).max() < 0.3
    if counts_rows:
        t, rows = months.round() * _MONTH if monthly else t, min(math.ceil(period), len(gaps))
        period *= float(np.median(t[rows:] - t[:-rows])) / rows
    elif monthly and abs(math.remainder(period, _MONTH)) < 2 < period:
        period = round(period / _MONTH) * _MONTH
    return _rounded(period, float(np.median(gaps)))


def _rounded(days: float, step: float) -> float:
    """365 days mean a year. So do 52 weeks, unless the steps are short enough to show weekdays."""
    slack = 0.004 if step > 6.9 else 0.003
    return next((own for own in CALENDAR if abs(days / own - 1) < slack), days)


def typical_step(t: Array) -> float:
    """Return the usual gap between distinct sorted times, even if most have been removed."""
    gaps = np.sort(t[1:] - t[:-1])
    if not len(gaps := gaps[gaps > 0]):
        return 1.0
    lower = gaps[: len(gaps) // 2 + 1]
    if lower[-1] < 20 * gaps[0]:
        multiples = lower / gaps[0]
        if (abs(multiples - multiples.round()) < 0.11 * multiples).all():  # Months differ so much.
            return float(gaps[gaps < 1.5 * gaps[0]].mean())
    return float(lower[-1])


def typical_steps(t: Array, windows: Windows) -> Array:
    """Return the `typical_step` of each window's training times, which are distinct."""
    if step := _common_step(t, EVEN_ENOUGH):
        return np.full(len(windows.starts), step)
    return np.array([typical_step(t[a:b]) for a, b in zip(*windows[:2], strict=True)])


def _common_step(t: Array, ratio: float) -> float:
    """Return the step of times that are even to within a ratio, or 0. They may start again."""
    gaps = t[1:] - t[:-1]
    longest, shortest = gaps.max(initial=0), np.abs(gaps, out=gaps).min(initial=np.inf)
    return (shortest + longest) / 2 if shortest <= longest <= ratio * shortest else 0.0


def can_show(period: float, span: Any, step: Any) -> Any:
    """Whether times that lie a step apart, over a span, can show a period of the calendar."""
    return (1.9 * step < period) & (period < (span + step) / 1.5)
