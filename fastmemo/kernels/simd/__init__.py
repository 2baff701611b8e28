"""Portable SIMD vectors for kernels, for the loops that LLVM does not vectorise by itself.

A vector is a fixed number of lanes of one numeric type. LLVM maps it onto the processor's
registers, several of them if it is wide. Vectors take Python's arithmetic, bitwise and comparison
operators, and ``v[lane]``. A scalar operand is cast to the vector's type and repeated. Lane counts
must be compile-time constants. Integer lanes wrap on overflow.
"""

from fastmemo.kernels.simd.arithmetic import (
    absolute,
    any_lane,
    convert,
    fma,
    lane_bits,
    lane_max,
    lane_min,
    lane_sum,
    leading_zeros,
    maximum,
    minimum,
    multiply_add,
    popcount,
    reinterpret,
    sqrt,
    trailing_zeros,
    where,
)
from fastmemo.kernels.simd.memory import (
    lanes,
    load,
    load_padded,
    load_partial,
    shuffle,
    splat,
    stack_array,
    store,
    store_partial,
)
from fastmemo.kernels.simd.vector import Vector, VectorType

__all__ = [
    "Vector",
    "VectorType",
    "absolute",
    "any_lane",
    "convert",
    "fma",
    "lane_bits",
    "lane_max",
    "lane_min",
    "lane_sum",
    "lanes",
    "leading_zeros",
    "load",
    "load_padded",
    "load_partial",
    "maximum",
    "minimum",
    "multiply_add",
    "popcount",
    "reinterpret",
    "shuffle",
    "splat",
    "sqrt",
    "stack_array",
    "store",
    "store_partial",
    "trailing_zeros",
    "where",
]
