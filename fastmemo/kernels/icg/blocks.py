"""Drawing a block: when its live moves fall, and what they propose.

A *dense* block is a fixed number of moves, with one coin each for whether it is live. A *sparse*
block serves while most particles are jammed together. It is a fixed number of live moves,
with geometric waits between them, and a pick of a particle that stays jammed is not live.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.generator import (
    LANES,
    draw,
    draw_below,
    draw_failures,
    failure_scale,
    flip_coins,
    load_generator,
    store_generator,
)
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.search import first_reaching

BLOCK_MOVES = 1024

_CLOCK_WORDS = BLOCK_MOVES // 64
_COINS = 64 * LANES
_PICKS = 2 * LANES
_BYTES = 8 * LANES
_EVEN_CHANCE = np.uint64(2**63)


class Block(NamedTuple):
    """Room for one block. The first five arrays have an entry per live move."""

    slots: NDArray[np.uint32]  # the particle picked, counted from 1
    directions: NDArray[np.int8]
    permits: NDArray[np.int8]  # bit 1 + c allows the move if it changes the energy by c
    codes: NDArray[np.uint16]  # the two before, and the walls beside the particle, in one number
    offsets: NDArray[np.int64]  # how many of the block's moves come before it
    coins: NDArray[np.uint64]  # a dense block's live moves, a bit each, in place of offsets
    ranks: NDArray[np.int64]  # the live moves before each word of coins
    widths: NDArray[np.int32]  # the trace: entry k holds what the first k live moves lead to
    energies: NDArray[np.int32]


def new_block() -> Block:
    """Allocate a block. Its permits allow every move until others are drawn."""
    return Block(
        np.empty(BLOCK_MOVES, np.uint32),
        np.empty(BLOCK_MOVES, np.int8),
        np.full(BLOCK_MOVES, 0b111, np.int8),
        np.empty(BLOCK_MOVES, np.uint16),
        np.empty(BLOCK_MOVES, np.int64),
        np.empty(_CLOCK_WORDS + 1, np.uint64),
        np.empty(_CLOCK_WORDS + 1, np.int64),
        np.empty(BLOCK_MOVES + 1, np.int32),
        np.empty(BLOCK_MOVES + 1, np.int32),
    )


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
    depth = int(particles - limit) // 2
    if rules.ring is not None:
        holes = _holes_before(row, particles // 2)
        if _holes_before(row, particles // 2 + depth // 2) > holes:
            return 0, particles
        low = max(_first_after_holes(row, holes + 1) - margin, 0)
        high = particles + _first_after_holes(row, holes) + margin
    else:
        holes = rules.sites - particles
        if _holes_before(row, depth) > 0 and _holes_before(row, particles - 1 - depth) < holes:
            return 0, particles
        low = max(_first_after_holes(row, 1) - margin, 0)
        high = min(_first_after_holes(row, holes) + margin, particles)
        high = max(high, low + 1)  # On a full lattice, the two jams are one.
    return (low, high) if high - low <= limit else (0, particles)


@kernel(inline=True)
def _holes_before(row: NDArray[np.int32], particle: int) -> int:
    return row[particle + 1] - particle


@kernel(inline=True)
def _first_after_holes(row: NDArray[np.int32], holes: int) -> int:
    """Return the first particle that has at least so many empty sites before it."""
    return first_reaching(row, 1, len(row) - 1, holes - 1, 1) - 1


@kernel(inline=True)
def draw_block(
    rules: Rules, words: NDArray[np.uint64], particles: int, low: int, high: int, block: Block
) -> tuple[int, int]:
    """Fill ``block`` for a window, and move the generator on. Count its live moves, and all."""
    generator = load_generator(words)
    if high - low < particles:
        generator = _draw_waits(generator, rules, (high - low) / particles, block.offsets)
        live, length = rules.sparse_moves, block.offsets[rules.sparse_moves - 1] + 1
    else:
        generator = _draw_coins(generator, rules, block.coins, block.ranks)
        live, length = block.ranks[_CLOCK_WORDS], BLOCK_MOVES
    generator = _draw_picks(generator, low, high, live, block.slots)
    if rules.ring is not None and high > particles:
        for move in range(np.uint64(live)):
            block.slots[move] -= particles * (block.slots[move] > particles)
    generator = _draw_directions(generator, rules, live, block.directions)
    if rules.thermal:
        generator = _draw_permits(generator, rules, live, block.permits)
    store_generator(words, generator)
    return live, length


@kernel(inline=True)
def live_before(rules: Rules, block: Block, sparse: bool, offset: int) -> int:
    """Count the live moves among the block's first ``offset``."""
    if sparse and offset == 0:  # the usual case, worth sparing the search
        return 0
    if sparse:
        return first_reaching(block.offsets, 0, rules.sparse_moves, offset, 0)
    word = np.uint64(offset >> 6)
    earlier = block.coins[word] & np.uint64((1 << (offset & 63)) - 1)
    return block.ranks[word] + np.int64(simd.popcount(earlier))


