"""A structural process in numbers: its filter, its paths, and the search for the parts it needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, require_memory
from fastmemo._threads import spans
from fastmemo.kernels.timeseries.decay import correlate
from fastmemo.kernels.timeseries.structural import (
    DRIFT,
    LEVEL_DRIFT,
    MEMORY_RATE,
    MEMORY_VARIANCE,
    NOISE,
    SLOPE_VARIANCE,
    TREND,
    TREND_VARIANCE,
    VARIANTS,
    System,
    filter_states,
    score_variants,
    smooth_states,
)
from fastmemo.timeseries._seasons import Moves, Seasons, typical_step, waves
from fastmemo.timeseries._series import MAX_MAGNITUDE, Column, Timeline, take

_ENTRIES_PER_CALL = 2**22

FITTED_POINTS = 2**15
"""The parameters come from this many of the latest values. The filter still reads them all."""

_WIDE = 10.0  # The variance of the first level and of each input's weight, over that of y.
_SLOPE_STEPS = 12.0  # A slope fades in this many steps. One that lasts ruins long forecasts.
_SMOOTH_SEASON = 16  # In a season of more steps, smooth wiggles would pass for a slope.
_MEMORIES_A_SPAN = 10.0  # A longer memory is no better than a random walk, and much like one.
_WAVES_IN_SEARCH = 16
_LOGARITHM_GAIN = 10.0

# The parts to try without, in turn, and how much deviance each must save to stay.
_OPTIONAL = (
    ([SLOPE_VARIANCE], 4.0),
    ([TREND_VARIANCE], 2.0),
    ([LEVEL_DRIFT, TREND_VARIANCE, SLOPE_VARIANCE], 3.0),
)
_NUDGE = 1e-4
_NUDGES = np.exp(_NUDGE * np.eye(VARIANTS - 1, VARIANTS, 1))
_TOLERANCE = 0.1
_LEAST_DAMPING = 0.1
_MAX_STRIDE = 3.0
_MAX_STEPS = 40
_NO_MATRIX = np.empty((0, 0))


class Components(NamedTuple):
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
    variances: Array
    noiseless: bool = False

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
            raise ValueError(
                f"the process was fitted with {count} input(s), so X must have as many"
            )
        size = TREND + 1 + len(powers) + count
        require_memory(24.0 * len(t) * (size + VARIANTS), "the filter", "use a shorter series")
        elapsed, design = t - t[:1], np.empty((len(t), size))
        for rows in _stretches(len(t), size):
            design[rows, :TREND], design[rows, TREND] = (1, 0, 1), elapsed[rows] / self.step
            design[rows, TREND + 1 : size - count] = waves(elapsed[rows], self.seasons.frequencies)
        if inputs is not None:
            design[:, size - count :] = (inputs - self.input_centres) / self.input_scales
        steps, (priors, drifts) = np.zeros(len(t)), np.zeros((2, size))
        steps[1:] = (t[1:] - t[:-1]) / self.step
        priors[0], priors[TREND + 1 : size - count], priors[size - count :] = _WIDE, powers, _WIDE
        # Strong waves change more than weak ones, though not quite in proportion.
        drifts[TREND + 1 : size - count] = (powers / powers.sum()) ** 0.8
        return System(steps, z, design, priors, drifts, 1 / _SLOPE_STEPS)

    def log_likelihood(self, column: Column) -> float:
        """Return the log-density of a column."""
        system = self.system(column.t, self.standardised(column.y), column.inputs)
        deviance, _, _ = _Filter(system).score(self.variances)
        stretch = len(column.y) * math.log(math.tau**0.5 * (self.scale or 1.0))
        return (
            -deviance / 2 - stretch - (np.log(column.y).sum().item() if self.multiplicative else 0)
        )

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, with_std: bool = False
    ) -> tuple[Array, Array]:
        """Return the means at the sorted ``t_new``, and standard deviations or an empty array."""
        t = np.concatenate([column.t, t_new])
        order, z = t.argsort(kind="stable"), np.full(len(t), np.nan)
        z[: len(column.y)] = self.standardised(column.y)
        inputs = None if inputs_new is None else np.vstack([column.inputs, inputs_new])  # type: ignore[list-item]
        system = self.system(t[order], z[order], take(inputs, order))
        run, links, size = _Filter(system), np.empty(system.design.shape), len(system.priors)
        run.filter(self.variances, links)
        sums = np.zeros((2, size)), np.zeros((size, size)) if with_std else _NO_MATRIX
        rate = self.variances[MEMORY_RATE]
        for part in reversed(run.parts):
            smooth_states(system, rate, run.misses, run.spreads, links, *sums, *part)
        new = order >= len(column.y)
        means = self.restored(-run.misses[new, 0])
        if not with_std:
            return means, np.empty(0)
        deviations = self.scale * np.sqrt(
            np.maximum(run.spreads[new, 0] - self.variances[NOISE], 0)
        )
        return means, deviations * means if self.multiplicative else deviations

    def draw(self, timeline: Timeline, rng: np.random.Generator) -> Array:
        """Return one noisy path."""
        system, variances = self.system(timeline.t, timeline.t, None), self.variances
        steps, priors = system.steps, system.priors
        priors[TREND] = variances[TREND_VARIANCE]
        gains = np.outer(steps, system.drifts * variances[DRIFT])
        gains[:1] = priors
        slope, memory, noise = rng.standard_normal((3, len(steps)))
        correlate(timeline.gaps / self.step, system.slope_rate, slope)
        correlate(timeline.gaps / self.step, variances[MEMORY_RATE], memory)
        # Given the slope at both ends of a step, what the level gathers is Gaussian.
        reach = np.tanh(steps / (2 * _SLOPE_STEPS)) * _SLOPE_STEPS
        bridge = np.maximum(2 * _SLOPE_STEPS * (steps - 2 * reach), 0)
        gains[:, 0] += variances[LEVEL_DRIFT] * steps + variances[SLOPE_VARIANCE] * bridge
        moves = np.sqrt(gains) * rng.standard_normal(gains.shape)
        moves[:, 0] += variances[SLOPE_VARIANCE] ** 0.5 * reach * (slope + np.roll(slope, 1))
        z = (moves.cumsum(axis=0) * system.design).sum(axis=1)
        z += variances[MEMORY_VARIANCE] ** 0.5 * memory + variances[NOISE] ** 0.5 * noise
        return self.restored(z)


class Search(NamedTuple):
    """The rule that fits a structural process to each column. ``periods`` None is to find them."""

    periods: Sequence[float] | None
    dated: bool
    noiseless: bool = False

    def log_likelihood(self, column: Column) -> float:
        return self.fit(column).log_likelihood(column)

    def posterior(
        self, column: Column, t_new: Array, inputs_new: Array | None, with_std: bool = False
    ) -> tuple[Array, Array]:
        return self.fit(column).posterior(column, t_new, inputs_new, with_std)

    def fit(self, column: Column) -> Components:
        """Return the most likely process, with only the parts that earn their place."""
        # Copies of rows would make the likelihood grow without bound as the noise vanishes.
        column, latest = column.without_copies(), slice(-FITTED_POINTS, None)
        t, y = column.t[latest], column.y[latest]
        if not len(y):
            raise ValueError("y has no known value to fit")
        inputs = np.empty((len(y), 0)) if column.inputs is None else column.inputs[latest]
        centres, scales = inputs.mean(axis=0), inputs.std(axis=0)
        scales[(inputs == inputs[0]).all(axis=0)] = np.inf  # A constant input tells nothing.
        step = typical_step(t)
        moves = Moves(t, (inputs - centres) / scales, step)

        centre, scale, z = _standardise(y)
        seasons = moves.seasons(z, self.periods, self.dated)
        multiplicative = False
        if seasons.periods and y.min() > 0:
            logged = _standardise(np.log(y))
            rests = moves.mean_squares(np.c_[z, logged[2]], seasons.frequencies)
            gain = (
                math.log(rests[0] / rests[1]) + 2 * (math.log(scale / logged[1]) - logged[0])
                if logged[1]
                else 0
            )
            if multiplicative := len(y) * gain > _LOGARITHM_GAIN:
                centre, scale, z = logged
                seasons = moves.seasons(z, seasons.periods, self.dated)

        process = Components(
            step, multiplicative, centre, scale, seasons, centres, scales, _NUDGES[:, 0]
        )
        if not scale:
            return process._replace(variances=np.eye(VARIANTS - 1)[NOISE])
        move = moves.mean_squares(z[:, np.newaxis], seasons.frequencies).item()
        has_slope = max(seasons.periods, default=0) < _SMOOTH_SEASON * step
        system = _without_weak_waves(process.system(t, z, inputs), seasons)
        return process._replace(variances=_choose(system, move, has_slope))


def _without_weak_waves(system: System, seasons: Seasons) -> System:
    """Take them out at their rough weights. A pass costs the square of the state's size."""
    weights = seasons.weights[_WAVES_IN_SEARCH:].ravel()
    if not len(weights):
        return system
    weak = TREND + 1 + 2 * _WAVES_IN_SEARCH + np.arange(len(weights))
    parts = system.design, system.priors, system.drifts
    design, priors, drifts = (np.delete(each, weak, axis=-1) for each in parts)
    y = system.y - system.design[:, weak] @ weights
    return system._replace(y=y, design=np.ascontiguousarray(design), priors=priors, drifts=drifts)


