"""Intervals, derivatives, units and noise."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastmemo.polynomial import fit
from tools.polynomial_verdicts import autoregression

RNG = np.random.default_rng(0)
X, W, TABLE = RNG.normal(size=40), RNG.uniform(0.5, 2, 40), RNG.normal(size=(40, 9))
NEW = np.linspace(-3, 3, 7)
DAYS = np.datetime64("2020-01-01") + np.arange(300)
WANDERS = np.column_stack([autoregression(RNG, 300, memory) for memory in (0.9, 0, 0.7, 0.8)])


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
@pytest.mark.parametrize("level", [0.5, 0.95])
def test_intervals_are_statsmodels(kind, level):
    options = {"kind": kind, "confidence_level": level, "sample_weight": W[:7]}
    table = fit(X, TABLE, 3, sample_weight=W).interval(NEW, **options)
    for column, y in enumerate(TABLE.T):
        peer = sm.WLS(y, np.vander(X, 4), W).fit().get_prediction(np.vander(NEW, 4), weights=W[:7])
        expected = peer.conf_int(obs=kind == "prediction", alpha=1 - level).T
        assert_allclose(fit(X, y, 3, sample_weight=W).interval(NEW, **options), expected, 1e-10)
        assert_allclose(np.array(table)[..., column], expected, 1e-10)


@pytest.mark.parametrize(("first", "step"), [(2015, 1), (1.7e9, 60), (2**62, 1)])
def test_intervals_stay_right_far_from_zero(first, step):
    x = first + step * np.arange(10)
    low, high = fit(x, [1, 3, 2, 5, 4, 6, 9, 8, 12, 13], 3).interval(x[5])
    assert ((high - low) / 2 / stats.t.ppf(0.975, 6)) ** 2 == pytest.approx(0.3338589, abs=1e-7)


@pytest.mark.parametrize("order", range(6))
def test_derivatives_are_numpys(order):
    found = fit(X, TABLE[:, 0], 4).deriv(order)
    expected = np.polynomial.Polynomial.fit(X, TABLE[:, 0], 4).convert().deriv(order)
    assert found.degree == expected.degree()
    assert_allclose(found.coef, expected.coef, rtol=1e-10)
    assert_allclose([found(NEW), found.to_numpy()(NEW)], [expected(NEW)] * 2, rtol=1e-10)
    assert_allclose(fit(X, TABLE, 4).deriv(order)(NEW)[:, 0], expected(NEW), rtol=1e-10)
    assert found.stderr.shape == found.coef.shape


def test_a_derivative_has_the_errors_of_its_own_coefficients():
    slope = fit(1.7e9 + X, TABLE[:, 0], 3).deriv()
    peer = sm.OLS(TABLE[:, 0], np.vander(1.7e9 + X - 1.7e9, 4)).fit()
    assert_allclose(slope.interval(1.7e9), peer.conf_int()[2], rtol=1e-10)
    cubic = fit(X, TABLE[:, 0], 3)
    assert_allclose(cubic.deriv().deriv().stderr, cubic.stderr[2:] * [2, 6], rtol=1e-12)
    with pytest.raises(ValueError, match="no prediction interval"):
        slope.interval(0, kind="prediction")


@pytest.mark.parametrize(("unit", "days"), [("D", 1), ("year", 365.2425), ("s", 1 / 86_400)])
def test_the_unit_scales_slopes_and_nothing_else(unit, days):
    daily, other = (fit(DAYS, WANDERS[:, 0], 2, unit=each) for each in ("D", unit))
    powers = days ** np.arange(3)
    assert_allclose([other.coef, other.stderr], [daily.coef * powers, daily.stderr * powers])
    assert_allclose(other.deriv()(DAYS), daily.deriv()(DAYS) * days)
    assert_allclose(other.to_numpy()(DAYS.astype(int) / days), daily(DAYS))
    assert_array_equal(other.interval(DAYS), daily.interval(DAYS))
    assert other.noise.length_scale == pytest.approx(daily.noise.length_scale / days)
    assert f"unit='{unit}'" in repr(other.deriv())


def test_correlated_noise_widens_the_errors_and_leaves_the_fit():
    y = WANDERS[:, 0]
    dated, plain = fit(DAYS, y, 1), fit(DAYS, y, 1, noise="independent")
    assert_array_equal(dated.coef, plain.coef)
    assert 3 < dated.stderr[1] / plain.stderr[1] < 6
    assert fit(np.arange(300), y, 1).stderr[1] == pytest.approx(plain.stderr[1])
    assert fit(np.arange(300), y, 1, noise="auto").stderr[1] == pytest.approx(dated.stderr[1])
    assert_array_equal(fit(DAYS, WANDERS[:, 1], 1).noise.share, 0)


def test_each_column_has_its_own_noise_in_any_order_of_rows():
    table, rows = WANDERS.copy(), RNG.permutation(300)
    table[50:90, 2] = table[:, 3] = np.nan
    with pytest.warns(RuntimeWarning, match="1 of 4"):
        found = fit(DAYS[rows], table[rows], 2, nan_policy="omit")
    for column in range(3):
        alone = fit(DAYS, table[:, column], 2, nan_policy="omit")
        assert_allclose(found.stderr[:, column], alone.stderr, rtol=0.02)
    assert np.isnan([found.stderr[1, 3], found.interval(DAYS[0])[0][3]]).all()


def test_each_column_has_its_own_size_of_noise():
    x = np.linspace(1, 9, 300)
    table = np.random.default_rng(1).normal(size=(300, 3)) * np.c_[x, x**0, 10 - x]
    table[:20, 2] = np.nan
    found = fit(x, table, 1, nan_policy="omit")
    assert_allclose(found.noise.std_ratio, [9, 1, 8.5], rtol=0.4)
    assert repr(found.noise) == "Noise(correlated in 0 and varying in 2 of 3 fits)"
    bands = np.array(found.interval([0, 5, 20], kind="prediction"))
    assert_allclose(np.ptp(bands, axis=0)[2, :2], [4 * 20, 4], rtol=0.1)
    for column in range(3):
        alone = fit(x, table[:, column], 1, nan_policy="omit")
        assert_allclose(bands[..., column], alone.interval([0, 5, 20], kind="prediction"))
    assert_array_equal(fit(x, table[:, :2], 1, noise="independent").noise.std_ratio, 1)


def test_noise_that_varies_over_many_orders_of_magnitude():
    rng = np.random.default_rng(0)
    for _ in range(10):
        x = 10 ** rng.uniform(-60, 30, 300)
        assert np.isfinite(fit(x, x * rng.lognormal(0, 5, 300), 2).stderr).all()


def test_a_rare_x_that_the_sample_misses_keeps_its_error():
    x = np.r_[np.arange(50_000) % 2, 2]
    y = (1 + x % 2) * np.random.default_rng(0).normal(size=len(x))
    found = fit(x, y, 2)
    assert_allclose(np.ptp(found.interval([0, 1]), axis=0), [0.0248, 0.0496], rtol=0.05)
    assert np.ptp(found.interval(2)) > 4


def test_the_noise_is_that_of_the_data_as_they_were():
    y = WANDERS[:, 0].copy()
    found, expected = fit(DAYS, y, 1), fit(DAYS, y, 1).stderr
    y[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(found)).stderr, expected)


def test_a_frame_has_a_row_for_each_coefficient():
    table = fit(X, pd.DataFrame(TABLE), 2)
    assert table.to_frame().loc[1, 4].tolist() == [table.coef[1, 4], table.stderr[1, 4]]
    assert fit(X, W, 2).to_frame().index.tolist() == [0, 1, 2]
