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

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo.kernels.timeseries.kalman import TRIALS, likelihood_terms
from fastmemo.timeseries._kalman import Parameters, map_passes, rate_of
from fastmemo.timeseries._search import minimise
from fastmemo.timeseries._series import Column

_SCAN_STEP = 1.25
# A short series has shallow peaks that lie close together, and costs little to scan finely.
_SHORT_SERIES, _FINE_SCAN_STEP = 300, 0.5
_SHORTEST_SCANNED = -25.0
_FLAT_BEYOND = 100.0  # Keeps the exponentials of u and v finite.
_GAPS_SAMPLED = 1024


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
        # Rounding, and the price of a coarse scan, both grow with the number of points.
        tolerance, hopeless = 1e-9 + 1e-13 * len(profile.y), 50 + len(profile.y) / 2
        scan = profile.scanned_u(), profile.scanned_v()
        best = minimise(profile.deviance, *scan, tolerance, hopeless)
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
        self.threaded_points = threaded * len(self.y)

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
        self.shortest_u, self.span_u = self._u(steps.min()), self._u(steps.sum())
        self.v_origin = self._v_origin() if variance or noise_variance else 0.0

    def scanned_u(self) -> list[float]:
        """Length scales from below the shortest gap to above the whole span."""
        if self.length is not None:
            return [0.0]
        low, high = max(self.shortest_u - 1, _SHORTEST_SCANNED), min(self.span_u + 1, _FLAT_BEYOND)
        step = _SCAN_STEP if len(self.y) > _SHORT_SERIES else _FINE_SCAN_STEP
        return np.arange(low, high, step).tolist()

    def scanned_v(self) -> Array:
        """From little noise to as much as the process can gain over the whole series."""
        highest = max(self.span_u, math.log(len(self.y))) + 1
        if self.variance:
            highest = math.log(len(self.y)) + 1
        elif self.length:  # No short length scale can then stand in for pure noise.
            highest = max(highest, self._u(self.length) + 3)
        return -2 + (highest + 2) / (TRIALS - 1) * np.arange(TRIALS)

    def deviance(self, us: Sequence[float], vs: Array) -> Array:
        """Return minus twice the log-likelihood, up to a constant."""
        lengths = [self._length(u) for u in us]
        return self._solve(lengths, self._ratios(lengths, vs))[0]

    def parameters(self, u: float, v: float, tolerance: float) -> Parameters:
        """Return the process at a point, without noise if that fits as well."""
        length = self._length(u)
        ratios = self._ratios([length], np.full((1, TRIALS), v))
        if self.noise is None:
            ratios[0, 0] = 0.0
        deviances, totals, terms = self._solve([length], ratios)
        trial = 0 if deviances[0, 0] <= deviances[0, 1] + tolerance else 1
        ratio, (_, _, z_one, one_one) = ratios[0, trial], terms[0, :, trial]
        variance = self.variance or totals[0, trial] / (1 + ratio) * self.scale * self.scale
        return Parameters(
            float(self.centre + self.scale * z_one / one_one) if self.mean is None else self.mean,
            float(variance),
            length,
            float(variance * ratio) if self.noise is None else self.noise,
        )

    def _v_origin(self) -> float:
        """Return the shift that brings the scan of v to the data, whatever size is fixed."""
        moves = float(np.square(np.diff(self.y) / self.scale).sum()) / len(self.y) or 1.0
        log_moves = math.log(moves) + 2 * math.log(self.scale)
        if self.variance:  # The scan then ends where noise explains all of each move.
            return log_moves - math.log(2) - math.log(self.variance) - self.scanned_v()[-1]
        return math.log(self.noise) - log_moves if self.noise else 0.0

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
        """Return the deviances, the total variances in units of the scale, and the raw terms."""
        terms = np.empty((len(lengths), 4, TRIALS))
        series = self.gaps, self.y, self.centre, self.scale

        def run(row: int) -> None:
            likelihood_terms(*series, rate_of(lengths[row]), ratios[row], terms[row])

        map_passes(run, range(len(lengths)), self.threaded_points)
        log_determinant, squares, z_one, one_one = terms.swapaxes(0, 1)
        if self.mean is None:
            squares = squares - z_one * z_one / one_one
        count = len(self.y)
        if self.variance:
            totals = (1 + ratios) * (self.variance / self.scale / self.scale)
        elif self.noise:
            totals = (1 + 1 / ratios) * (self.noise / self.scale / self.scale)
        else:
            totals = squares / count
        deviances = count * np.log(totals) + log_determinant + squares / totals
        return np.fmin(deviances, np.inf), totals, terms  # NaN counts as infinitely bad.
