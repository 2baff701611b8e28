"""The Ornstein-Uhlenbeck process."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from fastmemo._arrays import Array, Clock, as_real
from fastmemo.kernels.timeseries.decay import correlate
from fastmemo.kernels.timeseries.profile import Given
from fastmemo.timeseries._calendar import Span, as_duration, as_span
from fastmemo.timeseries._fit import fit_parameters
from fastmemo.timeseries._kalman import Parameters, rate_of
from fastmemo.timeseries._process import Process
from fastmemo.timeseries._series import MAX_MAGNITUDE, Series, Timeline, read_series

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True)
class OrnsteinUhlenbeck(Process):
    """A stationary Ornstein-Uhlenbeck process, observed with independent Gaussian noise.

    It is the Gaussian process with covariance ``variance * exp(-|s - t| / length_scale)``. It is
    Markov, so every method is exact, and linear in time and memory once the times are sorted.

    Times may be numbers or dates, uneven, unsorted and repeated. ``y`` has one row a time, and NaN
    where a value is missing. Its columns, if it has any, are independent paths of the process.

    Parameters
    ----------
    mean : float
        The level that the process returns to.
    variance : float
        The variance of the process about its mean, without the noise.
    length_scale : float or time span
        The time in which correlation falls by a factor of e. With dates it is a time span.
    noise_variance : float
        The variance of each observation's own error.

    Examples
    --------
    >>> process = OrnsteinUhlenbeck(length_scale=20, noise_variance=0.1)
    >>> t = np.arange(5000)
    >>> y = process.sample(t, rng=0)
    >>> fitted = OrnsteinUhlenbeck.fit(t, y)
    >>> 15 < fitted.length_scale < 25
    True
    >>> fitted.log_likelihood(t, y) > process.log_likelihood(t, y)
    True
    """

    mean: float = 0.0
    variance: float = 1.0
    length_scale: float | Span = 1.0
    noise_variance: float = 0.0

    def __post_init__(self) -> None:
        length = self._duration
        checked = {
            "mean": as_real(self.mean, "mean", low=-MAX_MAGNITUDE, high=MAX_MAGNITUDE),
            "variance": as_real(self.variance, "variance", low=0, strict=True),
            "length_scale": self.length_scale if isinstance(self.length_scale, Span) else length,
            "noise_variance": as_real(self.noise_variance, "noise_variance", low=0),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def log_likelihood(
        self, t: ArrayLike, y: ArrayLike, *, errors: ArrayLike | None = None
    ) -> float:
        """Return the log-density of the known values of ``y``, summed over its columns.

        Parameters
        ----------
        t : array_like, shape (n,)
        y : array_like, shape (n,) or (n, columns)
            Without noise, copies of a row count once.
        errors : array_like, optional
            The standard deviation of each value's own error, or of each row's, or one for all.
            Its square adds to ``noise_variance``.

        Returns
        -------
        float

        Raises
        ------
        ValueError
            If there is no noise, and ``y`` has two different values at one time.

        Examples
        --------
        >>> OrnsteinUhlenbeck(noise_variance=0.25).log_likelihood([2, 0, 1], [1, -1, 0.5])
        -4.0163096592...
        """
        series = read_series(t, y, errors=errors)
        return self._predictor(series).log_likelihood(series)

    @overload
    def predict(
        self,
        t: ArrayLike,
        y: ArrayLike,
        t_new: ArrayLike,
        *,
        return_std: Literal[False] = False,
        errors: ArrayLike | None = None,
    ) -> Array: ...
    @overload
    def predict(
        self,
        t: ArrayLike,
        y: ArrayLike,
        t_new: ArrayLike,
        *,
        return_std: Literal[True],
        errors: ArrayLike | None = None,
    ) -> tuple[Array, Array]: ...
    def predict(
        self,
        t: ArrayLike,
        y: ArrayLike,
        t_new: ArrayLike,
        *,
        return_std: bool = False,
        errors: ArrayLike | None = None,
    ) -> Any:
        """Return the posterior of the process at new times, given all of ``y``.

        Parameters
        ----------
        t, y, errors
            As in `log_likelihood`.
        t_new : array_like, shape (m,)
            Times before, among or after ``t``, in any order.
        return_std : bool
            Whether to return the standard deviations too. They are those of the process itself: a
            new observation has ``noise_variance`` on top.

        Returns
        -------
        mean : ndarray, shape (m,) or (m, columns)
        std : ndarray of the same shape, if ``return_std``

        Examples
        --------
        >>> OrnsteinUhlenbeck(noise_variance=0.25).predict([0, 1, 2], [1, -1, 0.5], [2.5, 0.5])
        array([0.20179249, 0.02307327])
        >>> OrnsteinUhlenbeck().predict([0, 1, 2], [1, 9, 1], 1, errors=[0.1, 10, 0.1]).round(6)
        array([0.705737])
        """
        return self._predict(read_series(t, y, errors=errors), t_new, None, return_std)

    @classmethod
    def fit(
        cls,
        t: ArrayLike,
        y: ArrayLike,
        *,
        errors: ArrayLike | None = None,
        **fixed_parameters: float | Span,
    ) -> Self:
        """Return the process under which ``y`` is most likely.

        The search needs no starting point, and does not depend on the units of ``t`` and ``y``.

        Parameters
        ----------
        t, y, errors
            As in `log_likelihood`. Columns share one set of parameters. With ``errors``, the
            fitted ``noise_variance`` is the scatter that they leave unexplained.
        **fixed_parameters
            Any of ``mean``, ``variance``, ``length_scale`` and ``noise_variance``, to hold fixed.

        Returns
        -------
        OrnsteinUhlenbeck

        Raises
        ------
        ValueError
            If ``y`` is constant, or has values at only one time.

        Examples
        --------
        >>> OrnsteinUhlenbeck.fit([0, 1, 2, 3], [1, 2, 4, 3], mean=0, noise_variance=0)
        OrnsteinUhlenbeck(mean=0.0, variance=6.12..., length_scale=5.81..., noise_variance=0.0)
        """
        template = cls(**fixed_parameters)  # type: ignore[arg-type]
        series = read_series(t, y, errors=errors)
        fixed = {name: getattr(template, name) for name in fixed_parameters}
        given = Given(
            fixed.get("mean", math.nan),
            fixed.get("variance", math.nan),
            template._length(series.clock) if "length_scale" in fixed else math.nan,
            fixed.get("noise_variance", math.nan),
        )
        if given.noise == 0:
            series.require_one_value_a_time()
        found = fit_parameters(series.columns(), given)
        length = as_span(found.length) if series.dated else found.length
        return cls(
            found.mean, found.variance, fixed.get("length_scale", length), found.noise_variance
        )

    @cached_property
    def _duration(self) -> float:
        return as_duration(self.length_scale, "length_scale")

    def _length(self, clock: Clock) -> float:
        """Return the length scale in the units of a clock's floats."""
        scale = self.length_scale
        if isinstance(scale, float) != (clock.kind == "numbers"):
            wanted = "a number" if clock.kind == "numbers" else "a time span, like timedelta(7)"
            raise TypeError(f"t holds {clock.kind}, so length_scale must be {wanted}: {scale!r}")
        return self._duration

    def _predictor(self, series: Series) -> Parameters:
        if not self.noise_variance:
            series.require_one_value_a_time()
        return Parameters(self.mean, self.variance, self._length(series.clock), self.noise_variance)

    def _draw(self, timeline: Timeline, count: int, rng: np.random.Generator) -> Array:
        rate = rate_of(self._length(timeline.clock))
        paths = rng.standard_normal((count, len(timeline.t)))
        for path in paths:
            correlate(timeline.gaps, rate, path)
        paths *= math.sqrt(self.variance)
        if self.noise_variance:
            paths += rng.normal(self.mean, math.sqrt(self.noise_variance), paths.shape)
        else:
            paths += self.mean
        return paths
