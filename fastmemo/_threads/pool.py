"""The one pool of threads, and how many of them a call may use."""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from functools import cache, partial
from queue import SimpleQueue
from threading import Lock, Thread
from time import perf_counter
from typing import Any, TypeVar

import numba
import numpy as np

from fastmemo._arrays import as_count
from fastmemo._jit import holding_off_forks
from fastmemo.kernels.sharing import FIRST_SEAT, LINE_WORDS, RECALLS, Board, serve

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 1024

ALONE = np.zeros((FIRST_SEAT + 1, LINE_WORDS), np.int64)
"""The board of a caller that has no helpers."""

_SHARE_SECONDS = 3e-6
"""The least work that is worth handing to a helper that is awake."""
_WAKING_SECONDS = 1e-4
"""The least work, in one call or in a streak of them, that is worth waking a helper for."""

# Like OpenMP, read the environment once: starting a Dask cluster changes it for its workers' sake.
_OPENMP_LIMIT = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
_chosen_count: int | None = None
if "NUMBA_NUM_THREADS" in os.environ or (
    numba.config.NUMBA_NUM_THREADS != numba.config.NUMBA_DEFAULT_NUM_THREADS
):
    _chosen_count = min(numba.config.NUMBA_NUM_THREADS, MAX_THREADS)


class _Pool(Executor):
    """Threads that take jobs from one queue, and start as they are needed.

    A job is a Python function, or a seat at the board where kernels `share` their tasks. A seated
    thread comes back when it has been idle for a while, or when another job is queued.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = self._calls = self._seats = 0
        self._board = np.zeros((FIRST_SEAT + MAX_THREADS, LINE_WORDS), np.int64)
        self._streak = self._streak_ends = 0.0
        self._seated: set[int] = set()

    def start(self, job: Callable[[], None], size: int) -> None:
        """Queue a job that never raises, for a pool of at least ``size`` threads."""
        self._queue(job, size)
        self._board[RECALLS, 0] += 1

    def team(self, seats: int, seconds: float) -> Board:
        """Return a board with so many seats for a call, and fill them if that is worth its cost."""
        self._calls += 1
        self._seats = seats
        if len(self._seated) < seats - 1:
            now = perf_counter()
            self._streak = seconds + self._streak * (now < self._streak_ends)
            self._streak_ends = now + 4 * seconds + _WAKING_SECONDS  # The guess may be far too low.
            if self._streak > _WAKING_SECONDS and self._jobs.empty():
                self._streak = 0.0
                serve(self._board, 0, -1)  # It returns at once. A daemon thread must not compile.
                recalls = self._board.item(RECALLS, 0)
                for seat in set(range(1, seats)) - self._seated:
                    self._queue(partial(self._sit, seat, recalls), seats - 1)
            elif not self._seated and self._jobs.empty():
                return ALONE
        return self._board[: FIRST_SEAT + seats]

    def _sit(self, seat: int, recalls: int) -> None:
        self._seated.add(seat)
        # A call may count on this seat while its thread waits for the interpreter, on its way out.
        calls = -1
        while calls != self._calls and seat < self._seats and recalls == self._board[RECALLS, 0]:
            calls = self._calls
            serve(self._board, seat, recalls)
        self._seated.discard(seat)

    def _queue(self, job: Callable[[], None], size: int) -> None:
        while self._size < size:
            Thread(target=self._serve, name="fastmemo", daemon=True).start()
            self._size += 1
        self._jobs.put(job)

    def submit(
        self, function: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        future: Future[Result] = Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        self.start(job, get_num_threads())
        return future

    def _serve(self) -> None:
        while True:
            self._jobs.get()()


POOL = _Pool()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _Pool.__init__(POOL))  # It inherits no thread.


def get_num_threads() -> int:
    """Return the most threads that one call uses.

    Returns
    -------
    int
        What `set_num_threads` or ``NUMBA_NUM_THREADS`` says. Otherwise 1 inside a Dask worker's
        task, and elsewhere the cores that this process may use, up to ``OMP_NUM_THREADS``.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    return _chosen_count or (1 if _in_dask_task() else _allowed_count())


def _in_dask_task() -> bool:
    if (get_worker := getattr(sys.modules.get("distributed"), "get_worker", None)) is None:
        return False
    try:
        get_worker()
    except ValueError:
        return False
    return True


@cache
def _allowed_count() -> int:
    limit = int(_OPENMP_LIMIT) if _OPENMP_LIMIT.isdecimal() else 0
    if limit == 1:
        return 1
    with holding_off_forks:
        from joblib import cpu_count  # It knows a container's quota, and is slow to import.
    return min(cpu_count(), limit or MAX_THREADS)


def set_num_threads(count: int) -> None:
    """Set the most threads that one call uses. Results are the same bits at any count.

    Parameters
    ----------
    count
        From 1 to 1,024. It holds for the whole process, whatever the host's limits.

    Examples
    --------
    >>> set_num_threads(get_num_threads())
    """
    global _chosen_count
    _chosen_count = as_count(count, "count", minimum=1, maximum=MAX_THREADS)


def team(seconds: float) -> Board:
    """Return the board on which a kernel can `share` work that takes one thread about so long."""
    if seconds < 2 * _SHARE_SECONDS or (count := get_num_threads()) == 1:
        return ALONE
    return POOL.team(min(count, int(seconds / _SHARE_SECONDS)), seconds)


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into the fewest nearly equal slices of at most ``size`` items."""
    count = -(-length // size)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def thread_map(
    function: Callable[[Task], Result], tasks: Sequence[Task], *, large: bool = True
) -> list[Result]:
    """Return ``[function(task) for task in tasks]``, on several threads if the job is ``large``.

    The calling thread works too, so a single task never meets the pool and calls may nest.
    Ctrl-C or an error takes effect once the tasks in hand are done: keep each one short.
    """
    helper_count = min(get_num_threads(), len(tasks)) - 1 if large and len(tasks) > 1 else 0
    if helper_count < 1:
        return [function(task) for task in tasks]

    results: list[Any] = [None] * len(tasks)
    waiting = deque(enumerate(tasks))
    errors: list[BaseException] = []

    def work(at_work: "Lock") -> None:
        with at_work:
            try:
                while True:
                    try:
                        index, task = waiting.popleft()
                    except IndexError:
                        return
                    results[index] = function(task)
            except BaseException as error:
                waiting.clear()
                errors.append(error)

    helpers = [Lock() for _ in range(helper_count)]
    try:
        for at_work in helpers:
            POOL.start(partial(work, at_work), helper_count)
        work(Lock())
    finally:
        # No helper may write to the caller's arrays after this. One that starts late finds no task.
        waiting.clear()
        for at_work in helpers:
            with at_work:
                pass
    if errors:
        raise errors.pop(0)
    return results
