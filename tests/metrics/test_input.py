"""Labels, scores and weights as users hold them."""

from functools import partial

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
    partial(metrics.threshold_at, tpr=0.5),
    metrics.auc_interval,
]
OUR_OWN = {
    "confusion_sweep": (metrics.confusion_sweep, "sample_weight"),
    "best_threshold": (metrics.best_threshold, "sample_weight"),
    "threshold_at": (partial(metrics.threshold_at, tpr=0.5), "sample_weight", "groups"),
    "pcc_interval": (partial(metrics.pcc_interval, n_resamples=9), "sample_weight", "groups"),
    "auc_interval": (metrics.auc_interval, "groups"),
    "compare_scores": (metrics.compare_scores, "score_b", "groups"),
    "by_segment": (metrics.by_segment, "segments"),
    "update": (lambda *a, **k: metrics.SweepAccumulator().update(*a, **k).sweep(), "sample_weight"),
}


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


@pytest.mark.parametrize("function", PCC_FUNCTIONS[:5])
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


@pytest.mark.parametrize("name", [*OUR_OWN, "pcc_score"])
def test_series_in_different_orders_are_refused(name):
    function, *keywords = OUR_OWN.get(name, (metrics.pcc_score, "sample_weight"))
    columns = [pd.Series(each) for each in (LABELS, PREDICTED, *[np.arange(1, 91)] * len(keywords))]

    def call(labels, scores, *others):
        return repr(function(labels, scores, **dict(zip(keywords, others, strict=True))))

    expected = call(*(column.to_numpy() for column in columns))
    for at, column in enumerate(columns):
        with pytest.raises(ValueError, match="same index labels in different orders"):
            call(*columns[:at], column[::-1], *columns[at + 1 :])
        assert call(*columns[:at], column.set_axis(range(5, 95)), *columns[at + 1 :]) == expected


GRADES = ["low", "mid", "high"]


@pytest.mark.parametrize(
    "holder",
    [
        lambda grades: pd.Series(pd.Categorical(grades, GRADES, ordered=True)),
        lambda grades: pl.Series(grades, dtype=pl.Enum(GRADES)),
    ],
)
def test_ordered_categories_are_scores(holder):
    assert (
        metrics.confusion_sweep([0, 0, 1, 1], holder(["low", "mid", "mid", "high"])).roc_auc
        == 7 / 8
    )
    ranks = np.digitize(SCORES, [0, 1])
    for function, *keywords in OUR_OWN.values():
        others = dict.fromkeys(keywords, np.arange(1, 91))
        found = function(LABELS, holder([GRADES[rank] for rank in ranks]), **others)
        assert repr(found) == repr(function(LABELS, ranks, **others))


@pytest.mark.parametrize("name", OUR_OWN)
def test_a_mask_is_never_ignored(name):
    function, *keywords = OUR_OWN[name]
    others = dict.fromkeys(keywords, np.arange(1, 91))
    masked = np.ma.masked_greater(np.arange(1, 91), 89)
    with pytest.raises(ValueError, match="masked"):
        function(LABELS, [masked[i : i + 1] for i in range(90)], **others)
    for keyword in keywords:
        with pytest.raises(ValueError, match="masked"):
            function(LABELS, SCORES, **others | {keyword: masked})


def test_predictions_of_another_class_are_refused():
    with pytest.raises(ValueError, match="y_pred holds labels that y_true does not: -1"):
        metrics.pcc_score([0, 1], [-1, 1])


def test_ranks_given_as_predictions_are_refused_before_they_are_tabulated():
    with pytest.raises(ValueError, match="y_true does not: 2, 3, 4"):
        metrics.pcc_score(np.arange(50_000) % 2, np.arange(50_000))


def test_pcc_score_as_a_scorer():
    arguments = LogisticRegression(), SCORES[:, None], np.array(text(LABELS))
    found = cross_val_score(*arguments, scoring=make_scorer(metrics.pcc_score, pos_label="fraud"))
    np.testing.assert_allclose(found, cross_val_score(*arguments, scoring="balanced_accuracy"))
