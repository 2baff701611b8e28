"""The arithmetic on a quad of scores, which rows and columns are both made of.

LLVM keeps a quad's lines abreast only in a loop without branches. So full quads and ragged ones
have separate loops, and ``is_full`` is always written as a constant.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.simd import Vector
from fastmemo.kernels.simd.exponential import exp
from fastmemo.kernels.simd.precision import by_precision
from fastmemo.kernels.simd.prefetch import prefetch
from fastmemo.kernels.special.quads import line_lanes, lines, quad
from fastmemo.kernels.special.variants import if_given

Array: TypeAlias = NDArray[Any]
Scale: TypeAlias = tuple[float, float] | None
Shape: TypeAlias = tuple[int, int, Any]
"""A tile's ``(count, length, step)``. Columns' entries lie ``step`` apart, and rows have None."""
Sums: TypeAlias = tuple[Vector, Vector]
"""Each lane's whole and fraction."""

PLAIN_TERMS = 16
"""How many terms a lane adds plainly, before a compensated sum takes their total."""

Place: TypeAlias = tuple[int, int, int, int]
"""``(at, gap, width, taper)``: line i is ``width - i taper`` entries from ``at + i gap``."""


class Tile(NamedTuple):
    """Slices to summarise. Each array starts at the tile's first entry."""

    x: Array
    weights: Array | None
    scale: Scale
    shape: Shape
    takes_logs: bool | None  # The function is not softmax.
    kept: Array | None  # Where to write the terms.
    soon: Array  # Where the results will go.


@kernel(inline=True)
def weight_limit(like: Array) -> float:
    """The weight from which a term could matter even though its exponential underflows."""
    return by_precision(like, 2.0**40, 2.0**400)


@kernel(inline=True)
def split_beta(beta: float | None, like: Array) -> Scale:
    """Return beta as two factors: one for the scores, and one for their gaps below the peak.

    The first is a power of two with beta's sign, so it adds no error, and it is small enough that a
    gap overflows only if beta times the gap does. Neither is 0, so infinite scores stay infinite.
    """
    value = if_given(beta, beta, 1.0)
    # These are not read from np.finfo, which would make a cached kernel import scipy.linalg.
    tiny, least = by_precision(like, (2.0**-126, 2.0**-149), (2.0**-1022, 2.0**-1074))
    before = 1.0 if abs(value) >= 1 else 0.5 if abs(value) >= tiny else least
    return if_given(beta, (-before if value < 0 else before, max(abs(value) / before, least)), None)


@kernel(inline=True)
def factors(scale: Scale) -> tuple[float, float]:
    """The two factors of beta. LLVM leaves out a product with 1."""
    return if_given(scale, scale, (1.0, 1.0))


@kernel(inline=True)
def write(array: Array, at: int, stop: int, line: Vector) -> None:
    """Store the lanes that lie before ``stop``. A plain store is the faster kind."""
    if at + line_lanes(array) <= stop:
        simd.store(array, at, line)
    else:
        simd.store_partial(array, at, stop, line)


@kernel(inline=True)
def _read(array: Array, place: Place, is_full: bool, padding: float) -> Vector:
    (at, gap, width, taper), lanes = place, line_lanes(array)
    if is_full:
        a, b = simd.load(array, at, lanes), simd.load(array, at + gap, lanes)
        c, d = simd.load(array, at + 2 * gap, lanes), simd.load(array, at + 3 * gap, lanes)
    else:
        filler, stop, hop = simd.splat(array.dtype.type(padding), lanes), at + width, gap - taper
        a = simd.load_partial(array, at, stop, filler)
        b = simd.load_partial(array, at + gap, stop + hop, filler)
        c = simd.load_partial(array, at + 2 * gap, stop + 2 * hop, filler)
        d = simd.load_partial(array, at + 3 * gap, stop + 3 * hop, filler)
    return quad(a, b, c, d)


@kernel(inline=True)
def _keep(array: Array | None, place: Place, is_full: bool, values: Vector) -> None:
    at, gap, width, taper = place
    if array is not None:
        for i, line in enumerate(lines(values)):
            if is_full:
                simd.store(array, at + i * gap, line)
            else:
                simd.store_partial(array, at + i * gap, at + i * gap + width - i * taper, line)


