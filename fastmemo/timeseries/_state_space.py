"""A structural process in numbers: its likelihood, its posterior and its paths."""

import math
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import spans
from fastmemo.kernels.timeseries.decay import correlate
from fastmemo.kernels.timeseries.structural import (
    DRIFT,
    LEVEL,
    MEMORY,
    MEMORY_RATE,
    NOISE,
    SLOPE,
    TREND,
    VARIANTS,
    WEIGHTS,
    System,
    filter_states,
    score_variants,
    smooth_states,
)
from fastmemo.timeseries._seasons import Seasons, waves
from fastmemo.timeseries._series import MAX_MAGNITUDE, NOTHING, Column, Timeline, take

_ENTRIES_PER_CALL = 2**22
_WIDE = 10.0  # The variance of the first level and of each input's weight, over that of y.
_SLOPE_RATE = 1 / 12  # A slope fades in a dozen steps. One that lasts ruins long forecasts.
_NEVER = 1e-30  # A rate at which nothing fades, and by which one can divide.
_NUDGE = 1e-4
_NUDGES = np.exp(_NUDGE * np.eye(VARIANTS - 1, VARIANTS, 1))
_NO_MATRIX = np.empty((0, 0))


class StateSpace(NamedTuple):
    """A process of ``(y - centre) / scale``, or of its logarithm's, with time counted in steps.

    ``variances`` has the rows of the filter's variants. Each input is measured from its entry in
    ``input_centres``, in units of its entry in ``input_scales``.
    """

    step: float
    multiplicative: bool
    centre: float
    scale: float
    seasons: Seasons
    input_centres: Array
    input_scales: Array
    variances: Array = np.eye(VARIANTS - 1)[NOISE]
    trend_rate: float = 0.0

    def standardised(self, y: Array) -> Array:
        if self.multiplicative and (y <= 0).any():
            raise ValueError(f"y must be positive for this multiplicative process, not {y.min()}")
        return ((np.log(y) if self.multiplicative else y) - self.centre) / (self.scale or 1.0)

    def restored(self, z: Array) -> Array:
        y = self.centre + self.scale * z
        return np.exp(np.minimum(y, math.log(MAX_MAGNITUDE))) if self.multiplicative else y

    def system(self, t: Array, z: Array, inputs: Array | None) -> System:
        """Lay out standardised values at sorted times, from the first of which all parts start."""
        count, powers = len(self.input_scales), self.seasons.powers.repeat(2)
        if count != (0 if inputs is None else inputs.shape[1]):
            raise ValueError(f"the process was fitted with {count} input(s), and X must match")
        size, seasonal = WEIGHTS + len(powers) + count, slice(WEIGHTS, WEIGHTS + len(powers))
        require_memory(24.0 * len(t) * (size + VARIANTS), "the filter", "use a shorter series")
        design, steps = np.empty((len(t), size)), np.zeros(len(t))
        for rows in _stretches(len(t), size):
            design[rows, :WEIGHTS] = 1, 0, 0, 1  # The level and the memory are seen.
            design[rows, seasonal] = waves(t[rows] - t[0], self.seasons.frequencies)
        if inputs is not None:
            design[:, seasonal.stop :] = (inputs - self.input_centres) / self.input_scales
        steps[1:] = (t[1:] - t[:-1]) / self.step
        priors, drifts = np.full(size, _WIDE), np.zeros(size)
        # Strong waves change more than weak ones, though not quite in proportion.
        priors[seasonal], drifts[seasonal] = powers, (powers / powers.sum()) ** 0.8
        return System(steps, z, design, priors, drifts, _SLOPE_RATE, self.trend_rate)

    def log_likelihood(self, column: Column) -> float:
        """Return the log-density of a column."""
        system = self.system(column.t, self.standardised(column.y), column.inputs)
        deviance, _, _ = Filter(system).score(self.variances)
        stretch = len(column.y) * math.log(math.tau**0.5 * (self.scale or 1.0))
        if self.multiplicative:
            stretch += np.log(column.y).sum().item()
        return -deviance / 2 - stretch

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, deviations: Array = NOTHING
    ) -> Array:
        t = np.concatenate([column.t, t_new])
        order, z = t.argsort(kind="stable"), np.full(len(t), np.nan)
        z[: len(column.y)] = self.standardised(column.y)
        inputs = None if inputs_new is None else np.vstack([column.inputs, inputs_new])  # type: ignore[list-item]
        system = self.system(t[order], z[order], take(inputs, order))
        run, links, size = Filter(system), np.empty(system.design.shape), len(system.priors)
        run.filter(self.variances, links)
        sums = np.zeros((2, size)), np.zeros((size, size)) if len(deviations) else None
        rate = self.variances[MEMORY_RATE]
        for part in reversed(run.parts):
            smooth_states(system, rate, run.misses, run.spreads, links, *sums, *part)
        new = order >= len(column.y)
        means = self.restored(-run.misses[new, 0])
        if len(deviations):
            variances = np.maximum(run.spreads[new, 0] - self.variances[NOISE], 0)
            deviations[:] = self.scale * np.sqrt(variances) * (means if self.multiplicative else 1)
        return means

    def draw(self, timeline: Timeline, rng: np.random.Generator) -> Array:
        """Return one noisy path."""
        system, variances = self.system(timeline.t, timeline.t, None), self.variances
        steps = system.steps

        def fading(state: int, rate: float) -> Array:
            path = rng.standard_normal(len(steps))
            correlate(timeline.gaps / self.step, rate, path)
            return path * variances[state] ** 0.5

        gains = np.outer(steps, system.drifts * variances[DRIFT])
        gains[:, LEVEL] = variances[LEVEL] * steps
        gains[:1, LEVEL], gains[:1, WEIGHTS:] = _WIDE, system.priors[WEIGHTS:]
        z = fading(MEMORY, variances[MEMORY_RATE])
        for state, rate in (SLOPE, _SLOPE_RATE), (TREND, self.trend_rate or _NEVER):
            # Given a slope at both ends of a step, what the level gathers is Gaussian.
            slope, half = fading(state, rate), steps * rate / 2
            z += (np.tanh(half) / rate * (slope + np.roll(slope, 1))).cumsum()
            gains[:, LEVEL] += variances[state] * 4 * np.maximum(half - np.tanh(half), 0) / rate**2
        z += (rng.normal(0, np.sqrt(gains)).cumsum(axis=0) * system.design).sum(axis=1)
        return self.restored(rng.normal(z, variances[NOISE] ** 0.5))


