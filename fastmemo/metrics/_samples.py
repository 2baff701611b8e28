"""The checks that every metric makes of its samples."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import (
    Array,
    RareInputError,
    as_floats,
    as_vector,
    as_weights,
    read_only,
    require_aligned,
    require_same_length,
)
from fastmemo._arrays.labels import Labels, as_labels, as_pos_label, describe_classes
from fastmemo._arrays.scores import as_scores
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.metrics.tables import mark_ones

MAX_SAMPLES = 2**31 - 1
MAX_WEIGHT = 1e280

SPAN = 2**18
"""The samples in one task of a light pass."""


class Samples(NamedTuple):
    """Scored samples of two classes. All weights are above zero. ``dtype`` is the user's."""

    positive: Array
    scores: Array
    weights: Array | None
    dtype: np.dtype[Any]

    def take(self, which: Array) -> "Samples":
        """Return the samples that a mask or an array of indices picks."""
        positive, scores = read_only(self.positive[which]), read_only(self.scores[which])
        weights = None if self.weights is None else read_only(self.weights[which])
        return Samples(positive, scores, weights, self.dtype)

    def copy(self) -> "Samples":
        """Return samples that stay as they are when the caller's arrays change."""
        weights = None if self.weights is None else _copied(self.weights)
        return Samples(self.positive, _copied(self.scores), weights, self.dtype)


def _copied(array: Array) -> Array:
    copy = np.empty_like(array)
    over_spans(np.copyto, copy, array)
    return read_only(copy)


def over_spans(function: Callable[..., Any], *arrays: Array) -> list[Any]:
    """Return the results of a pass that is bound by memory, over matching spans of the arrays."""
    if len(arrays[0]) <= 2 * SPAN:
        return [function(*arrays)]
    parts = spans(len(arrays[0]), 2 * SPAN)
    return thread_map(lambda span: function(*(array[span] for array in arrays)), parts)


def class_masks(labels: Labels) -> dict[Any, Array] | None:
    """Return `Labels.binary_masks`, in one pass where the codes are 0 and 1."""
    ones = np.empty(len(labels.codes), bool)
    counts = over_spans(mark_ones, labels.codes, ones)
    if min(counts) < 0:
        return labels.binary_masks()
    masks = {labels.name_of(1): ones} if any(counts) else {}
    if sum(counts) < len(ones):
        masks[labels.name_of(0)] = ~ones
    return masks


def check_weights(sample_weight: Any, length: int) -> tuple[Array | None, bool]:
    """Return the weights, if there are any, and whether some are zero."""
    if sample_weight is None:
        return None, False
    try:
        weights = as_vector(as_floats(sample_weight, "sample_weight"), "sample_weight")
    except TypeError as error:
        raise RareInputError(*error.args) from None
    lowest, highest = weights.min(initial=np.inf), weights.max(initial=0)
    if len(weights) == length and lowest >= 0 and 0 < highest <= MAX_WEIGHT:
        return weights, lowest == 0
    try:
        as_weights(weights, "sample_weight", length)
    except ValueError as error:
        raise (RareInputError if lowest < 0 else ValueError)(*error.args) from None
    if highest == 0:
        raise ValueError("sample_weight must contain at least one non-zero number")
    raise ValueError(f"sample_weight must be at most {MAX_WEIGHT:g}, but reaches {highest:g}")


def scored_samples(
    positive: Array, y_score: Any, sample_weight: Any, name: str = "y_score"
) -> Samples:
    """Check the scores and weights that go with a mask, and drop the samples of no weight."""
    if len(positive) > MAX_SAMPLES:
        raise ValueError(f"y_true has {len(positive):,} samples, and the limit is {MAX_SAMPLES:,}")
    try:
        scores, dtype = as_scores(y_score, name)
    except TypeError:
        if np.asarray(y_score).dtype.kind not in "Mm":
            raise
        raise RareInputError(f"{name} holds dates or time spans; convert them to numbers") from None
    if len(scores) != len(positive):
        require_same_length(**{"y_true": positive, name: scores})
    weights, has_zeros = check_weights(sample_weight, len(scores))
    samples = Samples(read_only(positive), scores, weights, dtype)
    return samples.take(weights > 0) if weights is not None and has_zeros else samples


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


def require_both_weighed(both: Any) -> None:
    """Raise ValueError unless ``both`` classes have some weight."""
    if not both:
        raise ValueError("y_true has only one class with any sample_weight, and two are needed")


def binary_samples(
    y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any, name: str = "y_score"
) -> Samples:
    """Check the arguments of a function that is no drop-in."""
    require_aligned(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    labels = as_labels(y_true, "y_true")
    masks = class_masks(labels) or {}
    pos_label = choose_positive(masks or labels.classes(), pos_label)
    samples = scored_samples(masks[pos_label], y_score, sample_weight, name)
    if len(samples.positive) < len(labels.codes):
        require_both_weighed(0 < np.count_nonzero(samples.positive) < len(samples.positive))
    return samples
