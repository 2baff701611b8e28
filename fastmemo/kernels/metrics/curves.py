"""What is read off a finished sweep."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel


@kernel(fastmath={"reassoc"})
def area_under_curve(fp: NDArray[Any], tp: NDArray[Any], scale: float) -> float:
    """Return the share of its box that lies below a rising curve. ``scale`` keeps sums in range.

    The area above is summed too, so that a perfect curve gives exactly 1.
    """
    below = above = 0.0
    next_fp, next_tp, full_height = fp[1:], tp[1:], 2.0 * tp[-1]
    for i in range(len(next_fp)):
        width, height = np.float64(next_fp[i] - fp[i]), np.float64(next_tp[i] + tp[i])
        below += _area(width, height, scale)
        above += _area(width, _difference(full_height, height), scale)
    return below / (below + above)


# These two are apart so that only the sums above may be reassociated.
@kernel(inline=True)
def _area(width: Any, height: Any, scale: float) -> float:
    return width * (height * scale)


@kernel(inline=True)
def _difference(a: Any, b: Any) -> float:
    return a - b


@kernel
def drop_even_steps(scores: NDArray[Any], fp: NDArray[Any], tp: NDArray[Any]) -> int:
    """Remove, in place, each point between two equal steps. Return how many points are left."""
    if len(scores) < 3:
        return len(scores)
    kept = 1
    fp_here, tp_here = fp[1], tp[1]
    fp_step, tp_step = fp_here - fp[0], tp_here - tp[0]
    for i in range(2, len(scores)):
        ahead, at = np.uintp(i), np.uintp(kept)
        fp_next, tp_next = fp[ahead], tp[ahead]
        scores[at], fp[at], tp[at] = scores[np.uintp(i - 1)], fp_here, tp_here
        kept += (fp_next - fp_here != fp_step) | (tp_next - tp_here != tp_step)
        fp_step, tp_step = fp_next - fp_here, tp_next - tp_here
        fp_here, tp_here = fp_next, tp_next
    scores[kept], fp[kept], tp[kept] = scores[-1], fp_here, tp_here
    return kept + 1
