"""What `logsumexp`, `softmax` and `log_softmax` mean inside a user's own compiled code."""

# mypy: disable-error-code="no-untyped-def"
# Numba matches the signatures here against each other, and annotations would have to match too.

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload, register_jitable

from fastmemo.kernels.special import LOG_SOFTMAX, LOGSUMEXP, SOFTMAX, SUMMARISE
from fastmemo.kernels.special.careful import careful_logs
from fastmemo.kernels.special.rows import sweep_rows
from fastmemo.kernels.special.summaries import signed_logs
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


@overload(_packed)
def _packed_by_type(array, dtype):
    if array.layout == "C" and array.dtype == dtype.dtype:
        return lambda array, dtype: array
    return lambda array, dtype: array.astype(dtype)


@register_jitable
def _check(axis, beta, dtype):
    if axis is not None and axis != 0 and axis != -1:
        raise ValueError("axis must be None, 0 or -1 for a 1-D array")
    if not abs(beta) <= np.finfo(dtype).max:
        raise ValueError("beta must be finite, and fit in the dtype of the result")
    return float(beta)


def _define_normalising(function, steps):
    @overload(function)
    def by_type(x, axis=None, beta=1.0, out=None):
        dtype = _result_type(x=x)
        if not _is_none(out) and not (
            _result_type(out=out) is dtype and isinstance(out.dtype, types.Float) and out.mutable
        ):
            raise TypingError(f"out must be a writable array of {dtype.__name__}, not {out}")

        def allocating(x, axis=None, beta=1.0, out=None):
            result = np.empty(len(x), dtype)
            _normalise(_packed(x, dtype), _check(axis, beta, dtype), steps, result)
            return result

        def in_place(x, axis=None, beta=1.0, out=None):
            if len(out) != len(x):
                raise ValueError("out must be as long as x")
            scores, result = _packed(x, dtype), _packed(out, dtype)
            start, other = np.intp(scores.ctypes.data), np.intp(result.ctypes.data)
            if 0 < abs(start - other) < result.nbytes:
                _normalise(scores.copy(), _check(axis, beta, dtype), steps, result)
            else:
                _normalise(scores, _check(axis, beta, dtype), steps, result)
            if other != np.intp(out.ctypes.data):
                for i in range(len(out)):
                    out[i] = result[i]
            return out

        chosen = allocating if _is_none(out) else in_place
        # Machine code is linked by this name, and a user's cache may hold both functions.
        chosen.__qualname__ = f"{function.__name__}.{chosen.__name__}"
        return chosen


@register_jitable
def _normalise(x, beta, steps, out):
    if len(x):
        sweep_rows(x, None, beta, steps, out, out[:0].reshape(0, 3), len(x))


_define_normalising(softmax, SOFTMAX)
_define_normalising(log_softmax, LOG_SOFTMAX)


@overload(logsumexp, prefer_literal=True)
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


@register_jitable
def _plain_sum(a, b, beta):
    log = np.full(1, -np.inf, a.dtype)
    _normalise(a, beta, LOGSUMEXP, log)
    return log[0], log[0] if np.isnan(log[0]) else a.dtype.type(log[0] > -np.inf)


@register_jitable
def _weighted_sum(a, b, beta):
    if len(b) != len(a):
        raise ValueError("b must be as long as a")
    summary, log, sign = np.zeros((1, 3), a.dtype), np.empty(1, a.dtype), np.empty(1, a.dtype)
    if len(a):
        sweep_rows(a, _packed(b, a.dtype), beta, SUMMARISE, log, summary, len(a))
    signed_logs(summary, beta, log, sign)
    if not np.isfinite(log[0]):
        order = np.argsort(a)
        exponents, weights = np.empty((1, len(a))), np.empty((1, len(a)))
        for i, position in enumerate(order):
            exponents[0, i], weights[0, i] = a[position], b[position]
        careful_logs(exponents, weights, beta, log, sign)
    return log[0], sign[0]
