"""Each time-series kernel against its dense or plain twin."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo._arrays import read_only
from fastmemo.kernels.timeseries import (
    decay,
    folds,
    forecasts,
    kalman,
    profile,
    scoring,
    search,
    splits,
    structural,
    survey,
)
from fastmemo.reference import timeseries as reference

CENTRE = 3.0
TOLERANCE = {"rtol": 1e-8, "atol": 1e-8}


def halves(count):
    return [(0, count // 2), (count // 2, count)]


class Problem(NamedTuple):
    t: np.ndarray
    z: np.ndarray
    rate: float
    ratio: float
    rng: np.random.Generator

    @property
    def gaps(self):
        return np.array(reference.measure_gaps(self.t.tolist())[0])

    @property
    def series(self):
        return self.gaps, read_only(self.z + CENTRE)

    @property
    def parameters(self):
        return CENTRE, self.rate, 1 / (1 + self.ratio), self.ratio / (1 + self.ratio)


@st.composite
def problems(draw, sizes, *, repeats=True, missing=False):
    rng, size = np.random.default_rng(draw(st.integers(0, 999))), draw(sizes)
    ratio = draw(st.sampled_from([0.0, 1e-4, 0.3, 50.0]))
    steps = [0.01, 1.0, 1.0, 2.5, 700.0] + [0.0] * (repeats and ratio > 0)
    t, z = rng.choice(steps, size).cumsum(), rng.normal(size=size)
    z[rng.random(size) < missing * draw(st.sampled_from([0, 0.3, 1]))] = np.nan
    return Problem(read_only(t), z, draw(st.sampled_from([1e-3, 0.3, 20.0])), ratio, rng)


SHORT = st.integers(1, 40)
ACROSS_BLOCKS = SHORT | st.integers(decay.BLOCK - 2, decay.BLOCK + 20)


def test_decays_are_accurate_at_every_distance():
    gaps = np.r_[np.geomspace(1e-50, 0.01, 100), np.linspace(0.01, 2, 100), 30, 199]
    decays, renewals = np.empty((2, decay.BLOCK))
    decay.fill_decays(gaps, 0, 1.0, decays, renewals)
    assert_allclose(decays[: len(gaps)], np.exp(-gaps), rtol=6e-16)
    assert_allclose(renewals[: len(gaps)], -np.expm1(-2 * gaps), rtol=8e-16)


@given(problems(ACROSS_BLOCKS, repeats=False))
def test_correlate(p):
    path = p.z.copy()
    decay.correlate(p.gaps, p.rate, path)
    assert_allclose(path, reference.correlate(p.t, p.rate, p.z), **TOLERANCE)


@given(problems(ACROSS_BLOCKS))
def test_likelihood_terms(p):
    ratios, terms = p.ratio + np.array([0, 1e-3, 1, 1e6]), np.empty(4 * kalman.TRIALS)
    kalman.likelihood_terms(*p.series, CENTRE, 2.0, p.rate, ratios, terms)
    expected = [reference.likelihood_terms(p.t, p.z / 2, p.rate, ratio) for ratio in ratios]
    assert_allclose(terms.reshape(4, -1).T, expected, **TOLERANCE)


@given(problems(ACROSS_BLOCKS), st.integers(1, 20), st.integers(1, 20), st.sampled_from("CF"))
def test_likelihood_columns(p, columns, together, order):
    z = np.asarray(p.rng.normal(size=(len(p.t), columns)), order=order)
    (means, squares), y = np.zeros((2, columns)), z + CENTRE
    y.setflags(write=False)
    found = kalman.likelihood_columns(p.gaps, y, p.parameters, together, means, squares)
    expected = reference.likelihood_terms(p.t, z[:, -1], p.rate, p.ratio)
    assert_allclose([found, squares[-1]], expected[:2], **TOLERANCE)


@given(problems(ACROSS_BLOCKS), st.booleans())
def test_filter_uncertain(p, backward):
    ratios, beliefs = 10 ** p.rng.uniform(-4, 4, len(p.t)), np.empty((len(p.t), 2))
    terms = kalman.filter_uncertain(
        *p.series, read_only(3 * ratios - 1e-4), (CENTRE, p.rate, 3.0, 1e-4), backward, beliefs
    )
    covariance = reference.correlation(p.t, p.t, p.rate) + np.diag(ratios)
    for mean in (0, 1, -2):
        squares = terms[1] - 2 * mean * terms[2] + mean**2 * terms[3]
        found = -(len(p.t) * math.log(math.tau) + terms[0] + squares) / 2
        assert found == pytest.approx(reference.log_density(covariance, p.z - mean), rel=1e-8)
    last = 0 if backward else -1
    expected = reference.interpolate(p.t, p.z, p.rate, ratios, p.t[[last]])
    assert_allclose(beliefs[last], expected[:, 0], **TOLERANCE)


def searched(gaps, y):
    plan = profile.plan_profile(gaps, y, profile.Given())
    grid = np.empty((plan.u_count, plan.v_count))
    search.scan_rows(gaps, y, plan, 0, grid)
    return search.climb(gaps, y, plan, grid, np.empty((grid.size // 2, search.VALLEY_FIELDS)))


@settings(max_examples=15)
@given(problems(st.integers(4, 30), repeats=False))
def test_the_search_beats_a_dense_grid(p):
    y = read_only(reference.correlate(p.t, p.rate, p.z) + p.rng.normal(0, p.ratio**0.5, len(p.t)))
    mean, variance, length, noise = searched(p.gaps, y)
    covariance = variance * reference.correlation(p.t, p.t, 1 / length) + noise * np.eye(len(y))
    best = reference.best_likelihood(p.t, y, np.geomspace(1e-4, 100, 15), np.geomspace(1e-4, 99, 9))
    assert reference.log_density(covariance, y - mean) >= best - 1e-6


def windows_of(*rows):
    return splits.Windows(*map(np.array, zip(*rows, strict=True)))


@settings(max_examples=15)
@given(problems(st.integers(12, 40), repeats=False))
def test_fits_and_forecasts_of_windows(p):
    (gaps, y), found, end = p.series, np.empty(len(p.t)), len(p.t)
    rows, processes = [(0, end - 3, end), (0, end - 6, end - 3)], np.empty((2, 4))
    search.fit_windows(gaps, y, windows_of(*rows), processes)
    forecasts.forecast_processes(
        p.t, gaps, y, windows_of(*rows), processes, np.empty((end, 2)), found
    )
    for (_, start, stop), process in zip(rows, processes, strict=True):
        mean, variance, length, noise = process
        assert tuple(process) == searched(gaps[: start + 1], y[:start])
        known = p.t[:start], y[:start] - mean, 1 / length, noise / variance
        expected = mean + reference.interpolate(*known, p.t[start:stop])[0]
        assert_allclose(found[start:stop], expected, **TOLERANCE)


@given(st.integers(0, 999), st.sampled_from([0.0, 0.4, 2.5, 7.0, 99.0]), st.booleans())
def test_seasons_repeat_and_change(seed, period, one_step):
    rng, rows = np.random.default_rng(seed), [(0, 19, 30), (0, 8, 19), (30, 35, 40), (30, 31, 35)]
    t, y = read_only(rng.uniform(0.5, 2, 40).cumsum()), read_only(rng.normal(size=40))
    steps, found, means = (
        np.resize(rng.uniform(0.5, 2, 1 if one_step else 4), 4),
        y.copy(),
        np.empty(4),
    )
    forecasts.repeat_seasons(t, y, windows_of(*rows), np.full(4, period), steps, found)
    forecasts.mean_changes(t, y, windows_of(*rows), period, steps, means)
    for (first, start, stop), step, mean in zip(rows, steps, means, strict=True):
        known = t[first:start], y[first:start], period, step
        assert_array_equal(
            found[start:stop], [reference.repeat_season(*known, time) for time in t[start:stop]]
        )
        assert mean == pytest.approx(reference.mean_change(*known))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 3))
def test_recur(lags, columns):
    rng = np.random.default_rng(lags)
    y, weights = rng.normal(size=(20, columns)), rng.normal(size=(columns, len(lags), columns))
    expected = reference.recur(lags, weights, y[:9], y[9:])
    forecasts.recur(np.array(lags), weights, 9, y)
    assert_allclose(y[9:], expected, **TOLERANCE)


class StructuralProblem(NamedTuple):
    system: structural.System
    variants: np.ndarray

    def covariance(self, variant):
        """Without the noise."""
        steps, _, design, priors, drifts, *rates = self.system
        weights = [structural.LEVEL, *range(structural.WEIGHTS, len(priors))]
        parts = design[:, weights], priors[weights], drifts[weights], rates
        return reference.structural_covariance(steps.cumsum(), *parts, self.variants[:, variant])

    def filtered(self):
        count, size = self.system.design.shape
        misses, spreads = np.empty((2, count, structural.VARIANTS))
        work, links = (
            np.empty((size * (size + 7) // 2, structural.VARIANTS)),
            np.empty((count, size)),
        )
        for part in halves(len(misses)):
            structural.filter_states(
                self.system, self.variants, work, misses, spreads, links, *part
            )
        return misses, spreads, links


@st.composite
def structural_problems(draw, *, missing):
    rng, count = np.random.default_rng(draw(st.integers(0, 999))), draw(SHORT)
    size = structural.WEIGHTS + draw(st.integers(0, 6))
    steps, y = rng.choice([0, 1e-3, 1, 1, 2.5, 30], count), rng.normal(size=count)
    y[rng.random(count) < missing] = np.nan
    design, (priors, drifts) = rng.normal(size=(count, size)), rng.random((2, size))
    design[:, :4], drifts[:4] = (1, 0, 0, 1), 0
    variances = 10 ** rng.uniform(-3, 0, (7, 1)) * (rng.random((7, 1)) < 0.8)
    variances[structural.NOISE] += 0.01
    variants = variances * np.exp(1e-5 * np.eye(7, structural.VARIANTS, 1))
    rates = 0.1, draw(st.sampled_from([0.0, 0.01]))
    return StructuralProblem(structural.System(steps, y, design, priors, drifts, *rates), variants)


@given(structural_problems(missing=0))
def test_structural_likelihood_and_its_slopes(p):
    slopes, curvatures = np.empty(structural.VARIANTS), np.zeros((structural.VARIANTS,) * 2)
    misses, spreads, _ = p.filtered()
    found = structural.score_variants(misses, spreads, slopes, curvatures)
    y = p.system.y
    expected = [
        -2 * reference.log_density(p.covariance(i) + noise * np.eye(len(y)), y)
        for i, noise in enumerate(p.variants[structural.NOISE])
    ]
    assert found + len(y) * math.log(math.tau) == pytest.approx(expected[0], rel=1e-8)
    assert_allclose(slopes, np.subtract(expected, expected[0]), rtol=1e-3, atol=1e-8 * abs(found))
    widened, moved = spreads / spreads[:, :1] - 1, (misses - misses[:, :1]) / spreads[:, :1] ** 0.5
    assert_allclose(curvatures, widened.T @ widened + 2 * moved.T @ moved, rtol=1e-6, atol=1e-18)


@given(structural_problems(missing=0.4), st.booleans())
def test_smooth_states(p, with_variances):
    (misses, spreads, links), size = p.filtered(), len(p.system.priors)
    sums = np.zeros((2, size)), np.zeros((size, size)) if with_variances else None
    rate, noise = p.variants[[structural.MEMORY_RATE, structural.NOISE], 0]
    for part in reversed(halves(len(misses))):
        structural.smooth_states(p.system, rate, misses, spreads, links, *sums, *part)
    wanted = np.isnan(p.system.y)
    means, variances = reference.condition(p.covariance(0), noise, p.system.y)[:, wanted]
    assert_allclose(-misses[wanted, 0], means, rtol=1e-7, atol=1e-7)
    if with_variances:
        assert_allclose(spreads[wanted, 0] - noise, variances, rtol=1e-6, atol=1e-6)


def filtered(p, backward):
    beliefs = np.empty((len(p.t), 2))
    kalman.filter_series(*p.series, p.parameters, backward, beliefs)
    return beliefs


@given(problems(SHORT), st.booleans())
def test_filter_series(p, backward):
    expected = reference.filter_series(p.t, p.z, p.rate, p.ratio, backward)
    assert_allclose(filtered(p, backward), expected, **TOLERANCE)


@given(problems(ACROSS_BLOCKS), ACROSS_BLOCKS)
def test_interpolate(p, count):
    t_new = read_only(np.sort(p.rng.choice(p.t, count) + p.rng.choice([0, -3, 0.004, 9], count)))
    beliefs, (means, deviations) = (filtered(p, False), filtered(p, True)), np.empty((2, count))
    kalman.interpolate(p.t, *beliefs, t_new, 0, p.parameters, 4.0, means, deviations)
    expected = reference.interpolate(p.t, p.z, p.rate, p.ratio, t_new)
    assert_allclose([means - CENTRE, deviations**2 / 4], expected, **TOLERANCE)


@given(problems(SHORT))
def test_smooth(p):
    t_new, beliefs = read_only(p.t + 0.3), np.empty((2, len(p.t), 2))
    means, deviations = np.empty((2, len(p.t)))
    kalman.smooth(p.t, *p.series, t_new, p.parameters, 4.0, *beliefs, means, deviations)
    expected = reference.smooth(p.t, p.z, p.rate, p.ratio, t_new)
    assert_allclose([means - CENTRE, deviations / 2], expected, **TOLERANCE)


FIRST_FOLDS = st.sampled_from([0, folds.LANES])
LANE = st.integers(0, folds.LANES - 1)


def labels_around(p, fold):
    return p.rng.choice([fold, 0, 2 * folds.LANES, fold + 1], len(p.t)).astype(np.int32)


@given(problems(SHORT, missing=True), FIRST_FOLDS, LANE, st.booleans())
def test_filter_folds(p, first, lane, backward):
    labels, absent = labels_around(p, first + lane), np.isnan(p.z)
    removed, missing = np.empty((2, len(p.t))), np.empty((2, absent.sum() * folds.LANES))
    folds.filter_folds(*p.series, labels, first, p.parameters, backward, removed, missing)
    expected = reference.filter_folds(p.t, p.z, labels, first + lane, p.rate, p.ratio, backward)
    own = (labels == first + lane) & ~absent
    assert_allclose(removed.T[own], expected[own], **TOLERANCE)
    assert_allclose(missing.T[lane :: folds.LANES], expected[absent], **TOLERANCE)


@given(st.integers(0, 40))
def test_join_beliefs(size):
    forward, backward = np.random.default_rng(size).uniform(1e-6, 1, (2, 2, size))
    expected = reference.join_beliefs(forward, backward)
    folds.join_beliefs(forward, backward, CENTRE)
    assert_allclose(forward[0] - CENTRE, expected, **TOLERANCE)


@given(problems(ACROSS_BLOCKS, missing=True), FIRST_FOLDS, LANE)
def test_forecast_folds(p, first, lane):
    labels, absent = labels_around(p, first + lane), np.isnan(p.z)
    filled, last_means = p.rng.normal(size=len(p.t)), np.empty(folds.LANES)
    missing = p.rng.normal(size=absent.sum() * folds.LANES)
    removed = np.where(absent, np.nan, filled + CENTRE)
    missing[lane :: folds.LANES] = filled[absent] + CENTRE
    folds.forecast_folds(*p.series, labels, first, p.parameters, removed, missing, last_means)
    expected = reference.forecast_folds(p.t, p.z, labels, first + lane, p.rate, p.ratio, filled)
    assert_allclose(last_means[lane], expected, **TOLERANCE)


VALUES = st.lists(st.floats(-9, 9) | st.sampled_from([1.0, math.nan, math.inf]), max_size=40)


@given(VALUES | VALUES.map(sorted))
def test_measure_gaps(t):
    gaps = np.empty(len(t) + 1)
    flags = survey.measure_gaps(read_only(np.array(t, dtype=float)), gaps)
    expected, *expected_flags = reference.measure_gaps(t)
    assert_array_equal(gaps, expected)
    assert list(flags) == expected_flags


@given(VALUES)
def test_survey_values(y):
    assert survey.survey_values(read_only(np.array(y, dtype=float))) == reference.survey_values(y)


@given(VALUES)
def test_drop_missing(y):
    t, known = read_only(np.arange(float(len(y)))), np.empty((2, len(y)))
    count = survey.drop_missing(t, read_only(np.array(y, dtype=float)), *known)
    assert list(zip(*known[:, :count], strict=True)) == reference.drop_missing(t, y)


@given(st.lists(st.floats(0, 1, exclude_max=True), max_size=40), st.integers(0, 40))
def test_shuffle_labels(uniform, cut):
    labels, cut = np.arange(len(uniform), dtype=np.int32), min(cut, len(uniform))
    splits.shuffle_labels(np.array(uniform[:cut]), 0, labels)
    splits.shuffle_labels(np.array(uniform[cut:]), cut, labels)
    assert labels.tolist() == reference.shuffle_labels(uniform, range(len(uniform)))


@given(st.lists(st.integers(0, 5), max_size=40))
def test_group_by_label(labels):
    ends, rows = np.zeros(6, dtype=np.intp), np.empty(len(labels), dtype=np.intp)
    splits.group_by_label(np.array(labels, dtype=np.int32), ends, rows)
    groups = [group.tolist() for group in np.split(rows, ends[:-1])]
    assert groups == reference.group_by_label(labels, 6)


@pytest.mark.parametrize("loss", ["squared", "absolute", "relative"])
@settings(max_examples=20)
@given(sizes=st.lists(st.integers(1, 20), min_size=1, max_size=4), columns=st.integers(1, 3))
def test_mean_losses(loss, sizes, columns):
    rng, ends = np.random.default_rng(sizes), np.cumsum([0, *sizes])
    values = rng.normal(size=(3, ends[-1] * columns))
    truth, estimates = values[0], values[1:]
    truth[np.setdiff1d(np.arange(1, len(truth), 3), ends * columns)] = np.nan
    tally, means = np.zeros((2, len(truth) + 2 * columns)), np.empty(2 * len(sizes))
    stretches = read_only(truth if loss == "relative" else truth[:0]), columns, ends[:-1], ends[1:]
    scoring.mean_losses(read_only(truth), estimates, *stretches, loss == "squared", tally, 2, means)
    parts = np.split(values, ends[1:-1] * columns, axis=1)
    expected = [reference.mean_loss(part[0], part[i], loss) for i in (1, 2) for part in parts]
    assert_allclose(means**2 if loss == "squared" else means, expected, rtol=1e-13)
    assert_array_equal(tally[1], np.r_[[0] * 2 * columns, 2 * ~np.isnan(truth)])
    firsts = [reference.mean_loss(truth[:1], own[:1], loss) for own in estimates]
    assert tally[0, 2 * columns] == pytest.approx(sum(firsts))


@given(st.integers(0, 999), st.integers(1, 3))
def test_naive_forecasts_and_losses_by_step(seed, columns):
    rng, rows = np.random.default_rng(seed), [(0, 9, 14), (0, 4, 9), (14, 26, 30), (14, 20, 26)]
    gaps, y = rng.choice([0.0, 1.0], 31), rng.normal(size=(30, columns))
    gaps[np.ravel(rows)] = 1
    y[rng.random(y.shape) < 0.3] = np.nan
    y[[start for _, start, _ in rows], 0] = y[[0, 14], 0] = 1
    t, windows, found = gaps[:-1].cumsum(), windows_of(*rows), np.zeros(y.shape)
    forecasts.forecast_naive(gaps, read_only(y), windows, found)
    for first, start, stop in rows:
        expected = [reference.forecast_naive(t[first:start], own) for own in y[first:start].T]
        assert_allclose(found[start:stop], [expected] * (stop - start))

    tally, (losses, counts) = rng.random((2, 30, columns)), np.zeros((2, 2, 6))
    scoring.pool_by_step(gaps, windows, tally.reshape(2, -1), losses, counts)
    for series, own in enumerate([rows[:2], rows[2:]]):
        sums = [reference.pool_by_step([(t[a:b], v[a:b]) for _, a, b in own], 6) for v in tally]
        assert_allclose([losses[series], counts[series]], sums)
