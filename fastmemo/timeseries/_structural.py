"""The structural process: a level, a trend, seasons and a short memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from fastmemo._arrays import Array, Clock, as_choice
from fastmemo.kernels.timeseries.structural import LEVEL, SLOPE, TREND
from fastmemo.timeseries._calendar import Span, as_duration, as_period, as_span
from fastmemo.timeseries._parts import fit_state_space
from fastmemo.timeseries._process import Process, Refitted
from fastmemo.timeseries._series import Series, Timeline, read_series
from fastmemo.timeseries._state_space import StateSpace

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_PERIODS = 8
_PARTS = {"drifting level": LEVEL, "trend": TREND, "drifting slope": SLOPE}


@dataclass(frozen=True, eq=False, repr=False)
class Structural(Process):
    """A level and trend that may drift, seasons that may change, a short memory, and noise.

    It is the default imputer and model of `rcv`. Every method is exact and linear in time, on times
    that may be uneven, unsorted and repeated. Until `fit` has made a fitted copy, each method
    fits each column of the data that it is given.

    Parameters
    ----------
    periods : "auto", number, time span, or a sequence of them
        The lengths of the seasons, or ``()`` for none. "auto" tries the day, week and year of dated
        times, and looks for others in the data. A number is in the units of ``t``, or counts rows
        if ``t`` holds dates.

    Attributes
    ----------
    periods : tuple
        After `fit`, those that were kept.
    parts : tuple of str
        After `fit`, what the data support beside the seasons, the memory and the noise: any of
        "drifting level", "trend", "drifting slope" and "multiplicative". The last means that the
        process is that of ``log(y)``.

    Examples
    --------
    >>> t = np.arange(120)
    >>> noise = np.random.default_rng(0).normal(0, 0.1, 120)
    >>> y = t / 10 + np.resize([0, 3, -1, -2], 120) + noise
    >>> fitted = Structural().fit(t, y)
    >>> fitted
    Structural(fitted: trend, season of 4)
    >>> fitted.predict(t, y, [120, 121]).round()
    array([12., 15.])
    """

    periods: Literal["auto"] | float | Span | Iterable[float | Span] = "auto"
    _fitted: tuple[str, StateSpace] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.periods, str):
            as_choice(self.periods, "periods", ["auto"])
            return
        periods = tuple(self.periods) if isinstance(self.periods, Iterable) else (self.periods,)
        if len(periods) > _MOST_PERIODS:
            raise ValueError(f"periods must hold at most {_MOST_PERIODS}, not {len(periods):,}")
        for period in periods:
            as_duration(period, "periods")
        object.__setattr__(self, "periods", periods)

    @property
    def parts(self) -> tuple[str, ...]:
        if self._fitted is None:
            return ()
        process = self._fitted[1]
        parts = tuple(name for name, row in _PARTS.items() if process.variances[row])
        return parts + ("multiplicative",) * process.multiplicative

    def fit(self, t: ArrayLike, y: ArrayLike, *, X: ArrayLike | None = None) -> Self:
        """Return a copy with the periods, parts and variances under which ``y`` is most likely.

        Parameters
        ----------
        t : array_like, shape (n,)
            Numbers or dates.
        y : array_like, shape (n,)
            NaN is missing.
        X : array_like, shape (n,) or (n, inputs), optional
            Inputs, each of which has a linear effect on ``y``.

        Returns
        -------
        Structural

        Examples
        --------
        >>> Structural().fit(np.arange(70), np.resize([5, 0, 0, 1, 0, 0, 2], 70)).periods
        (7.0,)
        """
        series = read_series(t, y, inputs=X)
        column, *others = series.columns()
        if others:
            raise ValueError("y must have one column, since each needs its own fit")
        process = self._refitted(series).fit(column)
        periods, kind = process.seasons.periods, series.clock.kind
        return type(self)(
            periods if kind == "numbers" else map(as_span, periods), _fitted=(kind, process)
        )

    def log_likelihood(self, t: ArrayLike, y: ArrayLike, *, X: ArrayLike | None = None) -> float:
        """Return the log-density of the known values of ``y``, summed over its columns.

        Parameters
        ----------
        t, y, X
            As in `fit`, but ``y`` may have columns.

        Returns
        -------
        float

        Examples
        --------
        >>> t = np.arange(70)
        >>> y = np.sin(t) + np.random.default_rng(0).normal(0, 0.1, 70)
        >>> Structural(2 * np.pi).log_likelihood(t, y) > Structural(()).log_likelihood(t, y)
        True
        """
        series = read_series(t, y, inputs=X)
        process = self._predictor(series)
        return sum(
            (process.fit(own) if isinstance(process, Refitted) else process).log_likelihood(own)
            for own in series.columns()
        )

    @overload
    def predict(
        self,
        t: ArrayLike,
        y: ArrayLike,
        t_new: ArrayLike,
        *,
        return_std: Literal[False] = False,
        X: ArrayLike | None = None,
        X_new: ArrayLike | None = None,
    ) -> Array: ...
    @overload
    def predict(
        self,
        t: ArrayLike,
        y: ArrayLike,
        t_new: ArrayLike,
        *,
        return_std: Literal[True],
        X: ArrayLike | None = None,
        X_new: ArrayLike | None = None,
    ) -> tuple[Array, Array]: ...
    def predict(
        self,
        t: ArrayLike,
        y: ArrayLike,
        t_new: ArrayLike,
        *,
        return_std: bool = False,
        X: ArrayLike | None = None,
        X_new: ArrayLike | None = None,
    ) -> Any:
        """Return the posterior of the process at new times, given all of ``y``.

        Parameters
        ----------
        t, y, X
            As in `fit`, but ``y`` may have columns.
        t_new : array_like, shape (m,)
            Times before, among or after ``t``, in any order.
        return_std : bool
            Whether to return the standard deviations too. They leave out the noise of a new
            observation, and the uncertainty of the fitted variances.
        X_new : array_like, shape (m,) or (m, inputs)
            The inputs at ``t_new``, if ``X`` is given.

        Returns
        -------
        mean : ndarray, shape (m,) or (m, columns)
            For a multiplicative process it is the median.
        std : ndarray of the same shape, if ``return_std``
            For a multiplicative process it is the median times that of the logarithm.

        Examples
        --------
        >>> Structural().predict(np.arange(20), 2 * np.arange(20), [25]).round(2)
        array([50.])
        """
        return self._predict(read_series(t, y, inputs=X), t_new, X_new, return_std)

    def __repr__(self) -> str:
        if self._fitted is None:
            return f"Structural(periods={self.periods!r})"
        kind, process = self._fitted
        unit = "" if kind == "numbers" else " days"
        seasons = [
            f"season of {p:.5g}{unit}".replace(" 1 days", " 1 day") for p in process.seasons.periods
        ]
        return f"Structural(fitted: {', '.join([*self.parts, *seasons]) or 'a steady level'})"

    def _refitted(self, series: Series) -> Refitted:
        given: Any = self.periods
        periods = None if given == "auto" else [as_period(p, "periods", series) for p in given]
        return Refitted(partial(fit_state_space, periods, series.dated))

    def _state_space(self, clock: Clock) -> StateSpace:
        if self._fitted is None:
            raise ValueError("a Structural has no variances to sample from, until it is fitted")
        kind, process = self._fitted
        if (kind == "numbers") != (clock.kind == "numbers"):
            raise TypeError(f"t holds {clock.kind}, but the process was fitted on {kind}")
        return process

    def _predictor(self, series: Series) -> Refitted | StateSpace:
        return self._refitted(series) if self._fitted is None else self._state_space(series.clock)

    def _draw(self, timeline: Timeline, count: int, rng: np.random.Generator) -> Array:
        process = self._state_space(timeline.clock)
        return np.array([process.draw(timeline, rng) for _ in range(count)])
