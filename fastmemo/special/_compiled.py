"""What `logsumexp`, `softmax` and `log_softmax` mean inside a user's own compiled code.

Numba keeps counting references around any call that may raise, which takes longer than a short sum.
So the checks are inlined in the user's function, and the rest cannot raise. All arithmetic stays in
kernels, where the user's ``fastmath`` does not reach it.
"""

# mypy: disable-error-code="no-untyped-def, attr-defined"
# Numba matches the signatures here against each other, and annotations would have to match too.

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic

from fastmemo._jit import compiled_form, kernel
from fastmemo.kernels.special.careful import careful_logs
from fastmemo.kernels.special.single import SHORT_BYTES, long_slice, short_slice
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


@compiled_form(_packed, inline="always")
def _packed_by_type(array, dtype):
    if array.layout == "C" and array.dtype == dtype.dtype:
        return lambda array, dtype: array
    return lambda array, dtype: array.astype(dtype)


@intrinsic(prefer_literal=True)
def _require(typing, holds, message):
    """Raise ValueError unless it ``holds``. A ``raise`` would make the user's ``prange`` serial."""

    def generate(context, builder, signature, values):
        with cgutils.if_unlikely(builder, builder.not_(values[0])):
            context.call_conv.return_user_exc(builder, ValueError, (message.literal_value,))

    return types.none(types.boolean, message), generate


def _checked(axis, beta, dtype):
    """Check both, and return beta as a float."""


@compiled_form(_checked, inline="always")
def _checked_by_type(axis, beta, dtype):
    def check(axis, beta, dtype):
        _require(_is_only_axis(axis), "axis must be None, 0 or -1 for a 1-D array")
        _require(_fits(beta, dtype), "beta must be finite, and fit in the dtype of the result")
        return np.float64(beta)

    return check


@kernel(inline=True)
def _is_only_axis(axis):
    return axis is None or axis == 0 or axis == -1


@kernel(inline=True)
def _fits(beta, dtype):
    return abs(beta) <= np.finfo(dtype).max


@kernel(inline=True)
def _run(x, beta, takes_logs, out):
    if len(x) * x.itemsize <= SHORT_BYTES:
        return short_slice(x, beta, takes_logs, out)
    return _run_long(x, None, beta, takes_logs, out)[0]


@kernel(inline=True)
def _into_new(x, beta, takes_logs):
    out = np.empty(len(x), x.dtype)  # If inlined, this could be hoisted out of a ``prange``.
    _run(x, beta, takes_logs, out)
    return out


@intrinsic
def _run_long(typing, x, weights, beta, takes_logs, out):
    """Call `long_slice`, and do not look for an error."""
    arguments = tuple(map(types.unliteral, (x, weights, beta, takes_logs, out)))
    call = typing.resolve_value_type(long_slice).get_call_type(typing, arguments, {})

    def generate(context, builder, signature, values):
        compiled = long_slice.overloads[call.args]
        context.add_linking_libs([compiled.library])
        return context.call_internal_no_propagate(builder, compiled.fndesc, call, values)[1]

    return call.return_type(*call.args), generate


def _define_normalising(function, takes_logs):
    @compiled_form(function, inline="always")
    def by_type(x, axis=None, beta=1.0, out=None):
        dtype = _result_type(x=x)
        if not _is_none(out) and not (
            _result_type(out=out) is dtype and isinstance(out.dtype, types.Float) and out.mutable
        ):
            raise TypingError(f"out must be a writable array of {dtype.__name__}, not {out}")
        is_strided = not _is_none(out) and out.layout != "C"

        def allocating(x, axis=None, beta=1.0, out=None):
            return _into_new(_packed(x, dtype), _checked(axis, beta, dtype), takes_logs)

        def in_place(x, axis=None, beta=1.0, out=None):
            _require(len(out) == len(x), "out must be as long as x")
            factor, result = _checked(axis, beta, dtype), _packed(out, dtype)
            _run(_packed(x, dtype), factor, takes_logs, result)
            for i in range(len(out) * is_strided):
                out[i] = result[i]
            return out

        return allocating if _is_none(out) else in_place


_define_normalising(softmax, None)
_define_normalising(log_softmax, True)


@compiled_form(logsumexp, prefer_literal=True, inline="always")
def _logsumexp_by_type(a, axis=None, b=None, keepdims=False, return_sign=False, beta=1.0):
    dtype = _result_type(a=a, b=b)
    if _constant_flag(keepdims, "keepdims"):
        raise TypingError(
            "in compiled code, logsumexp returns a scalar, and keepdims must be False"
        )
    finished = _with_sign if _constant_flag(return_sign, "return_sign") else _without_sign

    def plain(a, axis=None, b=None, keepdims=False, return_sign=False, beta=1.0):
        factor = _checked(axis, beta, dtype)
        return finished(_run(_packed(a, dtype), factor, True, None), dtype(1))

    def weighted(a, axis=None, b=None, keepdims=False, return_sign=False, beta=1.0):
        _require(len(b) == len(a), "b must be as long as a")
        log, sign = _weighted(_packed(a, dtype), _packed(b, dtype), _checked(axis, beta, dtype))
        return finished(log, sign)

    return plain if _is_none(b) else weighted


@kernel(inner=True)
def _weighted(a, b, beta):
    log, sign = long_slice(a, b, beta, True, None)
    if np.isfinite(log):
        return log, sign
    exponents, weights, results = np.empty((1, len(a))), np.empty((1, len(a))), np.empty((2, 1))
    for i, position in enumerate(np.argsort(a)):
        exponents[0, i], weights[0, i] = a[position], b[position]
    careful_logs(exponents, weights, beta, results[0], results[1])
    return a.dtype.type(results[0, 0]), a.dtype.type(results[1, 0])


@kernel(inline=True)
def _with_sign(log, sign):
    return log, log if np.isnan(log) else sign * (log > -np.inf)


@kernel(inline=True)
def _without_sign(log, sign):
    return type(log)(np.nan) if sign < 0 else log
