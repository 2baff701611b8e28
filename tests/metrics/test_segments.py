"""`by_segment`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fastmemo.metrics import best_threshold, by_segment, confusion_sweep, roc_auc_score
from tests.metrics.strategies import normal_samples

LABELS, SCORES = [0, 1, 1, 1, 0, 0, 1], [1, 4, 2, 6, 1, 5, 3]
SEGMENTS = np.array([2, 2, 0, 0, 1, 1, 2])


@pytest.mark.filterwarnings("ignore:the scores run the other way")
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_each_row_is_what_its_segment_gives_alone(dtype, set_threads):
    set_threads(3)
    labels, scores, uniform = normal_samples(600_000)
    scores = (30 * scores).astype(dtype)
    segments = np.minimum(-np.log2(uniform), 14).astype(int)  # each half the size of the last
    tuned = by_segment(labels, scores, segments, alpha=0.3)
    given = by_segment(labels, scores, segments, alpha=0.3, threshold=10)
    for row in range(15):
        part = labels[segments == row], scores[segments == row]
        best, sweep = best_threshold(*part, alpha=0.3), confusion_sweep(*part, thresholds=[10])
        assert (tuned.positives[row], tuned.negatives[row]) == (
            best.tp + best.fn,
            best.fp + best.tn,
        )
        assert tuned.roc_auc[row] == given.roc_auc[row] == roc_auc_score(*part)
        assert (tuned.threshold[row], tuned.pcc[row]) == (best.threshold, best.pcc)
        assert (given.threshold[row], given.pcc[row]) == (10, sweep.pcc(0.3)[0])


def test_a_segment_that_lacks_a_class_keeps_what_it_can():
    tuned = by_segment(LABELS, SCORES, SEGMENTS).to_frame()
    assert_array_equal(tuned[["roc_auc", "pcc", "threshold"]], [[np.nan] * 3] * 2 + [[1, 1, 2]])
    given = by_segment(LABELS, SCORES, SEGMENTS, threshold=3.5).to_frame()
    expected = [[0.5, np.nan, np.nan], [np.nan, 0.5, np.nan], [0.5, 1, 0.75]]
    assert_array_equal(given[["tpr", "tnr", "pcc"]], expected)
    assert given.positives.tolist() == [2, 0, 2]


DAYS = np.array(["2024-01-01", "2024-02-01", "2024-03-01"], "M8[D]")
SIZES = ["small", "medium", "large"]


@pytest.mark.parametrize(
    ("keys", "holder"),
    [
        (["a", "b", "c"], list),
        (["a", "b", "c"], pd.Series),
        (["a", "b", "c"], pl.Series),
        ([-7, 3, 10**15], np.array),
        ([2021, 2023, 2024], pd.Series),
        ([0.25, 0.5, 1], list),
        (DAYS.astype("M8[ns]"), np.array),
        (DAYS.tolist(), pl.Series),
        (pd.DatetimeIndex(DAYS, tz="Europe/Berlin"), pd.Series),
        (pd.period_range("2024-01", periods=3, freq="M"), pd.Series),
        (pd.interval_range(0, 3), pd.Categorical),
        (SIZES, lambda values: pd.Categorical(values, ["none", *SIZES])),
        (SIZES, lambda values: pl.Series(values, dtype=pl.Enum(SIZES))),
    ],
)
def test_segments_as_users_hold_them(keys, holder):
    table = by_segment(LABELS, SCORES, holder([keys[index] for index in SEGMENTS]))
    assert table.negatives.tolist() == [0, 2, 1]
    assert_array_equal(table.segments, np.array(list(keys), table.segments.dtype))
    assert len(table.to_frame().loc[[table.segments[1]]]) == 1


def test_a_long_table_shows_its_first_rows():
    lines = repr(by_segment(np.arange(100) % 2, np.arange(100), np.arange(100) // 2)).splitlines()
    assert (len(lines), lines[-1]) == (14, "and 38 more; to_frame() has all")
