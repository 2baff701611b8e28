"""Calling a user's function by its address, so that no engine has to be compiled for it."""

import functools
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@functools.lru_cache
def entry_point(function: Any) -> Any:
    """Compile a C function around an ``@njit`` function of an int64 vector.

    It takes the vector's address and length. If the call raises, it sets the entry after the last.
    """

    def entry(data: Any, length: int) -> float:
        try:
            return function(numba.carray(data, length))
        except Exception:
            data[length] = 1
            return 0.0

    return numba.cfunc(types.float64(types.CPointer(types.int64), types.intp))(entry)


@intrinsic
def call(typing: Any, address: Any, data: Any, length: Any) -> Any:
    """The result of the `entry_point` at ``address``, for the vector at the address ``data``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[1], ir.IntType(64).as_pointer())
        prototype = ir.FunctionType(ir.DoubleType(), [pointer.type, values[2].type])
        entry = builder.inttoptr(values[0], prototype.as_pointer())
        return builder.call(entry, [pointer, values[2]])

    return types.float64(address, data, types.intp), generate
