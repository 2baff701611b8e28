"""Applying a block's proposals to a row, without a lattice and without a branch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.blocks import BLOCK_MOVES, Block
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.icg.surroundings import (
    ENERGY_CHANGES,
    FAR,
    IMPOSSIBLE,
    NEXT,
    SURROUNDINGS,
    distances,
    set_markers,
    walls_beside,
)

# What comes of a proposal, by [permits, forward, surroundings], flattened.
_MADE = (ENERGY_CHANGES != IMPOSSIBLE) & (np.arange(8)[:, None, None] >> (ENERGY_CHANGES + 1) & 1)
_STEPS = (_MADE * [[-1], [1]]).astype(np.int32).ravel()
_CHANGES = (_MADE * ENERGY_CHANGES).astype(np.int8).ravel()

_MANY_ON_A_RING = 64
_FEW_PARTICLES = 6


@kernel(inline=True)
def encode_proposals(rules: Rules, row: NDArray[np.int32], block: Block, live: int) -> None:
    """Work out, in vector code, all of each move's place in the tables but its distances."""
    for move in range(np.uint64(live + -live % 64)):  # Whole vectors leave no slow remainder.
        proposal = 2 * block.permits[move] + (block.directions[move] > 0)
        block.codes[move] = SURROUNDINGS * proposal + walls_beside(rules, row, block.slots[move])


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
    a loop of its own for each setting of the flags. The energy needs `encode_proposals` first.
    """
    live_moves = range(np.uint64(first), np.uint64(stop))
    few = len(row) - 2 <= _FEW_PARTICLES
    if rules.thermal and level is None and not (traces_width or few):  # LLVM leaves this one out.
        set_markers(rules, row, 0)
        for move in live_moves:
            _move_by_table(rules, row, block, move)
    elif rules.thermal or traces_energy:
        set_markers(rules, row, FAR * few)
        energy = block.energies[first]
        for move in live_moves:
            if few:
                change = _move_by_comparison(rules, row, block, move)
            else:
                change = _move_by_table(rules, row, block, move)
            if traces_width:
                energy += change
                block.widths[move + NEXT], block.energies[move + NEXT] = row_width(row), energy
            if level is not None and row_width(row) >= level:
                return np.int64(move)
    elif rules.ring is not None and level is None and not traces_width:  # nor this
        if len(row) < _MANY_ON_A_RING:
            _move_round_a_small_ring(rules, row, block, first, stop)
        else:
            for move in live_moves:
                _move_freely(rules, row, block, move)
    else:
        set_markers(rules, row, 1)  # near enough to be the walls
        for move in live_moves:
            _move_freely(rules, row, block, move)
            if traces_width:
                block.widths[move + NEXT] = row_width(row)
            if level is not None and row_width(row) >= level:
                return np.int64(move)
    return stop


@kernel(inline=True)
def _move_round_a_small_ring(
    rules: Rules, row: NDArray[np.int32], block: Block, first: int, stop: int
) -> None:
    """Move without markers, where the seam is met too often for a branch to be predicted.

    Vector code first finds the particle in each move's way, and how far off it is if it blocks it.
    """
    aheads, gaps = simd.stack_array(BLOCK_MOVES, np.uint32), simd.stack_array(BLOCK_MOVES, np.int32)
    particles = np.int32(len(row) - 2)
    for move in range(np.uint64(first), np.uint64(stop)):
        direction = np.int32(block.directions[move])
        ahead = np.int32(block.slots[move] + direction)
        turn = simd.where(np.uint32(ahead - 1) >= np.uint32(particles), direction, np.int32(0))
        aheads[move], gaps[move] = ahead - turn * particles, direction - turn * rules.sites
    for move in range(np.uint64(first), np.uint64(stop)):
        slot = block.slots[move]
        site = row[slot]
        target = np.int32(site + block.directions[move])
        row[slot] = simd.where(row[aheads[move]] == np.int32(site + gaps[move]), site, target)


@kernel(inline=True)
def _move_freely(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> None:
    slot, direction = block.slots[move], block.directions[move]
    ahead = np.uint64(slot + direction)
    if rules.ring is not None and ahead - NEXT >= np.uint64(len(row) - 2):
        set_markers(rules, row, 0)
    site = row[slot]
    target = np.int32(site + direction)
    after = simd.where(row[ahead] == target, site, target)
    if rules.ring is None and rules.sticky:
        after = simd.where(_is_stuck(rules, site), site, after)
    row[slot] = after


@kernel(inline=True)
def _move_by_table(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> Any:
    """Make a move if its permit allows, and return the change of energy."""
    slot = block.slots[move]
    entry = np.uint32(block.codes[move] + distances(row, slot))
    row[slot] += _STEPS[entry]
    if rules.ring is not None:
        set_markers(rules, row, 0)
    return _CHANGES[entry]


@kernel(inline=True)
def _move_by_comparison(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> Any:
    """Do the same in more instructions but less time, for where each move waits for the last."""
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
    row[slot] = after = simd.where((block.permits[move] >> (change + 1)) & 1 != 0, after, site)
    if rules.ring is not None:
        set_markers(rules, row, 0)
    return simd.where(after == site, 0, change)


@kernel(inline=True)
def _is_stuck(rules: Rules, site: Any) -> Any:
    """Whether a site is the first or the last, in one comparison."""
    return np.uint32(site - 1) >= np.uint32(max(rules.sites - 2, 0))


@kernel(inline=True)
def row_width(row: NDArray[np.int32]) -> int:
    return row[np.uint64(len(row) - 2)] - row[1]


@kernel(inline=True)
def row_energy(rules: Rules, row: NDArray[np.int32]) -> Any:
    pairs = np.int32(rules.ring is not None and row_width(row) == rules.sites - 1)
    for slot in range(np.uint64(2), np.uint64(len(row) - 1)):
        pairs = np.int32(pairs + (row[slot] == np.int32(row[slot - NEXT] + 1)))
    return pairs
