"""The checks that every metric of scores makes of its samples."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, RareInputError, read_only, require_aligned, require_same_length
from fastmemo._arrays.keys import as_keys
from fastmemo._arrays.labels import Labels, as_labels, as_pos_label, describe_classes
from fastmemo._arrays.scores import as_scores, require_no_nan
from fastmemo._threads import team
from fastmemo.kernels.metrics.checks import has_nan, mark_higher
from fastmemo.metrics._weights import check_weights, require_both_weighed

MAX_SAMPLES = 2**31 - 1

SPAN = 2**18
"""The samples in one task of a light pass."""


class Samples(NamedTuple):
    """Scored samples of two classes. ``dtype`` is the user's, and all weights are above zero."""

    dtype: np.dtype[Any]
    positive: Array
    scores: Array
    weights: Array | None = None
    groups: Array | None = None

    def has_both_classes(self) -> bool:
        return 0 < int(np.count_nonzero(self.positive)) < len(self.positive)

    def take(self, which: Array | slice) -> "Samples":
        """Return the samples that an index picks."""
        columns: Any = (None if each is None else read_only(each[which]) for each in self[1:])
        return Samples(self.dtype, *columns)


class Classes(NamedTuple):
    """The labels that occur. If they are at most two, ``marks`` is the mask of the last."""

    names: list[Any]
    marks: Array
    labels: Labels

    def mask(self, label: Any) -> Array:
        """Return the mask of a label, which need not occur."""
        if len(self.names) > 2 or label not in self.names:
            return self.labels.equal_to(label)
        return self.marks if label == self.names[-1] else ~self.marks


def find_classes(y_true: Any) -> Classes:
    """Check the true labels. One pass finds and marks up to two classes."""
    codes, names = labels = as_labels(y_true, "y_true")
    marks = np.empty(len(codes), bool)
    low, high, has_more = mark_higher(team(1e-10 * len(codes)), codes, marks)
    if has_more:
        return Classes(labels.classes(), marks, labels)
    found = [low] if low == high else [low, high]
    return Classes(found if names is None else [names[code] for code in found], marks, labels)


def choose_positive(classes: Collection[Any], pos_label: Any) -> Any:
    """Return the positive one of the classes in ``y_true``, which must be exactly two."""
    if len(classes) != 2:
        found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
        raise ValueError(f"y_true has {found} ({describe_classes(classes)}), and two are needed")
    pos_label = as_pos_label(pos_label, classes)
    if pos_label not in classes:
        raise ValueError(
            f"pos_label={pos_label!r} is not in y_true, which holds {describe_classes(classes)}"
        )
    return pos_label


def scored_samples(
    positive: Array,
    y_score: Any,
    sample_weight: Any,
    groups: Any = None,
    name: str = "y_score",
    copy: bool = False,
) -> Samples:
    """Check the columns that go with a mask, and drop the samples of no weight.

    With ``copy``, the scores and weights stay as they are when the caller's arrays change.
    """
    size = len(positive)
    if size > MAX_SAMPLES:
        raise ValueError(f"y_true has {size:,} samples, and the limit is {MAX_SAMPLES:,}")
    try:
        scores, dtype = as_scores(y_score, name)
    except TypeError:
        if np.asarray(y_score).dtype.kind not in "Mm":
            raise
        raise RareInputError(f"{name} holds dates or time spans; convert them to numbers") from None
    if len(scores) != size:
        require_same_length(**{"y_true": positive, name: scores})
    kept = np.empty(size, scores.dtype) if copy else None
    if has_nan(team(1e-10 * size), scores, kept):
        require_no_nan(scores, name)
    weights, has_zeros = check_weights(sample_weight, size)
    if kept is not None:
        scores, weights = read_only(kept), None if weights is None else read_only(weights.copy())
    if groups is not None:
        groups, _ = as_keys(groups, "groups")
        require_same_length(y_true=positive, groups=groups)
    samples = Samples(dtype, read_only(positive), scores, weights, groups)
    return samples.take(weights > 0) if weights is not None and has_zeros else samples


def binary_samples(
    y_true: Any,
    y_score: Any,
    pos_label: Any,
    sample_weight: Any = None,
    groups: Any = None,
    name: str = "y_score",
    copy: bool = False,
) -> Samples:
    """Check the arguments of a function that is no drop-in."""
    require_aligned(y_true=y_true, y_score=y_score, sample_weight=sample_weight, groups=groups)
    classes = find_classes(y_true)
    positive = classes.mask(choose_positive(classes.names, pos_label))
    samples = scored_samples(positive, y_score, sample_weight, groups, name, copy)
    if len(samples.positive) < len(positive):
        require_both_weighed(samples.has_both_classes())
    return samples
