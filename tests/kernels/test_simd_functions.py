import mpmath
import numpy as np
import pytest

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.logarithm import log_of_sum

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@kernel
def apply_exp(x):
    for i in range(0, len(x), 8):
        simd.store(x, i, exp(simd.load(x, i, 8)))
    return x


@kernel
def apply_log1p(x):
    for i in range(0, len(x), 8):
        simd.store(x, i, log_of_sum(simd.splat(x.dtype.type(1), 8), simd.load(x, i, 8)))
    return x


def worst_ulps(apply, exact, x):
    with mpmath.workdps(40):
        pairs = zip(apply(x.copy()).tolist(), map(exact, x.tolist()), strict=True)
        return max(abs(got - want) / float(np.spacing(x.dtype.type(want))) for got, want in pairs)


def test_exp_is_accurate_down_to_the_last_subnormal(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    ranges = [
        (-1, 0),
        (np.log(info.tiny), 64),
        (np.log(info.smallest_subnormal), np.log(info.tiny)),
    ]
    x = np.concatenate([rng.uniform(low, high, 2000) for low, high in ranges]).astype(dtype)
    assert worst_ulps(apply_exp, mpmath.exp, x) < 1.3


def test_exp_of_special_values(dtype):
    info = np.finfo(dtype)
    x = [0, -0.0, -info.tiny, np.log(info.smallest_subnormal), -800, info.min, -np.inf, np.nan]
    expected = [1, 1, 1, info.smallest_subnormal, 0, 0, 0, np.nan]
    np.testing.assert_array_equal(apply_exp(np.array(x, dtype)), expected)


def test_log1p_is_accurate_at_every_scale(dtype):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(0, 4, 4000), 2 ** rng.uniform(-140, 100, 2000)]).astype(dtype)
    assert worst_ulps(apply_log1p, mpmath.log1p, x) < 1.5


def test_log1p_of_special_values(dtype):
    least = np.finfo(dtype).smallest_subnormal
    x = np.array([0, least, 1, np.nan] * 2, dtype)
    np.testing.assert_array_equal(apply_log1p(x), [0, least, dtype(np.log(2)), np.nan] * 2)
