"""Averages over time, with errors that allow for the memory of a chain."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import Array, as_count
from fastmemo.icg._tables import as_frame

if TYPE_CHECKING:
    import pandas

_FEWEST_RECORDS = 8
_FEWEST_CORRELATION_TIMES = 40
_MANY_CHAINS = 16
_SLOW_MODE_LAGS = 4  # A mode is slow if half its period is so many times the lags summed.
_LEAST_FREEDOM = 4
_VALUES_AT_A_TIME = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class TimeAverage:
    """The result of `Run.time_average`. Each number is an array if the observable is one.

    Attributes
    ----------
    name
        The observable.
    mean, se
        Its mean over replicas and times, and the standard error. Where that is itself uncertain it
        is widened by Student's t, so that ``mean ± 1.96 se`` is a 95% interval.
    autocorrelation_time
        The integral of the autocorrelation, in steps: tau, for a decay like ``exp(-t / tau)``.
        It cannot be less than half the stride of the records.
    discard
        The step before which records were left out.
    too_short
        Whether the run had not settled by then, or holds too few correlation times for ``se``.
    """

    name: str
    mean: float | Array
    se: float | Array
    autocorrelation_time: float | Array
    discard: int | Array
    too_short: bool | Array

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas frame with a row for each number in the observable, such as each site."""
        return as_frame({key: np.atleast_1d(it) for key, it in vars(self).items() if key != "name"})

    def __repr__(self) -> str:
        if isinstance(self.mean, np.ndarray):
            answer = f"{len(self.mean):,} means from {self.mean.min():.6g} to {self.mean.max():.6g}"
            answer += f", ± {np.max(self.se):.2g} at most"
        else:
            answer = f"{self.mean:.6g} ± {self.se:.2g} from step {self.discard:,}"
            answer += f", autocorrelation time {self.autocorrelation_time:,.0f}"
        verdict = "; the run is too short to trust this" if _is_doubtful(self) else ""
        return f"<TimeAverage of {self.name}: {answer}{verdict}>"


def time_average(name: str, times: Array, values: Array, discard: Any) -> TimeAverage:
    """Average ``values[chain, time]``, or each column of ``values[chain, time, column]``."""
    first = 0 if discard is None else as_count(discard, "discard")
    kept = _evenly_spaced(times, first)
    columns = np.moveaxis(np.atleast_3d(values), 2, 0)
    rows = [_average(times[kept], column[:, kept], discard is None) for column in columns]
    numbers: Any = map(np.array, zip(*rows, strict=True)) if values.ndim == 3 else rows[0]
    result = TimeAverage(name, *numbers)
    if _is_doubtful(result):
        warnings.warn(
            f"the run is too short for a time average of {name}: it has not settled, or spans "
            f"under {_FEWEST_CORRELATION_TIMES} autocorrelation times; play more steps",
            stacklevel=3,
        )
    return result


def _is_doubtful(average: TimeAverage) -> bool:
    """Among many columns, a few look too short by chance."""
    return bool(np.mean(average.too_short) > 0.25)


def _evenly_spaced(times: Array, first: int) -> Array:
    """Return the indices of the records from step ``first`` on that keep one stride throughout."""
    steps, indices = np.unique(times, return_index=True)
    steps, indices = steps[steps >= first], indices[steps >= first]
    if len(steps) >= _FEWEST_RECORDS:
        gaps = np.diff(steps)
        longest = int(gaps.max())
        # An extension's stride need not be a multiple of the last: 20 and 50 meet every 100 steps.
        rounder = [k * 10 ** int(math.log10(longest)) for k in (2, 5, 10)]
        grids = [(0, stride) for stride in rounder if longest <= stride <= steps[-1]]
        for origin, stride in [(steps[gaps.argmax()], longest), *grids]:
            on_stride = (steps - origin) % stride == 0
            if on_stride.sum() >= _FEWEST_RECORDS and not np.diff(steps[on_stride], 2).any():
                return indices[on_stride]
    raise ValueError(
        f"a time average needs {_FEWEST_RECORDS} or more evenly spaced records from step "
        f"{first:,} (discard) on; record with every, or by default"
    )


def _average(
    times: Array, chains: Array, drops_transient: bool
) -> tuple[float, float, float, int, bool]:
    # A transient is over by twice the time that the mean takes to cross its level in the last half.
    path, half = chains.mean(axis=0), len(times) // 2
    side = np.sign(path - path[half:].mean())
    crossing = int((side * side[0] <= 0).argmax())
    first = min(2 * crossing, half) if drops_transient else 0
    chains = chains[:, first:]
    count, length = chains.shape

    mean = float(chains.mean())
    covariances = _autocovariances(chains, mean)
    if not covariances[0] > 0:  # It never changed, so nothing shows how long it remembers.
        return mean, float(covariances[0]), math.nan, int(times[first]), True
    total, lags = _sum_until_noise(covariances)
    # Each covariance is too low by the variance of the mean, which took up one degree of freedom.
    freedom = max(chains.size / lags - 1, 1)
    total *= 1 + 1 / freedom
    if count >= _MANY_CHAINS:  # Independent chains show the error, whatever their memory.
        se = _widened(chains.mean(axis=1).var(ddof=1) / count, count - 1)
    else:
        se = max(_widened(total / chains.size, freedom), _se_of_slow_modes(chains - mean, lags))

    memory = float(total / (2 * covariances[0]))
    is_brief = count < _MANY_CHAINS and count * length < _FEWEST_CORRELATION_TIMES * memory
    too_short = is_brief or crossing > 0.8 * half
    return mean, se, memory * int(times[1] - times[0]), int(times[first]), too_short


def _widened(variance: float, freedom: float) -> float:
    from scipy.special import ndtri, stdtrit

    return float(math.sqrt(variance) * stdtrit(freedom, 0.975) / ndtri(0.975))


def _se_of_slow_modes(deviations: Array, lags: int) -> float:
    """Estimate the error from cosine components that are far slower than the ``lags`` summed.

    The energy has a fast, strong memory and a slow, faint one, which a sum of covariances misses.
    """
    from scipy.fft import dct

    count, length = deviations.shape
    slowest = max(length // (_SLOW_MODE_LAGS * lags) + 1, math.ceil((_LEAST_FREEDOM + 1) / count))
    components = dct(deviations, norm="ortho")[:, :slowest]
    freedom = components.size - 1
    return _widened(np.square(components).sum() / (freedom * deviations.size), freedom)


def _autocovariances(chains: Array, mean: float) -> Array:
    length = chains.shape[1]
    size = 1 << (2 * length - 1).bit_length()
    power = np.zeros(size // 2 + 1)
    for some in np.array_split(chains, min(len(chains), chains.size // _VALUES_AT_A_TIME + 1)):
        power += np.square(np.abs(np.fft.rfft(some - mean, size))).sum(axis=0)
    return np.fft.irfft(power)[:length] / chains.size


def _sum_until_noise(covariances: Array) -> tuple[float, int]:
    """Sum over positive and negative lags, while pairs of them stay positive. Count the lags too.

    This is Geyer's initial positive sequence. The game's covariances are never negative.
    """
    pairs = covariances[: len(covariances) // 2 * 2].reshape(-1, 2).sum(axis=1)
    count = max(int(np.append(pairs <= 0, True).argmax()), 1)
    return max(2 * pairs[:count].sum() - covariances[0], covariances[0]), 4 * count - 1
