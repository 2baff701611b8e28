import dataclasses
import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, Structural, rcv, rcv_learning_curve

PROCESS = OrnsteinUhlenbeck(mean=9.0, length_scale=15.0, noise_variance=0.1)
OTHER = OrnsteinUhlenbeck(mean=8.0, variance=2.0, length_scale=40.0, noise_variance=1.0)
FIXED = {"imputer": PROCESS, "model": OTHER}
REFITTED = {"imputer": OrnsteinUhlenbeck, "model": OrnsteinUhlenbeck}
Y = PROCESS.sample(np.arange(200), rng=0)


def messy(columns=None, size=400):
    """A series with uneven, unsorted and repeated times, and missing values."""
    rng = np.random.default_rng(1)
    t = rng.integers(0, size, size) / 2
    y = PROCESS.sample(t, columns=columns, rng=rng)
    y[rng.random(y.shape) < 0.15] = np.nan
    return t, y


def last_value(t_known, y_known, t_wanted):
    return y_known[np.maximum(t_known.searchsorted(t_wanted) - 1, 0)]


def assert_same_errors(found, expected, rtol=1e-10):
    assert_allclose(found.reconstruction_error, expected.reconstruction_error, rtol=rtol)
    assert_allclose(found.prediction_error, expected.prediction_error, rtol=rtol)


def refitted(t, y, t_new):
    columns = y.reshape(len(y), -1).T
    found = [OrnsteinUhlenbeck.fit(t, column).predict(t, column, t_new) for column in columns]
    return np.transpose(found).reshape(-1, *y.shape[1:])


@pytest.mark.parametrize("columns", [None, 2])
@pytest.mark.parametrize(
    ("keywords", "impute", "forecast"),
    [
        ({**FIXED, "folds": 19}, PROCESS.predict, OTHER.predict),
        ({**FIXED, "missing_ratio": 0.3}, PROCESS.predict, OTHER.predict),
        ({"imputer": PROCESS, "model": last_value}, PROCESS.predict, last_value),
        ({"folds": 3, **REFITTED}, refitted, refitted),
        ({"folds": 3}, Structural().predict, Structural().predict),
        (
            {"folds": 3, "imputer": Structural(9), "model": OTHER},
            Structural(9).predict,
            OTHER.predict,
        ),
    ],
)
def test_follows_the_definition(columns, keywords, impute, forecast):
    t, y = messy(columns)
    result = rcv(y, t=t, test_size=8, origins=2, keep=True, **keywords)
    t, y, distinct = np.sort(t), y[t.argsort(kind="stable")], np.unique(t)
    assert_array_equal(result.y, y)
    for origin, window in enumerate([distinct[-8:], distinct[-16:-8]]):
        train, test = t < window[0], np.isin(t, window)
        for fold, times in enumerate(result.removed_times[origin]):
            removed, series = np.isin(t[train], times), y[train]
            series[removed] = np.nan
            series = np.where(np.isnan(series), impute(t[train], series, t[train]), series)
            predicted = forecast(t[train], series, t[test])
            assert_allclose(result.reconstructions[origin][fold], series, rtol=1e-6)
            assert_allclose(result.predictions[origin][fold], predicted, rtol=1e-6)
            misses = (series - y[train])[removed], predicted - y[test]
            found = result.reconstruction_error[origin, fold], result.prediction_error[origin, fold]
            assert_allclose(found, [np.sqrt(np.nanmean(miss**2)) for miss in misses], rtol=1e-5)


@pytest.mark.parametrize(
    "process", [OrnsteinUhlenbeck(9, 1, 15), PROCESS, OrnsteinUhlenbeck(9, 1, 2, 5)]
)
def test_two_fixed_processes_equal_their_own_predict(process):
    t = np.arange(1200) // 2
    y = process.sample(t, rng=3)
    y[(t % 9 == 3) | (t < 5)] = np.nan
    found = rcv(y, t=t, imputer=process, model=process)
    assert_same_errors(found, rcv(y, t=t, imputer=process.predict, model=process.predict))


def test_folds_with_long_windows_are_scored_a_few_at_a_time():
    y, design = PROCESS.sample(np.arange(20_000), rng=0), {"test_size": 0.5, "keep": True}
    found = rcv(y, folds=20, **design, **FIXED)
    expected = rcv(y, folds=20, imputer=PROCESS.predict, model=OTHER.predict, **design)
    assert_same_errors(found, expected)
    assert_allclose(found.reconstructions, expected.reconstructions)


