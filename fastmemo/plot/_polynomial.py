"""Pictures of `fastmemo.polynomial` results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import as_coordinates, as_floats
from fastmemo.plot._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from fastmemo.polynomial import CrossValidation, DegreeSelection, Fit, LearningCurve
    from fastmemo.selection import LearningVerdict


_CURVE_POINTS = 400


def polynomial_fit(
    fit: Fit, x: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a fit over its domain and, if given, the data. Named columns label the axes."""
    if (x is None) != (y is None):
        raise TypeError("give both x and y, or neither")
    ax = axes_or_new(ax)
    if x is not None:
        positions = as_coordinates(x, "x", masked_as_nan=True)
        values = as_floats(y, "y", masked_as_nan=True)
        dots = ax.plot(positions, values, ".", color="0.55", rasterized=values.size > 10_000)
        dots[0].set_label("data")
    lowest, highest = fit.domain
    grid = lowest + (highest - lowest) * np.linspace(0, 1, _CURVE_POINTS)
    grid = np.unique(grid)  # Dates are rounded to their unit.
    ax.plot(grid, fit(grid))[0].set_label(f"degree {fit.degree}")
    ax.set_xlabel(_name(x, "x"), parse_math=False)
    ax.set_ylabel(_name(y, "y"), parse_math=False)
    ax.legend()
    return ax


def degree_errors(result: CrossValidation | DegreeSelection, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated error against the degree, and a selection's verdicts."""
    ax = axes_or_new(ax)
    scores: Any = getattr(result, "cross_validation", result)
    degrees, rows = np.unique(scores.degrees, return_index=True)
    means = scores.mean_rmse[rows]
    with np.errstate(invalid="ignore"):
        quartiles = np.quantile(scores.rmse[rows], [0.25, 0.75], axis=1)
    ax.fill_between(degrees, *quartiles, alpha=0.2, linewidth=0, label="middle half of the folds")
    ax.plot(degrees, means, ".-", label="mean")
    if scores is not result:
        selection: Any = result
        for marked, marker, color, label in [
            ([selection.degree], "o", "C2", "selected"),
            (selection.overfit_hawkins, "s", "C1", "overfits by Hawkins"),
            (selection.overfit_gelman, "x", "C3", "overfits by Gelman"),
        ]:
            if marked:
                heights = means[np.searchsorted(degrees, marked)]
                ax.plot(marked, heights, marker, color=color, ms=10, fillstyle="none", label=label)
    ax.locator_params(axis="x", integer=True)
    return _finish_errors(ax, "degree", means)


def learning_curve(curve: LearningCurve | LearningVerdict, *, ax: Axes | None = None) -> Axes:
    """Draw the error on unseen data against the training size, and the sweet spot."""
    ax = axes_or_new(ax)
    found: Any = curve
    training = getattr(curve, "train_rmse", None)
    mean, se = (found.mean, found.se) if training is None else (found.test_rmse, found.test_se)
    ax.errorbar(curve.train_sizes, mean, se, fmt=".-", label="test, with its standard error")
    if training is not None:
        ax.plot(curve.train_sizes, training, ".-", label="training")
    ax.axvline(curve.sweet_spot, color="0.4", linestyle=":", label="sweet spot")
    _finish_errors(ax, "training points", mean)
    if training is None:
        ax.set_ylabel("score" if found.greater_is_better else "error")
    elif ax.get_yscale() == "log":  # A polynomial through every point has a training error of 0.
        ax.set_ylim(bottom=mean.min() / 4)
    return ax


def _finish_errors(ax: Axes, xlabel: str, errors: Any) -> Axes:
    finite = errors[np.isfinite(errors)]
    if len(finite) and 0 < 10 * finite.min() < finite.max():
        ax.set_yscale("log")
    ax.set(xlabel=xlabel, ylabel="RMSE")
    ax.legend()
    return ax


def _name(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return default if name in (None, "") else str(name)
