"""The parallel update: putting replicas on a strip, playing it, and looking at them on the way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.icg.bitplanes import (
    CHUNK_SITES,
    CHUNK_WORDS,
    WORD_SITES,
    clear,
    count_pairs,
    highest_from,
    list_sites,
    lowest_from,
    new_planes,
    occupy,
)
from fastmemo.kernels.icg.records import (
    Passage,
    Records,
    note_passage,
    record_probes,
    record_width,
)
from fastmemo.kernels.icg.sweeps import REACH, Strip, SweepRules, play_sweeps
from fastmemo.kernels.search import first_reaching

_NEVER = 2**63 - 1

# A place for one replica on the strip. Its sites count from the strip's first.
_SEAT = np.dtype(
    [
        ("origin", np.int64),  # the replica's site 0
        ("lane", np.int64),  # its first generator
        ("lowest", np.int64),  # its first and last particles, when it was last looked at
        ("highest", np.int64),
        ("seen", np.int64),  # the step of that look
        ("due", np.int64),  # the step of the next
        ("noted", np.int64),  # how many records it has taken, or levels it has reached
    ]
)


def advance_in_sweeps(
    rules: SweepRules,
    positions: NDArray[np.int32],
    generators: NDArray[np.uint64],
    now: int,
    stop: int,
    times: NDArray[np.int64],
    records: Records,
) -> None:
    """Take each replica from step ``now`` to ``stop``, filling ``records`` at ``times``.

    ``generators`` is ``[replica, word of the state, lane]``, with a lane for each word of the
    lattice, up to a chunk's.
    """
    words = rules.words
    generator = np.zeros((generators.shape[1], CHUNK_WORDS), np.uint64)
    strip = Strip(new_planes(words), new_planes(words), new_planes(words), generator)
    seats = np.empty(max(CHUNK_WORDS // words, 1), _SEAT)
    _advance(rules, positions, generators, now, stop, times, records, strip, seats)


@kernel
def _advance(
    rules: SweepRules,
    positions: NDArray[np.int32],
    generators: NDArray[np.uint64],
    now: int,
    stop: int,
    times: NDArray[np.int64],
    records: Records,
    strip: Strip,
    seats: Any,
) -> None:
    _build_walls(rules, strip, seats)
    for first in range(0, len(positions), len(seats)):
        seated = min(len(seats), len(positions) - first)
        for place in range(seated):
            _sit(strip, seats[place], positions[first + place], generators[first + place], now)
        low, high = _first_window(rules, positions[first])
        step = now
        while True:
            until = _NEVER
            for place in range(seated):
                seat, replica = seats[place], first + place
                if seat.due == step:
                    row = positions[replica]
                    width = _measure(rules, strip, seat, step)
                    seat.due = _watch(rules, records.passage, seat, replica, width, stop)
                    leaves = seat.due == step
                    while seat.noted < len(times) and times[seat.noted] == step:
                        if records.probes is not None:
                            _update_positions(strip, seat, low, high, row)
                            record_probes(records.probes, replica, seat.noted, row, 0)
                        energy = 0
                        if len(records.energy):
                            energy = count_pairs(strip.occupied, seat.lowest, seat.highest)
                        record_width(records, replica, seat.noted, width, energy)
                        seat.noted += 1
                    if seat.noted < len(times):
                        seat.due = times[seat.noted]
                    if len(records.area):
                        records.area[replica] += width if step > now else 0
                        seat.due = step + 1
                    if leaves:
                        _update_positions(strip, seat, low, high, row)
                        _leave(strip, seat, generators[replica])
                until = min(until, seat.due)
            if until == _NEVER:
                break
            low, high = play_sweeps(rules, strip, low, high, (until - step) * rules.moves)
            step = until


@kernel(inline=True)
def _build_walls(rules: SweepRules, strip: Strip, seats: Any) -> None:
    for place in range(len(seats)):
        seat = seats[place]
        seat.lane = place * rules.words
        seat.origin = CHUNK_SITES + seat.lane * WORD_SITES
        end = seat.origin + rules.sites - 1
        occupy(strip.shut_leftward, seat.origin - 1)
        occupy(strip.shut_rightward, end)
        if rules.sticky:
            occupy(strip.shut_rightward, seat.origin)
            occupy(strip.shut_leftward, end - 1)


@kernel(inline=True)
def _sit(strip: Strip, seat: Any, row: NDArray[np.int32], generator: Any, step: int) -> None:
    origin = seat.origin
    for particle in range(np.uint64(len(row))):
        occupy(strip.occupied, origin + row[particle])
    for word in range(generator.shape[0]):
        for lane in range(generator.shape[1]):
            strip.generator[word, seat.lane + lane] = generator[word, lane]
    seat.lowest, seat.highest = origin + row[0], origin + row[-1]
    seat.seen, seat.due, seat.noted = step, step, 0


@kernel(inline=True)
def _leave(strip: Strip, seat: Any, generator: Any) -> None:
    clear(strip.occupied, seat.lowest, seat.highest)
    for word in range(generator.shape[0]):
        for lane in range(generator.shape[1]):
            generator[word, lane] = strip.generator[word, seat.lane + lane]
    seat.due = _NEVER


@kernel(inline=True)
def _first_window(rules: SweepRules, row: NDArray[np.int32]) -> tuple[int, int]:
    """Return the chunks from the first bond that holds one particle to the last."""
    particles = len(row)
    left_jam = first_reaching(row, 0, particles, 1, 1)
    right_jam = particles - first_reaching(row, 0, particles, rules.sites - particles, 1)
    first_bond = left_jam - 1 if left_jam else row[0] - 1
    last_bond = rules.sites - right_jam - 1 if right_jam else row[-1]
    return 1 + first_bond // CHUNK_SITES, 1 + max(last_bond, 0) // CHUNK_SITES


@kernel(inline=True)
def _measure(rules: SweepRules, strip: Strip, seat: Any, step: int) -> int:
    """Find a replica's end particles again, and return its width."""
    reach = REACH * min((step - seat.seen) * rules.moves, rules.sites)
    end = seat.origin + rules.sites - 1
    seat.lowest = lowest_from(strip.occupied, max(seat.lowest - reach, seat.origin))
    seat.highest = highest_from(strip.occupied, min(seat.highest + reach, end))
    seat.seen = step
    return seat.highest - seat.lowest


@kernel(inline=True)
def _watch(
    rules: SweepRules, passage: Passage | None, seat: Any, replica: int, width: int, stop: int
) -> int:
    """Note any levels reached. Return the first step at which the replica might be done."""
    if passage is None:
        return stop
    seat.noted = note_passage(passage, replica, seat.noted, seat.seen, width)
    if seat.noted == len(passage.levels):
        return seat.seen
    gap = passage.levels[seat.noted] - width
    return min(seat.seen + 1 + (gap - 1) // (2 * REACH * rules.moves), stop)


@kernel(inline=True)
def _update_positions(strip: Strip, seat: Any, low: int, high: int, row: NDArray[np.int32]) -> None:
    """List the particles in the window again. No other has moved."""
    lowest = max(seat.lowest, low * CHUNK_SITES)
    highest = min(seat.highest, (high + 1) * CHUNK_SITES)
    before = first_reaching(row, 0, len(row), low * CHUNK_SITES - seat.origin, 0)
    list_sites(strip.occupied, lowest, highest, seat.origin, row[before:])
