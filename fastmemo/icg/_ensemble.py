"""Replicas as a run file holds them: what they have recorded, and all that they need to go on."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._engine import engine_of
from fastmemo.icg._game import Game
from fastmemo.icg._layouts import Arrays, frozen, zeros
from fastmemo.icg._observables import Levels
from fastmemo.icg._records import Observables, engine_layout, shared_state_layout
from fastmemo.icg._streams import derived, stream_key
from fastmemo.kernels.icg import NOT_YET


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """The data of a `Run`, which describes them."""

    game: Game
    seed: int
    branch: int
    observables: Observables
    replica_ids: Array
    start: Array
    steps: int
    total_steps: int
    times: Array
    pending_times: Array
    every: int | None
    fixed_stride: bool
    stream_version: int
    stream_since: int
    _state: Arrays
    _records: Arrays

    def __post_init__(self) -> None:
        for name in ("replica_ids", "start", "times", "pending_times"):
            vars(self)[name] = frozen(getattr(self, name))

    @property
    def observe(self) -> tuple[str, ...]:
        """The names of the observables."""
        return tuple(each.name for each in self.observables)

    @property
    def replicas(self) -> int:
        """The number of replicas."""
        return len(self.replica_ids)

    @property
    def finished(self) -> bool:
        """Whether all planned steps are done and recorded."""
        return self.steps == self.total_steps and not len(self.pending_times)

    @property
    def positions(self) -> Array:
        """The latest site of each particle, ``[replica, particle]``. A ring's count every turn."""
        return frozen(self._state["positions"])

    def _replica_steps(self) -> Array:
        """Return the step at which each replica stands. One that made its last passage stopped."""
        if (passage := self._state.get(Levels.name)) is None:
            return np.full(self.replicas, self.steps)
        return np.where(passage[:, -1] == NOT_YET, self.steps, passage[:, -1])

    def _on_current_stream(self, name: str) -> Self:
        """Return a run of an older stream as one that can go on, and say so."""
        current = engine_of(self.game).stream_version
        if self.stream_version >= current:
            return self
        warnings.warn(
            f"{name} followed random stream {self.stream_version}; from its lattices at step "
            f"{self.steps:,} it goes on with stream {current}, which is the same law with other "
            "random numbers",
            stacklevel=4,
        )
        kept = shared_state_layout(self.game, self.observables, self.replicas)
        state = {name: self._state[name] for name in kept}
        branch = derived("stream", self.branch, self.steps) if self.steps else self.branch
        key = stream_key(self.seed, branch)
        state = seeded(self.game, state, key, self.replica_ids, self._replica_steps())
        return replace(self, stream_version=current, stream_since=self.steps, _state=state)


def seeded(game: Game, shared: Arrays, key: Array, replica_ids: Array, steps: Array) -> Arrays:
    """Add the engine's arrays to a state, for streams that begin at each replica's ``steps``."""
    state = shared | zeros(engine_layout(game, len(replica_ids)))
    engine_of(game).seed(state, key, replica_ids, steps)
    return state


def first_difference(a: Ensemble, b: Ensemble, names: tuple[str, ...]) -> str | None:
    """Describe the first of the named attributes in which two runs differ."""
    for name in names:
        one, other = getattr(a, name), getattr(b, name)
        if isinstance(one, np.ndarray):
            if not np.array_equal(one, other):
                return name
        elif one != other:
            return f"{name} ({one} against {other})"
    return None