def _stretches(points: int, states: int) -> list[slice]:
    """Cut the points so that Ctrl-C can act between calls. Each costs a pass over a covariance."""
    return spans(points, _ENTRIES_PER_CALL // states**2 + 1)


def _standardise(y: Array) -> tuple[float, float, Array]:
    centre = float(y[0] + (y - y[0]).mean())
    z = y - centre
    scale = math.sqrt(np.square(z).mean())
    return centre, scale, z / (scale or 1.0)


class _Filter:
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
        slopes, curvatures = np.empty(VARIANTS), np.empty((VARIANTS, VARIANTS))
        deviance = score_variants(self.misses, self.spreads, slopes, curvatures)
        return deviance, slopes[1:] / _NUDGE, curvatures[1:, 1:] / _NUDGE**2

    def climb(self, logs: Array, used: Array, low: Array, high: Array) -> tuple[float, Array]:
        """Return the least deviance near a start, and where it is, by damped Fisher scoring.

        One pass gives a Hessian, so this needs a fraction of the passes of SciPy's L-BFGS-B.
        """
        deviance, slopes, curvatures = self.score(np.exp(logs) * used)
        damping = _LEAST_DAMPING
        for _ in range(_MAX_STEPS):
            free = np.where(slopes > 0, logs > low, logs < high)
            brakes = np.diag(damping + abs(slopes) / _MAX_STRIDE)
            step = np.linalg.solve(curvatures * free * free[:, np.newaxis] + brakes, -slopes * free)
            if not (promise := -slopes @ step) > _TOLERANCE:
                break
            trial = np.minimum(np.maximum(logs + step, low), high)
            found = self.score(np.exp(trial) * used)
            if (gain := deviance - found[0]) > 0:
                logs, (deviance, slopes, curvatures) = trial, found
                damping = max(damping / 4, _LEAST_DAMPING)
                if gain < _TOLERANCE:
                    break
            else:
                damping = max(8 * damping, 2, 2 * promise / (step @ step))
        return deviance, logs


def _choose(system: System, move: float, has_slope: bool) -> Array:
    """Return the variances of the parts that matter, given the mean square move between points."""
    span, move = max(system.steps.sum(), 1.0), max(move, 1e-8)
    # For each row of the variants: the least value, the first to try, and the greatest.
    low, logs, high = np.log(
        [
            (max(1e-7 * move, 1e-10), move / 5, 10),
            (1e-9 * move, move / 10, 10),
            (1e-9 / span**2, 4 / span**2, 10),
            (1e-9 * move, move / 30, 10),
            (1e-7 * move, move, 100),
            (min(_MEMORIES_A_SPAN / span, 0.2), 0.2, 3),
            (1e-9 * move, move / 1000, 10),
        ]
    ).T
    run, used = _Filter(system), np.ones(len(logs), bool)
    used[SLOPE_VARIANCE], used[DRIFT] = has_slope, system.drifts.any()
    deviance, logs = run.climb(logs, used, low, high)
    for parts, price in _OPTIONAL:
        if used[parts].any():
            fewer = used.copy()
            fewer[parts] = False
            simpler = run.climb(logs, fewer, low, high)
            if simpler[0] < deviance + price:
                used, (deviance, logs) = fewer, simpler
    # Beside a trend, a memory could stand in for the level's drift, so do not let it try.
    variances = np.exp(logs) * used
    steady = variances * (np.arange(len(used)) != LEVEL_DRIFT)
    return steady if used[LEVEL_DRIFT] and run.score(steady)[0] < deviance else variances
