import dataclasses
import datetime
import pickle
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastmemo.reference import timeseries as reference
from fastmemo.timeseries import OrnsteinUhlenbeck
from fastmemo.timeseries._kalman import _SHORT_SERIES

NOISY = OrnsteinUhlenbeck(noise_variance=0.25)
GENERAL = OrnsteinUhlenbeck(mean=5.0, variance=3.0, length_scale=4.0, noise_variance=0.6)
Y = [1, -1, 0.5]


def covariance(process, t):
    signal = process.variance * reference.correlation(t, t, 1 / process.length_scale)
    return signal + process.noise_variance * np.eye(len(t))


@pytest.mark.parametrize(
    ("t", "y", "expected"),
    [
        ([2, 0, 1], Y, -4.01630965922697),
        ([0, 1, 1], Y, -5.3258058905021),
        ([0, 1, 2], [1, np.nan, 0.5], -2.51723455283371),
        ([0, 1, 2], [1, None, 0.5], -2.51723455283371),
        ([0, 1, 2], np.ma.array(Y, mask=[0, 1, 0]), -2.51723455283371),
        ([0, 1, 2], pd.Series([1, None, 0.5], dtype="Float64"), -2.51723455283371),
        (pl.Series([0, 1, 2]), pl.Series([1.0, None, 0.5]), -2.51723455283371),
        (np.array([2, 0, 1], ">u2"), np.array(Y, np.float32), -4.01630965922697),
        (np.array([2, 0, 1]) + 1_700_000_000 * 10**9, Y, -4.01630965922697),
        (np.array([2, 0, 1], np.uint64) + (2**64 - 3), Y, -4.01630965922697),
        (np.array([2.0, 9, 0, 9, 1])[::2], Y, -4.01630965922697),
        ([], [], 0.0),
    ],
)
def test_known_likelihoods(t, y, expected):
    assert NOISY.log_likelihood(t, y) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("origin", [0, 10**15])
def test_known_predictions(origin):
    found = NOISY.predict(np.arange(3) + origin, Y, np.array([2.5, 0.5, 1.5]) + origin)
    assert_allclose(found, [0.201792487, 0.0230732722, -0.148906918], rtol=1e-8)


def test_either_explicit_byte_order():
    t = np.arange(3.0).astype(">f8")
    for stored in (t, t.byteswap().view(t.dtype.newbyteorder())):
        assert_array_equal(NOISY.predict(stored, stored, stored), NOISY.predict(*[[0, 1, 2]] * 3))


def test_messy_columns_match_the_dense_process():
    rng = np.random.default_rng(0)
    t, t_new = rng.integers(0, 200, 300) / 2, rng.uniform(-9, 110, 50).round()
    y = GENERAL.sample(t, columns=3, rng=rng)
    y[rng.random(y.shape) < 0.3] = np.nan
    means, deviations = GENERAL.predict(t, np.asfortranarray(y), t_new, return_std=True)
    total = 0
    for column, mean, deviation in zip(y.T, means.T, deviations.T, strict=True):
        expected = reference.interpolate(t, column - 5, 1 / 4, 0.2, t_new)
        assert_allclose([mean - 5, deviation**2 / 3], expected, atol=1e-11)
        known = ~np.isnan(column)
        total += stats.multivariate_normal(cov=covariance(GENERAL, t[known])).logpdf(
            column[known] - 5
        )
    assert GENERAL.log_likelihood(t, y) == pytest.approx(total, rel=1e-12)


@pytest.mark.parametrize("size", [3, _SHORT_SERIES + 1])
@pytest.mark.parametrize("shares", [[-3, -1e-4], [0.5, 0.75], [1, 1.001], [1.001, 9], [], 0.25])
def test_new_times_on_any_side(shares, size):
    t, y, t_new = np.arange(size), np.resize(Y, size), np.multiply(shares, size - 1)
    mean, std = NOISY.predict(t, y, t_new, return_std=True)
    expected = reference.interpolate(t, y, 1, 0.25, np.atleast_1d(t_new))
    assert_allclose([mean, std**2], expected, atol=1e-14)
    assert_allclose(NOISY.predict(t, y, t_new), mean, atol=1e-14)


@pytest.mark.parametrize("process", [GENERAL, OrnsteinUhlenbeck(5, 3, 4)])
@pytest.mark.parametrize("order", "CF")
def test_many_columns_add_up(process, order):
    t = np.random.default_rng(0).uniform(0, 200, 300)
    y = np.asarray(process.sample(t, columns=21, rng=0), order=order)
    for times in (t, np.sort(t)):
        expected = sum(process.log_likelihood(times, column) for column in y.T)
        assert process.log_likelihood(times, y) == pytest.approx(expected, rel=1e-12)


def test_an_uncertain_point_counts_for_little():
    errors = np.sqrt([0.01, 100, 0.01])
    found = OrnsteinUhlenbeck().predict([0, 1, 2], [1, 9, 1], 1, errors=errors)
    assert found.item() == pytest.approx(0.705737, abs=5e-7)


