"""Playing replicas from one step to another, block by block, and recording on the way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.icg.blocks import (
    Block,
    choose_window,
    draw_block,
    first_above,
    list_offsets,
    live_before,
    new_block,
)
from fastmemo.kernels.icg.generator import GENERATOR_WORDS
from fastmemo.kernels.icg.layout import Records, Rules, State
from fastmemo.kernels.icg.moves import apply_moves, row_energy, row_width

_RECORDS_WORTH_A_TRACE = 24


def advance(
    rules: Rules, state: State, now: int, stop: int, times: NDArray[np.int64], records: Records
) -> None:
    """Take each replica from step ``now`` to ``stop``, filling zeroed ``records`` at ``times``.

    ``times`` are ordered and lie in that range, ends included. No draw depends on any argument
    after ``state``, so neither does a trajectory.
    """
    row = np.empty(state.positions.shape[1] + 2, np.int32)
    next_generator = np.empty(GENERATOR_WORDS, np.uint64)
    _advance(rules, state, now, stop, times, records, row, next_generator, new_block())


@kernel
def _advance(
    rules: Rules,
    state: State,
    now: int,
    stop: int,
    times: NDArray[np.int64],
    records: Records,
    row: NDArray[np.int32],
    next_generator: NDArray[np.uint64],
    block: Block,
) -> None:
    particles, goal = len(row) - 2, stop * rules.moves
    needs_energy = len(records.energy) > 0
    needs_trace = needs_energy or len(records.area) > 0
    needs_sites = len(records.lattice) > 0 or len(records.occupancy) > 0

    for replica in range(len(state.positions)):
        generator, cursor = state.generator[replica], state.block[replica]
        _copy(state.positions[replica], row[1:-1])
        energy = row_energy(row) if needs_energy else 0
        moves_made, recorded = now * rules.moves, 0
        while True:
            origin = cursor[0]
            if moves_made == origin:
                cursor[1], cursor[2] = choose_window(rules, row)
            if moves_made == goal and recorded == len(times):
                break

            _copy(generator, next_generator)
            end = origin + draw_block(rules, next_generator, particles, cursor[1], cursor[2], block)
            sparse = cursor[2] - cursor[1] < particles
            until = min(end, goal)
            first = live_before(rules, block, sparse, moves_made - origin)
            last = live_before(rules, block, sparse, until - origin)
            due = first_above(times, recorded, until // rules.moves)

            # Pause at each record, unless a trace of the whole block serves them all.
            traced = needs_trace or due - recorded >= _RECORDS_WORTH_A_TRACE
            block.widths[first], block.energies[first] = row_width(row), energy
            applied = first
            for index in range(recorded if needs_sites or not traced else due, due + 1):
                live = last
                if index < due:
                    live = live_before(rules, block, sparse, times[index] * rules.moves - origin)
                apply_moves(rules, row, block, applied, live, traced, needs_energy)
                block.widths[live] = row_width(row)
                if index < due:
                    _record_sites(row, records, replica, index)
                applied = live
            energy = block.energies[last]

            if due > recorded:
                _record_trace(rules, block, sparse, origin, times[:due], recorded, records, replica)
            if len(records.area):
                area = _area_change(rules, block, sparse, origin, first, last, stop)
                if moves_made == now * rules.moves:
                    area += block.widths[first] * (stop - now)
                records.area[replica] += area

            moves_made, recorded = until, due
            if until == end:
                cursor[0] = end
                _copy(next_generator, generator)
        _copy(row[1:-1], state.positions[replica])


@kernel(inline=True)
def _copy(source: Any, target: Any) -> None:
    for index in range(np.uint64(len(source))):
        target[index] = source[index]


@kernel(inline=True)
def _record_sites(row: NDArray[np.int32], records: Records, replica: int, index: int) -> None:
    if len(records.lattice):
        for slot in range(1, len(row) - 1):
            records.lattice[replica, index, np.uint32(row[slot])] = 1
    if len(records.occupancy):
        for slot in range(1, len(row) - 1):
            records.occupancy[index, np.uint32(row[slot])] += 1


@kernel(inline=True)
def _record_trace(
    rules: Rules,
    block: Block,
    sparse: bool,
    origin: int,
    times: NDArray[np.int64],
    first: int,
    records: Records,
    replica: int,
) -> None:
    """Look up the width and the energy at ``times[first:]``, which all fall in the block."""
    for index in range(np.uint64(first), np.uint64(len(times))):
        live = np.uint64(live_before(rules, block, sparse, times[index] * rules.moves - origin))
        width = np.int64(block.widths[live])
        records.width_moments[index, 0] += width
        records.width_moments[index, 1] += width * width
        if len(records.width):
            records.width[np.uint64(replica), index] = width
        if len(records.energy):
            records.energy[np.uint64(replica), index] = block.energies[live]


@kernel(inline=True)
def _area_change(
    rules: Rules, block: Block, sparse: bool, origin: int, first: int, last: int, stop: int
) -> int:
    """Sum the change of width in each live move, times the steps up to ``stop`` that see it."""
    if not sparse:
        list_offsets(block)
    area = 0
    for move in range(np.uint64(first), np.uint64(last)):
        steps_before = origin + block.offsets[move]
        if rules.moves > 1:
            steps_before //= rules.moves
        area += (block.widths[move + np.uint64(1)] - block.widths[move]) * (stop - steps_before)
    return area
