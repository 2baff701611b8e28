import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmemo._arrays import read_only
from fastmemo.kernels.special import LOG_SOFTMAX, LOGSUMEXP, SOFTMAX, SUMMARISE
from fastmemo.kernels.special.careful import careful_logs
from fastmemo.kernels.special.columns import sweep_columns
from fastmemo.kernels.special.rows import sweep_rows
from fastmemo.kernels.special.short_rows import sweep_short_rows
from fastmemo.kernels.special.summaries import merge_summaries, signed_logs
from fastmemo.kernels.special.transpose import transpose_each
from fastmemo.reference import special as reference

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
BETAS = st.sampled_from([0.0, 0.25, -0.5, -1.0, 2.0])
SWEEPS = {
    "rows": (sweep_rows, reference.sweep_rows, 3, 150),
    "short rows": (sweep_short_rows, reference.sweep_short_rows, 20, 11),
    "columns": (sweep_columns, reference.sweep_columns, 36, 11),
}


def draw_scores(data, layout, dtype):
    """Sixteenths, so that gaps are exact and a tight tolerance holds. Some are tied."""
    shape = [data.draw(st.integers(1, most)) for most in SWEEPS[layout][2:]]
    spread = data.draw(st.sampled_from([2, 50, 400]))
    return (data.draw(RNGS).integers(-spread, spread, shape) / 16).astype(dtype)


def run(layout, x, weights, beta, steps):
    by_columns = layout == "columns"
    count = x.shape[by_columns]
    size = {LOGSUMEXP: count, SUMMARISE: 0}.get(steps, x.size)
    out, summary = np.full(size + 9, 99, x.dtype), np.empty((count, 3), x.dtype)
    geometry = (*x.shape, 0, count) if by_columns else (x.shape[1],)
    flat_weights = None if weights is None else read_only(weights.ravel())
    sweep = SWEEPS[layout][0]
    sweep(read_only(x.ravel()), flat_weights, beta, steps, out[:size], summary, *geometry)
    assert (out[size:] == 99).all()
    return summary if steps == SUMMARISE else out[:size]


@pytest.mark.parametrize("layout", SWEEPS)
@pytest.mark.parametrize(
    ("dtype", "betas"), [("f", st.none()), ("d", st.none()), ("d", BETAS)], ids=["f", "d", "beta"]
)
@given(data=st.data())
def test_sweeps(layout, dtype, betas, data):
    x, beta = draw_scores(data, layout, dtype), data.draw(betas)
    expected = SWEEPS[layout][1](x, None, beta)
    eps = np.finfo(dtype).eps
    for steps, values, atol in [
        (LOGSUMEXP, expected.logsumexp, 4 * eps),
        (SOFTMAX, expected.softmax, 0),
        (LOG_SOFTMAX, expected.log_softmax, 1e-45),
    ]:
        found = run(layout, x, None, beta, steps)
        np.testing.assert_allclose(found, values.ravel(), rtol=4 * eps, atol=atol)


@pytest.mark.parametrize("layout", SWEEPS)
@given(data=st.data())
def test_weighted_sweeps(layout, data):
    x = draw_scores(data, layout, "d")
    weights = data.draw(RNGS).choice([0, 0.3, 1.1, -0.71], x.shape)
    expected = SWEEPS[layout][1](x, weights)
    peak, whole, fraction = run(layout, x, weights, None, SUMMARISE).T
    sums = expected.sign * np.exp(expected.logsumexp - np.where(np.isinf(peak), 0, peak))
    np.testing.assert_allclose(whole + fraction, sums, rtol=1e-13, atol=1e-13)


@given(RNGS, st.integers(1, 9), st.integers(1, 9), st.sampled_from([1.0, -3.0]))
def test_merge_summaries(rng, count, slices, beta):
    pieces = rng.integers(1, 5, (count, slices, 3)) * [1, 1, 0.3]
    expected = reference.merge_summaries(pieces, beta)
    merge_summaries(pieces, beta)
    np.testing.assert_allclose(pieces, np.broadcast_to(expected, pieces.shape), rtol=1e-13)


@given(RNGS, st.integers(1, 20), st.sampled_from([1.0, -3.0]))
def test_signed_logs(rng, slices, beta):
    summary = rng.normal(0, 5, (slices, 3))
    found = np.empty((2, slices))
    signed_logs(summary, beta, found[0], found[1])
    np.testing.assert_allclose(found, reference.signed_logs(summary, beta), atol=1e-12)


@given(RNGS, st.integers(1, 9), BETAS)
def test_careful_logs(rng, length, beta):
    a = np.sort(rng.choice([-700.0, -1.5, 0, 2, 900], (4, length)))
    b = rng.choice([0, 1e-300, 1, -np.pi, 1.7e308], a.shape)
    expected, found = reference.careful_logs(a, b, beta), np.empty((2, 4))
    careful_logs(a, b, beta, found[0], found[1])
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("dtype", "fd")
@given(st.tuples(st.integers(1, 3), st.integers(1, 13), st.integers(1, 13)))
def test_transpose_each(dtype, shape):
    source = np.arange(np.prod(shape), dtype=dtype)
    target = np.empty_like(source)
    transpose_each(read_only(source), *shape[1:], target)
    np.testing.assert_array_equal(target, reference.transpose_each(source.reshape(shape)).ravel())
