"""Stable ranking. NumPy's vectorised sort does the sorting, on words that hold score and position.

A *key* is an unsigned integer that is smaller for a better score, and equal only for an equal one.
"""

from typing import Any

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.special.runs import Array

_SIGN = np.uint64(1 << 63)
_ONE = np.uint64(1)
_GLANCE = 64
"""So many scores are compared with the heap's worst at once, in a loop that vectorises."""

_SHORT_RUN = 24
"""Runs up to this long are sorted by insertion."""


@kernel(inline=True)
def _key(score: Any, descending: bool) -> Any:
    if isinstance(score, (np.float32, np.float64)):
        bits = simd.reinterpret(np.float64(score) + 0.0, np.uint64)  # Adding 0 turns -0 into 0.
        key = ~bits if bits & _SIGN else bits | _SIGN
    elif isinstance(score, np.uint64):
        key = score
    else:
        key = np.uint64(score) ^ _SIGN
    return ~key if descending else key


@kernel
def sort_keys(scores: Array, descending: bool, keys: Array) -> None:
    """Write the key of each entry of a matrix of scores."""
    for row in range(len(scores)):
        for i in range(scores.shape[1]):
            keys[row, i] = _key(scores[row, i], descending)


@kernel(inline=True)
def _position_mask(length: int) -> Any:
    return ~np.uint64(0) >> simd.leading_zeros(np.uint64(length - 1) | _ONE)


@kernel
def pack_words(keys: Array, words: Array) -> bool:
    """Write words that hold each entry's position in its row, under as much of its key as fits.

    A row whose keys only fall is written backwards. Return whether every row is then sorted.
    """
    length, is_sorted = keys.shape[1], True
    mask = _position_mask(length)
    for row in range(len(keys)):
        differing, falls = _ONE, 0
        for i in range(length - 1):
            differing |= keys[row, i] ^ keys[row, i + 1]
            falls += keys[row, i + 1] < keys[row, i]
        shared = simd.leading_zeros(differing)
        for i in range(length):
            words[row, i] = (keys[row, i] << shared) & ~mask | np.uint64(i)
        if falls == length - 1:
            for i in range(length // 2):
                words[row, i], words[row, ~i] = words[row, ~i], words[row, i]
        is_sorted &= falls in (0, length - 1)
    return is_sorted


@kernel(allocates=True)
def unpack_words(keys: Array, words: Array) -> list[tuple[int, int, int]]:
    """Turn sorted words into positions, and order those whose words held too little of the key.

    Return (row, start, stop) for the runs that are still out of order, being too long to mend here.
    """
    length = keys.shape[1]
    mask = _position_mask(length)
    unsorted = [(0, 0, 0)][:0]
    for row in range(len(keys)):
        start, previous = 0, words[row, 0]
        for i in range(length + 1):
            word = words[row, i] if i < length else ~previous
            if word ^ previous > mask:
                if i - start > 1 and not _mend(keys, words, row, start, i):
                    unsorted.append((row, start, i))
                start, previous = i, word
            if i < length:
                words[row, i] = word & mask
    return unsorted


@kernel(inline=True)
def _mend(keys: Array, positions: Array, row: int, start: int, stop: int) -> bool:
    """Sort a run of positions by key, unless it is long. Return whether it is now sorted."""
    for i in range(start + 1, stop):
        position, place = positions[row, i], i
        while place > start and keys[row, positions[row, place - 1]] > keys[row, position]:
            if stop - start > _SHORT_RUN:
                return False
            positions[row, place] = positions[row, place - 1]
            place -= 1
        positions[row, place] = position
    return True


@kernel
def select_few(scores: Array, descending: bool, keys: Array, positions: Array) -> None:
    """Write the keys and positions of each row's best entries, best first, by way of a heap."""
    top = keys.shape[1]
    for row in range(len(scores)):
        heap, places = keys[row], positions[row]
        heap[:], places[:] = ~np.uint64(0), scores.shape[1]
        for i in range(top):
            _replace_worst(heap, places, top, _key(scores[row, i], descending), i)
        for start in range(top, scores.shape[1], _GLANCE):
            glance, worst = scores[row, start : start + _GLANCE], scores[row, places[0]]
            is_promising = False
            for i in range(len(glance)):
                is_promising |= glance[i] > worst if descending else glance[i] < worst
            for i in range(len(glance) if is_promising else 0):
                if glance[i] > worst if descending else glance[i] < worst:
                    _replace_worst(heap, places, top, _key(glance[i], descending), start + i)
                    worst = scores[row, places[0]]
        for size in range(top - 1, 0, -1):
            key, place = heap[size], places[size]
            heap[size], places[size] = heap[0], places[0]
            _replace_worst(heap, places, size, key, place)


@kernel(inline=True)
def _replace_worst(heap: Array, places: Array, size: int, key: Any, place: int) -> None:
    hole = 0
    while 2 * hole + 1 < size:
        child, sibling = 2 * hole + 1, min(2 * hole + 2, size - 1)
        child += _is_worse(heap[sibling], places[sibling], heap[child], places[child])
        if not _is_worse(heap[child], places[child], key, place):
            break
        heap[hole], places[hole] = heap[child], places[child]
        hole = child
    heap[hole], places[hole] = key, place


@kernel(inline=True)
def _is_worse(key: Any, place: int, other_key: Any, other_place: int) -> bool:
    return (key > other_key) | ((key == other_key) & (place > other_place))


@kernel
def select_by_cutoff(keys: Array, best: Array, positions: Array) -> None:
    """Write, in their own order, the keys and positions of each row's best entries.

    On entry ``best`` holds those keys in any order, except that the worst is last.
    """
    top = best.shape[1]
    for row in range(len(keys)):
        cutoff, ties = best[row, top - 1], 0
        for i in range(top):
            ties += best[row, i] == cutoff
        count = at = np.uintp(0)
        while count < top:
            key = keys[row, at]
            best[row, count], positions[row, count] = key, at
            count += np.uintp((key < cutoff) | ((key == cutoff) & (ties > 0)))
            ties -= key == cutoff
            at += np.uintp(1)


@kernel
def take_rows(values: Array, positions: Array, out: Array) -> None:
    """`numpy.take_along_axis` on the rows of a matrix, several times as fast."""
    for row in range(len(out)):
        for i in range(out.shape[1]):
            out[row, i] = values[row, np.uintp(positions[row, i])]
