"""Playing a run in rounds. After each, all replicas stand at one step and the run can be saved."""

import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import executor_map, progress_bar, thread_map
from fastmemo.icg._batch import Batch, OverrunError, PlayedBatch, play_batch, play_copy
from fastmemo.icg._layouts import Arrays, frozen, zeros
from fastmemo.icg._observables import Levels
from fastmemo.icg._pace import Pace
from fastmemo.icg._records import add_records, clear_records, record_layout, records_at, room_in
from fastmemo.icg._run import Run
from fastmemo.kernels.icg import NOT_YET


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Executor: ...


Workers = Executor | DaskClient


def finish(run: Run, executor: Executor | None, bar: Any, deadline: float = math.inf) -> Run:
    """Play a run to its end or to the deadline, reusing its state's memory."""
    for stage in rounds(run, executor, bar, deadline=deadline):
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
    longest_round: float = math.inf,
    deadline: float = math.inf,
) -> Iterator[Run]:
    """Yield the run once it has all the memory that it needs, and then after each round.

    The rounds end early if another would pass the ``deadline``, a `time.monotonic`.

    Given a deadline or a ``longest_round``, a round leaves the latest run whole, to be saved or
    played again if the round is cut short. Otherwise it plays that run's state in place.
    """
    observables, taken = run.observables, len(run.times)
    schedule = (
        frozen(np.concatenate([run.times, run.pending_times])) if taken else run.pending_times
    )
    records = zeros(record_layout(run.game, observables, run.replicas, len(schedule)))
    if taken:  # The records that it came with can then be freed.
        add_records(observables, records, run._records, slice(None), slice(taken))
        run = replace(run, _records=records_at(observables, records, slice(taken)))
    state = run._state
    if min(longest_round, deadline) < math.inf:
        state = {name: np.empty_like(array) for name, array in state.items()}
    pace = Pace(run, remote=executor is not None, longest_round=longest_round, deadline=deadline)
    yield run

    latest_stop = run.total_steps
    while not run.finished and pace.has_time():
        playing = _still_playing(run)
        stop = latest_stop
        if len(playing):
            stop = min(stop, pace.next_stop(len(playing), run.steps, run.pending_times))
        columns = slice(len(run.times), int(schedule.searchsorted(stop, "right")))
        this = _Round(run, playing, stop, schedule[columns], columns, state, records, pace, bar)
        try:
            this.play(executor)
        except OverrunError as overrun:
            bar.update(-this.steps_played)
            clear_records(observables, records, columns)
            (latest_stop,) = overrun.args
            continue
        except TimeoutError:
            if time.monotonic() < deadline:
                raise
            return
        state, latest_stop = run._state, run.total_steps
        run = replace(
            run,
            steps=stop,
            times=schedule[: columns.stop],
            pending_times=schedule[columns.stop :],
            _state=this.state,
            _records=records_at(observables, records, slice(columns.stop)),
        )
        yield run


def _still_playing(run: Run) -> range | Array:
    """Return the rows of the replicas that have not made their last passage."""
    if Levels.name not in run._state:
        return range(run.replicas)
    return np.flatnonzero(run._state[Levels.name][:, -1] == NOT_YET)


@dataclass
class _Round:
    """Takes the ``playing`` replicas to step ``stop``, writing into ``state`` and ``records``."""

    run: Run
    playing: range | Array
    stop: int
    times: Array
    columns: slice
    """Where the ``times`` lie in the ``records``."""
    state: Arrays
    records: Arrays
    pace: Pace
    bar: Any
    steps_played: int = 0
    busy_seconds: float = 0.0
    abandoned: bool = False

    def play(self, executor: Executor | None) -> None:
        began, pace, replicas = time.perf_counter(), self.pace, len(self.playing)
        if self.state is not self.run._state:
            for name, array in self.run._state.items():
                self.state[name][...] = array
        if replicas < self.run.replicas:
            self._count(self.run.replicas - replicas)
        if not replicas:
            return
        steps = self.stop - self.run.steps
        parts = pace.split(replicas, steps, len(self.times))
        if executor is None:
            try:
                thread_map(partial(self._play_here, threading.Lock()), parts)
            finally:
                self.abandoned = True
        else:
            batches, ahead = map(self._batch, parts), 8 * pace.workers
            results = executor_map(
                play_copy, batches, executor, ahead=ahead, deadline=pace.deadline
            )
            with closing(results):
                for part, played in zip(parts, results, strict=True):
                    self._collect(part, played)
        pace.learn(replicas, steps, self.busy_seconds, time.perf_counter() - began)

    def _play_here(self, one_at_a_time: "threading.Lock", part: slice) -> None:
        room = room_in(self.run.observables, self.records, self._rows(part), self.columns)
        try:
            played = play_batch(self._batch(part), room, lambda: self.abandoned)
        except BaseException:  # Ctrl-C would otherwise wait for the other threads' batches.
            self.abandoned = True
            raise
        with one_at_a_time:
            self._collect(part, played)

    def _rows(self, part: slice) -> slice | Array:
        return part if isinstance(self.playing, range) else self.playing[part]

    def _batch(self, part: slice) -> Batch:
        run, rows, start = self.run, self._rows(part), None
        if any(each.reads_start for each in run.observables):
            start = run.start[rows] if run.start.ndim == 2 else run.start
        state = {name: array[rows] for name, array in self.state.items()}
        span = run.steps, self.stop, self.times
        return Batch(
            run.game, run.observables, start, state, *span, run.stream_version, self.pace.patience()
        )

    def _collect(self, part: slice, played: PlayedBatch) -> None:
        """NumPy skips the copy of whatever was played in place."""
        rows = self._rows(part)
        for name, piece in played.state.items():
            self.state[name][rows] = piece
        add_records(self.run.observables, self.records, played.records, rows, self.columns)
        self.busy_seconds += played.seconds
        self._count(part.stop - part.start)

    def _count(self, replicas: int) -> None:
        steps = replicas * (self.stop - self.run.steps)
        self.steps_played += steps
        self.bar.update(steps)
