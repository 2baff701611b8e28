"""Count true labels against predicted ones, or against scores at given thresholds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

_BLOCK = 4096
_CACHED = 512  # samples that stay in the first-level cache while each threshold passes over them


@kernel
def mark_ones(codes: NDArray[Any], mask: NDArray[Any]) -> int:
    """Write ``codes == 1``, and return how many are. Return -1 if any is neither 0 nor 1."""
    bits = ones = 0
    for i in range(len(codes)):
        code: Any = np.int64(codes[i])
        mask[i] = code == 1
        bits |= code
        ones += code
    return -1 if bits >> 1 else ones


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


@kernel(fastmath={"reassoc"})
def weigh_reaching(
    positive: NDArray[Any],
    scores: NDArray[Any],
    weights: NDArray[Any] | None,
    bounds: NDArray[Any],
    sums: NDArray[Any],
) -> None:
    """Add to ``sums[class, k]`` the weight, or 1, of each sample that reaches ``bounds[k]``."""
    if_negative = simd.stack_array(_CACHED, np.float64)
    if_positive = simd.stack_array(_CACHED, np.float64)
    for start in range(0, len(scores), _CACHED):
        block = scores[start : start + _CACHED]
        for i in range(len(block)):
            at = np.uintp(start + i)
            weight = 1.0 if weights is None else weights[at]
            if_negative[i] = 0.0 if positive[at] else weight
            if_positive[i] = weight if positive[at] else 0.0
        for k in range(len(bounds)):
            fp = tp = 0.0
            for i in range(len(block)):
                to_fp, to_tp, reaches = if_negative[i], if_positive[i], block[i] >= bounds[k]
                fp += to_fp if reaches else 0.0
                tp += to_tp if reaches else 0.0
            sums[0, k] += fp
            sums[1, k] += tp
