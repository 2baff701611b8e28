"""Work through an array a tile at a time, on several threads."""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.sharing import Board, share
from fastmemo.kernels.special.columns import summarise_columns
from fastmemo.kernels.special.rows import summarise_rows, summarise_short_rows
from fastmemo.kernels.special.staging import Walk, copy_tile
from fastmemo.kernels.special.summaries import (
    MAX_SLICES,
    as_summary,
    merge_pieces,
    write_entries,
    write_logs,
)
from fastmemo.kernels.special.terms import Array, Scale, Tile, split_beta
from fastmemo.kernels.special.variants import frozen, if_given

STAGED_ENTRIES = 2**14
"""The most that a tile has if it is copied."""
TASKS_PER_CALL = 2**10
"""After so many, `run_tasks` returns to Python, so that Ctrl-C can act."""
_SUMMARY_SIZE = 3 * MAX_SLICES
_INWARD, _OUTWARD = np.True_, np.False_  # Numba would compile a kernel for each of Python's.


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


class Staging(NamedTuple):
    """The layouts of arrays whose tiles must be copied."""

    x: Walk
    other: Walk  # That of the weights or of ``out``. No function has both.
    is_in_out: bool  # A tile is copied to its own place in ``out``, and stays for the second round.


@kernel
def run_tasks(
    board: Board,
    start: int,
    tiling: Tiling,
    staging: Staging | None,
    x: Array,
    weights: Array | None,
    beta: float | None,
    out: Array | None,
    logs: Array | None,
    signs: Array | None,
    summaries: Array | None,
) -> None:
    """Do the tasks from ``start`` on, to fill either ``out``, entry by entry, or ``logs``.

    If slices are cut into pieces, each tile has a row of ``summaries``, and ``out`` takes a second
    round of tasks, whose numbers go on from the first.
    """
    tasks, scale = -(-tiling.tiles // tiling.batch), split_beta(beta, if_given(out, out, logs))
    for begins in range(0, tasks * if_given(out, min(tiling.pieces, 2), 1), tasks):
        first, last = max(start - begins, 0), min(start + TASKS_PER_CALL - begins, tasks)
        if first >= last:
            continue
        job = (first, begins == 0, tiling, staging, x, weights, scale, out, logs, signs, summaries)
        share(board, last - first, do_task, job)
        if summaries is not None and begins + last == tasks:
            for tile in range(0, tiling.tiles, tiling.pieces):
                number, count = _group(tiling, tile // tiling.pieces)[1:]
                merge_pieces(summaries[tile : tile + tiling.pieces], count, scale)
                if logs is not None:
                    write_logs(as_summary(summaries[tile]), number, count, scale, logs, signs)


@kernel(inline=True)
def _group(tiling: Tiling, group: int) -> tuple[int, int, int]:
    """Return where a group starts in contiguous memory, its first slice, and how many it has."""
    matrix, strip = divmod(group, -(-tiling.breadth // tiling.width))
    left, before = strip * tiling.width, matrix * tiling.breadth
    start = before * tiling.length + left * if_given(tiling.step, 1, tiling.length)
    return start, before + left, min(tiling.width, tiling.breadth - left)


@kernel
def do_task(
    task: int,
    first: int,
    summarises: bool,
    tiling: Tiling,
    staging: Staging | None,
    x: Array,
    weights: Array | None,
    scale: Scale,
    out: Array | None,
    logs: Array | None,
    signs: Array | None,
    summaries: Array | None,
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
        shape, corner = (count, min(tiling.depth, tiling.length - top), step), (number, top)
        if summaries is not None:
            summary = as_summary(summaries[tile if summarises else tile - piece])
        target = if_given(out, out, scratch)[start:]
        if staging is not None:
            target = target if staging.is_in_out else scratch
            if summarises or not staging.is_in_out:
                copy_tile(x, staging.x, corner, shape, target, _INWARD)
            if weights is not None:
                copy_tile(weights, staging.other, corner, shape, weight_scratch, _INWARD)
        source = frozen(if_given(staging, target, x[start:]))
        factors = frozen(if_given(staging, weight_scratch, if_given(weights, weights, x)[start:]))
        # A softmax keeps its terms, unless they come from a piece's peak and would round twice.
        kept = if_given(summaries, None, if_given(tiling.takes_logs, None, target))
        soon = if_given(summaries, source, if_given(out, frozen(target), source))
        part = Tile(source, if_given(weights, factors, None), scale, shape, kept, soon)
        if summarises:
            if_given(step, summarise_columns, summarise)(part, summary)
        if summarises and tiling.pieces > 1:
            continue
        if logs is not None:
            write_logs(summary, number, count, scale, logs, signs)
        if out is not None:
            write_entries(part, summary, tiling.takes_logs, target)
            if staging is not None and not staging.is_in_out:
                copy_tile(frozen(scratch), staging.other, corner, shape, out, _OUTWARD)
