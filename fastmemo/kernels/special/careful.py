"""Weighted sums that tiles cannot vouch for: extreme weights, infinities, cancelled peaks."""

import math

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels.special.terms import Array, add_compensated


@kernel
def careful_logs(a: Array, b: Array, beta: float, out: Array, signs: Array) -> None:
    """Write ``log|sum(b exp(beta a))|`` and the sum's sign for each row, using up ``a`` and ``b``.

    Equal exponents must be neighbours wherever their weights could cancel. Those weights are added
    first, and then moved into the exponents, where their size can do no harm.
    """
    for row in range(len(a)):
        logs, weights = a[row], b[row]
        count = _absorb_weights(logs, weights, beta)
        peak = -np.inf
        for i in range(count):
            peak = max(peak, logs[i])
        total = excess = 0.0
        if peak == np.inf:
            for i in range(count):
                total += 0.0 if logs[i] < peak else weights[i] * logs[i]
        else:
            for i in range(count):
                term = 0.0 if logs[i] == -np.inf else weights[i] * math.exp(logs[i] - peak)
                total, excess = add_compensated(total, excess, term)
        out[row], signs[row] = peak + np.log(abs(total)), np.sign(total)


@kernel(inline=True)
def _absorb_weights(a: Array, b: Array, beta: float) -> int:
    """Rewrite the nonzero terms as ``b exp(a)`` with ``|b| = 1``, and return how many there are."""
    count = start = 0
    while start < len(a):
        stop, weight = start + 1, b[start]
        while stop < len(a) and a[stop] == a[start] and math.isfinite(a[stop]):
            stop, weight = stop + 1, weight + b[stop]
        if weight != 0:
            exponent = a[start] if beta == 0 and math.isinf(a[start]) else beta * a[start]
            a[count] = exponent + np.log(abs(weight))
            b[count] = np.sign(weight)
            count += 1
        start = stop
    return count
