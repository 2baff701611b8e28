"""Making the moves of part of a block, while recording them or while watching for a width."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.blocks import Block, list_offsets, live_before
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.icg.moves import apply_moves, row_energy, row_width
from fastmemo.kernels.icg.records import Records, record_probes, record_width
from fastmemo.kernels.search import first_reaching

_RECORDS_WORTH_A_TRACE = 24
_NO_LEVEL = 2**31 - 1


class Stretch(NamedTuple):
    """The moves ``made:until`` of a block that begins at move ``origin``."""

    origin: int
    sparse: bool
    made: int
    until: int


@kernel(inline=True)
def record_stretch(
    rules: Rules,
    row: NDArray[np.int32],
    shift: int,
    block: Block,
    stretch: Stretch,
    stop: int,
    times: NDArray[np.int64],
    records: Records,
    replica: int,
    recorded: int,
    follows_energy: bool,
    energy: int,
) -> tuple[int, int]:
    """Play a stretch, and take the records due in it. Return the next record, and the energy.

    The energy is followed move by move if ``follows_energy``, and else counted at each record.
    """
    origin, sparse, made, until = stretch
    first = live_before(rules, block, sparse, made - origin)
    last = live_before(rules, block, sparse, until - origin)
    due = recorded
    if due < len(times) and times[due] * rules.moves <= until:
        due = first_reaching(times, due + 1, len(times), until // rules.moves + 1, 0)

    # Pause at each record, unless a trace of the whole stretch serves them all.
    counts_energy = len(records.energy) > 0 and not follows_energy
    reads_row = counts_energy or records.probes is not None
    crowded = due - recorded >= _RECORDS_WORTH_A_TRACE and not reads_row
    traced = follows_energy or len(records.area) > 0 or crowded
    block.widths[first], block.energies[first] = row_width(row), energy
    applied = first
    for index in range(due if traced and not reads_row else recorded, due + 1):
        live = last
        if index < due:
            live = live_before(rules, block, sparse, times[index] * rules.moves - origin)
        apply_moves(rules, row, block, applied, live, traced, follows_energy, None)
        block.widths[live], applied = row_width(row), live
        if index < due:
            if counts_energy:
                block.energies[live] = row_energy(rules, row)
            record_probes(records.probes, replica, index, row[1:-1], shift)
            if reads_row:
                record_width(records, replica, index, row_width(row), block.energies[live])

    if due > recorded and not reads_row:
        _record_trace(rules, block, stretch, times[:due], recorded, records, replica)
    if len(records.area):
        records.area[replica] += _area_change(rules, block, stretch, first, last, stop)
    return due, block.energies[last]


@kernel(inline=True)
def _record_trace(
    rules: Rules,
    block: Block,
    stretch: Stretch,
    times: NDArray[np.int64],
    first: int,
    records: Records,
    replica: int,
) -> None:
    """Look up the width and the energy at ``times[first:]``, which all fall in the stretch."""
    for index in range(np.uint64(first), np.uint64(len(times))):
        offset = times[index] * rules.moves - stretch.origin
        live = np.uint64(live_before(rules, block, stretch.sparse, offset))
        record_width(records, replica, index, block.widths[live], block.energies[live])


@kernel(inline=True)
def watch_stretch(
    rules: Rules, row: NDArray[np.int32], block: Block, stretch: Stretch, level: int
) -> int:
    """Play a stretch until a step may end with the width at ``level``. Return the moves made."""
    origin, sparse, made, until = stretch
    if row_width(row) >= level:  # within a step, of which only the end counts
        until, level = min(until, made - made % rules.moves + rules.moves), _NO_LEVEL
    first = live_before(rules, block, sparse, made - origin)
    last = live_before(rules, block, sparse, until - origin)
    reaching = apply_moves(rules, row, block, first, last, False, False, level)
    if reaching == last:
        return until
    return origin + (block.offsets[reaching] if sparse else _dense_offset(block, reaching)) + 1


@kernel(inline=True)
def _dense_offset(block: Block, move: int) -> Any:
    """Return how many of a dense block's moves come before one of its live ones."""
    word = first_reaching(block.ranks, 0, len(block.ranks), move + 1, 0) - 1
    coins = block.coins[word]
    for _ in range(move - block.ranks[word]):
        coins &= coins - np.uint64(1)
    return 64 * word + np.int64(simd.trailing_zeros(coins))


@kernel(inline=True)
def _area_change(
    rules: Rules, block: Block, stretch: Stretch, first: int, last: int, stop: int
) -> int:
    """Sum the change of width in each live move, times the steps up to ``stop`` that see it."""
    if not stretch.sparse:
        list_offsets(block)
    area = 0
    for move in range(np.uint64(first), np.uint64(last)):
        steps_before = stretch.origin + block.offsets[move]
        if rules.moves > 1:
            steps_before //= rules.moves
        area += (block.widths[move + np.uint64(1)] - block.widths[move]) * (stop - steps_before)
    return area
