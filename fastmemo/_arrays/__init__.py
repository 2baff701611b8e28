"""The one place where what users pass becomes what kernels read."""

from fastmemo._arrays.clock import Clock
from fastmemo._arrays.containers import Array, require_aligned, split_mask
from fastmemo._arrays.limits import require_memory
from fastmemo._arrays.numeric import (
    as_floats,
    as_numeric,
    as_vector,
    as_weights,
    read_only,
    require_finite,
    require_same_length,
)
from fastmemo._arrays.peers import RareInputError, drop_in
from fastmemo._arrays.scalars import as_choice, as_count, as_flag, as_real, as_rng
from fastmemo._arrays.times import Times, as_times

__all__ = [
    "Array",
    "Clock",
    "RareInputError",
    "Times",
    "as_choice",
    "as_count",
    "as_flag",
    "as_floats",
    "as_numeric",
    "as_real",
    "as_rng",
    "as_times",
    "as_vector",
    "as_weights",
    "drop_in",
    "read_only",
    "require_aligned",
    "require_finite",
    "require_memory",
    "require_same_length",
    "split_mask",
]
