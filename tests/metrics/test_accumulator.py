"""`SweepAccumulator`."""

import pickle

import dask.bag
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastmemo.metrics import SweepAccumulator, confusion_sweep
from tests.metrics.strategies import KERNEL_DTYPES, generators, normal_samples, samples


def assert_same(found, expected):
    for name in ("thresholds", "tp", "fp", "tn", "fn"):
        assert_array_equal(getattr(found, name), getattr(expected, name), strict=True)
    assert (found.score_dtype, found.complete) == (expected.score_dtype, expected.complete)


@pytest.mark.parametrize("thresholds", [None, [0.7, -1, 3], np.linspace(-9, 9, 300)])
@given(samples((*KERNEL_DTYPES, "f2", "u1")), generators, st.booleans())
def test_any_batches_give_one_big_sweep(thresholds, sample, rng, has_weights):
    columns = sample if has_weights else sample[:2]
    cuts = np.sort(rng.integers(len(sample[0]) + 1, size=4))
    workers = [SweepAccumulator(thresholds=thresholds) for _ in range(3)]
    for batch in zip(*(np.split(column, cuts) for column in columns), strict=True):
        workers[rng.integers(3)].update(*batch)
    total = sum(pickle.loads(pickle.dumps(workers)))
    weights = sample[2] if has_weights else None
    expected = confusion_sweep(*sample[:2], thresholds=thresholds, sample_weight=weights)
    assert_same(total.sweep(), expected)


@pytest.mark.parametrize(("decimals", "thresholds"), [(2, None), (9, None), (9, [0, 0.5])])
def test_memory_grows_only_with_what_must_be_kept(decimals, thresholds):
    labels, scores, _ = normal_samples(900_000)
    scores, total = scores.round(decimals), SweepAccumulator(thresholds=thresholds)
    for batch in zip(np.split(labels, 9), np.split(scores, 9), strict=True):
        total.update(*batch)
    assert_same(total.sweep(), confusion_sweep(labels, scores, thresholds=thresholds))
    assert len(pickle.dumps(total)) < (1000 if thresholds else 30_000 if decimals == 2 else 9e6)


def test_as_a_dask_reduction():
    labels, scores, _ = normal_samples(1000)
    names = np.array(["ok", "fraud"])[np.sort(labels)]
    batches = dask.bag.from_sequence(zip(np.split(names, 10), np.split(scores, 10), strict=True))
    parts = batches.starmap(lambda *batch: SweepAccumulator(pos_label="fraud").update(*batch))
    total = parts.sum().compute(scheduler="threads")
    assert_same(total.sweep(), confusion_sweep(names, scores, pos_label="fraud"))


def test_nothing_is_shared_with_the_caller_or_between_sums():
    labels, scores = np.array([False, True]), np.array([1.0, 2.0])
    first = SweepAccumulator().update(labels, scores)
    expected = first.sweep()
    (first + first).update([1], [5.0])
    sum([first]).update([1], [5.0])
    labels[:], scores[:] = True, 0
    assert_same(first.sweep(), expected)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([2], [0.5]), "3 classes"),
        (([1], [np.nan]), "NaN"),
        (([], [0.5]), "empty"),
        (([1], [0.5], [-1]), "negative"),
        (([1], np.float32([0.5])), "round differently"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, message):
    total = SweepAccumulator(thresholds=[0.7]).update([0, 1], [0.1, 0.9])
    before = pickle.dumps(total)
    with pytest.raises(ValueError, match=message):
        total.update(*batch)
    assert pickle.dumps(total) == before


def test_what_cannot_be_answered_is_refused():
    total = SweepAccumulator(thresholds=[0.5]).update([0, 1], [0.1, 0.9], [0, 0])
    with pytest.raises(ValueError, match="no samples"):
        total.sweep()
    with pytest.raises(ValueError, match="only one class"):
        total.update([1], [0.9]).sweep()
    sweep = total.update([0], [0.1]).sweep()
    assert repr(sweep) == "ConfusionSweep(best in-sample pcc=1.0000 at 0.5, 1 threshold)"
    with pytest.raises(AttributeError, match="keeps too little"):
        _ = sweep.roc_auc
    with pytest.raises(ValueError, match="same thresholds"):
        total + SweepAccumulator()
