"""Drawing a block: when its live moves fall, and what they propose.

A *dense* block is a fixed number of moves, with one coin each for whether it is live. A *sparse*
block serves while most particles are jammed together. It is a fixed number of live moves,
with geometric waits between them, and a pick of a particle that stays jammed is not live.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.generator import (
    LANES,
    draw,
    draw_below,
    draw_logarithms,
    failure_scale,
    flip_coins,
)
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.search import first_reaching

BLOCK_MOVES = 1024

_CLOCK_WORDS = BLOCK_MOVES // 64
_COINS = 64 * LANES
_PICKS = 2 * LANES
_BYTES = 8 * LANES
_EVEN = np.uint64(2**63)
_LOWEST_BITS = 0x0101010101010101  # of each byte

# A load waits for a recent store that is a multiple of 4 KiB away. In this order, no loop has one.
BLOCK = np.dtype([
    # An entry for each live move:
    ("slots", np.uint32, BLOCK_MOVES),  # the particle picked, counted from 1
    ("directions", np.int8, BLOCK_MOVES),
    ("offsets", np.int64, BLOCK_MOVES),  # how many of the block's moves come before it
    ("codes", np.uint16, BLOCK_MOVES),  # `moves.prepare_moves` works out these three.
    ("aheads", np.uint32, BLOCK_MOVES),
    ("gaps", np.int32, BLOCK_MOVES),
    # The *trace*. Entry k holds the width after k live moves, and the energy up to a constant.
    ("widths", np.int32, BLOCK_MOVES + 1),
    ("energies", np.int32, BLOCK_MOVES + 1),
    ("coins", np.uint64, _CLOCK_WORDS + 1),  # a dense block's live moves, in place of offsets
    ("ranks", np.int64, _CLOCK_WORDS + 1),  # the live moves before each word of coins
    # A cold block's random numbers, for each event:
    ("waits", np.float64, BLOCK_MOVES // 4),  # the logarithm of a uniform number
    ("kinds", np.float64, BLOCK_MOVES // 4),  # a uniform number
    ("picks", np.uint64, BLOCK_MOVES // 4),  # random bits
    ("permits", np.int8, BLOCK_MOVES),  # Bit 1 + c lets a live move change the energy by c.
    ("live", np.int64),  # the number of live moves,
    ("length", np.int64),  # and of all moves
    ("dense", np.bool_),
], align=True)  # fmt: skip
Block = Any
"""For annotations: a record of type `BLOCK`."""


@kernel(inline=True)
def choose_window(rules: Rules, row: NDArray[np.int32]) -> tuple[int, int]:
    """Return the range of particles that the next block picks from. A dense block has them all.

    A jam loses at most one particle per live move from an end, so those that are deeper in it than
    the block is long stay where they are. A line's jams are at its walls. A ring's is about its
    middle particle, and the range then runs on past the last particle to the first.
    """
    particles = len(row) - 2
    limit, margin = rules.sparse_share * particles, rules.sparse_moves
    # Unless a jam reaches this deep, the window is too wide.
    depth = np.int64(particles - limit) // 2
    # The jams' particles have `left` and `right` empty sites before them.
    if rules.ring is None:
        left, right, inner, outer = 0, rules.sites - particles, depth, particles - 1 - depth
    else:
        inner = outer = particles // 2 + depth // 2
        left = right = row[particles // 2 + 1] - particles // 2
    if row[inner + 1] - inner > left and (rules.ring is not None or row[outer + 1] - outer < right):
        return 0, particles
    low = max(_first_after_holes(row, left + 1) - margin, 0)
    high = _first_after_holes(row, right) + margin
    if rules.ring is None:
        high = max(min(high, particles), low + 1)  # On a full lattice, the two jams are one.
    else:
        high += particles
    return (low, high) if high - low <= limit else (0, particles)


@kernel(inline=True)
def _first_after_holes(row: NDArray[np.int32], holes: int) -> int:
    """Return the first particle that has at least so many empty sites before it."""
    return first_reaching(row, 1, len(row) - 1, holes - 1, 1) - 1


@kernel(glue=True)
def draw_block(
    generator: Any, rules: Rules, particles: int, low: int, high: int, block: Block
) -> Any:
    """Fill ``block`` for a window, and return the generator after that."""
    block.dense = high - low == particles
    if block.dense:
        generator = _draw_coins(generator, rules.live, block.coins, block.ranks)
        live, block.length = block.ranks[_CLOCK_WORDS], BLOCK_MOVES
    else:
        live, chance = rules.sparse_moves, rules.live * 2.0**-64 * ((high - low) / particles)
        generator, block.length = _draw_waits(generator, chance, live, block.offsets)
    block.live = live
    generator = _draw_picks(generator, low, high, particles, live, block.slots)
    generator = _draw_directions(generator, rules.forward, live, block.directions)
    if rules.thermal:
        generator = _draw_permits(generator, rules.accept, live, block.permits)
    return generator


@kernel(inline=True)
def live_before(block: Block, offset: int, fewest: int, most: int) -> int:
    """Count the live moves among the block's first ``offset``, given bounds on the answer."""
    if block.dense:
        word = np.uint64(offset >> 6)
        earlier = block.coins[word] & np.uint64((1 << (offset & 63)) - 1)
        return block.ranks[word] + np.int64(simd.popcount(earlier))
    if offset == block.length:
        return most
    while fewest < most and block.offsets[fewest] < offset:
        fewest += 1
    return fewest


