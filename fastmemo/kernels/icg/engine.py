"""Playing replicas from one step to another, block by block.

A block is played in *stretches*. One ends where a record must read the row. Records that need only
the width and the energy can instead be looked up in the trace of a longer stretch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.blocks import (
    BLOCK,
    Block,
    choose_window,
    draw_block,
    list_offsets,
    live_before,
)
from fastmemo.kernels.icg.cold import draw_events, end_block, play_events, take_census
from fastmemo.kernels.icg.generator import load_generator, store_generator
from fastmemo.kernels.icg.layout import Rules, State
from fastmemo.kernels.icg.lists import Lists, new_lists, restore_lists, save_lists
from fastmemo.kernels.icg.moves import apply_moves, prepare_moves, row_energy, row_width
from fastmemo.kernels.icg.records import (
    NEVER,
    Probes,
    Records,
    Request,
    note_passage,
    record_probes,
    record_width,
    write_shifted,
)
from fastmemo.kernels.icg.surroundings import NEXT
from fastmemo.kernels.search import first_reaching

# A pause lets the caller act, and moves a ring's row back to zero before it can overflow.
_BLOCKS_BETWEEN_PAUSES = 2**15  # and as many again for every so many particles:
_PARTICLES_WORTH_A_PAUSE = 2**20
_MOVES_WORTH_A_RECOUNT = 40  # of the energy, and one more for every so many particles:
_PARTICLES_COUNTED_IN_A_MOVE = 8
_RECORDS_WORTH_A_TRACE = 24
_NO_LEVEL = 2**31 - 1


class _Task(NamedTuple):
    now: int
    stop: int
    times: NDArray[np.int64]
    follows_energy: bool  # move by move, even in dense blocks. Otherwise a record counts it.
    most_blocks: int


def advance(rules: Rules, state: State, request: Request) -> Iterator[int]:
    """Play each replica. One that takes long pauses now and then, and its step is yielded."""
    now, stop, times, records, probes = request
    replicas, particles = state.positions.shape
    recount = _MOVES_WORTH_A_RECOUNT + particles // _PARTICLES_COUNTED_IN_A_MOVE
    most_blocks = _BLOCKS_BETWEEN_PAUSES * (1 + particles // _PARTICLES_WORTH_A_PAUSE)
    task = _Task(now, stop, times, (stop - now) * rules.moves < recount * len(times), most_blocks)
    row = np.empty(particles + 2, np.int32)
    # Without lists there is less to compile. But areas are summed for a range of temperatures,
    # and then one kernel should serve them all.
    lists = new_lists(particles) if rules.may_turn_cold or len(records.area) else None
    fixed, place = (rules, state, task, records, probes, row, lists), (0, now * rules.moves, 0)
    while (place := _advance(*fixed, *place))[0] < replicas:
        yield place[1] // rules.moves


@kernel
def _advance(
    rules: Rules,
    state: State,
    task: _Task,
    records: Records,
    probes: Probes | None,
    row: NDArray[np.int32],
    lists: Lists | None,
    first: int,
    made: int,
    recorded: int,
) -> tuple[int, int, int]:
    """Go on from replica ``first``, its moves made and its next record. Return the same three."""
    # The row is int32, so a ring's is kept near zero.
    block, start = simd.stack_array(1, BLOCK)[0], task.now * rules.moves
    for replica in range(first, len(state.positions)):
        positions, inner = state.positions[replica], row[1:-1]
        shift = positions[0] if rules.ring is not None else 0
        write_shifted(positions, -shift, inner)
        if len(records.area) and made == start:
            records.area[replica] += row_width(row) * (task.stop - task.now)
        if lists is not None and state.cold_cursors[replica].is_cold:
            restore_lists(rules, row, lists, state.orders[replica])
        paused, made, recorded = _play(
            rules, state, task, records, probes, row, shift, lists, block, replica, made, recorded
        )
        if lists is not None and state.cold_cursors[replica].is_cold:
            save_lists(lists, state.orders[replica])
        write_shifted(inner, shift, positions)
        if paused:
            return replica, made, recorded
        made, recorded = start, 0
    return len(state.positions), made, recorded


@kernel(glue=True)
def _play(
    rules: Rules,
    state: State,
    task: _Task,
    records: Records,
    probes: Probes | None,
    row: NDArray[np.int32],
    shift: int,
    lists: Lists | None,
    block: Block,
    replica: int,
    made: int,
    recorded: int,
) -> tuple[bool, int, int]:
    """Play the replica whose particles stand at ``row + shift``, to its end or to a pause."""
    cursor, cold, times = state.cursors[replica], state.cold_cursors[replica], task.times
    goal, wants_energy, sums_area = task.stop * rules.moves, len(records.energy), len(records.area)
    energy, counted, passed = 0, False, 0  # The energy is only counted when a record needs it.
    for _ in range(task.most_blocks):
        origin, generator = cursor.origin, load_generator(state.generators[replica])
        if made == origin:
            cursor.low, cursor.high = choose_window(rules, row)
            if lists is not None and rules.may_turn_cold:
                take_census(rules, row, lists, cursor, cold)
        if lists is not None and cold.is_cold:
            generator = draw_events(generator, rules.cold_events, block)
            follows_energy, by_table, last = wants_energy > 0, True, cold.played
        else:
            generator = draw_block(generator, rules, len(row) - 2, cursor.low, cursor.high, block)
            follows_energy = wants_energy > 0 and (task.follows_energy or not block.dense)
            by_table = rules.thermal or follows_energy
            prepare_moves(rules, row, block, by_table)
            last = live_before(block, made - origin, 0, block.live)

        while made - origin < block.length:
            # The stretch starts at live move `first`, and ends `until` moves into the block.
            first, until, level = last, min(goal - origin, block.length), _NO_LEVEL
            if len(records.levels):
                step, within = divmod(made, rules.moves)
                if not within:
                    passed = note_passage(records, replica, passed, step, row_width(row))
                if passed == len(records.levels):
                    return False, made, recorded
                if row_width(row) < records.levels[passed]:
                    level = records.levels[passed]
                else:  # Only the end of this step counts.
                    until = min(until, made - within + rules.moves - origin)
            if made == goal and recorded == len(times):
                return False, made, recorded
            crowd = _move_of(rules, times, recorded + _RECORDS_WORTH_A_TRACE)
            looks_up = probes is None and (
                follows_energy if wants_energy else crowd - origin <= until
            )
            if not looks_up:
                until = min(until, _move_of(rules, times, recorded) - origin)

            block.widths[first], block.energies[first] = row_width(row), 0
            if lists is not None and cold.is_cold:
                last = play_events(rules, row, lists, block, cursor, cold, until, level)
            else:
                traced = looks_up | follows_energy | (sums_area + len(records.levels) > 0)
                last = live_before(block, until, first, block.live)
                last = apply_moves(rules, row, block, first, last, by_table, traced, level)
            block.widths[last] = width = row_width(row)
            if block.dense and (width >= level or sums_area):
                list_offsets(block, first if sums_area else last - 1, last)
            if width >= level:
                until = block.offsets[last - 1] + 1
            made = origin + min(until, block.length)

            if sums_area:
                records.area[replica] += _area_change(rules, block, origin, first, last, task.stop)
            counted &= follows_energy
            if _move_of(rules, times, recorded) <= made:
                if wants_energy and not counted:
                    energy, counted = row_energy(rules, row) - block.energies[last], True
                due = recorded + 1
                if _move_of(rules, times, due) <= made:
                    due = first_reaching(times, due, len(times), made // rules.moves + 1, 0)
                _record_trace(
                    rules, block, origin, first if looks_up else last, last, energy,
                    times, recorded, due, records, replica,
                )  # fmt: skip
                if probes is not None:
                    for index in range(recorded, due):
                        record_probes(probes, replica, index, row[1:-1], shift)
                recorded = due
            energy += block.energies[last]

        if lists is not None:
            end_block(rules, row, block, cursor, cold)
        cursor.origin = made
        store_generator(state.generators[replica], generator)
    return True, made, recorded


@kernel(inline=True)
def _move_of(rules: Rules, times: NDArray[np.int64], index: int) -> int:
    return times[np.uint64(index)] * rules.moves if index < len(times) else NEVER


@kernel(inline=True)
def _record_trace(
    rules: Rules,
    block: Block,
    origin: int,
    live: int,
    last: int,
    energy: int,
    times: NDArray[np.int64],
    recorded: int,
    due: int,
    records: Records,
    replica: int,
) -> None:
    """Look up the records ``recorded:due`` in the trace of the live moves ``live:last``."""
    for index in range(np.uint64(recorded), np.uint64(due)):
        live = live_before(block, times[index] * rules.moves - origin, live, last)
        width, change = block.widths[np.uint64(live)], block.energies[np.uint64(live)]
        record_width(records, replica, index, width, energy + change)


@kernel(inline=True)
def _area_change(rules: Rules, block: Block, origin: int, first: int, last: int, stop: int) -> int:
    """Sum the change of width in each live move, times the steps up to ``stop`` that see it."""
    area = 0
    for move in range(np.uint64(first), np.uint64(last)):
        steps_before = origin + block.offsets[move]
        if rules.moves > 1:
            steps_before //= rules.moves
        area += (block.widths[move + NEXT] - block.widths[move]) * (stop - steps_before)
    return area
