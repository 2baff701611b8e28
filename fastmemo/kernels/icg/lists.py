"""Lists of the moves that are possible, one for each kind, kept up to date as particles move.

A move's number is ``2 * slot + forward``. Its *kind* is ``3 * forward + 1 + change of energy``, so
all moves of a kind are equally likely.

A move can change the kinds of six moves: its particle's, and its neighbours'. In a cold game, most
are steps of a defect, such as a lone particle or a lone hole. Those leave as many of each kind
among the six, which then only swap places in the lists.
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

KINDS = 6

_UNLISTED = np.uint64(KINDS)
_KINDS = (ENERGY_CHANGES + np.array([[1], [4]])).astype(np.uint8)  # [forward, surroundings]
_KINDS[ENERGY_CHANGES == IMPOSSIBLE] = _UNLISTED
_TWO = np.uint64(2)
_NO_SWAP = 255


def _swaps() -> NDArray[np.uint8]:
    """Return whose place each of the six moves takes, or `_NO_SWAP`. `make_move` names the axes."""
    swaps = np.full((2, *[FAR + 1] * 4, 6), _NO_SWAP, np.uint8)
    for around in itertools.product(range(1, FAR + 1), repeat=4):
        # The five particles' distances, with the middle one on its lower site and on its upper.
        near = np.minimum(np.add(around, [[0, 0, 1, 0], [0, 1, 0, 0]]), FAR)
        kinds = _KINDS.T[4 * near[:, :-1] + near[:, 1:]].reshape(2, 6)
        lower, upper = kinds.argsort(kind="stable")
        if np.array_equal(kinds[0, lower], kinds[1, upper]):
            swaps[0, *around, lower], swaps[1, *around, upper] = upper, lower
    return swaps


_SWAPS = _swaps()


class Lists(NamedTuple):
    """Room for one replica's lists. An extra list, always empty, takes the impossible moves."""

    members: NDArray[np.uint32]  # the move at each place, which is ``kind << bits | rank``
    places: NDArray[np.uint32]  # the place of each move
    counts: NDArray[np.uint64]  # the length of each list
    bits: np.uint64


def new_lists(particles: int) -> Lists:
    bits = particles.bit_length()
    return Lists(
        np.empty((KINDS << bits) + 1, np.uint32),
        np.empty(2 * particles + 2, np.uint32),
        np.empty(KINDS + 1, np.uint64),
        np.uint64(bits),
    )


@kernel(inline=True)
def list_moves(rules: Rules, row: NDArray[np.int32], lists: Lists) -> None:
    """List all possible moves, in the order of the particles."""
    set_markers(rules, row, 0)
    lists.counts[:] = 0
    for slot in range(NEXT, np.uint64(len(row) - 1)):
        around = _surroundings(rules, row, slot)
        _append(lists, _TWO * slot, _KINDS[0, around])
        _append(lists, _TWO * slot + NEXT, _KINDS[1, around])


@kernel(inline=True)
def save_lists(lists: Lists, order: NDArray[np.uint32]) -> None:
    """Write the lists end to end, and then zeros. Their order decides what a draw picks."""
    at = np.uint64(0)
    for kind in range(_UNLISTED):
        for rank in range(lists.counts[kind]):
            order[at + rank] = lists.members[kind << lists.bits | rank]
        at += lists.counts[kind]
    for rest in range(at, np.uint64(len(order))):
        order[rest] = 0


@kernel(inline=True)
def restore_lists(
    rules: Rules, row: NDArray[np.int32], lists: Lists, order: NDArray[np.uint32]
) -> None:
    """Undo `save_lists`. Whatever moves ``order`` names, only possible ones are listed, once."""
    set_markers(rules, row, 0)
    lists.counts[:] = 0
    lists.places[:] = _UNLISTED << lists.bits
    for move in order:
        if move < 2:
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
        sources = _SWAPS[forward, outer_left, left, right, outer_right]
        if sources[0] != _NO_SWAP:
            _swap(lists, _TWO * (slot - NEXT), sources)
            return False
    elif left + right == 2 * FAR:  # Near an end of the row, only a lone particle has a short cut.
        return False

    left, right = slot - NEXT, slot + NEXT
    if rules.ring is not None:
        left, right = left if slot > 1 else particles, right if slot < particles else NEXT
    for each in (max(left, NEXT), slot, min(right, particles)):
        around = _surroundings(rules, row, each)
        _relist(lists, _TWO * each, _KINDS[0, around])
        _relist(lists, _TWO * each + NEXT, _KINDS[1, around])
    return True


@kernel(inline=True)
def _surroundings(rules: Rules, row: NDArray[np.int32], slot: Any) -> Any:
    return np.uint64(walls_beside(rules, row, slot)) + distances(row, slot)


@kernel(inline=True)
def _swap(lists: Lists, first: Any, sources: NDArray[np.uint8]) -> None:
    places = simd.stack_array(6, np.uint32)
    for index in range(np.uint64(6)):
        places[index] = lists.places[first + sources[index]]
    for index in range(np.uint64(6)):
        lists.places[first + index], lists.members[places[index]] = places[index], first + index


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
    if was != _UNLISTED:
        lists.counts[was] -= NEXT
        last = lists.members[was << lists.bits | lists.counts[was]]
        lists.members[place], lists.places[last] = last, place
    _append(lists, move, kind)
