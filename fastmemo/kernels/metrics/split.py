"""A stable partition by class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.sharing import Board, share


@kernel(allocates=True)
def split_by_class(
    board: Board, positive: NDArray[Any], values: NDArray[Any], out: NDArray[Any]
) -> int:
    """Write the negatives' values and then the positives', and return where those start."""
    tasks = -(-len(values) // TASK)
    before = np.empty(tasks + 1, np.int64)
    before[0] = 0
    share(board, tasks, _count_part, (positive, before))
    for task in range(tasks):
        before[task + 1] += before[task]
    share(board, tasks, _split_part, (positive, values, before, out))
    return len(values) - before[-1]


@kernel
def _count_part(task: int, positive: NDArray[Any], before: NDArray[Any]) -> None:
    flags, count = positive[task * TASK : (task + 1) * TASK], np.uint16(0)
    for i in range(len(flags)):
        count = np.uint16(count + flags[i])
    before[task + 1] = count


@kernel
def _split_part(task: int, positive: Any, values: Any, before: Any, out: Any) -> None:
    start = task * TASK
    negative_at, at = start - before[task], len(values) - before[-1] + before[task]
    for i in range(np.uintp(start), np.uintp(min(start + TASK, len(values)))):
        flag: Any = np.intp(positive[i])
        # A mask picks the place, because a branch on the label would be mispredicted.
        out[np.uintp(negative_at + ((at - negative_at) & -flag))] = values[i]
        at += flag
        negative_at += 1 - flag
