"""A stable partition by class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.sharing import Board, share


@kernel
def split_by_class(
    board: Board, positive: NDArray[Any], values: NDArray[Any], before: Any, out: NDArray[Any]
) -> int:
    """Write the negatives' values and then the positives', and return where those start.

    ``before`` is scratch, with an integer for each task and one more.
    """
    tasks = len(before) - 1
    before[0] = 0
    share(board, tasks, _count_part, (positive, before))
    for task in range(tasks):
        before[task + 1] += before[task]
    share(board, tasks, _split_part, (positive, values, before, out))
    return len(values) - before[-1]


@kernel(inner=True)
def _count_part(task: int, positive: NDArray[Any], before: NDArray[Any]) -> None:
    flags, count = positive[task * TASK : (task + 1) * TASK], np.uint16(0)
    for i in range(len(flags)):
        count = np.uint16(count + flags[i])
    before[task + 1] = count


@kernel(inner=True)
def _split_part(task: int, positive: Any, values: Any, before: Any, out: Any) -> None:
    start, negatives = task * TASK, len(values) - before[-1]
    part = slice(start, start + TASK)
    _split(positive[part], values[part], out, start - before[task], negatives + before[task])


@kernel(inline=True)
def _split(positive: Any, values: Any, out: Any, negative_at: int, at: int) -> None:
    for i in range(len(values)):
        flag: Any = np.intp(positive[i])
        # A mask picks the place, because a branch on the label would be mispredicted.
        out[np.uintp(negative_at + ((at - negative_at) & -flag))] = values[i]
        at += flag
        negative_at += 1 - flag


@kernel
def split_if_sound(labels: NDArray[Any], scores: NDArray[Any], out: NDArray[Any]) -> int:
    """Do `split_by_class` on one thread. Return -1 if a label is not 0 or 1, or a score is NaN."""
    bits = positives = 0
    for i in range(len(labels)):
        label: Any = np.int64(labels[i])
        bits |= label | 2 * (scores[i] != scores[i])
        positives += label
    if bits >> 1:
        return -1
    _split(labels, scores, out, 0, len(out) - positives)
    return len(out) - positives
