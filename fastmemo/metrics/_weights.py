"""The weights of samples."""

import math
from typing import Any

import numpy as np

from fastmemo._arrays import Array, RareInputError, as_floats, as_vector, as_weights
from fastmemo._threads import team
from fastmemo.kernels.metrics import task_count
from fastmemo.kernels.metrics.checks import weight_range

MAX_WEIGHT = 1e280


def check_weights(sample_weight: Any, length: int) -> tuple[Array | None, bool]:
    """Return the weights, if there are any, and whether some are zero."""
    if sample_weight is None:
        return None, False
    try:
        weights = as_vector(as_floats(sample_weight, "sample_weight"), "sample_weight")
    except TypeError as error:
        raise RareInputError(*error.args) from None
    low = high = 0.0
    if len(weights) == length:
        ends = np.empty((task_count(length), 2), np.int64)
        low, high = weight_range(team(1e-10 * length), weights, ends)
    if low >= 0 and 0 < high <= MAX_WEIGHT:
        return weights, low == 0
    try:
        as_weights(weights, "sample_weight", length)
    except ValueError as error:
        raise (RareInputError if low < 0 else ValueError)(*error.args) from None
    if high == 0:
        raise ValueError("sample_weight must contain at least one non-zero number")
    raise ValueError(f"sample_weight must be at most {MAX_WEIGHT:g}, but reaches {high:g}")


def require_both_weighed(both: Any) -> None:
    """Raise ValueError unless ``both`` classes have some weight."""
    if not both:
        raise ValueError("y_true has only one class with any sample_weight, and two are needed")


def unit_scale(total: float) -> float:
    """Return the power of two that brings a sum of weights near 1, without rounding it."""
    return math.ldexp(1, -max(math.frexp(total)[1], -960))


def effective_size(weights: Array) -> float:
    """Return Kish's count: so many equal weights give a mean that is as precise."""
    return 1 / float(np.square(weights / weights.sum()).sum())
