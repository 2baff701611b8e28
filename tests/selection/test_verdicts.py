import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import learning_curve

from fastmemo.selection import assess_learning, compare

SIMPLE = np.array([0.30, 0.34, 0.29, 0.33, 0.36])
COMPLEX = np.array([0.31, 0.32, 0.30, 0.31, 0.35])
SIZES = np.arange(10, 110, 10)


def rate_ceiling(rate, trials):
    return rate + 3 * np.sqrt(rate * (1 - rate) / trials)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_a_ratio_of_zero_gives_the_paired_t_interval(level):
    found = compare(SIMPLE, COMPLEX, test_train_ratio=0, confidence_level=level)
    expected = stats.ttest_rel(COMPLEX, SIMPLE).confidence_interval(level)
    assert (found.low, found.high) == pytest.approx(tuple(expected), rel=1e-10)
    assert found.difference == pytest.approx(-0.006)


@pytest.mark.parametrize(("ratio", "widening"), [(None, 1.5), (0.25, 1.5), (3, 4)])
def test_overlap_widens_the_interval(ratio, widening):
    plain = compare(SIMPLE, COMPLEX, test_train_ratio=0)
    found = compare(SIMPLE, COMPLEX, test_train_ratio=ratio)
    assert found.high - found.low == pytest.approx(widening * (plain.high - plain.low))


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
@pytest.mark.parametrize(
    ("shift", "verdicts"), [(-0.1, (False, False)), (0, (True, False)), (0.1, (True, True))]
)
def test_better_equal_and_worse_models_in_any_unit(shift, verdicts, unit):
    found = compare(SIMPLE * unit, (COMPLEX + shift) * unit)
    assert (found.overfits_hawkins, found.overfits_gelman) == verdicts


def test_identical_errors_overfit_by_hawkins_alone():
    found = compare(pd.Series([0, 0, 0]), [0, 0, 0])
    assert (found.low, found.high) == (0, 0)
    assert (found.overfits_hawkins, found.overfits_gelman) == (True, False)
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_correction_keeps_overlapping_splits_honest():
    """Two models that are equally good: each predicts y by a noisy feature of its own."""
    rng, trials = np.random.default_rng(0), 300
    alarms = {0: 0, 0.25: 0}
    for _ in range(trials):
        losses = rng.chisquare(1, (2, 100))
        tests = rng.permuted(np.tile(np.arange(100), (30, 1)), axis=1)[:, :20]
        for ratio in alarms:
            found = compare(*losses[:, tests].mean(axis=2), test_train_ratio=ratio)
            alarms[ratio] += not found.low <= 0 <= found.high
    assert alarms[0.25] / trials < rate_ceiling(0.05, trials) < alarms[0] / trials


@pytest.mark.parametrize("noise", ["normal", "lognormal"])
def test_noise_alone_triggers_no_verdict(noise):
    rng, trials = np.random.default_rng(1), 300

    def alarm_rate(**options):
        curves = abs(5 + getattr(rng, noise)(0, 1, (trials, len(SIZES), 20)))
        verdicts = [assess_learning(SIZES, errors, **options) for errors in curves]
        return np.mean([verdict.learns or verdict.overtrains for verdict in verdicts])

    ceiling = rate_ceiling(0.05, trials)
    assert alarm_rate(test_train_ratio=0) < ceiling
    assert alarm_rate(test_train_ratio=0, confidence_level=0.5) > ceiling


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([5, 3, 2, 1, 1, 1, 1, 1, 1, 1], (40, True, False)),
        ([5, 3, 1, 1, 1, 1, 2, 2, 3, 3], (30, True, True)),
        ([1, 2, 2, 3, 3, 4, 4, 5, 5, 6], (10, False, True)),
        ([1] * 10, (10, False, False)),
    ],
)
def test_shapes_of_curve_in_any_order(curve, expected):
    rng = np.random.default_rng(2)
    errors = np.array(curve)[:, None] + rng.normal(0, 0.1, (10, 20))
    for order in (np.arange(10), rng.permutation(10)):
        found = assess_learning(SIZES[order], errors[order])
        assert (found.sweet_spot, found.learns, found.overtrains) == expected


def test_wild_errors_neither_hide_learning_nor_pass_for_noise():
    errors = np.random.default_rng(3).normal([[3], [1], [1], [1]], 0.05, (4, 50))
    errors[:2, 0] = 1e6
    found = assess_learning([5, 10, 20, 40], errors)
    assert (found.sweet_spot, found.learns) == (20, True)


def test_scikit_learns_curve_is_taken_as_errors_and_refused_as_scores():
    rng = np.random.default_rng(4)
    features = rng.normal(size=(500, 20))
    target = features.sum(axis=1) + rng.normal(size=500)
    sizes, _, scores = learning_curve(
        LinearRegression(),
        features,
        target,
        train_sizes=[15, 50, 400],
        scoring="neg_root_mean_squared_error",
    )
    found = assess_learning(sizes, -scores)
    assert (found.learns, found.overtrains) == (True, False)
    with pytest.raises(ValueError, match="like a score"):
        assess_learning(sizes, scores)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare([1], [2]), "at least 2 splits"),
        (lambda: compare([1, 2], [1, 2, 3]), "equally long"),
        (lambda: compare([1, np.nan], [1, 2]), r"simple_errors\[1\] is NaN"),
        (lambda: compare(-SIMPLE, -COMPLEX), "like a score"),
        (lambda: compare(SIMPLE, COMPLEX, test_train_ratio=-1), "test_train_ratio"),
        (lambda: compare(SIMPLE, COMPLEX, confidence_level=95), "confidence_level"),
        (lambda: assess_learning([1, 2], np.ones((3, 2))), "one row for each"),
        (lambda: assess_learning([1, 1], np.ones((2, 2))), "distinct"),
        (lambda: assess_learning([1, 2], np.ones((2, 2)), test_train_ratio=[1]), "each size"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
