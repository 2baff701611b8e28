import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fastmemo._arrays import as_coordinates, as_numeric, as_vector, as_weights

DAYS = np.array(["2020-01-01", "NaT", "2020-01-03"], "datetime64[D]")
DATES = [datetime.datetime(2020, 1, 1), None, datetime.datetime(2020, 1, 3)]


@pytest.mark.parametrize(
    "column",
    [
        [1, 2, 3],
        range(1, 4),
        [Decimal(1), 2, 3.0],
        np.array([1, 2, 3], ">f8"),
        np.array([1, 2, 3], np.float16),
        np.array([[3], [2], [1]])[::-1],
        np.frombuffer(b"\0" + np.arange(1.0, 4).tobytes(), offset=1),
        np.ma.array([1, 2, 3], mask=False),
        pd.Series([1, 2, 3], dtype="Int16"),
        pd.Series([1, 2, 3], dtype="category"),
        pd.DataFrame({"x": [1, 2, 3]}, dtype="Float64"),
        pl.Series([1, 2, 3]),
    ],
)
def test_any_holder_gives_a_vector_that_a_kernel_can_read(column):
    vector = as_vector(as_numeric(column, "x"), "x")
    assert vector.tolist() == [1, 2, 3]
    assert (vector.dtype.isnative, vector.flags.aligned, vector.flags.c_contiguous) == (True,) * 3


def test_a_mapped_file_is_neither_copied_nor_made_read_only(tmp_path):
    mapped = np.memmap(tmp_path / "x", np.float32, "w+", shape=5)
    assert np.shares_memory(as_vector(as_numeric(mapped, "x"), "x"), mapped)
    assert mapped.flags.writeable


def test_large_integers_stay_exact():
    assert as_numeric(np.array([2**60 + 1], object), "x").tolist() == [2**60 + 1]


@pytest.mark.parametrize(
    "column",
    [[1, None], pd.array([True, pd.NA]), pl.Series([1, None]), np.ma.array([1, 9], mask=[0, 1])],
)
def test_missing_values_become_nan(column):
    np.testing.assert_array_equal(as_numeric(column, "x", masked_as_nan=True), [1, np.nan])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1", "2"], "x must hold real numbers, not text"),
        (pd.Series(["1", "2"]), "x must hold real numbers, not str"),
        ([1j], "not complex"),
        ([[1], [1, 2]], "x must be a rectangular array"),
        ([10**400], "too large"),
        (np.ma.array([1, 9], mask=[0, 1]), "x has masked entries"),
        ([np.ma.array([1, 9], mask=[0, 1])], "x has masked entries"),
        (sparse.eye(2), "x must be dense"),
    ],
)
def test_bad_input_names_the_cause(column, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_numeric(column, "x")


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "1 entries for 2"), ([1, -2], r"w\[1\] is -2"), ([None, 1], r"w\[0\] is NaN")],
)
def test_bad_weights_name_the_cause(weights, message):
    with pytest.raises(ValueError, match=message):
        as_weights(weights, "w", 2)


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        DATES,
        [date and date.date() for date in DATES],
        pd.Series(DATES),
        pd.DatetimeIndex(DATES, tz="UTC").tz_convert("Asia/Tokyo"),
        list(pd.DatetimeIndex(DATES, tz="UTC").tz_convert("Asia/Tokyo")),
        pd.Series(DATES).dt.to_period("D"),
        pl.Series(DATES),
    ],
)
def test_dates_in_any_form(column):
    np.testing.assert_array_equal(as_coordinates(column, "t"), DAYS)
