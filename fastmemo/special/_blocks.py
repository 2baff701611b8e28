"""One call of a kernel: the sweep that suits a block's shape.

A block is a C-ordered array of shape (outer, length, inner), flattened. Its slices run along the
middle axis. It is read-only, or Numba would compile each sweep twice.
"""

from collections.abc import Callable

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.kernels.special import WRITES_ENTRIES
from fastmemo.kernels.special.columns import sweep_columns
from fastmemo.kernels.special.rows import sweep_rows
from fastmemo.kernels.special.short_rows import sweep_short_rows
from fastmemo.kernels.special.transpose import transpose_each
from fastmemo.special._arguments import DOUBLE, SINGLE

NO_SUMMARY = {dtype: np.empty((0, 3), dtype) for dtype in (SINGLE, DOUBLE)}

SHARED_BYTES = 2**19
"""The size from which a second thread saves more than it costs to wake."""

# Below these, too many lanes would be empty, and it pays to transpose.
_SHORT_ROW = 36
_FEW_COLUMNS_BYTES = 128


def is_narrow(inner: int, itemsize: int) -> bool:
    """Whether this many columns are so few that they are swept as rows, in a transposed copy."""
    return inner > 1 and inner * itemsize < _FEW_COLUMNS_BYTES


def choose_sweep(
    size: int, length: int, inner: int, itemsize: int, columns: slice | None = None
) -> tuple[Callable[..., None], tuple[int, ...]]:
    """Return the sweep for a block or for some of its columns, and the sweep's last arguments."""
    if inner == 1:
        is_short = length < _SHORT_ROW and size >= 8 * length
        return sweep_short_rows if is_short else sweep_rows, (length,)
    if is_narrow(inner, itemsize) and size >= 128 * inner:
        return _sweep_narrow, (length, inner)
    return sweep_columns, (length, inner, *(columns or slice(inner)).indices(inner)[:2])


def _sweep_narrow(
    x: Array,
    weights: Array | None,
    beta: float | None,
    steps: int,
    out: Array,
    summary: Array,
    length: int,
    inner: int,
) -> None:
    def transposed(block: Array) -> Array:
        rows = np.empty_like(block)
        transpose_each(read_only(block), length, inner, rows)
        return rows

    rows = transposed(x)
    weights = None if weights is None else read_only(transposed(weights))
    results = rows if steps & WRITES_ENTRIES else out
    sweep, geometry = choose_sweep(x.size, length, 1, x.itemsize)
    sweep(read_only(rows), weights, beta, steps, results, summary, *geometry)
    if results is rows:
        transpose_each(read_only(rows), inner, length, out)
