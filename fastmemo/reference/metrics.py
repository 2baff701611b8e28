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


def weigh_binary(rows: Numbers, columns: Numbers, weights: Numbers | None) -> tuple[Any, ...]:
    """Return the cells of the 2 x 2 table, row by row."""
    return tuple(cell for row in tabulate(rows, columns, weights, (2, 2)) for cell in row)


def count_binary(rows: Numbers, columns: Numbers) -> tuple[int, ...]:
    """Return the counts of the 2 x 2 table, or -1s if a label is neither 0 nor 1."""
    return weigh_binary(rows, columns, None) if {*rows, *columns} <= {0, 1} else (-1,) * 4


def split_by_class(positive: Numbers, scores: Numbers) -> tuple[list[Any], list[Any]]:
    """Return the scores of the negatives and of the positives."""
    pairs = list(zip(positive, scores, strict=True))
    return [score for flag, score in pairs if not flag], [score for flag, score in pairs if flag]


def recount(
    positive: Numbers, scores: Numbers, weights: Numbers | None, threshold: Any
) -> tuple[Any, ...]:
    """Return (tn, fp, fn, tp) for the rule ``score >= threshold``."""
    return weigh_binary(positive, [score >= threshold for score in scores], weights)


def sweep(positive: Numbers, scores: Numbers, weights: Numbers | None = None) -> list[Level]:
    """Return the level of each distinct score, highest first."""
    distinct = sorted(set(scores), reverse=True)
    return [(score, *recount(positive, scores, weights, score)[1::2]) for score in distinct]


def merge_levels(negatives: Numbers, positives: Numbers) -> list[Level]:
    """Return the sweep of two classes."""
    return sweep([0] * len(negatives) + [1] * len(positives), [*negatives, *positives])


def accumulate_levels(ranked: Numbers, signed: Numbers) -> list[Level]:
    """Return the sweep of samples whose class is the sign of their weight."""
    return sweep([weight > 0 for weight in signed], ranked, [abs(weight) for weight in signed])


def count_ordered_pairs(low: Numbers, high: Numbers) -> int:
    """Count the pairs with ``low[i] < high[j]``."""
    return sum(a < b for a in low for b in high)


def _ordinal(score: Any) -> int:
    """Number all floats, or all integers, in their order."""
    if isinstance(score, int):
        return score
    (magnitude,) = struct.unpack("q", struct.pack("d", abs(score)))
    return -magnitude if score < 0 else magnitude


def pack_keys(positive: Numbers, scores: Numbers, tag_bits: int, trailing: bool) -> list[int]:
    """Return keys made of digits of each score's depth below the top, its index and its class."""
    depths = [_ordinal(max(scores)) - _ordinal(score) for score in scores]
    width, kept = max(max(depths).bit_length(), 1), 64 - tag_bits
    keys = []
    for index, (flag, depth) in enumerate(zip(positive, depths, strict=True)):
        digits = f"{depth:0{width}b}".ljust(128, "0")
        chosen = digits[kept : 2 * kept] if trailing else digits[:kept]
        keys.append(int(f"{chosen}{index:0{tag_bits - 1}b}{flag:b}", 2))
    return keys


def gather_ranked(
    keys: Numbers, tag_bits: int, scores: Numbers, weights: Numbers
) -> list[tuple[Any, float]]:
    """Return the score and the signed weight of each key's sample."""
    tags = [divmod(key % 2**tag_bits, 2) for key in keys]
    return [(scores[index], weights[index] if flag else -weights[index]) for index, flag in tags]


def settle_order(ranked: Numbers, signed: Numbers) -> list[tuple[Any, float]]:
    """Return the samples by falling score, ties in their given order."""
    return sorted(zip(ranked, signed, strict=True), key=lambda pair: pair[0], reverse=True)


def areas_beside_curve(fp: Numbers, tp: Numbers, ceiling: Any) -> tuple[Fraction, Fraction]:
    """Return the areas below the curve, and between it and ``ceiling``."""
    points = [(Fraction(x), Fraction(y)) for x, y in zip(fp, tp, strict=True)]
    trapezoids = ((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairwise(points))
    below = sum(trapezoids, Fraction(0))
    return below, (points[-1][0] - points[0][0]) * Fraction(ceiling) - below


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
        return _ordinal(distance) // 2**45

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


def _resample(scores: Numbers, words: Iterator[int]) -> tuple[list[Any], list[Any]]:
    """Return the scores drawn with replacement, and those left out, of which there are some."""
    scores, size = sorted(scores, reverse=True), len(scores)
    while True:
        halves = [half for _ in range((size + 1) // 2) for half in divmod(next(words), 2**32)]
        picks = [half * size // 2**32 for half in halves[:size]]
        left_out = [score for index, score in enumerate(scores) if index not in picks]
        if left_out:
            return [scores[index] for index in picks], left_out


def tune_resamples(
    negatives: Numbers, positives: Numbers, alpha: Fraction, seeds: Numbers
) -> list[tuple[float, float, float]]:
    """Return, for each seed, a resample's best threshold and its left-out TPR and TNR."""
    results = []
    for words in map(_split_mix, seeds):
        drawn_negatives, negatives_out = _resample(negatives, words)
        drawn_positives, positives_out = _resample(positives, words)
        classes = [0] * len(negatives) + [1] * len(positives)
        _, upper, lower = best_cut(classes, drawn_negatives + drawn_positives, None, alpha)
        threshold = (
            math.inf if upper is None else -math.inf if lower is None else (upper + lower) / 2
        )
        tpr = sum(score >= threshold for score in positives_out) / len(positives_out)
        tnr = sum(score < threshold for score in negatives_out) / len(negatives_out)
        results.append((threshold, tpr, tnr))
    return results