def test_folds_share_out_the_known_times_and_never_part_equal_ones():
    t, y = messy()
    result = rcv(y, t=t, keep=True, **FIXED)
    start, folds = result.reconstructions[0].shape[1], result.removed_times[0]
    assert result.t[start - 1] < result.t[start]
    distinct = [np.unique(times) for times in folds]
    known = np.unique(result.t[:start][~np.isnan(result.y[:start])])
    assert_array_equal(np.sort(np.concatenate(distinct)), known)
    assert np.ptp([len(times) for times in distinct]) <= 1
    assert [len(times) for times in folds] == [np.isin(t, times).sum() for times in folds]


@pytest.mark.parametrize(
    ("ratio", "folds", "size"), [(0.05, 10, 8), (0.1, 10, 16), (1 / 3, 3, 53), (0.9, 1, 144)]
)
def test_a_missing_ratio_sets_the_folds(ratio, folds, size):
    (removed,) = rcv(Y, missing_ratio=ratio, keep=True, **FIXED).removed_times
    assert [len(times) for times in removed] == [size] * folds
    assert len(np.unique(removed)) == size * folds


def test_every_time_is_as_likely_to_be_removed():
    curve = rcv_learning_curve(
        Y[:12], test_size=2, missing_ratios=0.3, folds=1, repeats=2000, keep=True, **FIXED
    )
    counts = np.bincount(np.concatenate(curve.results[0].removed_times[0]).astype(int))
    standard_error = np.sqrt(2000 * 0.3 * 0.7)
    assert np.abs(counts - 600).max() < 4 * standard_error
    assert np.abs(counts - 2000 / 3).max() > 4 * standard_error  # As if one were never drawn.


def test_one_seed_gives_every_model_the_same_folds():
    def folds(**keywords):
        return np.concatenate(rcv(Y, origins=2, keep=True, **keywords).removed_times, axis=None)

    assert_array_equal(folds(**FIXED), folds(imputer="linear", model=last_value))
    assert not np.array_equal(folds(**FIXED), folds(**FIXED, rng=1))


@pytest.mark.parametrize(("test_size", "count"), [(0.2, 40), (1e-9, 1), (1, 1), (7, 7), (7.0, 7)])
def test_test_size_is_a_share_or_a_count(test_size, count):
    assert rcv(Y, test_size=test_size, keep=True, **FIXED).predictions[0].shape == (10, count)


@pytest.mark.parametrize("columns", [None, 2])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("rmse", lambda a, b: np.sqrt(np.mean((a - b) ** 2))),
        ("mae", lambda a, b: np.mean(np.abs(a - b))),
        ("mape", lambda a, b: np.mean(np.abs(b / a - 1))),
    ],
)
def test_metrics_score_known_values_only(name, function, columns):
    t, y = messy(columns)
    assert_same_errors(rcv(y, t=t, metric=name, **FIXED), rcv(y, t=t, metric=function, **FIXED))


def test_a_metric_gets_whole_rows():
    y = np.c_[Y, Y]
    y[::7] = np.nan
    assert rcv(y, metric=lambda a, b: a.shape[1], **FIXED).mean_prediction_error == 2


@pytest.mark.parametrize("imputer", ["linear", LinearRegression()])
@pytest.mark.parametrize("columns", [None, 2])
def test_a_line_is_learned_from_time(imputer, columns):
    t, y = messy(columns)
    line = (0 * y.T + 2 * t).T
    result = rcv(line, t=t, imputer=imputer, model=LinearRegression())
    # Linear interpolation is level beyond the outermost known values.
    assert np.median(result.reconstruction_error) < 1e-9
    assert result.mean_prediction_error < 0.1


def test_linear_averages_repeated_times():
    t = np.arange(60) // 2
    result = rcv(t + np.tile([1, -1], 30), t=t, imputer="linear", model=last_value)
    assert np.median(result.reconstruction_error) == 1


@pytest.mark.parametrize("lags", [2, [1, 2], np.array([7, 1])])
def test_lagged_continues_a_recurrence(lags):
    def waves(t):
        return np.c_[np.sin(t / 5), np.cos(t / 3)]

    def exact(t_known, y_known, t_wanted):
        return waves(t_wanted)

    model = Lagged(LinearRegression(), lags)
    assert (
        rcv(waves(np.arange(99)), imputer=exact, model=model, folds=2).mean_prediction_error < 1e-9
    )
    assert not hasattr(model.regressor, "coef_")


