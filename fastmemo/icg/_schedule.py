"""The steps at which a run is recorded."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import (
    Array,
    as_count,
    as_numeric,
    as_vector,
    require_finite,
    require_memory,
)
from fastmemo.icg._game import MAX_MOVES_PER_RUN

DEFAULT_RECORDS = 1000


class Schedule(NamedTuple):
    """The times to record, and their stride if they have one, and whether the user fixed it."""

    times: Array
    every: int | None
    fixed: bool = False


def as_schedule(steps: int, every: Any, times: Any, *, after: int = -1) -> Schedule:
    """Check ``every`` and ``times``, and return the part of their schedule after step ``after``."""
    if times is not None:
        if every is not None:
            raise ValueError("give every or times, not both")
        times = _as_times(times, steps)
        return Schedule(times[times > after], None)

    fixed = every is not None
    every = as_count(every, "every", minimum=1) if fixed else _round_stride(steps)
    first, stop = after // every + 1, -(-steps // every)
    count = max(stop - first + 1, 0) if steps > after else 0
    require_memory(24 * count, f"{count:,} records", "raise every")
    times = np.arange(first, first + count, dtype=np.int64)
    times[:-1] *= every
    times[-1:] = steps
    return Schedule(times, every, fixed)


def stretched(whole: Schedule, old_steps: int, steps: int, *, after: int) -> Schedule:
    """Return the part after step ``after`` of a schedule for ``old_steps``, carried to ``steps``.

    Unless its stride is fixed, the old schedule is played out first. The jobs of an array then get
    the same times wherever each stood, and can still be merged.
    """
    if whole.fixed or (whole.every and steps < old_steps):
        return as_schedule(steps, whole.every, None, after=after)._replace(fixed=whole.fixed)
    if steps < old_steps:
        times = np.append(whole.times[whole.times < steps], steps)
        return Schedule(times[times > after], None)
    if not whole.every and (log_gap := _log_gap(whole.times)):
        last = int(whole.times[-1])
        gaps = max(round(math.log(max(steps / last, 1)) / log_gap), 1)
        times = _geometric(last, steps, gaps + 1)
        later = Schedule(times[times > old_steps], None)
    else:
        later = as_schedule(steps, None, None, after=old_steps)
    kept = whole.times[whole.times > after]
    return Schedule(np.concatenate([kept, later.times]), later.every)


def looks_chosen(every: int | None, steps: int) -> bool:
    """Guess whether a stride was the user's, for a run file that does not say."""
    return every not in (None, _round_stride(steps))


def _log_gap(times: Array) -> float | None:
    """Return the mean gap between the logs of the later times, if that is how they are spaced."""
    times = np.unique(times[times > 0])
    later = times[-max(len(times) // 2, 5) :]  # Rounding makes the earliest ones evenly spaced.
    if len(later) < 3:
        return None
    geometric, even = (
        np.abs(np.log(later / spacing(later[0], later[-1], len(later)))).max()
        for spacing in (np.geomspace, np.linspace)
    )
    return math.log(later[-1] / later[0]) / (len(later) - 1) if geometric < even / 2 else None


def _geometric(first: int, last: int, count: int) -> Array:
    """Return up to ``count`` log-spaced steps, of which the last is exact."""
    earlier = np.geomspace(first, max(last, first), count)[:-1].round().astype(np.int64)
    return np.unique(np.append(earlier.clip(max=last), last))


def _round_stride(steps: int) -> int:
    """Return the stride of 1, 2 or 5 times a power of ten that is nearest the ideal one."""
    ideal = max(steps / DEFAULT_RECORDS, 1)
    decade = 10 ** int(math.log10(ideal))
    return min((decade * k for k in (1, 2, 5, 10)), key=lambda s: abs(math.log(s / ideal)))


def _as_times(value: Any, steps: int) -> Array:
    times = as_vector(as_numeric(value, "times"), "times")
    if not len(times):
        raise ValueError("times must hold at least one step number")
    if times.dtype.kind == "b":
        raise TypeError("times must hold step numbers, not booleans")
    require_finite(times, "times")
    if len(fractional := times[times % 1 != 0]):
        raise ValueError(
            f"times must be whole numbers, not {fractional[0]}; log_times gives log-spaced ones"
        )
    for extreme in (times.min(), times.max()):
        if not 0 <= int(extreme) <= steps:
            raise ValueError(f"times must lie between 0 and steps ({steps:,}), not at {extreme}")
    if (times[1:] < times[:-1]).any():
        raise ValueError("times must be in increasing order")
    return times.astype(np.int64)


def log_times(steps: float, count: int = 100) -> Array:
    """Return step 0 and up to ``count`` log-spaced steps from 1 to ``steps``, for ``times=``.

    Parameters
    ----------
    steps
        The last step.
    count
        How many steps to space out. Early ones that round to the same step are given once.

    Returns
    -------
    numpy.ndarray
        The steps, in increasing order.

    Examples
    --------
    >>> log_times(1e4, 5).tolist()
    [0, 1, 10, 100, 1000, 10000]
    """
    last = as_count(steps, "steps", maximum=MAX_MOVES_PER_RUN)
    count = as_count(count, "count", minimum=1, maximum=10**7)
    return np.union1d(0, _geometric(1, last, count))
