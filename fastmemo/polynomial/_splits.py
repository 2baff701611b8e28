"""What ``cv=`` stands for: which points each fold trains on, and which it tests on."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_count, as_rng
from fastmemo.polynomial._data import Data


class Splitter(Protocol):
    """A cross-validator of scikit-learn's kind."""

    def split(self, X: Any, y: Any) -> Iterable[tuple[Array, Array]]: ...


Folds: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
Seed: TypeAlias = "int | np.random.Generator | None"


class Split(NamedTuple):
    """The rows of one fold. ``train`` is None if it holds every other point once."""

    train: Array | None
    test: Array


def runs_of(rows: Array, folds: int) -> list[Split]:
    """Cut an ordering of all the points into folds, each of which trains on the rest."""
    edges = [len(rows) * i // folds for i in range(folds + 1)]
    return [Split(None, rows[run]) for run in map(slice, edges, edges[1:])]


def _shuffled(count: int, folds: int, rng: np.random.Generator) -> list[Split]:
    if count <= 2**16 or folds > 2**8:
        return runs_of(rng.permutation(count), folds)
    # A long permutation misses the cache at every step. These folds differ a little in size.
    labels = rng.integers(folds, size=count, dtype=np.uint8)
    rows = np.argsort(labels, kind="stable")
    edges = np.searchsorted(labels, np.arange(1, folds, dtype=np.uint8), sorter=rows)
    return [Split(None, test) for test in np.split(rows, edges)]


def as_splits(cv: Any, rng: Seed, data: Data, y: Any) -> Iterable[Split] | None:
    """Return the folds over the points of ``data``, or None for leaving out one at a time.

    A splitter is shown the user's ``y``, and like index pairs it numbers the user's rows.
    """
    count, x = len(data.points.x), data.given_x
    if isinstance(cv, numbers.Real):
        folds = as_count(cv, "cv", minimum=2)
        if folds > count and folds != len(x):
            raise ValueError(f"cv asks for {folds:,} folds, but there are only {count:,} points")
        return None if folds >= count else _shuffled(count, folds, as_rng(rng))
    if type(cv).__name__ == "LeaveOneOut":  # Listing its folds would take quadratic time.
        return None
    if type(cv).__name__ == "TimeSeriesSplit" and np.any(np.diff(data.points.x) < 0):
        if data.clock.kind == "numbers":
            raise ValueError(
                "TimeSeriesSplit trains on the first rows, but x is not ascending; sort the rows "
                "by x or, if they are in order of time already, pass cv=splitter.split(x)"
            )
        rows = np.argsort(x, kind="stable")
        cv = ((rows[train], rows[test]) for train, test in cv.split(x))
    if hasattr(cv, "split") and not isinstance(cv, (str, bytes)):
        cv = cv.split(data.clock.restore(x)[:, None], y)
    if isinstance(cv, (str, bytes)) or not isinstance(cv, Iterable):
        raise TypeError(
            "cv must be a number of folds, a scikit-learn splitter, or (train, test) pairs of "
            f"indices, not {cv!r}"
        )
    return _listed(cv, len(x), data.kept)


def _listed(pairs: Iterable[Any], count: int, kept: Array | None) -> Iterator[Split]:
    for fold, pair in enumerate(pairs):
        try:
            train, test = pair
        except (TypeError, ValueError):
            raise TypeError(f"fold {fold} of cv is not a (train, test) pair") from None
        train, test = (_as_rows(rows, count, fold) for rows in (train, test))
        used = np.zeros(count, bool)
        used[train] = True
        if used[test].any():
            raise ValueError(
                f"fold {fold} of cv tests on rows that it trains on; a mask must hold booleans, "
                "since integers are row numbers"
            )
        used[test] = True
        if kept is not None:
            renumbered, used = np.cumsum(kept) - 1, used[kept]
            train, test = (renumbered[rows[kept[rows]]] for rows in (train, test))
        if len(test):
            yield Split(None if len(train) + len(test) == len(used) and used.all() else train, test)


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
