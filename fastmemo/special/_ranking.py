"""Ranking scores, with their log-probabilities."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import (
    Array,
    as_count,
    as_real,
    read_only,
    require_memory,
)
from fastmemo._arrays.scores import as_ordered
from fastmemo._threads import spans, thread_map
from fastmemo._threads.sorting import sort_stably
from fastmemo.kernels.sorting.selection import select_by_cutoff, select_few, sort_keys, take_rows
from fastmemo.special._arguments import as_axes
from fastmemo.special._softmax import log_softmax

MAX_LENGTH = 2**32

_BLOCK_ENTRIES = 2**16
_PIECE_ENTRIES = 2**22
"""The most of one row that a task takes, where the work can be divided."""

_HEAP_SHARE = 64
"""A heap beats partitioning if it keeps at most one entry in this many."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The result of `rank_scores`. It unpacks as ``order, log_prob``.

    Attributes
    ----------
    order
        The positions of the scores along the axis, best first.
    log_prob
        The `log_softmax` of each of those scores, among all scores on the axis.
    """

    order: Array
    log_prob: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.order, self.log_prob))


def rank_scores(
    scores: ArrayLike, *, axis: int | None = -1, beta: float = 1.0, top: int | None = None
) -> Ranking:
    """Rank scores by their Boltzmann factor ``exp(beta score)``, best first.

    The order comes from the scores themselves, because rounding makes softmax, and even
    log-softmax, tie scores that differ. Equal scores keep their order.

    Parameters
    ----------
    scores
        Real numbers, infinities or ordered categories. NaN and masked entries are refused.
    axis
        The axis to rank along, or None to rank the flattened scores.
    beta
        The inverse temperature. If it is negative, the lowest score is best.
    top
        Return only this many, which saves sorting the rest.

    Returns
    -------
    Ranking
        The ``order`` of the scores, and the ``log_prob`` of each in that order.

    Examples
    --------
    >>> order, log_prob = rank_scores([1.4, 1.5, 1.6, 170])
    >>> order, log_prob.round(1)
    (array([3, 2, 1, 0]), array([  -0. , -168.4, -168.5, -168.6]))
    >>> rank_scores([7, 7, 1, 7, 7], top=4).order
    array([0, 1, 3, 4])
    """
    values = as_ordered(scores, "scores")
    if axis is None:
        values, axis = values.ravel(), 0
    if isinstance(axis, tuple):
        raise TypeError(f"axis must be an integer or None, not {axis!r}")
    if values.ndim == 0:
        raise ValueError("scores must be an array, not a single number")
    (axis,) = as_axes(axis, values.ndim)
    beta, length = as_real(beta, "beta"), values.shape[axis]
    if length > MAX_LENGTH:
        raise ValueError(f"scores has {length:,} entries to rank, and the limit is {MAX_LENGTH:,}")
    top = length if top is None else min(as_count(top, "top"), length)
    require_memory(values.size * (4 + 12 * top / max(length, 1)), "ranking", "rank fewer scores")

    along_last = values.swapaxes(axis, -1)
    shape = (*along_last.shape[:-1], top)
    rows = along_last.reshape(values.size // max(length, 1), length)
    order = np.empty((len(rows), top), np.intp)
    log_prob = np.empty(order.shape, np.float32 if values.dtype == np.float32 else np.float64)

    def rank(span: slice) -> None:
        block = read_only(rows[span])
        every_log_prob = log_softmax(block, 1, beta=beta)
        # A NaN spoils its whole row. argmin finds such a row, with less overhead than min.
        firsts = every_log_prob[:, 0]
        if math.isnan(firsts[firsts.argmin()]) and np.isnan(block).any():
            position = ", ".join(map(str, np.argwhere(np.isnan(values))[0]))
            raise ValueError(f"scores must not hold NaN, but scores[{position}] is NaN or missing")
        if top:
            _find_order(block, beta >= 0, order[span], log_prob[span])
            _take(every_log_prob, order[span], log_prob[span])

    if values.size > _BLOCK_ENTRIES:
        thread_map(rank, spans(len(rows), max(_BLOCK_ENTRIES // length, 1)))
    elif values.size:
        rank(slice(None))
    return Ranking(
        order.reshape(shape).swapaxes(axis, -1), log_prob.reshape(shape).swapaxes(axis, -1)
    )


def _take(values: Array, order: Array, out: Array) -> None:
    if order.shape[1] <= _BLOCK_ENTRIES:
        take_rows(values, order, out)
    else:  # The block is a single row.
        parts = spans(order.shape[1], _BLOCK_ENTRIES)
        thread_map(lambda part: take_rows(values, order[:, part], out[:, part]), parts)


def _find_order(scores: Array, descending: bool, order: Array, scratch: Array) -> None:
    """Write the positions of the best scores of each row, as many as ``order`` holds.

    ``scratch`` has room for as many scores.
    """
    if scores.dtype.kind != "f" and scores.itemsize < 8:
        scores = read_only(scores.astype(np.int64))
    length, top = scores.shape[1], order.shape[1]
    if top < length and top <= min(max(length // _HEAP_SHARE, 3), 2**12):
        _select_few(scores, descending, order)
    elif top == length:
        sort_stably(scores, descending=descending, order=order, ranked=scratch.view(scores.dtype))
    elif 2 * top > length:
        order[:] = sort_stably(scores, descending=descending)[0][:, :top]
    else:
        keys, positions = np.empty(scores.shape, np.uint64), np.empty_like(order)
        sort_keys(scores, descending, keys)
        best = np.partition(keys, top - 1)[:, :top].copy()
        select_by_cutoff(keys, best, positions)
        take_rows(positions, sort_stably(read_only(best), descending=False)[0], order)


def _select_few(scores: Array, descending: bool, order: Array) -> None:
    def select(span: slice) -> Array:
        positions = np.empty_like(order)
        select_few(scores[:, span], descending, np.empty(order.shape, np.uint64), positions)
        return positions + span.start if span.start else positions

    # Only a block of one row is ever long enough to be cut.
    winners = thread_map(select, spans(scores.shape[1], _PIECE_ENTRIES // 8))
    if len(winners) == 1:
        order[:] = winners[0]
    else:
        finalists = np.concatenate(winners, axis=1)[0]
        _find_order(
            read_only(scores[:, finalists]), descending, order, np.empty(order.shape, scores.dtype)
        )
        order[:] = finalists[order]
