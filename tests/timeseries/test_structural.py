import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from benchmarks.real_series import TUNED_ON, table
from fastmemo.reference import timeseries as reference
from fastmemo.timeseries import OrnsteinUhlenbeck, Structural, rcv
from tools.timeseries_accuracy import forecast_ratio, path_ratios, periods_found

RNG = np.random.default_rng(0)
T = np.sort(RNG.choice(260, 150, replace=False)) + RNG.uniform(0, 0.3, 150)
SLOPE = OrnsteinUhlenbeck(0, 0.1, 12).sample(np.arange(261), rng=RNG)
Y = np.interp(T, range(261), SLOPE.cumsum()) - T / 2 + 3 * np.sin(T * np.pi / 5) * (1 + T / 200)
Y += RNG.normal(0, 0.2, 150)


@pytest.fixture(scope="module")
def fitted():
    return Structural(10).fit(T, Y)


def dense(fitted, t, variances=None):
    """Return a fitted process's mean, covariance and noise variance, at times from its start on."""
    _, process = fitted._fitted
    variances = process.variances if variances is None else variances
    angles = 2 * np.pi * np.outer(t, process.seasons.frequencies)
    design, powers = (
        np.c_[np.ones(len(t)), np.cos(angles), np.sin(angles)],
        np.tile(process.seasons.powers, 2),
    )
    weights = np.r_[10, powers], np.r_[0, (powers / powers.sum()) ** 0.8]
    steps = (t - t.min()) / process.step
    rates = 1 / 12, process.trend_rate
    covariance = reference.structural_covariance(steps, design, *weights, rates, variances)
    return process.centre, process.scale**2 * covariance, process.scale**2 * variances[4]


def dense_likelihood(fitted, variances=None):
    mean, covariance, noise = dense(fitted, T, variances)
    return reference.log_density(covariance + noise * np.eye(len(T)), Y - mean)


def test_likelihood_and_posterior_match_the_dense_process(fitted):
    assert {"trend", "drifting slope"} <= set(fitted.parts)
    assert fitted.log_likelihood(T[::-1], Y[::-1]) == pytest.approx(dense_likelihood(fitted), 1e-8)
    t_new = np.array([300, T[40], -20, 100.5, 100.5])
    mean, covariance, noise = dense(fitted, np.r_[T, t_new])
    expected = reference.condition(covariance, noise, np.r_[Y - mean, t_new * np.nan])[:, -5:]
    found, std = fitted.predict(T, Y, t_new, return_std=True)
    assert_allclose([found - mean, std**2], expected, rtol=1e-6)


def test_the_fit_is_near_the_dense_maximum(fitted):
    fitted = Structural(_fitted=("numbers", fitted._fitted[1]._replace(trend_rate=0.0)))
    variances = fitted._fitted[1].variances

    def loss(logs):
        return -dense_likelihood(fitted, variances * np.exp(logs))

    best = minimize(loss, np.zeros(7), bounds=[(-3, 3)] * 7, options={"maxiter": 8})
    assert loss(0) < best.fun + 0.5 < loss(1)


@pytest.mark.parametrize("trend_rate", [0.0, 0.05])
def test_samples_have_the_dense_covariance(fitted, trend_rate):
    fitted = Structural(_fitted=("numbers", fitted._fitted[1]._replace(trend_rate=trend_rate)))
    t = np.array([3, 0, 0.5, 3, 40, 9, 12.0])
    mean, covariance, noise = dense(fitted, t)
    paths, identity = fitted.sample(t, columns=3000, rng=0) - mean, np.eye(len(t))

    def largest_z(covariance):
        white = np.linalg.solve(np.linalg.cholesky(covariance + noise * identity), paths)
        return np.abs((white @ white.T / 3000 - identity) / np.sqrt((1 + identity) / 3000)).max()

    assert largest_z(covariance) < 4 < largest_z(1.2 * covariance)


STEPS = np.arange(240)
NOISE = np.random.default_rng(1).normal(size=240)
SEASON = np.resize([0, 3, -1, -2, 4, -4], 240)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (NOISE, "a steady level"),
        (NOISE + STEPS / 10, "trend"),
        (NOISE + SEASON, "season of 6"),
        (np.exp(STEPS / 50 + SEASON / 10 + NOISE / 50), "trend, multiplicative, season of 6"),
    ],
)
def test_keeps_only_the_parts_that_the_data_support(y, expected):
    found = repr(pickle.loads(pickle.dumps(Structural().fit(STEPS, y))))
    assert found == f"Structural(fitted: {expected})"


@pytest.mark.parametrize("kind", ["none", "any shape", "a sine"])
def test_finds_periods_in_the_data_and_invents_none(kind):
    assert periods_found(kind, missing=0.1, series=40) >= 0.85


