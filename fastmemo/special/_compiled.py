"""What `logsumexp`, `softmax` and `log_softmax` mean inside a user's own compiled code."""

# mypy: disable-error-code="no-untyped-def"
# Numba matches the signatures here against each other, and annotations would have to match too.

import numpy as np
from numba import types
from numba.core.errors import TypingError

from fastmemo._jit import compiled_form, kernel
from fastmemo.kernels.special.careful import careful_logs
from fastmemo.kernels.special.terms import split_beta
from fastmemo.kernels.special.tiles import Tiling, do_task
from fastmemo.special._logsumexp import logsumexp
from fastmemo.special._softmax import log_softmax, softmax

_REAL = (types.Float, types.Integer, types.Boolean)


def _is_none(kind):
    return kind is None or isinstance(kind, (types.NoneType, types.Omitted))


def _result_type(**arrays):
    """Check the types of the arrays that were given, and return the result's."""
    given = {name: kind for name, kind in arrays.items() if not _is_none(kind)}
    for name, kind in given.items():
        if not (isinstance(kind, types.Array) and kind.ndim == 1 and isinstance(kind.dtype, _REAL)):
            raise TypingError(f"in compiled code, {name} must be a 1-D real array, not {kind}")
    common = np.result_type(*(str(kind.dtype) for kind in given.values()))
    return np.float32 if common == np.float32 else np.float64


def _constant_flag(kind, name):
    value = getattr(kind, "literal_value", getattr(kind, "value", kind))
    if not isinstance(value, bool):
        raise TypingError(f"in compiled code, {name} must be written as True or False")
    return value


def _packed(array, dtype):
    """The array itself if the kernels can take it, and else a copy that they can."""


@compiled_form(_packed)
def _packed_by_type(array, dtype):
    if array.layout == "C" and array.dtype == dtype.dtype:
        return lambda array, dtype: array
    return lambda array, dtype: array.astype(dtype)


@kernel(inline=True)
def _check(axis, beta, dtype):
    if axis is not None and axis != 0 and axis != -1:
        raise ValueError("axis must be None, 0 or -1 for a 1-D array")
    if not abs(beta) <= np.finfo(dtype).max:
        raise ValueError("beta must be finite, and fit in the dtype of the result")
    return float(beta)


@kernel(inline=True)
def _run(x, weights, beta, takes_logs, out, logs, signs):
    """Work on ``x`` as one row, in one tile."""
    tiling = Tiling(1, len(x), 1, len(x), 1, 1, 1, None, None, takes_logs)
    do_task(0, 0, True, tiling, None, x, weights, split_beta(beta, x), out, logs, signs, None)


def _define_normalising(function, takes_logs):
    @compiled_form(function)
    def by_type(x, axis=None, beta=1.0, out=None):
        dtype = _result_type(x=x)
        if not _is_none(out) and not (
            _result_type(out=out) is dtype and isinstance(out.dtype, types.Float) and out.mutable
        ):
            raise TypingError(f"out must be a writable array of {dtype.__name__}, not {out}")

        def allocating(x, axis=None, beta=1.0, out=None):
            result = np.empty(len(x), dtype)
            _run(_packed(x, dtype), None, _check(axis, beta, dtype), takes_logs, result, None, None)
            return result

        def in_place(x, axis=None, beta=1.0, out=None):
            if len(out) != len(x):
                raise ValueError("out must be as long as x")
            scores, result = _packed(x, dtype), _packed(out, dtype)
            factor = _check(axis, beta, dtype)
            start, other = np.intp(scores.ctypes.data), np.intp(result.ctypes.data)
            if 0 < abs(start - other) < result.nbytes:
                _run(scores.copy(), None, factor, takes_logs, result, None, None)
            else:
                _run(scores, None, factor, takes_logs, result, None, None)
            if other != np.intp(out.ctypes.data):
                for i in range(len(out)):
                    out[i] = result[i]
            return out

        chosen = allocating if _is_none(out) else in_place
        # Machine code is linked by this name, and a user's cache may hold both functions.
        chosen.__qualname__ = f"{function.__name__}.{chosen.__name__}"
        return chosen


_define_normalising(softmax, None)
_define_normalising(log_softmax, True)


@compiled_form(logsumexp, prefer_literal=True)
def _logsumexp_by_type(a, axis=None, b=None, keepdims=False, return_sign=False, beta=1.0):
    dtype = _result_type(a=a, b=b)
    if _constant_flag(keepdims, "keepdims"):
        raise TypingError(
            "in compiled code, logsumexp returns a scalar, and keepdims must be False"
        )
    compute = _plain_sum if _is_none(b) else _weighted_sum

    def signed(a, axis=None, b=None, keepdims=False, return_sign=False, beta=1.0):
        return compute(_packed(a, dtype), b, _check(axis, beta, dtype))

    def unsigned(a, axis=None, b=None, keepdims=False, return_sign=False, beta=1.0):
        log, sign = compute(_packed(a, dtype), b, _check(axis, beta, dtype))
        return dtype(np.nan) if sign < 0 else log

    return signed if _constant_flag(return_sign, "return_sign") else unsigned


@kernel(inline=True)
def _plain_sum(a, b, beta):
    log = np.empty(1, a.dtype)
    _run(a, None, beta, True, None, log, None)
    return log[0], log[0] if np.isnan(log[0]) else a.dtype.type(log[0] > -np.inf)


@kernel(inline=True)
def _weighted_sum(a, b, beta):
    if len(b) != len(a):
        raise ValueError("b must be as long as a")
    log, sign = np.empty(1, a.dtype), np.empty(1, a.dtype)
    _run(a, _packed(b, a.dtype), beta, True, None, log, sign)
    if not np.isfinite(log[0]):
        exponents, weights = np.empty((1, len(a))), np.empty((1, len(a)))
        for i, position in enumerate(np.argsort(a)):
            exponents[0, i], weights[0, i] = a[position], b[position]
        careful_logs(exponents, weights, beta, log, sign)
    return log[0], sign[0]
