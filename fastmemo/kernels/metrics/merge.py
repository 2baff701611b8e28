"""Unweighted sweeps: merge the two classes' scores, once NumPy has sorted each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.search import first_reaching

_LEAP = 16


@kernel(inline=True)
def _from_top(ascending: NDArray[Any], left: int) -> Any:
    return ascending[np.uintp(left - 1)]


@kernel(inline=True)
def _leap_over_ties(ascending: NDArray[Any], left: int, score: Any) -> int:
    while left >= _LEAP and _from_top(ascending, left - _LEAP + 1) == score:
        left -= _LEAP
    return left


@kernel(inline=True)
def _record(merge: Any, cursor: Any, i: int, j: int, score: Any) -> Any:
    """Write a score and the counts down to it. A tie overwrites its level, to spare a branch."""
    _, _, fp_end, tp_end, scores, fp, tp = merge
    _, _, level, previous = cursor
    level += score != previous
    at = np.uintp(level)
    scores[at], fp[at], tp[at] = score, fp_end - i, tp_end - j
    return i, j, level, score


@kernel(inline=True)
def _step(merge: Any, cursor: Any) -> Any:
    """Take the highest score that is left. Both classes must have one."""
    negatives, positives, i, j = merge[0], merge[1], cursor[0], cursor[1]
    negative, positive = _from_top(negatives, i), _from_top(positives, j)
    score = simd.maximum(negative, positive)
    i = _leap_over_ties(negatives, i - (negative >= positive), score)
    j = _leap_over_ties(positives, j - (positive >= negative), score)
    return _record(merge, cursor, i, j, score)


@kernel(inner=True)
def _finish(merge: Any, cursor: Any, stop: Any) -> int:
    """Merge until ``stop`` samples are left, and return where the levels end."""
    while cursor[0] > 0 and cursor[1] > 0 and cursor[0] + cursor[1] > stop:
        cursor = _step(merge, cursor)
    rest, negatives_remain = (merge[0], 1) if cursor[0] else (merge[1], 0)
    left = cursor[0] + cursor[1]
    while left > stop:
        score = _from_top(rest, left)
        left = _leap_over_ties(rest, left - 1, score)
        i = left * negatives_remain
        cursor = _record(merge, cursor, i, left - i, score)
    return cursor[2] + 1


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

    Each step of a merge waits for the one before, so two cursors take turns: one from the top, and
    one from below a pivot. A cursor is (negatives left, positives left, last level, its score).
    """
    i, j = len(negatives), len(positives)
    if i + j == 0:
        return 0
    merge = negatives, positives, fp_above + i, tp_above + j, scores, fp, tp
    negative_leads = j == 0 or (i > 0 and negatives[-1] > positives[-1])
    top = negatives[-1] if negative_leads else positives[-1]
    pivot = negatives[i // 2] if i > j else positives[j // 2]
    i_below = first_reaching(negatives, 0, i, pivot, 0)
    j_below = first_reaching(positives, 0, j, pivot, 0)
    below = i_below + j_below
    lower_start = i + j - below

    upper, lower = (i, j, np.intp(0), top), (i_below, j_below, lower_start - 1, pivot)
    while lower[0] > 0 and lower[1] > 0 and upper[0] + upper[1] > below:
        upper, lower = _step(merge, upper), _step(merge, lower)
    upper_end, lower_end = _finish(merge, upper, below), _finish(merge, lower, np.intp(0))

    gap = lower_start - upper_end  # left by ties
    if gap:
        for level in range(lower_start, lower_end):
            at, to = np.uintp(level), np.uintp(level - gap)
            scores[to], fp[to], tp[to] = scores[at], fp[at], tp[at]
    return lower_end - gap
