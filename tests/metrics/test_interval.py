"""`pcc_interval`, with a small version of the manual's coverage study."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from scipy.stats import binomtest

from fastmemo.metrics import best_threshold, pcc_interval
from tests.metrics.strategies import normal_samples
from tools.pcc_coverage import BEST_PCC, simulate

pytestmark = pytest.mark.filterwarnings("ignore:the scores run the other way")
TRIALS = 300
LOWEST_COVERAGE = 0.93 - 2 * math.sqrt(0.93 * 0.07 / TRIALS)


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("quality", ["weak", "near-perfect"])
@pytest.mark.parametrize(("size", "imbalance"), [(40, 1), (40, 20), (1000, 1), (1000, 20)])
def test_coverage_and_width(size, imbalance, quality, tuned):
    found = simulate(
        size, imbalance, BEST_PCC[quality], tuned=tuned, trials=TRIALS, n_resamples=100
    )
    assert found.coverage >= LOWEST_COVERAGE
    assert found.width_ratio <= 1.6


def test_the_study_rejects_a_plain_percentile_interval():
    def percentile_interval(labels, scores, *, threshold, rng):
        found = pcc_interval(labels, scores, threshold=threshold)
        right = (scores >= threshold) == labels
        rates = [rng.binomial(20, right[labels == label].mean(), 200) / 20 for label in (0, 1)]
        low, high = np.quantile(np.mean(rates, axis=0), [0.025, 0.975])
        return dataclasses.replace(found, low=low, high=high)

    found = simulate(40, 1, 0.99, tuned=False, trials=TRIALS, interval=percentile_interval)
    assert found.coverage < LOWEST_COVERAGE


def test_useless_scores_are_flattered_in_sample_but_not_by_the_estimate():
    labels, data = [0, 1] * 5, np.random.default_rng(0).random((1500, 10))
    honest = [pcc_interval(labels, scores, n_resamples=50).estimate for scores in data]
    in_sample = [best_threshold(labels, scores).pcc for scores in data]

    def averages(values, expected):
        return abs(np.mean(values) - expected) < 3.5 * np.std(values) / math.sqrt(len(values))

    assert averages(honest, 0.5)
    assert averages(in_sample, 0.653)
    assert not averages(in_sample, 0.5)


@pytest.mark.parametrize("threshold", [None, 7.5])
def test_a_perfect_result_has_real_width(threshold):
    found = pcc_interval([0] * 8 + [1] * 8, np.arange(16.0), threshold=threshold)
    assert 0.6 < found.low < 0.8
    assert found.low < found.estimate <= found.high == 1


def test_one_rate_alone_has_its_clopper_pearson_limits():
    labels, scores, _ = normal_samples(200)
    found = pcc_interval(labels, scores, threshold=0.3, alpha=1, confidence_level=0.9)
    test = binomtest(int((scores[labels == 1] >= 0.3).sum()), int(labels.sum()))
    assert (found.low, found.high) == pytest.approx(tuple(test.proportion_ci(0.9)))
    assert found.threshold_low == found.threshold == found.threshold_high == 0.3


def test_the_tuned_threshold_and_its_spread():
    labels, scores, _ = normal_samples(3000)
    found = pcc_interval(labels, scores)
    assert found.threshold == best_threshold(labels, scores).threshold
    assert 0 < found.threshold_low < min(found.threshold, 0.5)
    assert max(found.threshold, 0.5) < found.threshold_high < 1
    assert pickle.loads(pickle.dumps(found)) == found


def test_only_the_seed_changes_the_result():
    labels, scores, _ = normal_samples(100)
    scores = scores.round(1)
    found = pcc_interval(labels, scores)
    assert pcc_interval(labels[::-1], scores[::-1]) == found
    assert pcc_interval(labels, scores, rng=1) != found


def test_large_integers_give_the_result_of_small_ones():
    labels, scores, _ = normal_samples(100)
    small = (20 * scores).astype(int)
    found, shifted = pcc_interval(labels, small), pcc_interval(labels, small + 2**62)
    assert shifted.estimate == found.estimate
    assert shifted.threshold_low - 2**62 == found.threshold_low


def test_each_class_needs_two_samples():
    with pytest.raises(ValueError, match="two samples of each class"):
        pcc_interval([0, 0, 1], [1, 2, 3])
    assert pcc_interval([0, 0, 1, 1], [1, 2, 8, 9]).estimate == 1


def test_the_repr_keeps_close_thresholds_apart():
    labels, scores, _ = normal_samples(200)
    found = pcc_interval(labels, 1 - 1e-6 + 1e-8 * scores, n_resamples=50)
    assert f"[{found.threshold_low}, {found.threshold_high}]" in repr(found)
