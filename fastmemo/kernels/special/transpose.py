"""Transposition, which brings slices into a layout that fills the vectors."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.runs import Array


@kernel
def transpose_each(source: Array, rows: int, columns: int, target: Array) -> None:
    """Transpose each of the matrices that make up the flat array ``source``."""
    for start in range(0, len(source), rows * columns):
        _transpose(source[start:], rows, columns, target[start:])


@kernel(inline=True)
def _transpose(source: Array, rows: int, columns: int, target: Array) -> None:
    """Write the transpose of the matrix that starts the flat array ``source`` to ``target``."""
    # The last block of a side overlaps the one before it.
    if rows >= 4 and columns >= 4:
        for top in range(0, rows, 4):
            for left in range(0, columns, 4):
                row, column = min(top, rows - 4), min(left, columns - 4)
                _square(source, row * columns + column, columns, target, column * rows + row, rows)
    elif rows >= 8 and columns > 1:
        for top in range(0, rows, 8):
            _unweave(source, min(top, rows - 8), rows, columns, target)
    elif columns >= 8 and rows > 1:
        for left in range(0, columns, 8):
            _weave(source, min(left, columns - 8), rows, columns, target)
    else:
        for column in range(columns):
            for row in range(rows):
                target[np.uintp(column * rows + row)] = source[np.uintp(row * columns + column)]


@kernel(inline=True)
def _square(source: Array, start: int, step: int, target: Array, to: int, to_step: int) -> None:
    a, b = simd.load(source, start, 4), simd.load(source, start + step, 4)
    c, d = simd.load(source, start + 2 * step, 4), simd.load(source, start + 3 * step, 4)
    ab_even, ab_odd = simd.shuffle(a, b, (0, 4, 2, 6)), simd.shuffle(a, b, (1, 5, 3, 7))
    cd_even, cd_odd = simd.shuffle(c, d, (0, 4, 2, 6)), simd.shuffle(c, d, (1, 5, 3, 7))
    simd.store(target, to, simd.shuffle(ab_even, cd_even, (0, 1, 4, 5)))
    simd.store(target, to + to_step, simd.shuffle(ab_odd, cd_odd, (0, 1, 4, 5)))
    simd.store(target, to + 2 * to_step, simd.shuffle(ab_even, cd_even, (2, 3, 6, 7)))
    simd.store(target, to + 3 * to_step, simd.shuffle(ab_odd, cd_odd, (2, 3, 6, 7)))


@kernel(inline=True)
def _unweave(source: Array, row: int, rows: int, columns: int, target: Array) -> None:
    """Transpose 8 rows of 2 or 3 columns."""
    if columns == 2:
        v = simd.load(source, 2 * row, 16)
        simd.store(target, row, simd.shuffle(v, v, (0, 2, 4, 6, 8, 10, 12, 14)))
        simd.store(target, row + rows, simd.shuffle(v, v, (1, 3, 5, 7, 9, 11, 13, 15)))
    else:
        w = simd.load(source, 3 * row, 24)
        simd.store(target, row, simd.shuffle(w, w, (0, 3, 6, 9, 12, 15, 18, 21)))
        simd.store(target, row + rows, simd.shuffle(w, w, (1, 4, 7, 10, 13, 16, 19, 22)))
        simd.store(target, row + 2 * rows, simd.shuffle(w, w, (2, 5, 8, 11, 14, 17, 20, 23)))


@kernel(inline=True)
def _weave(source: Array, column: int, rows: int, columns: int, target: Array) -> None:
    """Transpose 8 columns of 2 or 3 rows."""
    a, b = simd.load(source, column, 8), simd.load(source, column + columns, 8)
    if rows == 2:
        simd.store(target, 2 * column, simd.shuffle(a, b, (0, 8, 1, 9, 2, 10, 3, 11)))
        simd.store(target, 2 * column + 8, simd.shuffle(a, b, (4, 12, 5, 13, 6, 14, 7, 15)))
        return
    c, to = simd.load(source, column + 2 * columns, 8), 3 * column
    # Each vector takes its lanes from a and b, and then every third one from c.
    first = simd.shuffle(a, b, (0, 8, 0, 1, 9, 0, 2, 10))
    second = simd.shuffle(a, b, (0, 3, 11, 0, 4, 12, 0, 5))
    third = simd.shuffle(a, b, (13, 0, 6, 14, 0, 7, 15, 0))
    simd.store(target, to, simd.shuffle(first, c, (0, 1, 8, 3, 4, 9, 6, 7)))
    simd.store(target, to + 8, simd.shuffle(second, c, (10, 1, 2, 11, 4, 5, 12, 7)))
    simd.store(target, to + 16, simd.shuffle(third, c, (0, 13, 2, 3, 14, 5, 6, 15)))
