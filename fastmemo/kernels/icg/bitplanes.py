"""Lattices with one bit a site, for the parallel update.

Site ``s`` is bit ``s // 4`` of plane ``s % 4``, so the two ends of a bond are the same bit of two
planes, or adjacent bits for the last plane and the first. A *word* of each plane covers 256 sites,
and a *chunk* is one vector of words. Short lattices lie end to end in one chunk.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

PLANES = 4
WORD_SITES = 64 * PLANES
CHUNK_WORDS = 8
CHUNK_SITES = CHUNK_WORDS * WORD_SITES

Planes = NDArray[np.uint64]  # [plane, word], with an empty chunk before the sites and one after

_ONE = np.uint64(1)


def new_planes(words: int) -> Planes:
    """Return empty planes with room for so many words, and each chunk in one cache line."""
    length = (-(-words // CHUNK_WORDS) + 2) * CHUNK_WORDS
    memory = np.zeros(PLANES * length + CHUNK_WORDS, np.uint64)
    skip = -memory.ctypes.data // 8 % CHUNK_WORDS
    return memory[skip : skip + PLANES * length].reshape(PLANES, length)


@kernel(inline=True)
def occupy(planes: Planes, site: int) -> None:
    at = np.uint64(site)
    bit = at >> np.uint64(2) & np.uint64(63)
    planes[at & np.uint64(3), at >> np.uint64(8)] |= _ONE << bit


@kernel(inline=True)
def lowest_from(planes: Planes, site: int) -> int:
    """Return the first occupied site, searching up from the word that holds ``site``."""
    word = np.uint64(site >> 8)
    while _is_empty(planes, word):
        word += _ONE
    lowest = WORD_SITES
    for plane in range(PLANES):
        bit = _signed(simd.trailing_zeros(planes[plane, word]))
        lowest = min(lowest, PLANES * bit + plane)
    return WORD_SITES * _signed(word) + lowest


@kernel(inline=True)
def highest_from(planes: Planes, site: int) -> int:
    """Return the first occupied site, searching down from the word that holds ``site``."""
    word = np.uint64(site >> 8)
    while _is_empty(planes, word):
        word -= _ONE
    highest = 0
    for plane in range(PLANES):
        bit = 63 - _signed(simd.leading_zeros(planes[plane, word]))
        highest = max(highest, PLANES * bit + plane)
    return WORD_SITES * _signed(word) + highest


@kernel(inline=True)
def count_pairs(planes: Planes, lowest: int, highest: int) -> int:
    """Return the energy of the lattice whose particles span these sites."""
    pairs = np.uint64(0)
    for word in _words(lowest, highest):
        following = planes[0, word] >> _ONE | planes[0, word + _ONE] << np.uint64(63)
        for plane in range(PLANES - 1, -1, -1):
            pairs += simd.popcount(planes[plane, word] & following)
            following = planes[plane, word]
    return _signed(pairs)


@kernel(inline=True)
def list_sites(planes: Planes, lowest: int, highest: int, origin: int, out: Any) -> None:
    """Write the occupied sites from ``lowest`` to ``highest`` in order, counted from ``origin``."""
    count = np.uint64(0)
    for run in range(lowest >> 6, (highest >> 6) + 1):  # of 64 sites: a quarter of a word
        word, shift = np.uint64(run >> 2), np.uint64(16 * (run & 3))
        sites = np.uint64(0)
        for plane in range(PLANES):
            sites |= _spread(planes[plane, word] >> shift) << np.uint64(plane)
        while sites:
            out[count] = 64 * run - origin + _signed(simd.trailing_zeros(sites))
            sites &= sites - _ONE
            count += _ONE


@kernel(inline=True)
def clear(planes: Planes, lowest: int, highest: int) -> None:
    for plane in range(PLANES):
        for word in _words(lowest, highest):
            planes[plane, word] = 0


@kernel(inline=True)
def _signed(count: Any) -> int:
    return int(np.int64(count))


@kernel(inline=True)
def _words(lowest: int, highest: int) -> range:
    return range(np.uint64(lowest >> 8), np.uint64((highest >> 8) + 1))


@kernel(inline=True)
def _is_empty(planes: Planes, word: Any) -> bool:
    return planes[0, word] | planes[1, word] | planes[2, word] | planes[3, word] == 0


@kernel(inline=True)
def _spread(bits: Any) -> Any:
    """Move each of the lowest 16 bits from place i to place 4i."""
    bits &= np.uint64(0xFFFF)
    bits = (bits | bits << np.uint64(24)) & np.uint64(0x000000FF000000FF)
    bits = (bits | bits << np.uint64(12)) & np.uint64(0x000F000F000F000F)
    bits = (bits | bits << np.uint64(6)) & np.uint64(0x0303030303030303)
    return (bits | bits << np.uint64(3)) & np.uint64(0x1111111111111111)
