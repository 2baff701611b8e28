"""One run for each of several games, and their table."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import require_memory
from fastmemo.icg._game import Game, as_steps
from fastmemo.icg._layouts import Arrays
from fastmemo.icg._observables import Observe, as_observables
from fastmemo.icg._records import footprint, require_room
from fastmemo.icg._rounds import SharedBar, Workers, steps_bar
from fastmemo.icg._run import Run
from fastmemo.icg._schedule import as_schedule
from fastmemo.icg._simulate import as_deadline, simulate
from fastmemo.icg._starts import Start, as_numbering, as_start
from fastmemo.icg._storage import as_path
from fastmemo.icg._streams import as_seed, derived
from fastmemo.icg._tables import as_frame

if TYPE_CHECKING:
    import pandas


class Scan(tuple[Run, ...]):
    """Runs of any games, as a tuple that makes one table. `scan` returns one.

    Examples
    --------
    >>> runs = Scan(simulate(Game(sites, 3), 100) for sites in (5, 9))
    >>> runs.to_dict(final=True)["sites"]
    array([5, 9])
    """

    @property
    def finished(self) -> bool:
        """Whether every run is finished."""
        return all(run.finished for run in self)

    def to_dict(self, *, final: bool = False) -> Arrays:
        """Return each `Run.to_dict`, one under another. What a run did not observe is NaN.

        Parameters
        ----------
        final
            Keep only each run's last record.
        """
        tables = [run.to_dict(final=final) for run in self]
        for table in tables:  # NumPy would join large seeds and small ones as floats.
            if table["seed"].dtype != np.int64:
                table["seed"] = table["seed"].astype(object)
        names = dict.fromkeys(n for table in sorted(tables, key=len, reverse=True) for n in table)
        return {
            name: np.concatenate([t.get(name, np.full(len(t["step"]), np.nan)) for t in tables])
            for name in names
        }

    def to_frame(self, *, final: bool = False) -> pandas.DataFrame:
        """Return `to_dict` as a pandas frame.

        Parameters
        ----------
        final
            Keep only each run's last record.
        """
        return as_frame(self.to_dict(final=final))

    def __repr__(self) -> str:
        return "\n  ".join([f"<Scan of {len(self)} runs:", *(repr(r)[6:-1] for r in self)]) + ">"


def scan(
    games: Iterable[Game],
    steps: float,
    *,
    replicas: int | None = None,
    first_replica: int | None = None,
    every: float | None = None,
    times: ArrayLike | None = None,
    observe: Observe = ("width",),
    start: Start = None,
    seed: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 30.0,
    max_time: float | None = None,
    executor: Workers | None = None,
    progress: bool | None = None,
) -> Scan:
    """Simulate each game in turn, with independent random numbers and one progress bar.

    Parameters
    ----------
    games, steps
        What to play, and for how long each.
    seed
        Each run's own ``seed`` is derived from this one and the game's place in the list. By
        default each draws one, or takes its checkpoint's.
    checkpoint
        A folder, made if need be, for the run files ``0.npz``, ``1.npz``, and so on.
    max_time
        Seconds for the whole scan. Games that it does not reach take only a few steps.
    replicas, first_replica, every, times, observe, start, checkpoint_every, executor, progress
        As in `simulate`.

    Returns
    -------
    Scan
        A tuple of the runs, with ``to_frame()``.

    Examples
    --------
    >>> runs = scan([Game(30, 10, beta=beta) for beta in (-1, 0, 1)], 1e4, replicas=50, seed=1)
    >>> runs.to_frame(final=True)[["beta", "step"]]
       beta   step
    0  -1.0  10000
    1   0.0  10000
    2   1.0  10000
    """
    deadline = as_deadline(max_time)
    games = list(games) if isinstance(games, Iterable) else []
    if not games or not all(isinstance(game, Game) for game in games):
        raise TypeError("games must be a list of one or more Games")
    seed, observables = None if seed is None else as_seed(seed), as_observables(observe)
    numbering, size = as_numbering(replicas, first_replica, start), 0
    for game in games:  # The last game should not fail after hours of the first.
        steps = as_steps(steps, game)
        records = len(as_schedule(steps, every, times).times)
        require_room(game, observables, numbering.replicas, records)
        as_start(start, game, 0, numbering.ids[: 1 if isinstance(start, str) else None])
        each = footprint(game, observables)
        size += numbering.replicas * each.state + each.of_records(numbering.replicas, records)
    require_memory(size, f"{len(games):,} games", "scan fewer at a time, or record less")
    folder = None if checkpoint is None else as_path(checkpoint, "checkpoint")
    if folder:
        folder.mkdir(parents=True, exist_ok=True)

    runs = []
    with steps_bar(progress, len(games) * numbering.replicas, int(steps)) as bar:
        for place, game in enumerate(games):
            run = simulate(
                game,
                steps,
                replicas=replicas,
                first_replica=first_replica,
                every=every,
                times=times,
                observe=observables,
                start=start,
                seed=None if seed is None else derived("scan", seed, place),
                checkpoint=folder and folder / f"{place}.npz",
                checkpoint_every=checkpoint_every,
                executor=executor,
                max_time=None if max_time is None else max(deadline - time.monotonic(), 0),
                progress=SharedBar(bar),  # type: ignore[arg-type]
            )
            runs.append(run)
    return Scan(runs)
