"""Playing replicas from one step to another, block by block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.icg.blocks import Block, choose_window, draw_block, new_block
from fastmemo.kernels.icg.cold import (
    IS_COLD,
    UNTIL_CENSUS,
    ColdBlock,
    new_cold_block,
    play_cold,
    turns_cold,
)
from fastmemo.kernels.icg.generator import GENERATOR_WORDS
from fastmemo.kernels.icg.layout import Rules, State
from fastmemo.kernels.icg.lists import restore_lists, save_lists
from fastmemo.kernels.icg.moves import encode_proposals, row_energy, row_width
from fastmemo.kernels.icg.records import Passage, Records, note_passage
from fastmemo.kernels.icg.stretches import Stretch, record_stretch, watch_stretch

_FARTHEST_DRIFT = 2**20
_BLOCKS_BETWEEN_PAUSES = 2**15  # and as many again for every so many particles:
_PARTICLES_WORTH_A_PAUSE = 2**20
_MOVES_WORTH_A_RECOUNT = 40  # and one more for every so many particles:
_PARTICLES_COUNTED_IN_A_MOVE = 8


def advance(
    rules: Rules, state: State, now: int, stop: int, times: NDArray[np.int64], records: Records
) -> None:
    """Take each replica from step ``now`` to ``stop``, filling ``records`` at ``times``.

    ``times`` are ordered and lie in that range, ends included. No draw depends on any argument
    after ``state``, so neither does a trajectory.
    """
    particles = state.positions.shape[1]
    recount = _MOVES_WORTH_A_RECOUNT + particles // _PARTICLES_COUNTED_IN_A_MOVE
    follows_energy = len(records.energy) > 0 and (stop - now) * rules.moves < recount * len(times)
    room = np.empty(particles + 2, np.int32), np.empty(GENERATOR_WORDS, np.uint64), new_block()
    cold = None if state.cold is None else new_cold_block(rules, particles)
    # A frozen replica may come alive for any length of time, so it pauses to let Ctrl-C act.
    most_blocks = _BLOCKS_BETWEEN_PAUSES * (1 + particles // _PARTICLES_WORTH_A_PAUSE)
    task = rules, state, now, stop, times, records, records.passage, follows_energy, most_blocks
    replica, made, recorded = 0, now * rules.moves, 0
    while replica < len(state.positions):
        replica, made, recorded = _advance(*task, replica, made, recorded, cold, *room)


@kernel
def _advance(
    rules: Rules,
    state: State,
    now: int,
    stop: int,
    times: NDArray[np.int64],
    records: Records,
    passage: Passage | None,
    follows_energy: bool,
    most_blocks: int,
    first: int,
    made: int,
    recorded: int,
    cold: ColdBlock | None,
    row: NDArray[np.int32],
    next_generator: NDArray[np.uint64],
    block: Block,
) -> tuple[int, int, int]:
    """Go on from replica ``first``, its moves made and its next record. Return the same three."""
    particles, goal = len(row) - 2, stop * rules.moves
    for replica in range(first, len(state.positions)):
        positions, generator = state.positions[replica], state.generator[replica]
        cursor = state.block[replica]
        # On a ring, the row is kept near zero, and its particles stand at ``row + shift``.
        shift = positions[0] if rules.ring is not None else 0
        _copy(positions, row[1:-1], -shift)
        energy = row_energy(rules, row) if follows_energy else 0
        end, passed, live, blocks = made, 0, 0, 0
        if cold is not None and state.cold[replica, IS_COLD]:
            restore_lists(rules, row, cold.lists, state.order[replica])
            energy = row_energy(rules, row)
        if len(records.area) and made == now * rules.moves:
            records.area[replica] += row_width(row) * (stop - now)

        while True:
            origin = cursor[0]
            if made == origin:
                cursor[1], cursor[2] = choose_window(rules, row)
                if cold is not None and turns_cold(rules, row, cold, cursor, state.cold[replica]):
                    energy = row_energy(rules, row)
            if rules.ring is not None and abs(row[1]) > _FARTHEST_DRIFT:
                shift += row[1]
                _copy(row, row, -row[1])
            if passage is not None and made % rules.moves == 0:
                passed = note_passage(passage, replica, passed, made // rules.moves, row_width(row))
                if passed == len(passage.levels):
                    break
            if made == goal and recorded == len(times):
                break
            if (blocks := blocks + 1) > most_blocks:
                break

            if cold is not None and state.cold[replica, IS_COLD]:
                level = rules.sites if passage is None else passage.levels[passed]
                made, recorded, energy = play_cold(
                    rules, row, shift, cold, state, made, stop, level, times, records,
                    replica, recorded, energy,
                )  # fmt: skip
                end = made
                continue

            if made == end:
                _copy(generator, next_generator, np.uint64(0))
                low, high = cursor[1], cursor[2]
                live, length = draw_block(rules, next_generator, particles, low, high, block)
                end = origin + length
                if rules.thermal or follows_energy:
                    encode_proposals(rules, row, block, live)
            stretch = Stretch(origin, cursor[2] - cursor[1] < particles, made, min(end, goal))
            made = stretch.until
            if passage is not None:
                made = watch_stretch(rules, row, block, stretch, passage.levels[passed])
            else:
                recorded, energy = record_stretch(
                    rules, row, shift, block, stretch, stop, times, records,
                    replica, recorded, follows_energy, energy,
                )  # fmt: skip
            if made == end:
                cursor[0] = end
                _copy(next_generator, generator, np.uint64(0))
                if cold is not None:
                    state.cold[replica, UNTIL_CENSUS] -= live
        _copy(row[1:-1], positions, shift)
        if cold is not None and state.cold[replica, IS_COLD]:
            save_lists(cold.lists, state.order[replica])
        if blocks > most_blocks:
            return replica, made, recorded
        made, recorded = now * rules.moves, 0
    return len(state.positions), made, recorded


@kernel(inline=True)
def _copy(source: Any, target: Any, plus: Any) -> None:
    for index in range(np.uint64(len(source))):
        target[index] = source[index] + plus
