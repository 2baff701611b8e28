"""Lists of the moves that are possible, one for each kind, kept up to date as particles move.

A move's number is ``2 * slot + forward``. Its *kind* is ``3 * forward + 2 + change of energy``, so
all moves of a kind are equally likely. Kind 0, whose list stays empty, is for the impossible.

A move can change the kinds of six moves: its particle's, and its neighbours'. As far as they can,
the six swap places in the lists, which takes no branch. That is all there is to the commonest moves
of a cold game: the steps of a defect, such as a lone particle or a lone hole.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg.layout import Rules
from fastmemo.kernels.icg.surroundings import (
    ENERGY_CHANGES,
    FAR,
    IMPOSSIBLE,
    NEXT,
    capped,
    distances,
    set_markers,
    walls_beside,
)

_UNLISTED, _KIND_COUNT = np.uint64(0), 7
_KINDS = (ENERGY_CHANGES + np.array([[2], [5]])).astype(np.uint8) * (ENERGY_CHANGES != IMPOSSIBLE)
_TWO = np.uint64(2)


def _plan(before: list[int], after: list[int]) -> tuple[list[int], int]:
    """Return whose place each of six moves takes, and a bit for each that must change lists."""
    sources = list(range(6))
    for move, other in itertools.permutations(range(6), 2):
        held, offered = before[sources[move]], before[sources[other]]
        if held != after[move] == offered != after[other]:
            sources[move], sources[other] = sources[other], sources[move]
    return sources, sum(1 << move for move in range(6) if before[sources[move]] != after[move])


def _plans() -> NDArray[np.uint8]:
    """Tabulate `_plan` and the six new kinds. `make_move` names the axes."""
    plans = np.zeros((2, *[FAR + 1] * 4, 13), np.uint8)
    for around in itertools.product(range(1, FAR + 1), repeat=4):
        # The five particles' distances, with the middle one on its lower site and on its upper.
        near = np.minimum(np.add(around, [[0, 0, 1, 0], [0, 1, 0, 0]]), FAR)
        kinds = _KINDS.T[(FAR + 1) * near[:, :-1] + near[:, 1:]].reshape(2, 6).tolist()
        for forward in (0, 1):
            sources, unmatched = _plan(kinds[1 - forward], kinds[forward])
            plans[forward, *around] = *sources, *kinds[forward], unmatched
    return plans


_PLANS = _plans()


class Lists(NamedTuple):
    """Room for one replica's lists. Memory is touched only where particles can move."""

    members: NDArray[np.uint32]  # the move at each place, which is ``kind << bits | rank``
    places: NDArray[np.uint32]  # the place of each move
    counts: NDArray[np.uint64]  # the length of each list
    bits: np.uint64


def new_lists(particles: int) -> Lists:
    bits = particles.bit_length()
    return Lists(
        np.empty(_KIND_COUNT << bits, np.uint32),
        np.zeros(2 * particles + 2, np.uint32),
        np.zeros(_KIND_COUNT, np.uint64),
        np.uint64(bits),
    )


@kernel(glue=True)
def list_moves(rules: Rules, row: NDArray[np.int32], lists: Lists, low: int, high: int) -> None:
    """List the possible moves in order, given a window that has every particle that can move."""
    set_markers(rules, row, 0)
    _clear(lists)
    particles = len(row) - 2
    for particle in range(low, high):
        slot = np.uint64(particle + 1 - particles * (particle >= particles))
        around = _surroundings(rules, row, slot)
        _append(lists, _TWO * slot, _KINDS[0, around])
        _append(lists, _TWO * slot + NEXT, _KINDS[1, around])


@kernel(glue=True)
def save_lists(lists: Lists, order: NDArray[np.uint32]) -> None:
    """Write the lists end to end, over zeros. Their order decides what a draw picks."""
    at = np.uint64(0)
    for kind in range(np.uint64(len(lists.counts))):  # LLVM would unroll a constant count.
        for rank in range(lists.counts[kind]):
            order[at], at = lists.members[kind << lists.bits | rank], at + NEXT


