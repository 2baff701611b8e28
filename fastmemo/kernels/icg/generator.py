"""Random numbers: four SFC64 generators per replica, side by side in one vector.

SFC64 is Chris Doty-Humphrey's generator, as in ``numpy.random.SFC64``. Its step is invertible and
its state holds a counter, so streams that start differently at one count cannot meet within 2**64
draws. Every distribution here gives the same bits on any processor: none calls a maths library,
or depends on fused multiply-add.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

LANES = 4
GENERATOR_WORDS = 3 * LANES + 1
CERTAIN = np.uint64(2**64 - 1)

_WARM_UP_DRAWS = 12
_GOLDEN = 0x9E3779B97F4A7C15
_LN2 = 0.6931471805599453
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
_MANTISSA = 2**52 - 1


@kernel(inline=True)
def load_generator(words: NDArray[np.uint64]) -> Any:
    a, b = simd.load(words, 0, LANES), simd.load(words, LANES, LANES)
    return a, b, simd.load(words, 2 * LANES, LANES), simd.splat(words[3 * LANES], LANES)


@kernel(inline=True)
def store_generator(words: NDArray[np.uint64], generator: Any) -> None:
    a, b, c, counter = generator
    simd.store(words, 0, a)
    simd.store(words, LANES, b)
    simd.store(words, 2 * LANES, c)
    words[3 * LANES] = counter[0]


@kernel(inline=True)
def draw(generator: Any) -> tuple[simd.Vector, Any]:
    """Return 256 random bits, and the generator after them."""
    a, b, c, counter = generator
    bits = a + b + counter
    return bits, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + bits, counter + 1)


@kernel
def seed_generators(key: NDArray[Any], replicas: NDArray[np.int64], out: Any) -> None:
    """Start each replica's generator from a three-word key and the replica's number."""
    for row in range(len(replicas)):
        for word in range(3):
            for lane in range(LANES):
                # SplitMix64 is a bijection, so no two lanes of any replicas start alike.
                z = key[word] + np.uint64(replicas[row] * LANES + lane) * np.uint64(_GOLDEN)
                z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                out[row, word * LANES + lane] = z ^ (z >> np.uint64(31))
        out[row, -1] = 1
        generator = load_generator(out[row])
        for _ in range(_WARM_UP_DRAWS):
            generator = draw(generator)[1]
        store_generator(out[row], generator)


@kernel(inline=True)
def flip_coins(generator: Any, chance: np.uint64) -> tuple[simd.Vector, Any]:
    """Return 256 bits, each set with probability ``chance / 2**64``.

    A coin is settled by the first draw in which its bit is set. That is draw j with probability
    2**-j, and the coin then shows the chance's j-th binary digit. About nine draws settle them all.
    """
    unsettled = simd.splat(CERTAIN, LANES)
    if chance == CERTAIN:
        return unsettled, generator
    heads = ~unsettled
    digits = np.int64(chance)
    while simd.any_lane(unsettled != 0):
        bits, generator = draw(generator)
        heads |= unsettled & bits & (digits >> 63)
        unsettled &= ~bits
        digits <<= 1
    return heads, generator


@kernel(inline=True)
def draw_below(generator: Any, bound: np.uint32, unfair: np.uint32) -> tuple[simd.Vector, Any]:
    """Return eight integers, exactly uniform below ``bound``, given ``2**32 % bound``.

    This is Lemire's multiply-and-reject method. If any lane is rejected, all are drawn again.
    """
    while True:
        bits, generator = draw(generator)
        low = simd.reinterpret((bits & 0xFFFFFFFF) * bound, np.uint32)
        high = simd.reinterpret((bits >> 32) * bound, np.uint32)
        if not simd.any_lane(simd.shuffle(low, high, (0, 2, 8, 10, 4, 6, 12, 14)) < unfair):
            return simd.shuffle(low, high, (1, 3, 9, 11, 5, 7, 13, 15)), generator


@kernel(inline=True)
def draw_uniform(generator: Any) -> tuple[simd.Vector, Any]:
    """Return four floats between 0 and 1, neither included."""
    bits, generator = draw(generator)
    return simd.reinterpret((bits >> 12) | _ONE_BITS, np.float64) - (1 - 2.0**-53), generator


@kernel(inline=True)
def draw_logarithms(generator: Any) -> tuple[simd.Vector, Any]:
    """Return the logarithms of four uniform numbers."""
    uniform, generator = draw_uniform(generator)
    return _log(uniform), generator


@kernel(inline=True)
def failure_scale(chance: float) -> simd.Vector:
    """Return ``1 / log(1 - chance)``.

    Times one of `draw_logarithms`, and rounded down, it counts the failures before a success.
    """
    rounded = simd.splat(1 - chance, LANES)
    # The quotient undoes the rounding of 1 - chance.
    return (1 - rounded) / (chance * _log(rounded))


@kernel(inline=True)
def _log(x: simd.Vector) -> simd.Vector:
    """The logarithm of positive, normal floats, from ``log m = 2 atanh((m - 1) / (m + 1))``."""
    shifted = simd.reinterpret(x, np.int64) - _SQRT_HALF_BITS
    exponent = simd.convert(simd.convert(shifted >> 52, np.int32), np.float64)
    mantissa = simd.reinterpret((shifted & _MANTISSA) + _SQRT_HALF_BITS, np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = simd.splat(2 / 19, LANES)
    for power in range(17, 0, -2):
        series = series * square + 2 / power
    return exponent * _LN2 + ratio * series
