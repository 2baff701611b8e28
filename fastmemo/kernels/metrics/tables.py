"""Count pairs of true and predicted labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.metrics import TASK
from fastmemo.kernels.sharing import Board, share


@kernel
def tabulate_binary(
    board: Board, rows: NDArray[Any], columns: NDArray[Any], weights: Any, parts: NDArray[Any]
) -> bool:
    """Do as `tabulate` does, unless a label is neither 0 nor 1. Say whether it did.

    ``parts`` has four cells for each task, and their sum is left in ``parts[0]``. Checking and
    counting share one pass, because reading the labels is most of the cost.
    """
    if weights is None:
        share(board, len(parts), _count_part, (rows, columns, parts))
    else:
        share(board, len(parts), _weigh_part, (rows, columns, weights, parts))
    is_binary = parts[0, 0] >= 0
    for task in range(1, len(parts)):
        is_binary &= parts[task, 0] >= 0
        for cell in range(4):
            parts[0, cell] += parts[task, cell]
    return is_binary


@kernel(inner=True)
def _count_part(task: int, rows: Any, columns: Any, parts: Any) -> None:
    part = slice(task * TASK, (task + 1) * TASK)
    rows, columns = rows[part], columns[part]
    is_stray: Any = False
    in_row = in_column = in_both = np.uint16(0)  # Narrow sums fill more lanes, and hold a task.
    for i in range(len(rows)):
        is_stray |= (np.uint64(rows[i]) | np.uint64(columns[i])) > np.uint64(1)
        row, column = np.uint16(rows[i]), np.uint16(columns[i])
        in_row, in_column = np.uint16(in_row + row), np.uint16(in_column + column)
        in_both = np.uint16(in_both + (row & column))
    parts[task, 0] = -1 if is_stray else len(rows) - np.int64(in_row + in_column - in_both)
    parts[task, 1], parts[task, 2], parts[task, 3] = in_column - in_both, in_row - in_both, in_both


@kernel(inner=True, fastmath={"reassoc"})
def _weigh_part(task: int, rows: Any, columns: Any, weights: Any, parts: Any) -> None:
    part = slice(task * TASK, (task + 1) * TASK)
    rows, columns, weights = rows[part], columns[part], weights[part]
    neither = column_only = row_only = both = 0.0
    bits: Any = 0
    for i in range(len(rows)):
        weight = weights[i]
        bits |= np.int64(rows[i]) | np.int64(columns[i])
        in_row = weight if rows[i] else 0.0
        outside_row = 0.0 if rows[i] else weight
        neither += 0.0 if columns[i] else outside_row
        column_only += outside_row if columns[i] else 0.0
        row_only += 0.0 if columns[i] else in_row
        both += in_row if columns[i] else 0.0
    parts[task, 0] = -1 if bits >> 1 else neither
    parts[task, 1], parts[task, 2], parts[task, 3] = column_only, row_only, both


@kernel
def tabulate(
    rows: NDArray[Any], columns: NDArray[Any], weights: NDArray[Any] | None, table: NDArray[Any]
) -> None:
    """Add each sample's weight, or 1, to ``table[row, column]``."""
    for i in range(len(rows)):
        table[np.uintp(rows[i]), np.uintp(columns[i])] += 1 if weights is None else weights[i]
