"""A histogram of scores that suits any scale, to find where the best threshold can lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

BIN_COUNT = 8192
_SIDE = BIN_COUNT // 2
_DROPPED_BITS = 45  # of a float64, which leaves 128 bins to each power of two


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
