"""Cross-validation, the choice of degree and learning curves."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from fastmemo.polynomial import cross_validate, fit, learning_curve, select_degree
from fastmemo.reference import polynomial as reference
from fastmemo.selection import compare
from tests.polynomial.hard_problems import ill_conditioned

X, Y = np.loadtxt(
    Path(__file__).parents[2] / "docs" / "data" / "noisy_sine.csv", delimiter=",", skiprows=1
).T
ROWS = np.arange(len(X))
W = 1 + ROWS % 3
POST_FOLDS = [(np.delete(ROWS, test), test) for test in np.split(ROWS, range(10, 100, 10))]


def refitted(x, y, weights, degree, train, test):
    residuals = y[test] - fit(x[train], y[train], degree, sample_weight=weights[train])(x[test])
    return np.sqrt(np.average(residuals**2, weights=weights[test]))


def test_the_posts_example_gives_rs_figures():
    scores = cross_validate(X, Y, [3, 5, 6], cv=POST_FOLDS)
    assert_allclose(scores.mean_rmse, [0.143458079799, 0.108580347281, 0.132710434414], atol=1e-12)
    assert scores.rmse[[0, 2]].sum(axis=1) / 11 == pytest.approx([0.1304164, 0.1206458], abs=1e-7)
    chosen = select_degree(X, Y, [3, 6], cv=POST_FOLDS)
    assert (chosen.degree, chosen.overfit_hawkins, chosen.overfit_gelman) == (3, [6], [])


@pytest.mark.parametrize(
    ("cv", "ratio"),
    [
        (KFold(4), 1 / 3),
        (RepeatedKFold(n_splits=5, n_repeats=2, random_state=0), 1 / 4),
        (ShuffleSplit(5, train_size=20, test_size=30, random_state=0), 3 / 2),
        (TimeSeriesSplit(2, test_size=20), 40 / 142),
        (LeaveOneOut(), 1 / 100),
    ],
    ids=lambda value: type(value).__name__,
)
def test_splitters_give_the_errors_of_separate_fits(cv, ratio):
    scores = cross_validate(pd.Series(X), Y, [7, 0, 2], cv=cv, sample_weight=W)
    expected = [[refitted(X, Y, W, d, *rows) for rows in cv.split(X)] for d in (7, 0, 2)]
    assert_allclose(scores.rmse, expected, rtol=1e-9)
    assert scores.test_train_ratio == pytest.approx(ratio)


def test_folds_may_be_masks_or_repeat_rows():
    folds = [(ROWS < 60, ROWS >= 60), (np.r_[ROWS[:30], ROWS[:30]], ROWS[60:] - 101)]
    expected = [refitted(X, Y, np.ones(101), 2, *rows) for rows in folds]
    assert_allclose(cross_validate(X, Y, 2, cv=iter(folds)).rmse[0], expected, rtol=1e-11)


def test_sorted_x_gets_random_folds_that_the_seed_fixes():
    scores = cross_validate(X, Y, [6]).rmse
    tests = np.split(np.random.default_rng(0).permutation(101), range(10, 100, 10))
    folds = [(np.delete(ROWS, test), test) for test in tests]
    assert_array_equal(scores, cross_validate(X, Y, [6], cv=folds).rmse)
    assert not np.array_equal(scores, cross_validate(X, Y, [6], rng=1).rmse)


@pytest.mark.parametrize("folds", [3, 256, 300])
def test_the_folds_of_a_long_series_are_a_random_partition(folds):
    y = np.arange(70_000.0)
    scores = cross_validate(y, y, 0, cv=folds)
    assert scores.test_train_ratio == pytest.approx(1 / (folds - 1), rel=1e-12)
    assert_allclose(scores.rmse, np.full((1, folds), y.std()), rtol=0.12)


@pytest.mark.parametrize("cv", [KFold(4), LeaveOneOut()], ids=["folds", "one"])
@pytest.mark.parametrize("name", ill_conditioned())
def test_ill_conditioned_folds(name, cv):
    x, y, weights, top = ill_conditioned()[name]
    expected = [[refitted(x, y, weights, d, *rows) for rows in cv.split(x)] for d in (1, top)]
    scores = cross_validate(x, y, [1, top], cv=cv, sample_weight=weights)
    assert_allclose(scores.rmse, expected, rtol=1e-7)


@pytest.mark.parametrize(("level", "noise"), [(0, 1e-11), (1e9, 1e-6)])
def test_errors_stay_accurate_when_the_fit_is_almost_perfect(level, noise):
    x = X[::3]
    y = level + x - x**3 + np.random.default_rng(1).normal(0, noise, len(x))
    folds = list(KFold(3, shuffle=True, random_state=0).split(x))
    ones = np.ones(len(x))
    expected = [[reference.mean_squares(x, y, ones, d, *rows) for rows in folds] for d in (3, 6)]
    assert_allclose(cross_validate(x, y, [3, 6], cv=folds).rmse ** 2, expected, rtol=1e-4)

    rows = np.random.default_rng(0).permutation(len(x))
    expected = reference.learning_errors(x[rows], y[rows], ones, 3, [10, 25])[:, 1]
    curve = learning_curve(x, y, 3, train_sizes=[10, 25], repeats=2)
    assert_allclose(curve.test_errors[:, 0] ** 2, expected, rtol=1e-4)


@pytest.mark.parametrize("cv", [5, 101, KFold(3)])
def test_omitted_and_weightless_rows_are_as_if_absent(cv):
    kept = ROWS % 7 > 0
    omitted = cross_validate(X, np.where(kept, Y, np.nan), [3], cv=cv, nan_policy="omit")
    weightless = cross_validate(X, np.where(kept, Y, 1e9), [3], cv=cv, sample_weight=kept)
    if isinstance(cv, int):
        expected = cross_validate(X[kept], Y[kept], [3], cv=min(cv, kept.sum())).rmse[0]
    else:
        expected = [refitted(X, Y, kept, 3, *rows) for rows in cv.split(X)]
    assert_allclose([omitted.rmse[0], weightless.rmse[0]], [expected] * 2, rtol=1e-10)


@pytest.mark.parametrize("unit", [2.0**-300, 2.0**300])
def test_units_and_dates_change_no_verdict(unit):
    days = np.datetime64("2020-01-01", "ns") + ROWS * np.timedelta64(1, "D")
    plain, other = select_degree(X, Y), select_degree(days, Y * unit)
    assert repr(other) == repr(plain)
    assert_allclose(other.cross_validation.rmse / unit, plain.cross_validation.rmse, rtol=1e-9)
    plain, other = learning_curve(X, Y, 3), learning_curve(days, Y * unit, 3)
    assert other.sweet_spot == plain.sweet_spot
    assert_allclose(other.test_se / unit, plain.test_se, rtol=1e-8)


def test_the_posts_data_get_a_degree_from_3_to_5():
    assert {select_degree(X, Y, cv=10, rng=seed).degree for seed in range(30)} <= {3, 4, 5}
    assert select_degree(X, Y).degree == 5
    chosen = pickle.loads(pickle.dumps(select_degree(X, Y, range(1, 11))))
    assert_array_equal(chosen.fit.coef, fit(X, Y, chosen.degree).coef)


def test_forward_folds_never_train_on_the_future():
    x = np.array([5, 1, 4, 2, 3, 0])
    found = cross_validate(np.datetime64("2024-01-01") + x, x**2, 1, cv=TimeSeriesSplit(2))
    assert_allclose(found.rmse[0], [4.47, 8.54], atol=0.005)
    with pytest.raises(ValueError, match="not ascending"):
        cross_validate(x, x**2, 1, cv=TimeSeriesSplit(2))


@pytest.mark.parametrize("degree", range(5))
@pytest.mark.parametrize("x", [X, ROWS])
def test_rounding_errors_decide_nothing(x, degree):
    y = (x + 0.5) ** degree
    chosen = select_degree(x, y)
    assert (chosen.degree, chosen.overfit_gelman) == (degree, [])
    assert not learning_curve(x, y, degree).overtrains


def test_one_far_point_does_not_hide_a_line():
    x = np.r_[X, 1e4]
    assert select_degree(x, x + np.random.default_rng(3).normal(0, 0.1, 102)).degree == 1


def test_verdicts_use_the_splitters_own_ratio():
    chosen = select_degree(X, Y, [5, 7], cv=ShuffleSplit(200, test_size=0.5, random_state=0))
    errors = chosen.cross_validation.rmse
    assert (chosen.degree, chosen.overfit_gelman) == (5, [])
    assert not compare(*errors, test_train_ratio=51 / 50).overfits_gelman
    assert compare(*errors).overfits_gelman


def test_default_degrees_stop_at_what_the_data_allow():
    x = np.r_[ROWS % 4, 9]
    folds = KFold(5).split(x)
    assert select_degree(x, x**2, cv=folds).cross_validation.degrees.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("x", "degree"), [([5] * 9, 0), ([1, 2], 0), ([1, 2, 3], 1), (ROWS % 2, 1)]
)
def test_the_least_data_still_get_a_degree(x, degree):
    assert select_degree(x, np.multiply(x, 2)).degree == degree


def test_a_learning_curve_is_that_of_separate_fits():
    curve = learning_curve(X, Y, 6, repeats=4, rng=5, sample_weight=W)
    assert curve.train_sizes.tolist() == list(range(8, 93, 3))
    rng = np.random.default_rng(5)
    orders = [rng.permutation(101) for _ in range(4)]
    splits = [[np.split(order, [size]) for order in orders] for size in curve.train_sizes]
    test = np.array([[refitted(X, Y, W, 6, a, b) for a, b in row] for row in splits])
    train = np.array([[refitted(X, Y, W, 6, a, a) for a, _ in row] for row in splits])
    assert_allclose(curve.test_errors, test, rtol=1e-9)
    assert_allclose(curve.test_rmse, test.mean(axis=1), rtol=1e-9)
    assert_allclose(curve.test_se, test.std(axis=1, ddof=1) / 2, rtol=1e-7)
    assert_allclose(curve.train_rmse, train.mean(axis=1), rtol=1e-9)


@pytest.mark.parametrize("degree", [3, 6])
@pytest.mark.parametrize("repeats", [100, 1000])
def test_the_posts_models_learn_and_do_not_overtrain(degree, repeats):
    curve = learning_curve(X, Y, degree, repeats=repeats)
    assert (curve.learns, curve.overtrains) == (True, False)
    assert curve.mean[curve.train_sizes == curve.sweet_spot] <= 1.1 * curve.mean.min()


def test_tiny_test_sets_do_not_move_the_sweet_spot():
    """A line's true error is within a tenth of that at 27 points from about 10 points on."""
    rng = np.random.default_rng(0)
    spots = [learning_curve(rng.random(30), rng.normal(size=30), 1).sweet_spot for _ in range(40)]
    assert 8 <= np.median(spots) <= 12
    assert np.quantile(spots, 0.9) <= 14


