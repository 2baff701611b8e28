"""Thresholds chosen by costs, or by a floor."""

import math
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from fastmemo.metrics import best_threshold, confusion_sweep, pcc_interval, threshold_at
from fastmemo.reference import metrics as reference
from tests.metrics.strategies import KERNEL_DTYPES, apply, counts, normal_samples, samples
from tools.group_coverage import Scenario, floors_met

pytestmark = pytest.mark.filterwarnings("ignore:the scores run the other way")
COSTS = [(1, 4), (0.1, 0.3), (7, 1), (0, 1), (1, 0), (1 / 3, 1e6), (1, 1)]


@given(samples(), st.booleans(), st.sampled_from(COSTS))
def test_the_cheapest_threshold_is_exact_and_the_highest_of_its_ties(sample, has_weights, costs):
    positive, scores, weights = sample
    weights = weights if has_weights else None
    best = best_threshold(positive, scores, costs=costs, sample_weight=weights)
    listed = weights.tolist() if has_weights else None
    levels = [(None, 0, 0), *reference.sweep(positive.tolist(), scores.tolist(), listed)]
    of_fp, of_fn = (Fraction(str(cost)) for cost in costs)
    _, fp, tp = min(levels, key=lambda at: of_fp * Fraction(at[1]) - of_fn * Fraction(at[2]))
    assert (best.fp, best.tp) == (fp, tp)
    assert counts(best) == apply(positive, scores, weights, best.threshold)
    sweep = confusion_sweep(positive, scores, sample_weight=weights)
    assert best.cost == pytest.approx(sweep.cost(costs).min())
    assert best.pcc == pytest.approx(sweep.pcc(best.alpha).max())


@pytest.mark.parametrize("size", [10_000, 100_000])
def test_with_rare_positives_alpha_is_no_cost(size):
    labels, scores, _ = normal_samples(size, share=0.033, shift=2)
    by_alpha = best_threshold(labels, scores, alpha=0.8)
    cheapest = best_threshold(labels, scores, costs=(1, 4))
    assert cheapest.cost < 4 * labels.mean() < (by_alpha.fp + 4 * by_alpha.fn) / size
    assert cheapest.cost == confusion_sweep(labels, scores).cost((1, 4)).min()
    assert cheapest.ppv == labels[scores >= cheapest.threshold].mean()


@pytest.mark.parametrize("costs", [(0, 0), (-1, 2), (1, np.inf), (1, np.nan), 4, (1, 2, 3)])
def test_bad_costs(costs):
    with pytest.raises(ValueError, match="costs must be"):
        best_threshold([0, 1], [0, 1], costs=costs)


def test_alpha_and_costs_exclude_each_other():
    with pytest.raises(ValueError, match="not both"):
        best_threshold([0, 1], [0, 1], alpha=0.8, costs=(1, 4))


CHOOSERS = [
    best_threshold,
    pcc_interval,
    lambda *data: confusion_sweep(*data).best(),
    lambda *data: threshold_at(*data, tpr=0.5, confidence_level=None),
]


@pytest.mark.parametrize("choose", CHOOSERS)
def test_scores_that_run_the_other_way_are_reported(choose):
    for data in (([1, 1, 1, 0, 0, 0], [1, 2, 3, 7, 8, 9]), normal_samples(40_000, shift=-0.1)[:2]):
        with pytest.warns(UserWarning, match="run the other way") as caught:
            choose(*data)
        assert caught[0].filename == __file__


@pytest.mark.parametrize("has_weights", [False, True])
def test_useless_scores_are_seldom_reported(has_weights):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(300):
            labels, scores, weights = normal_samples(100, shift=0, seed=seed)
            best_threshold(labels, scores, sample_weight=weights**9 if has_weights else None)
    assert len(caught) <= 3


def assert_best_on_these_samples(positive, scores, weights, name, floor):
    found = threshold_at(
        positive, scores, **{name: floor}, confidence_level=None, sample_weight=weights
    )
    sweep = confusion_sweep(positive, scores, sample_weight=weights)
    held, free = (sweep.tpr, sweep.tnr) if name == "tpr" else (sweep.tnr, sweep.tpr)
    meets = held >= floor - 1e-12
    best = max(zip(free[meets], held[meets], strict=True))
    assert ((found.tnr, found.tpr) if name == "tpr" else (found.tpr, found.tnr)) == best
    assert counts(found) == apply(positive, scores, weights, found.threshold)


@pytest.mark.parametrize("name", ["tpr", "tnr"])
@given(samples((*KERNEL_DTYPES, "f2", "?")), st.booleans(), st.sampled_from([0.01, 0.5, 0.9, 1]))
def test_a_floor_on_these_samples(name, sample, has_weights, floor):
    assert_best_on_these_samples(*sample[:2], sample[2] if has_weights else None, name, floor)


