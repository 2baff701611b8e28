"""Valid arguments give a sound result. Others give one too, or an error that was meant."""

import inspect
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from fastmemo import metrics
from fastmemo.estimators import PCCThresholdClassifier
from tests.metrics.strategies import KERNEL_DTYPES, generators, samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning:sklearn")
FUNCTIONS = [name for name in metrics.__all__ if name.islower()]
SIZE = 6
LABELS = [0, 1, 1, 0, 1, 0]
entries = [
    st.integers(-1, 2),
    st.booleans(),
    st.floats(),
    st.sampled_from([0, 1, 2**63 - 1, -(2**63), 2**64 - 1, 10**30, 10**400]),
    st.sampled_from(["a", "b", ""]),
    st.sampled_from([0, 1, None, pd.NA, "a", b"a", 1j, np.nan, (1,), np.datetime64("2020")]),
]
scalars = st.one_of(*entries, st.floats(0, 1), st.sampled_from(["true", "all", "ovr", "micro"]))
lists = st.one_of(st.lists(entry, min_size=SIZE, max_size=SIZE) for entry in entries)
anything = st.one_of(
    lists,
    lists.map(lambda items: pd.Series(items, dtype=object)),
    st.lists(st.floats(), min_size=SIZE, max_size=SIZE).map(pl.Series),
    st.sampled_from([(), (0,), (SIZE, 0), (SIZE, 1), (SIZE, 2), (1, SIZE, 1)]).map(np.ones),
    st.sampled_from(
        [[], {}, [[0], [1, 1]], np.zeros(SIZE, "i4,i4"), np.arange(SIZE, dtype="m8[s]")]
    ),
    scalars,
)


def check(result):
    match result:
        case metrics.PCCInterval() | metrics.AUCInterval():
            assert 0 <= result.low <= result.estimate <= result.high <= 1
            assert result.low < result.high
        case metrics.ScoreComparison():
            assert -1 <= result.low <= result.difference <= result.high <= 1
            assert 0 <= result.p_value <= 1
        case metrics.ConfusionSweep():
            assert ((result.pcc() >= 0) & (result.pcc() <= 1)).all()
            assert 0 <= result.roc_auc <= 1
        case metrics.BestThreshold():
            assert max(result.alpha, 1 - result.alpha) - 1e-12 <= result.pcc <= 1
        case metrics.FloorThreshold():
            assert 0 < result.tpr + result.tnr <= 2
        case metrics.SegmentTable():
            assert (np.isnan(result.roc_auc) == (result.positives * result.negatives == 0)).all()
        case tuple():
            assert len(result[0]) == len(result[1]) > 0
        case _:
            assert isinstance(result, (float, np.ndarray))
    assert repr(result)


def valid_arguments(name, labels, scores):
    parameters = inspect.signature(getattr(metrics, name)).parameters
    arguments = {
        **dict.fromkeys(["y_score", "score_a"], scores),
        **dict.fromkeys(["y_pred", "score_b"], np.roll(labels, 1)),
        "y_true": labels,
        "segments": np.arange(len(labels)) % 3,
        "n_resamples": 20,
        "tpr": 0.1,
    }
    return {key: value for key, value in arguments.items() if key in parameters}, parameters


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=30)
@given(sample=samples((*KERNEL_DTYPES, "f2", "i1", "?"), least=6), rng=generators)
def test_valid_input_succeeds(name, sample, rng):
    positive, scores, weights = sample
    holder = rng.choice([np.asarray, pd.Series, lambda values: values.repeat(2)[::2]])
    arguments, parameters = valid_arguments(name, holder(positive), holder(scores))
    optional = {
        "sample_weight": 1 + weights,
        "groups": np.where(positive, positive.cumsum(), (~positive).cumsum()) % 5,
        "threshold": scores[0],
        "alpha" if name != "compare_scores" else "confidence_level": rng.random(),
        "metric": "pcc",
    }
    arguments |= {k: v for k, v in optional.items() if k in parameters and rng.random() < 0.5}
    check(getattr(metrics, name)(**arguments))


def attempt(call):
    """Return the result, or None after a refusal: a ``raise`` of ours, or scikit-learn's error."""
    try:
        return call()
    except (ValueError, TypeError, OverflowError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        is_peers = any("sklearn" in Path(frame.filename).parts for frame in frames)
        is_ours = "fastmemo" in Path(frames[-1].filename).parts[-3:]
        if not (is_peers or (is_ours and frames[-1].line.startswith("raise"))):
            raise
    return None


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=150)
@given(data=st.data())
def test_any_other_input_succeeds_or_is_refused(name, data):
    arguments, parameters = valid_arguments(name, LABELS, [0, 1, 0, 0, 1, 1])
    arguments |= {"confidence_level": None} if name == "threshold_at" else {}
    arguments |= data.draw(st.dictionaries(st.sampled_from([*parameters]), anything, max_size=2))
    result = attempt(lambda: getattr(metrics, name)(**arguments))
    if result is not None:
        check(result)


@given(
    st.dictionaries(
        st.sampled_from(["alpha", "costs", "tpr", "pos_label", "cv", "response_method"]),
        anything,
        max_size=1,
    ),
    st.dictionaries(st.sampled_from(["y", "sample_weight"]), anything, max_size=1),
)
def test_classifier(options, arguments):
    X = np.arange(SIZE, dtype=float)[:, None]
    model = PCCThresholdClassifier(GaussianNB(), **{"cv": 2} | options)
    if attempt(lambda: model.fit(X, **{"y": LABELS} | arguments)):
        assert set(model.predict(X)) <= set(model.classes_)
