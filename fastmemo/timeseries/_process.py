"""What a process is to its user, and what it is to the rest of the package."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from fastmemo._arrays import Array, Clock, as_count, as_rng
from fastmemo.timeseries._series import (
    MAX_VALUES,
    Column,
    Series,
    Timeline,
    as_inputs,
    read_times,
    take,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Predictor(Protocol):
    """A process in the units of one series' clock, or a rule that fits one to what it is given."""

    @property
    def noiseless(self) -> bool:
        """Whether two different values at one time are impossible."""

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, with_std: bool = False
    ) -> tuple[Array, Array]:
        """Return the means at the sorted ``t_new``, and standard deviations or an empty array."""


class Process(ABC):
    """A Gaussian process that can be sampled, scored, conditioned and fitted in linear time.

    `rcv` takes an instance as it is, and fits a class within each fold.
    """

    @abstractmethod
    def log_likelihood(self, t: ArrayLike, y: ArrayLike) -> float: ...

    @abstractmethod
    def predict(self, t: ArrayLike, y: ArrayLike, t_new: ArrayLike) -> Array: ...

    @abstractmethod
    def fit(self, t: ArrayLike, y: ArrayLike) -> Process: ...

    @abstractmethod
    def _draw(
        self, clock: Clock, timeline: Timeline, count: int, rng: np.random.Generator
    ) -> Array:
        """Return noisy paths, as ``[path, time]``."""

    @abstractmethod
    def _predictor(self, series: Series) -> Predictor:
        """Return this process in the units of a series."""

    @classmethod
    @abstractmethod
    def _refitter(cls, series: Series) -> Predictor:
        """Return the rule that fits a process of this class to each column that it meets."""

    def sample(
        self,
        t: ArrayLike,
        *,
        columns: int | None = None,
        rng: int | np.random.Generator | None = None,
    ) -> Array:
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
        >>> from fastmemo.timeseries import OrnsteinUhlenbeck
        >>> first, _, again = OrnsteinUhlenbeck().sample([3, 1, 3], rng=0)
        >>> bool(first == again)  # There is no noise.
        True
        """
        times = read_times(t, "t")
        clock = Clock.of(times, "t")
        timeline = Timeline.of(times, clock, "t")
        most = MAX_VALUES // max(len(timeline.t), 1)
        count = 1 if columns is None else as_count(columns, "columns", minimum=1, maximum=most)
        paths = self._draw(clock, timeline, count, as_rng(rng))
        return timeline.in_given_order(paths[0] if columns is None else paths.T)

    def _predict(self, series: Series, t_new: Any, inputs_new: Any, return_std: bool) -> Any:
        predictor = self._predictor(series)
        new = Timeline.of(read_times(t_new, "t_new"), series.clock, "t_new")
        inputs = None
        if inputs_new is not None or series.inputs is not None:
            inputs = take(as_inputs(inputs_new, "X_new", len(new.t)), new.order)
            if inputs is None or series.inputs is None or len(inputs.T) != len(series.inputs.T):
                raise ValueError("X and X_new must both be given, with the same columns")
        columns = series.columns(noiseless=predictor.noiseless)
        if len(new.t) * len(columns) > MAX_VALUES:
            raise ValueError(f"the result would have over {MAX_VALUES:,} entries; split t_new")
        found = [predictor.posterior(column, new.t, inputs, return_std) for column in columns]
        mean, std = found[0]
        if series.y.ndim > 1:
            mean, std = (np.array(part).T for part in zip(*found, strict=True))
        mean = new.in_given_order(mean)
        return (mean, new.in_given_order(std)) if return_std else mean


def predictor_of(process: Process | type[Process], series: Series) -> Predictor:
    """Return what `rcv` makes of a process, or of a class of them."""
    if isinstance(process, type):
        return process._refitter(series)
    predictor = process._predictor(series)
    if predictor.noiseless:
        series.columns(noiseless=True)  # Refuses two values at one time.
    return predictor
