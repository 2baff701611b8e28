"""Vectors of numbers with about 32 digits, each held as a pair ``(high, low)`` of floats.

Results are not renormalised: ``high`` is what plain arithmetic would give, and ``low`` is its
error. That keeps the chain of dependent operations as short as in plain arithmetic.
"""

from typing import Any, TypeAlias

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.points import LANES, Floats
from fastmemo.kernels.simd import Vector, fma, load, multiply_add, store, where

Pair: TypeAlias = tuple[Any, Any]

PAIR = 2 * LANES
"""The floats that a pair takes in memory: the high lanes, and then the low ones."""


@kernel(inline=True)
def exact_sum(a: Any, b: Any) -> Pair:
    """Knuth's two-sum. Given a pair, it renormalises it."""
    high = a + b
    part_of_b = high - a
    return high, (a - (high - part_of_b)) + (b - part_of_b)


@kernel(inline=True)
def add(a: Pair, b: Pair) -> Pair:
    high, error = exact_sum(a[0], b[0])
    return high, a[1] + (b[1] + error)


@kernel(inline=True)
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, multiply_add(a[1], b[0], multiply_add(a[0], b[1], fma(a[0], b[0], -high)))


@kernel(inline=True)
def rounded(a: Pair) -> Vector:
    """The nearest floats. An overflow leaves NaN in ``low``, and infinity in ``high``."""
    return where(a[1] == a[1], a[0] + a[1], a[0])


@kernel(inline=True)
def load_pair(pairs: Floats, k: int) -> Pair:
    return load(pairs, k * PAIR, LANES), load(pairs, k * PAIR + LANES, LANES)


@kernel(inline=True)
def store_pair(pairs: Floats, k: int, a: Pair) -> None:
    store(pairs, k * PAIR, a[0])
    store(pairs, k * PAIR + LANES, a[1])
