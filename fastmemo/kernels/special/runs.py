"""The arithmetic on a run of memory, ``x[start:stop]``, which both sweeps are made of.

Along a row, a whole run belongs to one slice, and its peak is a vector of equal lanes. Across
columns, each entry belongs to another slice, and the peaks are an array as long as the run.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.simd.exponential import exp_reduced, reduce_argument
from fastmemo.kernels.simd.precision import by_precision
from fastmemo.kernels.simd.prefetch import prefetch
from fastmemo.kernels.special.variants import add_product, if_given, line_lanes, per_lane

Array: TypeAlias = NDArray[Any]
Scale: TypeAlias = tuple[float, float] | None

PLAIN_TERMS = 16
"""How many terms a lane adds plainly, before a compensated sum takes their total."""

LONGEST_RUN = 512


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
    """`simd.store_partial`, which is slow on some processors, only where it is needed."""
    if at + line_lanes(array) <= stop:
        simd.store(array, at, vector)
    else:
        simd.store_partial(array, at, stop, vector)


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
def add_run(
    x: Array,
    weights: Array | None,
    scale: Scale,
    start: int,
    stop: int,
    ahead: int,
    peaks: Any,
    wholes: Any,
    fractions: Any,
    keep: int,
    out: Array,
) -> tuple[Any, Any]:
    """Add the terms of at most `LONGEST_RUN` entries to the sums, and ``keep`` them in ``out``.

    Each half of the exponential has its own loop, and what can be done in the first is done there:
    every step that waits on the division takes up the processor's room to overlap vectors.
    Memory would be idle meanwhile, so the run that lies ``ahead`` of this one is fetched.
    """
    lanes, count = line_lanes(x), stop - start
    remainders = simd.stack_array(LONGEST_RUN, x.dtype)
    powers = simd.stack_array(LONGEST_RUN, x.dtype)
    at_peak = simd.stack_array(LONGEST_RUN, x.dtype)
    ones = simd.splat(x.dtype.type(1), lanes)

    def first_half(i: int, wholes: Any) -> Any:
        turned, peak = scores(x, weights, scale, start + i, stop), per_lane(peaks, i)
        gaps = turned - peak if scale is None else (turned - peak) * scale[1]
        remainder, power = reduce_argument(simd.where(turned == peak, -np.inf, gaps))
        whole, weight = (
            simd.where(turned == peak, ones, 0.0),
            _weight(weights, start + i, stop, ones),
        )
        simd.store(remainders, i, remainder)
        simd.store(powers, i, power * weight)
        simd.store(at_peak, i, whole)
        return add_product(wholes, i, whole, weight)

    i = 0
    while start + i + lanes <= stop:
        wholes = first_half(i, wholes)
        i += lanes
    if i < count:
        wholes = first_half(i, wholes)

    def second_half(i: int, fractions: Any) -> tuple[Any, Vector]:
        prefetch(x, start + i + ahead)
        factor, power = exp_reduced(simd.load(remainders, i, lanes)), simd.load(powers, i, lanes)
        term = simd.multiply_add(factor, power, simd.load(at_peak, i, lanes))
        return add_product(fractions, i, factor, power), term

    if keep:
        ragged = count & -lanes
        for i in range(0, ragged, lanes):
            fractions, term = second_half(i, fractions)
            simd.store(out, start + i, term)
            prefetch(out, start + i + ahead)
        if ragged < count:
            fractions, term = second_half(ragged, fractions)
            simd.store_partial(out, start + ragged, stop, term)
    else:
        for i in range(0, count, lanes):
            fractions = second_half(i, fractions)[0]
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
