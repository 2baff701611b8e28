"""Starting and continuing runs."""

import math
import os
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import as_real
from fastmemo._threads import as_executor
from fastmemo.icg._checkpoints import play_into
from fastmemo.icg._game import Game, as_game, as_steps
from fastmemo.icg._observables import Custom, Observe, as_observables
from fastmemo.icg._records import Observables
from fastmemo.icg._rounds import Workers, finish, steps_bar
from fastmemo.icg._run import Run, load, new_run
from fastmemo.icg._runfile import IDENTITY, require_same_run
from fastmemo.icg._schedule import Schedule, as_schedule, stretched
from fastmemo.icg._starts import Start
from fastmemo.icg._storage import RunFileError, as_path
from fastmemo.icg._streams import as_seed

_UNMERGEABLE = "first_replica is not 0 and there is no seed, so this run will merge with no other"


def simulate(
    game: Game,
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
) -> Run:
    """Play independent replicas of a game, and record them.

    A replica's trajectory depends on the game, the start, the seed and its own number, and on no
    other argument.

    Parameters
    ----------
    game, steps
        What to play, and for how long. ``steps`` may be written ``1e12``.
    replicas, first_replica
        How many replicas to play, and the number of the first: by default 1 and 0, or those of a
        run that is the ``start``. Jobs that share a seed and take different numbers can be joined
        with `merge`.
    every, times
        Record at this stride, and at the last step; or at these steps, in increasing order. The
        default is a round stride that gives about 1,000 records.
    observe
        Any of ``"width"``, ``"energy"``, ``"lattice"``, ``"positions"``, `Tagged`, `Current` and
        `Custom`, kept for each replica, and ``"density"``. The mean width and its standard error
        are always kept.
    start
        A lattice of zeros and ones, or one for each replica. ``"random"``, for uniform ones;
        ``"equilibrium"``, for the Boltzmann distribution; or a `Run`, for a quench from its last
        lattices, with random numbers that it has not used. By default the particles fill the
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

    Returns
    -------
    Run
        The records, and all that is needed to go on.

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
    return play(
        game,
        total_steps,
        as_schedule(total_steps, every, times),
        as_observables(observe),
        replicas=replicas,
        first_replica=first_replica,
        start=start,
        seed=seed,
        checkpoint=checkpoint,
        checkpoint_every=checkpoint_every,
        max_time=max_time,
        executor=executor,
        progress=progress,
    )


def play(
    game: Game,
    total_steps: int,
    schedule: Schedule,
    observables: Observables,
    *,
    seed: int | None,
    checkpoint: str | os.PathLike[str] | None,
    checkpoint_every: float,
    max_time: float | None,
    executor: Workers | None,
    progress: bool | None,
    **beginning: Any,
) -> Run:
    """Check the keywords of `simulate`, and play a new run or the checkpoint's."""
    deadline = as_deadline(max_time)
    interval = as_real(checkpoint_every, "checkpoint_every", low=0)
    executor = as_executor(executor)
    if isinstance(start := beginning["start"], Run) and not start.finished:
        warnings.warn(
            f"start is an unfinished run: the quench begins from its step {start.steps:,} of "
            f"{start.total_steps:,}",
            stacklevel=3,
        )

    def plan(held: Run | None) -> Run:
        chosen = held.seed if held and seed is None else as_seed(seed)
        wanted = new_run(game, total_steps, schedule, observables, seed=chosen, **beginning)
        if held is not None:
            _require_same_plan(held, wanted, path)
        elif wanted.replica_ids[0] and seed is None:
            warnings.warn(_UNMERGEABLE, stacklevel=4)
        return _with_functions(held or wanted, observables)

    if checkpoint is not None:
        path = as_path(checkpoint, "checkpoint")
        return play_into(path, plan, interval, deadline, executor, progress)
    run = plan(None)
    with steps_bar(progress, run.replicas, total_steps) as bar:
        return finish(run, executor, bar, deadline)


def as_deadline(max_time: float | None) -> float:
    """Return the `time.monotonic` at which ``max_time`` runs out."""
    if max_time is None:
        return math.inf
    return time.monotonic() + as_real(max_time, "max_time", low=0)


def _with_functions(run: Run, given: Observables) -> Run:
    """Give a run its `Custom` functions, and try each where its value is already on record."""
    if foreign := [each for each in given if each not in run.observables]:
        raise ValueError(f"observe cannot add {foreign[0]} to a run that has begun")
    if not any(isinstance(each, Custom) for each in run.observables):
        return run
    observables = tuple(given[given.index(it)] if it in given else it for it in run.observables)
    for each in observables:
        if isinstance(each, Custom) and not (run.finished and each.function is None):
            for step, positions in ((0, np.atleast_2d(run.start)), (run.steps, run.positions)):
                recorded = run.observed[each.name][0, run.times == step]
                if not np.allclose(each._at(positions[0]), recorded, equal_nan=True):
                    raise ValueError(
                        f"observe has another function for {each.name!r} than the run began with: "
                        f"they differ at step {step:,}"
                    )
    return replace(run, observables=observables)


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
    times: ArrayLike | None = None,
    observe: Observe = (),
    checkpoint_every: float = 30.0,
    max_time: float | None = None,
    executor: Workers | None = None,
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
    observe
        The run's `Custom` observables, whose functions the file does not hold.
    checkpoint_every, max_time, executor, progress
        As in `simulate`.

    Returns
    -------
    Run
        The whole run, from step 0.

    Raises
    ------
    RunFileError
        If the file cannot be read or continued, or another process is writing it.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run = simulate(Game(9, 3), 100, every=100, checkpoint=f"{folder}/run.npz")
    ...     resume(f"{folder}/run.npz", 300).times
    array([  0, 100, 200, 300])
    """
    deadline, observables = as_deadline(max_time), as_observables(observe)
    path = as_path(path, "path")
    interval = as_real(checkpoint_every, "checkpoint_every", low=0)
    path.stat()  # A missing file is reported as that, and not as a folder that cannot be written.

    def plan(held: Run | None) -> Run:
        return _with_functions(_replanned(held or load(path), steps, every, times), observables)

    return play_into(path, plan, interval, deadline, as_executor(executor), progress)


def _replanned(run: Run, steps: Any, every: Any, times: Any) -> Run:
    total_steps = run.total_steps if steps is None else as_steps(steps, run.game)
    if total_steps < run.steps:
        raise ValueError(
            f"steps is the new total, so it must be at least the {run.steps:,} already done, "
            f"not {total_steps:,}"
        )
    keeps_schedule = every is None and times is None
    if "passage" in run.observe:
        if not keeps_schedule:
            raise ValueError("a first passage keeps no records, so it takes no every or times")
        return replace(run, total_steps=total_steps)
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
        covered = np.concatenate([run.times, schedule.times])
        if times is not None and len(missed := np.setdiff1d(times, covered)):
            past = (
                f"before step {run.steps:,}, where the run stands; "
                "to record them, simulate again with the run's seed"
            )
            if not len(schedule.times):
                raise ValueError(f"times all lie {past}")
            warnings.warn(
                f"times left out: {len(missed):,} from step {int(missed[0]):,}, lying {past}",
                stacklevel=5,
            )
    return replace(
        run,
        total_steps=total_steps,
        pending_times=schedule.times,
        every=schedule.every,
        fixed_stride=schedule.fixed,
    )
