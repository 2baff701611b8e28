"""Maximum-likelihood parameters of an Ornstein-Uhlenbeck process.

The best mean and the best overall variance have closed forms. Two parameters are left to search:

- ``u``, the logarithm of the length scale over the typical gap;
- ``v``, the logarithm of the noise variance over the variance that the process gains in that gap.

Neither has a unit. In a long series the data fix ``v`` far better than ``u``, so the likelihood's
ridge lies along an axis, where finite differences stay accurate. If the variance is given, the
ridge follows the noise variance itself, and ``v`` is the logarithm of that.
"""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import spans
from fastmemo.kernels.timeseries.kalman import TRIALS, likelihood_table
from fastmemo.timeseries._kalman import Parameters, map_passes, rate_of
from fastmemo.timeseries._search import minimise
from fastmemo.timeseries._series import Column

_SHORTEST_SCANNED = -36.0  # A shorter gap is lost in the rounding of a typical one.
_FLAT_BEYOND = 100.0  # Keeps the exponentials of u and v finite.
_GAPS_SAMPLED = 1024
_POINTS_A_TASK = 50_000


class _Grid(NamedTuple):
    """The steps of a scan, and how far it may go beyond the usual range of v."""

    u_step: float
    v_step: float
    v_reach: float


# By the most points that each serves. A short series has shallow peaks that lie close together or
# rest on a few points, and costs little to scan finely.
_GRIDS = {
    150: _Grid(0.4, 0.6, 25.0),
    500: _Grid(0.6, 1.0, 15.0),
    3000: _Grid(1.0, 2.0, 10.0),
    math.inf: _Grid(1.5, 3.0, 6.0),
}


class ConstantSeriesError(ValueError):
    """The likelihood has no maximum."""


def fit_parameters(
    columns: list[Column],
    *,
    mean: float | None = None,
    variance: float | None = None,
    length: float | None = None,
    noise_variance: float | None = None,
    threaded: bool = True,
) -> Parameters:
    """Return the most likely process for independent columns. Parameters that are given stay."""
    if noise_variance is None:
        # Copies of rows would make the likelihood grow without bound as the noise vanishes.
        columns = [column.without_copies() for column in columns]
    with np.errstate(all="ignore"):
        profile = _Profile(columns, mean, variance, length, noise_variance, threaded)
        tolerance = 1e-9 + 1e-13 * len(profile.y)  # Rounding grows with the number of points.
        best = minimise(profile.deviance, profile.scanned_u(), profile.scanned_v(), tolerance)
        found = profile.parameters(best.u, best.v, tolerance)
    if not (all(map(math.isfinite, found)) and found.variance >= sys.float_info.min):
        raise ValueError("the fitted variance is beyond the range of float64; rescale y")
    return found


