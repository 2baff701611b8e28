"""Named arrays, described before they exist."""

import math
from typing import Any

import numpy as np

from fastmemo._arrays import Array

Arrays = dict[str, Array]
Layout = dict[str, tuple[tuple[int, ...], Any]]
"""The shape and type of each array."""


def layout_bytes(layout: Layout) -> int:
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layout.values())


def zeros(layout: Layout) -> Arrays:
    return {name: np.zeros(shape, dtype) for name, (shape, dtype) in layout.items()}


def require(condition: Any, problem: str) -> None:
    """Raise ValueError unless the condition holds everywhere."""
    if not np.all(condition):
        raise ValueError(problem)


def take(arrays: Arrays, layout: Layout) -> Arrays:
    """Remove the arrays that a layout names, and return them in native order, if they match it."""
    for name, (shape, dtype) in layout.items():
        found = arrays[name]
        require(
            found.shape == shape and np.can_cast(found.dtype, dtype, "equiv"),
            f"{name} is {found.dtype} {found.shape}, not {dtype.__name__} {shape}",
        )
    return {name: np.ascontiguousarray(arrays.pop(name), spec[1]) for name, spec in layout.items()}


def frozen(array: Array) -> Array:
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view