@kernel(inline=True)
def list_offsets(block: Block, first: int, stop: int) -> None:
    """Fill in the offsets of a dense block's live moves ``first:stop``, from its coins."""
    for word in range(_CLOCK_WORDS):
        coins, live = block.coins[word], block.ranks[word]
        if first - 64 < live < stop:
            while coins:
                block.offsets[np.uint64(live)] = 64 * word + np.int64(simd.trailing_zeros(coins))
                coins &= coins - np.uint64(1)
                live += 1


@kernel(inline=True)
def _draw_coins(generator: Any, chance: np.uint64, coins: Any, ranks: Any) -> Any:
    for word in range(0, _CLOCK_WORDS, LANES):
        heads, generator = flip_coins(generator, chance)
        simd.store(coins, word, heads)
    coins[_CLOCK_WORDS] = ranks[0] = 0
    for word in range(_CLOCK_WORDS):
        ranks[word + 1] = ranks[word] + np.int64(simd.popcount(coins[word]))
    return generator


@kernel(inline=True)
def _draw_waits(generator: Any, chance: float, live: int, offsets: Any) -> tuple[Any, int]:
    """Return the generator, and the number of moves up to the last live one."""
    scale, length = failure_scale(chance), 0
    for first in range(0, live, LANES):
        logarithms, generator = draw_logarithms(generator)
        failures = simd.convert(logarithms * scale, np.int64)
        for lane in range(LANES):
            length += failures[lane] + 1
            offsets[first + lane] = length - 1
    return generator, offsets[live - 1] + 1


@kernel(inline=True)
def _draw_picks(generator: Any, low: int, high: int, particles: int, live: int, slots: Any) -> Any:
    bound = np.uint32(high - low)
    unfair = np.uint32(2**32 % bound)
    for first in range(0, live, _PICKS):
        picks, generator = draw_below(generator, bound, unfair)
        picks += low
        if high > particles:  # A ring's window may run on past the last particle.
            picks = simd.minimum(picks, picks - particles)
        simd.store(slots, first, picks + 1)
    return generator


@kernel(inline=True)
def _draw_directions(generator: Any, chance: np.uint64, live: int, directions: Any) -> Any:
    for first in range(0, live, _COINS):
        bits, generator = draw(generator) if chance == _EVEN else flip_coins(generator, chance)
        for bit in range(8):
            forward = simd.reinterpret(bits >> bit & _LOWEST_BITS, np.int8)
            simd.store(directions, first + _BYTES * bit, forward + forward - 1)
    return generator


@kernel(glue=True)
def _draw_permits(generator: Any, chances: Any, live: int, permits: Any) -> Any:
    """Toss for every change of energy that a move might make. Only one of them will count."""
    for first in range(0, live, _COINS):
        falls, generator = flip_coins(generator, chances[0])
        stays, generator = flip_coins(generator, chances[1])
        rises, generator = flip_coins(generator, chances[2])
        for bit in range(8):
            allowed = falls >> bit & _LOWEST_BITS | (stays >> bit & _LOWEST_BITS) << 1
            allowed |= (rises >> bit & _LOWEST_BITS) << 2
            simd.store(permits, first + _BYTES * bit, simd.reinterpret(allowed, np.int8))
    return generator
