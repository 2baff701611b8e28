"""Rank short rows by counting, for each score, those that come before it."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.terms import Array

_LANES = 8


@kernel
def rank_by_counting(
    scores: Array, descending: bool, values: Array, order: Array, ranked: Array
) -> None:
    """Write the positions of each row's best scores, and the ``values`` at those positions.

    Equal scores keep their order. The time grows with a row's square, but no branch is in doubt.
    """
    length, top = scores.shape[1], order.shape[1]
    numbers, ranks = simd.stack_array(_LANES, np.int64), simd.stack_array(_LANES, np.int64)
    for lane in range(_LANES):
        numbers[lane] = lane
    for row in range(len(scores)):
        for at in range(0, length, _LANES):
            own = simd.load_padded(scores[row], at, length, 0, _LANES)
            places, counts = simd.load(numbers, 0, _LANES) + at, simd.splat(0, _LANES)
            for place in range(length):
                other = scores[row, place]
                is_better = other > own if descending else other < own
                counts += simd.convert(is_better | (other == own) & (place < places), np.int64)
            simd.store(ranks, 0, counts)
            for lane in range(min(_LANES, length - at)):
                if ranks[lane] < top:
                    rank, position = np.uintp(ranks[lane]), np.uintp(at + lane)
                    order[row, rank], ranked[row, rank] = position, values[row, position]