@pytest.mark.parametrize("dated", [True, False])
def test_finds_a_day_and_a_week(dated):
    hours = np.arange(24 * 7 * 5)
    y = np.sin(hours * np.pi / 12) * (1 + (hours // 24 % 7 < 5))
    y += np.random.default_rng(0).normal(0, 0.1, len(y))
    t = pd.date_range("2024", periods=len(y), freq="h") if dated else hours
    found = np.array(Structural().fit(t, y).periods)
    # A day's waves are among those of a week, so only a calendar tells them apart.
    assert set(found / np.timedelta64(1, "h") if dated else [24, *found]) == {24, 168}


@pytest.mark.parametrize("periods", [12, np.timedelta64(1, "Y"), [pd.Timedelta("365D")]])
def test_a_year_may_be_given_in_rows_or_as_a_span(periods):
    months = pd.date_range("2000", periods=240, freq="MS")
    assert "season of 365.25 days" in repr(Structural(periods).fit(months, NOISE + SEASON))


@pytest.mark.parametrize(("time_unit", "unit", "offset"), [(1e-9, 1e9, 0), (86400, 1e-6, -1)])
def test_units_do_not_matter(time_unit, unit, offset):
    y, new = NOISE + SEASON + STEPS / 10, np.array([5.5, 250])
    found = Structural().predict(
        (STEPS + 1e4) * time_unit, y * unit + offset, (new + 1e4) * time_unit
    )
    assert_allclose((found - offset) / unit, Structural().predict(STEPS, y, new), rtol=1e-4)


@pytest.mark.parametrize("y", [np.full(240, 0.1), 5.0 - 2 * STEPS, SEASON, SEASON + STEPS])
def test_continues_a_series_without_noise(y):
    assert_allclose(Structural().predict(STEPS[:-9], y[:-9], STEPS[-9:]), y[-9:], atol=0.02)


@pytest.mark.parametrize("count", range(1, 8))
def test_a_few_points_give_a_forecast_among_them(count):
    assert abs(Structural().predict(STEPS[:count], NOISE[:count], count).item()) < 3


def test_copied_rows_change_no_fit():
    y = NOISE.cumsum()
    twice = Structural().fit(STEPS.repeat(2), y.repeat(2))
    assert_array_equal(twice.predict(STEPS, y, 250), Structural().predict(STEPS, y, 250))


def test_an_input_has_its_effect():
    price = np.random.default_rng(2).normal(100, 5, 240)
    y, inputs = SEASON - 2 * price + NOISE / 10, np.c_[price, np.ones(240)]
    found = (
        Structural()
        .fit(STEPS, y, X=inputs)
        .predict(STEPS, y, [246, 240], X=inputs, X_new=[[90, 1], [120, 0]])
    )
    assert_allclose(found, [-180, -240], atol=0.2)


@pytest.mark.parametrize("name", ["airline passengers", "Mauna Loa CO2", "UK gas"])
def test_beats_the_naive_rules_on_real_series(name):
    real = TUNED_ON[name]
    assert forecast_ratio(real, test_size=real.horizon, origins=3) < 0.9


def test_fills_in_a_real_series_far_better_than_a_process_without_seasons():
    y = TUNED_ON["airline passengers"].load()
    found, plain = (rcv(y, imputer=each, model="naive") for each in (None, OrnsteinUhlenbeck))
    assert found.mean_reconstruction_error < 0.6 * plain.mean_reconstruction_error


def test_a_random_walk_is_not_pulled_back_to_its_mean():
    walks = np.random.default_rng(0).normal(size=(300, 60)).cumsum(axis=0)
    result = rcv(walks, missing_ratio=0)
    assert result.mean_prediction_error < 1.08 * result.mean_baseline_error


def test_loses_little_on_ornstein_uhlenbeck_paths():
    assert_allclose(path_ratios(200, 20, 0.01, 40), 1, atol=0.05)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: Structural("weekly"), ValueError, "periods must be one of 'auto'"),
        (lambda p: Structural([7, -1]), ValueError, "periods must be above 0"),
        (lambda p: Structural(range(2, 99)), ValueError, "at most 8"),
        (lambda p: Structural(pd.Timedelta("7D")).fit(T, Y), TypeError, "t holds numbers"),
        (lambda p: Structural().sample(T), ValueError, "until it is fitted"),
        (lambda p: p.fit(T, np.c_[Y, Y]), ValueError, "one column"),
        (lambda p: p.fit(T, Y * np.nan), ValueError, "no known value"),
        (lambda p: p.sample(pd.date_range("2020", periods=3)), TypeError, "fitted on numbers"),
        (lambda p: p.predict(T, Y, 1, X=Y), ValueError, "X and X_new"),
        (lambda p: p.log_likelihood(T, Y, X=Y), ValueError, "fitted with 0 input"),
    ],
)
def test_bad_input(fitted, call, error, message):
    with pytest.raises(error, match=message):
        call(fitted)


def test_every_fold_keeps_the_trend_of_us_real_gdp():
    macrodata = pytest.importorskip("statsmodels.datasets.macrodata")
    result = rcv(macrodata.load_pandas().data["realgdp"])
    assert result.prediction_error.max() < 350  # Without the trend it is near 980.


def test_a_trend_that_has_flattened_is_not_continued():
    y = np.minimum(STEPS, 160) + NOISE.cumsum() + 5 * SEASON
    hours = pd.date_range("2024", periods=240, freq="h")
    rise = np.diff(Structural([6, 24]).predict(hours, y, hours[-1:].append(hours[-1:].shift(48))))
    assert abs(rise.item()) < 16  # The mean slope would add 30.


def test_every_fold_keeps_the_cycle_of_the_sunspots():
    sunspots = pytest.importorskip("statsmodels.datasets.sunspots")
    result = rcv(sunspots.load_pandas().data["SUNACTIVITY"], keep=True)
    for y in result.reconstructions[0]:
        assert any(abs(period - 11) < 0.3 for period in Structural().fit(range(len(y)), y).periods)
    assert result.mean_prediction_error < result.mean_baseline_error


def test_a_long_smooth_cycle_is_not_outvoted_by_the_harmonics_that_it_lacks():
    y = table("datasets/sunspots")["value"]
    assert abs(Structural().fit(y.index, y).periods[-1] / 132 - 1) < 0.05


def test_values_whose_logarithms_are_equal_are_continued():
    y = np.resize([1e-9, np.nextafter(1e-9, 1)], 40)
    np.testing.assert_allclose(Structural(2).predict(np.arange(40), y, [40]), 1e-9)
