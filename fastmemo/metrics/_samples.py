"""The checks that every metric makes of its samples."""

from collections.abc import Collection
from typing import Any, NamedTuple, NoReturn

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
from fastmemo._arrays.scores import as_scores, require_no_nan
from fastmemo._threads import team
from fastmemo.kernels.metrics.checks import has_nan, mark_higher, weight_range

MAX_SAMPLES = 2**31 - 1
MAX_WEIGHT = 1e280
_READ_SECONDS = 1e-10  # for one entry, roughly

SPAN = 2**18
"""The samples in one task of a light pass."""


class Samples(NamedTuple):
    """Scored samples of two classes. All weights are above zero. ``dtype`` is the user's."""

    positive: Array
    scores: Array
    weights: Array | None
    dtype: np.dtype[Any]

    def has_both_classes(self) -> bool:
        return 0 < int(np.count_nonzero(self.positive)) < len(self.positive)

    def take(self, which: Array) -> "Samples":
        """Return the samples that a mask or an array of indices picks."""
        positive, scores = read_only(self.positive[which]), read_only(self.scores[which])
        weights = None if self.weights is None else read_only(self.weights[which])
        return Samples(positive, scores, weights, self.dtype)


class TwoClasses(NamedTuple):
    """The one or two labels that occur, and the mask of the ``marked`` one."""

    names: set[Any]
    marked: Any
    marks: Array

    def mask(self, label: Any) -> Array:
        """Return the mask of a label, which need not occur."""
        if label not in self.names:
            return np.zeros(len(self.marks), bool)
        return self.marks if label == self.marked else ~self.marks


def two_classes(labels: Labels) -> TwoClasses | None:
    """Return the classes, or None if there are more than two."""
    marks = np.empty(len(labels.codes), bool)
    low, high, has_more = mark_higher(team(_READ_SECONDS * len(marks)), labels.codes, marks)
    if labels.names is not None:
        low, high = labels.names[low], labels.names[high]
    return None if has_more else TwoClasses({low, high}, high, marks)


def check_weights(sample_weight: Any, length: int) -> tuple[Array | None, bool]:
    """Return the weights, if there are any, and whether some are zero."""
    if sample_weight is None:
        return None, False
    try:
        weights = as_vector(as_floats(sample_weight, "sample_weight"), "sample_weight")
    except TypeError as error:
        raise RareInputError(*error.args) from None
    if len(weights) != length:
        raise ValueError(f"sample_weight has {len(weights):,} entries for {length:,} samples")
    lowest, highest = weight_range(team(_READ_SECONDS * length), weights)
    if lowest >= 0 and 0 < highest <= MAX_WEIGHT:
        return weights, lowest == 0
    try:
        as_weights(weights, "sample_weight", length)
    except ValueError as error:
        raise (RareInputError if lowest < 0 else ValueError)(*error.args) from None
    if highest == 0:
        raise ValueError("sample_weight must contain at least one non-zero number")
    raise ValueError(f"sample_weight must be at most {MAX_WEIGHT:g}, but reaches {highest:g}")


def scored_samples(
    positive: Array, y_score: Any, sample_weight: Any, name: str = "y_score", copy: bool = False
) -> Samples:
    """Check the scores and weights that go with a mask, and drop the samples of no weight.

    With ``copy``, the result stays as it is when the caller's arrays change.
    """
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
    kept = np.empty_like(scores) if copy else None
    if has_nan(team(_READ_SECONDS * len(scores)), scores, kept):
        require_no_nan(scores, name)
    weights, has_zeros = check_weights(sample_weight, len(scores))
    if kept is not None:
        scores, weights = read_only(kept), None if weights is None else read_only(weights.copy())
    samples = Samples(read_only(positive), scores, weights, dtype)
    return samples.take(weights > 0) if weights is not None and has_zeros else samples


def refuse_classes(classes: Collection[Any]) -> NoReturn:
    """Raise the error for classes that are not two."""
    found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
    raise ValueError(f"y_true has {found} ({describe_classes(classes)}), and two are needed")


def choose_positive(classes: Collection[Any], pos_label: Any) -> Any:
    """Return the positive one of the classes in ``y_true``, which must be exactly two."""
    if len(classes) != 2:
        refuse_classes(classes)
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
    y_true: Any,
    y_score: Any,
    pos_label: Any,
    sample_weight: Any,
    name: str = "y_score",
    copy: bool = False,
) -> Samples:
    """Check the arguments of a function that is no drop-in."""
    require_aligned(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    labels = as_labels(y_true, "y_true")
    classes = two_classes(labels) or refuse_classes(labels.classes())
    positive = classes.mask(choose_positive(classes.names, pos_label))
    samples = scored_samples(positive, y_score, sample_weight, name, copy)
    if len(samples.positive) < len(labels.codes):
        require_both_weighed(samples.has_both_classes())
    return samples
