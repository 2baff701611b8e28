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
    rates: NDArray[Any],
    around: NDArray[Any],
) -> None:
    """Sweep each segment, whose ascending pieces are at its row of ``starts`` and ``sizes``.

    Its row of ``rates`` gets the AUC, and the TPR and TNR of the highest threshold that maximises
    ``prices[1] * TPR - prices[0] * FPR``. That of ``around`` gets the scores next above and below
    that threshold, or the one that exists twice. A segment that lacks a class is skipped.
    ``below`` is scratch, as long as the longest piece of positives.
    """
    for row in range(len(starts)):
        negatives = pieces[starts[row, 0] : starts[row, 0] + sizes[row, 0]]
        positives = pieces[starts[row, 1] : starts[row, 1] + sizes[row, 1]]
        m, n = len(negatives), len(positives)
        if m == 0 or n == 0:
            continue
        count_below(negatives, positives, below)
        doubled_wins = reached = fn = 0
        best_gain = 0.0
        for j in range(n):
            reached = max(reached, below[j])
            while reached < m and negatives[np.uintp(reached)] == positives[j]:
                reached += 1
            doubled_wins += below[j] + reached
            gain = prices[1] * m * (n - j) - prices[0] * n * (m - below[j])
            fn = j if gain >= best_gain else fn
            best_gain = gain if gain >= best_gain else best_gain
        if best_gain > 0:
            tn, high = below[fn], positives[fn]
            low = negatives[tn - 1] if tn else high
        else:
            tn, fn = m, n
            low = high = positives[-1] if positives[-1] > negatives[-1] else negatives[-1]
        rates[row, 0] = doubled_wins / (2 * m * n)
        rates[row, 1], rates[row, 2] = (n - fn) / n, tn / m
        around[row, 0], around[row, 1] = high, low
