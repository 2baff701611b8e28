"""How each score of one class stands among those of the other, once they are sorted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.sharing import Board, share

_BLOCK = 8


@kernel
def count_below(low: NDArray[Any], high: NDArray[Any], counts: NDArray[Any]) -> None:
    """Write how many of ``low`` lie below each of ``high``. Both are ascending.

    This merge takes ``high`` a block at a time, and so mispredicts one branch a block.
    """
    i = 0
    for j in range(0, len(high), _BLOCK):
        top = high[np.uintp(min(j + _BLOCK, len(high)) - 1)]
        block, below = simd.load_padded(high, j, len(high), top, _BLOCK), simd.splat(i, _BLOCK)
        while i < len(low) and low[np.uintp(i)] < top:
            below += simd.convert(block > low[np.uintp(i)], np.int64)
            i += 1
        simd.store_partial(counts, j, len(high), below)


@kernel
def count_net_pairs(board: Board, negatives: NDArray[Any], positives: NDArray[Any]) -> int:
    """Return the pairs in which the positive scores higher, less those in which it scores lower."""
    counts = simd.stack_array(2, np.int64)
    share(board, 2, _count_one_way, (negatives, positives, counts))
    return counts[0] - counts[1]


@kernel(inner=True)
def _count_one_way(way: int, negatives: Any, positives: Any, counts: NDArray[Any]) -> None:
    low, high = (positives, negatives) if way else (negatives, positives)
    counts[way] = _count_ordered_pairs(low, high)


@kernel(inline=True)
def _count_ordered_pairs(low: NDArray[Any], high: NDArray[Any]) -> int:
    """Count the pairs with ``low[i] < high[j]`` in two ascending arrays.

    This is a merge of blocks. Two blocks are compared all against all, and the one that ends
    lower is done with: it lies wholly below the rest of the other array.
    """
    i = j = pairs = 0
    in_blocks = simd.splat(0, _BLOCK)
    while i + _BLOCK <= len(low) and j + _BLOCK <= len(high):
        block = simd.load(high, j, _BLOCK)
        for k in range(_BLOCK):
            in_blocks += simd.convert(block > low[np.uintp(i + k)], np.int64)
        low_is_done = low[np.uintp(i + _BLOCK - 1)] < high[np.uintp(j + _BLOCK - 1)]
        step = _BLOCK * low_is_done
        pairs += step * (len(high) - j - _BLOCK)
        i += step
        j += _BLOCK - step
    while i < len(low) and j < len(high):
        if low[i] < high[j]:
            pairs += len(high) - j
            i += 1
        else:
            j += 1
    return pairs + simd.lane_sum(in_blocks)


@kernel
def sum_precisions(negatives: NDArray[Any], positives: NDArray[Any]) -> float:
    """Return the sum of the precisions at each positive's score. Both classes are ascending."""
    below = simd.stack_array(1024, np.int64)
    total, passed, tp, previous = 0.0, 0, len(positives), positives[0]
    for start in range(0, len(positives), len(below)):
        block = positives[start : start + len(below)]
        count_below(negatives[passed:], block, below)
        for j in range(len(block)):
            tp = tp if block[j] == previous else len(positives) - start - j
            total += tp / (tp + len(negatives) - passed - below[j])
            previous = block[j]
        passed += below[len(block) - 1]
    return total


@kernel
def place_samples(
    order: NDArray[Any], ranked: NDArray[Any], negatives: int, placements: NDArray[Any]
) -> None:
    """Write the share of each sample's pairs with the other class that are ordered rightly.

    The samples are numbered with the negatives first. ``order`` lists them by falling score, and
    ``ranked`` has those scores. A tie counts half.
    """
    start = tp = 0
    while start < len(order):
        stop, tp_above = start, tp
        while stop < len(order) and ranked[np.uintp(stop)] == ranked[np.uintp(start)]:
            tp += order[np.uintp(stop)] >= negatives
            stop += 1
        of_negative = (tp_above + tp) / (2 * (len(order) - negatives))
        of_positive = (2 * negatives - (start - tp_above) - (stop - tp)) / (2 * negatives)
        for rank in range(start, stop):
            sample = order[np.uintp(rank)]
            placements[np.uintp(sample)] = of_positive if sample >= negatives else of_negative
        start = stop
