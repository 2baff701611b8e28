"""Arrays of real numbers, from whatever holds them."""

from collections.abc import Sized
from typing import Any

import numpy as np

from fastmemo._arrays.containers import Array, from_objects, split_mask


def as_numeric(value: Any, name: str, *, masked_as_nan: bool = False) -> Array:
    """Return an aligned, native array of booleans, integers, float32 or float64.

    The shape and, where possible, the dtype and the memory are those of ``value``. Missing
    entries (None, ``pandas.NA``, nulls) become NaN. Masked ones are refused, unless
    ``masked_as_nan``.
    """
    array, missing = split_mask(value, name)
    if missing is not None and not masked_as_nan:
        raise ValueError(f"{name} has masked entries; drop or fill them first")
    if array.dtype.kind == "O":
        array, missing = from_objects(array, missing, name)
    dtype = array.dtype
    if dtype.char not in "?bBhHiIlLqQfd":  # Numba has no floats of other sizes, such as bfloat16.
        if dtype.char != "g" and not np.can_cast(dtype, np.float32):
            found = "text" if dtype.kind in "SUT" else dtype
            raise TypeError(f"{name} must hold real numbers, not {found}")
        array = array.astype(np.float64 if dtype.char == "g" else np.float32)
    elif not (dtype.isnative and array.flags.aligned):
        array = array.astype(dtype.newbyteorder("="))
    return array if missing is None else np.where(missing, np.nan, array)


def read_only(array: Array) -> Array:
    """Return a C-ordered, read-only view, copying only if the order demands it.

    Numba compiles a kernel anew for each mix of writable and read-only arguments. This makes all
    input one kind, and one that no kernel can modify.
    """
    view = np.asarray(array, order="C").view()
    view.setflags(write=False)
    return view


def as_vector(array: Array, name: str) -> Array:
    """Return a 1-D array, or a single column, as a `read_only` vector."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return read_only(array)


def as_floats(value: Any, name: str, *, masked_as_nan: bool = False) -> Array:
    """Return `as_numeric` in float64."""
    return as_numeric(value, name, masked_as_nan=masked_as_nan).astype(np.float64, copy=False)


def as_weights(value: Any, name: str, length: int) -> Array:
    """Return ``length`` finite, non-negative float64 weights as a `read_only` vector."""
    weights = as_vector(as_floats(value, name), name)
    if len(weights) != length:
        raise ValueError(f"{name} has {len(weights):,} entries for {length:,} samples")
    if length and not (weights.min() >= 0 and weights.max() < np.inf):
        require_finite(weights, name)
        first = np.argmax(weights < 0)
        raise ValueError(f"{name} must not be negative, but {name}[{first}] is {weights[first]}")
    return weights


def require_finite(array: Array, name: str) -> None:
    """Raise ValueError naming the first NaN or infinity, if there is one."""
    finite = np.isfinite(array)
    if not finite.all():
        first = np.unravel_index(np.argmin(finite), array.shape)
        found = "NaN or missing" if np.isnan(array[first]) else array[first]
        position = ", ".join(map(str, first))
        raise ValueError(f"{name} must be finite, but {name}[{position}] is {found}")


def require_same_length(**arrays: Sized) -> None:
    """Raise ValueError unless the named arrays are equally long."""
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = " and ".join(f"{name} has {len(array):,}" for name, array in arrays.items())
        raise ValueError(f"{' and '.join(arrays)} must be equally long, but {lengths} entries")