def test_noise_alone_triggers_no_verdict():
    """From 50 points on, the mean of pure noise has all but nothing left to learn."""
    rng, trials = np.random.default_rng(6), 60
    sizes = [50, 70, 90, 98]
    curves = [
        learning_curve(X, rng.normal(size=101), 0, train_sizes=sizes, repeats=300, rng=rng)
        for _ in range(trials)
    ]
    ceiling = 0.05 + 3 * np.sqrt(0.05 * 0.95 / trials)
    assert np.mean([curve.learns or curve.overtrains for curve in curves]) < ceiling
    naive = [c.test_rmse[0] - c.test_rmse[-1] > 2 * np.hypot(*c.test_se[[0, -1]]) for c in curves]
    assert np.mean(naive) > ceiling


def test_sizes_may_be_shares():
    curve = learning_curve(X[:100], Y[:100], 1, train_sizes=[0.57, 0.29], repeats=2)
    assert curve.train_sizes.tolist() == [29, 57]


def test_any_number_of_threads_gives_the_same_bits(set_threads):
    x, y = np.random.default_rng(7).random((2, 100_003))
    results = []
    for threads in (1, 3):
        set_threads(threads)
        errors = [cross_validate(x, y, range(5), cv=cv).rmse for cv in (10, len(x))]
        errors.append(learning_curve(x, y, 2, repeats=4).test_errors)
        results.append([array.tobytes() for array in errors])
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cross_validate(X[:10], Y[:10], [9]), "a fold's training set has only 9"),
        (lambda: cross_validate(X, Y, [1], cv=102), "only 101 points"),
        (lambda: cross_validate(X, Y, [1], cv=1), "at least 2"),
        (lambda: cross_validate(X, Y, [1], cv="loo"), "scikit-learn splitter"),
        (lambda: cross_validate(X, Y, [1], cv=[]), "no folds"),
        (lambda: cross_validate(X, Y, [1], cv=[([0, 1], [101])]), "outside the 101 rows"),
        (lambda: cross_validate(X, Y, [1], cv=[([0, 1], [])]), "empty"),
        (lambda: cross_validate(X, Y, [1], cv=[([0.5, 1], [2])]), "row numbers"),
        (lambda: cross_validate(X, Y, [1], cv=[(ROWS // 60, 1 - ROWS // 60)]), "booleans"),
        (lambda: cross_validate(X, Y, [1], cv=[(ROWS[:60], ROWS[59:])]), "that it trains on"),
        (lambda: cross_validate(X, Y, []), "degrees is empty"),
        (lambda: cross_validate(X, Y, range(10**12)), "at most 200"),
        (lambda: select_degree(X, Y, cv=POST_FOLDS[:1]), "at least 2 splits"),
        (lambda: learning_curve(X, Y, 3, train_sizes=[3, 50]), "4 to 100 points"),
        (lambda: learning_curve(X, Y, 3, train_sizes=[101]), "4 to 100 points"),
        (lambda: learning_curve(X, Y, 3, train_sizes=[0.5, 20]), "whole numbers"),
        (lambda: learning_curve(X, Y, 3, repeats=10**13), "memory"),
        (lambda: learning_curve(0 * X, Y, 1), "constant"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
