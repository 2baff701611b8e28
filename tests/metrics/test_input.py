"""Labels, scores and weights as users hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_val_score

from fastmemo import metrics
from tests.metrics.strategies import normal_samples

LABELS, SCORES, WEIGHTS = normal_samples(90)
PREDICTED = (SCORES > 0.4).astype(int)
PCC_FUNCTIONS = [
    metrics.pcc_score,
    metrics.confusion_sweep,
    metrics.best_threshold,
    metrics.pcc_interval,
]


def text(labels):
    return np.array(["ok", "fraud"])[labels].tolist()


NUMERIC_FORMS = {
    "list": np.ndarray.tolist,
    "bool": lambda y: y > 0,
    "bool of 255s": lambda y: (255 * y).astype(np.uint8).view(bool),
    "signs": lambda y: 2 * y - 1,
    "uint64": lambda y: y.astype("u8"),
    "float": lambda y: y.astype("f4"),
    "big-endian": lambda y: y.astype(">i8"),
    "strided": lambda y: np.repeat(y, 2)[::2],
    "column": lambda y: y[:, None],
    "objects": lambda y: y.astype(object),
    "unmasked": np.ma.masked_array,
    "pandas Int64": lambda y: pd.Series(y, dtype="Int64"),
    "pandas boolean": lambda y: pd.Series(y > 0, dtype="boolean"),
    "pandas category": lambda y: pd.Series(pd.Categorical(y, categories=range(900, -1, -1))),
    "pandas frame": pd.DataFrame,
    "polars boolean": lambda y: pl.Series(y > 0),
}
TEXT_FORMS = {
    "list": list,
    "fixed width": np.array,
    "variable width": lambda y: np.array(y, np.dtypes.StringDType()),
    "pandas object": lambda y: pd.Series(y, dtype=object),
    "pandas string": lambda y: pd.Series(y, dtype="string"),
    "pandas index": pd.Index,
    "pandas categorical": lambda y: pd.Categorical(y, categories=["unsure", "ok", "fraud"]),
    "polars string": pl.Series,
    "polars categorical": lambda y: pl.Series(y, dtype=pl.Categorical),
    "polars enum": lambda y: pl.Series(y, dtype=pl.Enum(["unsure", "ok", "fraud"])),
}


def assert_like_clean_data(labels, predicted, **options):
    assert metrics.best_threshold(labels, SCORES, **options) == metrics.best_threshold(
        LABELS, SCORES
    )
    np.testing.assert_equal(
        metrics.roc_curve(labels, SCORES, **options), metrics.roc_curve(LABELS, SCORES)
    )
    for weights in (None, WEIGHTS):
        settings = {"alpha": 0.3, "sample_weight": weights}
        expected = metrics.pcc_score(LABELS, PREDICTED, **settings)
        assert metrics.pcc_score(labels, predicted, **settings, **options) == pytest.approx(
            expected
        )
    expected = metrics.pcc_score(LABELS, PREDICTED)
    assert metrics.balanced_accuracy_score(labels, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("form", NUMERIC_FORMS.values(), ids=NUMERIC_FORMS)
def test_numeric_labels(form):
    assert_like_clean_data(form(LABELS), form(PREDICTED))


@pytest.mark.parametrize("form", TEXT_FORMS.values(), ids=TEXT_FORMS)
def test_text_labels(form):
    labels = form(text(LABELS))
    for predicted in (form(text(PREDICTED)), text(PREDICTED)):
        assert_like_clean_data(labels, predicted, pos_label="fraud")
        expected = metrics.confusion_matrix(LABELS, PREDICTED, labels=[1, 0])
        assert metrics.confusion_matrix(labels, predicted).tolist() == expected.tolist()


def test_rare_text_classes_are_found():
    labels = np.array(["common"] * 1000)
    labels[1:10] = list("abcdefghi")
    assert metrics.confusion_matrix(labels, labels).diagonal().tolist() == [1, 1, 1, 991] + [1] * 6


@pytest.mark.parametrize(
    "labels",
    [
        [0, None, 1],
        [0, np.nan, 1],
        ["a", np.nan, "b"],
        np.ma.masked_array([0, 1, 1], [False, True, False]),
        pd.Series([0, None, 1], dtype="Int64"),
        pd.Series([False, None, True], dtype="boolean"),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series(["a", None, "b"], dtype="category"),
        pl.Series([0, None, 1]),
        pl.Series([False, None, True]),
        pl.Series(["a", None, "b"]),
        pl.Series(["a", None, "b"], dtype=pl.Categorical),
    ],
)
def test_a_missing_label_is_named(labels):
    with pytest.raises(ValueError, match=r"y_true\[1\] is missing"):
        metrics.roc_auc_score(labels, [1, 2, 3])
    with pytest.raises(ValueError, match=r"y_pred\[1\] is missing"):
        metrics.confusion_matrix([0, 1, 1], labels)


@pytest.mark.parametrize("function", PCC_FUNCTIONS)
@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["fraud", "ok"] * 2, {}, "'fraud', 'ok'; say which is positive with pos_label"),
        ([1, 2] * 2, {}, "pos_label"),
        (["fraud", "ok"] * 2, {"pos_label": "Fraud"}, "'Fraud' is not in y_true"),
        ([1] * 4, {}, "only one class"),
        ([0, 1, 2, 2], {"pos_label": 1}, "3 classes"),
        ([0.1, 0.9] * 2, {}, "not continuous values"),
        ([1, "1"] * 2, {}, "int and str"),
        ([], {}, "empty"),
    ],
)
def test_labels_that_give_no_pcc(function, labels, options, message):
    with pytest.raises(ValueError, match=message):
        function(labels, labels if function is metrics.pcc_score else [1, 2, 3, 4], **options)


@pytest.mark.parametrize("function", PCC_FUNCTIONS[:3])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], r"sample_weight\[1\] is -1"),
        ([1, np.nan], "finite"),
        ([1, 0], "only one class"),
        ([0, 0], "non-zero"),
        ([1, 1e308], "at most"),
        ([1], "1 entries for 2"),
    ],
)
def test_bad_weights(function, weights, message):
    with pytest.raises(ValueError, match=message):
        function([0, 1], [0, 1], sample_weight=weights)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([0.5, np.nan], r"y_score\[1\] is NaN"),
        (pd.Series([0.5, None], dtype="Float64"), r"y_score\[1\] is NaN or missing"),
        (np.ma.masked_array([1, 2], [False, True]), "masked"),
        ([[0.4, 0.6], [0.3, 0.7]], "one-dimensional"),
        ([1, 2, 3], "equally long"),
        ([2**70, 2**70 + 1], "distinct scores"),
        ([2.0**60, 2**60 + 1], "distinct scores"),
    ],
)
def test_bad_scores(scores, message):
    with pytest.raises(ValueError, match=message):
        metrics.best_threshold([0, 1], scores)


def test_predictions_of_another_class_are_refused():
    with pytest.raises(ValueError, match="y_pred holds labels that y_true does not: -1"):
        metrics.pcc_score([0, 1], [-1, 1])


def test_ranks_given_as_predictions_are_refused_before_they_are_tabulated():
    with pytest.raises(ValueError, match="50,000 classes, and PCC needs two"):
        metrics.pcc_score(np.arange(50_000) % 2, np.arange(50_000))


def test_pcc_score_as_a_scorer():
    arguments = LogisticRegression(), SCORES[:, None], np.array(text(LABELS))
    found = cross_val_score(*arguments, scoring=make_scorer(metrics.pcc_score, pos_label="fraud"))
    np.testing.assert_allclose(found, cross_val_score(*arguments, scoring="balanced_accuracy"))
