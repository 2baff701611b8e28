"""Which periods a series has, and which waves of each it needs.

All is judged on the moves from point to point, which no trend can dominate. A wave's *evidence* is
its power over that of the frequencies beside it, so it averages 1 in noise of any colour.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmemo._arrays import Array
from fastmemo.timeseries._calendar import CALENDAR, YEAR, can_show

FITTED_POINTS = 2**15
"""Periods and variances come from this many of the latest values. A filter still reads them all."""

_MOST_HARMONICS = 84  # Those of a week of hours.
_MOST_YEARLY_HARMONICS = 26  # Finer ones cost much, and only chase holidays.
_FEW_HARMONICS = 12  # A period with no more keeps them all.
_MOST_WAVES = 96
_WORTH_KEEPING = 2.0  # The evidence that a wave needs.
_CONVINCING = 3.0  # The log odds that a period needs.
_RIDGE = 1e-3
_MOST_CELLS = 2**16
_NEIGHBOURS = 24

_MOST_HIDDEN_PERIODS = 2
_WHOLE_PERIODS = np.arange(2.0, 61)
_MULTIPLES = np.arange(1, 8)
_HARMONICS_WEIGHED = np.arange(1, 29)
_FEWEST_CYCLES = 2.4


class Seasons(NamedTuple):
    """The periods, and their waves, strongest first.

    Each has a frequency, a rough pair of weights, and the mean square that those may have.
    """

    periods: tuple[float, ...]
    frequencies: Array
    weights: Array
    powers: Array


def waves(t: Array, frequencies: Array) -> Array:
    """Return a cosine and a sine for each frequency, as ``[time, 2 * frequency]``."""
    return np.exp(np.multiply.outer(t, 2j * np.pi * frequencies)).view(np.float64)


class Moves:
    """Regressions of the moves between sorted times on waves, a drift and some inputs."""

    def __init__(self, t: Array, inputs: Array, step: float) -> None:
        self.t, self.step = t - t[0], step
        self.weights = np.maximum((t[1:] - t[:-1]) / step, 1)[:, np.newaxis] ** -0.5
        self.others = self._of(np.column_stack([self.t / step, inputs]))
        self.waves: dict[float, Array] = {}
        # Spectra put each move in a cell of an even grid, and have four bins or more a cycle.
        self.cell = max(step, self.t[-1] / _MOST_CELLS)
        self.cells = np.rint(self.t[1:] / self.cell).astype(np.intp)
        self.size = 4 << int(self.t[-1] / self.cell + 1).bit_length()

    def seasons(self, y: Array, given: Sequence[float] | None, dated: bool) -> Seasons:
        """Return the seasons of the ``given`` periods, or of any that the values support."""
        if len(y) < 6 or self.t[-1] < 4 * self.step:
            return Seasons((), np.empty(0), np.empty((0, 2)), np.empty(0))
        periods = list(given or ())
        if given is None and dated:
            periods = [own for own in CALENDAR if can_show(own, self.t[-1], self.step)]
        moves = self._of(y[:, np.newaxis])
        for searches_left in range(_MOST_HIDDEN_PERIODS if given is None else 0, -1, -1):
            frequencies, owners = self._harmonics(periods)
            weights, sizes, rest = self._regress(moves, frequencies)
            power, noise = self._spectrum(rest[:, 0], frequencies)
            noise *= len(rest) / max(len(rest) - 2 * len(frequencies), 1)
            noise += 1e-12 * np.square(moves).mean() + 1e-300
            rivals = searches_left and self._suspects(power, noise, periods, frequencies)
            if not rivals:
                break
            if len(rivals) > 1:
                rivals.sort(key=lambda period: self._cost(moves, [*periods, period]))
            periods.append(rivals[0])

        explained = (weights.reshape(-1, 2) ** 2 * sizes).sum(axis=1)
        noise = noise[self._bins(frequencies)]
        evidence = explained / 2 / noise
        kept, real = np.zeros(len(frequencies), bool), []
        for period in sorted(set(owners.tolist())):
            own = owners == period
            # A long, smooth cycle needs only its first harmonics, and pays for choosing how many.
            odds = _log_odds(evidence[own]).cumsum()
            if given is not None or max(odds[-1], odds.max() - math.log(len(odds))) > _CONVINCING:
                real.append(period)
                kept |= own & ((evidence > _WORTH_KEEPING) | (own.sum() <= _FEW_HARMONICS))
        best = np.flatnonzero(kept)[np.argsort(-evidence[kept])[:_MOST_WAVES]]
        # A weight that the data cannot tell from zero may still be about as large as its error.
        powers = np.minimum((explained + noise) / np.maximum(sizes.sum(axis=1), 1e-6), 10)
        best = best[np.argsort(-powers[best])]
        return Seasons(tuple(real), frequencies[best], weights.reshape(-1, 2)[best], powers[best])

    def mean_squares(self, columns: Array, frequencies: Array) -> Array:
        """Return the mean square of each column's moves, beyond what the regression explains."""
        return np.square(self._regress(self._of(columns), frequencies)[2]).mean(axis=0) + 1e-30

    def _of(self, columns: Array) -> Array:
        return (columns[1:] - columns[:-1]) * self.weights

    def _harmonics(self, periods: list[float]) -> tuple[Array, Array]:
        """Return the frequencies that the times can tell apart, and the shortest period of each."""
        frequencies, owners = np.empty(0), np.empty(0)
        for period in sorted(periods):
            most = _MOST_YEARLY_HARMONICS if period == YEAR else _MOST_HARMONICS
            own = np.arange(1, min(period / self.step / 2, most) + 0.1) / period
            own = own[(abs(own[:, np.newaxis] - frequencies) * self.t[-1] > 0.5).all(axis=1)]
            frequencies = np.concatenate([frequencies, own])
            owners = np.concatenate([owners, np.full(len(own), period)])
        return frequencies, owners

    def _regress(self, moves: Array, frequencies: Array) -> tuple[Array, Array, Array]:
        """Return the waves' weights, their sums of squares as ``[wave, 2]``, and what is left."""
        new = [frequency for frequency in frequencies.tolist() if frequency not in self.waves]
        if new:
            pairs = self._of(waves(self.t, np.array(new))).T.copy().reshape(len(new), 2, -1)
            self.waves.update(zip(new, pairs, strict=True))
        design = np.concatenate(
            [*(self.waves[own] for own in frequencies.tolist()), self.others.T]
        ).T
        gram, count = design.T @ design, 2 * len(frequencies)
        penalties = gram.diagonal() + 1e-9
        sizes = penalties[:count].reshape(-1, 2).copy()
        # A wave's two halves share a penalty, since one of them may all but vanish on these times.
        penalties[:count] = sizes.sum(axis=1).repeat(2)
        weights = np.linalg.solve(gram + np.diag(_RIDGE * penalties), design.T @ moves)
        return weights[:count], sizes, moves - design @ weights

    def _spectrum(self, moves: Array, known: Array) -> tuple[Array, Array]:
        """Return the power in each bin, and the mean that noise has there, from local medians."""
        power = np.abs(np.fft.rfft(np.bincount(self.cells, moves), self.size)) ** 2 / len(moves)
        width = min(_NEIGHBOURS * self.size // (self.cells[-1] + 1), len(power))
        count = 2 * len(power) // width
        starts = np.arange(count) * (len(power) - width) // (count - 1)
        blocks = np.sort(power[starts[:, np.newaxis] + np.arange(0, width, 2)], axis=1)
        means = blocks[:, blocks.shape[1] // 2] / math.log(2)
        # A cycle whose phase wanders makes a hump, which is no noise. Cut it down to its flanks,
        # unless it lies among known harmonics, and may be their leak.
        flanks = means.take(np.arange(count) + np.array([[-2], [2]]), mode="clip").max(axis=0)
        is_low = starts < 2 * self._bins(known).min(initial=self.size)
        means = np.where(is_low, np.minimum(means, flanks), means)
        return power, np.interp(np.arange(len(power)), starts + width / 2, means)

    def _bins(self, frequencies: Array) -> Array:
        return np.minimum(frequencies * (self.cell * self.size) + 0.5, self.size // 2).astype(int)

    def _cost(self, moves: Array, periods: list[float]) -> float:
        """Return a deviance for some periods, in which each wave is paid for or done without."""
        weights, sizes, rest = self._regress(moves, self._harmonics(periods)[0])
        left = float(np.square(rest).sum()) + 1e-300
        noise = left / max(len(rest) - len(weights), 1)
        gains = (weights.reshape(-1, 2) ** 2 * sizes).sum(axis=1) / noise
        is_loose = periods[-1] / self.cell % 1 > 1e-9
        return len(rest) * math.log(noise) + np.minimum(gains, 6).sum() + 6 * is_loose

    def _suspects(
        self, power: Array, noise: Array, periods: list[float], known: Array
    ) -> list[float]:
        """Return the periods whose new harmonics stand out most, unless chance explains them."""
        from scipy.ndimage import maximum_filter1d

        span, evidence = self.t[-1] / self.cell, power / noise
        taken, cycle, centres = np.zeros(len(evidence), bool), self.size / span, self._bins(known)
        # A season that changes leaks power into the frequencies beside its own.
        reach = round(max(1.5 * cycle, 0.04 * centres.min(initial=self.size)))
        for centre in centres.tolist():
            taken[max(centre - reach, 0) : centre + reach + 1] = True
        taken[: math.ceil(_FEWEST_CYCLES * cycle)] = True
        if not (peak := int(np.where(taken, 0, evidence).argmax())):
            return []

        # The highest peak may be any of the first few harmonics. Its top lies between the bins.
        beside = [peak - 1, peak, peak + 1 if peak + 1 < len(evidence) else peak - 1]
        below, top, above = np.log(power[beside] + 1e-300)
        shift = (
            (above - below) / (4 * top - 2 * below - 2 * above) if top > max(below, above) else 0
        )
        loose = self.size / (peak + shift) * _MULTIPLES
        # A whole number of steps is the likelier period, if it stays in phase to the end.
        in_phase = abs(loose / loose.round() - 1) * peak / cycle < 0.03
        multiples = np.outer(periods, _MULTIPLES[1:]).ravel() / self.cell
        lengths = np.concatenate(
            [_WHOLE_PERIODS, multiples, np.where(in_phase, loose.round(), loose)]
        )

        frequencies = _HARMONICS_WEIGHED / lengths[:, np.newaxis]
        # The skirts of a strong peak are no evidence for other frequencies.
        near, wide = (maximum_filter1d(evidence, 2 * round(r * cycle) + 1) for r in (0.5, 2))
        by_bin = np.where(
            taken, 0, _log_odds(np.where(near < wide, np.minimum(evidence, 1), evidence))
        )
        odds = np.where(frequencies < 0.501, by_bin[self._bins(frequencies / self.cell)], 0)
        odds = odds.cumsum(axis=1).max(axis=1) - np.log(lengths) - 2 * (lengths % 1 > 1e-9)
        odds[lengths > span / _FEWEST_CYCLES] = -np.inf
        # The more places there are to look, the more chance finds.
        if not odds.max() > 2 + 0.7 * math.log(span):
            return []
        tallest = len(lengths) - len(loose)
        best = [odds.argmax(), tallest, tallest + odds[tallest:].argmax()]
        return (np.unique(lengths[best]) * self.cell).tolist()


def _log_odds(evidence: Array) -> Array:
    """Return what a harmonic says for its season. A weak one says little against it."""
    return np.log(0.6 + 0.04 * np.exp(0.7 * np.minimum(evidence, 30)))
