"""Each time-series kernel against its dense or plain twin."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo._arrays import read_only
from fastmemo.kernels.timeseries import decay, folds, kalman, scoring, survey
from fastmemo.reference import timeseries as reference

CENTRE = 3.0
TOLERANCE = {"rtol": 1e-8, "atol": 1e-8}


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
    ratios, terms = p.ratio + np.array([0, 1e-3, 1, 1e6]), np.empty((4, kalman.TRIALS))
    kalman.likelihood_terms(*p.series, CENTRE, 2.0, p.rate, ratios, terms)
    expected = [reference.likelihood_terms(p.t, p.z / 2, p.rate, ratio) for ratio in ratios]
    assert_allclose(terms.T, expected, **TOLERANCE)


@given(problems(SHORT))
def test_likelihood_table(p):
    rates, ratios = p.rate * np.array([1, 2, 5]), p.ratio + p.rng.random((3, kalman.TRIALS))
    terms = np.empty((3, 4, kalman.TRIALS))
    kalman.likelihood_table(*p.series, CENTRE, 2.0, rates, ratios, terms)
    assert_allclose(terms, reference.likelihood_table(p.t, p.z / 2, rates, ratios), **TOLERANCE)


def filtered(p, backward):
    beliefs = np.empty((len(p.t), 2))
    kalman.filter_series(*p.series, *p.parameters, backward, beliefs)
    return beliefs


@given(problems(SHORT), st.booleans())
def test_filter_series(p, backward):
    expected = reference.filter_series(p.t, p.z, p.rate, p.ratio, backward)
    assert_allclose(filtered(p, backward), expected, **TOLERANCE)


@given(problems(ACROSS_BLOCKS), ACROSS_BLOCKS)
def test_interpolate(p, count):
    t_new = read_only(np.sort(p.rng.choice(p.t, count) + p.rng.choice([0, -3, 0.004, 9], count)))
    beliefs, (means, deviations) = (filtered(p, False), filtered(p, True)), np.empty((2, count))
    kalman.interpolate(p.t, *beliefs, t_new, 0, CENTRE, p.rate, 4.0, means, deviations)
    expected = reference.interpolate(p.t, p.z, p.rate, p.ratio, t_new)
    assert_allclose([means - CENTRE, deviations**2 / 4], expected, **TOLERANCE)


@given(problems(SHORT))
def test_smooth(p):
    t_new, beliefs = read_only(p.t + 0.3), np.empty((2, len(p.t), 2))
    means, deviations = np.empty((2, len(p.t)))
    kalman.smooth(p.t, *p.series, t_new, *p.parameters, 4.0, *beliefs, means, deviations)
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
    folds.filter_folds(*p.series, labels, first, *p.parameters, backward, removed, missing)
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
    folds.forecast_folds(*p.series, labels, first, *p.parameters, removed, missing, last_means)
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
    scoring.shuffle_labels(np.array(uniform[:cut]), 0, labels)
    scoring.shuffle_labels(np.array(uniform[cut:]), cut, labels)
    assert labels.tolist() == reference.shuffle_labels(uniform, range(len(uniform)))


@given(st.lists(st.integers(0, 5), max_size=40))
def test_group_by_label(labels):
    ends, rows = np.zeros(6, dtype=np.int32), np.empty(len(labels), dtype=np.intp)
    scoring.group_by_label(np.array(labels, dtype=np.int32), ends, rows)
    groups = [group.tolist() for group in np.split(rows, ends[:-1])]
    assert groups == reference.group_by_label(labels, 6)


@pytest.mark.parametrize("loss", ["squared", "absolute", "relative"])
@settings(max_examples=20)
@given(size=SHORT)
def test_mean_loss(loss, size):
    truth, estimate = np.random.default_rng(size).normal(size=(2, size))
    truth[1::3] = np.nan
    found = scoring.mean_loss(read_only(truth), read_only(estimate), getattr(scoring, loss.upper()))
    assert found == pytest.approx(reference.mean_loss(truth, estimate, loss), rel=1e-13)
