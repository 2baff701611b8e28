"""`PCCThresholdClassifier`."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmemo.estimators import PCCThresholdClassifier
from fastmemo.metrics import best_threshold, pcc_score, threshold_at
from tests.metrics.strategies import normal_samples

Y, SCORES, WEIGHTS = normal_samples(300, share=0.15, shift=1.5)
X = np.column_stack([SCORES, np.cos(np.arange(300))])
GROUPS = np.arange(300) % 7


@parametrize_with_checks([PCCThresholdClassifier(LogisticRegression())])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [PCCThresholdClassifier(LogisticRegression(), probability=True)],
    expected_failed_checks=lambda _: {"check_classifiers_train": "it expects a threshold of 0.5"},
    xfail_strict=True,
)
def test_scikit_learn_checks_with_probabilities(estimator, check):
    check(estimator)


def out_of_fold_best(weights=None, **options):
    params = None if weights is None else {"sample_weight": weights}
    scores = cross_val_predict(GaussianNB(), X, Y, method="predict_proba", params=params, **options)
    return best_threshold(Y, scores[:, 1], sample_weight=weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_threshold_is_the_out_of_fold_optimum(weights):
    model = PCCThresholdClassifier(GaussianNB()).fit(X, Y, sample_weight=weights)
    best = out_of_fold_best(weights)
    assert (model.best_threshold_, model.best_score_) == (best.threshold, best.pcc)
    scores = GaussianNB().fit(X, Y, sample_weight=weights).predict_proba(X)[:, 1]
    assert_array_equal(model.predict(X), scores >= best.threshold)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(("cv", "splitter"), [(GroupKFold(3),) * 2, (3, StratifiedGroupKFold(3))])
def test_groups_and_weights_reach_their_users(routing, cv, splitter):
    expected = out_of_fold_best(WEIGHTS, cv=splitter, groups=GROUPS).threshold
    with sklearn.config_context(enable_metadata_routing=routing):
        inner = GaussianNB().set_fit_request(sample_weight=True) if routing else GaussianNB()
        model = PCCThresholdClassifier(inner, cv=cv)
        assert model.fit(X, Y, sample_weight=WEIGHTS, groups=GROUPS).best_threshold_ == expected


def test_weights_under_another_name_reach_the_estimator():
    with sklearn.config_context(enable_metadata_routing=True):
        model = PCCThresholdClassifier(GaussianNB().set_fit_request(sample_weight="fit_w"))
        model.fit(X, Y, fit_w=WEIGHTS)
    params = {"sample_weight": WEIGHTS}
    scores = cross_val_predict(GaussianNB(), X, Y, method="predict_proba", params=params)[:, 1]
    assert model.best_threshold_ == best_threshold(Y, scores).threshold
    assert_array_equal(model.estimator_.theta_, GaussianNB().fit(X, Y, **params).theta_)


@pytest.mark.parametrize(
    "goal", [{"costs": (1, 4)}, {"tpr": 0.9}, {"tnr": 0.9, "confidence_level": None}]
)
def test_costs_and_floors(goal):
    scores = cross_val_predict(GaussianNB(), X, Y, method="predict_proba")[:, 1]
    expected = (best_threshold if "costs" in goal else threshold_at)(Y, scores, **goal)
    model = sklearn.clone(PCCThresholdClassifier(GaussianNB(), **goal)).fit(X, Y)
    assert (model.outcome_, model.best_threshold_) == (expected, expected.threshold)


@pytest.mark.parametrize("cv", ["prefit", GroupKFold(3)])
def test_a_floor_counts_groups(cv):
    with pytest.raises(ValueError, match=r"needs 29 .*groups with positives"):
        PCCThresholdClassifier(GaussianNB().fit(X, Y), tpr=0.9, cv=cv).fit(X, Y, groups=GROUPS)


def test_a_floor_counts_a_row_once_however_often_it_is_held_out():
    cv = RepeatedStratifiedKFold(n_repeats=10, random_state=0)
    with pytest.raises(ValueError, match=f"needs 299 .* has {Y.sum()};"):
        PCCThresholdClassifier(GaussianNB(), tpr=0.99, cv=cv).fit(X, Y)


def test_frames_in_different_orders_are_refused():
    with pytest.raises(ValueError, match="different orders"):
        PCCThresholdClassifier(GaussianNB()).fit(pd.DataFrame(X), pd.Series(Y)[::-1])


def test_weights_that_the_estimator_cannot_take_are_reported():
    with pytest.warns(UserWarning, match="only choose the threshold"):
        PCCThresholdClassifier(KNeighborsClassifier()).fit(X, Y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("inner", [GaussianNB(), RidgeClassifier()])
def test_the_first_class_can_be_the_positive_one(inner):
    names = np.array(["ok", "fraud"])
    expected = PCCThresholdClassifier(inner, alpha=0.7).fit(X, Y).predict(X)
    model = PCCThresholdClassifier(inner, alpha=0.7, pos_label="fraud").fit(X, names[Y])
    assert_array_equal(model.predict(X), names[expected])
    assert_array_equal(model.decision_function(X) > 0, model.predict(X) == "ok")


def test_a_prefit_estimator_stays_as_it_is():
    trained = GaussianNB().fit(X[:100], Y[:100])
    best = best_threshold(Y[100:], trained.predict_proba(X[100:])[:, 1])
    for inner in (trained, FrozenEstimator(trained)):
        model = PCCThresholdClassifier(inner, cv="prefit").fit(X[100:], Y[100:])
        assert model.best_threshold_ == best.threshold
        assert pcc_score(Y[100:], model.predict(X[100:])) == best.pcc


def test_a_score_on_the_threshold_is_positive():
    model = PCCThresholdClassifier(GaussianNB()).fit(X, Y)
    model.best_threshold_ = model.estimator_.predict_proba(X[:1])[0, 1]
    assert model.predict(X[:1]) == [1]


def test_probabilities_are_the_estimators_own():
    model, plain = PCCThresholdClassifier(GaussianNB(), probability=True), GaussianNB().fit(X, Y)
    assert_array_equal(model.fit(X, Y).predict_proba(X), plain.predict_proba(X))
    assert_array_equal(model.predict_log_proba(X), plain.predict_log_proba(X))
    assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] >= model.best_threshold_)
    assert not hasattr(PCCThresholdClassifier(RidgeClassifier(), probability=True), "predict_proba")
    with pytest.raises(AttributeError) as caught:
        PCCThresholdClassifier(GaussianNB()).predict_proba(X)
    assert "probability=True" in str(caught.value.__cause__)


@pytest.mark.parametrize("inner", [GaussianNB(), RidgeClassifier()])
@pytest.mark.parametrize("threshold", [0.3, np.inf, -np.inf])
def test_decisions_rank_as_the_estimator_does(inner, threshold):
    model = PCCThresholdClassifier(inner).fit(X, Y)
    model.best_threshold_ = threshold
    far_out = X - [15, 0]  # where probabilities vanish beside the threshold
    area = get_scorer("roc_auc")
    assert area(model, far_out, Y) == area(model.estimator_, far_out, Y) != 0.5
    assert_array_equal(model.decision_function(X) > 0, model.predict(X))


def test_dates_as_labels():
    dates = Y.astype("M8[ns]")
    expected = PCCThresholdClassifier(GaussianNB()).fit(X, Y).predict(X).astype(dates.dtype)
    assert_array_equal(PCCThresholdClassifier(GaussianNB()).fit(X, dates).predict(X), expected)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), PCCThresholdClassifier(GaussianNB(), cv=3))
    grid = {"pccthresholdclassifier__alpha": [0, 0.5]}
    search = GridSearchCV(pipeline, grid, scoring=make_scorer(pcc_score), cv=3)
    search.fit(pd.DataFrame(X, columns=["a", "b"]), pd.Series(Y, index=np.arange(300) + 300))
    assert search.best_params_ == {"pccthresholdclassifier__alpha": 0.5}
    assert search.best_score_ > 0.7


def test_a_splitter_need_not_partition():
    cv = TimeSeriesSplit(2)
    scores = [GaussianNB().fit(X[a], Y[a]).predict_proba(X[b])[:, 1] for a, b in cv.split(X)]
    expected = best_threshold(Y[100:], np.concatenate(scores)).threshold
    assert PCCThresholdClassifier(GaussianNB(), cv=cv).fit(X, Y).best_threshold_ == expected


def test_a_precomputed_kernel():
    expected = PCCThresholdClassifier(SVC(kernel="linear")).fit(X, Y).best_threshold_
    model = PCCThresholdClassifier(SVC(kernel="precomputed")).fit(X @ X.T, Y)
    assert model.best_threshold_ == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "y", "error", "message"),
    [
        ({"cv": "prefit"}, Y, NotFittedError, "FrozenEstimator"),
        ({"cv": "fitted"}, Y, ValueError, "cv must be"),
        ({"alpha": 2}, Y, ValueError, "alpha"),
        ({"costs": (1, 4), "tpr": 0.9}, Y, ValueError, "one goal, not costs and tpr"),
        ({"costs": (1, -4)}, Y, ValueError, "costs must be"),
        ({"tnr": 90}, Y, ValueError, "tnr must be"),
        ({"pos_label": "fraud"}, Y, ValueError, "not in y"),
        ({"response_method": "decision_function"}, Y, TypeError, "must have decision_function"),
        ({}, GROUPS, ValueError, "Only binary"),
        ({}, 0 * Y, ValueError, "only one class"),
        ({}, np.array([None, *Y[1:]]), ValueError, r"y\[0\] is missing"),
        ({"cv": TimeSeriesSplit(2)}, np.sort(Y), ValueError, "only one class to train on"),
        ({}, np.ma.array(Y, mask=GROUPS == 2), ValueError, r"y\[2\] is missing"),
        ({"probability": "yes"}, Y, TypeError, "probability"),
    ],
)
def test_bad_arguments(options, y, error, message):
    with pytest.raises(error, match=message):
        PCCThresholdClassifier(GaussianNB(), **options).fit(X, y)
