"""Baselines, horizons, windows, inputs and dates: what a forecaster expects of a backtest."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNetCV, Lasso, LinearRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline

from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, rcv, rcv_learning_curve

PROCESS = OrnsteinUhlenbeck(mean=9.0, length_scale=15.0, noise_variance=0.1)
Y = PROCESS.sample(np.arange(200), rng=0)
SQUARES = np.arange(10.0) ** 2
PLAIN = {"missing_ratio": 0, "model": "naive"}


def dated(values, frequency, start="2001-01-01", **keywords):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=frequency, **keywords))


@pytest.mark.parametrize("keep", [False, True])
def test_a_plain_backtest_by_hand(keep):
    result = rcv(SQUARES, test_size=2, origins=2, metric="mae", keep=keep, **PLAIN)
    assert_array_equal(result.prediction_error, [[(15 + 32) / 2], [(11 + 24) / 2]])
    assert_array_equal(result.baseline_error, result.origin_errors)
    assert_array_equal(result.horizon_error, [(15 + 11) / 2, (32 + 24) / 2])
    assert np.isnan(result.reconstruction_error).all()
    assert repr(result).startswith("RCVResult(mae 20.5 ± 3, against 20.5 for the naive forecast;")
    assert result.to_frame()["baseline"].tolist() == [23.5, 17.5]


@pytest.mark.parametrize("metric", ["rmse", "mase", lambda a, b: np.abs(a - b).max()])
@pytest.mark.parametrize("model", ["naive", "seasonal_naive", OrnsteinUhlenbeck, PROCESS])
def test_all_windows_at_once_equal_one_fold_at_a_time(model, metric):
    y, design = np.c_[Y, Y[::-1] ** 2, np.ones(200)], {"origins": 4, "missing_ratio": 0}
    found, expected = (rcv(y, model=model, metric=metric, keep=k, **design) for k in (False, True))
    assert_allclose(found.prediction_error, expected.prediction_error, rtol=1e-10)
    assert_allclose(found.horizon_error, expected.horizon_error, rtol=1e-10)


def test_the_baseline_uses_the_last_known_value_whatever_the_folds_remove():
    y = [1, 2, 3, 5, 7, np.nan, 9]
    result = rcv(y, t=[0, 1, 2, 3, 3, 4, 5], test_size=1, imputer="linear", model="naive")
    assert result.baseline_error.tolist() == [3]
    assert result.prediction_error.max() == 6


def test_the_horizon_pools_origins_folds_columns_and_equal_times():
    t = np.arange(200) // 2
    y = np.c_[Y, Y[::-1]]
    y[-3, 0] = np.nan
    result = rcv(y, t=t, test_size=4, origins=3, imputer=PROCESS, model=PROCESS, keep=True)
    misses = np.array(result.predictions) - y[-24:].reshape(3, 1, 8, 2)[::-1]
    expected = np.nanmean(misses.reshape(30, 4, 4) ** 2, axis=(0, 2)) ** 0.5
    assert_allclose(result.horizon_error, expected)


def test_a_curve_may_start_at_the_plain_backtest():
    curve = rcv_learning_curve(Y, missing_ratios=[0, 0.5], imputer=PROCESS, model=PROCESS)
    plain = rcv(Y, missing_ratio=0, model=PROCESS)
    assert curve.prediction_error[0] == pytest.approx(plain.mean_prediction_error)
    assert curve.to_frame()["baseline"].tolist() == [plain.mean_baseline_error] * 2


@pytest.mark.parametrize(("period", "scale"), [(None, 7), (2, 14)])
def test_mase_divides_by_the_change_in_the_training_values(period, scale):
    y = np.c_[SQUARES, 1000 * SQUARES]
    result = rcv(y, test_size=2, metric="mase", period=period, **PLAIN)
    assert result.mean_prediction_error == pytest.approx(23.5 / scale)
    assert np.isnan(rcv([1, 1, 1, 2], metric="mase", **PLAIN).mean_prediction_error)


@pytest.mark.parametrize(
    ("frequency", "rows"),
    [("MS", 12), ("QE", 4), ("W", 52), ("D", 7), ("B", 5), ("h", 24), (None, 9)],
)
@pytest.mark.parametrize("given", [False, True])
def test_seasonal_naive_repeats_the_last_season(frequency, rows, given):
    y = np.resize(np.random.default_rng(0).normal(size=rows), 200) + Y / 100
    result = rcv(
        dated(y, frequency) if frequency else y,
        model="seasonal_naive",
        period=rows if given else None,
        test_size=60,
        missing_ratio=0,
        keep=True,
    )
    assert_array_equal(result.predictions[0][0], np.resize(y[140 - rows : 140], 60))


def test_seasonal_naive_without_a_season_is_naive():
    result = rcv(Y, model="seasonal_naive", missing_ratio=0)
    assert_allclose(result.origin_errors, result.baseline_error)


@pytest.mark.parametrize(
    ("frequency", "span", "rows"),
    [
        ("MS", datetime.timedelta(365), 12),
        ("ME", np.timedelta64(3, "M"), 3),
        ("B", pd.Timedelta("7D"), 5),
        ("h", np.timedelta64(6, "h"), 6),
    ],
)
def test_test_size_may_be_a_time_span(frequency, span, rows):
    y = dated(Y, frequency)
    found, expected = (rcv(y, test_size=size, origins=12, **PLAIN) for size in (span, rows))
    assert_array_equal(found.prediction_error, expected.prediction_error)


@pytest.mark.parametrize(("origins", "size"), [(1, 40), (2, 40), (3, 33), (20, 5), (150, 1)])
def test_the_default_test_size_leaves_room_for_the_origins(origins, size):
    assert rcv(Y, origins=origins, **PLAIN).horizon_error.shape == (size,)


def test_twenty_origins_run_with_every_default():
    assert np.isfinite(rcv(Y, origins=20).prediction_se)


def regress_on_inputs(t_known, y_known, t_wanted, X_known, X_wanted):
    return X_wanted @ np.linalg.lstsq(X_known, y_known)[0]


@pytest.mark.parametrize(
    "model", [None, LinearRegression(), Lagged(LinearRegression(), 2), regress_on_inputs]
)
def test_inputs_follow_their_rows_to_those_who_take_them(model):
    rng = np.random.default_rng(0)
    inputs, t = np.c_[rng.normal(50, 9, 200), rng.random(200) < 0.2], rng.permutation(200)
    y = inputs @ [1, 30] + rng.normal(0, 0.01, 200)
    imputer = None if isinstance(model, Lagged) else model
    result = rcv(y, t=t, X=inputs, imputer=imputer, model=model, folds=3)
    assert max(result.mean_reconstruction_error, result.mean_prediction_error) < 0.05


@pytest.mark.parametrize("model", ["naive", PROCESS, lambda t, y, new: new * 0])
def test_other_models_do_without_the_inputs(model):
    found, expected = (rcv(Y, X=X, imputer="linear", model=model) for X in (Y, None))
    assert_array_equal(found.prediction_error, expected.prediction_error)


BERLIN = dated(np.arange(98) % 7, "D", "2024-01-01", tz="Europe/Berlin")


def test_days_stay_whole_when_the_clocks_change():
    def weekday(t_known, y_known, t_wanted):
        assert_array_equal(t_wanted % 1, 0)
        return t_wanted.astype(int) % 7

    assert rcv(BERLIN, imputer=weekday, model=weekday).mean_prediction_error == 0


def test_a_function_may_have_dates_and_kept_times_keep_their_zone():
    def weekday(t_known, y_known, t_wanted):
        assert_array_equal(BERLIN[t_known], y_known)
        assert str(t_wanted.tz) == "Europe/Berlin"
        return t_wanted.day_of_week

    result = rcv(BERLIN, imputer=weekday, model=weekday, dates=True, keep=True)
    assert result.mean_prediction_error == result.mean_reconstruction_error == 0
    assert result.t.equals(BERLIN.index)
    assert result.t.tz == result.removed_times[0][0].tz == BERLIN.index.tz


@pytest.mark.parametrize(
    ("frequency", "closed"), [("B", [50]), ("B", range(30, 35)), ("bh", range(8))]
)
def test_lagged_accepts_a_trading_calendar(frequency, closed):
    y = dated(np.sin(np.arange(200)), frequency)
    y = pd.Series(y.to_numpy()[: -len(closed)], y.index.delete(np.add(closed, 40)))
    assert rcv(y, model=Lagged(LinearRegression(), 2), missing_ratio=0).mean_prediction_error < 1e-9


def test_lagged_refuses_business_days_of_which_many_are_absent():
    with pytest.raises(ValueError, match="evenly spaced"):
        rcv(dated(Y, "B").sample(130, random_state=0), model=Lagged(LinearRegression(), 2))


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize(
    "regressor",
    [LinearRegression(fit_intercept=False), Ridge(), RidgeCV(), Lasso(0.01), ElasticNetCV()],
)
def test_a_linear_regressor_forecasts_as_its_own_predict_does(regressor, joint):
    design = {"X": np.sin(np.arange(200)), "missing_ratio": 0, "keep": True}
    found, expected = (
        rcv(np.c_[Y, Y[::-1]], model=Lagged(own, [1, 3], joint), **design).predictions
        for own in (regressor, make_pipeline(regressor))
    )
    assert_allclose(found, expected, rtol=1e-10)


def test_lagged_regresses_each_column_on_its_own_past_unless_asked():
    walks = np.random.default_rng(0).normal(size=(100, 40)).cumsum(axis=0)

    def forecast(y, **keywords):
        model = Lagged(LinearRegression(), 1, **keywords)
        return rcv(y, model=model, test_size=2, missing_ratio=0, keep=True).predictions[0][0]

    assert_allclose(forecast(walks)[:, 7], forecast(walks[:, 7]))
    follower = np.c_[walks[1:, 0], walks[:-1, 0]]
    assert forecast(follower, joint=True)[0, 1] == pytest.approx(follower[-2, 1])


@pytest.mark.parametrize("model", [None, PROCESS, Lagged(LinearRegression(), 2), PROCESS.predict])
def test_nothing_is_invented_before_a_column_starts(model):
    y = np.c_[Y, Y[::-1]]
    y[:130, 1] = y[140, 1] = np.nan
    design = {"imputer": PROCESS, "model": model, "origins": 2, "folds": 3, "keep": True}
    result, alone = rcv(y, **design), rcv(Y, **design)
    late, early = result.reconstructions
    assert np.isnan(late[:, :130, 1]).all()
    assert np.isfinite(late[:, 130:]).all()
    assert np.isfinite(result.predictions[0]).all()
    # At the earlier origin, only the first column has begun.
    assert np.isnan(early[..., 1]).all()
    assert np.isnan(result.predictions[1][..., 1]).all()
    assert_allclose(result.prediction_error[1], alone.prediction_error[1])
    assert result.baseline_error[1] == pytest.approx(alone.baseline_error[1])


def test_fixed_processes_treat_a_late_column_as_any_other_learner_does():
    def by_column(t_known, y_known, t_wanted):
        return PROCESS.predict(t_known, y_known, t_wanted)

    y = np.r_[[np.nan] * 150, Y[:20]]
    found, expected = (rcv(y, test_size=3, imputer=f, model=f) for f in (PROCESS, by_column))
    assert_allclose(found.prediction_error, expected.prediction_error)
