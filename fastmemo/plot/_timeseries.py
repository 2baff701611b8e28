"""Pictures of `fastmemo.timeseries` results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import as_count
from fastmemo.plot._axes import add_legend, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastmemo.timeseries import RCVLearningCurve, RCVResult


def reconstruction(
    result: RCVResult, *, origin: int = 0, fold: int = 0, column: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the series, the values that one fold removed and filled in, and its forecast.

    Parameters
    ----------
    result : RCVResult
        From `fastmemo.timeseries.rcv` with ``keep=True``.
    origin, fold, column : int
        Which reconstruction to draw.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo.timeseries import rcv
    >>> reconstruction(rcv(np.sin(np.arange(60)), folds=3, keep=True), fold=2).get_xlabel()
    'time'
    """
    from matplotlib.dates import ConciseDateFormatter

    from fastmemo.timeseries import RCVResult

    if not isinstance(result, RCVResult):
        raise TypeError(f"result must come from rcv, not be a {type(result).__name__}")
    _require_one_series(result)
    kept: Any = result.t, result.y, result.removed_times, result.reconstructions, result.predictions
    t, y, removed_times, series, forecasts = kept
    if t is None:
        raise ValueError("result holds no reconstruction; call rcv with keep=True")
    origins, folds = result.prediction_error.shape
    origin = as_count(origin, "origin", maximum=origins - 1)
    fold = as_count(fold, "fold", maximum=folds - 1)
    column = as_count(column, "column", maximum=y[0].size - 1)
    y, filled, forecast = (
        rows.reshape(len(rows), -1)[:, column]
        for rows in (y, series[origin][fold], forecasts[origin][fold])
    )
    start, stop = len(filled), len(filled) + len(forecast)
    missing = np.flatnonzero(np.isnan(y[:start]))
    removed = np.setdiff1d(np.flatnonzero(np.isin(t, removed_times[origin][fold])), missing)
    time_label = "time"
    if t.dtype.kind == "m":  # Matplotlib has no axis for time spans.
        t, time_label = t.astype("timedelta64[us]") / np.timedelta64(1, "D"), "time (days)"

    ax = axes_or_new(ax)
    ax.axvspan(t[start - 1], t[stop - 1], color="0.92", label="test window")
    ax.plot(t[:stop], y[:stop], color="0.45", linewidth=0.8, label="series")
    dots: dict[str, Any] = {"linestyle": "none", "markersize": 4}
    ax.plot(t[removed], y[removed], "o", color="C0", fillstyle="none", label="removed", **dots)
    ax.plot(t[removed], filled[removed], ".", color="C1", label="filled in", **dots)
    if len(missing):
        ax.plot(t[missing], filled[missing], "x", color="C2", label="missing, filled in", **dots)
    marker = "." if len(forecast) == 1 else ""
    ax.plot(t[start:stop], forecast, color="C3", linewidth=1, marker=marker, label="forecast")
    if t.dtype.kind == "M":  # Full dates would overlap.
        formatter = ConciseDateFormatter(ax.xaxis.get_major_locator(), getattr(t, "tz", None))
        ax.xaxis.set_major_formatter(formatter)
    ax.set(xlabel=time_label, ylabel="value")
    add_legend(ax)
    return ax


def rcv_learning_curve(curve: RCVLearningCurve, *, ax: Axes | None = None) -> Axes:
    """Draw both errors against the missing ratio, with one standard deviation over the folds.

    Parameters
    ----------
    curve : RCVLearningCurve
        From `fastmemo.timeseries.rcv_learning_curve`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import timeseries
    >>> curve = timeseries.rcv_learning_curve(np.arange(60), imputer="linear", model="naive")
    >>> rcv_learning_curve(curve).get_ylabel()
    'rmse'
    """
    from fastmemo.timeseries import RCVLearningCurve

    if not isinstance(curve, RCVLearningCurve):
        raise TypeError(f"curve must come from rcv_learning_curve, not be a {type(curve).__name__}")
    _require_one_series(curve)
    ax = axes_or_new(ax)
    order = curve.missing_ratios.argsort()
    ratios = curve.missing_ratios[order]
    for label, error, spread in (
        ("reconstruction", curve.reconstruction_error[order], curve.reconstruction_std[order]),
        ("prediction", curve.prediction_error[order], curve.prediction_std[order]),
    ):
        (line,) = ax.plot(ratios, error, marker="o", label=label)
        ax.fill_between(
            ratios, error - spread, error + spread, color=line.get_color(), alpha=0.2, linewidth=0
        )
    ax.axhline(curve.baseline_error[0], color="0.45", ls=":", label="naive, with nothing removed")
    ax.set_xlabel("missing ratio")
    ax.set_ylabel(curve.metric, parse_math=False)
    ax.legend(title="mean ± s.d. over folds")
    return ax


def _require_one_series(result: RCVResult | RCVLearningCurve) -> None:
    if result.series is not None:
        raise ValueError("this is the result of a panel; draw one series, from its select(label)")
