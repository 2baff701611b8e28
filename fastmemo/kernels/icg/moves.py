"""Applying a block's proposals, without a lattice and without a branch.

Particles never pass each other, so a *row* lists their sites in order, with one marker before and
one after. Only the next particle in the row can block a move, or form a pair. On a ring, each
marker is the particle at the other end, one turn away.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.blocks import BLOCK_MOVES, Block
from fastmemo.kernels.icg.layout import Rules

_NEXT = np.uint64(1)  # An unsigned index stays unsigned only if this is too.


@kernel(inline=True)
def apply_moves(
    rules: Rules,
    row: NDArray[np.int32],
    block: Block,
    first: int,
    stop: int,
    traces_width: bool,
    traces_energy: bool,
    level: int | None,
) -> Any:
    """Make the live moves ``first:stop``, and extend the block's trace of the width or of both.

    Return ``stop``, or end early and return the move that takes the width to ``level``. LLVM makes
    a loop of its own for each setting of the flags.
    """
    live_moves = range(np.uint64(first), np.uint64(stop))
    if rules.thermal or traces_energy:
        _set_markers(rules, row, 3)  # too far out to form a pair
        energy = block.energies[first]
        for move in live_moves:
            change = _move_by_energy(rules, row, block, move)
            if traces_width:
                energy += change
                block.widths[move + _NEXT], block.energies[move + _NEXT] = row_width(row), energy
            if level is not None and row_width(row) >= level:
                return np.int64(move)
    else:
        _set_markers(rules, row, 1)  # near enough to be the walls
        ahead, gaps = (
            simd.stack_array(BLOCK_MOVES, np.uint32),
            simd.stack_array(BLOCK_MOVES, np.int32),
        )
        if rules.ring is not None:
            for move in live_moves:
                ahead[move], gaps[move] = _round_the_ring(rules, row, block, move)
        for move in live_moves:
            _move_freely(rules, row, block, move, ahead[move], gaps[move])
            if traces_width:
                block.widths[move + _NEXT] = row_width(row)
            if level is not None and row_width(row) >= level:
                return np.int64(move)
    return stop


@kernel(inline=True)
def _round_the_ring(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> Any:
    """Return the slot of the particle in a move's way, and how far off it is if it blocks it.

    Vector code finds these faster than the markers could be kept up to date.
    """
    particles, direction = np.int32(len(row) - 2), np.int32(block.directions[move])
    ahead = np.int32(block.slots[move] + direction)
    turn = np.int32(
        simd.where(np.uint32(ahead - 1) >= np.uint32(particles), direction, np.int32(0))
    )
    return ahead - turn * particles, direction - turn * rules.sites


@kernel(inline=True)
def _move_freely(
    rules: Rules, row: NDArray[np.int32], block: Block, move: Any, ahead: Any, gap: Any
) -> None:
    slot, direction = block.slots[move], block.directions[move]
    site = row[slot]
    target = np.int32(site + direction)
    if rules.ring is not None:
        row[slot] = simd.where(row[ahead] == np.int32(site + gap), site, target)
    else:
        after = simd.where(row[np.uint64(slot + direction)] == target, site, target)
        row[slot] = simd.where(_is_stuck(rules, site), site, after) if rules.sticky else after


@kernel(inline=True)
def _move_by_energy(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> Any:
    """Make a move if its permit allows, and return the change of energy."""
    slot, direction = block.slots[move], block.directions[move]
    site = row[slot]
    ahead, behind = row[np.uint64(slot + direction)], row[np.uint64(slot - direction)]
    target = np.int32(site + direction)
    joins, leaves = ahead == np.int32(target + direction), behind == np.int32(site - direction)
    change = np.int64(joins) - np.int64(leaves)
    after = simd.where(ahead == target, site, target)
    if rules.ring is None:
        outside = np.uint32(target) >= np.uint32(rules.sites)
        after = simd.where(_is_stuck(rules, site) if rules.sticky else outside, site, after)
    after = simd.where((block.permits[move] >> (change + 1)) & 1 != 0, after, site)
    row[slot] = after
    if rules.ring is not None:
        _set_markers(rules, row, 0)
    return simd.where(after == site, 0, change)


@kernel(inline=True)
def _is_stuck(rules: Rules, site: Any) -> Any:
    """Whether a site is the first or the last, in one comparison."""
    return np.uint32(site - 1) >= np.uint32(max(rules.sites - 2, 0))


@kernel(inline=True)
def _set_markers(rules: Rules, row: NDArray[np.int32], distance: int) -> None:
    end = np.uint64(len(row) - 1)
    if rules.ring is None:
        row[0], row[end] = -distance, rules.sites - 1 + distance
    else:
        row[0], row[end] = row[end - _NEXT] - rules.sites, row[1] + rules.sites


@kernel(inline=True)
def row_width(row: NDArray[np.int32]) -> int:
    return row[np.uint64(len(row) - 2)] - row[1]


@kernel(inline=True)
def row_energy(rules: Rules, row: NDArray[np.int32]) -> Any:
    pairs = np.int32(rules.ring is not None and row_width(row) == rules.sites - 1)
    for slot in range(np.uint64(2), np.uint64(len(row) - 1)):
        pairs = np.int32(pairs + (row[slot] == np.int32(row[slot - _NEXT] + 1)))
    return pairs
