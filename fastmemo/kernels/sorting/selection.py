"""The best few entries of each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.sorting.stable import sort_key

_GLANCE = 64
"""So many scores are compared with the heap's worst at once, in a loop that vectorises."""


@kernel
def sort_keys(scores: NDArray[Any], descending: bool, keys: NDArray[Any]) -> None:
    """Write the key of each entry of a matrix of scores."""
    for row in range(len(scores)):
        for i in range(scores.shape[1]):
            keys[row, i] = sort_key(scores[row, i], descending)


@kernel
def select_few(
    scores: NDArray[Any], descending: bool, keys: NDArray[Any], positions: NDArray[Any]
) -> None:
    """Write the keys and positions of each row's best entries, best first, by way of a heap."""
    top = keys.shape[1]
    for row in range(len(scores)):
        heap, places = keys[row], positions[row]
        heap[:], places[:] = ~np.uint64(0), scores.shape[1]
        for i in range(top):
            _replace_worst(heap, places, top, sort_key(scores[row, i], descending), i)
        for start in range(top, scores.shape[1], _GLANCE):
            glance, worst = scores[row, start : start + _GLANCE], scores[row, places[0]]
            is_promising = False
            for i in range(len(glance)):
                is_promising |= glance[i] > worst if descending else glance[i] < worst
            for i in range(len(glance) if is_promising else 0):
                if glance[i] > worst if descending else glance[i] < worst:
                    _replace_worst(heap, places, top, sort_key(glance[i], descending), start + i)
                    worst = scores[row, places[0]]
        for size in range(top - 1, 0, -1):
            key, place = heap[size], places[size]
            heap[size], places[size] = heap[0], places[0]
            _replace_worst(heap, places, size, key, place)


@kernel(inline=True)
def _replace_worst(
    heap: NDArray[Any], places: NDArray[Any], size: int, key: Any, place: int
) -> None:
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
def select_by_cutoff(keys: NDArray[Any], best: NDArray[Any], positions: NDArray[Any]) -> None:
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
def take_rows(values: NDArray[Any], positions: NDArray[Any], out: NDArray[Any]) -> None:
    """`numpy.take_along_axis` on the rows of a matrix, several times as fast."""
    for row in range(len(out)):
        for i in range(out.shape[1]):
            out[row, i] = values[row, np.uintp(positions[row, i])]
