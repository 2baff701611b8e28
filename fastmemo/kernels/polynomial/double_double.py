"""Numbers with about 32 digits, each held as a pair ``(high, low)`` of floats or of vectors.

Results are not renormalised: ``high`` is what plain arithmetic would give, and ``low`` is its
error. That keeps the chain of dependent operations as short as in plain arithmetic. An array of
pairs has a row for each.
"""

from typing import Any, TypeAlias

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.points import LANES, Floats
from fastmemo.kernels.simd import fma, multiply_add

Pair: TypeAlias = tuple[Any, Any]


@kernel(inline=True)
def exact_sum(a: Any, b: Any) -> Pair:
    """Knuth's two-sum. Given a pair, it renormalises it."""
    high = a + b
    part_of_b = high - a
    return high, (a - (high - part_of_b)) + (b - part_of_b)


@kernel(inline=True)
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, multiply_add(a[1], b[0], multiply_add(a[0], b[1], fma(a[0], b[0], -high)))


@kernel(inline=True)
def multiply_then_add(a: Pair, b: Pair, c: Pair) -> Pair:
    """``a * b + c``. One fused operation finds the errors of the product and of its share."""
    high = a[0] * b[0] + c[0]
    part_of_product = high - c[0]
    error = multiply_add(a[0], b[1], fma(a[0], b[0], -part_of_product))
    return high, (multiply_add(a[1], b[0], error) + (c[0] - (high - part_of_product))) + c[1]


@kernel(inline=True)
def scaled_difference(x: Any, node: float, scale: float) -> Pair:
    """``(x - node) * scale`` exactly, for a power of two: a two-sum that also scales x."""
    shift = -node * scale
    high = fma(x, scale, shift)
    part_of_shift = fma(x, -scale, high)
    return high, fma(x, scale, part_of_shift - high) + (shift - part_of_shift)


@kernel(inline=True)
def add_to(pairs: Floats, k: int, a: Pair) -> None:
    """Add and renormalise, which keeps the low part of a long sum small, and so its errors."""
    high, error = exact_sum(pairs[k, 0], a[0])
    pairs[k, 0], pairs[k, 1] = exact_sum(high, error + a[1] + pairs[k, 1])


@kernel(inline=True)
def add_lanes(vectors: Floats, totals: Floats) -> None:
    """Write the total of the lanes of each pair of vectors."""
    for k in range(len(totals)):
        high = low = 0.0
        for lane in range(LANES):
            high, error = exact_sum(high, vectors[k, 0][lane])
            low += error + vectors[k, 1][lane]
        totals[k, 0], totals[k, 1] = high, low
