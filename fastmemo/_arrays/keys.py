"""Keys that sort samples into groups: identifiers, text, categories, numbers or dates."""

from typing import Any

import numpy as np

from fastmemo._arrays.containers import Array, split_mask
from fastmemo._arrays.labels import as_labels, missing_label, sort_classes
from fastmemo._arrays.numeric import as_vector, read_only

_FLOATS_AND_TIMES = {"f", "M", "m", "Float16", "Float32", "Float64", "Date", "Datetime", "Duration"}


def as_keys(value: Any, name: str) -> tuple[Array, Array]:
    """Return each sample's index into the keys, and the keys, of which some may be unused.

    Categories keep their own order, and other keys are sorted.
    """
    dtype = value.dtype if hasattr(value, "dtype") else split_mask(value, name)[0].dtype
    kind = type(dtype).__name__  # Polars' types have no other.
    if getattr(dtype, "kind", kind) in _FLOATS_AND_TIMES:
        array, mask = split_mask(value, name)
        array = as_vector(array, name)
        missing = array != array if mask is None else mask
        if missing.any():
            raise missing_label(name, missing.argmax())
        keys, codes = np.unique(array, return_inverse=True)
        return read_only(codes), keys

    codes, names = as_labels(value, name)
    if names is None:
        return _number_integers(codes)
    if kind not in ("CategoricalDtype", "Enum"):
        index_of = {key: index for index, key in enumerate(sort_classes(names))}
        codes, names = np.array([index_of[key] for key in names]).take(codes), list(index_of)
    return read_only(codes.astype(np.intp, copy=False)), np.fromiter(names, object, len(names))


def _number_integers(values: Array) -> tuple[Array, Array]:
    low, high = int(values.min()), int(values.max())
    low = 0 if 0 <= low <= high - low else low  # A few unused keys cost less than a subtraction.
    if high - low > len(values) or high >= 2**63:
        keys, codes = np.unique(values, return_inverse=True)
        return read_only(codes), keys
    codes = values.astype(np.intp, copy=False)
    return read_only(codes - low if low else codes), np.arange(low, high + 1).astype(values.dtype)
