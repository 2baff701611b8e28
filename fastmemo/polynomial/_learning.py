"""`learning_curve` and its result."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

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
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.validation import learning_errors
from fastmemo.polynomial._data import as_data, as_degree, for_residuals, omits_nan, subset
from fastmemo.polynomial._folds import overflow_as_infinity
from fastmemo.polynomial._solver import choose_from_all, choose_from_sample
from fastmemo.selection import assess_learning

_DEFAULT_SHARES = np.arange(5, 95, 3) / 100  # The post's 30 sizes.
_TERMS_PER_TASK = 2**22
_MOST_TERMS_PER_TASK = 2**28


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """The outcome of `learning_curve`.

    Attributes
    ----------
    train_sizes : ndarray
        The numbers of training points, ascending.
    train_rmse, test_rmse : ndarray, shape (sizes,)
        The mean over the repeats of the error on the training points, and on the others.
    test_se : ndarray, shape (sizes,)
        The standard error of `test_rmse` that is due to the choice of splits.
    test_errors : ndarray, shape (sizes, repeats)
        Each split's error on unseen points.
    sweet_spot, learns, overtrains
        As in `fastmemo.selection.assess_learning`.
    """

    train_sizes: Array
    train_rmse: Array = field(repr=False)
    test_rmse: Array
    test_se: Array = field(repr=False)
    test_errors: Array = field(repr=False)
    sweet_spot: int
    learns: bool
    overtrains: bool


def learning_curve(
    x: ArrayLike,
    y: ArrayLike,
    degree: int,
    *,
    train_sizes: ArrayLike | None = None,
    repeats: int = 100,
    rng: Any = 0,
    sample_weight: ArrayLike | None = None,
    nan_policy: str = "raise",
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
    confidence_level
        As in `fastmemo.selection.assess_learning`, which gives the verdicts.

    Examples
    --------
    >>> x = np.linspace(0, 1, 200)
    >>> curve = learning_curve(x, np.sin(6 * x), 3, train_sizes=[5, 50, 150])
    >>> curve.sweet_spot, curve.learns, curve.overtrains
    (50, True, False)
    """
    order, repeats = as_degree(degree) + 1, as_count(repeats, "repeats", minimum=2)
    residuals = for_residuals(as_data(x, y, sample_weight, omits_nan(nan_policy)).points)
    points, basis = residuals.points, np.empty((3, order))
    if not choose_from_sample(points, basis):
        choose_from_all(points, basis, "x")
    count = len(points[0])
    sizes = _as_sizes(train_sizes, count, order)
    require_memory(8 * 8 * len(sizes) * repeats, "the errors", "use fewer repeats or sizes")

    train, test = _split_errors(points, order, sizes, repeats, as_rng(rng))
    errors = residuals.in_unit(test)
    verdict = assess_learning(
        sizes,
        residuals.for_verdicts(errors),
        test_train_ratio=(count - sizes) / sizes,
        confidence_level=confidence_level,
    )
    with np.errstate(over="ignore", invalid="ignore"):
        spread = test.std(axis=1, ddof=1)
    return LearningCurve(
        train_sizes=sizes,
        train_rmse=residuals.in_unit(train.mean(axis=1)),
        test_rmse=residuals.in_unit(test.mean(axis=1)),
        test_se=residuals.in_unit(spread / np.sqrt(repeats)),
        test_errors=errors,
        sweet_spot=int(verdict.sweet_spot),
        learns=verdict.learns,
        overtrains=verdict.overtrains,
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
    points: Points, order: int, sizes: Array, repeats: int, rng: np.random.Generator
) -> Array:
    """Return the training and the test errors, each of shape (sizes, repeats)."""
    count = len(points[0])
    terms = (count + order**2) * order  # Of one size in one repeat.
    size_parts = spans(len(sizes), max(_MOST_TERMS_PER_TASK // terms, 1))
    rmse = np.empty((2, len(sizes), repeats))

    def tasks() -> Iterator[tuple[Array, slice, slice]]:
        for part in spans(repeats, max(_TERMS_PER_TASK // (terms * len(sizes)), 1)):
            rows = np.tile(np.arange(count), (part.stop - part.start, 1))
            rng.permuted(rows, axis=1, out=rows)
            yield from ((rows, size_part, part) for size_part in size_parts)

    def measure(task: tuple[Array, slice, slice]) -> None:
        rows, size_part, part = task
        squares = np.empty((len(rows), len(sizes[size_part]), 2))
        room = np.empty((3, order)), np.empty((3, order + 1, order + 1)), np.empty(2 * count)
        learning_errors(subset(points, rows.ravel()), count, sizes[size_part], *room, squares)
        rmse[:, size_part, part] = np.sqrt(squares).T

    for _ in executor_map(measure, tasks(), None):
        pass
    return overflow_as_infinity(rmse)
