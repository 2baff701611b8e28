"""Checks and conversions that the functions of this package share."""

import math
import operator
from typing import Any, TypeAlias

import numpy as np

from fastmemo._arrays import Array, as_numeric, as_real, split_mask

Axis: TypeAlias = int | tuple[int, ...] | None
DType: TypeAlias = np.dtype[Any]

MAX_ENTRIES = 10**11
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_LARGEST_SINGLE = float(np.finfo(SINGLE).max)


def as_exponents(value: Any, name: str) -> tuple[Array, Array | None]:
    """Return an array of numbers, and its mask. Complex, half and extended floats stay so."""
    array, mask = split_mask(value, name)
    require_size(array.size, name)
    return array if array.dtype.char in "egFDG" else as_numeric(array, name), mask


def require_size(size: int, name: str) -> None:
    """Refuse more entries than the limit, which a broadcast view can pass at no cost."""
    if size > MAX_ENTRIES:
        raise ValueError(f"{name} has {size:,} entries, and the limit is {MAX_ENTRIES:,}")


def result_type(*operands: Any) -> DType:
    """Return the dtype of a result: NumPy's promotion, with float64 for integers."""
    dtype = np.result_type(*operands)
    return dtype if dtype.kind in "fc" else DOUBLE


def kernel_type(dtype: DType) -> DType | None:
    """Return the dtype that kernels compute a result in, or None if SciPy must compute it."""
    return DOUBLE if dtype.char == "d" else SINGLE if dtype.char in "ef" else None


def as_beta(beta: Any, dtype: DType) -> float | None:
    """Check beta. None stands for 1, for which the kernels are compiled without a product."""
    beta = as_real(beta, "beta")
    if abs(beta) > _LARGEST_SINGLE and dtype.char in "efF":
        raise ValueError(f"beta must fit in float32 for {dtype} input, and {beta:g} does not")
    return None if beta == 1 else beta


def as_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """Return ``axis`` as a tuple of distinct axes, counted from 0."""
    if axis is None:
        return tuple(range(ndim))
    axes = []
    for item in axis if isinstance(axis, tuple) else (axis,):
        try:
            number = operator.index(item)
        except TypeError:
            number = None
        if number is None or isinstance(item, bool):
            raise TypeError(f"axis must be None, an integer or a tuple of integers, not {axis!r}")
        if not -ndim <= number < ndim:
            raise np.exceptions.AxisError(number, ndim)
        axes.append(number % ndim)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis must not name an axis twice, as {axis} does")
    return tuple(axes)


def worst_score(beta: float | None) -> float:
    """Return the score that has probability 0."""
    return math.inf if beta is not None and beta < 0 else -math.inf
