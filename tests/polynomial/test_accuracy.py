from math import comb

import numpy as np
import pytest
from numpy.polynomial import Chebyshev, Polynomial
from numpy.testing import assert_allclose

from fastmemo import polyfit
from fastmemo.polynomial import fit
from fastmemo.reference import polynomial as reference
from tests.polynomial.hard_problems import badly_scaled, exact_fit, ill_conditioned


@pytest.mark.parametrize("name", badly_scaled())
def test_coefficients_are_exact_by_every_route(name):
    x, y, degree = badly_scaled()[name]
    coef, values = exact_fit(x, y, degree)
    assert_allclose(fit(x, y, degree).coef, coef, rtol=1e-15)
    assert_allclose(fit(x, y, degree)(x), values, rtol=1e-15)
    assert_allclose(fit(x, np.tile(y, (12, 1)).T, degree).coef[:, 11], coef, rtol=1e-15)
    # Copies of each point leave the solution as it is, and take the threaded route.
    assert_allclose(fit(x.repeat(9000), y.repeat(9000), degree).coef, coef, rtol=1e-15)


@pytest.mark.parametrize(("copies", "columns"), [(1, ()), (5000, ()), (1, (12,)), (100, (12,))])
@pytest.mark.parametrize("shift", [0, 3, 2000])
def test_zero_coefficients_under_large_residuals(shift, copies, columns):
    x = np.arange(-18.0, 18) + shift
    ripple = np.tile([(-1) ** k * comb(11, k) for k in range(12)], 3)  # No degree 10 fits any.
    y = 7 + 3 * x**2 + 1e7 * ripple
    found = fit(x.repeat(copies), np.multiply.outer(y.repeat(copies), np.ones(columns)), 10).coef.T
    chebyshev = [Chebyshev.basis(k, x[[0, -1]]).convert(kind=Polynomial) for k in range(11)]
    reach = sum(np.pad(abs(each.coef), (0, 10 - each.degree())) for each in chebyshev)
    expected = np.array([7, 0, 3] + [0] * 8)
    assert np.all(abs(found - expected) <= 1e-15 * expected + 1e-28 * abs(y).max() * reach)


@pytest.mark.parametrize("name", ill_conditioned())
def test_ill_conditioned_data_keep_their_fitted_values(name):
    x, y, weights, degree = ill_conditioned()[name]
    values = exact_fit(x, y, degree, weights)[1]
    for rows in (np.arange(len(x)), np.arange(len(x)).repeat(3000)):
        found = fit(x[rows], y[rows], degree, sample_weight=weights[rows])
        assert_allclose(found(x), values, rtol=1e-13)
    table = fit(x, np.tile(y, (12, 1)).T, degree, sample_weight=weights)
    assert_allclose(table(x)[:, 11], values, rtol=1e-13)


@pytest.mark.parametrize("degree", [1, 4, 8])
@pytest.mark.parametrize(("level", "noise"), [(0, 1), (0, 0), (0, 1e-13), (1e12, 1), (1, 1e9)])
@pytest.mark.parametrize("spread", ["uniform", "normal", "lognormal"])
def test_a_long_series_is_as_exact_as_its_distinct_points(spread, level, noise, degree):
    """The long one starts from moments, whose bounds must send the hard cases on."""
    rng = np.random.default_rng(4)
    x, w = getattr(rng, spread)(size=1000), rng.random(1000)
    y = level + np.polyval(rng.normal(size=degree + 1), x) + noise * rng.normal(size=1000)
    short = fit(x, y, degree, sample_weight=w, noise="independent")
    long = fit(
        np.tile(x, 70), np.tile(y, 70), degree, sample_weight=np.tile(w, 70), noise="independent"
    )
    assert_allclose(long.coef, short.coef, rtol=2e-15)
    assert long.rmse == pytest.approx(short.rmse, rel=1e-12, abs=0)
    freedom = (1000 - degree - 1) / (70_000 - degree - 1)
    assert_allclose(long.stderr, short.stderr * freedom**0.5, rtol=1e-9)


