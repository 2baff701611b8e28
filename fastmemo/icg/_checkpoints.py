"""Playing a run into its file."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from fastmemo.icg._rounds import rounds, steps_bar
from fastmemo.icg._run import Run, load
from fastmemo.icg._runfile import require_playable, write
from fastmemo.icg._storage import OwnedFile
from fastmemo.icg.signals import StopSignals

_WORK_PER_SAVE = 60  # in time: saving takes under 2% of a run, however slow the disk


def play_into(
    path: Path,
    plan: Callable[[Run | None], Run],
    interval: float,
    deadline: float,
    executor: Executor | None,
    progress: bool | None,
) -> Run:
    """Play the run that ``plan`` makes of what the file holds, to its end or to the deadline.

    It is saved once it is known to fit, then every ``interval`` seconds, and last however it stops.
    """
    saved_at, next_save, save_seconds = None, 0.0, 0.0

    def save() -> None:
        nonlocal saved_at, next_save, save_seconds
        with signals.deferred():
            began = time.monotonic()
            owned.replace(partial(write, run))
            save_seconds = time.monotonic() - began
            saved_at = run.steps, len(run.times)
            next_save = time.monotonic() + max(interval, _WORK_PER_SAVE * save_seconds)

    with OwnedFile(path) as owned:
        held = load(path) if path.exists() else None
        run = plan(held)
        if held and held.finished and run.finished:
            with steps_bar(progress, run.replicas, run.steps, run.steps):  # A scan counts it.
                return held
        del held  # Its records may be large, and are about to be copied.
        run = run._on_current_stream(str(path))
        require_playable(run, path)

        bar = steps_bar(progress, run.replicas, run.total_steps, run.steps)
        with bar, StopSignals() as signals:
            stages = rounds(run, executor, bar, longest_round=interval, deadline=deadline)
            run = next(stages)
            save()
            try:
                for run in stages:  # noqa: B007 (`save` reads it)
                    signals.check()
                    # The next save may have twice the records of the last.
                    if time.monotonic() + 2 * save_seconds >= deadline:
                        break
                    if time.monotonic() >= next_save:
                        save()
            finally:
                if saved_at != (run.steps, len(run.times)):
                    save()
    return run
