"""Twins of `fastmemo.kernels.special`: decimal arithmetic, one slice at a time, and `sorted`.

They return what the kernels write to their arguments.
"""

import decimal
import math
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CONTEXT = decimal.Context(prec=50, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])


class Sweep(NamedTuple):
    """All that a sweep can write. The last two are those of the unweighted scores."""

    logsumexp: Array
    sign: Array
    softmax: Array
    log_softmax: Array


def _slice(x: Array, weights: Array, beta: float) -> tuple[Any, ...]:
    """The definitions, for one slice of finite scores."""
    with decimal.localcontext(_CONTEXT):
        exponents = [Decimal(beta) * Decimal(score) for score in x.tolist()]
        terms = [exponent.exp() for exponent in exponents]
        weighted = sum(map(Decimal.__mul__, map(Decimal, weights.tolist()), terms), Decimal(0))
        total = sum(terms, Decimal(0))
        log_total = total.ln()
        return (
            float(abs(weighted).ln()),
            float(weighted.compare(0)),
            [float(term / total) for term in terms],
            [float(exponent - log_total) for exponent in exponents],
        )


def sweep_rows(x: Array, weights: Array | None = None, beta: float | None = None) -> Sweep:
    """The results for each row of a matrix."""
    weights = np.ones(x.shape) if weights is None else weights
    rows = [_slice(*pair, 1 if beta is None else beta) for pair in zip(x, weights, strict=True)]
    return Sweep(*map(np.array, zip(*rows, strict=True)))


sweep_short_rows = sweep_rows


def sweep_columns(x: Array, weights: Array | None = None, beta: float | None = None) -> Sweep:
    """The results for each column of a matrix."""
    rows = sweep_rows(x.T, None if weights is None else weights.T, beta)
    return Sweep(*(result.T for result in rows))


def careful_logs(a: Array, b: Array, beta: float) -> tuple[Array, Array]:
    """The log of the magnitude of each row's weighted sum, and its sign."""
    return sweep_rows(a, b, beta)[:2]


def signed_logs(summary: Array, beta: float) -> tuple[Array, Array]:
    """The same for the sums that rows of (peak, whole, fraction) stand for."""
    return careful_logs(summary[:, [0, 0]], summary[:, 1:], abs(beta))


def merge_summaries(pieces: Array, beta: float) -> Array:
    """Each slice's (peak, whole, fraction), from those of its pieces."""
    merged = []
    for parts in pieces.transpose(1, 0, 2).tolist():
        peak = max(part[0] for part in parts)
        whole = math.fsum(w for p, w, _ in parts if p == peak)
        total = math.fsum(math.exp(abs(beta) * (p - peak)) * (w + f) for p, w, f in parts)
        merged.append((peak, whole, total - whole))
    return np.array(merged)


def transpose_each(matrices: Array) -> Array:
    """Each matrix of a stack, transposed."""
    return np.array([list(zip(*matrix, strict=True)) for matrix in matrices])
