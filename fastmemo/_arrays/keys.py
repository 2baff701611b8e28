"""Keys that sort samples into groups: identifiers, text, categories, numbers or dates."""

from typing import Any

import numpy as np

from fastmemo._arrays.containers import Array, split_mask
from fastmemo._arrays.labels import as_labels, missing_label, number_integers, sort_classes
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
        return number_integers(codes)
    if kind not in ("CategoricalDtype", "Enum"):
        index_of = {key: index for index, key in enumerate(sort_classes(names))}
        codes, names = np.array([index_of[key] for key in names]).take(codes), list(index_of)
    return read_only(codes.astype(np.intp, copy=False)), np.fromiter(names, object, len(names))
