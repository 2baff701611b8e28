"""The data of a fit, read a vector at a time."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.simd import Vector, load, load_partial, splat, store, store_partial

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

Points: TypeAlias = tuple[Floats, Floats, Floats, int]
"""``(x, y, w, power)``. A point weighs ``w ** power``; if the power is 0, ``w`` is not read.

`numpy.polyfit`'s ``w`` comes with the power 2, since squaring it first would round the weights.
"""

LANES = 8
"""Two registers, so that two chains of dependent operations overlap."""

ZERO: Any = np.intp(0)
"""For calls between kernels. Given a literal 0, Numba would compile the callee once more."""

_ONES = np.ones(LANES)


@kernel(inline=True)
def take(array: Floats, index: int, stop: int, padding: Any) -> Vector:
    """The elements from ``index`` on, with the scalar ``padding`` for those past ``stop``."""
    if index + LANES <= stop:
        return load(array, index, LANES)
    return load_partial(array, index, stop, splat(padding, LANES))


@kernel(inline=True)
def put(array: Floats, index: int, stop: int, vector: Vector) -> None:
    """Write the lanes that fall between ``index`` and ``stop``."""
    if index + LANES <= stop:
        store(array, index, vector)
    else:
        store_partial(array, index, stop, vector)


@kernel(inline=True)
def take_w(w: Floats, power: int, index: int, stop: int) -> Vector:
    """The ``w`` of the points from ``index`` on. Lanes past ``stop`` weigh nothing."""
    if power == 0:
        return take(_ONES, 0, stop - index, 0.0)
    return take(w, index, stop, 0.0)
