from decimal import Decimal

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fastmemo._arrays import (
    RareInputError,
    as_numeric,
    as_vector,
    as_weights,
    drop_in,
    require_aligned,
)
from fastmemo._arrays.scores import as_ordered

MASKED = np.ma.array([1, 9], mask=[0, 1])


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
        pd.Series([1, 2, 3], dtype="int32[pyarrow]"),
        pl.Series([1, 2, 3]),
        np.array([1, 2, 3], ml_dtypes.bfloat16),
        np.array([1, 2, 3], ml_dtypes.float8_e5m2),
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
    [
        [1, None],
        [1, np.ma.masked],
        pd.array([True, pd.NA]),
        pl.Series([1, None]),
        MASKED,
        np.ma.array([1, "unread"], object, mask=[0, 1]),
    ],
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
        (MASKED, "x has masked entries"),
        ([[[1, 2]], (MASKED,)], "x has masked entries"),
        (pl.DataFrame({"day": [0], "y": [1.0]}).cast({"day": pl.Date}), "'day' holds Date"),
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


def test_masks_are_honoured_at_any_depth():
    found = as_numeric([[[5, np.ma.masked]], (MASKED,)], "x", masked_as_nan=True)
    np.testing.assert_array_equal(found, [[[5, np.nan]], [[1, np.nan]]])


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(pd.Categorical(["mid", "high", "low"], ["low", "mid", "high"], ordered=True)),
        pd.Categorical([20, 10, 30], [30, 20, 10], ordered=True),
        pl.Series(["mid", "high", "low"], dtype=pl.Enum(["low", "mid", "high"])),
    ],
)
def test_ordered_categories_give_their_ranks(column):
    assert as_ordered(column, "scores").tolist() == [1, 2, 0]


@pytest.mark.parametrize("holder", [list, pd.Series, np.array, lambda pair: [pair]])
def test_scores_that_a_conversion_would_tie_are_refused(holder):
    with pytest.raises(ValueError, match="no 64-bit type tells apart"):
        as_ordered(holder([2**70 + 1, 2**70 + 2]), "scores")


@pytest.mark.parametrize(
    ("first", "second"),
    [([0, 1, 2], [2, 0, 1]), ("aab", "aba"), ([(1, "a"), (1, "b")], [(1, "b"), (1, "a")])],
)
def test_the_same_labels_in_another_order_are_refused(first, second):
    y, s = pd.Series(0, pd.Index(list(first))), pd.DataFrame({"s": 0}, pd.Index(list(second)))
    with pytest.raises(ValueError, match=r"s\.loc\[y\.index\].*s\.to_numpy\(\)"):
        require_aligned(y=y, w=None, s=s)
    require_aligned(y=y, s=s.to_numpy())
    require_aligned(y=y, s=s.set_axis(y.index.astype(object)))
    require_aligned(y=y, s=s.set_axis(range(1, len(s) + 1)))


def test_only_rare_input_goes_to_the_peer():
    @drop_in("numpy", peer=lambda error: "theirs")
    def ours(error):
        raise error

    assert ours(RareInputError()) == "theirs"
    with pytest.raises(ValueError, match="a fault of ours"):
        ours(ValueError("a fault of ours"))
