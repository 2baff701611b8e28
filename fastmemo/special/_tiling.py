"""From the layout of arrays to the tiles that the kernels work on.

Strides count entries, and lists of axes go from the fastest to the slowest. Nothing here depends on
the number of threads, so results are the same bits at any count.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo.kernels.special.staging import Walk
from fastmemo.kernels.special.summaries import MAX_SLICES
from fastmemo.kernels.special.terms import PLAIN_TERMS
from fastmemo.kernels.special.tiles import STAGED_ENTRIES, Tiling

Shape = Sequence[int]

_TASK_ENTRIES = 2**13
"""A microsecond or two of work. Half of it stays in a first-level cache."""
_CACHED_ENTRIES = 2**16
"""What stays in a second-level cache from one step to the next."""


class Slices(NamedTuple):
    """The axes longer than 1, by their part in a sum."""

    shape: Shape
    summed: list[int]
    kept: list[int]
    inner: list[int]  # The kept axes that are faster than every summed one.

    def size(self, axes: list[int]) -> int:
        return math.prod([self.shape[i] for i in axes])

    def is_matrices(self, strides: Shape) -> bool:
        """Whether such an array is contiguous matrices, whose columns are the slices."""
        axes = self.inner + self.summed + self.kept[len(self.inner) :]
        wanted = packed_strides(self.shape, axes)
        return all(strides[i] == wanted[i] for i in axes)

    def has_small_matrices(self) -> bool:
        """Whether a tile would gain by gathering the columns of several matrices."""
        is_stack = 0 < len(self.inner) < len(self.kept)
        return is_stack and self.size(self.inner + self.summed) < _TASK_ENTRIES // 4

    def walk(self, strides: Shape) -> Walk:
        def merged(axes: list[int]) -> Array:
            rows: list[list[int]] = []
            for axis in axes:
                if rows and strides[axis] == rows[-1][0] * rows[-1][1]:
                    rows[-1][0] *= self.shape[axis]
                else:
                    rows.append([self.shape[axis], strides[axis]])
            return np.array(rows or [[1, 0]], np.intp)

        origin = -sum(min((self.shape[i] - 1) * strides[i], 0) for i in self.kept + self.summed)
        return Walk(origin, merged(self.kept), merged(self.summed))

    def tiling(self, lanes: int, is_matrices: bool, takes_logs: bool) -> tuple[Tiling, bool]:
        """Return the tiling, and whether tiles lie in those matrices and not in scratch memory."""
        count, length, breadth = self.size(self.kept), self.size(self.summed), self.size(self.inner)
        # Vectors go along the slices or across them: the way that memory does, if that fills them.
        is_wide = breadth >= 2 * lanes
        if is_matrices and count * length < _TASK_ENTRIES // 32:
            is_across, is_direct = breadth > 1, True
        else:
            is_across = is_wide or (length < lanes and count >= 4 * lanes)
            is_direct = is_matrices and (is_wide if is_across else breadth == 1)
        is_short = not is_across and length <= PLAIN_TERMS * lanes and count >= 4
        is_strip = is_across and is_direct
        unit = 4 * lanes if is_across else 4 if is_short else 1
        # A tile takes runs of memory from columns, long enough for the processor to fetch ahead.
        least = max(unit, min(breadth, 4 * unit if is_strip else 2 * lanes))
        breadth = breadth if is_strip else count
        width = _even_part(breadth, min(max(_TASK_ENTRIES // 2 // length, least), MAX_SLICES), unit)
        depth, room = length, _CACHED_ENTRIES if is_direct else STAGED_ENTRIES
        if width * length > room:  # Only then are slices cut, since pieces are read twice.
            width = _even_part(breadth, MAX_SLICES, unit) if is_strip else width
            # Deep pieces have few summaries to merge, and shallow ones share out evenly.
            depth = max(_TASK_ENTRIES // width, min(count * length // 64, room // 2) // width, 128)
            depth = _even_part(length, depth, PLAIN_TERMS if is_across else 4 * lanes)
        pieces = -(-length // depth)
        tiles = count // breadth * -(-breadth // width) * pieces
        batch = max(_TASK_ENTRIES // (width * depth), 1)
        step = (breadth if is_direct else width) if is_across else None
        choices = step, is_short or None, takes_logs or None
        return Tiling(breadth, length, width, depth, pieces, tiles, batch, *choices), is_direct


def packed_strides(shape: Shape, axes: list[int]) -> list[int]:
    """Return the strides of contiguous memory with these axes."""
    strides, size = [1] * len(shape), 1
    for axis in axes:
        strides[axis], size = size, size * shape[axis]
    return strides


def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _even_part(total: int, most: int, unit: int) -> int:
    """Return the size of the fewest parts that make ``total``, up to ``most`` in whole units."""
    return min(round_up(math.ceil(total / math.ceil(total / most)), unit), total)
