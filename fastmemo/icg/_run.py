"""An ensemble of replicas: what it has recorded, and all that it needs to go on."""

import math
import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_count, require_memory
from fastmemo.icg._game import Game
from fastmemo.icg._lattices import as_start
from fastmemo.icg._records import Layout, layout_bytes, new_records, record_layout
from fastmemo.icg._schedule import Schedule
from fastmemo.kernels.icg import GENERATOR_WORDS, STREAM_VERSION, Records, State, seed_generators

MAX_REPLICAS = 10**9
MAX_FIRST_REPLICA = 10**18
MAX_SEED = 2**128 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of `simulate`. Its arrays are read-only, and None if they were not observed.

    Attributes
    ----------
    game, seed, observe
        As given to `simulate`, or drawn by it.
    replica_ids
        The number of each replica. With the seed, it fixes that replica's random stream.
    start
        The sites occupied at step 0: one row for all replicas, or one for each.
    steps, total_steps
        The steps done so far, and those planned.
    times, pending_times
        The steps recorded so far, and those still to be.
    every
        The stride of the schedule, or None if it was given as ``times``.
    fixed_stride
        Whether the stride was given as ``every``, so that extending the run keeps it.
    stream_version
        Which version of the engine's random stream the run follows.
    """

    game: Game
    seed: int
    observe: tuple[str, ...]
    replica_ids: Array
    start: Array
    steps: int
    total_steps: int
    times: Array
    pending_times: Array
    every: int | None
    fixed_stride: bool
    stream_version: int
    _state: State
    _records: Records

    def __post_init__(self) -> None:
        for name in ("replica_ids", "start", "times", "pending_times"):
            vars(self)[name] = _frozen(getattr(self, name))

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
        """The latest site of each particle, ``[replica, particle]``."""
        return _frozen(self._state.positions)

    @property
    def width(self) -> Array | None:
        """The highest occupied site minus the lowest, ``[replica, time]``."""
        return _frozen(self._records.width) if "width" in self.observe else None

    @property
    def energy(self) -> Array | None:
        """The number of adjacent occupied pairs, ``[replica, time]``."""
        return _frozen(self._records.energy) if "energy" in self.observe else None

    @property
    def lattice(self) -> Array | None:
        """1 where a site is occupied, ``[replica, time, site]``."""
        return _frozen(self._records.lattice) if "lattice" in self.observe else None

    @cached_property
    def density(self) -> Array | None:
        """The share of replicas in which a site is occupied, ``[time, site]``."""
        if "density" not in self.observe:
            return None
        return _frozen(self._records.occupancy / self.replicas)

    @cached_property
    def mean_width(self) -> Array:
        """The mean of the width over replicas, at each time."""
        return _frozen(self._records.width_moments[:, 0] / self.replicas)

    @cached_property
    def width_se(self) -> Array:
        """The standard error of `mean_width`. With one replica it is NaN."""
        count = self.replicas
        if count == 1:
            return _frozen(np.full(len(self.times), np.nan))
        total, squares = self._records.width_moments.T
        # Centring on a whole number is exact, even if the sum of squares has wrapped around.
        centre, rest = np.divmod(total, count)
        scatter = (squares - centre * (total + rest)) - rest * (rest / count)
        return _frozen(np.sqrt(scatter / (count * (count - 1.0))))

    @cached_property
    def entropy(self) -> Array:
        """``mean_width * ln 2``, in nats: a width of k spans an ensemble of 2**k states."""
        return _frozen(self.mean_width * math.log(2))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a run file. Only a new file, or an earlier stage of this run, is written to.

        Raises
        ------
        RunFileError
            If the file holds anything else, or is being written by a running simulation.
        """
        from fastmemo.icg._runfile import save

        save(self, path)

    def __repr__(self) -> str:
        steps = f"{self.steps:,}" + ("" if self.finished else f" of {self.total_steps:,}")
        return (
            f"<Run of {self.game}: {steps} steps, {self.replicas:,} replicas, "
            f"{len(self.times):,} records, seed {self.seed}>"
        )


def _frozen(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def state_layout(replicas: int, particles: int) -> Layout:
    """Return the shape and dtype of each array in `State`."""
    return {
        "positions": ((replicas, particles), np.int32),
        "generator": ((replicas, GENERATOR_WORDS), np.uint64),
        "block": ((replicas, 3), np.int64),
    }


def require_room(game: Game, observe: tuple[str, ...], replicas: int, times: int) -> None:
    """Refuse a run whose states and records would not fit in memory."""
    states = layout_bytes(state_layout(replicas, game.particles))
    require_memory(2 * states, f"{replicas:,} replicas", "run fewer replicas at a time")
    require_memory(
        2 * states + layout_bytes(record_layout(observe, replicas, times, game.sites)),
        f"{times:,} records of {replicas:,} replicas",
        "record fewer times (every), or less at each (observe)",
    )


def as_seed(seed: Any) -> int:
    """Check a ``seed`` argument, or draw one for None."""
    # 53 bits survive any tool that takes numbers for floats.
    return secrets.randbits(53) if seed is None else as_count(seed, "seed", maximum=MAX_SEED)


def new_run(
    game: Game,
    steps: int,
    schedule: Schedule,
    observe: tuple[str, ...],
    *,
    seed: int,
    replicas: Any,
    first_replica: Any = 0,
    start: Any = None,
) -> Run:
    """Check the last three arguments, and return a run that has yet to take a step or a record."""
    replicas = as_count(replicas, "replicas", minimum=1, maximum=MAX_REPLICAS)
    first_replica = as_count(first_replica, "first_replica", maximum=MAX_FIRST_REPLICA)
    require_room(game, observe, replicas, len(schedule.times))
    sites = as_start(start, game, replicas)

    replica_ids = np.arange(replicas, dtype=np.int64) + first_replica
    state = State(*(np.zeros(*spec) for spec in state_layout(replicas, game.particles).values()))
    state.positions[:] = sites
    key = np.random.SeedSequence(seed).generate_state(3, np.uint64)
    seed_generators(key, replica_ids, state.generator)
    return Run(
        game=game,
        seed=seed,
        observe=observe,
        replica_ids=replica_ids,
        start=sites,
        steps=0,
        total_steps=steps,
        times=schedule.times[:0],
        pending_times=schedule.times,
        every=schedule.every,
        fixed_stride=schedule.fixed,
        stream_version=STREAM_VERSION,
        _state=state,
        _records=new_records(record_layout(observe, replicas, 0, game.sites)),
    )


def first_difference(a: Run, b: Run, names: tuple[str, ...]) -> str | None:
    """Describe the first of the named attributes in which two runs differ."""
    for name in names:
        one, other = getattr(a, name), getattr(b, name)
        if isinstance(one, np.ndarray):
            if not np.array_equal(one, other):
                return name
        elif one != other:
            return f"{name} ({one} against {other})"
    return None
