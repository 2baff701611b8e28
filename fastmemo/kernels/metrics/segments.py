"""Many small sweeps at once. A *piece* is the scores of one class in one segment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.metrics.pairs import count_below


@kernel
def deal_into_pieces(
    segment: NDArray[Any],
    positive: NDArray[Any],
    scores: NDArray[Any],
    cursors: NDArray[Any],
    pieces: NDArray[Any],
) -> None:
    """Copy each score to ``pieces[cursors[segment, class]]``, and advance that cursor."""
    for i in range(len(scores)):
        cell = np.uintp(segment[i]), np.uintp(positive[i])
        at = cursors[cell]
        pieces[np.uintp(at)], cursors[cell] = scores[i], at + 1


@kernel
def sweep_segments(
    pieces: NDArray[Any],
    starts: NDArray[Any],
    sizes: NDArray[Any],
    prices: tuple[float, float],
    below: NDArray[Any],
    wins: NDArray[Any],
    best: NDArray[Any],
) -> None:
    """Sweep each segment, whose ascending pieces are at its row of ``starts`` and ``sizes``.

    ``wins`` gets the pairs that are ordered rightly, a tie counting half. ``best`` gets the
    (fp, tp) of the highest threshold that maximises ``prices[1] * TPR - prices[0] * FPR``.
    ``below`` is scratch, as long as the longest piece of positives.
    """
    for row in range(len(starts)):
        negatives = pieces[starts[row, 0] : starts[row, 0] + sizes[row, 0]]
        positives = pieces[starts[row, 1] : starts[row, 1] + sizes[row, 1]]
        per_fp, per_tp = prices[0] * len(positives), prices[1] * len(negatives)
        count_below(negatives, positives, below)
        doubled = reached = best_fp = best_tp = 0
        best_gain = 0.0
        for j in range(len(positives)):
            reached = max(reached, below[j])
            while reached < len(negatives) and negatives[np.uintp(reached)] == positives[j]:
                reached += 1
            doubled += below[j] + reached
            fp, tp = len(negatives) - below[j], len(positives) - j
            gain = per_tp * tp - per_fp * fp
            is_best = gain >= best_gain
            best_gain = gain if is_best else best_gain
            best_fp, best_tp = (fp if is_best else best_fp), (tp if is_best else best_tp)
        wins[row] = doubled / 2
        best[row, 0], best[row, 1] = (best_fp, best_tp) if best_gain > 0 else (0, 0)
