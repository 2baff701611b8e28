"""Applying a block's proposals to a row, without a lattice and without a branch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.blocks import Block
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.icg.surroundings import (
    ENERGY_CHANGES,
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
_ANY_CHANGE = 0b111


@kernel(inline=True)
def prepare_moves(rules: Rules, row: NDArray[np.int32], block: Block, by_table: bool) -> None:
    """Work out, in vector code, what `apply_moves` needs and no position affects."""
    particles = np.int32(len(row) - 2)
    live_moves = range(np.uint64(block.live + 63 & -64))  # Whole vectors leave no slow remainder.
    if by_table:  # All of a move's place in the tables but its distances.
        for move in live_moves:
            permits = block.permits[move] if rules.thermal else _ANY_CHANGE
            proposal = 2 * permits + (block.directions[move] > 0)
            block.codes[move] = SURROUNDINGS * proposal + walls_beside(
                rules, row, block.slots[move]
            )
    elif rules.ring is not None:  # The particle in a move's way, and how far off it would block it.
        for move in live_moves:
            direction = np.int32(block.directions[move])
            ahead = np.int32(block.slots[move] + direction)
            turn = simd.where(np.uint32(ahead - 1) >= np.uint32(particles), direction, np.int32(0))
            block.aheads[move] = ahead - turn * particles
            block.gaps[move] = direction - turn * rules.sites


@kernel(inline=True)
def apply_moves(
    rules: Rules,
    row: NDArray[np.int32],
    block: Block,
    first: int,
    stop: int,
    by_table: bool,
    traced: bool,
    level: int,
) -> Any:
    """Make the live moves ``first:stop``, and return where they ended.

    Only ``by_table`` are permits heeded, and the energy known. If they are ``traced``, they extend
    the block's trace, and end with any that takes the width to ``level``.
    """
    live_moves = range(np.uint64(first), np.uint64(stop))
    set_markers(rules, row, 1 - by_table)  # One site off, markers serve as walls.
    if by_table and traced:
        energy = 0
        for move in live_moves:
            energy += _move_by_table(rules, row, block, move)
            block.energies[move + NEXT] = energy
            block.widths[move + NEXT] = width = row_width(row)
            if width >= level:
                return np.int64(move) + 1
    elif traced:
        for move in live_moves:
            _move_freely(rules, row, block, move)
            block.widths[move + NEXT] = width = row_width(row)
            if width >= level:
                return np.int64(move) + 1
    elif by_table:
        for move in live_moves:
            _move_by_table(rules, row, block, move)
    else:
        for move in live_moves:
            _move_freely(rules, row, block, move)
    return stop


@kernel(inline=True)
def _move_freely(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> None:
    slot, direction = block.slots[move], block.directions[move]
    site = row[slot]
    target = np.int32(site + direction)
    if rules.ring is not None:
        blocked = row[block.aheads[move]] == np.int32(site + block.gaps[move])
    else:
        blocked = row[np.uint64(slot + direction)] == target
        if rules.sticky:  # One comparison finds the first site and the last.
            blocked |= np.uint32(site - 1) >= np.uint32(max(rules.sites - 2, 0))
    row[slot] = simd.where(blocked, site, target)


@kernel(inline=True)
def _move_by_table(rules: Rules, row: NDArray[np.int32], block: Block, move: Any) -> Any:
    """Make a move if its permit allows, and return the change of energy."""
    slot = np.uint64(block.slots[move])
    entry = np.uint32(block.codes[move] + distances(row, slot))
    row[slot] += _STEPS[entry]
    if rules.ring is not None:
        set_markers(rules, row, 0)
    return _CHANGES[entry]


@kernel(inline=True)
def row_width(row: NDArray[np.int32]) -> int:
    return row[np.uint64(len(row) - 2)] - row[1]


@kernel(inline=True)
def row_energy(rules: Rules, row: NDArray[np.int32]) -> Any:
    pairs = np.int32(rules.ring is not None and row_width(row) == rules.sites - 1)
    for slot in range(np.uint64(2), np.uint64(len(row) - 1)):
        pairs = np.int32(pairs + (row[slot] == np.int32(row[slot - NEXT] + 1)))
    return pairs