@pytest.mark.parametrize("frequency", ["MS", "D", "QE", "h"])
def test_lagged_accepts_calendar_steps_and_refuses_a_skipped_one(frequency):
    y = pd.Series(Y, pd.date_range("2001-01-01", periods=200, freq=frequency, tz="Europe/London"))
    keywords = {
        "imputer": last_value,
        "model": Lagged(LinearRegression(), 2),
        "test_size": 2,
        "folds": 2,
    }
    assert rcv(y, **keywords).prediction_error.shape == (1, 2)
    with pytest.raises(ValueError, match="evenly spaced"):
        rcv(y.drop(y.index[50]), **keywords)


@pytest.mark.parametrize("wrap", [pd.Series, pd.DataFrame])
@pytest.mark.parametrize(
    "convert", [lambda d: d, lambda d: d.to_period(), lambda d: d.date, pd.CategoricalIndex]
)
def test_pandas_dates_supply_the_times(wrap, convert):
    days = np.random.default_rng(0).permutation(400)[:200]
    y = wrap(Y, convert(pd.date_range("2020-01-01", periods=400))[days])
    dated = dataclasses.replace(PROCESS, length_scale=datetime.timedelta(days=15))
    found = rcv(y, imputer=dated, model=dated, keep=True)
    assert_same_errors(found, rcv(Y, t=days, imputer=PROCESS, model=PROCESS))
    assert found.removed_times[0][0].dtype.kind == "M"
    assert_same_errors(
        rcv(y, folds=2, model=last_value), rcv(Y, t=days, folds=2, model=last_value), 1e-6
    )


def test_dates_that_cannot_be_read_do_not_become_row_numbers():
    newest_first = pd.date_range("2020-01-01", periods=200)[::-1]
    y = pd.Series(Y[::-1], newest_first.strftime("%Y-%m-%d"))
    with pytest.raises(TypeError, match="indexed by text"):
        rcv(y)
    assert_same_errors(rcv(y, t=newest_first, folds=2), rcv(Y, folds=2))


def test_the_default_gives_each_column_its_own_units_even_a_constant_one():
    alone = rcv(Y, folds=2, keep=True).predictions[0]
    found = rcv(np.c_[Y, 1e9 * Y, 0 * Y + 0.1], folds=2, keep=True).predictions[0]
    assert_allclose(found, np.stack([alone, 1e9 * alone, 0 * alone + 0.1], axis=-1), rtol=1e-5)


def test_the_standard_error_comes_from_origins_alone():
    assert np.isnan(rcv(Y, **FIXED).prediction_se)
    result = rcv(Y, test_size=5, origins=9, **FIXED)
    assert result.prediction_se == pytest.approx(result.prediction_error.mean(1).std(ddof=1) / 3)


def test_results_are_small_and_pickle():
    result = rcv(Y, **FIXED)
    assert (result.removed_times, result.reconstructions, result.predictions) == (None,) * 3
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert len(pickle.dumps(result)) < Y.nbytes


@pytest.mark.parametrize("keywords", [FIXED, {"folds": 3}])
def test_threads_do_not_change_a_bit(set_threads, keywords):
    t, y = messy(size=50_000)
    set_threads(1)
    expected = rcv(y, t=t, **keywords)
    set_threads(3)
    assert_same_errors(rcv(y, t=t, **keywords), expected, rtol=0)


def test_learning_curve():
    y = PROCESS.sample(np.arange(2000), rng=0)
    curve = rcv_learning_curve(
        y, test_size=2, origins=30, repeats=2, imputer=PROCESS, model=PROCESS
    )
    assert_allclose(curve.missing_ratios, np.linspace(0.1, 0.9, 9))
    assert [r.prediction_error.shape[1] for r in curve.results] == [20, 10, 6, 4, 4, 2, 2, 2, 2]
    assert (np.diff(curve.reconstruction_error) > 0).all()
    rise = curve.results[-1].origin_errors - curve.results[0].origin_errors
    assert rise.mean() > 2 * rise.std(ddof=1) / 30**0.5
    last = curve.results[-1]
    assert curve.prediction_std[-1] ** 2 == pytest.approx(
        np.mean(np.diff(last.prediction_error) ** 2) / 2
    )
    assert curve.prediction_se[-1] == last.prediction_se
    assert (curve.reconstruction_std > 0).all()
    assert repr(pickle.loads(pickle.dumps(curve))) == repr(curve)


