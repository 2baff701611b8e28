"""`learning_curve` and its result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import (
    Array,
    as_count,
    as_numeric,
    as_rng,
    as_vector,
    require_finite,
    require_memory,
)
from fastmemo._threads import executor_map, spans
from fastmemo.kernels.polynomial.normal_equations import blank_system
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.validation import Ladder, learning_errors
from fastmemo.polynomial._curves import values_at
from fastmemo.polynomial._data import (
    NanPolicy,
    as_data,
    as_degree,
    for_residuals,
    for_verdicts,
    subset,
)
from fastmemo.polynomial._folds import as_rmse
from fastmemo.polynomial._series import solve_series
from fastmemo.polynomial._splits import Seed
from fastmemo.selection import LearningVerdict, assess_learning

if TYPE_CHECKING:
    import pandas

_DEFAULT_SHARES = np.arange(5, 95, 3) / 100  # The post's 30 sizes.
_TERMS_PER_TASK = 2**22
_MOST_TERMS_PER_TASK = 2**28


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(LearningVerdict):
    """The result of `learning_curve`: a `fastmemo.selection.LearningVerdict`, and the raw errors.

    Attributes
    ----------
    verdict, sweet_spot, learns, overtrains, train_sizes, greater_is_better
        As in `fastmemo.selection.LearningVerdict`.
    mean, se : ndarray, shape (sizes,)
        The curve that is judged and drawn: the error on unseen points, freed of the luck of the
        test sets, and its standard error.
    train_rmse, test_rmse : ndarray, shape (sizes,)
        The mean over the repeats of the error on the training points, and on the others.
    test_se : ndarray, shape (sizes,)
        The standard error of `test_rmse` that is due to the choice of splits.
    test_errors : ndarray, shape (sizes, repeats)
        Each split's error on unseen points.
    """

    train_rmse: Array
    test_rmse: Array
    test_se: Array
    test_errors: Array

    def to_frame(self) -> pandas.DataFrame:
        """Return the curves, with a row for each training size.

        Returns
        -------
        pandas.DataFrame
        """
        names = ["train_rmse", "test_rmse", "test_se"]
        frame = super().to_frame().assign(**{name: getattr(self, name) for name in names})
        return frame[[*names, "mean", "se"]]


def learning_curve(
    x: ArrayLike,
    y: ArrayLike,
    degree: int,
    *,
    train_sizes: ArrayLike | None = None,
    repeats: int = 100,
    rng: Seed = 0,
    sample_weight: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    tolerance: float = 0.1,
    confidence_level: float = 0.95,
) -> LearningCurve:
    """Measure how the error on unseen data changes with the number of training points.

    Each repeat draws ``rng.permutation(len(x))``. For each size it trains on the first points of
    that order, and tests on all the others. If ties leave a training set with too few distinct x,
    it gets the highest degree that it allows.

    Parameters
    ----------
    x, y, degree, sample_weight, nan_policy
        As in `fit`, for one series. Weights apply to the fits and to the errors.
    train_sizes
        Numbers of points or, if all are below 1, shares of them. By default 5% to 92% in steps
        of 3%, without the sizes that are too small for the degree.
    repeats
        The number of random splits of each size.
    rng
        Draws the splits.
    tolerance, confidence_level
        As in `fastmemo.selection.assess_learning`, which gives the verdicts.

    Returns
    -------
    LearningCurve

    Examples
    --------
    >>> x = np.linspace(0, 1, 200)
    >>> curve = learning_curve(x, np.sin(6 * x), 3, train_sizes=[5, 50, 150])
    >>> curve.sweet_spot, curve.learns, curve.overtrains
    (50, True, False)
    """
    order, repeats = as_degree(degree) + 1, as_count(repeats, "repeats", minimum=2)
    data, resolution = for_residuals(as_data(x, y, sample_weight, nan_policy))
    points = data.points
    whole, _ = solve_series(points, order, 0.0, fused=False)
    residuals = points.y - values_at(whole, points.x)[:, 0]
    sizes = _as_sizes(train_sizes, len(points.x), order)
    require_memory(8 * 12 * len(sizes) * repeats, "the errors", "use fewer repeats or sizes")
    train, test, luck = _split_errors(points, residuals, order, sizes, repeats, as_rng(rng))

    # Without the luck of the test sets, what is left is the effect of the training sets.
    found = assess_learning(
        sizes,
        for_verdicts(test - luck, resolution),
        tolerance=tolerance,
        test_train_ratio=0,
        confidence_level=confidence_level,
    )
    with np.errstate(over="ignore", invalid="ignore"):
        spread = test.std(axis=1, ddof=1)
    return LearningCurve(
        **vars(found),
        train_rmse=train.mean(axis=1),
        test_rmse=test.mean(axis=1),
        test_se=spread / np.sqrt(repeats),
        test_errors=test,
    )


def _as_sizes(value: ArrayLike | None, count: int, order: int) -> Array:
    if count <= order:
        raise ValueError(
            f"degree {order - 1} needs {order} points to train on and one to test on, "
            f"but there are only {count}"
        )
    if value is None:
        sizes = np.unique((_DEFAULT_SHARES * count + 1e-9).astype(np.intp))
        return sizes[sizes >= order] if sizes[-1] >= order else np.array([order])

    sizes = as_vector(np.atleast_1d(as_numeric(value, "train_sizes")), "train_sizes")
    require_finite(sizes, "train_sizes")
    if not len(sizes):
        raise ValueError("train_sizes is empty")
    if sizes.max() < 1:
        sizes = np.floor(np.maximum(sizes, 0).astype(np.float64) * count + 1e-9)
    elif np.any(sizes % 1):
        raise ValueError("train_sizes must all be whole numbers, or all be shares below 1")
    if sizes.min() < order or sizes.max() >= count:
        raise ValueError(
            f"train_sizes must give {order} to {count - 1:,} points, to fit degree {order - 1} and "
            f"leave one to test on, but give {sizes.min():,.0f} to {sizes.max():,.0f}"
        )
    return np.unique(sizes.astype(np.intp))


def _split_errors(
    points: Points,
    residuals: Array,
    order: int,
    sizes: Array,
    repeats: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Return the training errors, the test errors and their luck, each by ``[size, repeat]``.

    ``residuals`` are those of the fit to all the points. A test set's luck is how far their rmse on
    it lies above their rmse on all.
    """
    count = len(points.x)
    terms = (count + order**2) * order  # Of one size in one repeat.
    size_parts = spans(len(sizes), max(_MOST_TERMS_PER_TASK // terms, 1))
    squares = np.empty((3, len(sizes), repeats))
    weighted = residuals**2 * (points.w if points.power else 1)

    def tasks() -> Iterator[tuple[Array, slice, slice]]:
        for part in spans(repeats, max(_TERMS_PER_TASK // (terms * len(sizes)), 1)):
            rows = np.tile(np.arange(count), (part.stop - part.start, 1))
            rng.permuted(rows, axis=1, out=rows)
            yield from ((rows, size_part, part) for size_part in size_parts)

    def measure(task: tuple[Array, slice, slice]) -> None:
        rows, size_part, part = task
        some, out = sizes[size_part], np.empty((len(rows), len(sizes[size_part]), 2))
        ladder = Ladder(*blank_system(order), np.empty(1, np.intp), np.empty((1, order)))
        room = np.empty_like(ladder.system.gram), np.empty(count)
        learning_errors(subset(points, rows.ravel()), some, ladder, room, out)
        squares[:2, size_part, part] = out.T

        def tails(values: Array) -> Array:
            return np.add.reduceat(values[rows], some, axis=1)[:, ::-1].cumsum(axis=1)[:, ::-1]

        totals = tails(points.w) if points.power else count - some
        squares[2, size_part, part] = (tails(weighted) / totals).T

    for _ in executor_map(measure, tasks(), None):
        pass
    train, test, baseline = as_rmse(squares)
    overall = np.sqrt(weighted.sum() / (points.w.sum() if points.power else count))
    return train, test, baseline - overall
