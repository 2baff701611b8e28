"""Weighted sweeps of ranked samples, whose class travels as the sign of their weight."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.metrics import TASK, task_count
from fastmemo.kernels.sharing import Board, share


@kernel
def gather_signed(
    board: Board,
    order: NDArray[Any],
    positive: NDArray[Any],
    weights: NDArray[Any],
    signed: NDArray[Any],
) -> None:
    """Fetch the weights in ``order``, negated for negatives. ``signed`` may share its memory."""
    share(board, task_count(len(order)), _gather_part, (order, positive, weights, signed))


@kernel(inner=True)
def _gather_part(task: int, order: Any, positive: Any, weights: Any, signed: Any) -> None:
    for i in range(np.uintp(task * TASK), np.uintp(min((task + 1) * TASK, len(order)))):
        sample = np.uintp(order[i])
        signed[i] = weights[sample] * (2 * positive[sample] - 1)


@kernel
def accumulate_levels(ranked: NDArray[Any], signed: NDArray[Any], fp: NDArray[Any]) -> int:
    """Reduce ranked samples to their distinct scores, in place, and return how many there are.

    ``signed`` becomes the weight of the positives at or above each, and ``fp`` that of negatives.
    """
    level, previous = 0, ranked[0]
    fp_sum = tp_sum = 0.0
    for i in range(len(ranked)):
        score, weight = ranked[i], signed[i]
        if_positive = simd.maximum(weight, 0.0)
        tp_sum += if_positive
        fp_sum += if_positive - weight
        level += score != previous
        at = np.uintp(level)
        ranked[at], fp[at], signed[at], previous = score, fp_sum, tp_sum, score
    return level + 1
