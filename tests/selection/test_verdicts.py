import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import learning_curve

from fastmemo.selection import assess_learning, compare
from fastmemo.timeseries import rcv
from tools.polynomial_verdicts import rate, regression_learns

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


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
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
        return np.mean([(found.learns, found.overtrains) for found in verdicts], axis=0).max()

    ceiling = rate_ceiling(0.05, trials)
    assert max(alarm_rate(), alarm_rate(test_train_ratio=0)) < ceiling
    assert alarm_rate(test_train_ratio=0, confidence_level=0.5, tolerance=0) > ceiling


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


def test_scikit_learns_curve_is_taken_as_errors_or_as_declared_scores():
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
    as_scores = assess_learning(sizes, scores, greater_is_better=True)
    assert (as_scores.verdict, as_scores.sweet_spot) == ("learns", found.sweet_spot)
    assert as_scores.to_frame()["mean"].to_dict() == dict(zip(sizes, scores.mean(1), strict=True))
    with pytest.raises(ValueError, match="greater_is_better=True"):
        assess_learning(sizes, scores)


def test_a_plain_fall_is_found_in_five_folds():
    trials = 150
    falling, flat = (rate(partial(regression_learns, size, 0), trials) for size in (8, 1))
    assert flat < rate_ceiling(0.05, trials) < 0.7 < falling


def test_the_sweet_spot_is_within_the_tolerance_of_the_lowest_error():
    errors = np.outer([0.183, 0.090, 0.056, 0.044, 0.037], [0.3, 0.6, 1, 1.3, 1.8])
    assert assess_learning(SIZES[:5], errors).sweet_spot == 50
    assert assess_learning(SIZES[:5], errors, tolerance=0.2).sweet_spot == 40


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [
        ([[1, 1.01, 1.02], [1.01, 1, 1.01]], "flat"),
        ([[1.02, 1.03, 1.04], [1, 1.01, 1.02]], "flat"),
        ([[1, 2, 3], [2, 1, 1.5]], "inconclusive"),
        ([[1, 1, 1], [2, 2.1, 2]], "overtrains"),
        ([[1, 1, 1]], "inconclusive"),
    ],
)
def test_a_curve_is_flat_only_if_it_is_shown_to_be(errors, verdict):
    found = assess_learning(SIZES[: len(errors)], errors)
    assert (found.verdict, found.learns) == (verdict, False)
    assert repr(found).startswith(f"LearningVerdict({verdict}: ")


@pytest.mark.parametrize(
    ("complex_", "verdict", "hawkins"),
    [
        (SIMPLE * [1, 1.01, 0.98, 1, 1], "as good", True),
        (COMPLEX - 0.1, "better", False),
        (COMPLEX + 0.1, "worse", True),
        (SIMPLE * [0.7, 1.3, 1, 0.8, 1.2], "inconclusive", True),
        (SIMPLE * [0.2, 1.3, 0.4, 0.5, 1.2], "inconclusive", False),
    ],
)
def test_errors_and_scores_get_the_same_verdict(complex_, verdict, hawkins):
    found = compare(SIMPLE, complex_)
    assert (found.verdict, found.overfits_hawkins) == (verdict, hawkins)
    assert verdict in repr(found).split(":")[0]
    for perfect in (0, 1):
        scored = compare(perfect - SIMPLE, perfect - complex_, greater_is_better=True)
        assert (scored.verdict, scored.overfits_hawkins) == (verdict, hawkins)
        assert (scored.low, scored.high) == pytest.approx((-found.high, -found.low))


def test_a_wild_error_does_not_hide_a_worse_model():
    found = compare(SIMPLE, [3e5, 40, 9, 12, 5])
    assert found.low < 0
    assert (found.verdict, found.overfits_gelman) == ("worse", True)


def test_backtests_are_compared_by_their_origins():
    def backtest(guess, **options):
        def learner(t, y, wanted):
            return np.full(len(wanted), guess)

        y = np.random.default_rng(5).normal(size=300)
        return rcv(y, **{"test_size": 10, "origins": 8} | options, model=learner, imputer=learner)

    good, bad = backtest(0.0), backtest(2.0)
    found = compare(good, bad)
    assert found == compare(good.origin_errors, bad.origin_errors, test_train_ratio=0)
    assert found.verdict == "worse"
    with pytest.raises(ValueError, match="origins="):
        compare(*[backtest(0.0, origins=1)] * 2)
    with pytest.raises(ValueError, match="same series, windows and metric"):
        compare(good, backtest(2.0, test_size=9))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare([1], [2]), "at least 2 splits"),
        (lambda: compare([1, 2], [1, 2, 3]), "equally long"),
        (lambda: compare([1, np.nan], [1, 2]), r"simple_errors\[1\] is NaN"),
        (lambda: compare(-SIMPLE, -COMPLEX), "like a score"),
        (lambda: compare(SIMPLE, COMPLEX, test_train_ratio=-1), "test_train_ratio"),
        (lambda: compare(SIMPLE, COMPLEX, tolerance=-1), "tolerance"),
        (lambda: compare(pd.Series(SIMPLE), pd.Series(COMPLEX)[::-1]), "order"),
        (lambda: compare(SIMPLE * 1e200, COMPLEX), "1e-150 to 1e150"),
        (lambda: compare(SIMPLE, COMPLEX, confidence_level=95), "confidence_level"),
        (lambda: assess_learning([1, 2], np.ones((3, 2))), "one row for each"),
        (lambda: assess_learning([1, 1], np.ones((2, 2))), "distinct"),
        (lambda: assess_learning([1, 2], np.ones((2, 2)), test_train_ratio=[1]), "each size"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
