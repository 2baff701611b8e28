import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo.special import log_softmax, rank_scores, softmax

KINDS = {
    "distinct": lambda rng, shape: rng.normal(size=shape),
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "tied": lambda rng, shape: rng.integers(-3, 3, shape, np.int8),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape)),
    "neighbours": lambda rng, shape: np.where(
        rng.random(shape) < 0.01, -np.inf, 1 + rng.integers(0, 999, shape) * 2.0**-52
    ),
}


def test_the_example_of_the_post():
    scores = np.float32([1.4, 1.5, 1.6, 170])
    assert_array_equal(softmax(scores), [0, 0, 0, 1])
    ranking = rank_scores(scores)
    assert_array_equal(ranking.order, [3, 2, 1, 0])
    assert_allclose(ranking.log_prob, np.float32([0, -168.4, -168.5, -168.6]), strict=True)


@pytest.mark.parametrize("scores", [[1e-20, 2e-20, 1e6], [2**62, 2**62 + 1, 2**63 - 1]])
def test_distinct_scores_are_never_tied(scores):
    assert len(set(log_softmax(scores))) == 2
    assert_array_equal(rank_scores(scores).order, [2, 1, 0])


def test_equal_scores_keep_their_order():
    assert_array_equal(rank_scores([7, 7, 1, 7, 7], top=4).order, [0, 1, 3, 4])
    assert_array_equal(rank_scores([-0.0, 0.0, -0.0]).order, [0, 1, 2])
    assert_array_equal(rank_scores([7, 1, 7, 1], beta=-1).order, [1, 3, 0, 2])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "shape", [(1, 530_001), (300, 301), (10_001, 7), (3, 90), (2, 900)], ids=str
)
def test_order_is_that_of_a_stable_sort(kind, shape):
    scores = KINDS[kind](np.random.default_rng(0), shape)
    expected = np.argsort(-scores, stable=True)
    for top in (None, 0, 1, 3, shape[1] // 3, shape[1] - 1, shape[1] + 1):
        order, log_prob = rank_scores(scores, top=top)
        assert np.array_equal(order, expected[:, :top])
        assert_allclose(log_prob, np.take_along_axis(log_softmax(scores, 1), order, 1), rtol=1e-6)


@pytest.mark.parametrize(("dtype", "large"), [("?", 1), ("u4", 2**32 - 1), ("u8", 2**64 - 1)])
@pytest.mark.parametrize(("length", "top"), [(9, None), (900, None), (9000, 5)])
def test_unsigned_scores(dtype, large, length, top):
    scores = np.zeros(length, dtype)
    scores[[3, 7]] = large
    assert_array_equal(rank_scores(scores, top=top).order[:5], [3, 7, 0, 1, 2])


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_any_axis(axis):
    scores = np.random.default_rng(0).normal(size=(4, 5, 6))
    assert_array_equal(rank_scores(scores, axis=axis).order, np.argsort(-scores, axis))


def test_results_are_the_same_bits_on_any_threads(set_threads):
    scores, results = np.random.default_rng(0).normal(size=(3, 70_001)), []
    for threads in (1, 5):
        set_threads(threads)
        results.append(tuple(rank_scores(scores)))
    assert_array_equal(*results)


def test_to_frame():
    assert rank_scores([0, 0, -np.inf], top=1).to_frame().to_dict("index") == {
        0: {"order": 0, "log_prob": pytest.approx(np.log(0.5))}
    }
    frame = rank_scores([[1, 5, 3], [2, 4, 6]], axis=0).to_frame()
    assert frame["order"].unstack().to_numpy().tolist() == [[1, 0, 1], [0, 1, 0]]


def test_empty_scores_and_pickling():
    assert rank_scores([]).order.shape == (0,)
    assert rank_scores(np.empty((0, 5)), top=2).log_prob.shape == (0, 2)
    assert_array_equal(pickle.loads(pickle.dumps(rank_scores([1, 2]))).order, [1, 0])


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, r"scores\[1, 1\] is NaN"),
        ([*range(999), np.nan], {}, r"scores\[999\] is NaN"),
        ([*range(999), np.nan], {"top": 5}, r"scores\[999\] is NaN"),
        ([1, None], {"top": 0}, r"scores\[1\] is NaN or missing"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "masked"),
        (3, {}, "single number"),
        ([1], {"top": -1}, "top must be at least 0"),
        (np.broadcast_to(0.0, 2**33), {}, "the limit is"),
    ],
)
def test_bad_input_is_named(scores, options, message):
    with pytest.raises(ValueError, match=message):
        rank_scores(scores, **options)
