"""What any engine records, and the calls by which it does so.

Arrays start as zeros, and one with no rows is not wanted. Positions are ordered, and on a ring
they count every turn.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.callbacks import call
from fastmemo.kernels.search import first_reaching

NOT_YET = -1
NEVER = 2**63 - 1


def _unwanted(dimensions: int, dtype: Any = np.int64) -> NDArray[Any]:
    return np.empty((0,) * dimensions, dtype)


class Probes(NamedTuple):
    """The records that are read off a replica's positions."""

    sites: int
    lattice: NDArray[Any] = _unwanted(3, np.int8)  # [replica, time, site]
    occupancy: NDArray[Any] = _unwanted(2, np.int32)  # [time, site], summed over replicas
    paths: NDArray[Any] = _unwanted(3)  # [replica, time, particle]

    tagged: NDArray[Any] = _unwanted(3)  # [replica, time, tag]
    tags: NDArray[Any] = _unwanted(1)  # the particles that are tagged

    current: NDArray[Any] = _unwanted(3)  # [replica, time, bond]
    bonds: NDArray[Any] = _unwanted(1)
    start: NDArray[Any] = _unwanted(2, np.int32)  # the positions at step 0: one row, or each's
    crossed_at_start: NDArray[Any] = _unwanted(2)  # room for [replica, bond]

    custom: NDArray[Any] = _unwanted(3, np.float64)  # [function, replica, time]
    functions: NDArray[Any] = _unwanted(1)  # their addresses, from `callbacks.entry_point`
    argument: NDArray[Any] = _unwanted(1)  # room for the positions, and a flag that a call failed


class Records(NamedTuple):
    """The records that need no more than the width and the energy."""

    width_moments: NDArray[Any]  # [time, 2]: the sums of width and width**2, modulo 2**64
    width: NDArray[Any] = _unwanted(2)  # [replica, time]
    energy: NDArray[Any] = _unwanted(2)  # [replica, time]
    area: NDArray[Any] = _unwanted(1)  # [replica]: the width after every step is added to it
    # Widths to watch for, where there are no times. A replica stops at the step of the last.
    levels: NDArray[Any] = _unwanted(1)  # increasing
    passage: NDArray[Any] = _unwanted(2)  # [replica, level]: the first step to reach it, or NOT_YET


class Request(NamedTuple):
    """Steps for an engine to play. ``times`` are ordered and lie among them, ends included."""

    now: int
    stop: int
    times: NDArray[np.int64]
    records: Records
    probes: Probes | None


@kernel(inline=True)
def record_width(records: Records, replica: int, index: int, width: int, energy: int) -> None:
    """Record the width at time number ``index``, and the energy if it is wanted."""
    row, column = np.uint64(replica), np.uint64(index)
    records.width_moments[column, 0] += width
    records.width_moments[column, 1] += np.int64(width) * width
    if len(records.width):
        records.width[row, column] = width
    if len(records.energy):
        records.energy[row, column] = energy


@kernel(glue=True)
def record_probes(
    probes: Probes, replica: int, index: int, positions: NDArray[Any], shift: int
) -> None:
    """Record particles that stand at ``positions + shift``. A replica's index 0 comes first."""
    sites = probes.sites
    if len(probes.lattice):
        _count_sites(positions, shift, probes.lattice[replica, index])
    if len(probes.occupancy):
        _count_sites(positions, shift, probes.occupancy[index])
    if len(probes.paths):
        write_shifted(positions, shift, probes.paths[replica, index])
    for tag in range(len(probes.tags)):
        probes.tagged[replica, index, tag] = positions[probes.tags[tag]] + shift
    for column in range(len(probes.bonds)):
        bond, before = probes.bonds[column], probes.crossed_at_start[replica]
        if index == 0:
            before[column] = _crossed(probes.start[replica % len(probes.start)], bond, sites)
        crossed = _crossed(positions, bond - shift, sites)
        probes.current[replica, index, column] = crossed - before[column]
    for function in range(len(probes.functions)):
        if not probes.argument[-1]:  # What a call failed on is kept, to show the error.
            write_shifted(positions, shift, probes.argument)
            probes.custom[function, replica, index] = call(
                probes.functions[function], probes.argument.ctypes.data, len(positions)
            )


@kernel(inline=True)
def _count_sites(positions: NDArray[Any], shift: int, counts: NDArray[Any]) -> None:
    sites = np.uint64(len(counts))
    if np.uint64(positions[0] + shift) >= sites:  # Take away a ring's whole turns.
        shift -= (positions[0] + shift) // len(counts) * len(counts)
    for particle in range(np.uint64(len(positions))):
        site = np.uint64(positions[particle] + shift)
        counts[simd.minimum(site, site - sites)] += 1


@kernel(inline=True)
def write_shifted(positions: NDArray[Any], shift: int, out: NDArray[Any]) -> None:
    for particle in range(np.uint64(len(positions))):
        out[particle] = positions[particle] + shift


@kernel(inline=True)
def _crossed(positions: NDArray[Any], bond: int, sites: int) -> int:
    """Count the bond's crossings from a fixed origin: the sum of ``(x - bond - 1) // sites``."""
    turns = (positions[0] - bond - 1) // sites
    behind = first_reaching(positions, 0, len(positions), bond + 1 + (turns + 1) * sites, 0)
    return (turns + 1) * len(positions) - behind


@kernel(inline=True)
def note_passage(records: Records, replica: int, passed: int, step: int, width: int) -> int:
    """Note the levels that ``width`` is first to reach. Return how many are reached so far."""
    while passed < len(records.levels):
        if records.passage[replica, passed] == NOT_YET:
            if width < records.levels[passed]:
                break
            records.passage[replica, passed] = step
        passed += 1
    return passed