@pytest.mark.parametrize("holes", [0, 0.5])
@pytest.mark.parametrize(("level", "noise"), [(0, 1), (0, 1e-13), (1e6, 1), (1e12, 1)])
def test_a_tall_table_is_as_exact_as_its_columns(level, noise, holes):
    rng = np.random.default_rng(5)
    x, w = 2000 + rng.lognormal(size=(2, 5000))
    table = level + x[:, None] + noise * rng.normal(size=(5000, 9))
    table[rng.random(table.shape) < holes] = np.nan
    found = fit(x, table, 3, sample_weight=w, nan_policy="omit")
    alone = fit(x, table[:, 8], 3, sample_weight=w, nan_policy="omit")
    assert_allclose(found.coef[:, 8], alone.coef, rtol=2e-15 if noise == 1 else 1e-12)
    assert_allclose(found.stderr[:, 8], alone.stderr, rtol=1e-11)


def test_an_outlier_that_the_sample_misses():
    x = np.r_[np.arange(30.0).repeat(5000), 1e9]
    y = np.cos(x)
    distinct, counts = np.unique(x, return_counts=True)
    coef, values = exact_fit(distinct, np.cos(distinct), 5, counts)
    assert_allclose(fit(x, y, 5).coef, coef, rtol=1e-14)
    assert_allclose(fit(x, y, 5)(distinct), values, rtol=1e-14)


def test_a_fill_value_in_x():
    x = np.r_[np.arange(20.0), 9.97e36]
    assert_allclose(fit(x, np.cos(x), 11)(x), exact_fit(x, np.cos(x), 11)[1], rtol=1e-14)


def test_negligible_weights_may_be_as_small_as_they_like():
    x = np.arange(-26.0, 27)
    y, weights = np.cos(x), np.exp(-(x**2))
    expected = exact_fit(x, y, 3, weights)[0]
    assert_allclose(fit(x, y, 3, sample_weight=weights).coef, expected, rtol=1e-15, atol=1e-28)


def test_the_highest_degree():
    x = np.cos(np.linspace(0, np.pi, 1000))
    y = 1 / (1 + 25 * x**2)
    assert_allclose(fit(x, y, 200)(x), y, atol=1e-15)


def test_polyfits_weights_are_squared_exactly():
    x, y, degree = badly_scaled()["the same, under residuals of 2e9"]
    w = np.repeat([0.1, 0.7, 1.3], 7)
    coef = exact_fit(x, y, degree, reference.exact(w) ** 2)[0]
    assert_allclose(polyfit(x, y, degree, w=w), coef[::-1], rtol=1e-15)


@pytest.mark.parametrize("y_unit", [2.0**-320, 1, 2.0**320])
@pytest.mark.parametrize("w_unit", [2.0**-320, 2.0**320])
@pytest.mark.parametrize("columns", [(), (6,)])
def test_any_unit_gives_the_same_fit(y_unit, w_unit, columns):
    rng = np.random.default_rng(2)
    x, y, w = rng.random(30), rng.random((30, *columns)), rng.random(30)
    plain = fit(x, y, 3, sample_weight=w)
    scaled = fit(x, y * y_unit, 3, sample_weight=w * w_unit)
    for name in ("coef", "rmse", "stderr"):
        assert_allclose(getattr(scaled, name) / y_unit, getattr(plain, name), rtol=1e-13)
    assert_allclose(scaled(x) / y_unit, plain(x), rtol=1e-15)


@pytest.mark.parametrize("noise", [1e-3, 1e-6, 1e-7, 1e-15])
def test_the_rmse_of_an_almost_perfect_fit(noise):
    x = np.linspace(0, 1, 30)
    y = 1 + x**3 + np.random.default_rng(3).normal(0, noise, 30)
    expected = reference.mean_squares(x, y, np.ones(30), 3, slice(None), slice(None))
    for data in (y, np.tile(y, (9, 1)).T):
        assert_allclose(fit(x, data, 3).rmse, expected**0.5, rtol=1e-12)
