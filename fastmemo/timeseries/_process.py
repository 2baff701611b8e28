"""The Ornstein-Uhlenbeck process."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self, overload

import numpy as np

from fastmemo._arrays import Array, as_count, as_real, as_rng
from fastmemo.kernels.timeseries.decay import correlate
from fastmemo.timeseries._clock import Clock, as_length_scale
from fastmemo.timeseries._fit import fit_parameters
from fastmemo.timeseries._kalman import (
    Parameters,
    log_likelihood,
    map_passes,
    posterior,
    rate_of,
)
from fastmemo.timeseries._series import (
    MAX_MAGNITUDE,
    MAX_VALUES,
    Timeline,
    as_times,
    read_series,
)


@dataclass(frozen=True)
class OrnsteinUhlenbeck:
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
    length_scale: Any = 1.0
    noise_variance: float = 0.0

    def __post_init__(self) -> None:
        checked = {
            "mean": as_real(self.mean, "mean", low=-MAX_MAGNITUDE, high=MAX_MAGNITUDE),
            "variance": as_real(self.variance, "variance", low=0, strict=True),
            "length_scale": as_length_scale(self.length_scale),
            "noise_variance": as_real(self.noise_variance, "noise_variance", low=0),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def sample(self, t: Any, *, columns: int | None = None, rng: Any = None) -> Array:
        """Draw noisy observations of a path.

        Parameters
        ----------
        t : array_like, shape (n,)
            The times.
        columns : int, optional
            The number of independent paths.
        rng : optional
            What `numpy.random.default_rng` takes.

        Returns
        -------
        ndarray, shape (n,) or (n, columns)

        Examples
        --------
        >>> first, _, again = OrnsteinUhlenbeck().sample([3, 1, 3], rng=0)
        >>> bool(first == again)  # There is no noise.
        True
        """
        times = as_times(t, "t")
        clock = Clock.of(times)
        rate = rate_of(clock.length(self.length_scale))
        timeline = Timeline.of(times, clock, "t")
        most = MAX_VALUES // max(len(times), 1)
        count = 1 if columns is None else as_count(columns, "columns", minimum=1, maximum=most)
        generator = as_rng(rng)

        paths = generator.standard_normal((count, len(times)))
        for path in paths:
            correlate(timeline.gaps, rate, path)
        paths *= math.sqrt(self.variance)
        if self.noise_variance:
            paths += generator.normal(self.mean, math.sqrt(self.noise_variance), paths.shape)
        else:
            paths += self.mean
        return timeline.in_given_order(paths[0] if columns is None else paths.T)

    def log_likelihood(self, t: Any, y: Any) -> float:
        """Return the log-density of the known values of ``y``, summed over its columns.

        Without noise, copies of a row count once.

        Raises
        ------
        ValueError
            If there is no noise, and ``y`` has two different values at one time.

        Examples
        --------
        >>> OrnsteinUhlenbeck(noise_variance=0.25).log_likelihood([2, 0, 1], [1, -1, 0.5])
        -4.0163096592...
        """
        series = read_series(t, y)
        process = parameters_of(self, series.clock)
        columns = series.columns(noiseless=not self.noise_variance)
        return sum(map_passes(lambda c: log_likelihood(process, c), columns, len(series.t)))

    @overload
    def predict(
        self, t: Any, y: Any, t_new: Any, *, return_std: Literal[False] = False
    ) -> Array: ...
    @overload
    def predict(
        self, t: Any, y: Any, t_new: Any, *, return_std: Literal[True]
    ) -> tuple[Array, Array]: ...
    def predict(self, t: Any, y: Any, t_new: Any, *, return_std: bool = False) -> Any:
        """Return the posterior of the process at new times, given all of ``y``.

        Parameters
        ----------
        t : array_like, shape (n,)
        y : array_like, shape (n,) or (n, columns)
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
        """
        series = read_series(t, y)
        process = parameters_of(self, series.clock)
        new = Timeline.of(as_times(t_new, "t_new"), series.clock, "t_new")
        columns = series.columns(noiseless=not self.noise_variance)
        if len(new.t) * len(columns) > MAX_VALUES:
            raise ValueError(f"the result would have over {MAX_VALUES:,} entries; split t_new")
        if series.y.ndim == 1:
            mean, std = posterior(process, columns[0], new.t, with_std=return_std)
        else:
            found = [posterior(process, column, new.t, with_std=return_std) for column in columns]
            mean, std = (np.array(part).T for part in zip(*found, strict=True))
        mean = new.in_given_order(mean)
        return (mean, new.in_given_order(std)) if return_std else mean

    @classmethod
    def fit(cls, t: Any, y: Any, **fixed_parameters: Any) -> Self:
        """Return the process under which ``y`` is most likely.

        The search needs no starting point, and does not depend on the units of ``t`` and ``y``.

        Parameters
        ----------
        t : array_like, shape (n,)
        y : array_like, shape (n,) or (n, columns)
            Columns share one set of parameters.
        **fixed_parameters
            Any of ``mean``, ``variance``, ``length_scale`` and ``noise_variance``, to hold fixed.

        Raises
        ------
        ValueError
            If ``y`` is constant, or has values at only one time.

        Examples
        --------
        >>> OrnsteinUhlenbeck.fit([0, 1, 2, 3], [1, 2, 4, 3], mean=0, noise_variance=0)
        OrnsteinUhlenbeck(mean=0.0, variance=6.12..., length_scale=5.81..., noise_variance=0.0)
        """
        template = cls(**fixed_parameters)
        fixed = {name: getattr(template, name) for name in fixed_parameters}
        series = read_series(t, y)
        columns = series.columns(noiseless=fixed.get("noise_variance") == 0)
        length_scale = fixed.pop("length_scale", None)
        length = None if length_scale is None else series.clock.length(length_scale)
        found = fit_parameters(columns, length=length, **fixed)
        if length_scale is None:
            length_scale = series.clock.length_scale(found.length)
        return cls(found.mean, found.variance, length_scale, found.noise_variance)


def parameters_of(process: OrnsteinUhlenbeck, clock: Clock) -> Parameters:
    """Return a process's parameters in the units of a clock."""
    length = clock.length(process.length_scale)
    return Parameters(process.mean, process.variance, length, process.noise_variance)
