"""Count pairs of true and predicted labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel

_BLOCK = 4096


@kernel
def count_binary(rows: NDArray[Any], columns: NDArray[Any]) -> tuple[int, int, int, int]:
    """Count the pairs (0, 0), (0, 1), (1, 0) and (1, 1). All are -1 if any other pair occurs.

    Checking and counting share one pass, because reading the labels is most of the cost.
    """
    in_row = in_column = in_both = 0
    for start in range(0, len(rows), _BLOCK):
        row_block, column_block = rows[start : start + _BLOCK], columns[start : start + _BLOCK]
        bits = row_sum = column_sum = both_sum = 0
        for i in range(len(row_block)):
            row: Any = np.int64(row_block[i])
            column: Any = np.int64(column_block[i])
            bits |= row | column
            row_sum += row
            column_sum += column
            both_sum += row & column
        if bits >> 1:
            return -1, -1, -1, -1
        in_row += row_sum
        in_column += column_sum
        in_both += both_sum
    in_neither = len(rows) - in_row - in_column + in_both
    return in_neither, in_column - in_both, in_row - in_both, in_both


@kernel(fastmath={"reassoc"})
def weigh_binary(
    rows: NDArray[Any], columns: NDArray[Any], weights: NDArray[Any]
) -> tuple[float, float, float, float]:
    """Sum the weights of the pairs (0, 0), (0, 1), (1, 0) and (1, 1)."""
    neither = column_only = row_only = both = 0.0
    for i in range(len(rows)):
        weight = weights[i]
        in_row = weight if rows[i] else 0.0
        outside_row = 0.0 if rows[i] else weight
        neither += 0.0 if columns[i] else outside_row
        column_only += outside_row if columns[i] else 0.0
        row_only += 0.0 if columns[i] else in_row
        both += in_row if columns[i] else 0.0
    return neither, column_only, row_only, both


@kernel
def tabulate(
    rows: NDArray[Any], columns: NDArray[Any], weights: NDArray[Any] | None, table: NDArray[Any]
) -> None:
    """Add each sample's weight, or 1, to ``table[row, column]``."""
    for i in range(len(rows)):
        table[np.uintp(rows[i]), np.uintp(columns[i])] += 1 if weights is None else weights[i]
