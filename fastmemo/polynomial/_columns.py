"""Fit the columns of a table, which share x and the weights."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastmemo._arrays import Array, read_only, require_finite, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.fitting import fit_columns
from fastmemo.kernels.polynomial.points import LANES, Points
from fastmemo.polynomial._data import subset
from fastmemo.polynomial._solver import TASK, Solved, solve_series

Parts: TypeAlias = list[tuple[Any, Solved]]
"""Which columns each `Solved` stands for. A later entry overrides an earlier one."""

_MOST_TERMS = 2**24  # Of one column, past which a block of them would delay Ctrl-C.


def solve_table(points: Points, order: int, origin: float, nan_policy: str) -> Parts:
    """Fit each column. ``nan_policy`` may also be "propagate", which gives a fit of NaN."""
    x, table, w, power = points
    count, width = table.shape
    if not width:
        raise ValueError("y has no columns")
    require_memory(8 * 4 * order * width, "the fits", "fit fewer columns at a time")

    def solve_blank() -> Solved:
        return solve_series((x, read_only(np.zeros(count)), w, power), order, origin)

    if width > LANES // 2 and count * order <= _MOST_TERMS:
        solved, left = _solve_in_lanes(points, solve_blank(), origin)
        parts: Parts = [(slice(None), solved)]
    else:
        parts, left = [], np.arange(width)

    if nan_policy == "propagate" and len(left):
        finite = np.array([np.isfinite(table[:, column]).all() for column in left], bool)
        if not finite.all():
            parts.append((left[~finite], solve_blank()._replace(unit=np.nan)))
            left = left[finite]
    for column in left.tolist():
        series = x, read_only(table[:, column]), w, power
        if nan_policy == "omit":
            series = subset(series, ~np.isnan(series[1]))
        try:
            parts.append((slice(column, column + 1), solve_series(series, order, origin)))
        except ValueError as error:
            if nan_policy != "omit":
                require_finite(table, "y")
                raise
            raise ValueError(f"in column {column} of y, without its NaNs: {error}") from None
    return parts


def gather(parts: Parts, width: int, read: Callable[[Solved], Array]) -> Array:
    """Join what ``read`` gives for each part, along its last axis."""
    out = read(parts[0][1])
    if out.shape[-1] != width:
        out = np.repeat(out[..., :1], width, axis=-1)
    for columns, solved in parts[1:]:
        out[..., columns] = read(solved)
    return out


def _solve_in_lanes(points: Points, blank: Solved, origin: float) -> tuple[Solved, Array]:
    """Fit every column with the system of ``blank``. Also return those that this does not suit."""
    x, table, w, power = points
    count, width = table.shape
    blocks = -(-width // LANES)
    solutions, failed = np.empty((blocks, *blank.solutions.shape[1:])), np.empty((blocks, LANES))
    shared = blank.basis, blank.system, blank.condition, origin

    def solve_blocks(part: slice) -> None:
        first = part.start * LANES
        if table.flags.c_contiguous:
            flat, stride = table.ravel()[first:], width
        else:
            strip = table[:, first : part.stop * LANES]
            flat, stride = strip.ravel(), strip.shape[1]
        fit_columns((x, read_only(flat), w, power), stride, *shared, solutions[part], failed[part])

    thread_map(solve_blocks, spans(blocks, max(2 * TASK // (count * LANES), 1)))
    return blank._replace(solutions=solutions, width=width), failed.ravel()[:width].nonzero()[0]
