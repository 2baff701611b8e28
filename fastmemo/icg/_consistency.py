"""Whether a run that came from a file makes sense. The engine checks no index, so this must."""

from typing import Any

import numpy as np

from fastmemo._arrays import Array
from fastmemo.icg._run import Run
from fastmemo.kernels.icg import BLOCK_MOVES, STREAM_VERSION

# A sparse block is 128 waits, none more than 37 times the mean, which is at most 3 / share.
_LONGEST_SPARSE_BLOCK = 128 * 38 * 3


def require(condition: Any, problem: str) -> None:
    """Raise ValueError unless the condition holds everywhere."""
    if not np.all(condition):
        raise ValueError(problem)


def require_consistent(run: Run) -> None:
    """Raise ValueError, naming the problem, if the run's parts contradict each other."""
    require(run.replicas > 0 and run.replica_ids[0] >= 0, "it has no valid replica")
    require(run.replica_ids[1:] > run.replica_ids[:-1], "its replicas are out of order")
    _require_sites(run.start, "start", run)
    _require_sites(run.positions, "positions", run)

    steps = [0], run.times, [run.steps], run.pending_times, [run.total_steps]
    order = np.concatenate(steps, dtype=np.int64)
    require(order[1:] >= order[:-1], "its times and steps are out of order")

    _require_records(run)
    if run.stream_version == STREAM_VERSION:
        _require_blocks(run)


def _require_sites(sites: Array, name: str, run: Run) -> None:
    require(sites[..., 1:] > sites[..., :-1], f"the particles in {name} overlap or cross")
    inside = (sites[..., 0] >= 0) & (sites[..., -1] < run.game.sites)
    require(inside, f"a particle in {name} is off the lattice")


def _require_records(run: Run) -> None:
    total, squares = run._records.width_moments.T
    narrowest, widest = run.game.particles - 1, run.game.sites - 1
    possible = (total >= narrowest * run.replicas) & (total <= widest * run.replicas)
    with np.errstate(invalid="ignore"):
        require(possible & (run.replicas == 1 or run.width_se >= 0), "its widths are impossible")
    if (width := run.width) is not None:
        agree = (width.sum(axis=0) == total) & (np.einsum("rt,rt->t", width, width) == squares)
        require(agree, "its widths do not add up to their sums")
    if len(run.times) and run.times[-1] == run.steps:
        latest = run.positions[:, -1] - run.positions[:, 0]
        require(latest.sum(dtype=np.int64) == total[-1], "its last record and positions disagree")


def _require_blocks(run: Run) -> None:
    origin, low, high = run._state.block.T
    particles, moves_made = run.game.particles, run.steps * run.game.moves
    require((origin >= 0) & (origin <= moves_made), "a block begins outside the run")
    # A block that has not begun has yet to choose its window.
    begun = origin < moves_made
    origin, low, high = origin[begun], low[begun], high[begun]
    require((low >= 0) & (low < high) & (high <= particles), "a block picks missing particles")
    share = (high - low) / particles
    longest = np.where(share == 1, BLOCK_MOVES, _LONGEST_SPARSE_BLOCK / share)
    require(moves_made - origin < longest, "a block ended before the step that the run is at")
