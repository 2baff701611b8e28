"""A classifier's scores, and thresholds for them. No conversion here makes or breaks a tie."""

import math
from typing import Any

import numpy as np

from fastmemo._arrays.containers import Array, exact_items, split_mask
from fastmemo._arrays.numeric import as_numeric, as_vector, read_only

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def as_ordered(value: Any, name: str) -> Array:
    """Return `as_numeric` of values whose order matters. Ordered categories give their ranks."""
    dtype: Any = getattr(value, "dtype", None)
    kind = type(dtype).__name__
    if kind == "Enum":  # Polars
        return as_numeric(value.to_physical(), name)
    if kind == "CategoricalDtype" and dtype.ordered and not _are_rising_numbers(dtype.categories):
        ranks = np.asarray(getattr(value, "cat", value).codes)
        return np.where(ranks < 0, np.nan, ranks) if ranks.min(initial=0) < 0 else ranks
    numbers = as_numeric(value, name)
    may_round = not kind.startswith("Float") and getattr(dtype, "char", "O") in "Og"
    if may_round and numbers.dtype.kind == "f" and numbers.size:
        holds_objects = getattr(dtype, "kind", "") == "O" or isinstance(value, np.ndarray)
        if (holds_objects or np.abs(numbers).max() >= 2**53) and not np.isnan(numbers).any():
            _require_no_new_ties(exact_items(value), numbers, name)
    return numbers


def _are_rising_numbers(categories: Any) -> bool:
    return categories.dtype.kind in "iuf" and categories.is_monotonic_increasing


def _require_no_new_ties(given: Array, converted: Array, name: str) -> None:
    if len(set(given.flat)) > len(np.unique(converted)):
        raise ValueError(
            f"{name} holds distinct scores that no 64-bit type tells apart; pass their ranks"
        )


def as_scores(value: Any, name: str) -> tuple[Array, np.dtype[Any]]:
    """Return a vector of at least 32 bits an entry, and the dtype it came in. It may hold NaN."""
    is_plain = type(value) is np.ndarray and value.ndim == 1 and value.dtype in _FLOATS
    if is_plain and value.flags.aligned:
        return read_only(value), value.dtype
    scores = as_ordered(value, name)
    if scores.ndim == 2 and scores.shape[1] == 2:
        raise ValueError(
            f"{name} must be one-dimensional, but has shape {scores.shape}; "
            "pass the positive class's column, such as predict_proba(X)[:, 1]"
        )
    scores, dtype = as_vector(scores, name), scores.dtype
    if dtype.char == "f" and split_mask(value, name)[0].dtype.char == "e":
        dtype = np.dtype(np.float16)
    if scores.itemsize < 4:  # NumPy's vectorised sort starts at 32 bits.
        scores = read_only(scores.astype(np.int32))
    return scores, dtype


def require_no_nan(array: Array, name: str) -> None:
    """Raise ValueError naming the first NaN, if there is one."""
    if math.isnan(array.item(first := array.argmax())):
        raise ValueError(f"{name}[{first}] is NaN or missing")


def as_thresholds(value: Any, name: str, dtype: np.dtype[Any]) -> Array:
    """Return a new vector of one or more thresholds for scores of ``dtype``.

    Python's numbers take the precision of float scores, as they do in ``scores >= 0.7``.
    """
    thresholds = np.array(as_numeric(value, name), ndmin=1)
    if thresholds.ndim > 1:
        thresholds = as_vector(thresholds, name).copy()
    if not len(thresholds):
        raise ValueError(f"{name} is empty")
    require_no_nan(thresholds, name)
    if dtype == thresholds.dtype or dtype.kind != "f":
        return thresholds
    if {int, float}.issuperset(map(type, value if isinstance(value, (list, tuple)) else [value])):
        with np.errstate(over="ignore"):
            return thresholds.astype(dtype)
    return thresholds


def as_threshold(value: Any, name: str, dtype: np.dtype[Any]) -> Array:
    """Return `as_thresholds` of a single number."""
    thresholds = as_thresholds(value, name, dtype)
    if len(thresholds) > 1:
        raise ValueError(f"{name} must be one number, not {len(thresholds):,}")
    return thresholds


def reaches(scores: Array, threshold: Array) -> Array:
    """Return the mask of the scores at or above a threshold, given as a vector of one."""
    bound, reachable = comparable(threshold, scores.dtype)
    return scores >= bound if reachable else np.zeros(len(scores), bool)


def comparable(thresholds: Array, dtype: np.dtype[Any]) -> tuple[Array, Array | bool]:
    """Return the least values of ``dtype`` that reach the thresholds, and whether any does."""
    if thresholds.dtype == dtype:
        return thresholds, True
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            bounds = thresholds.astype(dtype)
            return np.nextafter(bounds, np.inf, out=bounds, where=bounds < thresholds), True
    # NumPy would compare in float64, which rounds large integers.
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    wanted = thresholds.tolist()
    least = [math.ceil(min(max(threshold, lowest), highest)) for threshold in wanted]
    return np.array(least, dtype), np.array([threshold <= highest for threshold in wanted])