class _Profile:
    """The likelihood over (u, v), with every other free parameter at its best."""

    def __init__(
        self,
        columns: list[Column],
        mean: float | None,
        variance: float | None,
        length: float | None,
        noise_variance: float | None,
        threaded: bool,
    ) -> None:
        self.mean, self.variance, self.length, self.noise = mean, variance, length, noise_variance
        self.gaps, self.y = columns[0].gaps, columns[0].y
        if len(columns) > 1:  # One series, whose infinite gaps keep the columns independent.
            self.gaps = np.concatenate([*(column.gaps[:-1] for column in columns), [np.inf]])
            self.y = read_only(np.concatenate([column.y for column in columns]))
        if not len(self.y):
            raise ValueError("y has no known value to fit")
        self.threaded = threaded

        lowest, highest = float(self.y.min()), float(self.y.max())
        if lowest == highest and None in (variance, length, noise_variance):
            raise ConstantSeriesError(f"y is always {lowest}, so no process fits it best")
        self.centre = float(self.y.mean()) if mean is None else mean
        self.scale = max(highest - self.centre, self.centre - lowest, sys.float_info.min)

        steps = self.gaps[(self.gaps > 0) & (self.gaps < np.inf)]
        if not len(steps):
            if length is None:
                raise ConstantSeriesError("a length scale needs values at two different times")
            steps = np.array([length])
        sample = np.sort(steps[:: 1 + len(steps) // _GAPS_SAMPLED])
        # An upper quantile is typical whether times come in bursts or have a few long breaks.
        self.gap = float(sample[len(sample) * 9 // 10])
        self.shortest_u = max(self._u(steps.min()), _SHORTEST_SCANNED)
        self.span_u = min(self._u(steps.sum()), _FLAT_BEYOND)
        self.has_repeats = any(column.has_repeats for column in columns)
        self.grid = next(grid for most, grid in _GRIDS.items() if len(self.y) <= most)
        # About a given mean, a far longer length scale can stand for a constant offset.
        self.longest_u, self.v_origin = self.span_u + (1.5 if mean is None else 7), 0.0

        # A size that is given must be weighed against that of the moves from point to point.
        if variance:
            log_gain = self._log_mean_square_move() - math.log(2) - math.log(variance)
            self.v_origin = log_gain - self._usual_highest_v()  # There noise explains each move.
            slowest = min(math.log(len(self.y)) + 1 - log_gain, _FLAT_BEYOND)
            self.longest_u = max(self.longest_u, slowest)
        elif noise_variance:
            self.v_origin = math.log(noise_variance) - self._log_mean_square_move()

    def scanned_u(self) -> Array:
        """Length scales from below the shortest gap to above the whole span."""
        if self.length is not None:
            return np.zeros(1)
        return np.arange(self.shortest_u - 1.5, self.longest_u, self.grid.u_step)

    def scanned_v(self) -> Array:
        """From less noise than the process gains in the shortest gap, to noise that drowns it."""
        if self.noise == 0 or (self.noise and self.variance):  # Then v has no effect.
            return np.arange(float(TRIALS))
        # A single row is cheap at any size.
        _, step, reach = self.grid if self.length is None else min(_GRIDS.values())
        low, high = -2 - reach, self._usual_highest_v()
        if self.variance is None:
            drowned = max(self.longest_u, self._u(self.length or self.gap)) + math.log(len(self.y))
            high = min(drowned + 2, high + reach)
            if not self.has_repeats:
                low = max(low, self.shortest_u - 3)
        count = TRIALS * max(round((high - low) / step / TRIALS), 1)
        return low + (high - low) / (count - 1) * np.arange(count)

    def deviance(self, us: Sequence[float], vs: Array) -> Array:
        """Return minus twice the log-likelihood, up to a constant."""
        lengths = [self._length(u) for u in us]
        return self._solve(lengths, self._ratios(lengths, vs))[0]

    def parameters(self, u: float, v: float, tolerance: float) -> Parameters:
        """Return the process at a point, without noise if that fits as well."""
        length = self._length(u)
        ratios = self._ratios([length], np.full((1, TRIALS), v))
        if self.noise is None and not self.has_repeats:
            ratios[0, 0] = 0.0
        deviances, totals, offsets = self._solve([length], ratios)
        trial = 0 if deviances[0, 0] <= deviances[0, 1] + tolerance else 1
        ratio = ratios[0, trial]
        variance = self.variance or totals[0, trial] / (1 + ratio) * self.scale * self.scale
        return Parameters(
            float(self.centre + self.scale * offsets[0, trial]) if self.mean is None else self.mean,
            float(variance),
            length,
            float(variance * ratio) if self.noise is None else self.noise,
        )

    def _usual_highest_v(self) -> float:
        if self.variance:
            return math.log(len(self.y)) + 1
        highest = max(self.span_u, math.log(len(self.y))) + 1
        # With the length fixed, no short one can stand in for pure noise.
        return max(highest, self._u(self.length) + 3) if self.length else highest

    def _log_mean_square_move(self) -> float:
        moves = float(np.square(np.diff(self.y) / self.scale).sum()) / len(self.y) or 1.0
        return math.log(moves) + 2 * math.log(self.scale)

    def _u(self, length: float) -> float:
        return math.log(length) - math.log(self.gap)

    def _length(self, u: float) -> float:
        free = self.gap * math.exp(min(max(u, -_FLAT_BEYOND), _FLAT_BEYOND))
        return self.length or max(free, sys.float_info.min)

    def _ratios(self, lengths: list[float], vs: Array) -> Array:
        """Return the ratios of noise to signal that ``vs`` stand for."""
        if self.noise == 0:
            return np.zeros(vs.shape)
        if self.noise and self.variance:
            return np.full(vs.shape, Parameters(0, self.variance, 1, self.noise).ratio)
        ratios = np.exp(np.minimum(vs, _FLAT_BEYOND) + self.v_origin)
        if self.variance:
            return ratios
        return ratios * [[-math.expm1(-2 * self.gap / length)] for length in lengths]

    def _solve(self, lengths: list[float], ratios: Array) -> tuple[Array, Array, Array]:
        """Return the deviances, and the best total variances and means in units of the scale."""
        log_determinant, squares, z_one, one_one = self._terms(lengths, ratios)
        offsets = z_one / one_one
        if self.mean is None:
            squares = squares - z_one * offsets
        count = len(self.y)
        if self.variance:
            totals = (1 + ratios) * (self.variance / self.scale / self.scale)
        elif self.noise:
            totals = (1 + 1 / ratios) * (self.noise / self.scale / self.scale)
        else:
            totals = squares / count
        deviances = count * np.log(totals) + log_determinant + squares / totals
        return np.fmin(deviances, np.inf), totals, offsets  # NaN counts as infinitely bad.

    def _terms(self, lengths: list[float], ratios: Array) -> Array:
        """Return the four terms of the likelihood, each in the shape of ``ratios``."""
        trials = ratios.reshape(-1, TRIALS)
        rates = np.array([rate_of(length) for length in lengths]).repeat(ratios.shape[1] // TRIALS)
        terms = np.empty((len(trials), 4, TRIALS))
        series = self.gaps, self.y, self.centre, self.scale

        def run(rows: slice) -> None:
            likelihood_table(*series, rates[rows], trials[rows], terms[rows])

        tasks = spans(len(trials), max(_POINTS_A_TASK // len(self.y), 1))
        map_passes(run, tasks, self.threaded * len(self.y) * len(trials) // len(tasks))
        return terms.swapaxes(0, 1).reshape(4, *ratios.shape)
