"""The drop-ins against scikit-learn."""

import inspect
import warnings

import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import UndefinedMetricWarning

from fastmemo import metrics
from tests.metrics.strategies import generators, normal_samples

CURVES = ["confusion_matrix_at_thresholds", "roc_curve"]
NAMES = [*CURVES, "roc_auc_score", "confusion_matrix", "balanced_accuracy_score"]
CLASS_SETS = [
    *([0, 1], [False, True], np.uint64([0, 1]), [-1, 1], [1.0, 2.0], [3]),
    *(list("cab"), np.int8([-128, 0, 127]), [-5, 0, 7, 10**12]),
]


def outcome(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **kwargs)
        except ValueError:
            return None, None
    return result, {w.category for w in caught if issubclass(w.category, UserWarning)}


def assert_same(name, *args, **kwargs):
    mine, my_warnings = outcome(getattr(metrics, name), *args, **kwargs)
    theirs, their_warnings = outcome(getattr(sklearn.metrics, name), *args, **kwargs)
    assert (mine is None) == (theirs is None)
    if name != "balanced_accuracy_score":  # The peer passes on a warning about a matrix's shape.
        assert my_warnings == their_warnings
    if mine is not None:
        for a, b in zip(mine, theirs, strict=True) if name in CURVES else [(mine, theirs)]:
            # From 1.10, the peer rounds counts and rates to the precision of float32 scores.
            is_rounded = name in CURVES and (a.dtype, b.dtype) == (np.float64, np.float32)
            rtol = 1e-6 if is_rounded else 1e-12
            np.testing.assert_allclose(a, b, rtol=rtol, atol=1e-14, strict=not is_rounded)


@pytest.mark.parametrize("name", NAMES)
def test_signatures(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.default) for parameter in parameters]

    assert defaults(metrics) == defaults(sklearn.metrics)


def some_weights(rng, size):
    floats, whole = rng.random(size), rng.integers(3, size=size)
    whole[0] = 1
    kinds = [None, None, floats, floats.astype("f4").round(1) + 0.125, whole, whole / 10, whole > 0]
    return kinds[rng.integers(len(kinds))]


@pytest.mark.parametrize("name", [*CURVES, "roc_auc_score"])
@given(rng=generators, size=st.integers(1, 60), classes=st.sampled_from(CLASS_SETS))
def test_metrics_of_scores(name, rng, size, classes):
    labels = rng.choice(classes, size)
    scores = (rng.normal(size=size) * rng.choice([1, 20])).round().astype(rng.choice(list("dflh")))
    options = {"sample_weight": some_weights(rng, size)}
    if name == "roc_auc_score":
        options["max_fpr"] = rng.choice([None, None, 0.25, 0.5, 1])
    elif rng.random() < 0.6:
        options["pos_label"] = classes[0]
    if name == "roc_curve":
        options["drop_intermediate"] = rng.random() < 0.7
    assert_same(name, labels, scores, **options)


@pytest.mark.parametrize("name", ["confusion_matrix", "balanced_accuracy_score"])
@given(rng=generators, size=st.integers(1, 60), classes=st.sampled_from(CLASS_SETS))
def test_metrics_of_labels(name, rng, size, classes):
    weights = some_weights(rng, size)
    options = {"sample_weight": None if weights is None else weights * np.ones(size, int)}
    if name == "balanced_accuracy_score":
        options["adjusted"] = rng.random() < 0.5
    else:
        options["normalize"] = rng.choice([None, None, "true", "pred", "all"])
        options["labels"] = rng.permutation(classes)[:2] if rng.random() < 0.5 else None
    assert_same(name, *rng.choice(classes, (2, size)), **options)


@pytest.mark.parametrize("name", NAMES)
def test_negative_weights_go_to_the_peer(name):
    weights = [1, 2, -0.5, 1, 1]
    assert_same(name, [0, 1, 1, 0, 1], [0, 1, 1, 1, 0], sample_weight=weights)


@pytest.mark.parametrize("dtype", ["M8[D]", "m8[s]"])
def test_times_as_scores_go_to_the_peer(dtype):
    labels, times = [0, 1, 0, 1], np.array([1, 2, 3, 4], dtype)
    assert metrics.roc_auc_score(labels, times) == 0.75
    with pytest.raises(ValueError, match="dates or time spans"):
        metrics.best_threshold(labels, times)


def test_both_columns_of_probabilities_get_a_hint():
    with pytest.raises(ValueError, match=r"predict_proba\(X\)\[:, 1\]"):
        metrics.roc_curve([0, 1], [[0.7, 0.3], [0.2, 0.8]])


def test_weighted_curves_drop_the_same_points():
    labels, scores, weights = normal_samples(60_000)
    assert_same("roc_curve", labels, scores.round(4), sample_weight=weights.round(1))


def test_multiclass_and_multilabel_areas_go_to_the_peer():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([1, 1, 1], 30)
    labels = np.arange(30) % 3
    for y_true, options in ((labels, {"multi_class": "ovo"}), (np.eye(3)[labels], {})):
        expected = sklearn.metrics.roc_auc_score(y_true, probabilities, **options)
        assert metrics.roc_auc_score(y_true, probabilities.tolist(), **options) == expected


@pytest.mark.parametrize("classes", [256, 257, 700])
def test_many_classes(classes):
    labels = np.random.default_rng(0).integers(-100, classes - 100, size=(2, 5000))
    assert_same("confusion_matrix", *labels)
    assert_same("confusion_matrix", *labels, labels=[7, -3, 9999])
    assert_same("balanced_accuracy_score", *labels.astype(str))


def test_balanced_accuracy_needs_no_square_table():
    labels = np.arange(300_000)
    assert metrics.balanced_accuracy_score(labels, labels - labels % 2) == 0.5
    with pytest.raises(ValueError, match="300,000 classes would take"):
        metrics.confusion_matrix(labels, labels)


def test_infinite_scores_are_ranked():
    assert metrics.roc_auc_score([0, 0, 1, 1], [-np.inf, 0, -np.inf, np.inf]) == 0.625


def test_warnings_point_at_the_caller():
    with pytest.warns(UndefinedMetricWarning, match="one class") as caught:
        assert np.isnan(metrics.roc_auc_score([1, 1], [0.1, 0.2]))
    assert caught[0].filename == __file__
