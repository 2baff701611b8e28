"""A sweep of samples that come in batches."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_floats, read_only, require_aligned, require_same_length
from fastmemo._arrays.labels import as_pos_label
from fastmemo._arrays.scores import as_thresholds
from fastmemo.metrics._given import count_at
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._samples import SPAN, Samples, choose_positive, find_classes, scored_samples
from fastmemo.metrics._sweep import ConfusionSweep, complete_sweep
from fastmemo.metrics._weights import require_both_weighed


class SweepAccumulator:
    """Collect batches for one `confusion_sweep`, in one process or in many.

    ``a + b`` holds the batches of both, and ``sum`` works too. Accumulators pickle.

    Parameters
    ----------
    thresholds : array_like, optional
        Keep only the counts at these, in constant memory. By default memory grows with the number
        of distinct scores.
    pos_label : label, optional
        The positive class. {0, 1}, {-1, 1} and booleans need none.

    Examples
    --------
    >>> first = SweepAccumulator().update([0, 0], [0.2, 0.6])
    >>> second = SweepAccumulator().update([1, 1], [0.6, 0.9])
    >>> (first + second).sweep()
    ConfusionSweep(roc_auc=0.8750, best in-sample pcc=0.7500 at 0.75, 4 thresholds)
    """

    def __init__(self, *, thresholds: ArrayLike | None = None, pos_label: Hashable = None) -> None:
        if thresholds is not None:
            checked = as_thresholds(thresholds, "thresholds", np.dtype(np.int64))
            # A list stays one, since Python's numbers take the precision of the scores.
            is_plain = isinstance(thresholds, (list, tuple, int, float))
            thresholds = copy.copy(thresholds) if is_plain else checked
        self._thresholds = thresholds
        self._pos_label = pos_label if pos_label is None else as_pos_label(pos_label, ())
        self._classes: frozenset[Any] = frozenset()
        self._dtype: np.dtype[Any] | None = None
        self._size = 0
        self._is_weighted = False
        self._outcomes: Any = 0  # at the thresholds, if there are any
        self._batches: list[Samples] = []  # otherwise
        self._rows, self._row_limit = 0, SPAN

    def update(
        self, y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add a batch, which may be empty or of one class. One that is refused changes nothing.

        Parameters
        ----------
        y_true, y_score, sample_weight
            As for `confusion_sweep`.

        Returns
        -------
        SweepAccumulator
            This one.
        """
        require_aligned(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
        if _is_void(y_true, y_score, sample_weight):
            return self
        found = find_classes(y_true)
        classes = self._joined_classes(found.names)
        positive = found.mask(as_pos_label(self._pos_label, classes))
        samples = scored_samples(positive, y_score, sample_weight, copy=self._thresholds is None)
        self._dtype, self._classes = self._joined_dtype(samples.dtype), classes
        self._size += len(positive)
        self._is_weighted |= sample_weight is not None
        if self._thresholds is None:
            self._keep([samples])
        else:
            self._outcomes = self._outcomes + count_at(samples, self._bounds(samples.dtype))
        return self

    def sweep(self) -> ConfusionSweep:
        """Return what `confusion_sweep` gives for all the batches so far.

        Counts are exactly equal, and sums of fractional weights equal but for rounding. With
        ``thresholds``, the sweep has no ``roc_auc``.

        Returns
        -------
        ConfusionSweep
        """
        if self._dtype is None:
            raise ValueError("the accumulator has no samples yet")
        choose_positive(self._classes, self._pos_label)
        if self._thresholds is None:
            sweep = complete_sweep(_joined(self._batches, self._dtype))
        else:
            tp, fp, tn, fn = self._outcomes.copy()
            sweep = ConfusionSweep(self._bounds(self._dtype), tp, fp, tn, fn, self._dtype, False)
        require_both_weighed(sweep.tp[0] + sweep.fn[0] and sweep.fp[0] + sweep.tn[0])
        if self._is_weighted:
            return sweep
        names = ("tp", "fp", "tn", "fn")
        counts = {name: getattr(sweep, name).astype(np.int64, copy=False) for name in names}
        return dataclasses.replace(sweep, **counts)

    def __add__(self, other: SweepAccumulator) -> Self:
        if not isinstance(other, SweepAccumulator):
            return NotImplemented
        same = np.array_equal(np.ravel(self._thresholds), np.ravel(other._thresholds))  # type: ignore[arg-type]
        if not same or self._pos_label != other._pos_label:
            raise ValueError("accumulators must have the same thresholds and pos_label to be added")
        total = copy.copy(self)
        total._classes = self._joined_classes(other._classes)
        if other._dtype is not None:
            total._dtype = self._joined_dtype(other._dtype)
        total._size += other._size
        total._is_weighted |= other._is_weighted
        total._outcomes = self._outcomes + other._outcomes
        total._batches, total._row_limit = [*self._batches], max(self._row_limit, other._row_limit)
        total._keep(other._batches)
        return total

    def __radd__(self, start: int) -> Self:
        """Let `sum` start from 0."""
        if start != 0:
            return NotImplemented
        return self + SweepAccumulator(thresholds=self._thresholds, pos_label=self._pos_label)

    def __repr__(self) -> str:
        return f"SweepAccumulator({self._size:,} samples)"

    def _bounds(self, dtype: np.dtype[Any]) -> Array:
        return as_thresholds(self._thresholds, "thresholds", dtype)

    def _joined_classes(self, classes: Any) -> frozenset[Any]:
        joined = self._classes.union(classes)
        if len(joined) > 1:
            choose_positive(joined, self._pos_label)
        return joined

    def _joined_dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        if self._dtype is None or dtype == self._dtype:
            return dtype
        if self._thresholds is not None and any(self._bounds(dtype) != self._bounds(self._dtype)):
            raise ValueError(
                f"the thresholds round differently for scores of {self._dtype} and of {dtype}; "
                "give all batches one dtype, or pass the thresholds as a NumPy array"
            )
        return np.result_type(self._dtype, dtype)

    def _keep(self, batches: list[Samples]) -> None:
        """Store batches, and pool their ties whenever the store has grown enough."""
        self._batches += batches
        self._rows += sum(len(batch.scores) for batch in batches)
        if self._rows > self._row_limit and self._dtype is not None:
            pooled = _pool_ties(_joined(self._batches, self._dtype))
            self._batches, self._rows = [pooled], len(pooled.scores)
            self._row_limit = max(4 * self._rows, SPAN)


def _is_void(y_true: Any, y_score: Any, sample_weight: Any) -> bool:
    """Tell whether a batch has no samples, or none of any weight."""
    if not (hasattr(y_true, "__len__") and hasattr(y_score, "__len__")):
        return False
    if sample_weight is None:
        return not (len(y_true) or len(y_score))
    weights = as_floats(sample_weight, "sample_weight").ravel()
    require_same_length(y_true=y_true, y_score=y_score, sample_weight=weights)
    return not weights.any()


def _joined(batches: list[Samples], dtype: np.dtype[Any]) -> Samples:
    positive = read_only(np.concatenate([batch.positive for batch in batches]))
    scores = read_only(np.concatenate([batch.scores for batch in batches]))
    if all(batch.weights is None for batch in batches):
        return Samples(dtype, positive, scores)
    weights = [np.ones(len(b.scores)) if b.weights is None else b.weights for b in batches]
    return Samples(dtype, positive, scores, read_only(np.concatenate(weights)))


def _pool_ties(samples: Samples) -> Samples:
    """Return one weighted sample for each score and class, if that halves their number."""
    scores, fp, tp = find_levels(samples, np.float64)
    if 4 * len(scores) > len(samples.scores):
        return samples
    weights = np.diff([fp, tp]).ravel()
    positive = np.repeat([False, True], len(scores) - 1)
    return Samples(samples.dtype, positive, np.tile(scores[1:], 2), weights).take(weights > 0)