@pytest.mark.parametrize("process", [GENERAL, OrnsteinUhlenbeck(5, 3, 4)])
@pytest.mark.parametrize("shape", [(), (300,), (300, 2)])
def test_errors_match_the_dense_process(process, shape):
    rng = np.random.default_rng(0)
    t, t_new, errors = rng.integers(0, 200, 300), rng.uniform(-9, 210, 9), rng.lognormal(size=shape)
    y, total = GENERAL.sample(t, columns=2, rng=rng), 0
    y[::7, 0] = np.nan
    means, deviations = process.predict(t, y, t_new, errors=errors, return_std=True)
    for column, own in enumerate(np.broadcast_to(errors.T, (2, 300)) ** 2):
        z, known = y[:, column] - 5, ~np.isnan(y[:, column])
        expected = reference.interpolate(t, z, 1 / 4, (own + process.noise_variance) / 3, t_new)
        assert_allclose(
            [means[:, column] - 5, deviations[:, column] ** 2 / 3], expected, atol=1e-10
        )
        total += reference.log_density(
            covariance(process, t[known]) + np.diag(own[known]), z[known]
        )
    assert process.log_likelihood(t, y, errors=errors) == pytest.approx(total, rel=1e-11)


@pytest.mark.parametrize("noise", [0, 0.3, 1e6])
def test_a_forecast_from_the_recent_past_is_that_from_all_of_it(noise):
    process, t = dataclasses.replace(GENERAL, noise_variance=noise), np.arange(3000)
    y, t_new = process.sample(t, rng=0), [3000, 3004, 1e9]
    assert_allclose(process.predict(t, y, t_new), process.predict(t, y, t_new, return_std=True)[0])


def test_no_data_gives_the_prior():
    assert_allclose(GENERAL.predict([1], [np.nan], [1], return_std=True), [[5], [3**0.5]])


def test_without_noise_the_path_goes_through_the_data():
    mean, std = OrnsteinUhlenbeck().predict(
        [0, 1, 1, 2], [1, -1, -1, 3], [0, 1, 2], return_std=True
    )
    assert_allclose(mean, [1, -1, 3], rtol=1e-15)
    assert_array_equal(std, 0)


def test_without_noise_copies_count_once():
    likelihood = OrnsteinUhlenbeck().log_likelihood
    assert likelihood([0, 1, 1], [1, 2, 2]) == likelihood([0, 1], [1, 2])


@pytest.mark.parametrize(
    "call",
    [
        OrnsteinUhlenbeck().log_likelihood,
        lambda t, y: OrnsteinUhlenbeck().predict(t, y, [0]),
        lambda t, y: OrnsteinUhlenbeck.fit(t, y, noise_variance=0),
    ],
)
def test_without_noise_two_values_at_one_time_are_named(call):
    with pytest.raises(ValueError, match=r"both 1\.0 and 0\.5 at time 7\.5"):
        call([7.5, 0, 7.5, 7.5], [1, -1, np.nan, 0.5])


@pytest.mark.parametrize("length_scale", [1e-3, 1e7, 1e15, 1e40])
def test_likelihood_keeps_its_digits_at_any_length_scale(length_scale):
    y = np.random.default_rng(0).normal(size=600).cumsum() * min(length_scale**-0.5, 1)
    with mpmath.workdps(80):
        decay = mpmath.exp(-1 / mpmath.mpf(length_scale))
        steps = [b - decay * a for a, b in zip(y[:-1].tolist(), y[1:].tolist(), strict=True)]
        densities = [mpmath.npdf(step, 0, mpmath.sqrt(1 - decay**2)) for step in steps]
        expected = float(mpmath.log(mpmath.npdf(y[0]) * mpmath.fprod(densities)))
    found = OrnsteinUhlenbeck(length_scale=length_scale).log_likelihood(np.arange(600), y)
    assert found == pytest.approx(expected, rel=1e-13)


def test_samples_have_the_right_distribution():
    t = np.array([3, 0, 0.5, 3, 9, 1])
    paths = GENERAL.sample(t, columns=20_000, rng=0)

    def largest_z(process):
        """Whitened paths have mean 0 and the identity as covariance."""
        white = np.linalg.solve(np.linalg.cholesky(covariance(process, t)), paths - process.mean)
        count, identity = white.shape[1], np.eye(len(t))
        moments = (white @ white.T / count - identity) / np.sqrt((1 + identity) / count)
        return max(np.abs(moments).max(), np.abs(white.mean(axis=1)).max() * count**0.5)

    assert largest_z(GENERAL) < 4
    for wrong in ({"length_scale": 5.0}, {"noise_variance": 0.7}, {"mean": 5.15}):
        assert largest_z(dataclasses.replace(GENERAL, **wrong)) > 4


DAYS = pd.to_datetime(["2024-03-03", "2024-03-01", "2024-03-02"])


