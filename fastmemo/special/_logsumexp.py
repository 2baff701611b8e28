"""Log-sum-exp, with and without weights."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, require_memory
from fastmemo._arrays.peers import drop_in
from fastmemo._threads import spans, thread_map
from fastmemo.kernels.special.careful import careful_logs
from fastmemo.special._arguments import (
    Axis,
    as_axes,
    as_beta,
    as_exponents,
    kernel_type,
    require_size,
    result_type,
    worst_score,
)
from fastmemo.special._plan import LOGSUMEXP, PLAIN_TYPES, compute, plan
from fastmemo.special._tiling import Shape

_CAREFUL_ENTRIES = 2**16


def logsumexp(
    a: ArrayLike,
    axis: Axis = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    *,
    beta: float = 1.0,
) -> Any:
    """Compute ``log(sum(b exp(beta a)))`` without overflow, and without losing small terms.

    Parameters
    ----------
    a
        The exponents. Masked entries take no part.
    axis
        The axis or axes to sum over. By default, all.
    b
        Weights of either sign, which broadcast with ``a``. An entry whose weight is 0 or masked
        takes no part, even if it is infinite or NaN.
    keepdims
        Keep the summed axes, with length 1.
    return_sign
        Return the log of the sum's magnitude, and its sign. Otherwise a negative sum gives NaN.
    beta
        The inverse temperature, of either sign.

    Returns
    -------
    result : scalar or ndarray
        In the common dtype of ``a`` and ``b``, or in float64 for integers. An empty sum gives -inf.
    sign : scalar or ndarray
        1, 0, -1 or NaN, if ``return_sign``.

    Examples
    --------
    >>> logsumexp([[1000, 1000], [0, -45]], axis=1)
    array([1.00069315e+03, 2.86251858e-20])
    >>> log, sign = logsumexp([1, 2], b=[1, -1], return_sign=True)
    >>> print(f"{log:.6f} {sign}")
    1.541325 -1.0
    """
    # Go straight to the runner with arrays that need no converting.
    if (
        type(a) is np.ndarray
        and (axis is None or type(axis) is int)
        and (b is None or (type(b) is np.ndarray and b.dtype is PLAIN_TYPES.get(a.dtype)))
    ):
        scale = None if type(beta) is float and beta == 1.0 else as_beta(beta, a.dtype)
        layout = () if b is None else (b.shape, b.strides, b.dtype)
        run = plan(LOGSUMEXP, a.shape, axis, None, scale is not None, a.strides, a.dtype, *layout)
        if run:
            found = run(a, b, scale)
            if b is None and not (keepdims or return_sign):
                return found if found.ndim else found[()]
            logs, signs = _settled(found, a, axis, b, return_sign, scale)
            return _returned(logs, signs, a.shape, axis, keepdims)
    return _logsumexp_any(a, axis, b, keepdims, return_sign, beta)


def _settled(
    found: Any, x: Array, axis: Axis, weights: Array | None, return_sign: bool, beta: float | None
) -> tuple[Array, Array | None]:
    """From what a runner found, return the logs, and their signs if those are wanted."""
    if weights is None:
        return found, np.where(np.isnan(found), found, found > -np.inf) if return_sign else None
    logs, signs = found
    if np.count_nonzero(np.isfinite(logs)) < logs.size:
        _redo_doubtful(x, np.broadcast_to(weights, x.shape), axis, beta, logs, signs)
    if return_sign:
        return logs, signs
    logs[signs < 0] = np.nan
    return logs, None


def _returned(logs: Array, signs: Array | None, shape: Shape, axis: Axis, keepdims: bool) -> Any:
    if signs is not None:
        return tuple(_returned(each, None, shape, axis, keepdims) for each in (logs, signs))
    if keepdims:
        axes = as_axes(axis, len(shape))
        return logs.reshape([1 if i in axes else side for i, side in enumerate(shape)])
    return logs if logs.ndim else logs[()]


def _by_scipy(a: Any, axis: Any, b: Any, keepdims: bool, return_sign: bool, beta: Any) -> Any:
    from scipy import special

    return special.logsumexp(a if beta in (1, None) else beta * a, axis, b, keepdims, return_sign)


@drop_in("scipy.special", _by_scipy)
def _logsumexp_any(a: Any, axis: Any, b: Any, keepdims: bool, return_sign: bool, beta: Any) -> Any:
    x, mask = as_exponents(a, "a")
    weights, weight_mask = (None, None) if b is None else as_exponents(b, "b")
    dtype = result_type(x) if weights is None else result_type(_weak(a, x), _weak(b, weights))
    beta = as_beta(beta, dtype)
    x = np.atleast_1d(x)
    if weights is not None:
        x, weights = _broadcast(x, weights, [m for m in (mask, weight_mask) if m is not None])
    elif mask is not None:
        x = np.where(mask, dtype.type(worst_score(beta)), x)
    axes = as_axes(axis, x.ndim)
    working = kernel_type(dtype)
    if x.size == 0:
        kept = [side for i, side in enumerate(x.shape) if i not in axes]
        require_memory(math.prod(kept) * dtype.itemsize, "the result", "work on parts of a")
        logs, signs = np.full(kept, -np.inf, dtype), np.zeros(kept, dtype) if return_sign else None
    elif working is None:
        weights = None if weights is None else weights.astype(dtype)
        return _by_scipy(x.astype(dtype), axes, weights, keepdims, return_sign, beta)
    else:
        found = compute(LOGSUMEXP, x, axes, working, beta, weights)
        logs, signs = _settled(found, x, axes, weights, return_sign, beta)
    if logs.dtype != dtype:
        with np.errstate(over="ignore"):
            logs, signs = logs.astype(dtype), None if signs is None else signs.astype(dtype)
    return _returned(logs, signs, x.shape, axes, keepdims)


def _weak(given: Any, array: Array) -> Any:
    """As in NumPy, a Python number takes on the precision of the other operand."""
    return type(given)() if type(given) in (int, float, complex) else array


def _broadcast(x: Array, weights: Array, masks: list[Array]) -> tuple[Array, Array]:
    """Give both one shape, with weight 0 wherever a mask hides an entry."""
    if x.shape != weights.shape:
        try:
            shape = np.broadcast_shapes(x.shape, weights.shape)
        except ValueError:
            raise ValueError(
                f"b must broadcast with a, but their shapes are {weights.shape} and {x.shape}"
            ) from None
        x, weights = np.broadcast_to(x, shape), np.broadcast_to(weights, shape)
        require_size(x.size, "a, broadcast with b,")
    for mask in masks:
        weights = np.where(mask, weights.dtype.type(0), weights)
    return x, weights


def _redo_doubtful(
    x: Array, weights: Array, axis: Axis, beta: float | None, logs: Array, signs: Array
) -> None:
    """Put `careful_logs` in the place of each weighted result that is not finite."""
    axes = as_axes(axis, x.ndim)
    # A leading axis of length 1 lets a single result be indexed like many.
    doubtful, logs, signs = np.nonzero(~np.isfinite(logs[None])), logs[None], signs[None]
    last = range(-len(axes), 0)
    x, weights = np.moveaxis(x, axes, last)[None], np.moveaxis(weights, axes, last)[None]
    length = x.size // logs.size

    def redo(span: slice) -> None:
        index = tuple(positions[span] for positions in doubtful)
        a, b = (v[index].reshape(-1, length).astype(np.float64, order="C") for v in (x, weights))
        if (b < 0).any():
            order = np.argsort(a)
            a, b = np.take_along_axis(a, order, 1), np.take_along_axis(b, order, 1)
        results = np.empty((2, len(a)))
        careful_logs(a, b, 1.0 if beta is None else beta, results[0], results[1])
        with np.errstate(over="ignore"):
            logs[index], signs[index] = results

    thread_map(redo, spans(len(doubtful[0]), max(_CAREFUL_ENTRIES // length, 1)))