@kernel(inline=True)
def list_offsets(block: Block) -> None:
    """Fill in a dense block's offsets from its coins."""
    for word in range(_CLOCK_WORDS):
        coins = block.coins[word]
        for live in range(np.uint64(block.ranks[word]), np.uint64(block.ranks[word + 1])):
            block.offsets[live] = 64 * word + np.int64(simd.trailing_zeros(coins))
            coins &= coins - np.uint64(1)


@kernel(inline=True)
def _draw_coins(generator: Any, rules: Rules, coins: Any, ranks: Any) -> Any:
    for word in range(0, _CLOCK_WORDS, LANES):
        heads, generator = flip_coins(generator, rules.live)
        simd.store(coins, word, heads)
    coins[_CLOCK_WORDS] = ranks[0] = 0
    for word in range(_CLOCK_WORDS):
        ranks[word + 1] = ranks[word] + np.int64(simd.popcount(coins[word]))
    return generator


@kernel(inline=True)
def _draw_waits(generator: Any, rules: Rules, share: float, offsets: Any) -> Any:
    scale = failure_scale(rules.live * 2.0**-64 * share)
    offset = -1
    for first in range(0, rules.sparse_moves, LANES):
        failures, generator = draw_failures(generator, scale)
        for lane in range(LANES):
            offset += int(failures[lane]) + 1
            offsets[first + lane] = offset
    return generator


@kernel(inline=True)
def _draw_picks(generator: Any, low: int, high: int, live: int, slots: Any) -> Any:
    bound = np.uint32(high - low)
    unfair = np.uint32(2**32 % bound)
    for first in range(0, live, _PICKS):
        picks, generator = draw_below(generator, bound, unfair)
        simd.store(slots, first, picks + (low + 1))
    return generator


@kernel(inline=True)
def _draw_directions(generator: Any, rules: Rules, live: int, directions: NDArray[np.int8]) -> Any:
    for first in range(0, live, _COINS):
        if rules.forward == _EVEN_CHANCE:
            bits, generator = draw(generator)
        else:
            bits, generator = flip_coins(generator, rules.forward)
        for bit in range(8):
            forward = simd.reinterpret(_bit_of_each_byte(bits, bit), np.int8)
            simd.store(directions, first + _BYTES * bit, forward + forward - 1)
    return generator


@kernel(inline=True)
def _draw_permits(generator: Any, rules: Rules, live: int, permits: NDArray[np.int8]) -> Any:
    """Toss for every change of energy that a move might make. Only one of them will count."""
    for first in range(0, live, _COINS):
        falls, generator = flip_coins(generator, rules.accept[0])
        stays, generator = flip_coins(generator, rules.accept[1])
        rises, generator = flip_coins(generator, rules.accept[2])
        for bit in range(8):
            allowed = _bit_of_each_byte(falls, bit) | _bit_of_each_byte(stays, bit) << 1
            allowed |= _bit_of_each_byte(rises, bit) << 2
            simd.store(permits, first + _BYTES * bit, simd.reinterpret(allowed, np.int8))
    return generator


@kernel(inline=True)
def _bit_of_each_byte(bits: simd.Vector, bit: int) -> simd.Vector:
    return (bits >> bit) & 0x0101010101010101