def test_a_curve_takes_as_many_folds_as_fit_and_starts_as_rcv_does():
    (result,) = rcv_learning_curve(Y, missing_ratios=[0.05], repeats=1, **FIXED).results
    assert_same_errors(result, rcv(Y, missing_ratio=0.05, folds=20, **FIXED), rtol=0)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"folds": 1}, ValueError, "folds must be at least 2"),
        ({"folds": 161}, ValueError, "161 folds need"),
        ({"folds": 4, "missing_ratio": 0.3}, ValueError, "at most 3 can"),
        ({"missing_ratio": 0.95}, ValueError, "at most 0.9"),
        ({"missing_ratio": 1e-3}, ValueError, "removes none"),
        ({"test_size": 1.0}, ValueError, "test_size"),
        ({"origins": 5, "test_size": 0.2}, ValueError, "leave 0"),
        ({"origins": 10**15}, ValueError, "leave 0"),
        ({"metric": "r2"}, ValueError, "metric must be one of"),
        ({"metric": lambda a, b: a - b}, ValueError, "one number"),
        ({"y": Y - Y[3], "metric": "mape"}, ValueError, "0 at time 3"),
        ({"y": np.r_[Y, [np.nan] * 50]}, ValueError, "no value to score"),
        ({"y": np.c_[Y, Y * np.nan]}, ValueError, "column 1 of y has no value"),
        (
            {"y": pl.DataFrame({"on": [datetime.date.min], "y": [1.0]})},
            TypeError,
            "'on' holds Date",
        ),
        ({"model": "linear"}, ValueError, "model must be a function"),
        ({"model": LinearRegression}, TypeError, "model must be a function"),
        ({"imputer": Lagged(LinearRegression(), 1)}, TypeError, "imputer must be a function"),
        ({"model": Lagged(LinearRegression(), 160)}, ValueError, "a lag of 160 needs"),
        ({"model": lambda t, y, new: y}, ValueError, r"must have shape \(40,\)"),
        ({"model": lambda t, y, new: new * np.nan}, ValueError, "must be finite"),
        ({"t": np.arange(200) // 2, "imputer": OrnsteinUhlenbeck()}, ValueError, "at time 0"),
        ({"missing_ratio": 0, "folds": 2}, ValueError, "has one fold"),
        ({"test_size": datetime.timedelta(3)}, TypeError, "only if t holds dates"),
        ({"period": datetime.timedelta(3)}, TypeError, "so period must too"),
        ({"period": 170, "model": "seasonal_naive"}, ValueError, "needs a whole period"),
        ({"imputer": "naive"}, ValueError, "imputer must be a function"),
        ({"dates": True}, TypeError, "needs dates"),
        ({"X": Y[1:]}, ValueError, r"X must have shape \(200,\)"),
        ({"X": Y * np.nan}, ValueError, "X must be finite"),
        ({"y": pd.Series(Y), "X": pd.Series(Y)[::-1]}, ValueError, "different orders"),
        ({"y": Y * 1e-200}, ValueError, "rescale y"),
        ({"executor": 4}, TypeError, "executor must be"),
    ],
)
def test_bad_input(keywords, error, message):
    with pytest.raises(error, match=message):
        rcv(**{"y": Y, **keywords})


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"missing_ratios": [0.5, -0.1]}, "at least 0"),
        ({"missing_ratios": []}, "empty"),
        ({"repeats": 10**9}, "at most 10,000,000 folds"),
        ({"y": np.ones(10**6), "repeats": 10**5, "keep": True}, "GiB"),
    ],
)
def test_bad_curves(keywords, message):
    with pytest.raises(ValueError, match=message):
        rcv_learning_curve(**{"y": Y, **keywords})


@pytest.mark.parametrize("process", [None, OrnsteinUhlenbeck(length_scale=5)])
def test_a_column_that_one_fold_empties_is_left_out_of_the_origin(process):
    y = np.c_[np.arange(50.0), np.r_[[np.nan] * 39, 1000 + 100 * np.arange(11.0)]]
    design = {"imputer": process or "linear", "model": process or "naive"}
    found, alone = rcv(y, **design), rcv(y[:, 0], **design)
    for name in ("reconstruction_error", "prediction_error", "baseline_error"):
        np.testing.assert_allclose(getattr(found, name), getattr(alone, name))
    plain = rcv(y, model="naive", missing_ratio=0)
    assert plain.mean_prediction_error == plain.mean_baseline_error > 400
