"""The drop-ins against scikit-learn."""

import inspect
import warnings
from unittest import mock

import array_api_strict
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st

from fastmemo import metrics
from tests.metrics.strategies import generators, normal_samples

CURVES = ["confusion_matrix_at_thresholds", "roc_curve", "precision_recall_curve"]
AREAS = ["roc_auc_score", "average_precision_score"]
TABLES = ["confusion_matrix", "balanced_accuracy_score", "matthews_corrcoef"]
RATES = ["precision_score", "recall_score", "f1_score"]
NAMES = [*CURVES, *AREAS, *TABLES, *RATES]
AVERAGES = [None, "micro", "macro", "weighted", "samples"]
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


def assert_same(name, *args, passed_on=False, **kwargs):
    """Also check that a result was, or was not, ``passed_on`` to scikit-learn."""
    peer = getattr(sklearn.metrics, name)
    with mock.patch.object(sklearn.metrics, name, wraps=peer) as spy:
        mine, my_warnings = outcome(getattr(metrics, name), *args, **kwargs)
    theirs, their_warnings = outcome(peer, *args, **kwargs)
    assert mine is None or spy.called == passed_on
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
    return pick(rng, kinds)


def pick(rng, options):
    return options[rng.integers(len(options))]


@pytest.mark.parametrize("name", [*CURVES, *AREAS])
@given(rng=generators, size=st.integers(1, 60), classes=st.sampled_from(CLASS_SETS))
def test_metrics_of_scores(name, rng, size, classes):
    labels = rng.choice(classes, size)
    scores = (rng.normal(size=size) * rng.choice([1, 20])).round().astype(rng.choice(list("dflh")))
    options = {"sample_weight": some_weights(rng, size)}
    if name == "roc_auc_score":
        options["max_fpr"] = rng.choice([None, None, 0.25, 0.5, 1])
    elif rng.random() < 0.6:
        options["pos_label"] = classes[0]
    if name in CURVES[1:]:
        options["drop_intermediate"] = rng.random() < 0.7
    assert_same(name, labels, scores, **options)


@pytest.mark.parametrize("name", TABLES)
@given(rng=generators, size=st.integers(1, 60), classes=st.sampled_from(CLASS_SETS))
def test_metrics_of_labels(name, rng, size, classes):
    weights = some_weights(rng, size)
    options = {"sample_weight": None if weights is None else weights * np.ones(size, int)}
    if name == "balanced_accuracy_score":
        options["adjusted"] = rng.random() < 0.5
    elif name == "confusion_matrix":
        options["normalize"] = rng.choice([None, None, "true", "pred", "all"])
        options["labels"] = rng.permutation(classes)[:2] if rng.random() < 0.5 else None
    assert_same(name, *rng.choice(classes, (2, size)), **options)


@pytest.mark.parametrize("name", RATES)
@settings(max_examples=150)
@given(rng=generators, size=st.integers(1, 30), classes=st.sampled_from(CLASS_SETS))
def test_precision_recall_and_f1(name, rng, size, classes):
    weights, labels = some_weights(rng, size), rng.choice(classes, (2, size))
    options = {
        "sample_weight": None if weights is None else weights * np.ones(size),
        "average": pick(rng, [*AVERAGES, "binary", "binary"]),
        "zero_division": pick(rng, ["warn", 0, 1, np.nan]),
        "labels": pick(rng, [None, [classes[-1], labels[0, 0]]]),
        "pos_label": pick(rng, [1, np.asarray(classes).item(0)]),
    }
    assert_same(name, *labels, **options)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("name", [*AREAS, *RATES])
@settings(max_examples=15)
@given(rng=generators, size=st.integers(2, 12))
def test_multilabel_input(name, average, rng, size):
    truth, other = rng.random((2, size, 3)) < 0.4
    other = other if name in RATES else rng.integers(4, size=other.shape)
    weights = pick(rng, [None, rng.random(size)])
    assert_same(name, truth.astype(int), other, average=average, sample_weight=weights)


@pytest.mark.parametrize("average", AVERAGES[:-1])
@pytest.mark.parametrize("name", AREAS)
@settings(max_examples=15)
@given(rng=generators, size=st.sampled_from([8, 40, 5000]))
def test_each_class_against_the_rest(name, average, rng, size):
    classes = np.array(pick(rng, [[0, 1, 2, 3], [-5, 0, 7], list("abc")]))
    labels = np.resize(rng.permutation(classes), size)
    chances = rng.dirichlet(np.ones(len(classes)), size).astype(pick(rng, "df"))
    options = {"average": average, "sample_weight": pick(rng, [None, rng.random(size)])}
    if name == "roc_auc_score":
        options["multi_class"] = "ovr"
        assert_same(
            name,
            labels[labels != classes[0]],
            chances[labels != classes[0]],
            **options | {"labels": classes, "sample_weight": None},
        )
    assert_same(name, labels, chances, **options)


@pytest.mark.parametrize("name", NAMES)
def test_series_are_paired_by_position(name):
    labels, other = pd.Series([0, 1, 1, 0, 1]), pd.Series([0, 1, 1, 1, 0], index=[4, 3, 2, 1, 0])
    assert_same(name, labels, other)


@pytest.mark.parametrize("name", ["confusion_matrix", "precision_recall_curve"])
def test_other_libraries_arrays_come_back_in_kind(name, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    labels = array_api_strict.asarray([0, 1, 1, 0])
    with sklearn.config_context(array_api_dispatch=True):
        found = getattr(metrics, name)(labels, labels)
    assert type(found[0] if name in CURVES else found) is type(labels)


@pytest.mark.parametrize("name", NAMES)
def test_errors_are_of_the_peers_class(name):
    assert_same(name, [0, 1], [0, 1], sample_weight=[1j, 1])
    assert_same(name, np.array([[], [1]], object), [0, 1])


def test_integer_weights_stay_exact_past_the_floats():
    found = metrics.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**53, 1, 3])
    assert found.tolist() == [[2**53 + 1, 0], [0, 3]]


@pytest.mark.parametrize("name", NAMES)
def test_negative_weights_go_to_the_peer(name):
    weights = [1, 2, -0.5, 1, 1]
    assert_same(name, [0, 1, 1, 0, 1], [0, 1, 1, 1, 0], sample_weight=weights, passed_on=True)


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


def test_forms_that_no_kernel_covers_go_to_the_peer():
    chances, labels = np.random.default_rng(0).dirichlet([1, 1, 1], 30), np.arange(30) % 3
    assert_same("roc_auc_score", labels, chances.tolist(), multi_class="ovo", passed_on=True)
    sparse = scipy.sparse.csr_array(np.eye(3)[labels])
    assert_same("f1_score", sparse, chances > 0.3, average="samples", passed_on=True)
    with pytest.raises(ValueError, match="sum up to 1"):
        metrics.roc_auc_score(labels, 2 * chances, multi_class="ovr")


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


@pytest.mark.parametrize("name", [*CURVES[1:], *AREAS, *RATES])
def test_warnings_point_at_the_caller(name):
    with pytest.warns(UserWarning, match="class|samples") as caught:
        getattr(metrics, name)([0, 0], [0, 0])
    assert caught[0].filename == __file__
