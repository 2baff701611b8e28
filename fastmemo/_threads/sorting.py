"""NumPy's vectorised sort, made stable and shared between threads."""

from functools import partial

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import get_num_threads, spans, thread_map
from fastmemo.kernels.sorting.stable import copy_sorted, key_range, pack_words, settle, unpack_words

_THREADED_FROM = 40_000
_LONGEST_PIECE = 2**24  # A longer sort would keep Ctrl-C waiting.
_SPAN = 2**18


def sort_in_place(*arrays: Array) -> None:
    """Sort each array. Long ones are first partitioned into pieces that sort on their own."""
    total = sum(map(len, arrays))
    if total < _THREADED_FROM:
        for array in arrays:
            array.sort()
        return

    # A piece may exceed a thread's share by a little, since partitioning has its cost too.
    longest = min(max(1.3 * total / get_num_threads(), _THREADED_FROM / 2), _LONGEST_PIECE)

    def halve(piece: Array) -> tuple[Array, Array]:
        middle = len(piece) // 2
        piece.partition(middle)
        return piece[:middle], piece[middle:]

    pieces = list(arrays)
    while long := [piece for piece in pieces if len(piece) > longest]:
        pieces = [piece for piece in pieces if len(piece) <= longest]
        pieces += [half for halves in thread_map(halve, long) for half in halves]
    thread_map(lambda piece: piece.sort(), sorted(pieces, key=len, reverse=True))


def sort_stably(
    scores: Array, *, descending: bool, order: Array | None = None, ranked: Array | None = None
) -> tuple[Array, Array]:
    """Return the positions that sort the last axis, ties in their own order, and the sorted scores.

    ``scores`` is C-ordered and `read_only`, not empty and without NaN. ``order`` and ``ranked``
    take the results, if given.
    """
    order = np.empty(scores.shape, np.int64) if order is None else order
    ranked = np.empty(scores.shape, scores.dtype) if ranked is None else ranked
    length = scores.shape[-1]
    rows = scores.reshape(-1, length)
    words, sorted_rows = order.view(np.uint64).reshape(rows.shape), ranked.reshape(rows.shape)
    bounds = np.empty(2, np.uint64)
    falls = key_range(rows.ravel(), descending, bounds)
    if falls in (0, rows.size - 1):  # They come sorted, or exactly backwards.
        copy_sorted(rows, falls > 0, words, sorted_rows)
        return order, ranked

    if length < _THREADED_FROM:
        pack_words(rows, descending, bounds, words, 0, length)
        words.sort()
        unsettled = unpack_words(rows, descending, words, sorted_rows, 0, length)
    else:
        parts = [(part.start, part.stop) for part in spans(length, _SPAN)]
        thread_map(lambda part: pack_words(rows, descending, bounds, words, *part), parts)
        sort_in_place(*words)
        unpack = partial(unpack_words, rows, descending, words, sorted_rows)
        unsettled = any(thread_map(lambda part: unpack(*part), parts))

    start, stop = settle(sorted_rows, descending, bounds, 0, words) if unsettled else (0, 0)
    while stop:  # These scores share their leading bits, so a second round sees more of the rest.
        positions, run = order.ravel()[start:stop], ranked.ravel()[start:stop]
        within, run[:] = sort_stably(read_only(run), descending=descending)
        positions[:] = positions[within]
        start, stop = settle(sorted_rows, descending, bounds, stop, words)
    return order, ranked
