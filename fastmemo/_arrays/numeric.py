"""Arrays of real numbers, from whatever holds them."""

import numbers
import sys
from collections.abc import Sized
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def split_mask(value: Any, name: str) -> tuple[Array, Array | None]:
    """Return ``value`` as a plain array of any dtype, and its mask if it hides any entry."""
    if type(value) is np.ndarray:
        return value, None
    if hasattr(value, "tocsr"):
        raise TypeError(f"{name} must be dense, not a sparse matrix")
    try:
        # No masked array exists until numpy.ma, which is slow to import, has been imported.
        if "numpy.ma" in sys.modules and _holds_mask(value):
            masked = np.ma.asarray(value)
            mask = np.asarray(masked.mask)
            return np.asarray(masked.data), mask if mask.any() else None
        return np.asarray(value), None
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None


def _holds_mask(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, value)))
    return isinstance(value, np.ma.MaskedArray)


def as_numeric(value: Any, name: str, *, masked_as_nan: bool = False) -> Array:
    """Return an aligned, native array of booleans, integers, float32 or float64.

    The shape and, where possible, the dtype and the memory are those of ``value``. Missing
    entries (None, ``pandas.NA``, nulls) become NaN. Masked ones are refused, unless
    ``masked_as_nan``.
    """
    array, mask = split_mask(value, name)
    if array.dtype.kind == "O":
        array = _from_objects(array, name)
    if array.dtype.kind not in "biuf":
        found = "text" if array.dtype.kind in "SUT" else array.dtype
        raise TypeError(f"{name} must hold real numbers, not {found}")
    if array.dtype.char in "eg":  # Numba has neither half nor extended precision.
        array = array.astype(np.float32 if array.dtype.char == "e" else np.float64)
    elif not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    if mask is None:
        return array
    if not masked_as_nan:
        raise ValueError(f"{name} has masked entries; drop or fill them first")
    return np.where(mask, np.nan, array)


def _from_objects(array: Array, name: str) -> Array:
    """Convert Python objects, letting NumPy pick the dtype so that integers stay exact."""
    items = array.ravel().tolist()
    kinds = set(map(type, items))
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType")}
    for kind in kinds - missing:
        if not issubclass(kind, (numbers.Real, Decimal, np.bool_)):
            raise TypeError(f"{name} must hold real numbers, not {kind.__name__}")
    if missing:
        items = [np.nan if type(item) in missing else item for item in items]
    converted = np.array(items).reshape(array.shape)
    try:
        return converted.astype(np.float64) if converted.dtype.kind == "O" else converted
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64") from None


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
