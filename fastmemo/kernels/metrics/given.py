"""Count the samples that reach each of a few bounds, in one pass over memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.sharing import Board, share

_WORD = 64
_CACHED = 512  # samples that stay in the first-level cache while each bound passes over them


@kernel
def sum_reaching(
    board: Board,
    positive: NDArray[np.uint8],
    scores: NDArray[Any],
    weights: NDArray[Any] | None,
    bounds: NDArray[Any],
    sums: NDArray[Any],
) -> None:
    """Add to ``sums[task, class, k]`` the weight, or 1, of each sample that reaches ``bounds[k]``.

    There is a task for every `TASK` samples.
    """
    if weights is None:
        share(board, len(sums), _count_part, (positive, scores, bounds, sums))
    else:
        share(board, len(sums), _weigh_part, (positive, scores, weights, bounds, sums))


@kernel
def _count_part(task: int, positive: Any, scores: Any, bounds: Any, sums: Any) -> None:
    stop, fp, tp = min((task + 1) * TASK, len(scores)), sums[task, 0], sums[task, 1]
    for start in range(task * TASK, stop, _WORD):
        block = simd.load_padded(scores, start, stop, scores[0], _WORD)
        classes = simd.load_padded(positive, start, stop, np.uint8(2), _WORD)
        negatives, positives = simd.lane_bits(classes == 0), simd.lane_bits(classes == 1)
        for k in range(len(bounds)):
            reaching = simd.lane_bits(block >= bounds[k])
            fp[k] += np.int64(simd.popcount(reaching & negatives))
            tp[k] += np.int64(simd.popcount(reaching & positives))


@kernel(fastmath={"reassoc"})
def _weigh_part(
    task: int, positive: Any, scores: Any, weights: Any, bounds: Any, sums: Any
) -> None:
    if_negative = simd.stack_array(_CACHED, np.float64)
    if_positive = simd.stack_array(_CACHED, np.float64)
    for start in range(task * TASK, min((task + 1) * TASK, len(scores)), _CACHED):
        block = scores[start : start + _CACHED]
        for i in range(len(block)):
            weight, is_positive = weights[np.uintp(start + i)], positive[np.uintp(start + i)]
            if_negative[i] = 0.0 if is_positive else weight
            if_positive[i] = weight if is_positive else 0.0
        for k in range(len(bounds)):
            fp = tp = 0.0
            for i in range(len(block)):
                to_fp, to_tp, reaches = if_negative[i], if_positive[i], block[i] >= bounds[k]
                fp += to_fp if reaches else 0.0
                tp += to_tp if reaches else 0.0
            sums[task, 0, k] += fp
            sums[task, 1, k] += tp
