"""Cold blocks, which spend no time on refused moves.

This is the n-fold way of Bortz, Kalos and Lebowitz. An *event* is a move that is made. The lists'
lengths give the chance that the next move is one, so the wait for it is geometric, and it is of
each kind in proportion to that kind's share of the chance.

A replica changes between these blocks and the others only as one ends, and on no grounds but its
own past. Either sort draws afresh from the game's law, so the switch leaves that law exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.generator import (
    LANES,
    draw,
    draw_failures,
    draw_uniform,
    failure_scale,
    load_generator,
    store_generator,
)
from fastmemo.kernels.icg.layout import Rules, State
from fastmemo.kernels.icg.lists import Lists, list_moves, make_move, new_lists, pick_move
from fastmemo.kernels.icg.moves import row_width
from fastmemo.kernels.icg.records import Records, record_probes, record_width
from fastmemo.kernels.icg.surroundings import NEXT
from fastmemo.kernels.simd.prefetch import prefetch

# The columns of `State.cold`: whether the block is cold; if not, the live moves until the next
# census; if so, its events so far, the moves made up to the latest, and the events that were slow.
COLD_COLUMNS = 5
IS_COLD, UNTIL_CENSUS, _PLAYED, _LATEST, _SLOW = range(COLD_COLUMNS)

# The costs of an event that only swaps places in the lists, and of a slow one, in `event_cost`.
_QUICK_COST, _SLOW_COST = 0.6, 2.1
# The series of 1 / log(1 - x) + 1 / x, highest power first. It is exact to rounding up to 1 / 32.
_GREGORY = (33953 / 3628800, 275 / 24192, 863 / 60480, 3 / 160, 19 / 720, 1 / 24, 1 / 12, 1 / 2)
_CACHED_PARTICLES = 2**15  # With more, the next event's memory is asked for ahead of time.
_LONGEST_WAIT = 2.0**62  # No run has more moves.


class ColdBlock(NamedTuple):
    """Room for a cold block: the lists, and three random numbers for each event."""

    lists: Lists
    waits: NDArray[np.float64]  # the logarithm of a uniform number
    kinds: NDArray[np.float64]  # a uniform number
    ranks: NDArray[np.uint64]  # random bits


def new_cold_block(rules: Rules, particles: int) -> ColdBlock:
    waits, kinds, ranks = np.empty((3, rules.cold_events))
    return ColdBlock(new_lists(particles), waits, kinds, ranks.view(np.uint64))


@kernel(inline=True)
def turns_cold(
    rules: Rules, row: NDArray[np.int32], block: ColdBlock, window: Any, cold: Any
) -> bool:
    """As a block begins, list the possible moves if that is due, and make it cold if that pays."""
    made, low, high = window[0], window[1], window[2]
    too_early = 4 * made < rules.census_moves * (len(row) - 2)  # for a census to repay a short run
    if cold[IS_COLD] or cold[UNTIL_CENSUS] > 0 or too_early:
        return False
    list_moves(rules, row, block.lists, low, high)
    cold[UNTIL_CENSUS], cold[_LATEST] = min(made, rules.census_moves * (high - low)) + 1, made
    event_chance = _cumulate(rules, block.lists)[-1]
    cold[IS_COLD] = event_chance * rules.event_cost < _live_chance(rules, row, window)
    return cold[IS_COLD] != 0


@kernel
def play_cold(
    rules: Rules,
    row: NDArray[np.int32],
    shift: int,
    block: ColdBlock,
    state: State,
    made: int,
    stop: int,
    level: int,
    times: NDArray[np.int64],
    records: Records,
    replica: int,
    recorded: int,
    energy: int,
) -> tuple[int, int, int]:
    """Play to the block's end, to step ``stop``, or until a step may end with a width of ``level``.

    Take the records due on the way. Return the moves made, the next record and the energy.
    """
    lists, cold, goal = block.lists, state.cold[replica], stop * rules.moves
    generator = _draw_events(load_generator(state.generator[replica]), block)
    bounds = _cumulate(rules, lists)
    scale, latest, width, area = _wait_scale(bounds[-1]), cold[_LATEST], row_width(row), 0
    if width >= level:  # within a step, of which only the end counts
        goal = min(goal, made - made % rules.moves + rules.moves)
    pause, played = 0, np.uint64(cold[_PLAYED])

    while played < np.uint64(rules.cold_events):
        wait = np.int64(min(block.waits[played] * scale, _LONGEST_WAIT))
        if wait >= pause - latest:  # A record or the goal comes first.
            unchanged_until = latest + min(wait, goal - latest)
            while recorded < len(times) and times[recorded] * rules.moves <= unchanged_until:
                record_probes(records.probes, replica, recorded, row[1:-1], shift)
                record_width(records, replica, recorded, width, energy)
                recorded += 1
            if unchanged_until == goal:
                break
            pause = times[recorded] * rules.moves if recorded < len(times) else goal
        latest += wait + 1

        kind = _pick_kind(bounds, block.kinds[played])
        move = pick_move(lists, kind, block.ranks[played])
        played += NEXT
        if len(row) > _CACHED_PARTICLES and played < np.uint64(rules.cold_events):
            likely = pick_move(lists, _pick_kind(bounds, block.kinds[played]), block.ranks[played])
            prefetch(row, likely >> NEXT)
            prefetch(lists.places, likely)
        if make_move(rules, row, lists, move):
            energy += (int(np.int64(kind)) - 1) % 3 - 1
            cold[_SLOW] += 1
            bounds = _cumulate(rules, lists)
            scale = _wait_scale(bounds[-1])

        growth, width = row_width(row) - width, row_width(row)
        if len(records.area):
            area += growth * (stop - (latest - 1) // rules.moves)
        if width >= level:
            goal = pause = min(goal, latest + -latest % rules.moves)

    if len(records.area):
        records.area[replica] += area
    cold[_PLAYED], cold[_LATEST] = played % np.uint64(rules.cold_events), latest
    if played < np.uint64(rules.cold_events):
        return goal, recorded, energy
    _end_block(rules, row, state, replica)
    store_generator(state.generator[replica], generator)
    return latest, recorded, energy


@kernel(inline=True)
def _end_block(rules: Rules, row: NDArray[np.int32], state: State, replica: int) -> None:
    """Switch back if the block cost more than the live moves that it spared."""
    cold, window = state.cold[replica], state.block[replica]
    cost = _QUICK_COST * (rules.cold_events - cold[_SLOW]) + _SLOW_COST * cold[_SLOW]
    loss = cost * rules.event_cost - (cold[_LATEST] - window[0]) * _live_chance(rules, row, window)
    if loss > 0:
        cold[IS_COLD] = 0
        cold[UNTIL_CENSUS] += int(loss * rules.census_moves / 4)  # Losses stay a small share.
        state.order[replica] = 0
    window[0], cold[_SLOW] = cold[_LATEST], 0


@kernel(inline=True)
def _live_chance(rules: Rules, row: NDArray[np.int32], window: Any) -> float:
    """Return the chance that a move is live, in a block that is not cold."""
    return rules.live * 2.0**-64 * (window[2] - window[1]) / (len(row) - 2)


@kernel(inline=True)
def _draw_events(generator: Any, block: ColdBlock) -> Any:
    for first in range(0, len(block.waits), LANES):
        logarithms, generator = draw_failures(generator, simd.splat(1.0, LANES))
        kinds, generator = draw_uniform(generator)
        ranks, generator = draw(generator)
        simd.store(block.waits, first, logarithms)
        simd.store(block.kinds, first, kinds)
        simd.store(block.ranks, first, ranks)
    return generator


@kernel(inline=True)
def _cumulate(rules: Rules, lists: Lists) -> tuple[float, ...]:
    """Return the chance that the next move is an event of each kind or of an earlier one."""
    a, b, c = _chance(rules, lists, 1), _chance(rules, lists, 2), _chance(rules, lists, 3)
    d, e, f = _chance(rules, lists, 4), _chance(rules, lists, 5), _chance(rules, lists, 6)
    back = a + b + c
    return a, a + b, back, back + d, back + (d + e), back + (d + e + f)


@kernel(inline=True)
def _pick_kind(bounds: tuple[float, ...], uniform: float) -> Any:
    # Positive floats are in the order of their bits, and those are quicker to compare.
    pick, kind = simd.reinterpret(uniform * bounds[-1], np.uint64), NEXT
    for bound in bounds[:-1]:
        kind += np.uint64(pick >= simd.reinterpret(bound, np.uint64))
    return kind


@kernel(inline=True)
def _chance(rules: Rules, lists: Lists, kind: int) -> float:
    return rules.rates[kind - 1] * np.int64(lists.counts[kind])


@kernel(inline=True)
def _wait_scale(chance: float) -> float:
    """Return ``1 / log(1 - chance)``, even for a chance too small to be taken from 1."""
    if chance > 1 / 32:
        return failure_scale(chance)[0]
    series = 0.0
    for coefficient in _GREGORY:
        series = series * chance + coefficient
    return series - 1 / chance
