"""What ``cv=`` stands for: which points each fold trains on, and which it tests on."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays import Array, as_count, as_rng
from fastmemo.polynomial._data import Data


class Partition(NamedTuple):
    """Folds that are runs of ``rows``, an ordering of all the points. Each trains on the rest."""

    rows: Array
    folds: list[slice]


class Split(NamedTuple):
    """The rows of one fold. ``train`` is None if it holds every other point once."""

    train: Array | None
    test: Array


def as_splits(cv: Any, rng: Any, data: Data, x: Any, y: Any) -> Partition | Iterator[Split] | None:
    """Return the folds over the points of ``data``, or None for leaving out one at a time.

    A splitter is shown the user's ``x`` and ``y``, and like index pairs it numbers the user's rows.
    """
    count = len(data.points[0])
    if isinstance(cv, numbers.Real):
        folds = as_count(cv, "cv", minimum=2)
        if folds > count and folds != _given_count(data):
            raise ValueError(f"cv asks for {folds:,} folds, but there are only {count:,} points")
        if folds >= count:
            return None
        edges = [count * i // folds for i in range(folds + 1)]
        return Partition(as_rng(rng).permutation(count), list(map(slice, edges, edges[1:])))
    if type(cv).__name__ == "LeaveOneOut":  # Listing its folds would take quadratic time.
        return None
    if hasattr(cv, "split") and hasattr(cv, "get_n_splits"):
        cv = cv.split(np.asarray(x).reshape(-1, 1), y)
    if isinstance(cv, (str, bytes)) or not isinstance(cv, Iterable):
        raise TypeError(
            "cv must be a number of folds, a scikit-learn splitter, or (train, test) pairs of "
            f"indices, not {cv!r}"
        )
    return _listed(cv, data)


def _given_count(data: Data) -> int:
    return len(data.points[0] if data.kept is None else data.kept)


def _listed(pairs: Iterable[Any], data: Data) -> Iterator[Split]:
    count, kept = len(data.points[0]), data.kept
    renumbered = None if kept is None else np.cumsum(kept) - 1
    for fold, pair in enumerate(pairs):
        try:
            train, test = pair
        except (TypeError, ValueError):
            raise TypeError(f"fold {fold} of cv is not a (train, test) pair") from None
        train, test = (_as_rows(rows, _given_count(data), fold) for rows in (train, test))
        if kept is not None and renumbered is not None:
            train, test = (renumbered[rows[kept[rows]]] for rows in (train, test))
        if not len(test):
            continue
        if len(train) + len(test) == count:
            covered = np.zeros(count, bool)
            covered[train] = covered[test] = True
            train = None if covered.all() else train
        yield Split(train, test)


def _as_rows(value: Any, count: int, fold: int) -> Array:
    rows = np.asarray(value)
    if rows.dtype == bool and rows.shape == (count,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"fold {fold} of cv has an empty training or test set")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise TypeError(f"fold {fold} of cv must hold row numbers, or a boolean for each row")
    if rows.min() < -count or rows.max() >= count:
        raise ValueError(f"fold {fold} of cv has an index outside the {count:,} rows")
    return rows
