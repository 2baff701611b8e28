"""What periods and steps mean on calendar dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from fastmemo.timeseries import Lagged, Structural, rcv


def dated(values, freq, tz=None):
    return pd.Series(values, pd.date_range("2001", periods=len(values), freq=freq, tz=tz))


@pytest.mark.parametrize("period", [364, pd.Timedelta(weeks=52)])
def test_52_weeks_keep_the_weekdays_of_daily_dates(period):
    y = dated(np.arange(1000) % 7, "D")
    assert rcv(y, model="seasonal_naive", period=period, missing_ratio=0).mean_prediction_error == 0


@pytest.mark.parametrize(
    ("freq", "period", "days"),
    [
        ("W", 52, 365.25),
        ("D", 365, 365.25),
        ("MS", 3, 91.3125),
        ("BME", 3, 91.3125),
        ("MS", pd.Timedelta(days=92), 91.3125),
        ("QE", 2, 182.625),
        ("30D", 3, 90),
    ],
)
def test_the_days_that_a_period_means(freq, period, days):
    y = dated(np.resize([0, 5, 1], 240), freq)
    (found,) = Structural(period).fit(y.index, y).periods
    assert found / np.timedelta64(1, "D") == days


@pytest.mark.parametrize(("freq", "tz"), [("BME", None), ("BMS", "Asia/Tokyo")])
def test_lagged_takes_business_months_unless_one_is_skipped(freq, tz):
    y = dated(np.arange(60), freq, tz)
    design = {"model": Lagged(LinearRegression(), 1), "missing_ratio": 0}
    assert rcv(y, **design).mean_prediction_error < 1e-9
    with pytest.raises(ValueError, match="evenly spaced"):
        rcv(y.drop(y.index[20]), **design)
