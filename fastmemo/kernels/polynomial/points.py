"""The data of a fit, read a vector at a time."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.simd import Vector, load_padded

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

LANES = 8
"""The points in hand."""

BLOCK = 2 * LANES
"""The lanes for long chains of dependent operations, several of which must overlap."""

_ONES = np.ones(LANES)


class Points(NamedTuple):
    """A point weighs ``w ** power``. If the power is 0, ``w`` is empty.

    `numpy.polyfit`'s ``w`` comes with the power 2, since squaring it first would round the weights.
    """

    x: Floats
    y: Floats
    w: Floats
    power: int


@kernel(inline=True)
def part(points: Points, start: int, stop: int) -> Points:
    x, y, w, power = points
    return Points(x[start:stop], y[start:stop], w[start:stop], power)


@kernel(inline=True)
def take(points: Points, index: int, spare_x: float, spare_y: float) -> tuple[Vector, Any, Any]:
    """The x, y and w from ``index`` on. Lanes past the end get the spares, and weigh nothing."""
    x, y, w, power = points
    stop = len(x)
    if power:
        ws = load_padded(w, index, stop, 0.0, LANES)
    else:
        ws = load_padded(_ONES, 0, stop - index, 0.0, LANES)
    xs = load_padded(x, index, stop, spare_x, LANES)
    return xs, load_padded(y, index, stop, spare_y, LANES), ws


@kernel(inline=True)
def weight(points: Points, row: int) -> float:
    return 1.0 if points.power == 0 else points.w[row] * (points.w[row] if points.power > 1 else 1)
