"""Unweighted sweeps: split the scores by class and, once NumPy has sorted each, merge them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

_LEAP = 16
_BLOCK = 8


@kernel
def split_by_class(
    positive: NDArray[Any], scores: NDArray[Any], out: NDArray[Any], negative_at: int, at: int
) -> None:
    """Copy negatives' scores to ``out[negative_at:]``, and positives' to ``out[at:]``."""
    for i in range(len(scores)):
        flag: Any = np.intp(positive[i])
        # A mask picks the place, because a branch on the label would be mispredicted.
        out[np.uintp(negative_at + ((at - negative_at) & -flag))] = scores[i]
        at += flag
        negative_at += 1 - flag


@kernel(inline=True)
def _from_top(ascending: NDArray[Any], left: int) -> Any:
    return ascending[np.uintp(left - 1)]


@kernel(inline=True)
def _leap_over_ties(ascending: NDArray[Any], left: int, score: Any) -> int:
    while left >= _LEAP and _from_top(ascending, left - _LEAP + 1) == score:
        left -= _LEAP
    return left


@kernel
def merge_levels(
    negatives: NDArray[Any],
    positives: NDArray[Any],
    fp_above: int,
    tp_above: int,
    scores: NDArray[Any],
    fp: NDArray[Any],
    tp: NDArray[Any],
) -> int:
    """Write the distinct scores of two ascending arrays, highest first, and return their number.

    ``fp`` and ``tp`` get the counts at or above each, starting from ``fp_above`` and ``tp_above``.
    """
    i, j = len(negatives), len(positives)
    if i + j == 0:
        return 0
    fp_end, tp_end = fp_above + i, tp_above + j
    negative_leads = j == 0 or (i > 0 and negatives[-1] > positives[-1])
    previous = negatives[-1] if negative_leads else positives[-1]
    # Every step writes, and a tie overwrites its level, so no branch depends on the order.
    level = 0
    while i > 0 and j > 0:
        negative, positive = _from_top(negatives, i), _from_top(positives, j)
        score = simd.maximum(negative, positive)
        i -= negative >= positive
        j -= positive >= negative
        i, j = _leap_over_ties(negatives, i, score), _leap_over_ties(positives, j, score)
        level += score != previous
        at = np.uintp(level)
        scores[at], fp[at], tp[at], previous = score, fp_end - i, tp_end - j, score

    rest, negatives_remain = (negatives, 1) if i else (positives, 0)
    left = i + j
    while left > 0:
        score = _from_top(rest, left)
        left = _leap_over_ties(rest, left - 1, score)
        i = left * negatives_remain
        level += score != previous
        at = np.uintp(level)
        scores[at], fp[at], tp[at], previous = score, fp_end - i, tp_end - (left - i), score
    return level + 1


@kernel
def count_ordered_pairs(low: NDArray[Any], high: NDArray[Any]) -> int:
    """Count the pairs with ``low[i] < high[j]`` in two ascending arrays.

    This is a merge of blocks. Two blocks are compared all against all, and the one that ends
    lower is done with: it lies wholly below the rest of the other array.
    """
    i = j = pairs = 0
    in_blocks = simd.splat(0, _BLOCK)
    while i + _BLOCK <= len(low) and j + _BLOCK <= len(high):
        block = simd.load(high, j, _BLOCK)
        for k in range(_BLOCK):
            in_blocks += simd.convert(block > low[np.uintp(i + k)], np.int64)
        low_is_done = low[np.uintp(i + _BLOCK - 1)] < high[np.uintp(j + _BLOCK - 1)]
        step = _BLOCK * low_is_done
        pairs += step * (len(high) - j - _BLOCK)
        i += step
        j += _BLOCK - step
    while i < len(low) and j < len(high):
        if low[i] < high[j]:
            pairs += len(high) - j
            i += 1
        else:
            j += 1
    return pairs + simd.lane_sum(in_blocks)
