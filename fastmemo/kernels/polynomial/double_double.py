"""Vectors of numbers with about 32 digits, each held as a pair ``(high, low)`` of floats.

Results are not renormalised: ``high`` is what plain arithmetic would give, and ``low`` is its
error. That keeps the chain of dependent operations as short as in plain arithmetic.
"""

from typing import Any, TypeAlias

from fastmemo._jit import kernel
from fastmemo.kernels.polynomial.points import LANES, Floats
from fastmemo.kernels.simd import Vector, fma, load, multiply_add, shuffle, store, where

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
def multiply_then_add(a: Pair, b: Pair, c: Pair) -> Pair:
    """``a * b + c``. One fused operation finds the errors of the product and of its share."""
    high = a[0] * b[0] + c[0]
    part_of_product = high - c[0]
    error = multiply_add(a[0], b[1], fma(a[0], b[0], -part_of_product))
    return high, multiply_add(a[1], b[0], error + ((c[0] - (high - part_of_product)) + c[1]))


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


@kernel(inline=True)
def add_to_pair(pairs: Floats, k: int, a: Pair) -> None:
    """Add and renormalise, which keeps the low part of a long sum small, and so its errors."""
    high, low = add(load_pair(pairs, k), a)
    store_pair(pairs, k, exact_sum(high, low))


@kernel(inline=True)
def pool(parts: Floats, count: int, totals: Floats) -> None:
    """Add up runs of ``count`` pairs, and then their lanes. Every lane gets the total."""
    for k in range(count):
        store_pair(totals, k, load_pair(parts, k))
        for later in range(count + k, len(parts) // PAIR, count):
            add_to_pair(totals, k, load_pair(parts, later))
        total = load_pair(totals, k)
        for _ in range(3):
            highs, lows = _evens_and_odds(total[0]), _evens_and_odds(total[1])
            total = add((highs[0], lows[0]), (highs[1], lows[1]))
        store_pair(totals, k, total)


@kernel(inline=True)
def _evens_and_odds(a: Vector) -> tuple[Vector, Vector]:
    return shuffle(a, a, (0, 2, 4, 6, 0, 2, 4, 6)), shuffle(a, a, (1, 3, 5, 7, 1, 3, 5, 7))
