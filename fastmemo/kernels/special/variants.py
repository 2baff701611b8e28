"""A choice that an argument's type makes at compile time, so one source serves several kernels."""

from typing import Any

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic


@intrinsic
def if_given(typing: Any, argument: Any, value: Any, otherwise: Any) -> Any:
    """``otherwise`` if ``argument`` is None, and else ``value``. Their types may differ."""
    operands, chosen = (argument, value, otherwise), 2 if argument == types.none else 1

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return impl_ret_borrowed(context, builder, operands[chosen], values[chosen])

    return operands[chosen](*operands), generate
