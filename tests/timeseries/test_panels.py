"""Long tables of several series, and what an index may say about the order of time."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, Structural, rcv, rcv_learning_curve

DAYS = pd.date_range("2024-01-01", periods=30)
FLAT = pd.Series(
    np.repeat([100.0, 1.0], 30),
    pd.MultiIndex.from_product([["a", "b"], DAYS], names=["id", "date"]),
)
PLAIN = {"missing_ratio": 0, "model": "naive"}
WEEKLY = OrnsteinUhlenbeck(length_scale=pd.Timedelta("7D"), noise_variance=0.1)


def table():
    """Three series that differ in start and length, in shuffled rows."""
    parts = []
    for seed, (label, start, count) in enumerate([("z", 0, 60), ("k", 25, 90), ("m", 300, 41)]):
        days = pd.date_range("2024-01-01", periods=start + count)[start:]
        y = WEEKLY.sample(days, rng=seed) + seed
        parts.append(pd.DataFrame({"id": label, "date": days, "y": y, "x": np.cos(y)}))
    return pd.concat(parts).sample(frac=1, random_state=0).reset_index(drop=True)


def uses_time(t_known, y_known, t_wanted):
    return t_wanted / 50


@pytest.mark.parametrize(
    "keywords",
    [
        {"folds": 2},
        {"imputer": WEEKLY, "model": WEEKLY, "metric": "mase"},
        {"imputer": "linear", "model": uses_time, "test_size": pd.Timedelta("4D")},
        {"model": Lagged(LinearRegression(), 2), "missing_ratio": 0, "test_size": 2},
        {"model": OrnsteinUhlenbeck, "missing_ratio": 0},
        {"model": WEEKLY, "missing_ratio": 0},
        {"model": "seasonal_naive", "missing_ratio": 0, "metric": "mase", "period": 7},
        PLAIN,
    ],
)
@pytest.mark.parametrize("messy", [False, True])
def test_each_series_gets_what_it_would_get_alone(keywords, messy):
    rows = table()
    if messy:
        rows.loc[::19, "y"] = np.nan
        if not isinstance(keywords.get("model"), Lagged):
            rows = pd.concat([rows, rows[:9].assign(y=0.5)], ignore_index=True)
    design = {"origins": 2, "keep": messy, **keywords}
    panel = rcv(rows["y"], t=rows["date"], X=rows["x"], by=rows["id"], **design)
    assert panel.series.tolist() == ["k", "m", "z"]
    for label, own in rows.groupby("id"):
        found, expected = panel.select(label), rcv(own["y"], t=own["date"], X=own["x"], **design)
        for name in ("reconstruction_error", "prediction_error", "baseline_error"):
            assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-9)
        steps = len(expected.horizon_error)
        assert_allclose(found.horizon_error[:steps], expected.horizon_error, rtol=1e-9)
        assert np.isnan(found.horizon_error[steps:]).all()
        if messy:
            assert_array_equal(found.t, expected.t)
            assert_allclose(found.predictions[1], expected.predictions[1], rtol=1e-9)


@pytest.mark.parametrize(
    ("y", "keywords"),
    [
        (FLAT, {}),
        (FLAT, {"by": "id"}),
        (FLAT, {"t": FLAT.index.get_level_values("date")}),
        (FLAT.swaplevel().sort_index(), {}),
        (FLAT.droplevel("id"), {"by": FLAT.index.get_level_values("id")}),
        (FLAT.to_numpy(), {"by": pl.Series(["a"] * 30 + ["b"] * 30)}),
        (
            FLAT.set_axis(pd.MultiIndex.from_product([["a", "b"], range(30)], names=["id", "n"])),
            {"by": "id"},
        ),
    ],
)
def test_two_flat_series_are_never_pooled(y, keywords):
    result = rcv(y, folds=2, **keywords)
    assert result.series.tolist() == ["a", "b"]
    assert result.mean_prediction_error.tolist() == [0, 0]
    assert result.mean_reconstruction_error.tolist() == [0, 0]


def test_a_panel_reports_each_series():
    rows = table().assign(shop=1).set_index(["shop", "id", "date"])["y"]
    result = pickle.loads(pickle.dumps(rcv(rows, origins=3, **PLAIN)))
    assert result.prediction_error.shape == (3, 3, 1)
    assert result.to_frame()["prediction"].iloc[5] == result.select((1, "m")).origin_errors[2]
    assert repr(result).splitlines()[1].startswith("(1, 'k'): rmse ")
    curve = rcv_learning_curve(rows, missing_ratios=[0.3, 0.6], imputer=WEEKLY, model=WEEKLY)
    assert_array_equal(curve.prediction_std[1], curve.select((1, "m")).prediction_std)
    assert curve.to_frame().shape == (6, 6)
    assert repr(curve).endswith(f"{curve.prediction_error[:, 1].mean():#.4g}")


@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.array,
        lambda by: pd.Series(by, dtype="string[pyarrow]"),
        lambda by: pd.Categorical(by, list("xcba")),
    ],
)
def test_labels_are_sorted_whatever_holds_them(convert):
    result = rcv(np.arange(9) ** 2, by=convert(list("ccaaacbbb")), test_size=1, **PLAIN)
    assert result.series.tolist() == ["a", "b", "c"]
    assert result.mean_prediction_error.tolist() == [7, 15, 24]


def test_without_times_each_series_counts_its_own_rows():
    result = rcv([1, 50, 2, 40, 4, 10], by=[7, -3] * 3, test_size=1, keep=True, **PLAIN)
    assert result.series.tolist() == [-3, 7]
    assert result.mean_prediction_error.tolist() == [30, 2]
    assert_array_equal(result.t, [[0, 1, 2]] * 2)


def test_years_in_falling_order_never_test_on_the_oldest():
    y = pd.Series([1, 2, 3, 4, 5, 6, 8, 16], pd.RangeIndex(2017, 2025, name="year"))[::-1]
    with pytest.raises(ValueError, match=r"index 'year' does not rise.*t=y\.index"):
        rcv(y)
    assert rcv(y, t=y.index, test_size=1, **PLAIN).mean_prediction_error == 8


@pytest.mark.parametrize(
    ("y", "keywords", "error", "message"),
    [
        (FLAT.droplevel("id"), {}, ValueError, "several series"),
        (FLAT.set_axis([*range(30)] * 2), {}, ValueError, "does not rise"),
        (FLAT.set_axis(range(60, 0, -1)), {"by": [0, 1] * 30}, ValueError, "does not rise"),
        (
            FLAT.set_axis(pd.MultiIndex.from_product([[1, 2], range(30)])),
            {},
            TypeError,
            "no one level",
        ),
        (FLAT, {"by": "shop"}, TypeError, "name a level"),
        (FLAT, {"by": [1, 2]}, ValueError, "equally long"),
        (FLAT, {"by": ["a"] * 59 + [None]}, ValueError, r"by\[59\] is missing"),
        (FLAT[:32], {}, ValueError, "series 'b' has 2 times"),
        (FLAT[:33], {}, ValueError, "series 'b' has room for only 2 folds.*folds=2"),
        (FLAT[:33], {"folds": 3}, ValueError, "series 'b' has 2"),
        (FLAT[:33], {"folds": 2, "missing_ratio": 0.1}, ValueError, "none .* of series 'b'"),
        (FLAT, {"test_size": "14D"}, TypeError, "Timedelta"),
        (
            FLAT.where(FLAT.index.get_level_values(1) < DAYS[20]),
            {},
            ValueError,
            "series 'a' has no",
        ),
    ],
)
def test_doubtful_input_is_refused_with_the_cause(y, keywords, error, message):
    with pytest.raises(error, match=message):
        rcv(y, **keywords)


def test_an_exception_names_its_series():
    with pytest.raises(ValueError, match="fold 0 of origin 0 of series 'b'"):
        rcv(FLAT, model=lambda t, y, new: new * (1 if y[0] > 1 else np.nan))


def test_series_with_the_same_times_each_repeat_their_own_best_season():
    rng, hours = np.random.default_rng(0), pd.date_range("2024", periods=600, freq="h")
    daily = np.resize(rng.normal(size=24), 600) + np.arange(600) / 24
    y = pd.DataFrame({"daily": daily, "weekly": np.resize(rng.normal(size=168), 600)}, hours)
    design = {"model": "seasonal_naive", "missing_ratio": 0, "test_size": 24, "origins": 2}
    assert_allclose(rcv(y.unstack(), **design).origin_errors, [[1, 1], [0, 0]])
    with pytest.raises(ValueError, match="origin 1 of series 'daily'"):
        rcv(y.unstack(), period=570, **design)


def test_a_short_series_never_lowers_the_folds_of_another():
    with pytest.raises(ValueError, match="series 'b' has room for only 2 folds"):
        rcv_learning_curve(FLAT[:33], missing_ratios=[0.25])
    assert rcv(FLAT[:33], folds=2).prediction_error.shape == (2, 1, 2)
    assert rcv(FLAT[27:33]).prediction_error.shape == (2, 1, 2)


def test_series_with_different_steps_share_a_span_but_no_count_of_rows():
    parts = {
        step: pd.Series(np.arange(48.0), pd.date_range("2001", periods=48, freq=step))
        for step in ("MS", "QS")
    }
    y, design = pd.concat(parts), {"model": "seasonal_naive", "missing_ratio": 0, "test_size": 4}
    for keywords in ({"period": 4}, {"model": Structural(4)}):
        with pytest.raises(ValueError, match=r"121\.75 days in one series and 365\.25 in another"):
            rcv(y, **design | keywords)
    assert rcv(y, period=pd.Timedelta(days=365), **design).mean_prediction_error.tolist() == [12, 4]


def test_a_window_of_months_is_not_cut_by_the_steps_of_another_series():
    monthly = pd.Series(np.arange(15.0), pd.date_range("2001", periods=15, freq="MS"))
    hourly = pd.Series(1.0, pd.date_range("2001", periods=1000, freq="h"))
    y = pd.concat({"hourly": hourly, "monthly": monthly})
    design = {"test_size": pd.Timedelta(days=29), "metric": "mae", **PLAIN}
    assert rcv(y, **design).select("monthly").mean_prediction_error == 1