@kernel(glue=True)
def restore_lists(
    rules: Rules, row: NDArray[np.int32], lists: Lists, order: NDArray[np.uint32]
) -> None:
    """Undo `save_lists`. Whatever moves ``order`` names, only possible ones are listed, once."""
    set_markers(rules, row, 0)
    _clear(lists)
    for at in range(len(order)):
        move, order[at] = np.uint64(order[at]), 0
        if move < _TWO:
            break
        _relist(lists, move, _KINDS[move & NEXT, _surroundings(rules, row, move >> NEXT)])


@kernel(inline=True)
def pick_move(lists: Lists, kind: Any, bits: np.uint64) -> Any:
    """Return the move that is ``bits / 2**64`` of the way along a kind's list."""
    count, half = lists.counts[kind], np.uint64(32)
    rank = ((bits >> half) * count + (np.uint32(bits) * count >> half)) >> half
    return np.uint64(lists.members[kind << lists.bits | rank])


@kernel(inline=True)
def make_move(rules: Rules, row: NDArray[np.int32], lists: Lists, move: Any) -> bool:
    """Make a listed move, and mend the lists. Return whether their lengths may have changed."""
    slot, forward, particles = move >> NEXT, move & NEXT, np.uint64(len(row) - 2)
    lower = row[slot] + np.int64(forward) - 1  # of the two sites
    row[slot] = lower + np.int64(forward)
    if rules.ring is not None:
        set_markers(rules, row, 0)

    # How far the neighbours are from the two sites, and the next particles from them.
    left, right = capped(lower - row[slot - NEXT]), capped(row[slot + NEXT] - (lower + 1))
    if _TWO < slot < particles - NEXT:
        outer_left = capped(row[slot - NEXT] - row[slot - _TWO])
        outer_right = capped(row[slot + _TWO] - row[slot + NEXT])
        plan = _PLANS[forward, outer_left, left, right, outer_right]
        return _follow(lists, _TWO * (slot - NEXT), plan[:6], plan[6:12], plan[12])
    if left + right == 2 * FAR:  # Near an end of the row, only a lone particle has a short cut.
        return False

    left, right = slot - NEXT, slot + NEXT
    if rules.ring is not None:
        left, right = left if slot > 1 else particles, right if slot < particles else NEXT
    for each in (simd.maximum(left, NEXT), slot, simd.minimum(right, particles)):
        around = _surroundings(rules, row, each)
        _relist(lists, _TWO * each, _KINDS[0, around])
        _relist(lists, _TWO * each + NEXT, _KINDS[1, around])
    return True


@kernel(inline=True)
def _clear(lists: Lists) -> None:
    for kind in range(np.uint64(len(lists.counts))):
        for rank in range(lists.counts[kind]):
            lists.places[lists.members[kind << lists.bits | rank]] = 0
        lists.counts[kind] = 0


@kernel(inline=True)
def _surroundings(rules: Rules, row: NDArray[np.int32], slot: Any) -> Any:
    return np.uint64(walls_beside(rules, row, slot)) + distances(row, slot)


@kernel(inline=True)
def _follow(lists: Lists, first: Any, sources: Any, kinds: Any, unmatched: Any) -> bool:
    """Carry out a `_plan` for the six moves from ``first`` on. Return whether any changed lists."""
    places = simd.stack_array(6, np.uint32)
    for index in range(np.uint64(6)):
        places[index] = lists.places[first + sources[index]]
    for index in range(np.uint64(6)):
        lists.places[first + index], lists.members[places[index]] = places[index], first + index
    left = np.uint64(unmatched)
    while left:
        index = simd.trailing_zeros(left)
        _relist(lists, first + index, kinds[index])
        left &= left - NEXT
    return unmatched != 0


@kernel(inline=True)
def _append(lists: Lists, move: Any, kind: Any) -> None:
    count = lists.counts[kind]
    place = np.uint64(kind) << lists.bits | count
    lists.members[place], lists.places[move] = move, place
    lists.counts[kind] = count + np.uint64(kind != _UNLISTED)


@kernel(inline=True)
def _relist(lists: Lists, move: Any, kind: Any) -> None:
    place = lists.places[move]
    was = place >> lists.bits
    if was == kind:
        return
    # An unlisted move's place is 0, and so is the move that fills it, which spares a branch.
    lists.counts[was] -= np.uint64(was != _UNLISTED)
    last = lists.members[was << lists.bits | lists.counts[was]] * np.uint64(was != _UNLISTED)
    lists.members[place], lists.places[last] = last, place
    _append(lists, move, kind)
