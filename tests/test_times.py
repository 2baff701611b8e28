"""The one converter of dates, periods and time spans."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastmemo._arrays import Clock, as_times

DATES = [datetime.datetime(2020, 1, 2), None, datetime.datetime(2020, 1, 5)]
DAYS = [date and date.date() for date in DATES]
SPANS = [datetime.timedelta(2), None, datetime.timedelta(5)]
HUGE = [17 * 10**17 + 1, None, 17 * 10**17 + 4]
BERLIN = zoneinfo.ZoneInfo("Europe/Berlin")
ZONED = [date and date.replace(tzinfo=BERLIN) for date in DATES]


def read(column, queries=None):
    clock = Clock.of(as_times(column, "t"), "t")
    return clock, clock.floats(as_times(column if queries is None else queries, "t"), "t")


def holders(items, arrow_type):
    series = pd.Series(items, dtype=pd.ArrowDtype(arrow_type))
    return [
        items,
        np.array(items, object),
        np.ma.array([items[0], items[0], items[2]], mask=[0, 1, 0]),
        pd.array(items),
        series,
        series.to_frame(),
        pd.Index(series),
        pd.Series(pd.array(items)).astype("category"),
        pa.array(items, arrow_type),
        pl.Series(items),
        pl.DataFrame({"t": items}),
    ]


SAME_TIMES = {
    ("dates", 18263): [
        *holders(DATES, pa.timestamp("ms")),
        *holders(DAYS, pa.date32()),
        *(np.array(DATES, f"M8[{unit}]") for unit in ("D", "6h", "s", "ns")),
        np.array(DATES, ">M8[s]"),
        list(pd.DatetimeIndex(DATES)),
        [np.datetime64(DAYS[0]), np.ma.masked, np.datetime64(DAYS[2])],
        pd.Series(DATES).dt.to_period("D"),
        list(pd.PeriodIndex(DATES, freq="D")),
    ],
    ("dates with a time zone", 18263): holders(ZONED, pa.timestamp("s", "Europe/Berlin")),
    ("time spans", 2): [*holders(SPANS, pa.duration("s")), np.array(SPANS, "m8[h]")],
    ("numbers", HUGE[0]): [
        *holders(HUGE, pa.int64()),
        [HUGE[0], np.nan, HUGE[2]],
        [HUGE[0], np.ma.masked, HUGE[2]],
    ],
}


@pytest.mark.parametrize(
    ("expected", "column"), [(key, column) for key in SAME_TIMES for column in SAME_TIMES[key]]
)
def test_the_same_times_give_the_same_numbers(expected, column):
    clock, floats = read(column)
    assert (clock.kind, clock.origin) == expected
    np.testing.assert_array_equal(floats.ravel(), [0, np.nan, 3])


@pytest.mark.parametrize(
    ("column", "queries", "message"),
    [
        (DATES, 2010, "t holds numbers, but the data's times are dates"),
        ([1, 2], DATES, "t holds dates, but the data's times are numbers"),
        (ZONED, DATES, "t holds dates, but the data's times are dates with a time zone"),
        (DATES, ZONED[0], "t holds dates with a time zone"),
        (SPANS, DATES, "are time spans"),
        ([DATES[0], ZONED[0]], None, "t mixes dates that have a time zone"),
        ([DATES[0], 3], None, "t mixes dates with numbers"),
        (np.array([1], "m8"), None, "without a unit"),
    ],
)
def test_kinds_of_time_do_not_mix(column, queries, message):
    with pytest.raises(TypeError, match=message):
        read(column, queries)


def test_a_period_stands_for_its_start():
    years = pd.period_range("2020", periods=3, freq="Y")
    assert read(years, years[1])[1] == read(years, np.datetime64("2021"))[1] == 366


@pytest.mark.parametrize(("step", "days"), [("D", 1), ("h", 1 / 24)])
@pytest.mark.parametrize("holder", [pd.Series, pl.Series, list])
def test_a_change_of_the_clocks_leaves_days_and_hours_even(step, days, holder):
    times = pd.date_range("2024-03-29", periods=98, freq=step, tz=BERLIN)
    clock, floats = read(holder(times))
    np.testing.assert_allclose(floats, days * np.arange(98), rtol=1e-15)
    np.testing.assert_array_equal(read(holder(times), times.tz_convert("Asia/Tokyo"))[1], floats)
    np.testing.assert_array_equal(clock.restore(floats), times.tz_convert(None))


def test_nanoseconds_survive():
    times = np.datetime64("2024-05-06T07:08:09", "ns") + np.array([0, 1, 3])
    np.testing.assert_allclose(read(list(pd.DatetimeIndex(times)))[1] * 86_400e9, [0, 1, 3])
