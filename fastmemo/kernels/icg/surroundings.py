"""What a particle can do, looked up from its surroundings.

Particles never pass each other, so a *row* lists their sites in order, with one marker before and
one after. Only the next particle in the row can block a move, or form a pair. On a ring, each
marker is the particle at the other end, one turn away.

A particle's *surroundings* are one small number: the distances to both its neighbours, as far as
they matter, and whether either is a wall.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmemo._jit import kernel
from fastmemo.kernels.icg.layout import Rules

NEXT = np.uint64(1)  # An unsigned index stays unsigned only if this is too.
FAR = 3  # A neighbour at this distance can neither block a move nor form a pair.
SURROUNDINGS = 128
IMPOSSIBLE = 2

_FIRST, _LAST, _STICKY = 16, 32, 64


def _energy_changes() -> NDArray[np.int8]:
    code = np.arange(SURROUNDINGS)
    distance = np.stack([code >> 2 & FAR, code & FAR])
    wall = np.stack([code & _FIRST, code & _LAST]) > 0
    paired, joins = ~wall & (distance == 1), ~wall & (distance == 2)
    stuck = (distance == 0).any(axis=0) & (code & _STICKY > 0)
    blocked = paired | (distance == 0) | stuck
    return np.where(blocked, IMPOSSIBLE, joins.astype(int) - paired[::-1]).astype(np.int8)


ENERGY_CHANGES = _energy_changes()
"""``[forward, surroundings]``: what a move does to the energy, or `IMPOSSIBLE`."""


@kernel(inline=True)
def walls_beside(rules: Rules, row: NDArray[np.int32], slot: Any) -> Any:
    """Return the part of a particle's surroundings that never changes."""
    if rules.ring is not None:
        return 0
    return _FIRST * (slot == 1) + _LAST * (slot == np.uint32(len(row) - 2)) + _STICKY * rules.sticky


@kernel(inline=True)
def distances(row: NDArray[np.int32], slot: Any) -> Any:
    """Return the rest of its surroundings. A line's markers must be on its end sites."""
    left, right = capped(row[slot] - row[slot - NEXT]), capped(row[slot + NEXT] - row[slot])
    return np.uint64(FAR + 1) * left + right


@kernel(inline=True)
def capped(distance: int) -> Any:
    """Return ``min(distance, FAR)``, in a form that LLVM does not turn into a branch."""
    return np.uint64(min(np.int32(distance - FAR), np.int32(0)) + FAR)


@kernel(inline=True)
def set_markers(rules: Rules, row: NDArray[np.int32], beyond: int) -> None:
    """Place the markers. On a line, they stand so many sites beyond its ends."""
    end = np.uint64(len(row) - 1)
    if rules.ring is None:
        row[0], row[end] = -beyond, rules.sites - 1 + beyond
    else:
        row[0], row[end] = row[end - NEXT] - rules.sites, row[1] + rules.sites
