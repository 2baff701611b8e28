"""The arithmetic on batches of vectors and on runs of memory, which both sweeps are made of.

Along a row, a whole run belongs to one slice, and its peak is a vector of equal lanes. Across
columns, each lane belongs to another slice, and a run's peaks are an array as long as the run.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.precision import by_precision
from fastmemo.kernels.simd.prefetch import prefetch
from fastmemo.kernels.special.variants import if_given, line_lanes, per_lane

Array: TypeAlias = NDArray[Any]
Scale: TypeAlias = tuple[float, float] | None

PLAIN_TERMS = 16
"""How many terms a lane adds plainly, before a compensated sum takes their total."""

Batch: TypeAlias = tuple[int, int, int, int, int]
"""``(start, step, full, count, width)``: at most `PLAIN_TERMS` vectors, which lie ``step`` apart.

The first ``full`` of the ``count`` vectors fill their lanes, and the others hold ``width`` entries.
"""

_MOST_LANES = 16
_BATCH_ENTRIES = _MOST_LANES * PLAIN_TERMS


@kernel(inline=True)
def weight_limit(like: Array) -> float:
    """The weight from which a term could matter even though its exponential underflows."""
    return by_precision(like, 2.0**40, 2.0**400)


@kernel(inline=True)
def split_beta(beta: float | None, x: Array) -> Scale:
    """Return beta as two factors: one for the scores, and one for their gaps below the peak.

    The first is a power of two with beta's sign, so it adds no error, and it is small enough that a
    gap overflows only if beta times the gap does. Neither is 0, so infinite scores stay infinite.
    """
    value = 1.0 if beta is None else beta
    # These are not read from np.finfo, which would make a cached kernel import scipy.linalg.
    tiny, least = by_precision(x, (2.0**-126, 2.0**-149), (2.0**-1022, 2.0**-1074))
    before = 1.0 if abs(value) >= 1 else 0.5 if abs(value) >= tiny else least
    return if_given(beta, (-before if value < 0 else before, max(abs(value) / before, least)))


@kernel(inline=True)
def _read(array: Array, at: int, stop: int, padding: float) -> Vector:
    lanes = line_lanes(array)
    if at + lanes <= stop:
        return simd.load(array, at, lanes)
    return simd.load_partial(array, at, stop, simd.splat(array.dtype.type(padding), lanes))


@kernel(inline=True)
def write(array: Array, at: int, stop: int, vector: Vector) -> None:
    """`simd.store_partial` without masked stores, which are slow on some processors."""
    lanes, width = line_lanes(array), stop - at
    if width >= lanes:
        simd.store(array, at, vector)
        return
    spare = simd.stack_array(_MOST_LANES, array.dtype)
    simd.store(spare, 0, vector)
    if lanes > 8 and width & 8:
        simd.store(array, at, simd.load(spare, 0, 8))
    if width & 4:
        simd.store(array, at + (width & 8), simd.load(spare, width & 8, 4))
    if width & 2:
        simd.store(array, at + (width & 12), simd.load(spare, width & 12, 2))
    if width & 1:
        simd.store(array, stop - 1, simd.load(spare, width - 1, 1))


@kernel(inline=True)
def scores(x: Array, weights: Array | None, scale: Scale, at: int, stop: int) -> Vector:
    """Read scores, turned so that the largest is best. Lanes that do not count hold -inf."""
    if scale is None:
        turned = _read(x, at, stop, -np.inf)
    else:
        turned = _read(x, at, stop, -np.inf * scale[0]) * scale[0]
    if weights is not None:
        turned = simd.where(_read(weights, at, stop, 0.0) == 0, -np.inf, turned)
    return turned


@kernel(inline=True)
def exponents(turned: Vector, peak: Vector, scale: Scale) -> Vector:
    """``beta (x - peak)``, which is 0 at the peak even if that is infinite."""
    gaps = simd.where(turned == peak, 0.0, turned - peak)
    return gaps if scale is None else gaps * scale[1]


@kernel(inline=True)
def add_terms(
    x: Array,
    weights: Array | None,
    scale: Scale,
    batch: Batch,
    ahead: int,
    peak: Vector,
    keep: int,
    out: Array,
) -> tuple[Vector, Vector]:
    """Return each lane's whole and fractional sums of a batch, and ``keep`` the terms in ``out``.

    Each half of the exponential has its own loop, because a long chain of steps that wait on each
    other takes up the processor's room to overlap vectors. Memory would be idle meanwhile, so what
    lies ``ahead`` of each vector is fetched.
    """
    lanes = line_lanes(x)
    start, step, full, count, width = batch
    remainders = simd.stack_array(_BATCH_ENTRIES, x.dtype)
    powers = simd.stack_array(_BATCH_ENTRIES, x.dtype)
    zeros, ones = simd.splat(x.dtype.type(0), lanes), simd.splat(x.dtype.type(1), lanes)

    def first_half(i: int, exponent: Vector, weight: Vector) -> None:
        simd.store(remainders, i * lanes, exponent)
        simd.store(powers, i * lanes, weight)

    def second_half(i: int, wholes: Vector, fractions: Vector) -> tuple[Vector, Vector, Vector]:
        prefetch(x, start + i * step + ahead)
        remainder = simd.load(remainders, i * lanes, lanes)
        factor, power = exp(remainder), simd.load(powers, i * lanes, lanes)
        is_whole = remainder == 0  # So it is at the peak, and any such term is exact.
        wholes += simd.where(is_whole, power, 0.0)
        fractions = simd.multiply_add(factor, simd.where(is_whole, 0.0, power), fractions)
        return wholes, fractions, factor * power

    # Below a finite peak, a plain difference does for `exponents`.
    plain = 0 if simd.any_lane(simd.absolute(peak) == np.inf) else full
    for i in range(plain):
        at = start + i * step
        gaps = scores(x, weights, scale, at, at + lanes) - peak
        exponent = gaps if scale is None else gaps * scale[1]
        first_half(i, exponent, _weight(weights, at, at + lanes, ones))
    for i in range(plain, count):
        at = start + i * step
        stop = at + (lanes if i < full else width)
        exponent = exponents(scores(x, weights, scale, at, stop), peak, scale)
        first_half(i, exponent, _weight(weights, at, stop, ones))
    wholes = fractions = zeros
    if keep:
        for i in range(full):
            wholes, fractions, term = second_half(i, wholes, fractions)
            simd.store(out, start + i * step, term)
            prefetch(out, start + i * step + ahead)
        for i in range(full, count):
            wholes, fractions, term = second_half(i, wholes, fractions)
            write(out, start + i * step, start + i * step + width, term)
    else:
        for i in range(count):
            wholes, fractions, _ = second_half(i, wholes, fractions)
    return wholes, fractions


@kernel(inline=True)
def _weight(weights: Array | None, at: int, stop: int, ones: Vector) -> Vector:
    """Read weights. One past the limit becomes NaN, which sends its slice to `careful_logs`."""
    if weights is None:
        return ones
    weight = _read(weights, at, stop, 0.0)
    return simd.where(simd.absolute(weight) < weight_limit(weights), weight, np.nan)


@kernel(inline=True)
def add_compensated(total: Vector, excess: Vector, term: Vector) -> tuple[Vector, Vector]:
    """One step of Kahan's sum. ``excess`` is what rounding has added to ``total``."""
    term -= excess
    larger = total + term
    return larger, (larger - total) - term


