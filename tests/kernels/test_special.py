import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastmemo._threads import team
from fastmemo.kernels.special.careful import careful_logs
from fastmemo.kernels.special.ranks import rank_rows
from fastmemo.kernels.special.single import long_slice, run_short
from fastmemo.kernels.special.staging import Walk, convert_tile, copy_tile
from fastmemo.kernels.special.tiles import TASKS_PER_CALL, Tiling, run_tasks
from fastmemo.reference import special as reference

LOGSUMEXP, SOFTMAX, LOG_SOFTMAX = range(3)
RNGS = st.integers(0, 2**32).map(np.random.default_rng)
BETAS = st.sampled_from([0.0, 0.25, -0.5, -1.0, 2.0])
LARGEST = {"rows": (2, 1200), "short rows": (10, 100), "columns": (70, 20)}
"""The most slices, and the longest, that each layout is tried on."""


def draw_scores(data, layout, dtype):
    """Sixteenths, so that gaps are exact and a tight tolerance holds. Some are tied."""
    rng, spread = data.draw(RNGS), data.draw(st.sampled_from([2, 50, 400]))
    shape = rng.integers(1, np.add(LARGEST[layout], 1))
    return (rng.integers(-spread, spread, shape) / 16).astype(dtype)


def run(data, layout, function, x, weights, beta):
    """Return the results for the rows of ``x``, laid out as named and cut up at random."""
    (count, length), order = x.shape, "F" if layout == "columns" else "C"
    depth = (
        length if layout == "short rows" else data.draw(st.just(length) | st.integers(1, length))
    )
    pieces = -(-length // depth)
    width = 1 if pieces > 1 and order == "C" else data.draw(st.integers(1, count))
    tiles = -(-count // width) * pieces
    tiling = Tiling(
        *(count, length, width, depth, pieces, tiles, data.draw(st.integers(1, 3))),
        step=count if order == "F" else None,
        is_short=layout == "short rows" or None,
        takes_logs=function != SOFTMAX or None,
    )
    size = count if function == LOGSUMEXP else x.size
    memory, signs = np.full(size + 70, 99, x.dtype), None if weights is None else np.empty(count)
    results = (None, memory[:size]) if function == LOGSUMEXP else (memory[:size], None)
    inputs = [None if a is None else a.ravel(order) for a in (x, weights)]
    summaries = np.empty((tiles, 3 * (width + 63 & -64)), x.dtype) if pieces > 1 else None
    for start in range(0, 2 * tiles, TASKS_PER_CALL):
        run_tasks(team(1.0), start, tiling, None, beta, *inputs, *results, signs, summaries)
    assert (memory[size:] == 99).all()
    found = memory[:size].reshape((count, -1), order=order)
    return found if weights is None else (found[:, 0], signs)


@pytest.mark.parametrize("layout", LARGEST)
@pytest.mark.parametrize(("dtype", "betas"), [("f", st.none()), ("d", BETAS)], ids=["f", "d"])
@settings(max_examples=30)
@given(data=st.data())
def test_tiles(layout, dtype, betas, data):
    x, beta = draw_scores(data, layout, dtype), data.draw(betas)
    expected, eps = reference.by_rows(x, None, beta), np.finfo(dtype).eps
    for function, values, atol in [
        (LOGSUMEXP, expected.logsumexp[:, None], 4 * eps),
        (SOFTMAX, expected.softmax, 0),
        (LOG_SOFTMAX, expected.log_softmax, 1e-45),
    ]:
        found = run(data, layout, function, x, None, beta)
        np.testing.assert_allclose(found, values, rtol=4 * eps, atol=atol)


@pytest.mark.parametrize("layout", LARGEST)
@settings(max_examples=30)
@given(data=st.data())
def test_weighted_tiles(layout, data):
    x = draw_scores(data, layout, "d")
    weights = data.draw(RNGS).choice([0, 0.3, 1.1, -0.71], x.shape)
    weights[:, 0] = 1e-3 * np.pi  # No sum is exactly 0, which `careful_logs` would have to settle.
    logs, signs = run(data, layout, LOGSUMEXP, x, weights, None)
    expected, sizes = reference.by_rows(x, weights), reference.by_rows(x, abs(weights)).logsumexp
    sums = expected.sign * np.exp(expected.logsumexp - sizes)
    np.testing.assert_allclose(signs * np.exp(logs - sizes), sums, atol=1e-14)


@settings(max_examples=30)
@given(st.data(), BETAS)
def test_a_single_slice(data, beta):
    x = draw_scores(data, "rows", "d")[0]
    weights = data.draw(RNGS).random(len(x))
    expected = reference.by_rows(x[None], weights[None], beta)
    found = long_slice(x, weights, beta, True, None)
    np.testing.assert_allclose(found, np.ravel(expected[:2]), atol=1e-14)
    out = np.empty_like(x)
    long_slice(x, None, beta, None, out)
    np.testing.assert_allclose(out, expected.softmax[0], rtol=1e-15)


@settings(max_examples=30)
@given(st.data(), BETAS)
def test_a_short_slice(data, beta):
    x = draw_scores(data, "short rows", "d")[0, :32]
    expected, out, log = reference.by_rows(x[None], None, beta), np.empty_like(x), np.empty(1)
    for takes_logs, values in [(None, expected.softmax), (True, expected.log_softmax)]:
        run_short(x, beta, takes_logs, out, None)
        np.testing.assert_allclose(out, values[0], rtol=1e-15, atol=1e-45)
    run_short(x, beta, True, None, log)
    np.testing.assert_allclose(log, expected.logsumexp, rtol=1e-15, atol=1e-15)


@given(RNGS, st.integers(1, 20), st.integers(0, 20), st.booleans(), st.booleans())
def test_rank_rows(rng, length, top, descending, counts):
    scores = rng.choice([-np.inf, -1, -0.0, 0, 2, 3, np.inf], (3, length))
    values, expected = rng.random(scores.shape), reference.order(scores, descending)[:, :top]
    order, ranked = np.empty(expected.shape, np.intp), np.empty(expected.shape)
    rest = length, descending, counts, values.ravel(), order.ravel(), ranked.ravel()
    assert rank_rows(scores.ravel(), *rest)
    np.testing.assert_array_equal(order, expected)
    np.testing.assert_array_equal(ranked, np.take_along_axis(values, expected, 1))
    scores[-1, -1] = np.nan
    assert not rank_rows(scores.ravel(), *rest)


@settings(max_examples=300)
@given(RNGS, st.booleans())
def test_tiles_are_copied_out_and_back(rng, as_columns):
    shape = rng.choice([1, 2, 3, 4, 9, 21], 4)
    memory = np.arange(shape.prod() * 2.0)
    steps = rng.choice([1, 1, 1, -1], 4)
    view = memory[:: rng.choice([1, 2])][: shape.prod()].reshape(shape)
    view = view[tuple(slice(None, None, step) for step in steps)].transpose(rng.permutation(4))
    axes = np.column_stack([view.shape, np.array(view.strides) // 8])[::-1].copy()
    walk, matrix = Walk(int(view.flat[0]), axes[2:], axes[:2]), view.reshape(-1, axes[:2, 0].prod())
    corner = rng.integers(0, matrix.shape) * rng.integers(0, 2)
    expected = reference.tile(view, 2, *corner)
    tile = np.empty(expected.shape, order="F" if as_columns else "C")
    steps = (1, len(tile)) if as_columns else (tile.shape[1], 1)
    place = walk, (*corner, *tile.shape, *steps)
    copy_tile(memory, tile.ravel("K"), *place, True)
    np.testing.assert_array_equal(tile, expected)
    singles = np.empty_like(tile, np.float32)
    convert_tile(memory, singles.ravel("K"), *place, True)
    np.testing.assert_array_equal(singles, expected)
    returned = np.zeros_like(memory)
    copy_tile(tile.ravel("K"), returned, *place, False)
    np.testing.assert_array_equal(returned, memory * np.isin(memory, expected))


@given(RNGS, st.integers(1, 9), BETAS)
def test_careful_logs(rng, length, beta):
    a = np.sort(rng.choice([-700.0, -1.5, 0, 2, 900], (4, length)))
    b = rng.choice([0, 1e-300, 1, -np.pi, 1e300], a.shape)
    expected, found = reference.by_rows(a, b, beta)[:2], np.empty((2, 4))
    careful_logs(a, b, beta, found[0], found[1])
    np.testing.assert_allclose(found, expected, atol=1e-12)
