"""Weighted samples in the order of their scores."""

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.weighted import gather_ranked, pack_keys, settle_order
from fastmemo.metrics._samples import Samples
from fastmemo.metrics._sorting import sort_in_place

_SPAN = 2**18


def rank_weighted(samples: Samples, ranked: Array, signed: Array) -> None:
    """Write the scores in stable descending order, and their weights, negated for negatives."""
    _rank_by_keys(samples, ranked, signed, trailing=False)
    if not settle_order(ranked, signed):
        # Many scores differ only in the bits that the keys lose. Sort by those bits first.
        _rank_by_keys(samples, ranked, signed, trailing=True)
        weights = read_only(np.abs(signed))
        reordered = Samples(read_only(signed > 0), read_only(ranked.copy()), weights, samples.dtype)
        _rank_by_keys(reordered, ranked, signed, trailing=False)


def _rank_by_keys(samples: Samples, ranked: Array, signed: Array, *, trailing: bool) -> None:
    positive, scores, weights, _ = samples
    assert weights is not None
    extremes, is_float = np.array([scores.min(), scores.max()]), scores.dtype.kind == "f"
    tag_bits = len(scores).bit_length() + 1
    keys = np.empty(len(scores), np.uint64)

    def pack(span: slice) -> None:
        layout = (extremes, is_float, span.start, tag_bits, trailing)
        pack_keys(positive[span], scores[span], *layout, keys[span])

    def gather(span: slice) -> None:
        gather_ranked(keys[span], tag_bits, scores, weights, ranked[span], signed[span])

    parts = spans(len(scores), _SPAN)
    thread_map(pack, parts)
    sort_in_place(keys)
    thread_map(gather, parts)
