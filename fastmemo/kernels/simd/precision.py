"""What code needs in order to be written once for float32 and float64."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fastmemo.kernels.simd.vector import broadcast, call_llvm


@intrinsic
def by_precision(typing: Any, like: Any, single: Any, double: Any) -> Any:
    """``single`` if the scalar, vector or array ``like`` holds float32, and else ``double``."""
    chosen = 1 if getattr(like, "dtype", like) == types.float32 else 2
    operands = (like, single, double)
    return operands[chosen](*operands), lambda context, builder, signature, values: values[chosen]


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """The polynomial in ``x`` with this tuple of coefficients, lowest power first."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        *lower, total = (
            broadcast(context, builder, builder.extract_value(values[1], power), kind, x)
            for power, kind in enumerate(coefficients)
        )
        for term in reversed(lower):
            total = call_llvm(builder, "fmuladd", total.type, [total, values[0], term], total.type)
        return total

    return x(x, coefficients), generate
