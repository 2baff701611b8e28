"""Tune a threshold on stratified resamples, and score it on the samples left out.

The samples of each class are numbered from the highest score down, so a resample is only a count
for each number, and nothing is sorted again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(2**32 - 1)


@kernel(inline=True)
def _split_mix(state: Any) -> tuple[Any, Any]:
    """Return the next state of a SplitMix64 generator, and its output."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@kernel
def _count_left_out(draws: NDArray[Any]) -> int:
    left_out = np.uint32(0)
    for i in range(len(draws)):
        left_out = np.uint32(left_out + (draws[i] == 0))
    return int(left_out)


@kernel
def _resample(state: Any, draws: NDArray[Any], drawn_above: NDArray[Any]) -> tuple[Any, int]:
    """Resample one class until some sample is left out. Return the state, and how many are.

    ``draws`` counts each sample's draws, in a byte: 256 of them have a chance below 1e-500.
    """
    size = np.uint64(len(draws))
    left_out = 0
    while left_out == 0:
        for i in range(len(draws)):
            draws[i] = 0
        for _ in range(len(draws) // 2):
            state, bits = _split_mix(state)
            draws[(bits >> _HALF) * size >> _HALF] += 1
            draws[(bits & _LOW_HALF) * size >> _HALF] += 1
        if len(draws) % 2:
            state, bits = _split_mix(state)
            draws[(bits >> _HALF) * size >> _HALF] += 1
        left_out = _count_left_out(draws)
    total = drawn_above[0] = 0
    for i in range(len(draws)):
        total += draws[i]
        drawn_above[i + 1] = total
    return state, left_out


@kernel
def tune_resamples(
    values: NDArray[Any],
    fp: NDArray[Any],
    tp: NDArray[Any],
    corners: NDArray[Any],
    fp_cost: int,
    tp_gain: int,
    seeds: NDArray[Any],
    draws: NDArray[Any],
    drawn_above: NDArray[Any],
    neighbours: NDArray[Any],
    rates: NDArray[Any],
) -> None:
    """For each seed, maximise ``tp_gain * tp - fp_cost * fp`` on a resample.

    ``values``, ``fp`` and ``tp`` are a sweep whose level 0 has no samples, with finite values.
    The rows of ``corners`` are the (level, fp, tp) at which an optimum can lie.
    ``neighbours`` gets the levels of the drawn scores next above and below the threshold, or 0 and
    ``len(values)`` for none. ``rates`` gets the TPR and TNR of the samples left out.
    ``draws`` is scratch with an entry a sample, and ``drawn_above`` has two more.
    """
    negatives = fp[-1]
    negative_draws, positive_draws = draws[:negatives], draws[negatives:]
    drawn_fp, drawn_tp = drawn_above[: negatives + 1], drawn_above[negatives + 1 :]
    for resample in range(len(seeds)):
        state, negatives_out = _resample(seeds[resample], negative_draws, drawn_fp)
        state, positives_out = _resample(state, positive_draws, drawn_tp)

        best = best_gain = 0
        for i in range(len(corners)):
            gain = tp_gain * drawn_tp[corners[i, 2]] - fp_cost * drawn_fp[corners[i, 1]]
            if gain > best_gain:
                best, best_gain = np.intp(corners[i, 0]), gain  # type: ignore[assignment]

        drawn = drawn_fp[fp[best]] + drawn_tp[tp[best]]
        upper, lower = best, best + 1
        while upper > 0 and drawn_fp[fp[upper - 1]] + drawn_tp[tp[upper - 1]] == drawn:
            upper -= 1
        while lower < len(values) and drawn_fp[fp[lower]] + drawn_tp[tp[lower]] == drawn:
            lower += 1
        neighbours[resample, 0], neighbours[resample, 1] = upper, lower

        cut = _last_level_accepted(values, upper, lower)
        rates[resample, 0] = _count_left_out(positive_draws[: tp[cut]]) / positives_out
        rates[resample, 1] = _count_left_out(negative_draws[fp[cut] :]) / negatives_out


@kernel(inline=True)
def _last_level_accepted(values: NDArray[Any], upper: int, lower: int) -> int:
    """Apply the threshold midway between two levels to the levels between them."""
    if upper == 0:
        return 0
    if lower == len(values):
        return lower - 1
    middle = values[upper] / 2 + values[lower] / 2
    cut = upper
    while cut + 1 < lower and values[cut + 1] >= middle:
        cut += 1
    return cut
