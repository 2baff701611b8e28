"""A histogram of scores that suits any scale, to find where the best threshold can lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

BIN_COUNT = 8192
_SIDE = BIN_COUNT // 2
_DROPPED_BITS = 45  # of a float64, which leaves 128 bins to each power of two
_BLOCK = 32


@kernel(inline=True)
def _log_bin(distance: Any) -> Any:
    return simd.reinterpret(abs(distance), np.int64) >> _DROPPED_BITS


@kernel
def assign_bins(scores: NDArray[Any], centre: float, reach: float, bins: NDArray[Any]) -> None:
    """Write each score's bin, from 0 for the highest scores to ``BIN_COUNT - 1`` for the lowest.

    Bins widen in proportion to their distance from ``centre``. The outermost start at ``reach``.
    """
    innermost = _log_bin(reach) - (_SIDE - 1)
    for i in range(len(scores)):
        offset = np.float64(scores[i]) - centre
        outward = min(max(_log_bin(offset) - innermost, 0), _SIDE - 1)
        bins[i] = _SIDE - 1 - outward if offset > 0 else _SIDE + outward


@kernel
def find_in_bins(bins: NDArray[Any], first: int, last: int, indices: NDArray[Any]) -> int:
    """Write the indices of the samples in bins ``first`` to ``last``, and return their number."""
    found = 0
    whole = len(bins) - len(bins) % _BLOCK
    for start in range(0, whole, _BLOCK):
        block = simd.load(bins, start, _BLOCK)
        hits = simd.lane_bits((block >= first) & (block <= last))
        while hits:
            indices[np.uintp(found)] = start + np.intp(simd.trailing_zeros(hits))
            found += 1
            hits &= hits - np.uint64(1)
    for i in range(whole, len(bins)):
        if first <= bins[i] <= last:
            indices[found] = i
            found += 1
    return found
