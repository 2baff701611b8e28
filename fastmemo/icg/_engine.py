"""What an engine is to the rest of the package, and which one plays a game."""

import functools
from collections.abc import Callable, Iterable
from typing import Protocol

from fastmemo._arrays import Array
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays, Layout
from fastmemo.icg._parallel import Parallel
from fastmemo.icg._sequential import Sequential
from fastmemo.kernels.icg import Request


class Engine(Protocol):
    """A way to play one game.

    A *state* is named arrays with a row for each replica. It has the ordered ``"positions"``, and
    the arrays in the engine's ``layout``, which nothing else reads.
    """

    layout: Layout
    """The shape and type of one replica's row of each of the engine's own arrays."""
    stream_version: int
    """It rises whenever the ``layout``, or what a seed produces in this game, changes."""
    sweeps_per_step: float
    step_seconds: float
    """A first guess at the time that a replica takes for a step."""
    stop_seconds: float
    """About what it costs a replica to enter and leave `advance`."""
    listing_seconds: float
    """About what it costs to list a replica's positions for a record."""
    fewest_steps: int
    """The shortest call of `advance` that is worth making."""
    together: int
    """How many replicas it plays in the time of one."""

    def seed(self, state: Arrays, key: Array, replica_ids: Array, steps: Array) -> None:
        """Fill the engine's zeroed arrays, for replicas that each stand at their ``steps``."""

    def check(self, state: Arrays, steps: Array) -> None:
        """Raise ValueError unless the engine's arrays, read from a file, are safe to play."""

    def advance(self, state: Arrays, request: Request) -> Iterable[int]:
        """Play ``state`` in place. At a step, it depends on no request and no other replica.

        Where a step's cost cannot be foreseen, the work is done as the result is read, and that
        gives the step of each pause.
        """


ENGINES: dict[str, Callable[[Game], Engine]] = {"sequential": Sequential, "parallel": Parallel}


@functools.lru_cache
def engine_of(game: Game) -> Engine:
    """Return the engine for a game's update."""
    return ENGINES[game.update](game)
