"""Work through an array a tile at a time, on several threads."""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.sharing import Board, share
from fastmemo.kernels.special.columns import summarise_columns
from fastmemo.kernels.special.rows import summarise_rows, summarise_short_rows
from fastmemo.kernels.special.staging import Staging, call_copier
from fastmemo.kernels.special.summaries import (
    MAX_SLICES,
    as_summary,
    merge_pieces,
    write_entries,
    write_logs,
)
from fastmemo.kernels.special.terms import Array, Scale, Tile, split_beta
from fastmemo.kernels.special.variants import if_given

STAGED_ENTRIES = 2**14
"""The most that a tile has if it is copied."""
TASKS_PER_CALL = 2**10
"""After so many, `run_tasks` returns to Python, so that Ctrl-C can act."""
HUGE = 2**51
"""Integers with a peak this far from 0 may have lost their gaps on becoming floats."""
_SUMMARY_SIZE = 3 * MAX_SLICES


class Tiling(NamedTuple):
    """How slices are cut up. Being None or not, the last three fields choose code.

    A *group* is up to ``width`` neighbouring slices of one matrix. A *tile* is a piece of a group,
    up to ``depth`` long, and a task is ``batch`` tiles.
    """

    breadth: int  # The slices in each matrix.
    length: int
    width: int
    depth: int
    pieces: int  # The tiles in each group.
    tiles: int
    batch: int
    step: int | None  # How far apart a slice's entries lie in a tile, if slices are its columns.
    is_short: bool | None  # Rows go four abreast.
    takes_logs: bool | None  # The function is not softmax.


@kernel
def run_tasks(
    board: Board,
    start: int,
    tiling: Tiling,
    staging: Staging | None,
    beta: float | None,
    x: Array,
    weights: Array | None,
    out: Array | None,
    logs: Array | None,
    signs: Array | None,
    summaries: Array | None,
) -> bool:
    """Do the tasks from ``start`` on, to fill either ``out``, entry by entry, or ``logs``.

    If slices are cut into pieces, each tile has a row of ``summaries``, and ``out`` takes a second
    round of tasks, whose numbers go on from the first. Return whether a peak was `HUGE`.
    """
    tasks, scale = -(-tiling.tiles // tiling.batch), split_beta(beta, if_given(out, out, logs))
    huge = simd.stack_array(1, np.uint8)
    huge[0] = False
    for begins in range(0, tasks * if_given(out, min(tiling.pieces, 2), 1), tasks):
        first, last = max(start - begins, 0), min(start + TASKS_PER_CALL - begins, tasks)
        if first >= last:
            continue
        job = first, begins == 0, tiling, staging, scale, x, weights, out, logs, signs, summaries
        share(board, last - first, do_task, (*job, huge))
        if summaries is not None and begins + last == tasks:
            for tile in range(0, tiling.tiles, tiling.pieces):
                number, count = _group(tiling, tile // tiling.pieces)[1:]
                merge_pieces(summaries[tile : tile + tiling.pieces], count, scale)
                if logs is not None:
                    write_logs(as_summary(summaries[tile]), number, count, scale, logs, signs)
    return huge[0] > 0


@kernel(inline=True)
def _group(tiling: Tiling, group: int) -> tuple[int, int, int]:
    """Return where a group starts in contiguous memory, its first slice, and how many it has."""
    matrix, strip = divmod(group, -(-tiling.breadth // tiling.width))
    left, before = strip * tiling.width, matrix * tiling.breadth
    start = before * tiling.length + left * if_given(tiling.step, 1, tiling.length)
    return start, before + left, min(tiling.width, tiling.breadth - left)


@kernel(inner=True)
def do_task(
    task: int,
    first: int,
    summarises: bool,
    tiling: Tiling,
    staging: Staging | None,
    scale: Scale,
    x: Array,
    weights: Array | None,
    out: Array | None,
    logs: Array | None,
    signs: Array | None,
    summaries: Array | None,
    huge: Array | None,
) -> None:
    """Do task ``first + task``, of the round that ``summarises`` or of the one after it."""
    step, dtype = tiling.step, if_given(out, out, logs).dtype
    summary = as_summary(simd.stack_array(_SUMMARY_SIZE, dtype))
    scratch = simd.stack_array(STAGED_ENTRIES, dtype)
    weight_scratch = simd.stack_array(STAGED_ENTRIES, dtype)
    summarise = if_given(tiling.is_short, summarise_short_rows, summarise_rows)
    begins = (first + task) * tiling.batch
    for tile in range(begins, min(begins + tiling.batch, tiling.tiles)):
        group, piece = divmod(tile, tiling.pieces)
        start, number, count = _group(tiling, group)
        top = piece * tiling.depth
        start += top * if_given(step, step, 1)
        length = min(tiling.depth, tiling.length - top)
        place = number, top, count, length, if_given(step, 1, length), if_given(step, step, 1)
        if summaries is not None:
            summary = as_summary(summaries[tile if summarises else tile - piece])
        target = if_given(out, out, scratch)[start:]
        if staging is not None:
            target = target if staging.is_in_out else scratch
            if summarises or not staging.is_in_out:
                call_copier(staging.x_copier, (x, target, staging.x, place, True))
            if weights is not None:
                copying = weights, weight_scratch, staging.other, place, True
                call_copier(staging.other_copier, copying)
        source = if_given(staging, target, x[start:])
        factors = if_given(staging, weight_scratch, if_given(weights, weights, x)[start:])
        factors_or_none, shape = if_given(weights, factors, None), (count, length, step)
        # A softmax keeps its terms, unless they come from a piece's peak and would round twice.
        kept = if_given(summaries, None, if_given(tiling.takes_logs, None, target))
        soon = if_given(summaries, source, if_given(out, target, source))
        part = Tile(source, factors_or_none, scale, shape, tiling.takes_logs, kept, soon)
        if summarises:
            if_given(step, summarise_columns, summarise)(part, summary)
        if staging is not None and staging.may_round and _is_huge(summary.peaks[:count]):
            huge[0] = True  # type: ignore[index]
        if summarises and tiling.pieces > 1:
            continue
        if logs is not None:
            write_logs(summary, number, count, scale, logs, signs)
        if out is not None:
            write_entries(part, summary, target)
            if staging is not None and not staging.is_in_out:
                call_copier(staging.other_copier, (scratch, out, staging.other, place, False))


@kernel(inline=True)
def _is_huge(peaks: Array) -> bool:
    is_huge = False
    for i in range(len(peaks)):
        is_huge |= abs(peaks[i]) >= HUGE
    return is_huge
