"""Columns that say which group or segment each sample belongs to."""

from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_floats, read_only, require_aligned, require_same_length
from fastmemo._arrays.keys import as_keys
from fastmemo.metrics._samples import Samples, binary_samples


def grouped_samples(
    y_true: Any, y_score: Any, pos_label: Any, weights: Any, groups: Any, name: str = "y_score"
) -> tuple[Samples, Array | None]:
    """Return `binary_samples`, and the number of each one's group if there are groups."""
    samples = binary_samples(y_true, y_score, pos_label, weights, name)
    if groups is None:
        return samples, None
    require_aligned(y_true=y_true, **{name: y_score}, sample_weight=weights, groups=groups)
    codes, _ = as_keys(groups, "groups")
    if weights is None:
        require_same_length(y_true=samples.positive, groups=codes)
        return samples, codes
    is_kept = as_floats(weights, "sample_weight").ravel() > 0
    require_same_length(y_true=is_kept, groups=codes)
    return samples, read_only(codes[is_kept])


def effective_size(weights: Array) -> float:
    """Return Kish's count: so many equal weights give a mean that is as precise."""
    shares = weights / weights.sum()
    return 1 / float(np.square(shares).sum())
