"""The errors of many degrees on many folds, from one Gram matrix where that is accurate."""

import math
from collections.abc import Iterable

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.normal_equations import MAX_CONDITION, add_gram
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.validation import leave_one_out, mean_squares, solve_degrees
from fastmemo.polynomial._data import subset
from fastmemo.polynomial._solver import (
    TASK,
    choose_from_all,
    choose_from_sample,
    refuse_range,
    sum_gram,
)
from fastmemo.polynomial._splits import Partition, Split


class Model:
    """The fits of several degrees to one set of points, in a basis of its own."""

    def __init__(self, points: Points, degrees: Array, name: str) -> None:
        self.points, self.degrees = points, degrees
        order = degrees[-1] + 1
        self.basis = np.empty((3, order))
        self.inverse, self.coef = np.empty((order, order)), np.empty((len(degrees), order))
        if not (choose_from_sample(points, self.basis) and self._solve() < MAX_CONDITION):
            choose_from_all(points, self.basis, name)
            if self._solve() == math.inf:
                refuse_range()

    def _solve(self) -> float:
        self.gram = np.zeros((len(self.inverse) + 1,) * 2)
        sum_gram(self.points, self.basis, self.gram)
        return solve_degrees(
            self.basis, self.gram, self.gram, self.degrees, self.inverse, self.coef
        )

    def errors(self, test: Points) -> Array:
        """Return each degree's mean squared error on other points."""
        return self._errors(test, self.coef)

    def errors_without(self, rows: Array) -> Array:
        """Return each degree's mean squared error on some of the points, if fitted to the rest."""
        test = subset(self.points, rows)
        held_out = np.zeros_like(self.gram)
        add_gram(test, 0, len(rows), self.basis, held_out)
        inverse, coef = np.empty_like(self.inverse), np.empty_like(self.coef)
        rest = self.gram - held_out
        if solve_degrees(self.basis, rest, self.gram, self.degrees, inverse, coef) < MAX_CONDITION:
            return self._errors(test, coef)
        return self.refitted_errors_without(rows)

    def refitted_errors_without(self, rows: Array) -> Array:
        """`errors_without`, for points on which this basis and this Gram matrix depend too much."""
        others = np.ones(len(self.points[0]), bool)
        others[rows] = False
        model = Model(subset(self.points, others), self.degrees, _TRAINING_SET)
        return model.errors(subset(self.points, rows))

    def _errors(self, test: Points, coef: Array) -> Array:
        out = np.empty(len(self.degrees))
        mean_squares(test, 0, len(test[0]), self.basis, self.degrees, coef, out)
        return out


_TRAINING_SET = "a fold's training set"


def fold_errors(
    points: Points, degrees: Array, splits: Partition | Iterable[Split] | None
) -> tuple[Array, float]:
    """Return ``rmse[degree, fold]`` for ascending degrees, and the test-to-training ratio."""
    count = len(points[0])
    model = Model(points, degrees, "x")
    if splits is None:
        return _leave_one_out(model), 1 / (count - 1)

    if isinstance(splits, Partition):
        rows, folds = splits
        batches = spans(len(folds), max(TASK // 4 * len(folds) // count, 1))
        found = thread_map(
            lambda batch: [model.errors_without(rows[fold]) for fold in folds[batch]], batches
        )
        errors, ratio = [row for batch in found for row in batch], 1 / (len(folds) - 1)
    else:
        errors, trained, tested = [], 0, 0
        for train, test in splits:
            if train is None:
                errors.append(model.errors_without(test))
            else:
                own = Model(subset(points, train), degrees, _TRAINING_SET)
                errors.append(own.errors(subset(points, test)))
            trained += count - len(test) if train is None else len(train)
            tested += len(test)
        if not errors:
            raise ValueError("cv gives no folds; a generator of them can be used only once")
        ratio = tested / trained
    return overflow_as_infinity(np.sqrt(np.column_stack(errors))), ratio


def _leave_one_out(model: Model) -> Array:
    points, degrees, count = model.points, model.degrees, len(model.points[0])
    require_memory(8 * len(degrees) * count, "the errors", "use fewer folds")
    rmse = np.empty((len(degrees), count))
    shared = model.basis, degrees, model.inverse, model.coef, rmse
    thread_map(
        lambda part: leave_one_out(points, part.start, part.stop, *shared), spans(count, TASK // 4)
    )
    # Leverage grows with the degree, and sums to the order, so these are few.
    for row in np.flatnonzero(np.isnan(rmse[-1])):
        errors = np.sqrt(model.refitted_errors_without(np.array([row])))
        rmse[:, row] = overflow_as_infinity(errors)
    return rmse


def overflow_as_infinity(errors: Array) -> Array:
    """Far enough outside its training set, a polynomial's terms overflow and sum to NaN."""
    errors[np.isnan(errors)] = np.inf
    return errors
