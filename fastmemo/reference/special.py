"""The twin of `fastmemo.kernels.special`: decimal arithmetic, one slice at a time."""

import decimal
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_CONTEXT = decimal.Context(prec=50, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])


class Results(NamedTuple):
    """All that the kernels can write. The last two are those of the unweighted scores."""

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


def by_rows(x: Array, weights: Array | None = None, beta: float | None = None) -> Results:
    """The results for each row of a matrix."""
    weights = np.ones(x.shape) if weights is None else weights
    rows = [_slice(*pair, 1 if beta is None else beta) for pair in zip(x, weights, strict=True)]
    return Results(*map(np.array, zip(*rows, strict=True)))


def order(scores: Array, descending: bool) -> Array:
    """The positions of each row's scores, best first, and equal ones in their own order."""
    rows = scores.tolist()
    return np.array([sorted(range(len(r)), key=r.__getitem__, reverse=descending) for r in rows])


def tile(array: Array, kept: int, number: int, top: int) -> Array:
    """Return the slices from ``number`` on, from entry ``top`` on. The first axes are ``kept``."""
    slices, entries = list(np.ndindex(array.shape[:kept])), list(np.ndindex(array.shape[kept:]))
    return np.array([[array[i + j] for j in entries[top:]] for i in slices[number:]])
