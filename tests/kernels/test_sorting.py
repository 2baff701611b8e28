import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastmemo._arrays import read_only
from fastmemo._threads.sorting import sort_stably
from fastmemo.kernels.sorting import selection
from fastmemo.reference import sorting as reference

SHAPES = st.tuples(st.integers(1, 3), st.integers(1, 20))
SCORES = st.sampled_from(["f4", "f8", "i8", "u8"]).flatmap(
    lambda dtype: arrays(dtype, SHAPES, elements={"allow_nan": False}).map(read_only)
)


def check_sort(scores, descending):
    order, ranked = sort_stably(read_only(scores), descending=descending)
    assert order.tolist() == reference.stable_order(scores.tolist(), descending)
    assert ranked.tolist() == reference.take_rows(scores.tolist(), order.tolist())


@given(SCORES, st.booleans())
def test_the_stable_sort(scores, descending):
    check_sort(scores, descending)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("shape", [(3, 30), (3, 700), (1, 300_000)])
def test_scores_that_differ_only_in_bits_that_the_words_lose(shape, descending):
    rng = np.random.default_rng(0)
    scores = rng.integers(1, 4, shape) + rng.integers(60, size=shape) * 2.0**-51
    scores[:, :2] = np.inf, -np.inf
    check_sort(scores, descending)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("row", [[1, 2, 3, 4], [1, 2, 2, 4], [7, 7, 7, 7]])
def test_scores_that_come_sorted(row, descending):
    check_sort(np.array([row]), descending)


@given(SCORES, st.booleans(), st.data())
def test_selection(scores, descending, data):
    top = data.draw(st.integers(1, scores.shape[1]))
    expected = reference.best_positions(scores.tolist(), descending, top)
    positions = np.empty((len(scores), top), np.intp)
    selection.select_few(scores, descending, np.empty(positions.shape, np.uint64), positions)
    assert positions.tolist() == expected

    keys = np.empty(scores.shape, np.uint64)
    selection.sort_keys(scores, descending, keys)
    best, taken = np.partition(keys, top - 1)[:, :top].copy(), np.empty(positions.shape, np.uint64)
    selection.select_by_cutoff(keys, best, positions)
    selection.take_rows(keys, positions, taken)
    assert positions.tolist() == list(map(sorted, expected))
    assert best.tolist() == taken.tolist() == reference.take_rows(keys.tolist(), positions.tolist())
