"""Copy a tile between an array of any layout and type, and scratch memory that suits vectors."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.quads import quad
from fastmemo.kernels.special.terms import Array

Block: TypeAlias = tuple[int, ...]
"""A matrix to copy: its start and strides in the source, those in the target, and its shape."""


class Walk(NamedTuple):
    """Where an array's entries lie in memory. Axes are rows of (size, stride), fastest first."""

    origin: int
    kept: Array
    summed: Array


class Staging(NamedTuple):
    """How tiles are copied. The *other* array is the weights or ``out``: no function has both."""

    x: Walk
    other: Walk
    x_copier: int  # The address of `copy_tile` or `convert_tile`, compiled for that array.
    other_copier: int
    is_in_out: bool  # A tile is copied to its own place in ``out``, and stays there.
    may_round: bool  # ``x`` has 64-bit integers, whose gaps matter.


@intrinsic
def call_copier(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a copier by its address, so that the caller is compiled once for all dtypes.

    This works because Numba passes arrays of any dtype alike.
    """
    kinds = tuple(map(types.unliteral, arguments))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        convention, operands = context.call_conv, cgutils.unpack_tuple(builder, values[1])
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        copier = builder.inttoptr(values[0], pointer)
        status, _ = convention.call_function(builder, copier, types.none, kinds, operands)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.none(address, arguments), generate


@kernel
def copy_tile(
    source: Array, target: Array, walk: Walk, tile: tuple[int, ...], is_inward: bool
) -> None:
    """Copy a tile from the array of this ``walk`` if ``is_inward``, and else back to it.

    The tile starts at entry ``top`` of slice ``number``. In the other array, its ``count`` slices
    lie ``across`` apart, and their ``length`` entries ``along`` apart.
    """
    i = j = 0
    while i >= 0:
        block, i, j = _next_block(walk, tile, is_inward, i, j)
        _, down, right, _, to_down, to_right, rows, columns = block
        gathers, scatters = (down == 1) & (to_right == 1), (right == 1) & (to_down == 1)
        is_woven = (gathers & (right == rows)) | (scatters & (to_right == rows))
        if is_woven & (rows > 1) & (rows < 4) & (columns >= 8):
            _weave(source, target, block, gathers)
        elif (gathers | scatters) & (rows >= 4) & (columns >= 4):
            _transpose(source, target, block, gathers)
        else:
            _copy_plainly(source, target, block)


@kernel
def convert_tile(
    source: Array, target: Array, walk: Walk, tile: tuple[int, ...], is_inward: bool
) -> None:
    """Do the same between two dtypes, by plain loops, which compile in a third of the time."""
    i = j = 0
    while i >= 0:
        block, i, j = _next_block(walk, tile, is_inward, i, j)
        _copy_plainly(source, target, block)


@kernel(inline=True)
def _next_block(
    walk: Walk, tile: tuple[int, ...], is_inward: bool, i: int, j: int
) -> tuple[Block, int, int]:
    """Return the block at entry ``j`` of slice ``i``, and the next one's place, or -1 for ``i``."""
    number, top, count, length, across, along = tile
    # Neighbours in a short axis would make tiny blocks, so a block takes every hop-th slice.
    side = walk.kept[0, 0]
    hops = (len(walk.kept) == 2) & (side * length < 64) & (side * side < count)
    start, rows = _run(walk.kept, number + i, count - i)
    offset, columns = _run(walk.summed, top + j, length - j)
    at, down, right = walk.origin + start + offset, walk.kept[0, 1], walk.summed[0, 1]
    to, to_down, to_right = i * across + j * along, across, along
    below, end = i + rows, count
    if hops:
        rows, down, to_down = -((i - count) // side), walk.kept[1, 1], across * side
        below, end = i + 1, side
    i, j = (i, j + columns) if j + columns < length else (below if below < end else -1, 0)
    if not is_inward:
        at, down, right, to, to_down, to_right = to, to_down, to_right, at, down, right
    # The inner loop takes the side that is contiguous in both arrays, or else the longer one.
    is_straight = (right == 1) & (to_right == 1) & (columns >= 8)
    if is_straight | ((rows <= columns) & ((down != 1) | (to_down != 1) | (rows < 8))):
        return (at, down, right, to, to_down, to_right, rows, columns), i, j
    return (at, right, down, to, to_right, to_down, columns, rows), i, j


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
def _copy_plainly(source: Array, target: Array, block: Block) -> None:
    at, down, right, to, to_down, to_right, rows, columns = block
    for row in range(rows):
        first, to_first = at + row * down, to + row * to_down
        for i in range(columns):
            target[np.uintp(to_first + i * to_right)] = source[np.uintp(first + i * right)]


@kernel(inline=True)
def _transpose(source: Array, target: Array, block: Block, gathers: bool) -> None:
    """Transpose squares of 4 x 4 entries. The last square of a side overlaps the one before."""
    corner, down, right, to_corner, to_down, to_right, rows, columns = block
    apart, to_apart = (right, to_down) if gathers else (down, to_right)
    for left in range(0, columns, 4):
        for top in range(0, rows, 4):
            row, column = min(top, rows - 4), min(left, columns - 4)
            at = corner + row * down + column * right
            to = to_corner + row * to_down + column * to_right
            a, b = simd.load(source, at, 4), simd.load(source, at + apart, 4)
            c, d = simd.load(source, at + 2 * apart, 4), simd.load(source, at + 3 * apart, 4)
            v = quad(a, b, c, d)
            simd.store(target, to, simd.shuffle(v, v, (0, 4, 8, 12)))
            simd.store(target, to + to_apart, simd.shuffle(v, v, (1, 5, 9, 13)))
            simd.store(target, to + 2 * to_apart, simd.shuffle(v, v, (2, 6, 10, 14)))
            simd.store(target, to + 3 * to_apart, simd.shuffle(v, v, (3, 7, 11, 15)))


@kernel(inline=True)
def _weave(source: Array, target: Array, block: Block, gathers: bool) -> None:
    """Interleave two or three rows, 8 columns at a time, or take them apart if it ``gathers``."""
    at, down, _, to, to_down, _, rows, columns = block
    for done in range(0, columns, 8):
        i = min(done, columns - 8)
        if gathers and rows == 2:
            u = simd.load(source, at + 2 * i, 16)
            simd.store(target, to + i, simd.shuffle(u, u, (0, 2, 4, 6, 8, 10, 12, 14)))
            simd.store(target, to + i + to_down, simd.shuffle(u, u, (1, 3, 5, 7, 9, 11, 13, 15)))
        elif gathers:
            v = simd.load(source, at + 3 * i, 24)
            simd.store(target, to + i, simd.shuffle(v, v, (0, 3, 6, 9, 12, 15, 18, 21)))
            simd.store(target, to + i + to_down, simd.shuffle(v, v, (1, 4, 7, 10, 13, 16, 19, 22)))
            last = simd.shuffle(v, v, (2, 5, 8, 11, 14, 17, 20, 23))
            simd.store(target, to + i + 2 * to_down, last)
        else:
            a, b = simd.load(source, at + i, 8), simd.load(source, at + i + down, 8)
            c = simd.load(source, at + i + (rows - 1) * down, 8)
            w = quad(a, b, c, c)
            if rows == 2:
                pairs = simd.shuffle(w, w, (0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15))
                simd.store(target, to + 2 * i, pairs)
            else:
                first = simd.shuffle(w, w, (0, 8, 16, 1, 9, 17, 2, 10, 18, 3, 11, 19, 4, 12, 20, 5))
                simd.store(target, to + 3 * i, first)
                second = simd.shuffle(w, w, (13, 21, 6, 14, 22, 7, 15, 23))
                simd.store(target, to + 3 * i + 16, second)
