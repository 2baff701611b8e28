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
    """The times to record, and their stride if they have one."""

    times: Array
    every: int | None


def as_schedule(steps: int, every: Any, times: Any, *, after: int = -1) -> Schedule:
    """Check ``every`` and ``times``, and return the part of their schedule after step ``after``."""
    if times is not None:
        if every is not None:
            raise ValueError("give every or times, not both")
        times = _as_times(times, steps)
        return Schedule(times[times > after], None)

    every = _round_stride(steps) if every is None else as_count(every, "every", minimum=1)
    first, stop = after // every + 1, -(-steps // every)
    count = max(stop - first + 1, 0) if steps > after else 0
    require_memory(24 * count, f"{count:,} records", "raise every")
    times = np.arange(first, first + count, dtype=np.int64)
    times[:-1] *= every
    times[-1:] = steps
    return Schedule(times, every)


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

    Early times that round to the same step are given once.

    Examples
    --------
    >>> log_times(1e4, 5).tolist()
    [0, 1, 10, 100, 1000, 10000]
    """
    last = as_count(steps, "steps", maximum=MAX_MOVES_PER_RUN)
    count = as_count(count, "count", minimum=1, maximum=10**7)
    earlier = np.geomspace(1, max(last, 1), count)[:-1].round().astype(np.int64)
    return np.unique(np.concatenate([[0], earlier.clip(max=last), [last]]))
