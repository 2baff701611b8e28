"""Softmax and its logarithm."""

from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, require_memory
from fastmemo._arrays.peers import drop_in
from fastmemo.kernels.special.tiles import HUGE
from fastmemo.special._arguments import (
    Axis,
    DType,
    as_axes,
    as_beta,
    as_exponents,
    kernel_type,
    result_type,
    worst_score,
)
from fastmemo.special._plan import LOG_SOFTMAX, SOFTMAX, compute, plan


def softmax(x: ArrayLike, axis: Axis = None, *, beta: float = 1.0, out: Array | None = None) -> Any:
    """Turn scores into probabilities, ``exp(beta x) / sum(exp(beta x))``.

    Parameters
    ----------
    x
        The scores. Masked entries take no part, and stay masked in the result.
    axis
        The axis or axes over which the probabilities sum to 1. By default, all.
    beta
        The inverse temperature, of either sign.
    out
        An array with the result's shape and dtype, to write to and return. It may be ``x``.

    Returns
    -------
    ndarray
        The probabilities, in the dtype of ``x``, or in float64 for integers. A slice is NaN if it
        holds a NaN, several ``+inf``, or nothing but ``-inf``.

    See Also
    --------
    log_softmax : Tells apart probabilities that underflow here.

    Examples
    --------
    >>> softmax([1, 2, 3])
    array([0.09003057, 0.24472847, 0.66524096])
    >>> softmax([[2, np.inf, -7], [1, 1, -np.inf]], axis=1)
    array([[0. , 1. , 0. ],
           [0.5, 0.5, 0. ]])
    """
    return _normalise(SOFTMAX, x, axis, beta, out)


def log_softmax(
    x: ArrayLike, axis: Axis = None, *, beta: float = 1.0, out: Array | None = None
) -> Any:
    """Turn scores into log-probabilities, ``beta x - logsumexp(beta x)``.

    Parameters
    ----------
    x
        The scores. Masked entries take no part, and stay masked in the result.
    axis
        The axis or axes over which the probabilities sum to 1. By default, all.
    beta
        The inverse temperature, of either sign.
    out
        An array with the result's shape and dtype, to write to and return. It may be ``x``.

    Returns
    -------
    ndarray
        The log-probabilities. That of a dominant score is accurate however near 0 it is. The
        dtype and the special values are those of `softmax`.

    Examples
    --------
    >>> log_softmax([1.4, 1.5, 1.6, 170]).round(1)
    array([-168.6, -168.5, -168.4,   -0. ])
    >>> print(f"{log_softmax([50, 3, 1])[0]:.9e}")
    -4.398286195e-21
    """
    return _normalise(LOG_SOFTMAX, x, axis, beta, out)


def _normalise(function: int, x: Any, axis: Any, beta: Any, out: Any) -> Any:
    """Go straight to the runner with arrays that need no converting."""
    if type(x) is ndarray and (axis is None or type(axis) is int):
        dtype, run = x.dtype, None
        scale = None if type(beta) is float and beta == 1.0 else as_beta(beta, dtype)
        if out is None:
            run = plan(function, x.shape, axis, None, scale is not None, x.strides, dtype)
        elif _can_take(out, x):
            layouts = x.strides, dtype, out.shape, out.strides, dtype
            run = plan(function, x.shape, axis, None, scale is not None, *layouts)
        if run and (result := run(x, out, scale)) is not None:
            return result
    return _normalise_any(function, x, axis, beta, out)


def _can_take(out: Any, x: Array) -> bool:
    if not (type(out) is ndarray and out.dtype is x.dtype and out.dtype.kind == "f"):
        return False
    is_safe = out is x or (out.shape == x.shape and not np.may_share_memory(x, out))
    return is_safe and out.flags.behaved


def _by_scipy(function: int, x: Any, axis: Any, beta: Any, out: Any) -> Any:
    from scipy import special

    theirs = special.softmax if function == SOFTMAX else special.log_softmax
    result = theirs(x if beta in (1, None) else beta * x, axis)
    if out is None:
        return result
    out[...] = result
    return out


@drop_in("scipy.special", _by_scipy)
def _normalise_any(function: int, given: Any, axis: Any, beta: Any, out: Any) -> Any:
    x, mask = as_exponents(given, "x")
    dtype = result_type(x)
    axes, beta = as_axes(axis, x.ndim or 1), as_beta(beta, dtype)
    if out is None:
        require_memory(x.size * dtype.itemsize, "the result", "pass out=, or work on parts of x")
        result = np.empty_like(x, dtype)
    else:
        result = _as_out(out, x.shape, dtype)
        if np.may_share_memory(x, result) and not _is_same_view(x, result):
            x = x.copy("K")
    if x.size:
        scores, results = np.atleast_1d(x, result)
        scores = _exact_in_float(scores, mask, axes, beta)
        if mask is not None:
            scores = np.where(mask, dtype.type(worst_score(beta)), scores)
        working = kernel_type(dtype)
        if working is None:
            _by_scipy(function, scores, axes, beta, results)
        elif working == dtype:
            compute(function, scores, axes, dtype, beta, results)
        else:
            with np.errstate(over="ignore"):
                results[...] = compute(function, scores, axes, working, beta, None)
    if out is not None:
        if hasattr(out, "mask"):
            out.mask = False if mask is None else mask
        return out
    if mask is not None or (isinstance(given, ndarray) and hasattr(given, "mask")):
        return np.ma.array(result, mask=False if mask is None else mask.copy())[()]
    return result if result.ndim else result[()]


def _exact_in_float(
    x: Array, mask: Array | None, axes: tuple[int, ...], beta: float | None
) -> Array:
    """Shift integers that float64 would round, so that the best in each slice is 0."""
    if x.dtype.kind not in "iu" or x.itemsize < 8 or max(int(x.max()), -int(x.min())) < HUGE:
        return x
    limits, counts = np.iinfo(x.dtype), True if mask is None else ~mask
    # A gap may overflow int64, but wraps to the right uint64.
    if worst_score(beta) > 0:
        best = x.min(axes, keepdims=True, initial=limits.max, where=counts)
        return (x - best).view(np.uint64).astype(np.float64)
    best = x.max(axes, keepdims=True, initial=limits.min, where=counts)
    return -(best - x).view(np.uint64).astype(np.float64)


def _as_out(out: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    if not isinstance(out, ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.dtype != dtype:
        raise TypeError(f"out must have the result's dtype {dtype}, not {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"out must have the result's shape {shape}, not {out.shape}")
    if not (out.flags.writeable and out.flags.aligned):
        raise ValueError("out must be writable and aligned")
    return np.asarray(out)


def _is_same_view(a: Array, b: Array) -> bool:
    return (a.ctypes.data, a.strides, a.dtype) == (b.ctypes.data, b.strides, b.dtype)
