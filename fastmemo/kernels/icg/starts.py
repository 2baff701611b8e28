"""Drawing lattices whose chance depends only on their number of clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.generator import draw, draw_below, load_generator
from fastmemo.kernels.search import first_reaching


def draw_lattices(
    sites: int,
    ring: bool,
    cumulative: NDArray[np.float64],
    generators: NDArray[np.uint64],
    out: NDArray[np.int32],
) -> None:
    """Fill each row of ``out`` with positions, drawn with that row of ``generators``.

    There are at most k + 1 clusters with chance ``cumulative[k]``, and all lattices with equally
    many are equally likely. One is fixed by the particles that begin its clusters, and by the
    number of empty sites before each of those. A ring must have an empty site.
    """
    leaders, holes_before = np.empty((2, out.shape[1]), np.int32)
    marks = np.zeros(sites // 64 + 1, np.uint64)
    _draw_lattices(sites, int(ring), cumulative, generators, out, leaders, holes_before, marks)


@kernel
def _draw_lattices(
    sites: int,
    ring: int,
    cumulative: NDArray[np.float64],
    generators: NDArray[np.uint64],
    out: NDArray[np.int32],
    leaders: NDArray[np.int32],
    holes_before: NDArray[np.int32],
    marks: NDArray[np.uint64],
) -> None:
    particles, line = out.shape[1], 1 - ring
    holes = sites - particles
    for replica in range(len(out)):
        bits, generator = draw(load_generator(generators[replica]))
        uniform = (bits[0] >> np.uint64(11)) * 2.0**-53
        clusters = first_reaching(cumulative, 0, len(cumulative) - 1, uniform, 0) + 1
        # On a line the first particle begins a cluster. On a ring, the last gap closes the circle.
        leaders[0], holes_before[clusters - 1] = 0, holes
        generator = _draw_subset(generator, line, particles, marks, leaders[line:clusters])
        generator = _draw_subset(
            generator, ring, holes + line, marks, holes_before[: clusters - ring]
        )

        offset = 0
        if ring:  # Turn it, so that the first particle is anywhere.
            offset = _draw_index(generator, sites)[0] - (holes_before[0] if leaders[0] == 0 else 0)
        cluster = gaps = 0
        for particle in range(particles):
            if cluster < clusters and leaders[cluster] == particle:
                gaps, cluster = holes_before[cluster], cluster + 1
            out[replica, particle] = particle + gaps + offset


@kernel(glue=True)
def _draw_subset(generator: Any, low: int, high: int, marks: Any, out: Any) -> Any:
    """Fill ``out`` with distinct integers in ``low:high``, in order, by Floyd's method.

    ``marks`` has a bit for each, and is left clear.
    """
    for last in range(high - low - len(out), high - low):
        pick, generator = _draw_index(generator, last + 1)
        if marks[pick >> 6] >> np.uint64(pick & 63) & np.uint64(1):
            pick = last
        marks[pick >> 6] |= np.uint64(1) << np.uint64(pick & 63)
    word = 0
    for index in range(len(out)):
        while not marks[word]:
            word += 1
        out[index] = low + 64 * word + np.int64(simd.trailing_zeros(marks[word]))
        marks[word] &= marks[word] - np.uint64(1)
    return generator


@kernel(inline=True)
def _draw_index(generator: Any, bound: int) -> tuple[Any, Any]:
    picks, generator = draw_below(generator, np.uint32(bound), np.uint32(2**32 % bound))
    return np.int64(picks[0]), generator
