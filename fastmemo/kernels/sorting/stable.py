"""A stable sort from an unstable one, by way of *words* that hold a score's key and its position.

A *key* is an unsigned integer that is smaller for a better score, and equal only for an equal one.
A word has room for only the key's leading bits, so `settle` decides what the others do.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

_SIGN = np.uint64(1 << 63)
_ONE = np.uint64(1)
_LONGEST_INSERTION = 48


class _Layout(NamedTuple):
    descending: bool
    best: Any
    unused_bits: Any
    position_mask: Any


@kernel(inline=True)
def sort_key(score: Any, descending: bool) -> Any:
    if isinstance(score, (np.float32, np.float64)):
        bits = simd.reinterpret(np.float64(score) + 0.0, np.uint64)  # Adding 0 turns -0 into 0.
        key = ~bits if bits & _SIGN else bits | _SIGN
    elif isinstance(score, np.uint64):
        key = score
    else:
        key = np.uint64(score) ^ _SIGN
    return ~key if descending else key


@kernel(inline=True)
def _position_mask(length: int) -> Any:
    return ~np.uint64(0) >> simd.leading_zeros(np.uint64(length - 1) | _ONE)


@kernel(inline=True)
def _layout(length: int, descending: bool, bounds: NDArray[np.uint64]) -> _Layout:
    unused_bits = simd.leading_zeros((bounds[1] - bounds[0]) | _ONE)
    return _Layout(descending, bounds[0], unused_bits, _position_mask(length))


@kernel(inline=True)
def _leading_bits(score: Any, layout: _Layout) -> Any:
    depth = sort_key(score, layout.descending) - layout.best
    return depth << layout.unused_bits & ~layout.position_mask


@kernel
def key_range(scores: NDArray[Any], descending: bool, bounds: NDArray[np.uint64]) -> int:
    """Write the least and the greatest key. Return how often a key is below the one before it."""
    least = greatest = sort_key(scores[0], descending)
    falls = 0
    for i in range(len(scores) - 1):
        key = sort_key(scores[np.uintp(i + 1)], descending)
        falls += key < sort_key(scores[np.uintp(i)], descending)
        least, greatest = min(least, key), max(greatest, key)
    bounds[0], bounds[1] = least, greatest
    return falls


@kernel
def copy_sorted(
    scores: NDArray[Any], backwards: bool, order: NDArray[np.uint64], ranked: NDArray[Any]
) -> None:
    """Write the order and the scores of rows that need no sorting."""
    length = scores.shape[1]
    for row in range(len(scores)):
        for i in range(length):
            position = np.uintp(length - 1 - i if backwards else i)
            order[row, i], ranked[row, i] = position, scores[row, position]


@kernel
def pack_words(
    scores: NDArray[Any],
    descending: bool,
    bounds: NDArray[np.uint64],
    words: NDArray[np.uint64],
    start: int,
    stop: int,
) -> None:
    """Write the words of the columns ``start:stop``, given the `key_range` of all scores."""
    layout = _layout(scores.shape[1], descending, bounds)
    for row in range(len(scores)):
        for i in range(np.uintp(start), np.uintp(stop)):
            words[row, i] = _leading_bits(scores[row, i], layout) | i


@kernel
def unpack_words(
    scores: NDArray[Any],
    descending: bool,
    words: NDArray[np.uint64],
    ranked: NDArray[Any],
    start: int,
    stop: int,
) -> bool:
    """Turn the words of the columns ``start:stop`` into positions, and fetch the scores there.

    Return whether any score is better than the one before it.
    """
    mask, unsettled = _position_mask(scores.shape[1]), False
    for row in range(len(scores)):
        # Another thread may be unpacking the word before the first, which leaves its position be.
        before = scores[row, words[row, max(start - 1, 0)] & mask]
        for i in range(np.uintp(start), np.uintp(stop)):
            position = words[row, i] & mask
            score = scores[row, position]
            unsettled |= _is_better(score, before, descending)
            words[row, i], ranked[row, i], before = position, score, score
    return unsettled


@kernel
def settle(
    ranked: NDArray[Any],
    descending: bool,
    bounds: NDArray[np.uint64],
    start: int,
    order: NDArray[np.uint64],
) -> tuple[int, int]:
    """Finish sorting by insertion, from ``start`` in the flattened rows.

    Stop at a run whose words were alike and that is too long for insertion, and return its flat
    start and stop. The run is empty when all is done.
    """
    length = ranked.shape[1]
    layout = _layout(length, descending, bounds)
    for row in range(start // length, len(ranked)):
        scores, positions = ranked[row], order[row]
        for i in range(max(start - row * length, 1), length):
            score, place = scores[np.uintp(i)], i
            if not _is_better(score, scores[np.uintp(i - 1)], descending):
                continue
            position = positions[i]
            while place and _is_better(score, scores[place - 1], descending):
                scores[place], positions[place] = scores[place - 1], positions[place - 1]
                place -= 1
            scores[place], positions[place] = score, position
            if i - place > _LONGEST_INSERTION:
                alike, stop = _leading_bits(score, layout), i
                while place and _leading_bits(scores[place - 1], layout) == alike:
                    place -= 1
                while stop < length and _leading_bits(scores[stop], layout) == alike:
                    stop += 1
                return row * length + place, row * length + stop
    return 0, 0


@kernel(inline=True)
def _is_better(score: Any, other: Any, descending: bool) -> bool:
    return score > other if descending else score < other
