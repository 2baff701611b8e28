"""Sweeps of the parallel update, 512 bonds at a time.

Each lane of a chunk has its own SFC64 generator, and how far that moves on never depends on
another replica's lanes. A long lattice draws nothing for a chunk in which no particle can move, so
leaving such chunks out changes no trajectory.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.bitplanes import CHUNK_WORDS, PLANES, Planes
from fastmemo.kernels.icg.generator import draw

REACH = 2
"""The most sites that a particle can travel in a sweep."""

Window = tuple[int, int]
"""The first and the last chunk in which a particle can move. A sweep visits one more each side."""

_DRAWS_AT_A_TIME = 4
_LONE_CHUNK_SIZE = 3 * PLANES * CHUNK_WORDS  # with the empty chunks on either side


class SweepRules(NamedTuple):
    """A game in the parallel engine's terms."""

    sites: int
    words: int
    """The words that a lattice takes, with an empty site to part it from the next."""
    moves: int
    sticky: bool
    glauber: bool
    beta_sign: int
    uphill: np.uint64
    """The chance of accepting a move to a less likely lattice, in units of 2**-64."""


class Strip(NamedTuple):
    """One long lattice or several short ones, and their walls. Bond i lies where site i does."""

    occupied: Planes
    flat: Planes  # the same memory as one row, whose type a stack array shares
    shut_rightward: Planes
    shut_leftward: Planes
    generator: NDArray[np.uint64]  # [a, b, c or counter, lane]


@kernel(inline=True)
def play_sweeps(rules: SweepRules, strip: Strip, window: Window, sweeps: int) -> Window:
    """Play sweeps, and return the window, widened to every chunk that has allowed a move."""
    planes = strip.flat
    if rules.glauber or rules.beta_sign:
        return _play(rules, strip, planes, window, sweeps)
    # With these two as constants, LLVM makes a loop that has no dynamics in it.
    free = SweepRules(rules.sites, rules.words, rules.moves, rules.sticky, False, 0, rules.uphill)
    if len(planes) > _LONE_CHUNK_SIZE:
        return _play(free, strip, planes, window, sweeps)
    # A lone chunk would wait for its own stores. If it is on the stack, it stays in registers.
    lone = simd.stack_array(_LONE_CHUNK_SIZE, np.uint64)
    lone[:] = 0
    for plane in range(PLANES):
        simd.store(lone, _index(lone, plane, 1), _row(planes, plane, 1))
    _play(free, strip, lone, (1, 1), sweeps)
    for plane in range(PLANES):
        simd.store(planes, _index(lone, plane, 1), _row(lone, plane, 1))
    return window


@kernel(inline=True)
def _play(rules: SweepRules, strip: Strip, planes: Planes, window: Window, sweeps: int) -> Window:
    words = strip.generator
    generator = _row(words, 0, 0), _row(words, 1, 0), _row(words, 2, 0), _row(words, 3, 0)
    for _ in range(sweeps):
        chunks = range(max(window[0] - 1, 1), min(window[1] + 1, _last_chunk(planes)) + 1)
        generator, window = _visit(rules, strip, planes, 0, chunks, generator, window)
        generator, window = _visit(rules, strip, planes, 2, chunks, generator, window)
        generator, window = _visit(rules, strip, planes, 1, chunks, generator, window)
        generator, window = _visit(rules, strip, planes, 3, chunks, generator, window)
    for row in range(len(generator)):
        simd.store(words, row * CHUNK_WORDS, generator[row])
    return window


