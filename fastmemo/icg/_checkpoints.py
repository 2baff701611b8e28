"""Playing a run into its file."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

from fastmemo.icg._rounds import rounds, steps_bar
from fastmemo.icg._run import Run, require_room
from fastmemo.icg._runfile import load, write
from fastmemo.icg._signals import StopSignals
from fastmemo.icg._storage import RunFileError, sole_writer
from fastmemo.kernels.icg import STREAM_VERSION

_WORK_PER_SAVE = 60  # in time: saving takes under 2% of a run, however slow the disk


def play_into(
    path: Path,
    plan: Callable[[Run | None], Run],
    interval: float,
    executor: Executor | None,
    progress: bool | None,
) -> Run:
    """Finish the run that ``plan`` makes of what the file holds.

    It is saved first, then every ``interval`` seconds, and last however it stops.
    """
    saved_at, next_save = None, 0.0

    def save() -> None:
        nonlocal saved_at, next_save
        with signals.deferred():
            began = time.monotonic()
            write(run, path)
            ended = time.monotonic()
            saved_at = run.steps, len(run.times)
            next_save = ended + max(interval, _WORK_PER_SAVE * (ended - began))

    with sole_writer(path):
        held = load(path) if path.exists() else None
        run = plan(held)
        if held and held.finished and run.finished:
            return held
        del held  # Its records may be large, and are about to be copied.
        _require_playable(run, path)

        bar = steps_bar(progress, run.replicas, run.total_steps, run.steps)
        with bar, StopSignals() as signals:
            save()
            try:
                for stage in rounds(run, executor, bar, keep_last=True, longest_round=interval):
                    run = stage
                    signals.check()
                    if time.monotonic() >= next_save:
                        save()
            finally:
                if saved_at != (run.steps, len(run.times)):
                    save()
    return run


def _require_playable(run: Run, path: Path) -> None:
    if run.stream_version != STREAM_VERSION:
        raise RunFileError(
            f"{path} follows random stream {run.stream_version}, and this fastmemo, with stream "
            f"{STREAM_VERSION}, would continue it differently; use the version that began it"
        )
    require_room(run.game, run.observe, run.replicas, 2 * len(run.times) + len(run.pending_times))
