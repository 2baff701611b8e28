"""Copy a tile between an array of any layout and type, and scratch memory that suits vectors."""

from typing import NamedTuple

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.quads import quad
from fastmemo.kernels.special.terms import Array, Shape
from fastmemo.kernels.special.variants import if_given


class Walk(NamedTuple):
    """Where an array's entries lie in memory. Axes are rows of (size, stride), fastest first."""

    origin: int
    kept: Array
    summed: Array


@kernel
def copy_tile(
    source: Array,
    walk: Walk,
    corner: tuple[int, int],
    shape: Shape,
    target: Array,
    is_inward: np.bool_,
) -> None:
    """Copy a tile to scratch memory if ``is_inward``, and else back from it.

    ``corner`` is the number of its first slice, and the place along the slices where it starts.
    """
    count, length, step = shape
    across, along = if_given(step, (1, step), (length, 1))
    # Neighbours in a short axis would make tiny blocks, so a block takes every hop-th slice.
    side = walk.kept[0, 0]
    hop = side if len(walk.kept) == 2 and side * length < 64 and side * side < count else 0
    i = j = 0
    while i < (hop or count):
        start, slices = _run(walk.kept, corner[0] + i, count - i)
        offset, entries = _run(walk.summed, corner[1] + j, length - j)
        there = walk.origin + start + offset, walk.kept[1 if hop else 0, 1], walk.summed[0, 1]
        here = i * across + j * along, across * (hop or 1), along
        (at, down, right), (to, to_down, to_right) = (there, here) if is_inward else (here, there)
        rows, columns = -((i - count) // hop) if hop else slices, entries
        j += entries
        if j == length:
            i, j = i + (1 if hop else slices), 0

        # The inner loop takes the side that is contiguous in both arrays, or else the longer one.
        is_straight = right == to_right == 1 and columns >= 8
        if not is_straight and (rows > columns or (down == to_down == 1 and rows >= 8)):
            rows, columns = columns, rows
            down, right, to_down, to_right = right, down, to_right, to_down
        gathers, scatters = down == to_right == 1, right == to_down == 1
        is_woven = 1 < rows < 4 and (right == rows if gathers else scatters and to_right == rows)
        if columns >= 8 and is_woven:
            _weave(source, target, (at, down, to, to_down, rows, columns), gathers)
        elif min(rows, columns) >= 4 and (gathers or scatters):
            apart, to_apart = (right, to_down) if gathers else (down, to_right)
            for left in range(0, columns, 4):  # The last square of a side overlaps the one before.
                for top in range(0, rows, 4):
                    row, column = min(top, rows - 4), min(left, columns - 4)
                    first = at + row * down + column * right
                    to_first = to + row * to_down + column * to_right
                    _transpose(source, first, apart, target, to_first, to_apart)
        else:
            for row in range(rows):
                first, to_first = at + row * down, to + row * to_down
                for column in range(columns):
                    entry = source[np.uintp(first + column * right)]
                    target[np.uintp(to_first + column * to_right)] = entry


@kernel(inline=True)
def _run(axes: Array, index: int, most: int) -> tuple[int, int]:
    """Return the offset of an index into ``axes``, and how far the fastest axis goes on from it."""
    rest, offset = np.uintp(index), 0
    for axis in range(len(axes) - 1):
        rest, place = divmod(rest, np.uintp(axes[axis, 0]))
        offset += np.intp(place) * axes[axis, 1]
        if axis == 0:
            most = min(most, axes[0, 0] - np.intp(place))
    return offset + np.intp(rest) * axes[-1, 1], most


@kernel(inline=True)
def _transpose(source: Array, at: int, apart: int, target: Array, to: int, to_apart: int) -> None:
    """Transpose 4 x 4 entries."""

    def get(i: int) -> simd.Vector:
        return simd.convert(simd.load(source, at + i * apart, 4), target.dtype)

    v = quad(get(0), get(1), get(2), get(3))
    simd.store(target, to, simd.shuffle(v, v, (0, 4, 8, 12)))
    simd.store(target, to + to_apart, simd.shuffle(v, v, (1, 5, 9, 13)))
    simd.store(target, to + 2 * to_apart, simd.shuffle(v, v, (2, 6, 10, 14)))
    simd.store(target, to + 3 * to_apart, simd.shuffle(v, v, (3, 7, 11, 15)))


@kernel(inline=True)
def _weave(source: Array, target: Array, block: tuple[int, ...], gathers: bool) -> None:
    """Interleave two or three rows, 8 columns at a time, or take them apart if it ``gathers``."""
    at, down, to, to_down, rows, columns = block
    for done in range(0, columns, 8):
        i = min(done, columns - 8)
        if gathers and rows == 2:
            u = simd.convert(simd.load(source, at + 2 * i, 16), target.dtype)
            simd.store(target, to + i, simd.shuffle(u, u, (0, 2, 4, 6, 8, 10, 12, 14)))
            simd.store(target, to + i + to_down, simd.shuffle(u, u, (1, 3, 5, 7, 9, 11, 13, 15)))
        elif gathers:
            v = simd.convert(simd.load(source, at + 3 * i, 24), target.dtype)
            simd.store(target, to + i, simd.shuffle(v, v, (0, 3, 6, 9, 12, 15, 18, 21)))
            simd.store(target, to + i + to_down, simd.shuffle(v, v, (1, 4, 7, 10, 13, 16, 19, 22)))
            last = simd.shuffle(v, v, (2, 5, 8, 11, 14, 17, 20, 23))
            simd.store(target, to + i + 2 * to_down, last)
        else:
            a, b = simd.load(source, at + i, 8), simd.load(source, at + i + down, 8)
            c = simd.load(source, at + i + (rows - 1) * down, 8)
            w = simd.convert(quad(a, b, c, c), target.dtype)
            if rows == 2:
                pairs = simd.shuffle(w, w, (0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15))
                simd.store(target, to + 2 * i, pairs)
            else:
                first = simd.shuffle(w, w, (0, 8, 16, 1, 9, 17, 2, 10, 18, 3, 11, 19, 4, 12, 20, 5))
                simd.store(target, to + 3 * i, first)
                second = simd.shuffle(w, w, (13, 21, 6, 14, 22, 7, 15, 23))
                simd.store(target, to + 3 * i + 16, second)