@kernel(inline=True)
def scores(tile: Tile, place: Place, is_full: bool) -> Vector:
    """Read scores, turned so that the largest is best. Lanes that do not count hold -inf."""
    turn = factors(tile.scale)[0]
    turned = _read(tile.x, place, is_full, -np.inf * turn) * turn
    weights = _read(if_given(tile.weights, tile.weights, tile.x), place, is_full, 0.0)
    return if_given(tile.weights, simd.where(weights == 0, -np.inf, turned), turned)


@kernel(inline=True)
def exponents(turned: Vector, peak: Vector, scale: Scale) -> Vector:
    """``beta (x - peak)``, which is 0 at the peak even if that is infinite."""
    return simd.where(turned == peak, 0.0, turned - peak) * factors(scale)[1]


@kernel(inline=True)
def terms(tile: Tile, place: Place, is_full: bool, peak: Vector, ahead: int) -> Sums:
    """Return the terms, and what `split` may add to the whole. A full quad's peaks are finite.

    Memory would be idle meanwhile, so the next tile is fetched, and the results ``ahead``.
    """
    x, weights, scale, (count, length, step), _, kept, soon = tile
    apart = if_given(step, step, count)
    for line in range(4):
        prefetch(x, place[0] + line * place[1] + (count * length if apart == count else count))
        prefetch(soon, place[0] + line * place[1] + ahead)
    turned = scores(tile, place, is_full)
    term = exp((turned - peak) * factors(scale)[1] if is_full else exponents(turned, peak, scale))
    _keep(kept, place, is_full, term)
    # A weight past the limit becomes NaN, which sends its slice to `careful_logs`.
    weight = _read(if_given(weights, weights, x), place, is_full, 0.0)
    weighted = term * simd.where(simd.absolute(weight) < weight_limit(x), weight, np.nan)
    return if_given(weights, (weighted, simd.where(turned == peak, weighted, 0.0)), (term, term))


@kernel(inline=True)
def _by_rule(tile: Tile, weighted: Any, rounding: Any, sorting: Any) -> Any:
    """Choose how the whole is kept apart.

    With weights it takes the terms at the peak. A softmax rounds each term to a whole number, which
    makes the most exact sum. Other rows save a step by holding back each lane's largest term: their
    lanes' errors average out, as those of a column cannot.
    """
    unweighted = if_given(tile.takes_logs, if_given(tile.shape[2], rounding, sorting), rounding)
    return if_given(tile.weights, weighted, unweighted)


@kernel(inline=True)
def _rounder(like: Vector) -> float:
    """A term that is added to this rounds to a whole number."""
    return by_precision(like, 2.0**23, 2.0**52)


@kernel(inline=True)
def no_sums(tile: Tile, zeros: Vector) -> Sums:
    """What sums start from."""
    return _by_rule(tile, zeros, zeros + _rounder(zeros), zeros), zeros


@kernel(inline=True)
def split(tile: Tile, whole: Vector, term: Vector, lead: Vector) -> Sums:
    """Return the new whole, and what is left for the fraction."""
    larger = whole + lead
    added = larger, term - (larger - whole)
    return _by_rule(tile, added, added, (simd.maximum(term, whole), simd.minimum(whole, term)))


@kernel(inline=True)
def add_terms(
    tile: Tile, place: Place, is_full: bool, peak: Vector, ahead: int, sums: Sums
) -> Sums:
    """Add a quad's `terms` to a quad of sums."""
    term, lead = terms(tile, place, is_full, peak, ahead)
    whole, rest = split(tile, sums[0], term, lead)
    return whole, sums[1] + rest


@kernel(inline=True)
def settled(tile: Tile, whole: Vector, fraction: Vector) -> Sums:
    """Return sums whose lanes can be added up without a 1 meeting a small term."""
    rounder = _rounder(whole)
    units = (whole + rounder) - rounder
    sorted_sums = units, fraction + (whole - units)
    return _by_rule(tile, (whole, fraction), (whole - rounder, fraction), sorted_sums)


@kernel(inline=True)
def add_compensated(total: Vector, excess: Vector, term: Vector) -> tuple[Vector, Vector]:
    """One step of Kahan's sum. ``excess`` is what rounding has added to ``total``."""
    term -= excess
    larger = total + term
    return larger, (larger - total) - term
