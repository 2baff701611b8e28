"""Playing a run in rounds. After each, all replicas stand at one step and the run can be saved."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import executor_map, progress_bar, thread_map
from fastmemo.icg._batch import Batch, PlayedBatch, play_batch
from fastmemo.icg._layouts import Arrays, zeros
from fastmemo.icg._observables import Levels
from fastmemo.icg._pace import Pace
from fastmemo.icg._records import add_records, record_layout, records_at
from fastmemo.icg._run import Run
from fastmemo.kernels.icg import NOT_YET


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Executor: ...


Workers = Executor | DaskClient


def finish(run: Run, executor: Executor | None, bar: Any, deadline: float = math.inf) -> Run:
    """Play a run to its end or to the deadline, reusing its state's memory."""
    for stage in rounds(run, executor, bar, keep_last=deadline < math.inf, deadline=deadline):
        run = stage
    return run


class SharedBar(nullcontext[Any]):
    """A progress bar that one of several runs moves on, and leaves open."""

    def __init__(self, bar: Any) -> None:
        super().__init__(bar)
        self.update = bar.update


def steps_bar(progress: bool | SharedBar | None, replicas: int, steps: int, done: int = 0) -> Any:
    """Return a progress bar that counts the steps of all replicas."""
    if isinstance(progress, SharedBar):
        progress.update(float(replicas * done))
        return progress
    return progress_bar(progress, float(replicas * steps), "step", float(replicas * done))


def rounds(
    run: Run,
    executor: Executor | None,
    bar: Any,
    *,
    keep_last: bool = False,
    longest_round: float = math.inf,
    deadline: float = math.inf,
) -> Iterator[Run]:
    """Yield the run once it has all the memory that it needs, and then after each round.

    The rounds end early if another would pass the ``deadline``, a `time.monotonic`.

    A round overwrites the state of the run before it. With ``keep_last`` it overwrites the one
    before that, so that the latest run can still be saved if a round is cut short.
    """
    schedule = (
        np.concatenate([run.times, run.pending_times]) if len(run.times) else run.pending_times
    )
    observables = run.observables
    records = zeros(record_layout(run.game, observables, run.replicas, len(schedule)))
    add_records(observables, records, run._records, slice(None), slice(len(run.times)))
    spare = {name: np.empty_like(a) for name, a in run._state.items()} if keep_last else run._state
    pace = Pace(run, remote=executor is not None, longest_round=longest_round, deadline=deadline)
    if len(run.times):  # The records that it came with can now be freed.
        run = replace(run, _records=records_at(observables, records, slice(len(run.times))))
    yield run

    while not run.finished and pace.has_time():
        playing = _still_playing(run, spare)
        stop = run.total_steps
        if len(playing):
            stop = pace.next_stop(len(playing), run.steps, run.pending_times)
        recorded = int(np.searchsorted(schedule, stop, side="right"))
        times = schedule[len(run.times) : recorded]
        try:
            _play_round(run, playing, stop, times, spare, records, pace, executor, bar)
        except TimeoutError:
            if time.monotonic() < deadline:
                raise
            return
        state, spare = spare, run._state
        run = replace(
            run,
            steps=stop,
            times=schedule[:recorded],
            pending_times=schedule[recorded:],
            _state=state,
            _records=records_at(observables, records, slice(recorded)),
        )
        yield run


def _still_playing(run: Run, spare: Arrays) -> range | Array:
    """Return the rows of the replicas that have not stopped, and copy the others to ``spare``."""
    if Levels.name not in run._state:
        return range(run.replicas)
    for name, array in run._state.items():
        spare[name][...] = array
    return np.flatnonzero(run._state[Levels.name][:, -1] == NOT_YET)


def _play_round(
    run: Run,
    playing: range | Array,
    stop: int,
    times: Array,
    state: Arrays,
    records: Arrays,
    pace: Pace,
    executor: Executor | None,
    bar: Any,
) -> None:
    """Take the ``playing`` replicas to step ``stop``, writing into ``state`` and ``records``."""
    steps, columns = stop - run.steps, slice(len(run.times), len(run.times) + len(times))
    reads_start = any(each.reads_start for each in run.observables)
    busy_seconds = 0.0
    bar.update(steps * (run.replicas - len(playing)))
    if not len(playing):
        return

    def rows_of(part: slice) -> slice | Array:
        return part if isinstance(playing, range) else playing[part]

    def batch(part: slice) -> Batch:
        rows, start = rows_of(part), None
        if reads_start:
            start = run.start[rows] if run.start.ndim == 2 else run.start
        before = {name: array[rows] for name, array in run._state.items()}
        return Batch(
            run.game, run.observables, start, before, run.steps, stop, times, run.stream_version
        )

    def collect(part: slice, played: PlayedBatch) -> None:
        nonlocal busy_seconds
        for name, piece in played.state.items():
            state[name][rows_of(part)] = piece
        add_records(run.observables, records, played.records, rows_of(part), columns)
        busy_seconds += played.seconds
        bar.update(steps * (part.stop - part.start))

    began = time.perf_counter()
    _dispatch(pace.split(len(playing), steps, len(times)), batch, collect, executor, pace)
    pace.learn(len(playing), steps, busy_seconds, time.perf_counter() - began)


def _dispatch(
    parts: list[slice],
    batch: Callable[[slice], Batch],
    collect: Callable[[slice, PlayedBatch], None],
    executor: Executor | None,
    pace: Pace,
) -> None:
    """Play each part's batch, and collect the results one at a time, as they come."""
    if executor is not None:
        results = executor_map(
            play_batch, map(batch, parts), executor, ahead=8 * pace.workers, deadline=pace.deadline
        )
        with closing(results):
            for part, played in zip(parts, results, strict=True):
                collect(part, played)
        return

    one_at_a_time = threading.Lock()

    def play(part: slice) -> None:
        played = play_batch(batch(part))
        with one_at_a_time:
            collect(part, played)

    thread_map(play, parts)
