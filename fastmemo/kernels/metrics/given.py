"""The outcomes at given bounds: a row each of tp, fp, tn and fn, and a column for each bound."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.sharing import Board, share

_WORD = 64
_BLOCK = 256


@kernel
def count_outcomes(
    board: Board, positive: NDArray[Any], scores: NDArray[Any], bounds: NDArray[Any], parts: Any
) -> None:
    """Compare each score with each bound. ``parts`` has zeros for every `TASK` samples' outcomes.

    Their sum is left in ``parts[0]``.
    """
    share(board, len(parts), _count_part, (positive, scores, bounds, parts))
    for task in range(1, len(parts)):
        for cell in range(4 * len(bounds)):
            parts[0, cell % 4, cell // 4] += parts[task, cell % 4, cell // 4]


@kernel(inner=True)
def _count_part(task: int, positive: Any, scores: Any, bounds: Any, parts: Any) -> None:
    stop, outcomes = min((task + 1) * TASK, len(scores)), parts[task]
    tp, fp, positives = outcomes[0], outcomes[1], np.int64(0)
    for start in range(task * TASK, stop, _WORD):
        block = simd.load_padded(scores, start, stop, scores[0], _WORD)
        classes = simd.load_padded(positive, start, stop, np.uint8(2), _WORD)
        is_negative, is_positive = simd.lane_bits(classes == 0), simd.lane_bits(classes == 1)
        positives += np.int64(simd.popcount(is_positive))
        for k in range(len(bounds)):
            reaching = simd.lane_bits(block >= bounds[k])
            tp[k] += np.int64(simd.popcount(reaching & is_positive))
            fp[k] += np.int64(simd.popcount(reaching & is_negative))
    for k in range(len(bounds)):
        outcomes[2, k], outcomes[3, k] = stop - task * TASK - positives - fp[k], positives - tp[k]


@kernel
def search_outcomes(
    board: Board, columns: Any, ascending: NDArray[Any], order: Any, parts: Any, outcomes: Any
) -> None:
    """Search for each score among the bounds, whose own places are ``order``.

    ``columns`` is (positive, scores, weights or None). ``parts`` has zeros for histograms:
    ``[task, copy, bounds reached, class]``. Samples take turns at a power of two of copies, so that
    with few bounds a sum need not wait for the last.
    """
    positive, scores, weights = columns
    share(board, len(parts), _search_part, (positive, scores, weights, ascending, parts))
    histogram, count = parts[0, 0], len(ascending)
    for part in range(1, parts.shape[0] * parts.shape[1]):
        other = parts[part // parts.shape[1], part % parts.shape[1]]
        for k in range(count + 1):
            histogram[k, 0] += other[k, 0]
            histogram[k, 1] += other[k, 1]
    tp = fp = tn = fn = 0 * histogram[0, 0]
    for k in range(count):
        tn, fn = tn + histogram[k, 0], fn + histogram[k, 1]
        fp, tp = fp + histogram[count - k, 0], tp + histogram[count - k, 1]
        low, high = np.uintp(order[k]), np.uintp(order[count - 1 - k])
        outcomes[0, high], outcomes[1, high], outcomes[2, low], outcomes[3, low] = tp, fp, tn, fn


@kernel(inner=True)
def _search_part(
    task: int, positive: Any, scores: Any, weights: Any, ascending: Any, parts: Any
) -> None:
    # A block of binary searches goes in step, so that none waits for a load or a branch.
    reached, copies = simd.stack_array(_BLOCK, np.uintp), parts[task]
    stop = len(scores) * (task + 1) // len(parts)
    for start in range(len(scores) * task // len(parts), stop, _BLOCK):
        block, left = scores[start : min(start + _BLOCK, stop)], len(ascending) + 1
        for i in range(len(block)):
            reached[i] = 0
        while left > 1:
            step, bounds = np.uintp(left // 2), ascending[left // 2 - 1 :]
            for i in range(len(block)):
                reached[i] += step * np.uintp(block[i] >= bounds[reached[i]])
            left -= left // 2
        for i in range(len(block)):
            at, copy = np.uintp(start + i), np.uintp(i & (len(copies) - 1))
            copies[copy, reached[i], positive[at]] += 1 if weights is None else weights[at]
