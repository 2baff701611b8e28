"""Playing a run in rounds. After each, all replicas stand at one step and the run can be saved."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from fastmemo._arrays import Array
from fastmemo._threads import executor_map, progress_bar, thread_map
from fastmemo.icg._batch import Batch, Outcome, play_batch
from fastmemo.icg._pace import Pace
from fastmemo.icg._records import add_records, first_records, new_records, record_layout
from fastmemo.icg._run import Run
from fastmemo.kernels.icg import Records, State


def finish(run: Run, executor: Executor | None, bar: Any, deadline: float = math.inf) -> Run:
    """Play a run to its end or to the deadline, reusing its state's memory."""
    for stage in rounds(run, executor, bar, keep_last=deadline < math.inf, deadline=deadline):
        run = stage
    return run


def steps_bar(progress: bool | None, replicas: int, steps: int, done: int = 0) -> Any:
    """Return a progress bar that counts the steps of all replicas."""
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
    records = new_records(record_layout(run.observe, run.replicas, len(schedule), run.game.sites))
    add_records(records, run._records, slice(None), slice(len(run.times)))
    spare = State(*map(np.empty_like, run._state)) if keep_last else run._state
    pace = Pace(run, remote=executor is not None, longest_round=longest_round, deadline=deadline)
    run = replace(run, _records=first_records(records, len(run.times)))
    yield run

    while not run.finished and pace.has_time():
        stop = pace.next_stop(run.steps, run.pending_times)
        recorded = int(np.searchsorted(schedule, stop, side="right"))
        times = schedule[len(run.times) : recorded]
        try:
            _play_round(run, stop, times, spare, records, pace, executor, bar)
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
            _records=first_records(records, recorded),
        )
        yield run


def _play_round(
    run: Run,
    stop: int,
    times: Array,
    state: State,
    records: Records,
    pace: Pace,
    executor: Executor | None,
    bar: Any,
) -> None:
    """Take ``run``'s replicas to step ``stop``, writing into ``state`` and ``records``."""
    steps, columns = stop - run.steps, slice(len(run.times), len(run.times) + len(times))
    busy_seconds = 0.0

    def batch(part: slice) -> Batch:
        before = State(*(array[part] for array in run._state))
        return Batch(run.game, run.observe, before, run.steps, stop, times, run.stream_version)

    def collect(part: slice, outcome: Outcome) -> None:
        nonlocal busy_seconds
        for whole, piece in zip(state, outcome.state, strict=True):
            whole[part] = piece
        add_records(records, outcome.records, part, columns)
        busy_seconds += outcome.seconds
        bar.update(steps * (part.stop - part.start))

    began = time.perf_counter()
    _dispatch(pace.split(steps, len(times)), batch, collect, executor, pace)
    pace.learn(steps, busy_seconds, time.perf_counter() - began)


def _dispatch(
    parts: list[slice],
    batch: Callable[[slice], Batch],
    collect: Callable[[slice, Outcome], None],
    executor: Executor | None,
    pace: Pace,
) -> None:
    """Play each part's batch, and collect the outcomes one at a time, as they come."""
    if executor is not None:
        outcomes = executor_map(
            play_batch, map(batch, parts), executor, ahead=8 * pace.workers, deadline=pace.deadline
        )
        with closing(outcomes):
            for part, outcome in zip(parts, outcomes, strict=True):
                collect(part, outcome)
        return

    one_at_a_time = threading.Lock()

    def play(part: slice) -> None:
        outcome = play_batch(batch(part))
        with one_at_a_time:
            collect(part, outcome)

    thread_map(play, parts)
