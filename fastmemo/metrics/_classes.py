"""The scores of each class, apart, sorted, and merged again into levels."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import get_num_threads, team, thread_map
from fastmemo._threads.sorting import sort_in_place
from fastmemo.kernels.metrics import task_count
from fastmemo.kernels.metrics.merge import merge_levels
from fastmemo.kernels.metrics.split import split_by_class
from fastmemo.metrics._samples import Samples

_SHORTEST_MERGE = 80_000
_LONGEST_MERGE = 2**23  # A much longer one would keep Ctrl-C waiting.


def negatives_first(samples: Samples) -> tuple[Array, int]:
    """Return the negatives' scores and then the positives', in order, and where those start."""
    _, positive, scores, _, _ = samples
    out, before = np.empty(len(scores), scores.dtype), np.empty(task_count(len(scores)) + 1, int)
    return out, split_by_class(team(1e-9 * len(out)), positive, scores, before, out)


def sort_by_class(samples: Samples) -> tuple[Array, Array]:
    """Return the scores of the negatives and of the positives, each ascending."""
    scores, boundary = negatives_first(samples)
    negatives, positives = scores[:boundary], scores[boundary:]
    sort_in_place(negatives, positives)
    return negatives, positives


def merge_classes(negatives: Array, positives: Array, *out: Array) -> int:
    """Write the levels of two sorted classes to ``out``, and return their number."""
    size = len(negatives) + len(positives)
    if size < 2 * _SHORTEST_MERGE:
        return merge_levels(negatives, positives, 0, 0, *out)

    parts = max(min(get_num_threads(), size // _SHORTEST_MERGE), size // _LONGEST_MERGE)
    # Cutting both classes at the same scores keeps ties together, and the counts are exact.
    larger = max(negatives, positives, key=len)
    pivots = larger[len(larger) * np.arange(parts - 1, 0, -1) // parts]
    inner = zip(negatives.searchsorted(pivots), positives.searchsorted(pivots), strict=True)
    cuts = [(len(negatives), len(positives)), *inner, (0, 0)]

    def merge(task: tuple[Any, Any]) -> slice:
        (i_end, j_end), (i, j) = task
        fp, tp = len(negatives) - i_end, len(positives) - j_end
        room = (array[fp + tp :] for array in out)
        count = merge_levels(negatives[i:i_end], positives[j:j_end], fp, tp, *room)
        return slice(fp + tp, fp + tp + count)

    written = thread_map(merge, list(pairwise(cuts)))
    count = 0
    for span in written:
        if count < span.start:  # Ties have left a gap.
            for array in out:
                array[count : count + span.stop - span.start] = array[span]
        count += span.stop - span.start
    return int(count)
