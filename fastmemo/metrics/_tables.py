"""Tables of true against predicted labels."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only, require_memory, require_same_length
from fastmemo._arrays.labels import as_labels, number_jointly
from fastmemo._threads import spans, team, thread_map
from fastmemo.kernels.metrics import task_count
from fastmemo.kernels.metrics.tables import tabulate, tabulate_binary
from fastmemo.metrics._samples import SPAN
from fastmemo.metrics._weights import check_weights


class Predictions(NamedTuple):
    """True and predicted labels as indices into ``classes``, some of which may be unused."""

    true: Array
    predicted: Array
    weights: Array | None
    classes: list[Any]
    binary_table: Array | None
    """The table, if all the indices are 0 or 1."""

    def table(self) -> Array:
        """Return the confusion matrix over ``classes``."""
        if self.binary_table is not None:
            return self.binary_table
        return cross_tabulate(self.true, self.predicted, self.weights, (len(self.classes),) * 2)

    def tallies(self) -> tuple[list[Any], Array]:
        """Return the classes that occur, and rows of their weight: right, true and predicted."""
        tallies = self._all_tallies()
        if np.count_nonzero(tallies[1]) == len(self.classes):
            return self.classes, tallies
        used = self.used(tallies.sum(axis=0))
        return list(compress(self.classes, used)), tallies.compress(used, axis=1)

    def used(self, totals: Array) -> Array:
        """Return the mask of the classes that occur, from their weights, which may yet be 0."""
        if self.weights is not None and not totals.all():
            totals = self._replace(weights=None, binary_table=None)._all_tallies().sum(axis=0)
        return totals > 0

    def _all_tallies(self) -> Array:
        size = len(self.classes)
        if self.binary_table is not None:
            (tn, fp), (fn, tp) = self.binary_table.tolist()
            return np.array([[tn, tp], [tn + fp, fn + tp], [tn + fn, fp + tp]], np.float64)
        if size**2 <= len(self.true):
            table = self.table()
            return np.array([table.diagonal(), table.sum(axis=1), table.sum(axis=0)], np.float64)
        hit = read_only((self.true == self.predicted).view(np.uint8))
        (missed, right), (mistaken, _) = (
            cross_tabulate(codes, hit, self.weights, (size, 2)).T for codes in self[:2]
        )
        return np.array([right, right + missed, right + mistaken], np.float64)


def as_predictions(y_true: Any, y_pred: Any, sample_weight: Any) -> Predictions:
    """Check two vectors of labels and their weights."""
    true, predicted = as_labels(y_true, "y_true"), as_labels(y_pred, "y_pred")
    require_same_length(y_true=true.codes, y_pred=predicted.codes)
    weights, _ = check_weights(sample_weight, len(true.codes))
    if true.names is None and predicted.names is None:
        table = _binary_table(true.codes, predicted.codes, weights)
        if table is not None:
            return Predictions(true.codes, predicted.codes, weights, [0, 1], table)
    rows, columns, classes = number_jointly(true, predicted)
    table = _binary_table(rows, columns, weights) if len(classes) == 2 else None
    return Predictions(rows, columns, weights, classes, table)


def _binary_table(rows: Array, columns: Array, weights: Array | None) -> Array | None:
    if rows.item(0) >> 1 or columns.item(-1) >> 1:  # This spares most other labels a pass.
        return None
    parts = np.empty((task_count(len(rows)), 4), np.int64 if weights is None else np.float64)
    is_binary = tabulate_binary(team(3e-10 * len(rows)), rows, columns, weights, parts)
    return parts[0].reshape(2, 2) if is_binary else None


def cross_tabulate(
    rows: Array, columns: Array, weights: Array | None, shape: tuple[int, int]
) -> Array:
    """Return the count or weight of each pair of indices, which must lie within ``shape``."""
    cells = shape[0] * shape[1]
    require_memory(8 * cells, f"a table of {shape[0]:,} classes", "are these really labels?")

    def count(span: slice) -> Array:
        table = np.zeros(shape, np.int64 if weights is None else np.float64)
        tabulate(rows[span], columns[span], None if weights is None else weights[span], table)
        return table

    # Each span has a table of its own, which must stay small beside it.
    first, *others = thread_map(count, spans(len(rows), max(2 * SPAN, 16 * cells)))
    return sum(others, first)
