"""How precise a mean over one class is, when its rows may be weighted or share groups."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo.metrics._samples import Samples
from fastmemo.metrics._weights import effective_size


class Stratum(NamedTuple):
    """The rows of one class. The arrays are None if they are independent and weigh the same."""

    size: int
    groups: Array | None = None
    weights: Array | None = None
    """Each row's share of the class."""
    shares: Array | None = None
    """Each group's share of the class."""

    @property
    def rows(self) -> float:
        """The effective number of rows."""
        return self.size if self.weights is None else effective_size(self.weights)

    @property
    def units(self) -> float:
        """The effective number of groups, which is all there is if their rows are alike."""
        return self.size if self.shares is None else effective_size(self.shares)

    @property
    def group_count(self) -> int:
        """The number of groups."""
        return self.size if self.shares is None else int(np.count_nonzero(self.shares))

    def errors(self, values: Array) -> tuple[float, Array]:
        """Return the mean, and each group's part in its error. Their squares sum to its variance.

        A large group pulls the mean towards itself, for which its residual is enlarged (Bell and
        McCaffrey's correction). For single rows that is the usual ``n - 1``.
        """
        if self.groups is None or self.shares is None:
            mean = float(values.mean())
            errors = values - mean
            errors /= math.sqrt(self.size * (self.size - 1))
            return mean, errors
        totals = np.bincount(self.groups, self.weights * values, len(self.shares))
        mean = float(totals.sum() / self.shares.sum())
        return mean, (totals - mean * self.shares) / np.sqrt(1 - self.shares)


class Means(NamedTuple):
    """A mean over the negatives and one over the positives, and their sampling errors."""

    means: tuple[float, float]
    variances: tuple[float, float]
    covariance: float

    def se(self, of_negatives: float = 1, of_positives: float = 1) -> float:
        """Return the standard error of a weighted sum of the two."""
        variance = of_negatives**2 * self.variances[0] + of_positives**2 * self.variances[1]
        return math.sqrt(max(variance + 2 * of_negatives * of_positives * self.covariance, 0))


class Design(NamedTuple):
    """The rows of both classes. Values for them are given with the negatives first."""

    negatives: Stratum
    positives: Stratum

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and weigh the same."""
        return self.negatives.groups is None

    def measure(self, values: Array) -> Means:
        """Return each class's mean of a value, and its errors."""
        first, first_errors = self.negatives.errors(values[: self.negatives.size])
        second, second_errors = self.positives.errors(values[self.negatives.size :])
        variances = _dot(first_errors, first_errors), _dot(second_errors, second_errors)
        covariance = 0 if self.is_plain else _dot(first_errors, second_errors)
        return Means((first, second), variances, covariance)

    def freedom(self) -> float:
        """Return the degrees of freedom of a standard error, which plain rows take as known."""
        parts = [each.shares / each.units for each in self if each.shares is not None]
        return max(effective_size(parts[0] + parts[1]) - 2, 1) if parts else math.inf


def _dot(first: Array, second: Array) -> float:
    return float(np.einsum("i,i", first, second))  # BLAS would start threads of its own.


def design_of(samples: Samples) -> Design:
    """Describe the samples, of which each class must have two independent ones."""
    _, positive, _, weights, groups = samples
    positives = int(np.count_nonzero(positive))
    sizes = len(positive) - positives, positives
    _require_two(sizes, "samples")
    if groups is None and (weights is None or weights.min() == weights.max()):
        return Design(*map(Stratum, sizes))

    groups = np.arange(len(positive)) if groups is None else groups
    weights = np.ones(len(positive)) if weights is None else weights
    count, strata = int(groups.max()) + 1, []
    for rows in (np.flatnonzero(~positive), np.flatnonzero(positive)):
        members, part = groups[rows], weights[rows]
        part /= part.sum()
        strata.append(Stratum(len(part), members, part, np.bincount(members, part, count)))
    # A group with nearly all of a class's weight leaves nothing to compare it with.
    counts = [each.group_count if each.units > 1 + 1e-9 else 1 for each in strata]
    _require_two(counts, "groups with some weight")
    return Design(*strata)


def _require_two(counts: Any, what: str) -> None:
    if min(counts) < 2:
        raise ValueError(
            f"an interval needs two {what} of each class, "
            f"but y_true has {counts[1]:,} positive and {counts[0]:,} negative"
        )
