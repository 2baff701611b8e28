"""`fit`."""

import math
import warnings
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_choice, require_finite
from fastmemo.polynomial._columns import solve_table
from fastmemo.polynomial._data import Data, NanPolicy, as_data, as_degree
from fastmemo.polynomial._noise import NoiseKind, as_noise_kind
from fastmemo.polynomial._result import Fit, Regression
from fastmemo.polynomial._series import solve_series
from fastmemo.polynomial._spread import keep_for_noise

Unit: TypeAlias = Literal["year", "month", "W", "D", "h", "min", "s", "ms", "us", "ns"]

_MOST_COLUMNS_KEPT = 32  # A copy of a wider table would cost more than its fit.
_YEAR = 365.2425  # The mean of the Gregorian calendar, as in NumPy.
_DAYS = {"year": _YEAR, "month": _YEAR / 12, "W": 7.0, "D": 1.0, "h": 1 / 24, "min": 1 / 1440} | {
    unit: 1 / (86_400 * 1000**power) for power, unit in enumerate(("s", "ms", "us", "ns"))
}


def fit(
    x: ArrayLike,
    y: ArrayLike,
    degree: int,
    *,
    axis: int = 0,
    unit: Unit = "D",
    noise: NoiseKind | None = None,
    sample_weight: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> Fit:
    """Fit a polynomial ``p`` that minimises ``sum(sample_weight * (y - p(x))**2)``.

    The normal equations are solved in a basis that suits the data, and the result is refined in
    double-double arithmetic until `Fit.coef` is the exact solution to the last digits.

    Parameters
    ----------
    x : array_like, shape (n,)
        Numbers, dates or time spans.
    y : array_like
        A series, or an array of any shape with a series along ``axis`` for each fit.
    degree
        From 0 to 200.
    axis
        The axis of y that x runs along.
    unit
        What dates and time spans count in, for coefficients and derivatives.
    noise
        What the standard errors and intervals allow for; the fit stays as it is. "independent"
        noise is equally large everywhere. "varying" noise may change in size along x, and
        "correlated" noise is also shared by neighbouring points. "auto" asks the residuals whether
        it is. The default is "auto" for dates and time spans. For numbers it is "varying", or
        "independent" if y has more than 32 columns.
    sample_weight : array_like, shape (n,)
        Non-negative. A row of weight 0 is left out.
    nan_policy
        With "omit", a missing x drops its row, and a missing y drops it for that column alone. A
        column that is left with too few points gets NaN, and one warning counts those.

    Returns
    -------
    Fit

    Raises
    ------
    ValueError
        If the data are not finite, or hold fewer distinct x than there are coefficients.

    Examples
    --------
    >>> line = fit([10, 20, 30], [23, 43, 63], 1)
    >>> line
    Fit(degree=1, coef=[3, 2], rmse=0)
    >>> line([0, 100])
    array([  3., 203.])
    """
    degree, data = as_degree(degree), as_data(x, y, sample_weight, nan_policy, axis)
    if noise is not None:
        kind = as_noise_kind(noise)
    elif data.clock.kind != "numbers":
        kind = "auto"
    else:
        kind = "independent" if math.prod(data.shape) > _MOST_COLUMNS_KEPT else "varying"
    return fit_data(data, degree, unit, kind)


def fit_data(data: Data, degree: int, unit: str, noise: str, fused: bool = True) -> Fit:
    clock, points, shape = data.clock, data.points, data.shape
    step, dated = _DAYS[as_choice(unit, "unit", _DAYS)], clock.kind != "numbers"
    if step != 1 and not dated:
        raise ValueError(f"unit={unit!r} is for dates and time spans, but x holds numbers")
    if shape:
        fits, domain = solve_table(points, degree + 1, float(clock.origin), data.omit)
        if failures := int(np.count_nonzero(np.isnan(fits.rmse))):
            _report_failures(data, failures, degree)
        rmse: Array | float = fits.rmse.reshape(shape)
    else:
        fits, domain = solve_series(points, degree + 1, float(clock.origin), fused)
        rmse = fits.rmse.item()
    coef = fits.powers if step == 1 else fits.powers * step ** np.arange(degree + 1)[:, None]

    kept = None if noise == "independent" else keep_for_noise(points, noise)
    regression = Regression(fits, domain, clock, step, shape, noise, kept)
    return Fit(degree, coef.reshape((-1, *shape)), rmse, unit if dated else None, regression)


def _report_failures(data: Data, failures: int, degree: int) -> None:
    table = data.points.y
    if not data.omit or np.isinf(table).any():
        shown = np.where(np.isnan(table), 0, table) if data.omit else table
        require_finite(np.moveaxis(shown.reshape(-1, *data.shape), 0, data.axis), "y")
    warnings.warn(
        f"{failures:,} of {table.shape[1]:,} columns of y have too few points for degree "
        f"{degree}, so their fits are NaN",
        RuntimeWarning,
        stacklevel=4,
    )
