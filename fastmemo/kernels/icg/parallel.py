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
    NEVER,
    Probes,
    Records,
    note_passage,
    record_probes,
    record_width,
)
from fastmemo.kernels.icg.sweeps import REACH, Strip, SweepRules, Window, play_sweeps
from fastmemo.kernels.search import first_reaching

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


def new_strip(rules: SweepRules) -> tuple[Strip, NDArray[Any]]:
    """Allocate an empty strip, and its seats."""
    occupied, shut_rightward, shut_leftward = (new_planes(rules.words) for _ in range(3))
    generator = np.zeros((4, CHUNK_WORDS), np.uint64)
    strip = Strip(occupied, occupied.ravel(), shut_rightward, shut_leftward, generator)
    return strip, np.empty(max(CHUNK_WORDS // rules.words, 1), _SEAT)


@kernel
def advance_in_sweeps(
    rules: SweepRules,
    strip: Strip,
    seats: Any,
    positions: NDArray[np.int32],
    generators: NDArray[np.uint64],
    now: int,
    stop: int,
    times: NDArray[np.int64],
    records: Records,
    probes: Probes | None,
) -> None:
    """Take each replica from step ``now`` to ``stop``, filling ``records`` at ``times``.

    ``generators`` is ``[replica, a, b, c or counter, lane]``, with a lane for each word of the
    lattice, up to a chunk's.
    """
    _build_walls(rules, strip, seats)
    for first in range(0, len(positions), len(seats)):
        replicas = range(first, min(first + len(seats), len(positions)))
        for replica in replicas:
            _sit(strip, seats[replica - first], positions[replica], generators[replica], now)
        step, window = now, _first_window(rules, positions[first])
        while True:
            until = NEVER
            for replica in replicas:
                seat, row = seats[replica - first], positions[replica]
                if seat.due == step:
                    _find_ends(rules, strip, seat)
                    horizon = _watch(rules, records, seat, replica, stop)
                    next_record = _record(
                        strip, seat, window, row, replica, now, times, records, probes
                    )
                    seat.due = min(horizon, next_record)
                    if horizon == step:
                        _update_positions(strip, seat, window, row)
                        _leave(strip, seat, generators[replica])
                until = min(until, seat.due)
            if until == NEVER:
                break
            window = play_sweeps(rules, strip, window, (until - step) * rules.moves)
            step = until


@kernel(glue=True)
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


@kernel(glue=True)
def _leave(strip: Strip, seat: Any, generator: Any) -> None:
    clear(strip.occupied, seat.lowest, seat.highest)
    for word in range(generator.shape[0]):
        for lane in range(generator.shape[1]):
            generator[word, lane] = strip.generator[word, seat.lane + lane]
    seat.due = NEVER


@kernel(glue=True)
def _first_window(rules: SweepRules, row: NDArray[np.int32]) -> Window:
    """Return the chunks from the first bond that holds one particle to the last."""
    particles = len(row)
    left_jam = first_reaching(row, 0, particles, 1, 1)
    right_jam = particles - first_reaching(row, 0, particles, rules.sites - particles, 1)
    first_bond = left_jam - 1 if left_jam else row[0] - 1
    last_bond = rules.sites - right_jam - 1 if right_jam else row[-1]
    return 1 + first_bond // CHUNK_SITES, 1 + max(last_bond, 0) // CHUNK_SITES


@kernel(glue=True)
def _find_ends(rules: SweepRules, strip: Strip, seat: Any) -> None:
    """Begin the look that is due, by finding the replica's first and last particles again."""
    reach = REACH * min((seat.due - seat.seen) * rules.moves, rules.sites)
    end = seat.origin + rules.sites - 1
    seat.lowest = lowest_from(strip.occupied, max(seat.lowest - reach, seat.origin))
    seat.highest = highest_from(strip.occupied, min(seat.highest + reach, end))
    seat.seen = seat.due


@kernel(glue=True)
def _watch(rules: SweepRules, records: Records, seat: Any, replica: int, stop: int) -> int:
    """Note any levels reached. Return the first step that could reach another, or be its last."""
    if not len(records.levels):
        return stop
    width = seat.highest - seat.lowest
    seat.noted = note_passage(records, replica, seat.noted, seat.seen, width)
    if seat.noted == len(records.levels):
        return seat.seen
    gap = records.levels[seat.noted] - width
    return min(seat.seen + 1 + (gap - 1) // (2 * REACH * rules.moves), stop)


@kernel(glue=True)
def _record(
    strip: Strip,
    seat: Any,
    window: Window,
    row: NDArray[np.int32],
    replica: int,
    now: int,
    times: NDArray[np.int64],
    records: Records,
    probes: Probes | None,
) -> int:
    """Take the records of this step, and return the step of the next."""
    width, energy = seat.highest - seat.lowest, 0
    while seat.noted < len(times) and times[seat.noted] == seat.seen:
        if probes is not None:
            _update_positions(strip, seat, window, row)
            record_probes(probes, replica, seat.noted, row, 0)
        if len(records.energy):
            energy = count_pairs(strip.occupied, seat.lowest, seat.highest)
        record_width(records, replica, seat.noted, width, energy)
        seat.noted += 1
    if len(records.area):
        records.area[replica] += width if seat.seen > now else 0
        return seat.seen + 1
    return times[seat.noted] if seat.noted < len(times) else NEVER


@kernel(glue=True)
def _update_positions(strip: Strip, seat: Any, window: Window, row: NDArray[np.int32]) -> None:
    """List the particles in the window again. No other has moved."""
    first_site, last_site = window[0] * CHUNK_SITES, (window[1] + 1) * CHUNK_SITES
    lowest, highest = max(seat.lowest, first_site), min(seat.highest, last_site)
    before = first_reaching(row, 0, len(row), first_site - seat.origin, 0)
    list_sites(strip.occupied, lowest, highest, seat.origin, row[before:])
