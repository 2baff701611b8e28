"""How an array is cut into blocks for the threads.

A slice is cut into pieces by its size alone. Whole slices may be grouped to suit the number of
threads, because a slice's result does not depend on its group. So results are always the same bits.
"""

import functools
import itertools
import math
from typing import NamedTuple

from fastmemo._threads import spans
from fastmemo.special._blocks import SHARED_BYTES, is_narrow

Shape = tuple[int, ...]

_BLOCK_BYTES = 2**20
"""The most that a task takes if it makes copies. One that makes none takes twice as much."""

_UNCUT_BYTES = 2**22
"""What a task may take to keep its slices whole, since pieces cost further rounds of tasks."""

_SHARE_BYTES = 2**24
"""The most that a task takes of whole slices. Fewer tasks contend less for the interpreter."""

_HEAD_START_BYTES = 2**16
"""What the calling thread gets through while another wakes. If it ends last, it need not sleep."""

_RUN_BYTES = 2**10
"""The run of memory that a block takes from a longer row, for the prefetcher's sake."""

_UNSHARED_ROW_BYTES = 2**13
"""Threads that write to parts of a shorter row keep taking cache lines from each other."""

_LINE_BYTES = 64


class Box(NamedTuple):
    """Part of some axes, which covers a range of their entries in C order."""

    where: tuple[slice, ...]
    start: int
    size: int


def _boxes(shape: tuple[int, ...], limit: int) -> list[Box]:
    """Cut ``shape`` into boxes of at most ``limit`` entries."""
    if math.prod(shape) <= limit:
        return [Box(tuple(slice(0, size) for size in shape), 0, math.prod(shape))]
    rest = math.prod(shape[1:])
    return [
        Box((span, *box.where), span.start * rest + box.start, (span.stop - span.start) * box.size)
        for span, box in itertools.product(
            spans(shape[0], max(limit // rest, 1)), _boxes(shape[1:], limit)
        )
    ]


def _with_lead(boxes: list[Box], lead: int, unit: int = 1) -> list[Box]:
    """Recut boxes along one axis, at multiples of ``unit``, so the first is ``lead`` longer."""
    total = sum(box.size for box in boxes)
    cuts = (lead + (total - lead) * i // len(boxes) for i in range(1, len(boxes)))
    edges = [0, *(cut - cut % unit for cut in cuts), total]
    return [Box((slice(a, b),), a, b - a) for a, b in itertools.pairwise(edges) if a < b]


class Group(NamedTuple):
    """Slices that are swept together, and their place among all slices."""

    outer: Box
    inner: Box
    place: slice


class Plan(NamedTuple):
    """The tasks for an array, once its axes are put in ``order``: outer, summed, inner.

    If the arrays involved are then contiguous, each kind of axis is merged into one, which gives
    ``merged_shape``. Results for slices have ``kept_shape``, until transposed by ``kept_order``.
    """

    order: list[int]
    merged_shape: Shape | None
    groups: list[Group]
    pieces: list[Box]
    kept_shape: Shape
    kept_order: list[int]


@functools.lru_cache(maxsize=64)
def make_plan(
    shape: Shape,
    strides: tuple[Shape, ...],
    axes: Shape,
    itemsize: int,
    writes: bool,
    copies: bool,
    threads: int,
) -> Plan:
    """Plan for arrays of one shape and these strides, in the first one's order of memory.

    The inner axes are those that vary faster than any summed one. ``writes`` says that each entry
    has a result, and ``copies`` that each block needs a copy or a summary, whatever its strides.
    """
    in_memory = sorted(range(len(shape)), key=lambda i: (shape[i] > 1, -abs(strides[0][i])))
    summed = [i for i in in_memory if i in axes]
    inner = in_memory[in_memory.index(summed[-1]) + 1 :] if summed else []
    outer = [i for i in in_memory if i not in summed + inner]
    order, kept = outer + summed + inner, outer + inner
    shapes = [tuple(shape[i] for i in kind) for kind in (outer, summed, inner)]
    kept_shape, sizes = shapes[0] + shapes[2], tuple(map(math.prod, shapes))

    is_contiguous = all(
        shape[axis] == 1 or each[axis] == itemsize * math.prod(shape[i] for i in order[place + 1 :])
        for place, axis in enumerate(order)
        for each in strides
    )
    if is_contiguous:
        shapes = [(size,) for size in sizes]
    in_place = is_contiguous and not copies and not is_narrow(sizes[2], itemsize)
    groups, pieces = _cut(shapes, itemsize, writes, threads if in_place else None)
    kept_order = [kept.index(axis) for axis in sorted(kept)]
    return Plan(order, sizes if is_contiguous else None, groups, pieces, kept_shape, kept_order)


def _cut(
    shapes: list[Shape], itemsize: int, writes: bool, threads: int | None
) -> tuple[list[Group], list[Box]]:
    """Return groups of slices, and the pieces that each is cut into along the summed axes.

    ``threads`` is None if blocks get copied, and must therefore be small.
    """
    outer, length, inner = map(math.prod, shapes)
    size = outer * length * inner * itemsize
    keeps_rows = inner * itemsize < (_UNSHARED_ROW_BYTES if writes else 2 * _RUN_BYTES)
    run = inner if keeps_rows else _RUN_BYTES // itemsize
    block_bytes = 2 * _BLOCK_BYTES if threads else _BLOCK_BYTES
    is_alone = outer == 1 and keeps_rows
    is_whole = length * run * itemsize <= (
        _UNCUT_BYTES if threads and not is_alone else block_bytes
    )
    if not is_whole and inner * itemsize < _UNSHARED_ROW_BYTES:
        run = inner  # Slices are cut into pieces anyway, and whole rows stream best.
    if size < SHARED_BYTES:
        count = 1
    elif is_whole and threads:
        count = min(threads * (size // (threads * _SHARE_BYTES) + 1), 2 * size // SHARED_BYTES)
    else:
        # Two threads, or four or eight, share a power of two of blocks evenly.
        count = max(1 << (size // block_bytes).bit_length(), 2)
    limit = -(-size // (itemsize * count))
    width = min(max(-(-limit // length), run), inner)
    outer_boxes = _boxes(shapes[0], -(-limit // (length * inner)))
    inner_boxes = _boxes(shapes[2], width)
    if is_whole and threads and count == threads:
        lead = _HEAD_START_BYTES / size
        if len(inner_boxes) == 1:
            outer_boxes = _with_lead(outer_boxes, int(lead * outer))
        elif outer == 1:
            inner_boxes = _with_lead(inner_boxes, int(lead * inner), _LINE_BYTES // itemsize)
    groups = []
    for rows, columns in itertools.product(outer_boxes, inner_boxes):
        start = rows.start * inner + columns.start
        groups.append(Group(rows, columns, slice(start, start + rows.size * columns.size)))
    return groups, _boxes(shapes[1], length if is_whole else -(-limit // width))
