"""`confusion_sweep` and `best_threshold`."""

import dataclasses
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastmemo import metrics
from fastmemo.metrics import best_threshold, confusion_sweep
from fastmemo.metrics._gain import Goal
from fastmemo.reference import metrics as reference
from tests.metrics.strategies import KERNEL_DTYPES, apply, counts, normal_samples, samples

pytestmark = pytest.mark.filterwarnings("ignore:the scores run the other way")
DTYPES = (*KERNEL_DTYPES, "f2", "i4", "u1", "?")


@given(samples(DTYPES), st.booleans())
def test_the_sweep_is_a_recount_at_every_score(sample, has_weights):
    positive, scores, weights = sample
    weights = weights if has_weights else None
    sweep = confusion_sweep(positive, scores, sample_weight=weights)
    assert sweep.thresholds[1:].tolist() == sorted(set(scores.tolist()), reverse=True)
    assert (sweep.tp[0], sweep.fp[0], sweep.tn[-1], sweep.fn[-1]) == (0, 0, 0, 0)
    for threshold, *found in zip(sweep.thresholds, *counts(sweep), strict=True):
        assert tuple(found) == apply(positive, scores, weights, threshold)
    area = metrics.roc_auc_score(positive, scores, sample_weight=weights)
    assert sweep.roc_auc == pytest.approx(area, rel=1e-14)


@given(samples(DTYPES), st.lists(st.floats(allow_nan=False), min_size=1, max_size=5))
def test_given_thresholds_are_compared_exactly_in_their_order(sample, extra):
    positive, scores, _ = sample
    thresholds = np.append(extra, scores[:5].astype(float))
    sweep = confusion_sweep(positive, scores, thresholds=thresholds)
    assert_array_equal(sweep.thresholds, thresholds)
    for threshold, *found in zip(thresholds.tolist(), *counts(sweep), strict=True):
        assert tuple(found) == reference.recount(
            positive.tolist(), scores.tolist(), None, threshold
        )
    assert sweep.roc_auc == confusion_sweep(positive, scores).roc_auc
    assert sweep.best().pcc == pytest.approx(sweep.pcc().max())
    assert sweep.best().threshold in thresholds


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("has_weights", [False, True])
def test_given_thresholds_on_many_samples(count, has_weights, monkeypatch):
    monkeypatch.setattr("fastmemo.metrics._given._LONGEST_CALL", 250_000)
    labels, scores, weights = normal_samples(600_000)
    scores, thresholds = scores.round(2), np.linspace(-3, 9, count).round(1)
    weights = np.ceil(4 * weights) if has_weights else None
    sweep = confusion_sweep(labels, scores, thresholds=thresholds, sample_weight=weights)
    for at in (0, count // 2, -1):
        assert tuple(each[at] for each in counts(sweep)) == apply(
            labels, scores, weights, thresholds[at]
        )


def test_the_area_of_given_thresholds_outlives_the_input_and_pickles_small():
    labels, scores, weights = normal_samples(5000)
    expected = confusion_sweep(labels, scores, sample_weight=weights).roc_auc
    sweep = confusion_sweep(labels, scores, thresholds=[0], sample_weight=weights)
    labels[:], scores[:], weights[:] = 0, 0, 0
    assert pickle.loads(pickled := pickle.dumps(sweep)).roc_auc == sweep.roc_auc == expected
    assert len(pickled) < 1000


def test_a_sweep_as_a_frame():
    frame = confusion_sweep([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9]).to_frame()
    assert frame.loc[0.6].tolist() == [2, 1, 1, 0, 1, 0.5, 2 / 3, 1]


@pytest.mark.parametrize("threshold", [0.7, np.float64(0.7), np.float32(0.7)])
def test_a_threshold_for_float32_means_what_it_does_to_numpy(threshold):
    labels, scores = np.array([0, 0, 1, 1]), np.float32([0.1, 0.2, 0.7, 0.9])
    expected = apply(labels, scores, None, threshold)
    assert counts(confusion_sweep(labels, scores, thresholds=[threshold])) == expected
    interval = metrics.pcc_interval(labels, scores, threshold=threshold)
    assert interval.estimate == (expected[0] + expected[3]) / 4


@given(samples(DTYPES), st.booleans(), st.sampled_from([0, 0.1, 0.3, 0.5, 0.75, 1]))
def test_the_optimum_is_exact_and_the_highest_of_its_ties(sample, has_weights, alpha):
    positive, scores, weights = sample
    weights = weights if has_weights else None
    best = best_threshold(positive, scores, alpha=alpha, sample_weight=weights)
    listed = weights.tolist() if has_weights else None
    pcc, upper, lower = reference.best_cut(
        positive.tolist(), scores.tolist(), listed, Fraction(str(alpha))
    )
    assert best.pcc == pytest.approx(pcc, abs=1e-15)
    assert counts(best) == apply(positive, scores, weights, best.threshold)
    assert upper is None or best.threshold <= upper
    assert lower is None or not best.threshold <= lower or best.threshold == -np.inf
    assert repr(confusion_sweep(positive, scores, sample_weight=weights).best(alpha)) == repr(best)


def test_small_scores_are_not_rounded():
    best = best_threshold([0, 0, 1, 1, 1], [0.001, 0.002, 0.003, 0.004, 0.9])
    assert (best.pcc, best.threshold) == (1, 0.0025)
    assert "in-sample" in repr(best)


def test_ties_stay_together():
    sweep = confusion_sweep([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9])
    assert sweep.pcc().tolist() == [0.5, 0.75, 0.75, 0.5]
    assert_array_equal(sweep.ppv, [np.nan, 1, 2 / 3, 0.5])
    assert_array_equal(sweep.npv, [0.5, 2 / 3, 1, np.nan])
    assert best_threshold([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9]).threshold == 0.75


@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        ([1.0, 1 + 2**-52], 1 + 2**-52),
        ([1.0, 1 + 2**-51], 1 + 2**-52),
        (np.float32([1, 1 + 2**-23]), 1 + 2**-23),
        (np.float16([1, 1 + 2**-10]), 1 + 2**-10),
        ([2.0**1023, 1.5 * 2.0**1023], 1.25 * 2.0**1023),
        ([0.0, 5e-324], 5e-324),
        ([-np.inf, np.inf], 0),
        ([2**62, 2**62 + 1], 2**62 + 1),
        ([2**64 - 3, 2**64 - 1], 2**64 - 2),
    ],
)
def test_the_threshold_lies_between_where_there_is_room(scores, threshold):
    assert best_threshold([0, 1], scores).threshold == threshold
    assert confusion_sweep([0, 1], scores).best().threshold == threshold


