"""The passes that check labels, scores and weights. Memory bounds them, so threads share them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.metrics import TASK, task_count
from fastmemo.kernels.sharing import Board, share


@kernel
def mark_higher(board: Board, codes: NDArray[Any], mask: NDArray[Any]) -> tuple[Any, Any, bool]:
    """Return the first two distinct codes, sorted, and whether there are more. Mark the higher."""
    other = 0
    while other + 1 < len(codes) and codes[np.uintp(other)] == codes[0]:
        other += 1
    low, high = (codes[0], codes[other]) if codes[0] < codes[other] else (codes[other], codes[0])
    has_more = simd.stack_array(1, np.uint8)
    has_more[0] = False
    share(board, task_count(len(codes)), _mark_part, (codes, low, high, mask, has_more))
    return low, high, has_more[0] != 0


@kernel(inner=True)
def _mark_part(
    task: int, codes: NDArray[Any], low: Any, high: Any, mask: NDArray[Any], has_more: NDArray[Any]
) -> None:
    part = slice(task * TASK, (task + 1) * TASK)
    codes, mask, is_stray = codes[part], mask[part], False
    for i in range(len(codes)):
        code = codes[i]
        mask[i] = code == high
        is_stray |= (code != low) & (code != high)
    if is_stray:
        has_more[0] = True


@kernel
def has_nan(board: Board, scores: NDArray[Any], copy: NDArray[Any] | None) -> bool:
    """Tell whether any score is NaN, and fill ``copy`` on the way."""
    found = simd.stack_array(1, np.uint8)
    found[0] = False
    share(board, task_count(len(scores)), _scan_part, (scores, copy, found))
    return found[0] != 0


@kernel(inner=True)
def _scan_part(
    task: int, scores: NDArray[Any], copy: NDArray[Any] | None, found: NDArray[Any]
) -> None:
    start, is_nan = task * TASK, False
    for i in range(np.uintp(start), np.uintp(min(start + TASK, len(scores)))):
        score = scores[i]
        is_nan |= score != score
        if copy is not None:
            copy[i] = score
    if is_nan:
        found[0] = True


@kernel
def weight_range(board: Board, weights: NDArray[Any], ends: NDArray[Any]) -> tuple[float, float]:
    """Return the least and the greatest weight. If any is negative or NaN, so is one of these.

    ``ends`` is scratch, with two int64 for each task.
    """
    share(board, len(ends), _range_part, (weights, ends))
    low, high = ends[0, 0], ends[0, 1]
    for task in range(len(ends)):
        low, high = min(low, ends[task, 0]), max(high, ends[task, 1])
    return simd.reinterpret(low, np.float64), simd.reinterpret(high, np.float64)


@kernel(inner=True)
def _range_part(task: int, weights: NDArray[Any], ends: NDArray[Any]) -> None:
    # Weights that are not negative are ordered as their bits are, and integers vectorise.
    part, low, high = weights[task * TASK : (task + 1) * TASK], 2**63 - 1, 0
    for i in range(len(part)):
        bits = simd.reinterpret(part[i] + 0.0, np.int64)  # Adding 0 turns -0 into 0.
        low, high = min(low, bits), max(high, bits)
    ends[task, 0], ends[task, 1] = low, high
