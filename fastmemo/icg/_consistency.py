"""Whether a run that came from a file makes sense. An engine checks no index, so this must."""

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._engine import engine_of
from fastmemo.icg._ensemble import Ensemble
from fastmemo.icg._game import MAX_MOVES_PER_RUN, Game
from fastmemo.icg._layouts import require
from fastmemo.icg._observables import Levels
from fastmemo.kernels.icg import NOT_YET


def require_consistent(run: Ensemble) -> None:
    """Raise ValueError, naming the problem, if the run's parts contradict each other."""
    require(run.replicas > 0 and run.replica_ids[0] >= 0, "it has no valid replica")
    require(run.replica_ids[1:] > run.replica_ids[:-1], "its replicas are out of order")
    _require_sites(run.start, "start", run.game)
    _require_sites(run.positions, "positions", run.game)

    _require_between(run.times, 0, run.steps)
    _require_between(run.pending_times, run.steps, run.total_steps)
    _require_widths(run)
    if (passage := run._state.get(Levels.name)) is not None:
        require(
            len(run.times) + len(run.pending_times) == 0, "it has both times and a first passage"
        )
        require((passage >= NOT_YET) & (passage <= run.steps), "a passage lies outside the run")
    engine = engine_of(run.game)
    if run.stream_version == engine.stream_version:
        engine.check(run._state, run._replica_steps())


def _require_between(times: Array, first: int, last: int) -> None:
    is_inside = first <= times[0] and times[-1] <= last if len(times) else first <= last
    require(is_inside and (times[1:] >= times[:-1]), "its times and steps are out of order")


def _require_sites(sites: Array, name: str, game: Game) -> None:
    flat = sites.ravel()  # One long comparison is far faster than one for each replica.
    rising = flat[1:] > flat[:-1]
    rising[game.particles - 1 :: game.particles] = True
    require(rising, f"the particles in {name} overlap or cross")
    first, last = sites[..., 0], sites[..., -1]
    if game.walls == "periodic":
        inside = int(first.min()) > -MAX_MOVES_PER_RUN and int(last.max()) < MAX_MOVES_PER_RUN
        inside = inside and (last.astype(np.int64) - first).max() < game.sites
    else:
        inside = first.min() >= 0 and last.max() < game.sites
    require(inside, f"a particle in {name} is off the lattice")


def _require_widths(run: Ensemble) -> None:
    total, squares = run._records["width_moments"].T
    narrowest, widest = run.game.particles - 1, run.game.sites - 1
    possible = (total >= narrowest * run.replicas) & (total <= widest * run.replicas)
    centre, rest = np.divmod(total, run.replicas)
    require(possible & (squares - centre * (total + rest) >= rest), "its widths are impossible")
    if (width := run._records.get("width")) is not None:
        agree = (width.sum(axis=0) == total) & (np.einsum("rt,rt->t", width, width) == squares)
        require(agree, "its widths do not add up to their sums")
    if len(run.times) and run.times[-1] == run.steps:
        latest = run.positions[:, -1] - run.positions[:, 0]
        require(latest.sum(dtype=np.int64) == total[-1], "its last record and positions disagree")
