"""What the sequential engine reads and writes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Rules(NamedTuple):
    """A game in the engine's terms. Chances are in units of 2**-64."""

    sites: int
    moves: int
    sticky: bool
    ring: bool | None
    """None on a line. Being of another type, it gives rings machine code of their own."""
    thermal: bool
    """Whether a live move can be refused for its change of energy."""
    may_turn_cold: bool
    live: np.uint64
    """The chance that a move is non-zero, and passes the likeliest of the acceptance tests."""
    forward: np.uint64
    """The chance that a live move is to the right."""
    accept: tuple[np.uint64, np.uint64, np.uint64]
    """The chance that a live move is accepted if it changes the energy by -1, 0 and +1."""
    rates: tuple[float, ...]
    """The chance that the next move is a given possible one, and is accepted, for each kind."""
    sparse_moves: int = 128
    """The live moves in a sparse block."""
    sparse_share: float = 0.25
    """A block is sparse if no more than this share of the particles can move in it."""
    cold_events: int = 256
    """The accepted moves in a cold block."""
    event_cost: float = 15.0
    """The live moves that take about as long as one of those. Being fixed, it is no measurement."""
    census_moves: int = 32
    """The live moves between two counts of the possible moves, for each particle in the window."""


CURSOR = np.dtype([
    ("origin", np.int64),  # the moves made before the current block
    ("low", np.int64),  # its *window*: the range of particles that it picks from
    ("high", np.int64),
], align=True)  # fmt: skip

COLD_CURSOR = np.dtype([
    ("is_cold", np.int64),  # whether the current block is
    ("until_census", np.int64),  # if not, the live moves before the possible ones are counted
    ("played", np.int64),  # if so, its events so far,
    ("latest", np.int64),  # the moves made up to the last of them,
    ("slow", np.int64),  # and how many of them changed the lengths of the lists
], align=True)  # fmt: skip


class State(NamedTuple):
    """Replicas, one a row, stopped at any move."""

    positions: NDArray[Any]
    generators: NDArray[np.uint64]
    """Each as it was before the current block, which is drawn again on resuming."""
    cursors: NDArray[Any]
    cold_cursors: NDArray[Any]
    orders: NDArray[np.uint32]
    """The lists of possible moves in a cold block, as `lists.save_lists` writes them."""
