import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.polynomial import Chebyshev, Laguerre, Polynomial
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo.polynomial import cross_validate, fit, learning_curve, polyfit, select_degree

K = np.arange(7)
Q = (K - 3) ** 2
DAYS = np.datetime64("2024-02-26") + K
RNG = np.random.default_rng(0)
X, W, TABLE = RNG.normal(size=50), RNG.uniform(0.5, 2, 50), RNG.normal(size=(50, 19))
Y = TABLE[:, 0]


@pytest.mark.parametrize(
    "x",
    [
        1.7e9 + K,
        2018 + K,
        2**62 + 1 + K,
        -(2**63) + K,
        K.astype(np.uint64) + np.uint64(2**64 - 7),
        (40 * K - 120).astype(np.int8),
        K.astype(np.float16),
        K.astype(">f8"),
        DAYS,
        DAYS.tolist(),
        DAYS - DAYS[0],
        DAYS + np.timedelta64(1, "ns"),
        pd.Series(pd.date_range("2024-02-26", periods=7, tz="Asia/Tokyo")),
        pd.Series(K, dtype="Int32"),
        pl.Series(DAYS),
    ],
    ids=lambda x: str(getattr(x, "dtype", "list")),
)
def test_a_parabola_comes_back_from_any_kind_of_x(x):
    assert_allclose(fit(x, Q, 2)(x), Q, rtol=1e-15, atol=1e-25)


def test_coefficients_are_in_the_users_own_x():
    assert_array_equal(fit([10, 20, 30], [23, 43, 63], 1).coef, [3, 2])
    middle = int(DAYS[3].astype(np.int64))
    assert_array_equal(fit(DAYS, Q, 2).coef, [middle**2, -2 * middle, 1])


@pytest.mark.parametrize(
    "x",
    [
        *(DAYS.astype(f"M8[{unit}]") for unit in ("D", "s", "ns")),
        DAYS - DAYS[0],
        pd.Series(DAYS.tolist(), dtype="date32[pyarrow]"),
        pd.period_range("2024-02-26", periods=7),
        pd.date_range("2024-03-28", periods=7, tz="Europe/Berlin"),
        pl.Series(DAYS).cast(pl.Datetime("ms")),
    ],
    ids=lambda x: str(x.dtype),
)
def test_a_slope_is_per_day_in_any_container(x):
    assert fit(x, K, 1).coef[1] == polyfit(x, K, 1)[0] == 1
    assert select_degree(x, K).fit.coef[1] == 1


def test_a_null_costs_large_integers_no_digits():
    x = pd.Series([17 * 10**17 + 100 * k if k != 2 else None for k in range(7)], dtype="Int64")
    assert fit(x, K, 1, nan_policy="omit").coef[1] == 0.01


def test_times_of_another_kind_are_refused():
    years = pd.period_range("2001", periods=7, freq="Y")
    assert fit(years, Q, 2)(years[1]) == pytest.approx(4, abs=0.01)
    hours = pd.date_range("2024-01-01", periods=7, freq="h", tz="Europe/Berlin")
    for x, other in [(years, 2010), (hours, np.datetime64("2024-01-01T03")), (K, DAYS)]:
        found = fit(x, Q, 2)
        assert_allclose(found(list(found.domain)), 9, atol=0.01)
        for call in (found, found.interval, found.deriv()):
            with pytest.raises(TypeError, match="the data's times are"):
                call(other)
    with pytest.raises(TypeError, match="y"):
        fit(K, pl.DataFrame({"day": DAYS, "value": Q}), 1)


@pytest.mark.parametrize("function", [fit, cross_validate, select_degree, learning_curve])
def test_series_in_different_orders_are_refused(function):
    x, y, weights = pd.Series(X), pd.Series(Y), pd.Series(W)
    with pytest.raises(ValueError, match="different orders"):
        function(x, y[::-1], 1)
    with pytest.raises(ValueError, match="different orders"):
        function(X, y, 1, sample_weight=weights[::-1])


def test_dates_are_evaluated_in_any_unit():
    daily, fine = fit(DAYS, Q, 2), fit(DAYS.astype("M8[ns]"), Q, 2)
    far = np.datetime64("2500-01-01")  # Past the last date that nanoseconds can hold.
    for parabola in (daily, fine):
        assert parabola(np.datetime64("2024-02-29T12")) == pytest.approx(0.25, rel=1e-14)
        assert parabola(np.datetime64("2024-03")) == pytest.approx(1, rel=1e-14)
        assert parabola(far) == pytest.approx((far - DAYS[3]).astype(int) ** 2, rel=1e-14)
        assert np.isnan(parabola(np.array(["NaT", "2024"], "M8[D]"))).tolist() == [True, False]
        assert parabola.domain == (DAYS[0], DAYS[-1])


def test_sample_weight_multiplies_the_squares():
    assert fit([0, 1, 2, 3], [0, 2, 1, 5], 1, sample_weight=[1, 1, 1, 4]).coef[1] == 103 / 62