@pytest.mark.parametrize(
    "dates",
    [
        DAYS,
        DAYS.as_unit("ns"),
        pd.Series(DAYS.date, dtype="date32[pyarrow]"),
        DAYS.to_period("D"),
        DAYS.to_numpy().astype("datetime64[D]"),
        list(DAYS.date),
        pl.Series(list(DAYS.date)),
    ],
)
@pytest.mark.parametrize(
    "day", [datetime.timedelta(1), np.timedelta64(24, "h"), pd.Timedelta("1D")]
)
def test_dates(dates, day):
    process = dataclasses.replace(NOISY, length_scale=day)
    assert process.log_likelihood(dates, Y) == pytest.approx(-4.01630965922697, rel=1e-13)
    found = process.predict(dates, Y, np.array(["2024-03-01T12", "2600"], "datetime64[h]"))
    assert_allclose(found, [*NOISY.predict([2, 0, 1], Y, 0.5), 0])
    assert_allclose(process.sample(dates, rng=1), NOISY.sample([2, 0, 1], rng=1))


def test_zoned_times_mix_only_with_zoned_ones():
    process, zoned = (
        dataclasses.replace(NOISY, length_scale=pd.Timedelta("1D")),
        DAYS.tz_localize("UTC"),
    )
    found = process.predict(zoned.tz_convert("Asia/Tokyo"), Y, zoned[1] + pd.Timedelta("12h"))
    assert_allclose(found, NOISY.predict([2, 0, 1], Y, 0.5))
    with pytest.raises(TypeError, match="with a time zone"):
        process.predict(zoned, Y, DAYS)


def test_nanoseconds_and_time_spans():
    process = dataclasses.replace(NOISY, length_scale=pd.Timedelta(1, "ns"))
    spans = np.array([2, 0, 1], "timedelta64[ns]")
    for t in (spans, np.datetime64("2024-01-01") + spans):
        assert process.log_likelihood(t, Y) == pytest.approx(-4.01630965922697, rel=1e-13)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: OrnsteinUhlenbeck(variance=0), ValueError, "variance must be above 0"),
        (lambda: OrnsteinUhlenbeck(noise_variance=-1), ValueError, "noise_variance"),
        (lambda: OrnsteinUhlenbeck(length_scale=datetime.timedelta(0)), ValueError, "above 0"),
        (lambda: OrnsteinUhlenbeck(length_scale=np.timedelta64("NaT")), ValueError, "NaT"),
        (lambda: NOISY.log_likelihood(DAYS, Y), TypeError, "must be a time span"),
        (lambda: NOISY.predict([0, 1, 2], Y, DAYS), TypeError, "t_new holds dates"),
        (lambda: NOISY.log_likelihood([0, np.nan, 1], Y), ValueError, r"t\[1\] is NaN"),
        (lambda: NOISY.log_likelihood(DAYS.insert(0, None), [0, *Y]), ValueError, "NaT"),
        (lambda: NOISY.log_likelihood([0, 1], Y), ValueError, "equally long"),
        (lambda: NOISY.log_likelihood([0], [np.inf]), ValueError, "y must be NaN where missing"),
        (lambda: NOISY.log_likelihood([0], [[[1]]]), ValueError, "shape"),
        (lambda: NOISY.log_likelihood([0, 1], [1, 2], errors=[1, -1]), ValueError, "positive"),
        (lambda: NOISY.log_likelihood([0, 1], [1, 2], errors=[1, None]), ValueError, "positive"),
        (lambda: NOISY.log_likelihood([0, 1], [1, 2], errors=[1, 1, 1]), ValueError, "shape"),
        (lambda: NOISY.log_likelihood(pd.Series(Y), pd.Series(Y)[::-1]), ValueError, "orders"),
        (lambda: NOISY.log_likelihood(np.ma.array(Y, mask=[0, 1, 0]), Y), ValueError, r"t\[1\]"),
        (lambda: NOISY.sample(np.broadcast_to(0.0, 10**9)), ValueError, "at most 100,000,000"),
        (lambda: NOISY.sample([0, 1], columns=10**9), ValueError, "columns must be at most"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_is_frozen_and_pickles():
    assert pickle.loads(pickle.dumps(GENERAL)) == GENERAL
    with pytest.raises(dataclasses.FrozenInstanceError):
        GENERAL.mean = 1


def test_long_series_take_linear_memory_and_the_same_bits_on_any_threads(set_threads):
    t = np.random.default_rng(0).exponential(size=200_000).cumsum()
    y, found = GENERAL.sample(t, rng=0), []
    for threads in (1, 3):
        set_threads(threads)
        found.append((GENERAL.predict(t, y, t + 0.1, return_std=True), GENERAL.fit(t, y)))
    assert_array_equal(found[0][0], found[1][0])
    assert found[0][1] == found[1][1]
    # Points this far apart are independent, so a short stretch gives the same posterior.
    near, middle = slice(150_000, 150_400), slice(150_190, 150_210)
    expected = reference.interpolate(t[near], y[near] - 5, 1 / 4, 0.2, t[middle] + 0.1)
    assert_allclose(found[0][0][0][middle] - 5, expected[0], atol=1e-10)

    tracemalloc.start()
    GENERAL.predict(t, y, t, return_std=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 9 * y.nbytes
