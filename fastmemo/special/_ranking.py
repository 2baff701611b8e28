"""Ranking scores, with their log-probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_count, as_real, read_only, require_memory
from fastmemo._arrays.scores import as_ordered
from fastmemo._threads import spans, thread_map
from fastmemo._threads.sorting import sort_stably
from fastmemo.kernels.sorting.selection import select_by_cutoff, select_few, sort_keys, take_rows
from fastmemo.kernels.special.ranks import rank_rows
from fastmemo.special._arguments import DOUBLE, SINGLE, as_axes
from fastmemo.special._softmax import log_softmax

if TYPE_CHECKING:
    import pandas

MAX_LENGTH = 2**32

_BLOCK_ENTRIES = 2**16
_PIECE_ENTRIES = 2**19
"""The most of one row that a heap takes in one task."""
_FEW_ENTRIES = 2**11
"""Fewer are ranked by plain means in the time that a heap or a partition takes to set up."""
_SET_UP = 2**15
"""The comparisons that a kernel makes in the time that a sort takes to set up."""
_MOST_INSERTED = 8
"""Rising scores each pass all those kept, so only so many are kept by insertion in bulk."""
_MOST_IN_HEAP = 2**12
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

    def to_frame(self) -> pandas.DataFrame:
        """Return both arrays as columns, with a level of the index for each of their axes.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas

        levels = [range(side) for side in self.order.shape]
        index = pandas.MultiIndex.from_product(levels) if len(levels) > 1 else None
        columns = {"order": self.order.ravel(), "log_prob": self.log_prob.ravel()}
        return pandas.DataFrame(columns, index)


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
        values, axis = values.ravel(), -1
    elif type(axis) is not int or not -values.ndim <= axis < values.ndim:
        _check_axis(axis, values.ndim)
    along_last = values.swapaxes(axis, -1)
    length = along_last.shape[-1]
    if length > MAX_LENGTH:
        raise ValueError(f"scores has {length:,} entries to rank, and the limit is {MAX_LENGTH:,}")
    beta = beta if type(beta) is float and beta == 1.0 else as_real(beta, "beta")
    top = length if top is None else min(as_count(top, "top"), length)
    if is_large := values.size > _BLOCK_ENTRIES:
        require_memory(values.size * (4 + 12 * top / length), "ranking", "rank fewer scores")

    order = np.empty((*along_last.shape[:-1], top), np.intp)
    log_prob = np.empty(order.shape, SINGLE if values.dtype == SINGLE else DOUBLE)
    if is_large:
        rows, orders, log_probs = _as_rows(along_last, order, log_prob)
        blocks = spans(len(rows), max(_BLOCK_ENTRIES // length, 1))
        is_ranked = all(thread_map(lambda i: _rank(rows[i], beta, orders[i], log_probs[i]), blocks))
    else:
        is_ranked = not values.size or _rank(along_last, beta, order, log_prob)
    if not is_ranked:
        position = ", ".join(map(str, np.argwhere(np.isnan(values))[0]))
        raise ValueError(f"scores must not hold NaN, but scores[{position}] is NaN or missing")
    return Ranking(order.swapaxes(axis, -1), log_prob.swapaxes(axis, -1))


def _check_axis(axis: int, ndim: int) -> None:
    if isinstance(axis, tuple):
        raise TypeError(f"axis must be an integer or None, not {axis!r}")
    if ndim == 0:
        raise ValueError("scores must be an array, not a single number")
    as_axes(axis, ndim)


def _as_rows(*arrays: Array) -> list[Array]:
    count = arrays[0].size // arrays[0].shape[-1]
    return [array.reshape(count, array.shape[-1]) for array in arrays]


def _rank(scores: Array, beta: float, order: Array, log_prob: Array) -> bool:
    """Write as many of each row's best as ``order`` holds. Return False if there is a NaN."""
    scores = np.ascontiguousarray(scores, None if scores.itemsize >= 4 else np.int32)
    size, length, top, descending = scores.size, scores.shape[-1], order.shape[-1], beta >= 0
    # What counting and inserting cost beyond a sort, in comparisons.
    may_insert = size < _FEW_ENTRIES or length // _HEAP_SHARE < top <= _MOST_INSERTED
    counting = size * (length - 16)
    inserting = 12 * top * order.size - 10 * size if may_insert else math.inf
    if min(counting, inserting) < _SET_UP:
        every = log_softmax(scores, -1, beta=beta).ravel()
        results = order.ravel(), log_prob.ravel()
        counts = counting < inserting
        return rank_rows(scores.ravel(), length, descending, counts, every, *results)

    is_sorted_whole = 2 * top > length or size < _FEW_ENTRIES
    if is_sorted_whole and _has_nan(scores):
        return False
    scores = read_only(scores)
    if is_sorted_whole:
        if top == length and log_prob.dtype == scores.dtype:
            sort_stably(scores, descending=descending, order=order, ranked=log_prob)
            log_softmax(log_prob, -1, beta=beta, out=log_prob)
        else:
            whole, ranked = sort_stably(scores, descending=descending)
            order[:], log_prob[:] = whole[..., :top], log_softmax(ranked, -1, beta=beta)[..., :top]
        return True
    scores, order, log_prob = _as_rows(scores, order, log_prob)
    every = log_softmax(scores, 1, beta=beta)
    if _has_nan(every[:, 0]) and _has_nan(scores):  # A NaN spoils its whole row.
        return False
    if top:
        order[:] = _best(scores, descending, top)
        take_rows(every, order, log_prob)
    return True


def _has_nan(array: Array) -> bool:
    return math.isnan(array.item(array.argmin()))  # argmin has less overhead than min.


def _best(scores: Array, descending: bool, top: int) -> Array:
    """Return the positions of the ``top`` best scores of each row, best first."""
    length, shape = scores.shape[1], (len(scores), top)
    if length > _PIECE_ENTRIES and top <= _MOST_IN_HEAP:  # So long a row is alone in its block.
        pieces = spans(length, _PIECE_ENTRIES)
        winners = thread_map(lambda i: _best(scores[:, i], descending, top) + i.start, pieces)
        finalists = np.concatenate(winners, axis=1)[0]
        return finalists[_best(read_only(scores[:, finalists]), descending, top)]
    positions = np.empty(shape, np.intp)
    if top <= min(length // _HEAP_SHARE, _MOST_IN_HEAP):
        select_few(scores, descending, np.empty(shape, np.uint64), positions)
        return positions
    keys = np.empty(scores.shape, np.uint64)
    sort_keys(scores, descending, keys)
    best = np.partition(keys, top - 1)[:, :top].copy()
    select_by_cutoff(keys, best, positions)
    among_best, _ = sort_stably(read_only(best), descending=False)
    take_rows(positions, among_best, among_best)
    return among_best
