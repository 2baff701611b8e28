"""What ``cv=`` stands for: which points each fold trains on, and which it tests on."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_count, as_rng, read_only
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.validation import deal
from fastmemo.polynomial._data import Data, subset
from fastmemo.polynomial._passes import TASK


class Splitter(Protocol):
    """A cross-validator of scikit-learn's kind."""

    def split(self, X: Any, y: Any) -> Iterable[tuple[Array, Array]]: ...


Folds: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
Seed: TypeAlias = "int | np.random.Generator | None"


class Split(NamedTuple):
    """The rows of one fold. ``train`` is None if it holds every other point once."""

    train: Array | None
    test: Array


class Partition(NamedTuple):
    """Points in an order in which each fold tests on one run, and trains on the rest."""

    points: Points
    edges: Array


Splits: TypeAlias = Partition | Iterable[Split] | None
"""None leaves out one point at a time."""


def runs_of(points: Points, folds: int) -> Partition:
    return Partition(points, len(points.x) * np.arange(folds + 1) // folds)


def _shuffled(points: Points, folds: int, rng: np.random.Generator) -> Partition:
    count = len(points.x)
    if count <= TASK or folds > 2**8:
        return runs_of(subset(points, rng.permutation(count)), folds)
    # A long permutation misses the cache at every step. These folds differ a little in size.
    labels = rng.integers(folds, size=count, dtype=np.uint8)
    sizes = sum(np.bincount(labels[span], minlength=folds) for span in spans(count, TASK))
    edges = np.append(0, np.cumsum(sizes))

    def dealt(values: Array) -> Array:
        deal(values, labels, edges.copy(), out := np.empty_like(values))
        return read_only(out)

    x, y, w = thread_map(dealt, points[:3])
    return Partition(Points(x, y, w, points.power), edges)


def as_splits(cv: Any, rng: Seed, data: Data, y: Any) -> Splits:
    """Return the folds over the points of ``data``.

    A splitter is shown the user's ``y``, and like index pairs it numbers the user's rows.
    """
    count, x = len(data.points.x), data.given_x
    if isinstance(cv, numbers.Real):
        folds = as_count(cv, "cv", minimum=2)
        if folds > count and folds != len(x):
            raise ValueError(f"cv asks for {folds:,} folds, but there are only {count:,} points")
        return None if folds >= count else _shuffled(data.points, folds, as_rng(rng))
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
