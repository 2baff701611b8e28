"""Two sorted classes, merged into levels on several threads."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import get_num_threads, thread_map
from fastmemo.kernels.metrics.merge import merge_levels

_SHORTEST_MERGE = 80_000
_LONGEST_MERGE = 2**23  # A much longer one would keep Ctrl-C waiting.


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
