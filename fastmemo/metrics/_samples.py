"""The checks that every metric makes of its samples."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_floats, as_vector, as_weights, read_only, require_same_length
from fastmemo._arrays.labels import as_labels, as_pos_label, describe_classes
from fastmemo._arrays.scores import as_scores

MAX_SAMPLES = 2**31 - 1
MAX_WEIGHT = 1e280


class RareInputError(ValueError):
    """No kernel takes this input. The drop-ins leave it to scikit-learn, which allows it."""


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


def check_weights(sample_weight: Any, length: int) -> tuple[Array | None, bool]:
    """Return the weights, if there are any, and whether some are zero."""
    if sample_weight is None:
        return None, False
    weights = as_vector(as_floats(sample_weight, "sample_weight"), "sample_weight")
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


def scored_samples(positive: Array, y_score: Any, sample_weight: Any) -> Samples:
    """Check the scores and weights that go with a mask, and drop the samples of no weight."""
    if len(positive) > MAX_SAMPLES:
        raise ValueError(f"y_true has {len(positive):,} samples, and the limit is {MAX_SAMPLES:,}")
    try:
        scores, dtype = as_scores(y_score, "y_score")
    except TypeError:
        if np.asarray(y_score).dtype.kind not in "Mm":
            raise
        raise RareInputError("y_score holds dates or time spans; convert them to numbers") from None
    require_same_length(y_true=positive, y_score=scores)
    weights, has_zeros = check_weights(sample_weight, len(scores))
    samples = Samples(read_only(positive), scores, weights, dtype)
    return samples.take(weights > 0) if weights is not None and has_zeros else samples


def choose_positive(classes: Collection[Any], pos_label: Any) -> Any:
    """Return the positive one of the classes in ``y_true``, which must be exactly two."""
    if len(classes) != 2:
        found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
        raise ValueError(f"y_true has {found} ({describe_classes(classes)}), and PCC needs two")
    pos_label = as_pos_label(pos_label, classes)
    if pos_label not in classes:
        raise ValueError(
            f"pos_label={pos_label!r} is not in y_true, which holds {describe_classes(classes)}"
        )
    return pos_label


def require_both_weighed(both: Any) -> None:
    """Raise ValueError unless ``both`` classes have some weight."""
    if not both:
        raise ValueError("y_true has only one class with any sample_weight, and PCC needs two")


def binary_samples(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Samples:
    """Check the arguments of a PCC function."""
    labels = as_labels(y_true, "y_true")
    masks = labels.binary_masks() or {}
    pos_label = choose_positive(masks or labels.classes(), pos_label)
    samples = scored_samples(masks[pos_label], y_score, sample_weight)
    if len(samples.positive) < len(labels.codes):
        require_both_weighed(0 < np.count_nonzero(samples.positive) < len(samples.positive))
    return samples
