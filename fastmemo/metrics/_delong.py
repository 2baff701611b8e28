"""How far to trust an area under the ROC curve."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, read_only
from fastmemo._threads.sorting import sort_stably
from fastmemo.kernels.metrics.pairs import place_samples
from fastmemo.metrics._classes import negatives_first
from fastmemo.metrics._design import design_of
from fastmemo.metrics._proportions import as_confidence_level, effective_trials, wilson
from fastmemo.metrics._samples import Samples, binary_samples


@dataclass(frozen=True, repr=False)
class AUCInterval:
    """The area under the ROC curve, with a confidence interval.

    Attributes
    ----------
    estimate : float
    se : float
        DeLong's standard error. It is 0 for perfect scores, whose interval still has a width.
    low, high, confidence_level : float
    """

    estimate: float
    se: float
    low: float
    high: float
    confidence_level: float

    def __repr__(self) -> str:
        return (
            f"AUCInterval(estimate={self.estimate:.4f}, {100 * self.confidence_level:g}% interval "
            f"[{self.low:.4f}, {self.high:.4f}], se={self.se:.2g})"
        )


def auc_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    confidence_level: float = 0.95,
    pos_label: Hashable = None,
) -> AUCInterval:
    """Estimate the area under the ROC curve, with a confidence interval inside [0, 1].

    Parameters
    ----------
    y_true, y_score, groups, confidence_level, pos_label
        As for `pcc_interval`.

    Returns
    -------
    AUCInterval

    Notes
    -----
    The standard error is DeLong's, with the rows of each group summed first. The interval is
    Wilson's, for a proportion with that error. Where few samples are out of order, the error is
    not to be trusted, and the interval leans on the sizes of the classes instead.

    Examples
    --------
    >>> auc_interval([0] * 8 + [1] * 8, range(16))
    AUCInterval(estimate=1.0000, 95% interval [0.6756, 1.0000], se=0)
    """
    level = as_confidence_level(confidence_level)
    samples = binary_samples(y_true, y_score, pos_label, None, groups)
    negatives, positives = design = design_of(samples)
    found, tail = design.measure(placements(samples)), (1 - level) / 2
    area, se = found.means[1], found.se()
    fewest, most = 2 / (1 / negatives.units + 1 / positives.units), negatives.size * positives.size
    trials = effective_trials(area, se**2, fewest, most, tail, design.freedom())
    return AUCInterval(area, se, *wilson(area, trials, tail), level)


def placements(samples: Samples) -> Array:
    """Return the share of each sample's pairs that are ordered rightly, with negatives first."""
    scores, negatives = negatives_first(samples)
    order, ranked = sort_stably(read_only(scores), descending=True)
    shares = scores if scores.dtype == np.float64 else np.empty(len(scores))
    place_samples(order, ranked, negatives, shares)
    return shares
