"""Rank rows that are too short, or too few, to repay the set-up of a sort."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.terms import Array

_LANES = 8


@kernel
def rank_rows(
    scores: Array,
    length: int,
    descending: bool,
    counts: bool,
    values: Array,
    order: Array,
    ranked: Array,
) -> bool:
    """Write the positions of each row's best scores, and the ``values`` at those positions.

    All arrays are flat. Equal scores keep their order. Return False if there is a NaN.
    """
    rows, has_nan = len(scores) // length, False
    top = len(order) // rows
    for i in range(len(scores)):
        has_nan |= scores[i] != scores[i]
    for row in range(0 if has_nan or not top else rows):
        start, best = row * length, row * top
        if counts:
            _count(scores, start, length, descending, order, best, top)
        else:
            _insert(scores[start : start + length], descending, order[best : best + top])
        for i in range(np.uintp(best), np.uintp(best + top)):
            ranked[i] = values[np.uintp(start + order[i])]
    return not has_nan


@kernel(inline=True)
def _count(
    scores: Array, start: int, length: int, descending: bool, order: Array, best: int, top: int
) -> None:
    """Count the scores that come before each. That is quadratic, but no branch is in doubt."""
    numbers, ranks = simd.stack_array(_LANES, np.int64), simd.stack_array(_LANES, np.int64)
    for lane in range(_LANES):
        numbers[lane] = lane
    for at in range(0, length, _LANES):
        own = simd.load_padded(scores, start + at, start + length, 0, _LANES)
        places, before = simd.load(numbers, 0, _LANES) + at, simd.splat(0, _LANES)
        for place in range(length):
            other = scores[np.uintp(start + place)]
            is_better = other > own if descending else other < own
            before += simd.convert(is_better | (other == own) & (place < places), np.int64)
        simd.store(ranks, 0, before)
        for lane in range(min(_LANES, length - at)):
            if ranks[lane] < top:
                order[np.uintp(best + ranks[lane])] = at + lane


@kernel(inline=True)
def _insert(scores: Array, descending: bool, order: Array) -> None:
    """Keep the best so far in order, and insert each score that beats the worst of them."""
    worst = scores[0]
    for i in range(len(scores)):
        score = scores[i]
        if i < len(order) or (score > worst if descending else score < worst):
            place = last = min(i, len(order) - 1)
            while place:
                ahead = order[np.uintp(place - 1)]
                other = scores[np.uintp(ahead)]
                if not (score > other if descending else score < other):
                    break
                order[np.uintp(place)], place = ahead, place - 1
            order[np.uintp(place)] = i
            worst = scores[np.uintp(order[last])]
