"""The same metrics for each of many segments."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, read_only, require_aligned, require_same_length
from fastmemo._arrays.keys import as_keys
from fastmemo._arrays.scores import as_threshold, reaches
from fastmemo._threads import spans, thread_map
from fastmemo._threads.sorting import sort_in_place
from fastmemo.kernels.metrics.segments import deal_into_pieces, sweep_segments
from fastmemo.metrics._gain import Goal
from fastmemo.metrics._optimum import above_all, midway
from fastmemo.metrics._pcc import as_alpha, mix_rates
from fastmemo.metrics._samples import SPAN, Samples, binary_samples
from fastmemo.metrics._sweep import share_of
from fastmemo.metrics._tables import cross_tabulate

if TYPE_CHECKING:
    import pandas

_TASK = SPAN // 4  # samples to sort or sweep
_ROWS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class SegmentTable:
    """A row of metrics for each segment. Those that need a class that it lacks are NaN.

    Attributes
    ----------
    segments : ndarray
        The segments that occur: sorted, or in the order of their categories.
    positives, negatives : ndarray of int64
    roc_auc : ndarray
    pcc, tpr, tnr : ndarray
        At ``threshold``. They flatter one that the segment chose, the more the smaller it is.
    threshold : ndarray of float64
        The one that was given, or else the segment's own `best_threshold`.
    """

    segments: Array
    positives: Array
    negatives: Array
    roc_auc: Array
    pcc: Array
    threshold: Array
    tpr: Array
    tnr: Array

    def to_frame(self) -> pandas.DataFrame:
        """Return the table, indexed by segment.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas

        columns = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        index = pandas.Index(self.segments, name="segment").infer_objects()
        return pandas.DataFrame(columns, index)

    def __repr__(self) -> str:
        shown = slice(_ROWS_SHOWN)
        columns = [["segment", *map(str, self.segments[shown])]]
        for field in fields(self)[1:]:
            values = getattr(self, field.name)[shown]
            style = (
                "," if values.dtype.kind == "i" else ".4g" if field.name == "threshold" else ".4f"
            )
            columns.append([field.name, *(format(value, style) for value in values)])
        aligned = ([cell.rjust(max(map(len, column))) for cell in column] for column in columns)
        hidden = len(self.segments) - _ROWS_SHOWN
        more = [f"and {hidden:,} more; to_frame() has all"] if hidden > 0 else []
        return "\n".join([*map("  ".join, zip(*aligned, strict=True)), *more])


def by_segment(
    y_true: ArrayLike,
    y_score: ArrayLike,
    segments: ArrayLike,
    *,
    threshold: float | None = None,
    alpha: float = 0.5,
    pos_label: Hashable = None,
) -> SegmentTable:
    """Tabulate the AUC and the PCC of each segment, such as a region, a product or a month.

    Parameters
    ----------
    y_true, y_score, pos_label
        As for `confusion_sweep`. A segment may lack one class.
    segments : array_like of shape (n,)
        Each sample's segment: numbers, text, categories or dates, none missing.
    threshold : float, optional
        The threshold to apply in all segments. By default each gets its own best.
    alpha : float
        The weight of the positive class in ``PCC = alpha * TPR + (1 - alpha) * TNR``.

    Returns
    -------
    SegmentTable

    Examples
    --------
    >>> by_segment([0, 1, 0, 1, 0], [1, 8, 6, 7, 2], ["N", "N", "S", "S", "W"], threshold=5)
    segment  positives  negatives  roc_auc     pcc  threshold     tpr     tnr
          N          1          1   1.0000  1.0000          5  1.0000  1.0000
          S          1          1   1.0000  0.5000          5  1.0000  0.0000
          W          0          1      nan     nan          5     nan  1.0000
    """
    alpha = as_alpha(alpha)
    require_aligned(y_true=y_true, y_score=y_score, segments=segments)
    samples = binary_samples(y_true, y_score, pos_label)
    given = None if threshold is None else as_threshold(threshold, "threshold", samples.dtype)
    codes, keys = as_keys(segments, "segments")
    require_same_length(y_true=samples.positive, segments=codes)

    sizes = cross_tabulate(codes, samples.positive.view(np.uint8), None, (len(keys), 2))
    pieces, starts = _sorted_pieces(samples, codes, sizes)
    used = (sizes[:, 0] + sizes[:, 1]).nonzero()[0]
    starts, sizes = starts.take(used, axis=0), sizes.take(used, axis=0)
    (area, tpr, tnr), (high, low) = _sweep(pieces, starts, sizes, alpha)
    negatives, positives = sizes.T.copy()
    if given is None:
        thresholds = midway(high, low, samples.dtype).astype(np.float64)
        thresholds[tnr == 0] = -np.inf
        with np.errstate(invalid="ignore"):
            thresholds[tpr == 0] = above_all(high[tpr == 0])
        thresholds[np.isnan(area)] = np.nan
    else:
        outcome = read_only((samples.positive.view(np.uint8) + 1) * reaches(samples.scores, given))
        _, fp, tp = cross_tabulate(codes, outcome, None, (len(keys), 3)).take(used, axis=0).T
        tpr, tnr = share_of(tp, positives - tp), share_of(negatives - fp, fp)
        thresholds = np.full(len(used), given.item(), np.float64)
    pcc = mix_rates(tpr, tnr, alpha)
    return SegmentTable(keys[used], positives, negatives, area, pcc, thresholds, tpr, tnr)


def _sorted_pieces(samples: Samples, codes: Array, sizes: Array) -> tuple[Array, Array]:
    """Return the scores sorted within each segment and class, and where those pieces start.

    Pieces of one length lie side by side, so that NumPy sorts them as the rows of a matrix.
    """
    order = sizes.argsort(axis=None)
    lengths = sizes.take(order)
    starts = np.empty_like(sizes)
    starts.put(order, lengths.cumsum() - lengths)
    pieces, cursors = np.empty(len(codes), samples.scores.dtype), starts.copy()
    for at in spans(len(codes), 16 * SPAN):
        deal_into_pieces(codes[at], samples.positive[at], samples.scores[at], cursors, pieces)

    short, long, rest, counts = [], [], pieces, np.bincount(lengths)
    for length in counts.nonzero()[0].tolist():
        count = counts.item(length)
        rows, rest = rest[: count * length].reshape(count, length), rest[count * length :]
        if length > _TASK:
            long += list(rows)
        elif length > 1:
            short += [rows[at : at + _TASK // length] for at in range(0, count, _TASK // length)]
    thread_map(np.ndarray.sort, short, large=len(pieces) > _TASK)
    sort_in_place(*long)
    return pieces, starts


def _sweep(pieces: Array, starts: Array, sizes: Array, alpha: float) -> tuple[Array, Array]:
    """Return the columns that `sweep_segments` writes. A segment that lacks a class has NaN."""
    rates, around = np.full((len(sizes), 3), np.nan), np.zeros((len(sizes), 2), pieces.dtype)
    prices = Goal(alpha).prices()

    def sweep(at: slice) -> None:
        below = np.empty(sizes[at, 1].max(), np.int64)
        sweep_segments(pieces, starts[at], sizes[at], prices, below, rates[at], around[at])

    thread_map(sweep, spans(len(sizes), len(sizes) * _TASK // len(pieces) + 1))
    return rates.T.copy(), around.T
