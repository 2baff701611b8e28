"""Transposition, which brings slices into a layout that fills the vectors."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.runs import Array


@kernel(inline=True)
def transpose(source: Array, rows: int, columns: int, target: Array) -> None:
    """Write the transpose of the matrix that starts the flat array ``source`` to ``target``."""
    if rows < 4:
        for row in range(rows):
            for column in range(columns):
                target[np.uintp(column * rows + row)] = source[np.uintp(row * columns + column)]
    elif columns < 4:
        for column in range(columns):
            for row in range(rows):
                target[np.uintp(column * rows + row)] = source[np.uintp(row * columns + column)]
    else:
        # The last square of a side overlaps the one before it.
        for top in range(0, rows, 4):
            for left in range(0, columns, 4):
                row, column = min(top, rows - 4), min(left, columns - 4)
                _square(source, row * columns + column, columns, target, column * rows + row, rows)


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


@kernel
def transpose_each(source: Array, rows: int, columns: int, target: Array) -> None:
    """Transpose each of the matrices that make up the flat array ``source``."""
    for start in range(0, len(source), rows * columns):
        transpose(source[start:], rows, columns, target[start:])