# A run's last vector overlaps the one before it, which is faster than a partial store. It is worked
# out first, since the others may overwrite what it reads.


@kernel(inline=True)
def write_softmax(start: int, stop: int, reciprocals: Any, out: Array) -> None:
    """Turn the terms in a run of ``out`` into probabilities."""
    lanes = line_lanes(out)
    last = max(stop - lanes, start)
    ending = _read(out, last, stop, 0.0) * per_lane(reciprocals, last - start)
    for at in range(start, last, lanes):
        simd.store(out, at, simd.load(out, at, lanes) * per_lane(reciprocals, at - start))
    write(out, last, stop, ending)


@kernel(inline=True)
def write_log_softmax(
    x: Array, scale: Scale, start: int, stop: int, peaks: Any, log_sums: Any, out: Array
) -> None:
    """Write the log-probabilities of a run."""

    def log_probabilities(at: int, end: int) -> Vector:
        gaps = exponents(scores(x, None, scale, at, end), per_lane(peaks, at - start), scale)
        return gaps - per_lane(log_sums, at - start)

    lanes = line_lanes(out)
    last = max(stop - lanes, start)
    ending = log_probabilities(last, stop)
    for at in range(start, last, lanes):
        simd.store(out, at, log_probabilities(at, at + lanes))
    write(out, last, stop, ending)
