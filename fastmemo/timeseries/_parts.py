"""The search for the parts that a structural process needs, and for their variances."""

import math
from collections.abc import Sequence

import numpy as np

from fastmemo._arrays import Array
from fastmemo.kernels.timeseries.structural import DRIFT, LEVEL, SLOPE, TREND, WEIGHTS, System
from fastmemo.timeseries._calendar import typical_step
from fastmemo.timeseries._seasons import FITTED_POINTS, Moves, Seasons
from fastmemo.timeseries._series import Column
from fastmemo.timeseries._state_space import Filter, StateSpace

_SMOOTH_SEASON = 16  # In a season of more steps, smooth wiggles would pass for a slope.
_MEMORIES_A_SPAN = 10.0  # A longer memory is no better than a random walk, and much like one.
_WAVES_IN_SEARCH = 16
_LOGARITHM_GAIN = 10.0

# The parts to try without, in turn, and how much deviance each must save to stay.
_OPTIONAL = (([SLOPE], 4.0), ([TREND], 2.0), ([LEVEL, SLOPE, TREND], 0.5))
# Few real trends last, so one fades as many times in the series' span as costs under this deviance.
_FADES_A_SPAN, _FADING_PRICE = (2.0, 1.0, 0.5), 2.0

_TOLERANCE = 0.1
_LEAST_DAMPING = 0.1
_MAX_STRIDE = 3.0
_MAX_STEPS = 40


def fit_state_space(periods: Sequence[float] | None, dated: bool, column: Column) -> StateSpace:
    """Return the most likely process, with only the parts that earn their place.

    ``periods`` None is to find them.
    """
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
    seasons = moves.seasons(z, periods, dated)
    multiplicative = False
    if seasons.periods and y.min() > 0 and (logged := _standardise(np.log(y)))[1]:
        rests = moves.mean_squares(np.c_[z, logged[2]], seasons.frequencies)
        gain = math.log(rests[0] / rests[1]) + 2 * (math.log(scale / logged[1]) - logged[0])
        if multiplicative := len(y) * gain > _LOGARITHM_GAIN:
            centre, scale, z = logged
            seasons = moves.seasons(z, seasons.periods, dated)

    process = StateSpace(step, multiplicative, centre, scale, seasons, centres, scales)
    if not scale:
        return process
    move = moves.mean_squares(z[:, np.newaxis], seasons.frequencies).item()
    has_slope = max(seasons.periods, default=0) < _SMOOTH_SEASON * step
    system = _without_weak_waves(process.system(t, z, inputs), seasons)
    variances, trend_rate = _choose(system, move, has_slope)
    return process._replace(variances=variances, trend_rate=trend_rate)


def _standardise(y: Array) -> tuple[float, float, Array]:
    centre = float(y[0] + (y - y[0]).mean())
    z = y - centre
    scale = math.sqrt(np.square(z).mean())
    return centre, scale, z / (scale or 1.0)


def _without_weak_waves(system: System, seasons: Seasons) -> System:
    """Take them out at their rough weights. A pass costs the square of the state's size."""
    weights = seasons.weights[_WAVES_IN_SEARCH:].ravel()
    if not len(weights):
        return system
    weak = WEIGHTS + 2 * _WAVES_IN_SEARCH + np.arange(len(weights))
    parts = system.design, system.priors, system.drifts
    design, priors, drifts = (np.delete(each, weak, axis=-1) for each in parts)
    y = system.y - system.design[:, weak] @ weights
    return system._replace(y=y, design=np.ascontiguousarray(design), priors=priors, drifts=drifts)


def _choose(system: System, move: float, has_slope: bool) -> tuple[Array, float]:
    """Return the variances and the trend's rate, given the mean square move between points."""
    span, move = max(system.steps.sum(), 1.0), max(move, 1e-8)
    # For each row of the variants: the least value, the first to try, and the greatest.
    low, logs, high = np.log(
        [
            (1e-9 * move, move / 10, 10),
            (1e-9 * move, move / 30, 10),
            (1e-9 / span**2, 4 / span**2, 10),
            (1e-7 * move, move, 100),
            (max(1e-7 * move, 1e-10), move / 5, 10),
            (min(_MEMORIES_A_SPAN / span, 0.2), 0.2, 3),
            (1e-9 * move, move / 1000, 10),
        ]
    ).T
    run, used = Filter(system), np.ones(len(logs), bool)
    used[SLOPE], used[DRIFT] = has_slope, system.drifts.any()
    deviance, logs = _climb(run, logs, used, low, high)
    for parts, price in _OPTIONAL:
        if used[parts].any():
            fewer = used.copy()
            fewer[parts] = False
            simpler = _climb(run, logs, fewer, low, high)
            if simpler[0] < deviance + price:
                used, (deviance, logs) = fewer, simpler
    # Beside a trend, a memory could stand in for the level's drift, so do not let it try.
    variances = np.exp(logs) * used
    steady = variances * (np.arange(len(used)) != LEVEL)
    if used[LEVEL] and (without := run.score(steady)[0]) < deviance:
        deviance, variances = without, steady
    for fades in _FADES_A_SPAN if used[TREND] else ():
        run.system = system._replace(trend_rate=fades / span)
        if run.score(variances)[0] < deviance + _FADING_PRICE:
            return variances, fades / span
    return variances, 0.0


def _climb(run: Filter, logs: Array, used: Array, low: Array, high: Array) -> tuple[float, Array]:
    """Return the least deviance near a start, and where it is, by damped Fisher scoring.

    One pass gives a Hessian, so this needs a fraction of the passes of SciPy's L-BFGS-B.
    """
    deviance, slopes, curvatures = run.score(np.exp(logs) * used)
    damping = _LEAST_DAMPING
    for _ in range(_MAX_STEPS):
        free = np.where(slopes > 0, logs > low, logs < high)
        brakes = np.diag(damping + abs(slopes) / _MAX_STRIDE)
        step = np.linalg.solve(curvatures * free * free[:, np.newaxis] + brakes, -slopes * free)
        if not (promise := -slopes @ step) > _TOLERANCE:
            break
        trial = np.minimum(np.maximum(logs + step, low), high)
        found = run.score(np.exp(trial) * used)
        if (gain := deviance - found[0]) > 0:
            logs, (deviance, slopes, curvatures) = trial, found
            damping = max(damping / 4, _LEAST_DAMPING)
            if gain < _TOLERANCE:
                break
        else:
            damping = max(8 * damping, 2, 2 * promise / (step @ step))
    return deviance, logs
