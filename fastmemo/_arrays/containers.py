"""Taking values out of lists, masked arrays, and pandas and Polars objects."""

import datetime
import functools
import numbers
import sys
from decimal import Decimal
from itertools import chain, combinations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_NUMBERS = (numbers.Real, Decimal, np.bool_)
_MAX_DEPTH = 64  # NumPy's limit on dimensions


def split_mask(value: Any, name: str) -> tuple[Array, Array | None]:
    """Return ``value`` as a plain array of any dtype, and its mask if it hides any entry."""
    if type(value) is np.ndarray:
        return value, None
    if type(value).__name__ == "Series" and hasattr(value, "to_numpy"):
        return value.to_numpy(), None  # NumPy takes several microseconds to ask for the same.
    if hasattr(type(value), "tocsr"):
        raise TypeError(f"{name} must be dense, not a sparse matrix")
    if hasattr(type(value), "iter_columns"):  # A Polars frame would turn its dates into numbers.
        for column, dtype in value.schema.items():
            if dtype.is_temporal():
                raise TypeError(f"{name} must hold real numbers, but {column!r} holds {dtype}")
    try:
        # No masked array exists until numpy.ma, which is slow to import, has been imported.
        if "numpy.ma" in sys.modules and _holds_mask(value):
            data, mask = map(np.asarray, _unmasked(value))
            return data, mask if mask.any() else None
        return np.asarray(value), None
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None


def _holds_mask(value: Any) -> bool:
    if not isinstance(value, (list, tuple)):
        return isinstance(value, np.ma.MaskedArray)
    for _ in range(_MAX_DEPTH):
        kinds = set(map(type, value))
        if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            return True
        if not any(issubclass(kind, (list, tuple)) for kind in kinds):
            break
        value = list(chain.from_iterable(row for row in value if isinstance(row, (list, tuple))))
    return False


def _unmasked(value: Any) -> tuple[Any, Any]:
    """Return the data and the mask, nested alike."""
    if value is np.ma.masked:
        return False, True  # Its own data is a float, which would round integers beside it.
    if isinstance(value, np.ma.MaskedArray):
        return value.data, np.ma.getmaskarray(value)
    if not isinstance(value, (list, tuple)):
        return value, np.zeros(np.shape(value), bool)
    pairs = list(map(_unmasked, value))
    return [data for data, _ in pairs], [mask for _, mask in pairs]


def is_missing(item: Any) -> bool:
    """Return whether a Python object stands for no value."""
    if isinstance(item, (float, Decimal, np.generic)):
        return bool(item != item)
    return type(item).__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")


def exact_items(value: Any) -> Array:
    """Return an array of Python objects, in which no integer has been rounded to a float."""
    for method in ("rows", "to_list", "to_pylist"):  # Polars, pandas and Arrow
        if hasattr(type(value), method):
            return np.array(getattr(value, method)(), object)
    return np.array(value, object)


def from_objects(array: Array, mask: Array | None, name: str) -> tuple[Array, Array | None]:
    """Give Python numbers, dates or time spans a dtype, and add the missing ones to the mask.

    Those that are present choose the dtype, so that integers stay exact. Zoned times become UTC.
    """
    items = array.ravel().tolist()
    missing = np.zeros(array.shape, bool) if mask is None else mask.copy()
    kinds = set(map(type, items))
    if mask is not None or not (kinds <= {int, bool} or kinds == {float}):
        missing |= np.fromiter(map(is_missing, items), bool).reshape(array.shape)
        items = array[~missing].tolist()
        kinds = set(map(type, items))

    families = {_family(kind, name) for kind in kinds}
    if len(families) > 1:
        raise TypeError(f"{name} mixes {' with '.join(sorted(families))}")
    present = np.array(items if families <= {"numbers"} else list(map(_numpy_time, items)))
    try:
        present = present.astype(np.float64) if present.dtype.kind == "O" else present
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64") from None
    converted = np.zeros(array.shape, present.dtype)
    converted[~missing] = present
    return converted, missing if missing.any() else None


def _family(kind: type, name: str) -> str:
    if issubclass(kind, (datetime.date, np.datetime64)) or kind.__name__ == "Period":
        return "dates"
    if issubclass(kind, (datetime.timedelta, np.timedelta64)):
        return "time spans"
    if issubclass(kind, _NUMBERS):
        return "numbers"
    raise TypeError(f"{name} must hold real numbers, not {kind.__name__}")


def _numpy_time(item: Any) -> Any:
    item = getattr(item, "start_time", item)  # a pandas period
    if hasattr(item, "to_numpy"):  # pandas, whose nanoseconds Python's types would drop
        return item.to_numpy()
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    is_span = isinstance(item, (datetime.timedelta, np.timedelta64))
    return np.timedelta64(item) if is_span else np.datetime64(item)


@functools.cache
def _has_labels(kind: type) -> bool:
    return hasattr(kind, "iloc")


def require_aligned(**columns: Any) -> None:
    """Refuse pandas objects that pair up one way by their labels, and another by position."""
    indexes = [(name, each.index) for name, each in columns.items() if _has_labels(each.__class__)]
    for (name, index), (other_name, other) in combinations(indexes, 2):
        if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
            continue
        # Indexes of two types can be unequal, and yet match at every position.
        if index.isin(other).all() and other.isin(index).all() and list(index) != list(other):
            raise ValueError(
                f"{name} and {other_name} have the same index labels in different orders; pair "
                f"them by label with {other_name}.loc[{name}.index], or by position with "
                f"{other_name}.to_numpy()"
            )