def test_standard_errors_are_those_of_weighted_least_squares():
    found = fit(X, Y, 3, sample_weight=W)
    expected = sm.WLS(Y, np.vander(X, 4, increasing=True), W).fit()
    assert_allclose(found.stderr, expected.bse, rtol=1e-12)
    assert_allclose(found.cov, expected.cov_params(), rtol=1e-11)
    assert found.rmse == pytest.approx(np.sqrt(expected.ssr / W.sum()), rel=1e-13)
    assert np.isnan(fit([1, 2], [3, 5], 1).stderr).all()


def test_rows_of_no_weight_do_not_count():
    padded = fit([*X, 1e300, np.nan], [*Y, np.nan, 0], 2, sample_weight=[*W, 0, 0])
    assert_array_equal(padded.cov, fit(X, Y, 2, sample_weight=W).cov)


@pytest.mark.parametrize("width", [1, 3, 8, 19])
@pytest.mark.parametrize("order", ["C", "F"])
def test_columns_are_separate_fits(width, order):
    table = fit(X, np.asarray(TABLE[:, :width], order=order), 3, sample_weight=W)
    for column in range(width):
        single = fit(X, TABLE[:, column], 3, sample_weight=W)
        for name in ("coef", "rmse", "stderr", "cov"):
            assert_allclose(getattr(table, name)[..., column], getattr(single, name), rtol=1e-11)
        assert_allclose(table(X)[:, column], single(X), rtol=1e-15)
        assert_allclose(table.to_numpy(column=column)(X), single(X), atol=1e-13)


@pytest.mark.parametrize("width", [2, 19])
@pytest.mark.parametrize("column", [0, 1])
def test_a_nan_changes_only_its_own_column(width, column):
    clean, holed = TABLE[:, :width], TABLE[:, :width].copy()
    holed[4, column] = np.nan
    before, after = fit(X, clean, 2), fit(X, holed, 2, nan_policy="omit")
    alone = fit(np.delete(X, 4), np.delete(clean[:, column], 4), 2)
    for read in (lambda f: f.coef, lambda f: f.cov, lambda f: f(X)):
        assert_allclose(*(np.delete(read(f), column, axis=-1) for f in (before, after)), 1e-13)
        assert_allclose(read(after)[..., column], read(alone), 1e-13)
    assert_allclose(after.to_numpy(column=column)(X), alone(X), 1e-12)


def test_columns_with_too_few_points_get_nan_and_one_warning():
    table = np.array([[1, 3, 5, 7], [1, np.nan, np.nan, 7], [np.nan] * 4, [np.nan] * 3 + [2]]).T
    with pytest.warns(RuntimeWarning, match="2 of 4 columns") as caught:
        found = fit([0, 1, 2, 3], table, 1, nan_policy="omit")
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(found.coef[1], [2, 2, np.nan, np.nan])
    with pytest.warns(RuntimeWarning, match="3 of 4 columns"):  # Two points at one x are too few.
        assert np.isnan(fit([0, 1, 2, 0], table, 1, nan_policy="omit")(1)[1:]).all()


