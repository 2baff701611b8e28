"""What is read off a finished sweep."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel


@kernel(fastmath={"reassoc"})
def areas_beside_curve(
    fp: NDArray[Any], tp: NDArray[Any], ceiling: float, scale: float
) -> tuple[float, float]:
    """Return ``2 * scale`` times the areas below the curve, and between it and ``ceiling``."""
    below = above = 0.0
    next_fp, next_tp, full_height = fp[1:], tp[1:], 2.0 * ceiling
    for i in range(len(next_fp)):
        width, height = np.float64(next_fp[i] - fp[i]), np.float64(next_tp[i] + tp[i])
        below += _area(width, height, scale)
        above += _area(width, _difference(full_height, height), scale)
    return below, above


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


@kernel
def reverse_into_precision_recall(
    fp: NDArray[Any], tp: NDArray[Any], positives: float, start: int, stop: int
) -> None:
    """Turn levels ``start:stop`` and their mirror images into precision and recall, swapped."""
    for i in range(start, stop):
        near, far = np.uintp(i), np.uintp(len(tp) - 1 - i)
        fp_near, tp_near, fp_far, tp_far = fp[near], tp[near], fp[far], tp[far]
        fp[near], tp[near] = tp_far / (tp_far + fp_far), tp_far / positives
        fp[far], tp[far] = tp_near / (tp_near + fp_near), tp_near / positives
