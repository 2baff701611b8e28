"""The errors of many degrees on many folds, from one Gram matrix where that is accurate."""

from itertools import islice

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.normal_equations import System, set_up
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.validation import (
    Ladder,
    errors_without,
    leave_one_out,
    mean_squares,
    solve_ladder,
)
from fastmemo.polynomial._data import subset
from fastmemo.polynomial._passes import TASK, sum_gram_on_threads
from fastmemo.polynomial._series import refuse
from fastmemo.polynomial._splits import Partition, Split, Splits

_FOLDS_IN_HAND = 32  # A splitter's folds can take far more memory than the data.


def fit_ladder(points: Points, degrees: Array, name: str = "x") -> Ladder:
    """Fit ascending degrees, in plain arithmetic."""
    order = int(degrees[-1]) + 1
    basis, system, condition, _ = set_up(sum_gram_on_threads, points, order)
    if not condition < np.inf:
        refuse(points, order, name)
    ladder = Ladder(basis, system, degrees, np.empty((len(degrees), order)))
    solve_ladder(ladder)
    return ladder


def fold_errors(points: Points, whole: Ladder, splits: Splits) -> tuple[Array, float]:
    """Return ``rmse[degree, fold]`` for the ladder's degrees, and the test-to-training ratio."""
    count = len(points.x)
    if splits is None:
        return _leave_one_out(points, whole), 1 / (count - 1)
    if isinstance(splits, Partition):
        return as_rmse(_partition_errors(splits, whole).T), 1 / (len(splits.edges) - 2)

    errors, trained, tested, remaining = [], 0, 0, iter(splits)
    while batch := list(islice(remaining, _FOLDS_IN_HAND)):
        large = len(batch[0].test) > TASK // 16
        errors += thread_map(lambda split: _split_errors(points, whole, split), batch, large=large)
        trained += sum(count - len(test) if train is None else len(train) for train, test in batch)
        tested += sum(len(test) for _, test in batch)
    if not errors:
        raise ValueError("cv gives no folds; a generator of them can be used only once")
    return as_rmse(np.array(errors).T), tested / trained


def _partition_errors(partition: Partition, whole: Ladder) -> Array:
    """Return the mean squared errors, by ``[fold, degree]``."""
    points, edges = partition
    groups = spans(len(edges) - 1, max(TASK // 4 // int(edges[1] + 1), 1))
    out = np.concatenate(
        thread_map(lambda some: _without(points, edges[some.start : some.stop + 1], whole), groups)
    )
    for fold in (out[:, 0] < 0).nonzero()[0]:
        out[fold] = _refitted(points, whole, Split(None, np.arange(*edges[fold : fold + 2])))
    return out


def _split_errors(points: Points, whole: Ladder, split: Split) -> Array:
    if split.train is None:
        (out,) = _without(subset(points, split.test), np.array([0, len(split.test)]), whole)
        if not out[0] < 0:
            return out
    return _refitted(points, whole, split)


def _without(points: Points, edges: Array, whole: Ladder) -> Array:
    basis, (gram, inverse), degrees, coef = whole
    room = Ladder(basis, System(gram.copy(), inverse.copy()), degrees, coef.copy())
    errors_without(points, edges, gram, room, out := np.empty((len(edges) - 1, len(degrees))))
    return out


def _refitted(points: Points, whole: Ladder, split: Split) -> Array:
    train = np.delete(np.arange(len(points.x)), split.test) if split.train is None else split.train
    ladder = fit_ladder(subset(points, train), whole.degrees, "a fold's training set")
    mean_squares(subset(points, split.test), ladder, out := np.empty(len(whole.degrees)))
    return out


def _leave_one_out(points: Points, whole: Ladder) -> Array:
    count = len(points.x)
    require_memory(8 * len(whole.degrees) * count, "the errors", "use fewer folds")
    rmse = np.empty((len(whole.degrees), count))
    thread_map(
        lambda part: leave_one_out(points, part.start, part.stop, whole, rmse),
        spans(count, TASK // 4),
    )
    # Leverage grows with the degree, and sums to the order, so these are few.
    for row in np.flatnonzero(np.isnan(rmse[-1])):
        rmse[:, row] = as_rmse(_split_errors(points, whole, Split(None, np.array([row]))))
    return rmse


def as_rmse(squares: Array) -> Array:
    """Take roots in place. Far outside its training set, a polynomial overflows to NaN."""
    return np.sqrt(np.fmin(squares, np.inf, out=squares), out=squares)
