"""Counts, sweeps and resamples by their definitions: a recount for each threshold.

Where a kernel fills arrays that it is given, its twin returns lists.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

Numbers: TypeAlias = Sequence[Any]
Level: TypeAlias = tuple[Any, Any, Any]
"""A score, and the negatives and positives at or above it."""


def tabulate(
    rows: Numbers, columns: Numbers, weights: Numbers | None, shape: tuple[int, int]
) -> list[list[Any]]:
    """Return the count or weight of the samples in each cell."""
    samples = list(zip(rows, columns, weights or [1] * len(rows), strict=True))
    return [
        [sum(weight for *cell, weight in samples if cell == [i, j]) for j in range(shape[1])]
        for i in range(shape[0])
    ]


def weight_range(weights: Numbers) -> tuple[float, float] | None:
    """Return the least and the greatest weight, or None if any is negative or NaN."""
    return (min(weights), max(weights)) if all(weight >= 0 for weight in weights) else None


def classes_of(codes: Numbers) -> list[Any]:
    """Return the codes that occur, sorted."""
    return sorted(set(codes))


def split_by_class(positive: Numbers, scores: Numbers) -> tuple[list[Any], list[Any]]:
    """Return the scores of the negatives and of the positives."""
    pairs = list(zip(positive, scores, strict=True))
    return [score for flag, score in pairs if not flag], [score for flag, score in pairs if flag]


def recount(
    positive: Numbers, scores: Numbers, weights: Numbers | None, threshold: Any
) -> tuple[Any, ...]:
    """Return (tn, fp, fn, tp) for the rule ``score >= threshold``."""
    table = tabulate(positive, [score >= threshold for score in scores], weights, (2, 2))
    return (*table[0], *table[1])


def sweep(positive: Numbers, scores: Numbers, weights: Numbers | None = None) -> list[Level]:
    """Return the level of each distinct score, highest first."""
    distinct = sorted(set(scores), reverse=True)
    return [(score, *recount(positive, scores, weights, score)[1::2]) for score in distinct]


def merge_levels(negatives: Numbers, positives: Numbers) -> list[Level]:
    """Return the sweep of two classes."""
    return sweep([0] * len(negatives) + [1] * len(positives), [*negatives, *positives])


def count_ordered_pairs(low: Numbers, high: Numbers) -> int:
    """Count the pairs with ``low[i] < high[j]``."""
    return sum(a < b for a in low for b in high)


def average_precision(negatives: Numbers, positives: Numbers) -> Fraction:
    """Return the mean of the precisions at each positive's score."""

    def precision(threshold: Any) -> Fraction:
        fp, tp = (sum(score >= threshold for score in each) for each in (negatives, positives))
        return Fraction(tp, tp + fp)

    return sum(map(precision, positives), Fraction(0)) / len(positives)


def placements(negatives: Numbers, positives: Numbers) -> tuple[list[float], list[float]]:
    """Return the row and column means of the matrix of all pairs: 1 if right, a half if tied."""
    matrix = [[((n < p) + (n <= p)) / 2 for p in positives] for n in negatives]
    rows = [sum(row) / len(positives) for row in matrix]
    return rows, [sum(column) / len(negatives) for column in zip(*matrix, strict=True)]


def area_under_curve(fp: Numbers, tp: Numbers) -> Fraction:
    """Return the share of its box that lies below a curve of whole numbers."""
    steps = pairwise(zip(fp, tp, strict=True))
    doubled = sum((x1 - x0) * (y0 + y1) for (x0, y0), (x1, y1) in steps)
    return Fraction(doubled, 2 * (fp[-1] - fp[0]) * tp[-1])


def drop_even_steps(levels: Sequence[Level]) -> list[Level]:
    """Return the levels that do not lie halfway between their neighbours."""

    def is_halfway(i: int) -> bool:
        before, here, after = levels[i - 1 : i + 2]
        return all(here[k] - before[k] == after[k] - here[k] for k in (1, 2))

    return [
        level for i, level in enumerate(levels) if i in (0, len(levels) - 1) or not is_halfway(i)
    ]


def assign_bins(scores: Numbers, centre: float, reach: float, count: int) -> list[int]:
    """Return each score's bin: 128 to each power of two of its distance from ``centre``."""

    def step(distance: float) -> int:
        return struct.unpack("q", struct.pack("d", distance))[0] // 2**45

    side, bins = count // 2, []
    for score in scores:
        offset = float(score) - centre
        inward = min(max(step(reach) - step(abs(offset)), 0), side - 1)
        bins.append(inward if offset > 0 else count - 1 - inward)
    return bins


def find_in_bins(bins: Numbers, first: int, last: int) -> list[int]:
    """Return the indices of the samples in bins ``first`` to ``last``."""
    return [index for index, found in enumerate(bins) if first <= found <= last]


def best_cut(
    positive: Numbers, scores: Numbers, weights: Numbers | None, alpha: Fraction
) -> tuple[Fraction, Any, Any]:
    """Return the highest PCC, and the scores next above and below the highest threshold with it.

    None stands for no such score.
    """
    levels = [(None, 0, 0), *sweep(positive, scores, weights)]
    _, negatives, positives = levels[-1]
    pccs = [
        alpha * Fraction(tp) / Fraction(positives)
        + (1 - alpha) * (1 - Fraction(fp) / Fraction(negatives))
        for _, fp, tp in levels
    ]
    best = pccs.index(max(pccs))
    return pccs[best], levels[best][0], levels[best + 1][0] if best + 1 < len(levels) else None


def _split_mix(state: int) -> Iterator[int]:
    while True:
        state = bits = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


def _draw(size: int, words: Iterator[int]) -> list[int]:
    halves = [half for _ in range((size + 1) // 2) for half in divmod(next(words), 2**32)]
    return [half * size // 2**32 for half in halves[:size]]


Row: TypeAlias = tuple[bool, Any, Any]
"""A sample's class, score and weight."""


def _resample(groups: Sequence[list[Row]], words: Iterator[int]) -> tuple[list[Row], list[Row]]:
    """Return the rows of groups drawn with replacement, and the rest. Both have every class."""
    classes = {row[0] for group in groups for row in group}
    while True:
        picks = _draw(len(groups), words)
        drawn = [row for index in picks for row in groups[index]]
        left_out = [row for i, group in enumerate(groups) if i not in picks for row in group]
        if {row[0] for row in drawn} == {row[0] for row in left_out} == classes:
            return drawn, left_out


def tune_resamples(
    strata: Sequence[Sequence[list[Row]]], alpha: Fraction, seeds: Numbers
) -> list[tuple[float, float, float]]:
    """Return, for each seed, a resample's best threshold and its left-out TPR and TNR.

    Each stratum is a list of groups of rows, and is resampled on its own.
    """
    results = []
    for words in map(_split_mix, seeds):
        parts = [_resample(groups, words) for groups in strata]
        drawn, left_out = ([row for part in parts for row in part[k]] for k in (0, 1))
        positive, scores, weights = zip(*drawn, strict=True)
        _, upper, lower = best_cut(positive, scores, weights, alpha)
        threshold = (
            math.inf if upper is None else -math.inf if lower is None else (upper + lower) / 2
        )
        positive, scores, weights = zip(*left_out, strict=True)
        tn, fp, fn, tp = recount(positive, scores, weights, threshold)
        results.append((threshold, tp / (tp + fn), tn / (tn + fp)))
    return results