@pytest.mark.parametrize("name", ["tpr", "tnr"])
@pytest.mark.parametrize("shift", [0, 2, 20])
def test_a_floor_on_many_samples(name, shift):
    labels, scores, weights = normal_samples(40_000, share=0.02, shift=shift)
    for floor in (1e-9, 0.5, 0.95, 1):
        assert_best_on_these_samples(labels, scores, None, name, floor)
        assert_best_on_these_samples(labels, scores.round(1), np.ceil(4 * weights), name, floor)


@pytest.mark.parametrize("weight", [None, 0.1])
@pytest.mark.parametrize("floor", [0.07, 0.1 * 3, 0.55, 0.93])
def test_a_rate_that_equals_the_floor_but_for_rounding_meets_it(floor, weight):
    labels, scores = [0, 1] * 100, np.arange(200)
    options = {"confidence_level": None, "sample_weight": weight and [weight] * 200}
    assert threshold_at(labels, scores, tpr=floor, **options).tpr == pytest.approx(floor)
    assert threshold_at(labels, scores, tnr=floor, **options).tnr == pytest.approx(floor)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
@pytest.mark.parametrize("size", [200, 5000, 50_000])
def test_a_confident_floor_is_an_order_statistic(size, dtype):
    labels, scores, _ = normal_samples(size)
    scores = (1000 * scores).astype(dtype)
    negatives, positives = np.sort(scores[labels == 0]), np.sort(scores[labels == 1])[::-1]
    found = threshold_at(labels, scores, tpr=0.9, confidence_level=0.99)
    assert found.threshold == positives[int(binom.ppf(0.99, len(positives), 0.9))]
    assert pickle.loads(pickle.dumps(found)) == found
    found = threshold_at(labels, scores, tnr=0.9, confidence_level=0.99)
    pivot = negatives[int(binom.ppf(0.99, len(negatives), 0.9))]
    middle = (pivot + scores[scores > pivot].min()) / 2
    assert found.threshold == (np.ceil(middle) if dtype == "i8" else middle)
    assert counts(found) == apply(labels, scores, None, found.threshold)


@pytest.mark.parametrize("weights", [None, [0.1] * 50 + [0.3] * 50])
@pytest.mark.parametrize(("top", "expected"), [(5.0, 4.5), (4.0, np.inf)])
def test_a_floor_on_tnr_keeps_clear_of_the_scores(top, expected, weights):
    labels, scores = [0] * 50 + [1] * 50, [1.0] * 25 + [4.0] * 25 + [top] * 50
    assert threshold_at(labels, scores, tnr=0.9, sample_weight=weights).threshold == expected


def test_new_samples_meet_the_floor_as_often_as_promised():
    trials, rows = 500, Scenario(400, "1", "one", 0)
    slack = 3 * math.sqrt(0.95 * 0.05 / trials)
    assert 0.95 - slack < floors_met(rows, trials) < 0.965 + slack
    assert floors_met(rows, trials, confidence_level=None) < 0.6
    assert floors_met(Scenario(300, "uneven", "both", 0.9), trials) > 0.95 - slack


def test_too_few_samples_are_told_how_many_it_takes():
    labels, scores = np.arange(118) % 2, np.arange(118)
    assert threshold_at(labels, scores, tpr=0.95).tpr == 1
    with pytest.raises(ValueError, match="needs 59 positives, and y_true has 58"):
        threshold_at(labels[:-1], scores[:-1], tpr=0.95)
    with pytest.raises(ValueError, match=r"needs 59 .*groups with negatives, and y_true has 29"):
        threshold_at(labels, scores, tnr=0.95, groups=scores // 4)


def test_weights_that_are_constant_in_each_class_leave_a_floor_where_it_is():
    labels, scores, _ = normal_samples(500)
    weighted = threshold_at(labels, scores, tpr=0.9, sample_weight=0.1 + labels * 0.2)
    assert weighted.threshold == threshold_at(labels, scores, tpr=0.9).threshold


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, TypeError, "one floor"),
        ({"tpr": 0.5, "tnr": 0.5}, TypeError, "one floor"),
        ({"tpr": 95}, ValueError, "at most 1"),
        ({"tnr": 0}, ValueError, "above 0"),
        ({"tpr": 1}, ValueError, "no samples can promise"),
        ({"tpr": 0.5, "confidence_level": 95}, ValueError, "confidence_level"),
    ],
)
def test_bad_floors(options, error, message):
    with pytest.raises(error, match=message):
        threshold_at([0, 1], [0, 1], **options)