@pytest.mark.parametrize("count", [400, 70_000])
def test_columns_that_start_late_are_exact(count):
    x, table = np.arange(count), RNG.normal(size=(count, 9))
    table[:-8, 3:] = np.nan
    found = fit(x, table, 4, nan_policy="omit")
    assert_allclose(found.coef[:, 3:], fit(x[-8:], table[-8:, 3:], 4).coef, rtol=1e-15)
    assert_allclose(found.stderr[:, :3], fit(x, table[:, :3], 4).stderr, rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_trend_for_every_pixel(axis, dtype):
    cube = RNG.normal(0, 99, (50, 3, 7)).astype(dtype)
    found = fit(X, np.ascontiguousarray(np.moveaxis(cube, 0, axis)), 2, axis=axis)
    pixel = fit(X, cube[:, 2, 4], 2)
    for read in (lambda f: f.coef, lambda f: f.rmse, lambda f: f.cov, lambda f: f.interval(X)[0]):
        assert read(found).shape == (*np.shape(read(pixel)), 3, 7)
        assert_allclose(read(found)[..., 2, 4], read(pixel), rtol=1e-11)
    assert repr(found) == "Fit(degree=2, shape=(3, 7))"


@pytest.mark.parametrize(
    "y",
    [np.ma.masked_equal([1, 3, 99, 7], 99), [1, 3, None, 7], pd.array([1, 3, None, 7], "Int64")],
)
def test_missing_values_are_refused_or_omitted(y):
    assert_array_equal(fit([0, 1, 2, 3], y, 1, nan_policy="omit").coef, [1, 2])
    assert_array_equal(fit(y, [0, 2, 9, 6], 1, nan_policy="omit").coef, [-1, 1])
    with pytest.raises(ValueError, match=r"y\[2\] is NaN or missing"):
        fit([0, 1, 2, 3], y, 1)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, np.nan, 2], [1, 2, 3], 1), {}, r"x\[1\] is NaN"),
        (([0, np.nan, 2], [1, 2, 3], 0), {}, r"x\[1\] is NaN"),
        (([0, 1, np.inf], [1, 2, 3], 0), {}, r"x\[2\] is inf"),
        (([np.nan, 1, 2], [1, 2, np.inf], 1), {"nan_policy": "omit"}, r"y\[2\] is inf"),
        ((X, np.where(TABLE[7, 11] == TABLE, np.nan, TABLE), 1), {}, r"y\[7, 11\] is NaN"),
        (([1, 2], [[1, np.nan], [np.inf, 3]], 1), {"nan_policy": "omit"}, r"y\[1, 0\] is inf"),
        ((X, np.where(TABLE[7, 1] == TABLE, np.nan, TABLE).T, 1), {"axis": 1}, r"y\[1, 7\]"),
        ((X, Y, 1), {"axis": 1}, "axis"),
        ((X, Y, 1), {"unit": "year"}, "x holds numbers"),
        *(((X, y * unit, 1), {}, "largest y") for y in (Y, TABLE) for unit in (1e-200, 1e200)),
        ((X, Y, 1), {"sample_weight": W * 1e-200}, "largest weight"),
        (([5, 5, 5], [1, 2, 3], 1), {}, "x is constant"),
        (([1, 1, 2, 2], [1, 2, 3, 4], 2), {}, "needs 3 or more distinct x.* only 2"),
        (([1, 2, 3], [1, 2, 3], 2), {"sample_weight": [1, 1, 0]}, "positive weight.* only 2"),
        (([], [], 0), {}, "x is empty"),
        (([1, 2], [1, 2, 3], 1), {}, "equally long"),
        ((X, Y, 201), {}, "at most 200"),
        ((X, Y, 1), {"sample_weight": -W}, "negative"),
        ((X, Y, 1), {"nan_policy": "propagate"}, "nan_policy"),
        (([-1e308, 0, 1e308], [1, 2, 3], 2), {}, "orders of magnitude"),
        (([1e-300, 2e-300, 1e300], [1, 2, 3], 2), {}, "orders of magnitude"),
        (([1, 2], [1, 2], 1), {"sample_weight": [1, 1e-70]}, "orders of magnitude"),
    ],
)
def test_faults_are_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        fit(*arguments, **options)


@pytest.mark.parametrize("degree", [0, 3, 12])
@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["x", "y"])
def test_a_fault_deep_in_a_long_series_is_named(name, fault, degree):
    data = {"x": np.arange(70_001.0), "y": np.ones(70_001)}
    data[name][69_999] = fault
    with pytest.raises(ValueError, match=rf"{name}\[69999\]"):
        fit(**data, degree=degree)


def test_a_fit_outlives_the_overflow_of_its_coefficients():
    x = np.linspace(1e-9, 2e-9, 200)
    found = fit(x, np.sin(3e9 * x), 45)
    assert not np.isfinite(found.coef).all()
    assert_allclose(found(x), np.sin(3e9 * x), atol=1e-14)


@pytest.mark.parametrize("kind", [Polynomial, Chebyshev, Laguerre])
def test_conversion_gives_numpys_own_fit(kind):
    found, expected = fit(2000 + X, Y, 4).to_numpy(kind), kind.fit(2000 + X, Y, 4)
    assert_allclose(found.domain, expected.domain, rtol=1e-15)
    assert_allclose(found.coef, expected.coef, rtol=1e-8)


def test_values_take_the_shape_of_x():
    line, lines = fit([0, 1], [1, 3], 1), fit([0, 1], [[1, 0], [3, 1]], 1)
    assert isinstance(line(2), float)
    assert_array_equal(line([[0, 1], [2, np.inf]]), [[1, 3], [5, np.inf]])
    assert_array_equal(lines(2), [5, 2])
    assert (line([]).shape, lines(np.ones((3, 4))).shape) == ((0,), (3, 4, 2))


def test_a_fit_pickles_and_prints():
    line = pickle.loads(pickle.dumps(fit([10, 20, 30], [23, 43, 63], 1)))
    assert (line(0), repr(line)) == (3, "Fit(degree=1, coef=[3, 2], rmse=0)")


@pytest.mark.parametrize("shape", [(300_001,), (100, 5003)])
def test_any_number_of_threads_gives_the_same_bits(shape, set_threads):
    x, y = RNG.random(shape[0]), RNG.random(shape)
    results = []
    for threads in (1, 3):
        set_threads(threads)
        found = fit(x, y, 5)
        results.append([array.tobytes() for array in (found.coef, found.stderr, found(x))])
    assert results[0] == results[1]


def test_a_long_series_needs_no_memory_of_its_size():
    x = RNG.random(1_000_000)
    fit(x, x, 6)
    tracemalloc.start()
    fit(x, x, 6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 20
