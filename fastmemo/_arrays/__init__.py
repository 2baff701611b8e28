"""The one place where what users pass becomes what kernels read."""

from fastmemo._arrays.limits import require_memory
from fastmemo._arrays.numeric import (
    Array,
    as_floats,
    as_numeric,
    as_vector,
    as_weights,
    read_only,
    require_finite,
    require_same_length,
    split_mask,
)
from fastmemo._arrays.scalars import as_choice, as_count, as_flag, as_real, as_rng
from fastmemo._arrays.times import as_coordinates

__all__ = [
    "Array",
    "as_choice",
    "as_coordinates",
    "as_count",
    "as_flag",
    "as_floats",
    "as_numeric",
    "as_real",
    "as_rng",
    "as_vector",
    "as_weights",
    "read_only",
    "require_finite",
    "require_memory",
    "require_same_length",
    "split_mask",
]