class Filter:
    """The filter of one system, with the room that it needs."""

    def __init__(self, system: System) -> None:
        size = len(system.priors)
        self.system, self.work = system, np.empty((size * (size + 7) // 2, VARIANTS))
        self.misses, self.spreads = np.empty((2, len(system.y), VARIANTS))
        self.parts = [(part.start, part.stop) for part in _stretches(len(system.y), size)]

    def filter(self, variances: Array, links: Array = _NO_MATRIX) -> None:
        variants = variances[:, np.newaxis] * _NUDGES
        for part in self.parts:
            filter_states(self.system, variants, self.work, self.misses, self.spreads, links, *part)

    def score(self, variances: Array) -> tuple[float, Array, Array]:
        """Return the deviance, and its gradient and expected Hessian in the logarithms."""
        self.filter(variances)
        slopes, curvatures = np.empty(VARIANTS), np.zeros((VARIANTS, VARIANTS))
        deviance = score_variants(self.misses, self.spreads, slopes, curvatures)
        return deviance, slopes[1:] / _NUDGE, curvatures[1:, 1:] / _NUDGE**2


def _stretches(points: int, states: int) -> list[slice]:
    """Cut the points so that Ctrl-C can act between calls. Each costs a pass over a covariance."""
    return spans(points, _ENTRIES_PER_CALL // states**2 + 1)
