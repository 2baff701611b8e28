"""Weighted sweeps, without an argsort.

Each sample becomes one 64-bit key: the leading bits of its score, then its index, then its class.
NumPy's vectorised sort orders the keys, and an insertion sort settles what the lost bits decide.
From there on a sample's class travels as the sign of its weight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd

_ONE = np.uint64(1)
_MOVES_PER_SAMPLE = 8


@kernel(inline=True)
def _ordinal(score: Any, is_float: bool) -> Any:
    """Number the scores in their order, modulo 2**64."""
    if not is_float:
        return np.uint64(score)
    bits = simd.reinterpret(np.float64(score), np.int64)
    magnitude = bits & (2**63 - 1)
    return np.uint64(-magnitude if bits < 0 else magnitude)


@kernel
def pack_keys(
    positive: NDArray[Any],
    scores: NDArray[Any],
    extremes: NDArray[Any],
    is_float: bool,
    first_index: int,
    tag_bits: int,
    trailing: bool,
    keys: NDArray[Any],
) -> None:
    """Write keys that rise as scores fall, with index and class in the lowest ``tag_bits``.

    ``extremes`` holds the lowest and highest score. With ``trailing``, the keys are made of just
    those bits of the scores that are otherwise lost.
    """
    top = _ordinal(extremes[1], is_float)
    unused = simd.leading_zeros((top - _ordinal(extremes[0], is_float)) | _ONE)
    skipped = np.uint64(64 - tag_bits if trailing else 0)
    score_mask = ~((_ONE << np.uint64(tag_bits)) - _ONE)
    for i in range(len(scores)):
        depth = (top - _ordinal(scores[i], is_float)) << unused << skipped
        keys[i] = depth & score_mask | np.uint64(2 * (first_index + i) + positive[i])


@kernel
def gather_ranked(
    keys: NDArray[Any],
    tag_bits: int,
    scores: NDArray[Any],
    weights: NDArray[Any],
    ranked: NDArray[Any],
    signed: NDArray[Any],
) -> None:
    """Fetch each key's score and weight. The weights of negatives are negated."""
    tag_mask = (_ONE << np.uint64(tag_bits)) - _ONE
    for i in range(len(keys)):
        index = (keys[i] & tag_mask) >> _ONE
        sign = ~keys[i] << np.uint64(63)
        ranked[i] = scores[index]
        signed[i] = simd.reinterpret(simd.reinterpret(weights[index], np.uint64) | sign, np.float64)


@kernel
def settle_order(ranked: NDArray[Any], signed: NDArray[Any]) -> bool:
    """Finish a stable descending sort by insertion. Give up, with False, if it is far from done."""
    moves_left = _MOVES_PER_SAMPLE * len(ranked)
    for i in range(1, len(ranked)):
        score = ranked[np.uintp(i)]
        if score > ranked[np.uintp(i - 1)]:
            weight, place = signed[i], i
            while place > 0 and score > ranked[place - 1]:
                ranked[place], signed[place] = ranked[place - 1], signed[place - 1]
                place -= 1
            ranked[place], signed[place] = score, weight
            moves_left -= i - place
            if moves_left < 0:
                return False
    return True


@kernel
def accumulate_levels(ranked: NDArray[Any], signed: NDArray[Any], fp: NDArray[Any]) -> int:
    """Reduce ranked samples to their distinct scores, in place, and return how many there are.

    ``signed`` becomes the weight of the positives at or above each, and ``fp`` that of negatives.
    """
    level, previous = 0, ranked[0]
    fp_sum = tp_sum = 0.0
    for i in range(len(ranked)):
        score, weight = ranked[i], signed[i]
        if_positive = simd.maximum(weight, 0.0)
        tp_sum += if_positive
        fp_sum += if_positive - weight
        level += score != previous
        at = np.uintp(level)
        ranked[at], fp[at], signed[at], previous = score, fp_sum, tp_sum, score
    return level + 1
