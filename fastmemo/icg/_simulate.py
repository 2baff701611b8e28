"""Starting and continuing runs."""

import math
import os
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastmemo._arrays import as_real
from fastmemo._threads import as_executor
from fastmemo.icg._checkpoints import play_into
from fastmemo.icg._game import Game, as_game, as_steps
from fastmemo.icg._records import as_observe
from fastmemo.icg._rounds import finish, steps_bar
from fastmemo.icg._run import Run, as_seed, new_run
from fastmemo.icg._runfile import IDENTITY, load, require_same_run
from fastmemo.icg._schedule import Schedule, as_schedule, stretched
from fastmemo.icg._storage import RunFileError, as_path

_UNMERGEABLE = "first_replica is given without a seed, so this run will merge with no other"


def simulate(
    game: Game,
    steps: float,
    *,
    replicas: int = 1,
    first_replica: int = 0,
    every: float | None = None,
    times: Any = None,
    observe: Any = ("width",),
    start: Any = None,
    seed: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 30.0,
    max_time: float | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Run:
    """Play independent replicas of a game, and record them.

    A replica's trajectory depends on the game, the start, the seed and its own number, and on no
    other argument.

    Parameters
    ----------
    game, steps
        What to play, and for how long. ``steps`` may be written ``1e12``.
    replicas, first_replica
        How many replicas to play, and the number of the first. Jobs that share a seed and take
        different numbers can be joined with `merge`.
    every, times
        Record at this stride, and at the last step; or at these steps, in increasing order. The
        default is a round stride that gives about 1,000 records.
    observe
        Any of ``"width"``, ``"energy"`` and ``"lattice"``, kept for each replica, and
        ``"density"``. The mean width and its standard error are always kept.
    start
        A lattice of zeros and ones, or one for each replica. By default the particles fill the
        lowest sites.
    seed
        A whole number. By default one is drawn, or taken from the checkpoint.
    checkpoint, checkpoint_every
        A run file, written every so many seconds, at the end, and when a signal stops the run.
        If it already holds this run, the run goes on from there.
    max_time
        Seconds after which to have stopped and saved. The run may then not be ``finished``.
    executor
        A `concurrent.futures.Executor` or a Dask ``Client``, in place of fastmemo's threads.
    progress
        Whether to show a progress bar. By default, on a terminal.

    Raises
    ------
    RunFileError
        If ``checkpoint`` holds anything but this run, or another process is writing it.

    Examples
    --------
    >>> game = Game(sites=20, particles=5)
    >>> coarse = simulate(game, 1e6, replicas=4, seed=7)
    >>> close = simulate(game, 5010, times=range(5000, 5011), first_replica=3, seed=7)
    >>> bool(close.width[0, 0] == coarse.width[3, 5])
    True
    """
    deadline = _deadline(max_time)
    total_steps = as_steps(steps, as_game(game))
    schedule, observe = as_schedule(total_steps, every, times), as_observe(observe)
    interval = as_real(checkpoint_every, "checkpoint_every", low=0)
    executor = as_executor(executor)

    def plan(held: Run | None) -> Run:
        wanted = new_run(
            game,
            total_steps,
            schedule,
            observe,
            seed=held.seed if held and seed is None else as_seed(seed),
            replicas=replicas,
            first_replica=first_replica,
            start=start,
        )
        if held is not None:
            _require_same_plan(held, wanted, path)
        elif first_replica and seed is None:
            warnings.warn(_UNMERGEABLE, stacklevel=2)
        return held or wanted

    if checkpoint is not None:
        path = as_path(checkpoint, "checkpoint")
        return play_into(path, plan, interval, deadline, executor, progress)
    run = plan(None)
    with steps_bar(progress, run.replicas, total_steps) as bar:
        return finish(run, executor, bar, deadline)


def _deadline(max_time: float | None) -> float:
    if max_time is None:
        return math.inf
    return time.monotonic() + as_real(max_time, "max_time", low=0)


def _require_same_plan(held: Run, wanted: Run, path: Path) -> None:
    require_same_run(held, wanted, path, IDENTITY)
    schedule = np.concatenate([held.times, held.pending_times])
    if held.total_steps != wanted.total_steps or not np.array_equal(schedule, wanted.pending_times):
        raise RunFileError(
            f"{path} holds a different run, with other steps or times ({held.total_steps:,} steps "
            f"and {len(schedule):,} records); use resume to finish or extend it, or another file"
        )


def resume(
    path: str | os.PathLike[str],
    steps: float | None = None,
    *,
    every: float | None = None,
    times: Any = None,
    checkpoint_every: float = 30.0,
    max_time: float | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Run:
    """Finish or extend the run in a file, along the same trajectories, saving to that file.

    Parameters
    ----------
    path
        The run file.
    steps
        A new total, counted from step 0. By default, the planned one.
    every, times
        A new schedule for the steps still to come. Records already taken stay. By default a
        stride that was given as ``every`` is kept. Any other schedule is played out, and goes on
        log-spaced if it was, or else at the default stride for the new total.
    checkpoint_every, max_time, executor, progress
        As in `simulate`.

    Raises
    ------
    RunFileError
        If the file cannot be read or continued, or another process is writing it.
    """
    deadline = _deadline(max_time)
    path = as_path(path, "path")
    interval = as_real(checkpoint_every, "checkpoint_every", low=0)
    path.stat()  # A missing file is reported as that, and not as a folder that cannot be written.

    def plan(held: Run | None) -> Run:
        return _replanned(held or load(path), steps, every, times)

    return play_into(path, plan, interval, deadline, as_executor(executor), progress)


def _replanned(run: Run, steps: Any, every: Any, times: Any) -> Run:
    total_steps = run.total_steps if steps is None else as_steps(steps, run.game)
    if total_steps < run.steps:
        raise ValueError(
            f"steps is the new total, so it must be at least the {run.steps:,} already done, "
            f"not {total_steps:,}"
        )
    keeps_schedule = every is None and times is None
    if keeps_schedule and total_steps == run.total_steps:
        return run

    # The step where the run stands can still be recorded, if it has not been.
    recorded_up_to = run.steps if run.steps in run.times[-1:] else run.steps - 1
    if keeps_schedule:
        whole = Schedule(
            np.concatenate([run.times, run.pending_times]), run.every, run.fixed_stride
        )
        schedule = stretched(whole, run.total_steps, total_steps, after=recorded_up_to)
    else:
        schedule = as_schedule(total_steps, every, times, after=recorded_up_to)
        if times is not None and not len(schedule.times) and not np.isin(times, run.times).all():
            raise ValueError(
                f"times all lie before step {run.steps:,}, where the run stands; "
                "to record them, simulate again with the run's seed"
            )
    return replace(
        run,
        total_steps=total_steps,
        pending_times=schedule.times,
        every=schedule.every,
        fixed_stride=schedule.fixed,
    )
