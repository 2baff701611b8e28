"""Whatever the arguments, the outcome is a sound result or a clear error."""

import inspect
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.errors import NumbaError
from sklearn.naive_bayes import GaussianNB

from fastmemo import metrics
from fastmemo.estimators import PCCThresholdClassifier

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
    if isinstance(result, metrics.PCCInterval):
        assert 0 <= result.low <= result.estimate <= result.high <= 1
        assert not result.threshold_low > result.threshold_high
    elif isinstance(result, metrics.ConfusionSweep):
        assert ((result.pcc() >= 0) & (result.pcc() <= 1)).all()
        assert 0 <= result.roc_auc <= 1
    elif isinstance(result, metrics.BestThreshold):
        assert max(result.alpha, 1 - result.alpha) - 1e-12 <= result.pcc <= 1
    elif isinstance(result, tuple):
        assert len({array.shape for array in result}) == 1
    else:
        assert isinstance(result, (float, np.ndarray))


def attempt(call):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return call()
        # The last is scikit-learn's refusal of a huge integer, in input that is passed to it.
        except (ValueError, TypeError, OverflowError) as error:
            refusal = error
    assert not isinstance(refusal, NumbaError)
    return None


@pytest.mark.parametrize("name", [name for name in metrics.__all__ if name.islower()])
@settings(max_examples=200)
@given(data=st.data())
def test_functions(name, data):
    function = getattr(metrics, name)
    names = list(inspect.signature(function).parameters)
    arguments = {names[0]: LABELS, names[1]: [0, 1, 0, 0, 1, 1]}
    arguments |= data.draw(st.dictionaries(st.sampled_from(names), anything, max_size=2))
    result = attempt(lambda: function(**arguments))
    if result is not None:
        check(result)


@given(
    st.dictionaries(
        st.sampled_from(["alpha", "pos_label", "cv", "response_method"]), anything, max_size=1
    ),
    st.dictionaries(st.sampled_from(["y", "sample_weight"]), anything, max_size=1),
)
def test_classifier(options, arguments):
    X = np.arange(SIZE, dtype=float)[:, None]
    model = PCCThresholdClassifier(GaussianNB(), **{"cv": 2} | options)
    if attempt(lambda: model.fit(X, **{"y": LABELS} | arguments)):
        assert set(model.predict(X)) <= set(model.classes_)
