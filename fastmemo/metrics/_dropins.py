"""What several of the drop-ins for scikit-learn share."""

import warnings
from typing import Any

import numpy as np

from fastmemo._arrays import Array, RareInputError, split_mask


def warn_undefined(message: str, stacklevel: int = 4) -> None:
    """Warn the caller of a drop-in, in the category that their filters know."""
    from sklearn.exceptions import UndefinedMetricWarning

    warnings.warn(message, UndefinedMetricWarning, stacklevel=stacklevel)


def has_columns(value: Any) -> bool:
    """Tell whether there are several entries to a sample, without converting a long list."""
    shape: Any = (
        np.shape(value[:1]) if isinstance(value, (list, tuple)) else getattr(value, "shape", ())
    )
    return len(shape) > 1 and shape[1] != 1


def as_table(value: Any, name: str) -> Array:
    """Return a dense matrix of numbers, with at least two columns. Other forms are rare."""
    if hasattr(value, "tocsr"):
        raise RareInputError(f"{name} is sparse")
    table, mask = split_mask(value, name)
    if mask is not None:
        raise ValueError(f"{name} has masked entries; drop or fill them first")
    if table.ndim != 2 or table.shape[1] < 2 or not len(table) or table.dtype.kind not in "biuf":
        raise RareInputError(f"{name} is no matrix of numbers")
    return table


def as_indicators(value: Any, name: str) -> Array:
    """Return the boolean matrix of multilabel input."""
    table = as_table(value, name)
    ones = table == 1
    if np.count_nonzero(ones) + np.count_nonzero(table == 0) < table.size:
        raise RareInputError(f"{name} holds more than 0 and 1")
    return ones
