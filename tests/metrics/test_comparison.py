"""`auc_interval`, `compare_scores`, and groups, with a small version of the manual's study."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import stats

from fastmemo.metrics import (
    auc_interval,
    best_threshold,
    compare_scores,
    pcc_interval,
    pcc_score,
    roc_auc_score,
)
from tests.metrics.strategies import generators, normal_samples, samples
from tools.group_coverage import MEASURES, Scenario, alarms, coverage

pytestmark = pytest.mark.filterwarnings("ignore:the scores run the other way")
TRIALS = 300
PATIENTS = Scenario(20, "10", "one", 0.7)
LABELS, (FIRST, SECOND), ROWS = Scenario(30, "uneven", "both", 0.5).draw(np.random.default_rng(0))
GROUPS = ROWS["groups"]


def all_pairs(positive, scores):
    low, high = scores[~positive, None], scores[positive]
    return (low < high) + (low == high) / 2


def delong_se(matrix):
    return math.sqrt(sum(matrix.mean(k).var(ddof=1) / matrix.shape[1 - k] for k in (0, 1)))


@given(samples(least=2), generators)
def test_delong_against_the_matrix_of_all_pairs(sample, rng):
    positive, first, _ = sample
    second = rng.normal(positive).round()
    a, b = all_pairs(positive, first), all_pairs(positive, second)
    alone, paired = auc_interval(positive, first), compare_scores(positive, first, second)
    assert (alone.estimate, alone.se) == pytest.approx((a.mean(), delong_se(a)))
    assert 0 <= alone.low <= alone.estimate <= alone.high <= 1
    assert (paired.difference, paired.se) == pytest.approx(((a - b).mean(), delong_se(a - b)))
    assert -1 <= paired.low < paired.high <= 1
    assert (paired.p_value < 0.05) == (not paired.low <= 0 <= paired.high)


def test_a_small_comparison():
    found = compare_scores([0] * 4 + [1] * 4, [1, 2, 3, 6, 4, 5, 7, 8], [1, 4, 6, 7, 2, 3, 5, 8])
    assert (found.difference, round(found.se, 4)) == (0.375, 0.2041)
    assert found.p_value == stats.binomtest(4, 4).pvalue
    assert pickle.loads(pickle.dumps(found)) == found


def test_enough_samples_give_delongs_p_value():
    found = compare_scores(LABELS, FIRST, SECOND)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(abs(found.difference) / found.se))


@pytest.mark.parametrize("options", [{}, {"metric": "pcc", "thresholds": 1.5}])
@pytest.mark.parametrize("other", [[3, 2, 1, 0], [3, 1, 2, 0]])
def test_four_samples_decide_nothing(other, options):
    found = compare_scores([0, 0, 1, 1], range(4), other, **options)
    assert found.p_value == pytest.approx(0.5)
    assert "undecided" in repr(found)


@pytest.mark.parametrize("size", [5, 6])
def test_a_verdict_takes_six_samples_a_class(size):
    scores = np.arange(2 * size)
    found = compare_scores(scores >= size, scores, -scores)
    assert found.p_value == pytest.approx(stats.binomtest(size, size).pvalue)
    assert (found.low > 0) == (size == 6)


def test_many_samples_give_delongs_usual_interval():
    labels, scores, _ = normal_samples(600_000)
    found = auc_interval(labels, scores)
    assert found.estimate == pytest.approx(roc_auc_score(labels, scores), rel=1e-13)
    assert found.high - found.low == pytest.approx(2 * 1.96 * found.se, rel=1e-3)


@pytest.mark.parametrize("groups", [None, np.arange(40) // 2, np.arange(40) % 10])
def test_perfect_scores_keep_a_real_width(groups):
    labels, scores = np.arange(40) >= 20, np.arange(40.0)
    for found in (
        auc_interval(labels, scores, groups=groups),
        pcc_interval(labels, scores, threshold=20, groups=groups),
    ):
        assert 0.6 < found.low < 0.9 < found.estimate == found.high == 1
    assert auc_interval(labels, -scores, groups=groups).high > 0.1
    for metric in ("auc", "pcc"):
        same = compare_scores(labels, scores, 2 * scores, metric=metric, groups=groups)
        assert (same.difference, same.p_value) == (0, 1)
        assert same.high == -same.low > 0.05


def test_one_misordered_pair_does_not_narrow_the_interval():
    labels, scores = np.arange(100) >= 50, np.arange(100)
    perfect = auc_interval(labels, scores)
    scores[49] = 51
    assert auc_interval(labels, scores).low < perfect.low + 0.02


def test_copies_of_each_row_in_one_group_add_no_precision():
    labels, scores, _ = normal_samples(60)
    copied = auc_interval(labels.repeat(5), scores.repeat(5), groups=np.arange(60).repeat(5))
    assert copied.se == pytest.approx(auc_interval(labels, scores).se)


def test_pccs_are_compared_as_they_are_reported():
    options = {"groups": GROUPS, "alpha": 0.3}
    given = compare_scores(LABELS, FIRST, SECOND, metric="pcc", thresholds=(0.5, 0.7), **options)
    assert given.b == pytest.approx(pcc_score(LABELS, SECOND >= 0.7, alpha=0.3))
    tuned = compare_scores(LABELS, FIRST, SECOND, metric="pcc", **options)
    alone = pcc_interval(LABELS, FIRST, **options)
    assert (tuned.a, tuned.thresholds[0]) == (alone.estimate, alone.threshold)
    swapped = compare_scores(LABELS, SECOND, FIRST, metric="pcc", **options)
    assert (swapped.low, swapped.p_value) == pytest.approx((-tuned.high, tuned.p_value))


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    "scenario", [PATIENTS, Scenario(20, "uneven", "both", 0.9), Scenario(200, "1", "rare", 0)]
)
def test_coverage_and_false_alarms(scenario, measure):
    assert coverage(scenario, measure, TRIALS)[0] >= 0.92
    assert alarms(scenario, measure, TRIALS)[0] <= 0.07


@pytest.mark.parametrize("measure", MEASURES)
def test_the_study_rejects_rows_taken_as_independent(measure):
    assert coverage(PATIENTS, measure, 100, ignore_groups=True)[0] < 0.8
    assert alarms(PATIENTS, measure, 100, ignore_groups=True)[0] > 0.15


@pytest.mark.parametrize("measure", MEASURES)
def test_a_real_difference_is_found(measure):
    assert alarms(Scenario(100, "10", "both", 0.5), measure, 50, other_auc=0.68)[0] > 0.8


@pytest.mark.parametrize("measure", MEASURES[1:])
def test_coverage_with_weights(measure):
    covered, width = coverage(Scenario(200, "1", "one", 0, weighted=True), measure, TRIALS)
    assert covered >= 0.92
    assert width < 0.28


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_only_the_ratios_of_weights_count(threshold):
    def limits(weights, rows=slice(None), groups=None):
        options = {"threshold": threshold, "sample_weight": weights, "groups": groups}
        found = pcc_interval(LABELS[rows], FIRST[rows], **options)
        return found.estimate, found.low, found.high

    weights = np.arange(len(LABELS)) % 3
    assert limits(np.full(len(LABELS), 7)) == pytest.approx(limits(None))
    kept = weights > 0
    assert limits(1024 * weights, groups=GROUPS) == limits(weights[kept], kept, GROUPS[kept])
    if threshold is None:
        found = pcc_interval(LABELS, FIRST, sample_weight=weights, groups=GROUPS)
        assert found.threshold == best_threshold(LABELS, FIRST, sample_weight=weights).threshold
    else:
        expected = pcc_score(LABELS, threshold <= FIRST, sample_weight=weights)
        assert limits(weights)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "groups",
    [
        [f"patient {group}" for group in GROUPS],
        10**12 * GROUPS - 5,
        GROUPS / 2,
        GROUPS.astype("M8[D]"),
        pd.Categorical(GROUPS, categories=range(50, -1, -1)),
    ],
)
def test_groups_may_have_any_names(groups):
    for function in (auc_interval, pcc_interval):
        found, expected = (function(LABELS, FIRST, groups=each) for each in (groups, GROUPS))
        assert (found.low, found.high) == pytest.approx((expected.low, expected.high))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 1, 2, 3]}, "two groups .* 2 positive and 1 negative"),
        ({"groups": [1, 2, 3]}, "equally long"),
        ({"groups": [1, None, 2, 3]}, r"groups\[1\] is missing"),
        ({"groups": [1, 2, np.nan, 3]}, r"groups\[2\] is missing"),
        ({"metric": "f1"}, "metric must be"),
        ({"thresholds": 0.5}, "metric='pcc'"),
        ({"metric": "pcc", "thresholds": [1, 2, 3]}, "one number or two"),
        ({"score_b": [1, 2, np.nan, 3]}, r"score_b\[2\] is NaN"),
        ({"score_a": [1, 2]}, "score_a has 2"),
    ],
)
def test_bad_comparisons(options, message):
    arguments = {"score_a": [1, 2, 3, 4], "score_b": [1, 3, 2, 4]} | options
    with pytest.raises(ValueError, match=message):
        compare_scores([0, 0, 1, 1], **arguments)
