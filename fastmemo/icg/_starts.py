"""Where replicas begin."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_choice, as_count, as_numeric
from fastmemo._threads import spans, thread_map
from fastmemo.icg._ensemble import Ensemble
from fastmemo.icg._equilibrium import cluster_chances, require_boltzmann
from fastmemo.icg._game import Game
from fastmemo.icg._streams import derived, stream_key
from fastmemo.kernels.icg import GENERATOR_WORDS, draw_lattices, seed_generators

MAX_REPLICAS = 10**9
MAX_FIRST_REPLICA = 10**18

Start = ArrayLike | Ensemble | Literal["random", "equilibrium"] | None

_PARTICLES_PER_TASK = 2**20


class Numbering(NamedTuple):
    """Which replicas to play. ``listed`` are their numbers, if these come from an earlier run."""

    replicas: int
    first: int
    listed: Array | None = None

    @property
    def ids(self) -> Array:
        if self.listed is None:
            return np.arange(self.replicas, dtype=np.int64) + self.first
        return self.listed


def as_numbering(replicas: Any, first_replica: Any, start: Any) -> Numbering:
    """Check ``replicas`` and ``first_replica``. Left out, they follow a run that is the start."""
    if isinstance(start, Ensemble):
        if first_replica is None and replicas in (None, start.replicas):
            return Numbering(start.replicas, int(start.replica_ids[0]), start.replica_ids)
        if first_replica is None and start.replicas > 1:
            first_replica = int(start.replica_ids[0])
    replicas, first = 1 if replicas is None else replicas, first_replica
    return Numbering(
        as_count(replicas, "replicas", minimum=1, maximum=MAX_REPLICAS),
        as_count(0 if first is None else first, "first_replica", maximum=MAX_FIRST_REPLICA),
    )


def as_start(start: Any, game: Game, seed: int, replica_ids: Array) -> tuple[Array, int]:
    """Return the positions at step 0, as one row or one for each replica, and the stream's branch.

    A run that starts from another takes a branch that none of its forerunners took.
    """
    if start is None:
        return np.arange(game.particles, dtype=np.int32), 0
    if isinstance(start, Ensemble):
        return _latest(start, game, replica_ids), derived("quench", start.branch, start.steps)
    if not isinstance(start, str):
        return _occupied(start, game, len(replica_ids)), 0
    if as_choice(start, "start", ("random", "equilibrium")) == "random":
        return _drawn(game, 0.0, seed, replica_ids), 0
    require_boltzmann(game, "start='equilibrium'")
    return _drawn(game, game.beta, seed, replica_ids), 0


def _occupied(start: Any, game: Game, replicas: int) -> Array:
    lattices = as_numeric(start, "start")
    if lattices.shape not in ((game.sites,), (replicas, game.sites)):
        raise ValueError(
            f"start must be a lattice of {game.sites:,} zeros and ones, or one for each replica, "
            f"but has shape {lattices.shape}"
        )
    occupied = lattices == 1
    if (occupied != (lattices != 0)).any():
        raise ValueError("start must hold only 0 and 1")
    counts = np.atleast_1d(occupied.sum(axis=-1))
    if len(wrong := counts[counts != game.particles]):
        raise ValueError(f"start has {wrong[0]:,} particles, but the game has {game.particles:,}")
    return occupied.nonzero()[-1].astype(np.int32).reshape(*lattices.shape[:-1], game.particles)


def _latest(run: Ensemble, game: Game, replica_ids: Array) -> Array:
    """Return the last lattices of the replicas with these numbers, or of a run's only one."""
    if (run.game.sites, run.game.particles) != (game.sites, game.particles):
        raise ValueError(
            f"start is a run of {run.game.particles:,} particles on {run.game.sites:,} sites, "
            f"but the game has {game.particles:,} on {game.sites:,}"
        )
    rows = run.replica_ids.searchsorted(replica_ids).clip(max=run.replicas - 1)
    if run.replicas > 1 and len(missing := replica_ids[run.replica_ids[rows] != replica_ids]):
        raise ValueError(
            f"start has no replica {missing[0]}; leave out replicas and first_replica to take "
            f"the {run.replicas:,} that it has"
        )
    positions = run.positions[rows]
    if game.walls == "periodic":  # Particles keep their numbers, and lose their whole turns.
        positions -= positions[:, :1] // game.sites * game.sites
    elif run.game.walls == "periodic":
        positions = np.sort(positions % game.sites)
    return positions.astype(np.int32, copy=False)


def _drawn(game: Game, beta: float, seed: int, replica_ids: Array) -> Array:
    """Draw each replica's lattice from the Boltzmann distribution, with a stream of its own."""
    positions = np.empty((len(replica_ids), game.particles), np.int32)
    if game.particles == game.sites:
        positions[:] = np.arange(game.sites)
        return positions
    cumulative, key = cluster_chances(game, beta).cumsum(), stream_key(seed, derived("start"))

    def draw(part: slice) -> None:
        generators = np.empty((part.stop - part.start, GENERATOR_WORDS), np.uint64)
        seed_generators(key, replica_ids[part], generators)
        draw_lattices(game.sites, game.walls == "periodic", cumulative, generators, positions[part])

    work = game.particles + game.sites // 512 + GENERATOR_WORDS
    thread_map(draw, spans(len(positions), _PARTICLES_PER_TASK // work + 1))
    return positions
