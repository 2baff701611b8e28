"""Pictures of `fastmemo.polynomial` results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import Array, as_floats, as_times, require_aligned
from fastmemo.plot._axes import add_legend, axes_or_new
from fastmemo.polynomial import CrossValidation, DegreeSelection, Fit, LearningCurve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from fastmemo.selection import LearningVerdict


_CURVE_POINTS = 400


def polynomial_fit(
    fit: Fit | DegreeSelection,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fit over its domain, with its 95% bands and, if given, the data.

    Parameters
    ----------
    fit
        A fit, a derivative of one, or the result of ``select_degree``. Several columns are drawn
        without bands.
    x, y
        The data, which bring the prediction band. Named columns label the axes.
    ax
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import plot, polynomial
    >>> x, y = [0, 1, 2, 3], [1, 3, 4, 7]
    >>> ax = plot.polynomial_fit(polynomial.fit(x, y, 1), x, y)
    """
    if (x is None) != (y is None):
        raise TypeError("give both x and y, or neither")
    fit = fit.fit if isinstance(fit, DegreeSelection) else fit
    ax = axes_or_new(ax)
    lowest, highest = fit.domain
    grid = lowest + (highest - lowest) * np.linspace(0, 1, _CURVE_POINTS)
    curves = ax.plot(grid, fit(grid).reshape(len(grid), -1), zorder=3)
    curves[0].set_label(f"degree {fit.degree}")
    bands: Any = {"confidence": 0.35} if len(curves) == 1 else {}
    if bands and x is not None:
        bands["prediction"] = 0.12
    for kind, alpha in bands.items():
        style: Any = {"color": curves[0].get_color(), "alpha": alpha, "linewidth": 0}
        ax.fill_between(grid, *fit.interval(grid, kind=kind), label=f"95% {kind}", **style)
    if x is not None:
        require_aligned(x=x, y=y)
        times, values = as_times(x, "x"), as_floats(y, "y", masked_as_nan=True)
        shown = values if times.missing is None else values[~times.missing.ravel()]
        style = {"color": "0.45", "ms": 4 if len(shown) < 500 else 2, "zorder": 0.5}
        dots = ax.plot(times.present(), shown, ".", rasterized=shown.size > 10_000, **style)
        dots[0].set_label("data")
    ax.set_xlabel(_name(x, "x"), parse_math=False)
    ax.set_ylabel(_name(y, "y"), parse_math=False)
    add_legend(ax)
    return ax


def degree_errors(result: CrossValidation | DegreeSelection, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated error against the degree, and a selection's verdicts.

    Parameters
    ----------
    result
        From `fastmemo.polynomial.cross_validate` or `fastmemo.polynomial.select_degree`.
    ax
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import plot, polynomial
    >>> ax = plot.degree_errors(polynomial.select_degree(range(30), np.log1p(range(30))))
    """
    ax = axes_or_new(ax)
    scores = result.cross_validation if isinstance(result, DegreeSelection) else result
    degrees, rows = np.unique(scores.degrees, return_index=True)
    means = scores.mean_rmse[rows]
    with np.errstate(invalid="ignore"):
        quartiles = np.quantile(scores.rmse[rows], [0.25, 0.75], axis=1)
    ax.fill_between(degrees, *quartiles, alpha=0.2, linewidth=0, label="middle half of the folds")
    ax.plot(degrees, means, ".-", label="mean")
    if isinstance(result, DegreeSelection):
        for marked, marker, color, label in [
            ([result.degree], "o", "C2", "selected"),
            (result.overfit_hawkins, "s", "C1", "overfits by Hawkins"),
            (result.overfit_gelman, "x", "C3", "overfits by Gelman"),
        ]:
            if marked:
                heights = means[np.searchsorted(degrees, marked)]
                ax.plot(marked, heights, marker, color=color, ms=10, fillstyle="none", label=label)
    ax.locator_params(axis="x", integer=True)
    return _finish_errors(ax, "degree", "RMSE", means)


def learning_curve(curve: LearningVerdict, *, ax: Axes | None = None) -> Axes:
    """Draw the error on unseen data against the training size, and the sweet spot.

    Parameters
    ----------
    curve
        From `fastmemo.polynomial.learning_curve` or, for any model, from
        `fastmemo.selection.assess_learning`.
    ax
        Where to draw; by default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import plot, selection
    >>> ax = plot.learning_curve(selection.assess_learning([10, 100], [[0.9, 0.8], [0.3, 0.4]]))
    """
    ax = axes_or_new(ax)
    sizes, mean = curve.train_sizes, curve.mean
    ax.errorbar(sizes, mean, curve.se, fmt=".-", label="test, with its standard error")
    ylabel = "score" if curve.greater_is_better else "error"
    if isinstance(curve, LearningCurve):
        # A polynomial through every point has an error of 0, which would stretch a log scale.
        shown, ylabel = curve.train_rmse > 1e-3 * mean.min(), "RMSE"
        ax.plot(sizes[shown], curve.train_rmse[shown], ".-", label="training")
    height = mean[sizes == curve.sweet_spot]
    ax.plot(curve.sweet_spot, height, "o", color="C2", ms=10, fillstyle="none", label="sweet spot")
    return _finish_errors(ax, "training points", ylabel, mean)


def _finish_errors(ax: Axes, xlabel: str, ylabel: str, errors: Array) -> Axes:
    finite = errors[np.isfinite(errors)]
    if len(finite) and 0 < 10 * finite.min() < finite.max():
        ax.set_yscale("log")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    add_legend(ax)
    return ax


def _name(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return default if name in (None, "") else str(name)