def test_log_probabilities_of_zero_are_accepted():
    best = best_threshold([0, 0, 1, 1], [-np.inf, -np.inf, -3.0, -1.0])
    assert best.pcc == 1
    assert -np.inf < best.threshold < -3


@given(st.floats(0, 1), st.integers(1, 2**30), st.integers(1, 2**30), st.data())
def test_integer_gains_order_the_closest_calls_rightly(alpha, negatives, positives, data):
    gain, share = Goal(alpha).gain(negatives, positives), Fraction(repr(alpha))
    assert gain.per_fp * negatives + gain.per_tp * positives < 2**63
    tp = data.draw(st.integers(1, min(positives, 1000)))
    even = share * tp / positives * negatives / (1 - share) if share < 1 else negatives
    for fp in {min(int(even) + step, negatives) for step in (0, 1)}:
        exact = share * tp / positives - (1 - share) * fp / negatives
        if abs(exact) > 1e-17 * share * tp / positives or exact == 0:
            assert np.sign(gain.per_tp * tp - gain.per_fp * fp) == np.sign(exact)


LARGE = {
    "normal": lambda scores: scores,
    "float32": np.float32,
    "ties": np.round,
    "constant": np.zeros_like,
    "reversed": np.negative,
    "saturated": lambda scores: 1 / (1 + np.exp(-30 * scores)),
    "tiny": lambda scores: scores * 1e-310,
    "huge": lambda scores: scores * 1e307,
    "infinite": lambda scores: np.where(abs(scores) > 1, np.copysign(np.inf, scores), scores),
    "close, with an outlier": lambda scores: np.append(1 + 1e-12 * scores[1:], -1e300),
    "large integers": lambda scores: 2**62 + (scores * 100).astype(int),
    "separated": lambda scores: scores + 1e6 * (scores > 0.5),
}


@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize("kind", LARGE)
def test_large_inputs(kind, has_weights, set_threads):
    """These are binned, partitioned and merged in pieces."""
    set_threads(3)
    labels, scores, weights = normal_samples(130_003, share=0.1)
    scores, weights = LARGE[kind](scores), np.ceil(4 * weights) if has_weights else None
    sweep = confusion_sweep(labels, scores, sample_weight=weights)
    distinct, level = np.unique(scores, return_inverse=True)
    table = np.bincount(2 * level + labels, weights, 2 * len(distinct)).reshape(-1, 2)
    assert_array_equal(sweep.thresholds[1:], distinct[::-1])
    assert_array_equal(np.column_stack([sweep.fp, sweep.tp])[1:], table[::-1].cumsum(axis=0))
    for alpha in (0, 0.02, 0.5, 0.9, 1):
        best = best_threshold(labels, scores, alpha=alpha, sample_weight=weights)
        np.testing.assert_equal(dataclasses.astuple(best), dataclasses.astuple(sweep.best(alpha)))


@pytest.mark.parametrize("scale", [1e-300, 1e270])
def test_the_scale_of_the_weights_does_not_matter(scale):
    labels, scores, weights = normal_samples(40_000)
    plain, scaled = ({"sample_weight": weights * factor} for factor in (1, scale))
    threshold = best_threshold(labels, scores, **plain).threshold
    assert best_threshold(labels, scores, **scaled).threshold == threshold
    area = confusion_sweep(labels, scores, **plain).roc_auc
    assert confusion_sweep(labels, scores, **scaled).roc_auc == pytest.approx(area)


def test_a_sample_of_no_weight_is_absent():
    best = best_threshold([0, 1, 1], [1.0, 2.0, 5.0], sample_weight=[1, 0, 1])
    assert best == best_threshold([0, 1], [1.0, 5.0])


def test_results_are_the_same_bits_on_any_number_of_threads(set_threads):
    labels, scores, weights = normal_samples(600_001)
    scores = scores.astype(np.float32)

    def results(threads):
        set_threads(threads)
        found = [metrics.pcc_interval(labels[:9000], scores[:9000], n_resamples=200)]
        found.append(metrics.compare_scores(labels, scores, weights, groups=(99 * weights) // 1))
        for options in ({}, {"sample_weight": weights}):
            for function in (confusion_sweep, best_threshold, metrics.roc_auc_score):
                found.append(function(labels, scores, **options))
            found.append(confusion_sweep(labels, scores, thresholds=[0, 1], **options))
            found.append(metrics.average_precision_score(labels, scores, **options))
            for predicted in (scores > 0, scores.astype(int)):
                found.append(metrics.confusion_matrix(labels, predicted, **options))
        return pickle.dumps(found)

    assert results(1) == results(2) == results(5)
