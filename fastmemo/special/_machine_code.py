"""Kernels compiled for types known in advance, which Numba would work out again on every call."""

from functools import cache
from typing import Any

import numba
import numpy as np

from fastmemo.kernels.special.flat import Flat
from fastmemo.kernels.special.staging import Walk, convert_tile, copy_tile
from fastmemo.special._arguments import DType

_compiled: dict[Any, Any] = {}


def compiled(kernel: Any, *arguments: Any) -> Any:
    """Return a kernel for arguments like these. A dtype stands for an array of any layout."""
    if numba.config.DISABLE_JIT:
        return kernel
    key = kernel, *map(_kind, arguments)
    if key not in _compiled:
        types = (Flat(a) if isinstance(a, np.dtype) else numba.typeof(a) for a in arguments)
        _compiled[key] = kernel.compile(tuple(types))
    return _compiled[key]


def _kind(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return tuple(map(type, argument))
    return argument if isinstance(argument, np.dtype) else type(argument)


@cache
def copier(source: DType, target: DType) -> int:
    """Return the address of the kernel that copies tiles between these dtypes."""
    axes = np.ones((1, 2), np.intp)
    nothing = np.empty(0, source), np.empty(0, target), Walk(0, axes, axes), (0,) * 6, True
    kernel: Any = copy_tile if source == target else convert_tile
    kernel(*nothing)  # This compiles it.
    code = kernel.overloads[tuple(map(numba.typeof, nothing))]
    return int(code.library.get_pointer_to_function(code.fndesc.llvm_func_name))
