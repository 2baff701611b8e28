"""One contiguous slice, on the calling thread."""

import numpy as np

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.logarithm import log_of_sum
from fastmemo.kernels.simd.memory import REGISTER_BYTES
from fastmemo.kernels.special.summaries import normaliser_of
from fastmemo.kernels.special.terms import Array, exponents, factors, split_beta
from fastmemo.kernels.special.tiles import Tiling, do_task
from fastmemo.kernels.special.variants import if_given

SHORT_BYTES = 8 * REGISTER_BYTES
"""A slice of up to this size needs no tile. The plain sums of a longer one would be less exact."""
_MOST_SHORT = SHORT_BYTES // 4


@kernel
def long_slice(
    x: Array, weights: Array | None, beta: float, takes_logs: bool | None, out: Array | None
) -> tuple[float, float]:
    """Fill ``out``, which may overlap ``x``, or else return the log, and with weights its sign."""
    if out is not None:  # Work in place, rather than overwrite what is still to be read.
        shift = np.intp(out.ctypes.data) - np.intp(x.ctypes.data)
        if 0 < abs(shift) < len(x) * x.itemsize:
            for i in range(len(x)):
                at = len(x) - 1 - i if shift > 0 else i
                out[at] = x[at]
            x = out
    log, sign = simd.stack_array(1, x.dtype), simd.stack_array(1, x.dtype)
    tiling = Tiling(1, len(x), 1, len(x), 1, 1, 1, None, None, takes_logs)
    results = out, if_given(out, None, log), if_given(weights, sign, None), None, None
    do_task(0, 0, True, tiling, None, split_beta(beta, x), x, weights, *results)
    return log[0], sign[0]


@kernel
def run_short(
    x: Array, beta: float | None, takes_logs: bool | None, out: Array | None, logs: Array | None
) -> None:
    """Fill either ``out`` or ``logs`` by `short_slice`."""
    log = short_slice(x, beta, takes_logs, out)
    if logs is not None:
        logs[0] = log


@kernel(inline=True)
def short_slice(x: Array, beta: float | None, takes_logs: bool | None, out: Array | None) -> float:
    """Fill ``out``, or else return the log of the sum, for up to `SHORT_BYTES` of scores."""
    lanes, scale = simd.lanes(x), split_beta(beta, x)
    (turn, factor), zeros = factors(scale), simd.splat(x.dtype.type(0), lanes)

    def turned(at: int) -> Vector:
        return simd.load_partial(x, at, len(x), zeros - np.inf * turn) * turn

    best, kept = zeros - np.inf, simd.stack_array(_MOST_SHORT, x.dtype)
    for at in range(0, len(x), lanes):
        best = simd.maximum(turned(at), best)
    peak, wholes, fractions = simd.lane_max(best), zeros, zeros
    for at in range(0, len(x), lanes):
        gaps = exponents(turned(at), simd.splat(peak, lanes), scale)
        term = exp(gaps)
        simd.store(kept, at, if_given(takes_logs, gaps, term))
        unit = simd.where(term > 0.5, 1.0, zeros)
        wholes, fractions = wholes + unit, fractions + (term - unit)
    # Scalars would be promoted to float64, so these are the narrowest vectors.
    whole, fraction = simd.splat(simd.lane_sum(wholes), 2), simd.splat(simd.lane_sum(fractions), 2)
    if out is None:
        return simd.multiply_add(peak, factor, log_of_sum(whole, fraction))[0]
    normaliser = normaliser_of(simd.splat(peak, 2), whole, fraction, takes_logs)[0]
    for at in range(0, len(x), lanes):
        part = simd.load(kept, at, lanes)
        results = if_given(takes_logs, part - normaliser, part * normaliser)
        simd.store_partial(out, at, len(x), results)
    return normaliser
