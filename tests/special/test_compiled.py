"""The functions inside a user's own compiled code."""

import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo import special
from fastmemo.special import log_softmax, logsumexp, softmax


@numba.njit
def all_three(x, beta):
    return logsumexp(x, beta=beta), softmax(x, -1, beta=beta), special.log_softmax(x, beta=beta)


@numba.njit
def into(x, out):
    return softmax(x, out=out)


@pytest.mark.parametrize("x", [np.float32([50, 3, 1, -np.inf]), np.arange(600)[::-2]])
def test_results_are_those_of_python(x):
    for scores, beta in [(x, 1.0), (x[:3], -0.3), (x[:0], 1.0)]:
        found, expected = all_three(scores, beta), all_three.py_func(scores, beta)
        assert found[0] == expected[0]
        assert_array_equal(found[1:], expected[1:], strict=True)
    with pytest.raises(ValueError, match="beta must be finite"):
        all_three(x, np.nan)


def test_out():
    x = np.linspace(0, 1, 41)
    expected = softmax(x[:-1])
    assert_array_equal(into(x[:-1], np.empty(80)[::2]), expected)
    assert_array_equal(into(x[:-1], x[1:]), expected)
    for first, second in [(slice(-1), slice(1, None)), (slice(1, None), slice(-1))]:
        long = np.linspace(0, 9, 301)
        expected = softmax(long[first])
        assert_array_equal(into(long[first], long[second]), expected)
    expected = softmax(x)
    into(x, x)
    assert_array_equal(x, expected)
    with pytest.raises(ValueError, match="as long as"):
        into(x, x[1:])


def test_weights():
    @numba.njit
    def weighted(a, b):
        return logsumexp(a, b=b), *logsumexp(a, b=b, return_sign=True)

    for a, b in [([1, 2], [1, -1]), ([1000, 5, 1000], [1, 2, -1]), ([], [])]:
        a, b = np.array(a, float), np.array(b, float)
        assert_allclose(weighted(a, b), weighted.py_func(a, b), rtol=1e-15)
    with pytest.raises(ValueError, match="as long as"):
        weighted(np.ones(2), np.ones(3))


def test_a_callers_fastmath_does_not_reach_the_functions():
    @numba.njit(fastmath=True)
    def hasty(a, b):
        return logsumexp(a, b=b), *logsumexp(a, return_sign=True), softmax(a)[0]

    assert_allclose(hasty(np.float32([1, 2]), np.float32([1e-13] * 2))[0], -27.620344, rtol=2e-7)
    assert np.isnan(hasty(np.float32([1, np.nan]), np.float32([1, 1]))).all()
    assert_array_equal(hasty(np.float32([np.inf, 1]), np.float32([1, 1])), [np.inf, np.inf, 1, 1])


def test_an_error_can_be_caught():
    @numba.njit
    def is_accepted(x, axis):
        try:
            logsumexp(x, axis)
        except Exception:
            return False
        return True

    assert [is_accepted(np.ones(2), axis) for axis in (0, 1)] == [True, False]


def test_a_users_prange_stays_parallel():
    """Numba warns of a loop that it leaves serial. Its threads must not meet the other tests."""
    script = """
import numba, numpy as np, warnings
from fastmemo.special import logsumexp, softmax
warnings.simplefilter("error", numba.NumbaPerformanceWarning)
@numba.njit(parallel=True)
def tempered(x, betas, out, logs):
    for i in numba.prange(len(betas)):
        logs[i] = logsumexp(softmax(x, beta=betas[i], out=out[i]))
x, betas, out, logs = np.arange(5.0), np.linspace(-1, 1, 99), np.empty((99, 5)), np.empty(99)
tempered(x, betas, out, logs)
np.testing.assert_allclose(out, softmax(np.outer(betas, x), 1))
np.testing.assert_allclose(logs, logsumexp(out, 1))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_matrix_is_refused():
    with pytest.raises(TypingError, match="x must be a 1-D real array"):
        numba.njit(lambda x: log_softmax(x))(np.ones((2, 2)))
