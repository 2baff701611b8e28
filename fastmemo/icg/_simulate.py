"""Starting and continuing runs."""

import os
import time
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastmemo._arrays import as_real
from fastmemo._threads import as_executor
from fastmemo.icg._game import Game, as_game, as_steps
from fastmemo.icg._records import as_observe
from fastmemo.icg._rounds import finish, rounds, steps_bar
from fastmemo.icg._run import Run, as_seed, new_run, require_room
from fastmemo.icg._runfile import IDENTITY, load, require_same_run, write
from fastmemo.icg._schedule import as_schedule
from fastmemo.icg._signals import stopping_once
from fastmemo.icg._storage import RunFileError, as_path, sole_writer
from fastmemo.kernels.icg import STREAM_VERSION

_WORK_PER_SAVE = 60  # in time: saving takes under 2% of a run, however slow the disk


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
        A run file, written every so many seconds, at the end, and on Ctrl-C or SIGTERM. If it
        already holds this run, the run goes on from there.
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
    total_steps = as_steps(steps, as_game(game))
    schedule, observe = as_schedule(total_steps, every, times), as_observe(observe)
    interval = as_real(checkpoint_every, "checkpoint_every", low=0)
    executor = as_executor(executor)
    run = new_run(
        game,
        total_steps,
        schedule,
        observe,
        seed=as_seed(seed),
        replicas=replicas,
        first_replica=first_replica,
        start=start,
    )
    if checkpoint is None:
        with steps_bar(progress, run.replicas, total_steps) as bar:
            return finish(run, executor, bar)

    path = as_path(checkpoint, "checkpoint")
    with sole_writer(path):
        if path.exists():
            run = _continued(load(path), run, path, adopt_seed=seed is None)
            if run.finished:
                return run
        return _finish_into(path, run, interval, executor, progress)


def _continued(held: Run, wanted: Run, path: Path, *, adopt_seed: bool) -> Run:
    """Return the file's run, if it is the wanted one."""
    require_same_run(
        held, replace(wanted, seed=held.seed) if adopt_seed else wanted, path, IDENTITY
    )
    schedule = np.concatenate([held.times, held.pending_times])
    if held.total_steps != wanted.total_steps or not np.array_equal(schedule, wanted.pending_times):
        raise RunFileError(
            f"{path} holds a different run, with other steps or times ({held.total_steps:,} steps "
            f"and {len(schedule):,} records); use resume to extend it, or choose another file"
        )
    return held


def resume(
    path: str | os.PathLike[str],
    steps: float | None = None,
    *,
    every: float | None = None,
    times: Any = None,
    checkpoint_every: float = 30.0,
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
        A new schedule for the steps still to come. Records already taken stay. By default the
        run keeps its stride; one that had ``times`` finishes them, then takes the default stride.
    checkpoint_every, executor, progress
        As in `simulate`.

    Raises
    ------
    RunFileError
        If the file cannot be read or continued, or another process is writing it.
    """
    path = as_path(path, "path")
    interval = as_real(checkpoint_every, "checkpoint_every", low=0)
    executor = as_executor(executor)
    held = load(path)
    if held.finished and _replanned(held, steps, every, times).finished:
        return held  # This needs no right to write.
    del held
    with sole_writer(path):
        run = _replanned(load(path), steps, every, times)
        return _finish_into(path, run, interval, executor, progress)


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
    if keeps_schedule and run.every is None:
        later = as_schedule(total_steps, None, None, after=run.total_steps).times
        pending = np.concatenate([run.pending_times[run.pending_times <= total_steps], later])
    else:
        every = run.every if keeps_schedule else every
        pending, every = as_schedule(total_steps, every, times, after=recorded_up_to)
    return replace(run, total_steps=total_steps, pending_times=pending, every=every)


def _finish_into(
    path: Path, run: Run, interval: float, executor: Executor | None, progress: bool | None
) -> Run:
    """Play a run to its end, saving it first, at intervals, and however it stops."""
    if run.stream_version != STREAM_VERSION:
        raise RunFileError(
            f"{path} follows random stream {run.stream_version}, and this fastmemo, with stream "
            f"{STREAM_VERSION}, would continue it differently; use the version that began it"
        )
    require_room(run.game, run.observe, run.replicas, len(run.times) + len(run.pending_times))
    saved, next_save = None, 0.0

    def save() -> None:
        nonlocal saved, next_save
        began = time.monotonic()
        write(run, path)
        ended = time.monotonic()
        saved, next_save = run, ended + max(interval, _WORK_PER_SAVE * (ended - began))

    bar = steps_bar(progress, run.replicas, run.total_steps, run.steps)
    with bar, stopping_once() as check_signals:
        try:
            save()
            for stage in rounds(run, executor, bar, keep_last=True, longest_round=interval):
                run = stage
                check_signals()
                if run.finished or time.monotonic() >= next_save:
                    save()
        finally:
            if saved is not run:
                save()
    return run
