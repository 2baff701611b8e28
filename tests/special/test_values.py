"""Inputs that trip other libraries, special values, and accuracy."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo.special import log_softmax, logsumexp, softmax
from tools.special_accuracy import FAMILIES, worst_errors

BOTH_DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])
LN2 = np.log(2)


def test_a_dominant_entry_leaves_the_others_their_say():
    assert_allclose(log_softmax([50, 3, 1])[0], -4.3982861950235335e-21, rtol=4e-16)
    assert_allclose(logsumexp([0, -45, -46]), 3.9155803163047749e-20, rtol=4e-16)
    assert_allclose(logsumexp([0, -45, -46], b=[1, 1, 1]), 3.9155803163047749e-20, rtol=4e-16)


def test_small_terms_add_up_in_float32():
    x = np.full((100_001, 2), -17, np.float32)
    x[0] = 0
    assert_allclose(softmax(x, axis=0)[0], 0.99587713, rtol=2e-7)


def test_small_integers_do_not_wrap():
    found = softmax(np.array([1, 2, 3], np.uint8))
    assert found.dtype == np.float64
    assert_allclose(found, [0.0900305732, 0.2447284711, 0.6652409558], rtol=1e-9)


@pytest.mark.parametrize("beta", [1, -1])
def test_large_integers_keep_their_gaps(beta):
    x = beta * np.array([2**62, 2**62 + 1, -(2**63) + 1])
    assert_allclose(softmax(x, beta=beta), [*softmax([0, 1]), 0])
    among_small = np.zeros((40_000, 3), int)
    among_small[-2] = x
    assert_allclose(softmax(among_small, 1, beta=beta)[-2], [*softmax([0, 1]), 0])
    assert_allclose(softmax(among_small, beta=beta)[-2], [*softmax([0, 1]), 0])


@BOTH_DTYPES
@pytest.mark.parametrize(
    ("length", "copies", "axis"),
    [(3, 1, 1), (3, 9, 1), (3, 9, 0), (301, 1, 0), (301, 9, 0), (301, 1, 1), (600_001, 1, 1)],
)
def test_special_values_stay_in_their_slice(dtype, length, copies, axis):
    table = [  # scores, logsumexp, softmax
        ([2, inf, -7], inf, [0, 1, 0]),
        ([inf, 1, inf], inf, [nan] * 3),
        ([-inf, -inf, -inf], -inf, [nan] * 3),
        ([1, 2, nan], nan, [nan] * 3),
        ([-nan, inf, 0], nan, [nan] * 3),
        ([nan, -inf, -inf], nan, [nan] * 3),
        ([0, -inf, 0], LN2, [0.5, 0, 0.5]),
    ] * copies
    scores, logs, probabilities = map(np.array, zip(*table, strict=True))
    places = [0, length // 2, length - 1]
    x = np.full((len(table), length), -inf, dtype)
    x[:, places] = scores
    x = x if axis else x.T.copy()
    assert_allclose(logsumexp(x, axis), logs, rtol=1e-7)
    assert_array_equal(np.moveaxis(softmax(x, axis), axis, 1)[:, places], probabilities)
    with np.errstate(divide="ignore"):
        found = np.moveaxis(log_softmax(x, axis), axis, 1)[:, places]
        assert_allclose(found, np.log(probabilities), rtol=1e-7)
    signs = logsumexp(x, axis, return_sign=True)[1]
    assert_array_equal(signs, [1, 1, 0, nan, nan, nan, 1] * copies)


def test_empty_axes():
    x = np.empty((2, 0))
    assert_array_equal(logsumexp(x, -1, return_sign=True), [[-inf, -inf], [0, 0]])
    assert logsumexp(x, (0, 1)) == logsumexp([]) == -inf
    assert logsumexp(x, 0, keepdims=True).shape == (1, 0)
    assert softmax(x, -1).shape == log_softmax(x, 0).shape == (2, 0)


@pytest.mark.parametrize(("dtype", "gap"), [(np.float32, 100), (np.float64, 740)])
def test_subnormal_probabilities_are_kept(dtype, gap):
    x, expected = np.array([0, -gap], dtype), dtype(np.exp(-gap))
    assert 0 < expected < np.finfo(dtype).tiny
    assert softmax(x)[1] == logsumexp(x) == -log_softmax(x)[0] == expected


@pytest.mark.parametrize(
    ("a", "b", "log", "sign"),
    [
        ([900, 1, 2], [0, 1, 1], 2.3132616875182228, 1),
        ([inf, nan, 1, 2], [0, 0, 1, 1], 2.3132616875182228, 1),
        ([1, 2, 2.5], [5, 2, -1], 2.7842101423974216, 1),
        ([1, 2], [1, -1], 1.5413248546129181, -1),
        ([1, 2], [0, 0], -inf, 0),
        ([-inf, -inf], [1, -3], -inf, 0),
        ([3, 3], [1, -1], -inf, 0),
        ([1000, 999, 1000], [1, 1, -1], 999, 1),
        ([1000, 0, 1000], [1, -1, -1], 0, -1),
        ([0, -800], [1e-300, 1e300], 300 * np.log(10) - 800, 1),
        ([0, 0], [1e300, 1e300], np.log(1e300) + LN2, 1),
        ([0, 0], [5e-324, 5e-324], -1073 * LN2, 1),
        ([inf, 1000], [-1, 1], inf, -1),
        ([inf, inf], [1, -1], nan, nan),
        ([1, 2], [inf, -1], inf, 1),
        ([1, 2], [nan, 1], nan, nan),
        ([inf, nan], [1, 1], nan, nan),
        ([nan, -inf], [1, 1], nan, nan),
    ],
)
def test_weights(a, b, log, sign):
    assert_allclose(logsumexp(a, b=b, return_sign=True), (log, sign), rtol=2e-15)
    among_others = logsumexp([np.zeros(len(a)), a], 1, [np.ones(len(a)), b])
    assert_allclose(among_others, [np.log(len(a)), nan if sign < 0 else log], rtol=2e-15)


@pytest.mark.parametrize("beta", [1, -1, 0])
def test_masked_entries_take_no_part(beta):
    x = np.ma.array([1, 50, 2], mask=[False, True, False])
    assert logsumexp(x) == pytest.approx(2.3132616875182228, rel=1e-15)
    assert logsumexp(x, beta=beta) == pytest.approx(logsumexp([beta, 2 * beta]))
    assert logsumexp(x, b=2) == logsumexp(x.data, b=np.ma.array([2] * 3, mask=x.mask))
    assert logsumexp(x, b=2) == pytest.approx(2.3132616875182228 + LN2)
    for function in (softmax, log_softmax):
        found = function(x, beta=beta)
        assert_array_equal(found.mask, x.mask)
        assert_allclose(found.compressed(), function([beta, 2 * beta]))


def test_masks_count_at_any_depth():
    m = np.ma.array([1, 2, 99], mask=[False, False, True])
    assert logsumexp([[m]]) == pytest.approx(2.3132616875182228, rel=1e-15)
    assert logsumexp([1, 2, 99], b=[[np.ma.ones(3) * (m > 0)]]) == pytest.approx(logsumexp(m))
    assert softmax(([m],)).tolist() == [[[*softmax([1, 2]), None]]]


def test_beta_zero_is_the_limit_from_above():
    assert_array_equal(softmax([1e308, -inf, -1e308], beta=0), [0.5, 0, 0.5])
    assert logsumexp([1e308, -inf], beta=0) == 0


def test_beta_does_not_overflow_what_fits():
    assert_array_equal(softmax([1e308, 1.7e308], beta=10), [0, 1])
    assert_allclose(log_softmax([-1.5e308, 1.5e308], beta=1e-308), log_softmax([0, 3]))
    assert_allclose(softmax(np.float32([0, 1e38]), beta=-1e-39), softmax([0, -0.1]), rtol=1e-6)


@BOTH_DTYPES
@pytest.mark.parametrize("family", FAMILIES)
def test_worst_error_is_within_4_ulps_of_scipy(family, dtype):
    ours, theirs = worst_errors(family, dtype, [(64, 3), (20, 40), (2, 3001), (1, 1_100_000)]).T
    assert (ours <= theirs + 4).all()
    assert ours[0] <= 4
