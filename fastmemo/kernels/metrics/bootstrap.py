"""Tune a threshold on resamples, and score it on the samples left out.

The samples are numbered with the negatives first, and in each class from the highest score down.
So a resample is only a count for each number, and nothing is sorted again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(2**32 - 1)


class Ladder(NamedTuple):
    """A sweep whose level 0 has no samples: its scores as finite floats, and unweighted counts.

    The rows of ``corners`` are the (level, fp, tp) at which an optimum can lie.
    """

    values: NDArray[Any]
    fp: NDArray[Any]
    tp: NDArray[Any]
    corners: NDArray[Any]


@kernel(inline=True)
def _split_mix(state: Any) -> tuple[Any, Any]:
    """Return the next state of a SplitMix64 generator, and its output."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@kernel(inner=True)
def _draw(state: Any, draws: NDArray[Any]) -> Any:
    """Count each item's draws with replacement, in a byte: 256 have a chance below 1e-500."""
    size = np.uint64(len(draws))
    for i in range(len(draws)):
        draws[i] = 0
    for _ in range(len(draws) // 2):
        state, bits = _split_mix(state)
        draws[(bits >> _HALF) * size >> _HALF] += 1
        draws[(bits & _LOW_HALF) * size >> _HALF] += 1
    if len(draws) % 2:
        state, bits = _split_mix(state)
        draws[(bits >> _HALF) * size >> _HALF] += 1
    return state


@kernel(inner=True)
def _count_left_out(draws: NDArray[Any]) -> int:
    left_out = np.uint32(0)
    for i in range(len(draws)):
        left_out = np.uint32(left_out + (draws[i] == 0))
    return int(left_out)


@kernel(inner=True)
def _resample(state: Any, draws: NDArray[Any], drawn_above: NDArray[Any]) -> tuple[Any, int]:
    """Resample one class until some sample is left out. Return the state, and how many are."""
    left_out = 0
    while left_out == 0:
        state = _draw(state, draws)
        left_out = _count_left_out(draws)
    total = drawn_above[0] = 0
    for i in range(len(draws)):
        total += draws[i]
        drawn_above[i + 1] = total
    return state, left_out


@kernel
def tune_resamples(
    ladder: Ladder,
    prices: tuple[int, int],
    seeds: NDArray[Any],
    draws: NDArray[Any],
    drawn_above: NDArray[Any],
    neighbours: NDArray[Any],
    rates: NDArray[Any],
) -> None:
    """For each seed, resample each class and maximise ``prices[1] * tp - prices[0] * fp``.

    ``neighbours`` gets the levels of the drawn scores next above and below the threshold, or 0 and
    the number of levels for none. ``rates`` gets the TPR and TNR of the samples left out.
    ``draws`` is scratch with an entry a sample, and ``drawn_above`` has two more.
    """
    _, fp, tp, _ = ladder
    negative_draws, positive_draws = draws[: fp[-1]], draws[fp[-1] :]
    drawn_fp, drawn_tp = drawn_above[: fp[-1] + 1], drawn_above[fp[-1] + 1 :]
    for resample in range(len(seeds)):
        state, negatives_out = _resample(seeds[resample], negative_draws, drawn_fp)
        state, positives_out = _resample(state, positive_draws, drawn_tp)
        cut = _tune(ladder, prices, drawn_fp, drawn_tp, neighbours[resample])
        rates[resample, 0] = _count_left_out(positive_draws[: tp[cut]]) / positives_out
        rates[resample, 1] = _count_left_out(negative_draws[fp[cut] :]) / negatives_out


@kernel
def tune_group_resamples(
    ladder: Ladder,
    prices: tuple[float, float],
    groups: NDArray[Any],
    weights: NDArray[Any],
    seeds: NDArray[Any],
    draws: NDArray[Any],
    sums: NDArray[Any],
    neighbours: NDArray[Any],
    rates: NDArray[Any],
) -> None:
    """As `tune_resamples`, but draw whole groups, and maximise with ``prices`` on TPR and FPR.

    Groups are drawn again until each class is both drawn and left out. ``draws`` is scratch with
    an entry a group. ``sums`` is scratch of two rows, with an entry a sample and two more.
    """
    _, fp, tp, _ = ladder
    split = fp[-1]
    drawn_fp, drawn_tp = sums[0, : split + 1], sums[0, split + 1 :]
    left_fp, left_tp = sums[1, : split + 1], sums[1, split + 1 :]
    for resample in range(len(seeds)):
        state, is_sound = seeds[resample], False
        while not is_sound:
            state = _draw(state, draws)
            is_sound = _weigh_draws(draws, groups[:split], weights[:split], drawn_fp, left_fp)
            is_sound &= _weigh_draws(draws, groups[split:], weights[split:], drawn_tp, left_tp)
        per_count = prices[0] * drawn_tp[-1], prices[1] * drawn_fp[-1]
        cut = _tune(ladder, per_count, drawn_fp, drawn_tp, neighbours[resample])
        rates[resample, 0] = left_tp[tp[cut]] / left_tp[-1]
        rates[resample, 1] = 1 - left_fp[fp[cut]] / left_fp[-1]


@kernel(inner=True)
def _weigh_draws(
    draws: NDArray[Any],
    groups: NDArray[Any],
    weights: NDArray[Any],
    drawn_above: NDArray[Any],
    left_above: NDArray[Any],
) -> bool:
    """Accumulate one class's weight that is drawn, and left out. Return whether both exist."""
    drawn = left = drawn_above[0] = left_above[0] = 0.0
    for i in range(len(groups)):
        count = draws[np.uintp(groups[i])]
        drawn += count * weights[i]
        left += (count == 0) * weights[i]
        drawn_above[i + 1], left_above[i + 1] = drawn, left
    return drawn > 0 and left > 0


@kernel(inner=True)
def _tune(
    ladder: Ladder, prices: Any, drawn_fp: Any, drawn_tp: Any, neighbours: NDArray[Any]
) -> int:
    """Find the best threshold's ``neighbours``, and return the last level that it accepts."""
    values, fp, tp, corners = ladder
    best, best_gain = 0, 0 * prices[0]
    for i in range(len(corners)):
        gain = prices[1] * drawn_tp[corners[i, 2]] - prices[0] * drawn_fp[corners[i, 1]]
        if gain > best_gain:
            best, best_gain = np.intp(corners[i, 0]), gain  # type: ignore[assignment]

    drawn = drawn_fp[fp[best]] + drawn_tp[tp[best]]
    upper, lower = best, best + 1
    while upper > 0 and drawn_fp[fp[upper - 1]] + drawn_tp[tp[upper - 1]] == drawn:
        upper -= 1
    while lower < len(values) and drawn_fp[fp[lower]] + drawn_tp[tp[lower]] == drawn:
        lower += 1
    neighbours[0], neighbours[1] = upper, lower

    if upper == 0:
        return 0
    if lower == len(values):
        return lower - 1
    middle = values[upper] / 2 + values[lower] / 2
    cut = upper
    while cut + 1 < lower and values[cut + 1] >= middle:
        cut += 1
    return cut
