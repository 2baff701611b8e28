"""What a process is to its user, and what it is to the rest of the package."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from fastmemo._arrays import Array, as_count, as_rng
from fastmemo.timeseries._series import (
    MAX_VALUES,
    NOTHING,
    Column,
    Series,
    Timeline,
    as_inputs,
    read_timeline,
    take,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Predictor(Protocol):
    """A process in the units of one series' clock."""

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, deviations: Array = ...
    ) -> Array:
        """Return the means at the sorted ``t_new``. Fill ``deviations``, unless it is empty."""


class Refitted(NamedTuple):
    """The predictor that fits a process to each column that it meets."""

    fit: Callable[[Column], Any]

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, deviations: Array = NOTHING
    ) -> Array:
        return self.fit(column).posterior(column, t_new, inputs_new, deviations)


class Process(ABC):
    """A Gaussian process that can be sampled, scored, conditioned and fitted in linear time.

    `rcv` takes an instance as it is, and fits a class within each fold.
    """

    @abstractmethod
    def log_likelihood(self, t: ArrayLike, y: ArrayLike) -> float:
        """Return the log-density of the known values.

        Parameters
        ----------
        t, y : array_like

        Returns
        -------
        float
        """

    @abstractmethod
    def predict(self, t: ArrayLike, y: ArrayLike, t_new: ArrayLike) -> Array:
        """Return the posterior mean at new times.

        Parameters
        ----------
        t, y, t_new : array_like

        Returns
        -------
        ndarray
        """

    @abstractmethod
    def fit(self, t: ArrayLike, y: ArrayLike) -> Process:
        """Return the process under which ``y`` is most likely.

        Parameters
        ----------
        t, y : array_like

        Returns
        -------
        Process
        """

    @abstractmethod
    def _draw(self, timeline: Timeline, count: int, rng: np.random.Generator) -> Array:
        """Return noisy paths, as ``[path, time]``."""

    @abstractmethod
    def _predictor(self, series: Series) -> Predictor:
        """Return this process in the units of a series."""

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
        timeline = read_timeline(t, "t")
        most = MAX_VALUES // max(len(timeline.t), 1)
        count = 1 if columns is None else as_count(columns, "columns", minimum=1, maximum=most)
        paths = self._draw(timeline, count, as_rng(rng))
        return timeline.in_given_order(paths[0] if columns is None else paths.T)

    def _predict(self, series: Series, t_new: Any, inputs_new: Any, return_std: bool) -> Any:
        predictor, new = self._predictor(series), read_timeline(t_new, "t_new", series.clock)
        inputs = (
            None
            if inputs_new is None
            else take(as_inputs(inputs_new, "X_new", len(new.t)), new.order)
        )
        if getattr(inputs, "shape", ())[1:] != getattr(series.inputs, "shape", ())[1:]:
            raise ValueError("X and X_new must both be given, with the same columns")
        columns, count = series.columns(), len(new.t)
        if count * len(columns) > MAX_VALUES:
            raise ValueError(f"the result would have over {MAX_VALUES:,} entries; split t_new")
        if series.y.ndim == 1:
            std = np.empty(count) if return_std else NOTHING
            mean = predictor.posterior(columns[0], new.t, inputs, std)
        else:
            mean = np.empty((count, len(columns)), order="F")
            std = np.empty_like(mean if return_std else mean[:0], order="F")
            for i, column in enumerate(columns):
                mean[:, i] = predictor.posterior(column, new.t, inputs, std[:, i])
        mean = new.in_given_order(mean)
        return (mean, new.in_given_order(std)) if return_std else mean