@kernel(inline=True)
def _visit(
    rules: SweepRules,
    strip: Strip,
    planes: Planes,
    plane: int,
    chunks: range,
    generator: Any,
    window: Window,
) -> Any:
    """Update the bonds that start in one plane."""
    last = _last_chunk(planes)
    earlier_swaps = simd.splat(np.uint64(0), CHUNK_WORDS)
    for chunk in chunks:
        left, right = _sites(planes, plane, chunk), _sites(planes, plane + 1, chunk)
        swaps = left ^ right
        if chunk == 1 or chunk >= last - 1:  # The last chunk may hold no bond at all.
            swaps &= ~(left & _row(strip.shut_rightward, plane, chunk))
            swaps &= ~(right & _row(strip.shut_leftward, plane, chunk))
        if last == 1 or simd.any_lane(swaps != 0):
            window = min(window[0], chunk), max(window[1], chunk)
            proposed, generator = draw(generator)
            swaps, generator = _accept(rules, planes, plane, chunk, swaps & proposed, generator)
        _flip(planes, plane, chunk, swaps)
        if plane + 1 < PLANES:
            _flip(planes, plane + 1, chunk, swaps)
        else:
            _flip(planes, 0, chunk, _shift_up(earlier_swaps, swaps))
            earlier_swaps = swaps
    return generator, window


@kernel(inline=True)
def _accept(
    rules: SweepRules, planes: Planes, plane: int, chunk: int, proposed: simd.Vector, generator: Any
) -> Any:
    """Return the proposed moves that the dynamics accept, and the generator after that."""
    level = proposed
    if rules.glauber:
        halves, generator = draw(generator)
        level &= halves
    if rules.beta_sign == 0:
        return level, generator
    before, beyond = _sites(planes, plane - 1, chunk), _sites(planes, plane + 2, chunk)
    sloped = proposed & (before ^ beyond)
    breaks_pair = _sites(planes, plane, chunk) ^ beyond
    downhill = sloped & (breaks_pair if rules.beta_sign > 0 else ~breaks_pair)
    # Glauber refuses a move downhill just as often as it accepts one uphill.
    in_doubt = sloped if rules.glauber else sloped ^ downhill
    heads, generator = _toss(generator, rules.uphill, in_doubt)
    return level & ~sloped | downhill ^ heads, generator


@kernel(inline=True)
def _toss(generator: Any, chance: np.uint64, wanted: simd.Vector) -> Any:
    """As `flip_coins`, for the ``wanted`` bits alone. A lane that is done draws no more."""
    heads, digits = wanted ^ wanted, np.int64(chance)
    while True:  # A first round for nothing costs less than a mispredicted branch.
        busy = wanted != 0
        a, b, c, counter = generator
        for _ in range(_DRAWS_AT_A_TIME):
            bits, generator = draw(generator)
            heads |= wanted & bits & (digits >> 63)
            wanted &= ~bits
            digits <<= 1
        generator = (
            simd.where(busy, generator[0], a),
            simd.where(busy, generator[1], b),
            simd.where(busy, generator[2], c),
            simd.where(busy, generator[3], counter),
        )
        if not simd.any_lane(wanted != 0):
            return heads, generator


@kernel(inline=True)
def _sites(planes: Planes, offset: int, chunk: int) -> simd.Vector:
    """Return a chunk's sites ``4i + offset``, for an offset from -1 to 7."""
    plane = offset % PLANES
    here = _row(planes, plane, chunk)
    if offset < 0:
        return _shift_up(_row(planes, plane, chunk - 1), here)
    if offset >= PLANES:
        above = simd.shuffle(here, _row(planes, plane, chunk + 1), (1, 2, 3, 4, 5, 6, 7, 8))
        return here >> 1 | above << 63
    return here


@kernel(inline=True)
def _shift_up(earlier: simd.Vector, bits: simd.Vector) -> simd.Vector:
    return bits << 1 | simd.shuffle(earlier, bits, (7, 8, 9, 10, 11, 12, 13, 14)) >> 63


@kernel(inline=True)
def _row(planes: Planes, plane: int, chunk: int) -> simd.Vector:
    return simd.load(planes, _index(planes, plane, chunk), CHUNK_WORDS)


@kernel(inline=True)
def _flip(planes: Planes, plane: int, chunk: int, bits: simd.Vector) -> None:
    simd.store(planes, _index(planes, plane, chunk), _row(planes, plane, chunk) ^ bits)


@kernel(inline=True)
def _index(planes: Planes, plane: int, chunk: int) -> int:
    return plane * (planes.size // PLANES) + chunk * CHUNK_WORDS


@kernel(inline=True)
def _last_chunk(planes: Planes) -> int:
    return planes.size // (PLANES * CHUNK_WORDS) - 2
