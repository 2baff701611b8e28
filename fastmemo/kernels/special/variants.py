"""Choices that an argument's type makes at compile time, so one source serves several kernels.

They count no references, so a kernel that allocates must not pass them arrays.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def if_given(typing: Any, argument: Any, value: Any, otherwise: Any) -> Any:
    """``otherwise`` if ``argument`` is None, and else ``value``. Their types may differ."""
    chosen = 2 if argument == types.none else 1
    operands = (argument, value, otherwise)
    return operands[chosen](*operands), lambda context, builder, signature, values: values[chosen]


@intrinsic
def frozen(typing: Any, array: Any) -> Any:
    """The array, typed as read-only, so that a kernel for such input need not be compiled again."""
    return array.copy(readonly=True)(array), lambda context, builder, signature, values: values[0]
