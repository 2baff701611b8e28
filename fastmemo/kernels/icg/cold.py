"""Cold blocks, which spend no time on refused moves.

This is the n-fold way of Bortz, Kalos and Lebowitz. An *event* is a move that is made. The lists'
lengths give the chance that the next move is one, so the wait for it is geometric, and it is of
each kind in proportion to that kind's share of the chance.

A replica changes between these blocks and the others only as one ends, and on no grounds but its
own past. Either sort draws afresh from the game's law, so the switch leaves that law exact.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.blocks import Block
from fastmemo.kernels.icg.generator import LANES, draw, draw_logarithms, draw_uniform, failure_scale
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.icg.lists import Lists, list_moves, make_move, pick_move
from fastmemo.kernels.icg.moves import row_width
from fastmemo.kernels.icg.records import NEVER
from fastmemo.kernels.icg.surroundings import NEXT
from fastmemo.kernels.simd.prefetch import prefetch

# The costs of an event that only swaps places in the lists, and of a slow one, in `event_cost`.
_QUICK_COST, _SLOW_COST = 0.6, 2.1
# The series of 1 / log(1 - x) + 1 / x, highest power first. It is exact to rounding up to 1 / 32.
_GREGORY = (33953 / 3628800, 275 / 24192, 863 / 60480, 3 / 160, 19 / 720, 1 / 24, 1 / 12, 1 / 2)
_CACHED_PARTICLES = 2**15  # With more, the next event's memory is asked for ahead of time.
_LONGEST_WAIT = 2.0**62  # No run has more moves.


@kernel(glue=True)
def take_census(rules: Rules, row: NDArray[np.int32], lists: Lists, cursor: Any, cold: Any) -> None:
    """As a block begins, list the possible moves if that is due, and make it cold if that pays."""
    too_early = 4 * cursor.origin < rules.census_moves * (len(row) - 2)  # to repay a short run
    if cold.is_cold or cold.until_census > 0 or too_early:
        return
    list_moves(rules, row, lists, cursor.low, cursor.high)
    cold.until_census = min(cursor.origin, rules.census_moves * (cursor.high - cursor.low)) + 1
    cold.latest = cursor.origin
    event_chance = _cumulate(rules.rates, lists.counts)[-1]
    cold.is_cold = event_chance * rules.event_cost < _live_chance(rules, row, cursor)


@kernel(inline=True)
def draw_events(generator: Any, events: int, block: Block) -> Any:
    """Make ``block`` a cold one, whose offsets are found as it is played. Return the generator."""
    block.dense, block.live, block.length = False, events, NEVER
    for first in range(0, events, LANES):
        waits, generator = draw_logarithms(generator)
        kinds, generator = draw_uniform(generator)
        picks, generator = draw(generator)
        simd.store(block.waits, first, waits)
        simd.store(block.kinds, first, kinds)
        simd.store(block.picks, first, picks)
    return generator


@kernel(inline=True)
def play_events(
    rules: Rules,
    row: NDArray[np.int32],
    lists: Lists,
    block: Block,
    cursor: Any,
    cold: Any,
    until: int,
    level: int,
) -> int:
    """Play and trace the events among the block's first ``until`` moves.

    They end early with one that takes the width to ``level``. Return the block's events so far.
    """
    played, events = np.uint64(cold.played), np.uint64(block.live)
    latest, width = cold.latest - cursor.origin, row_width(row)
    energy: Any = 0
    bounds, scale, changed = rules.rates, 0.0, True
    while played < events and width < level:
        if changed:
            bounds = _cumulate(rules.rates, lists.counts)
            scale = _wait_scale(bounds[-1])
        wait = np.int64(simd.minimum(block.waits[played] * scale, _LONGEST_WAIT))
        if wait >= until - latest:
            break
        block.offsets[played] = latest + wait
        latest += wait + 1

        kind = _pick_kind(bounds, block.kinds[played])
        move = pick_move(lists, kind, block.picks[played])
        played += NEXT
        if len(row) > _CACHED_PARTICLES and played < events:
            likely = pick_move(lists, _pick_kind(bounds, block.kinds[played]), block.picks[played])
            prefetch(row, likely >> NEXT)
            prefetch(lists.places, likely)
        changed = make_move(rules, row, lists, move)
        if changed:
            energy += (np.int64(kind) - 1) % 3 - 1
            cold.slow += 1
        width = row_width(row)
        block.widths[played], block.energies[played] = width, energy

    cold.played, cold.latest = played, cursor.origin + latest
    if played == events:
        block.length = latest
    return cold.played


@kernel(inline=True)
def end_block(rules: Rules, row: NDArray[np.int32], block: Block, cursor: Any, cold: Any) -> None:
    """Count down to the census, or switch back if a cold block cost more than it spared."""
    if not cold.is_cold:
        cold.until_census -= block.live
        return
    cost = _QUICK_COST * (block.live - cold.slow) + _SLOW_COST * cold.slow
    loss = cost * rules.event_cost - block.length * _live_chance(rules, row, cursor)
    if loss > 0:
        cold.is_cold = False
        cold.until_census += np.int64(loss * rules.census_moves / 4)  # Losses stay a small share.
    cold.played = cold.slow = 0


@kernel(inline=True)
def _live_chance(rules: Rules, row: NDArray[np.int32], cursor: Any) -> float:
    """Return the chance that a move is live, in a block that is not cold."""
    return rules.live * 2.0**-64 * (cursor.high - cursor.low) / (len(row) - 2)


@kernel(inline=True)
def _cumulate(rates: tuple[float, ...], counts: Any) -> tuple[float, ...]:
    """Return the chance that the next move is an event of each kind or of an earlier one."""
    a, b, c, d, e, f = rates
    a, b, c = a * np.int64(counts[1]), b * np.int64(counts[2]), c * np.int64(counts[3])
    d, e, f = d * np.int64(counts[4]), e * np.int64(counts[5]), f * np.int64(counts[6])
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
def _wait_scale(chance: float) -> float:
    """Return ``1 / log(1 - chance)``, even for a chance too small to be taken from 1."""
    if chance > 1 / 32:
        return failure_scale(chance)[0]
    series = 0.0
    for coefficient in _GREGORY:
        series = series * chance + coefficient
    return series - 1 / chance
