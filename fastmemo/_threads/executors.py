"""Long jobs, on the pool or on an executor that the caller supplies, and their progress."""

import contextlib
import math
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, wait
from typing import Any

from fastmemo._threads.pool import POOL, Result, Task, get_num_threads


class _DaskExecutor(Executor):
    """Dask's own executor, which would wait for a first worker in silence."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._next_look, self._had_workers = time.monotonic() + 1, True

    def submit(
        self, function: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        import dask

        # Dask would advise scattering a large task's data, which are then lost with their worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
            return self._executor.submit(function, *args, **kwargs)

    def look_for_workers(self) -> None:
        """Warn when the cluster turns out to have none. It is asked at most once a second."""
        if time.monotonic() >= self._next_look:
            has_workers = bool(self._client.nthreads())
            if self._had_workers and not has_workers:
                warnings.warn("waiting for a worker to join the Dask cluster", stacklevel=2)
            self._next_look, self._had_workers = time.monotonic() + 1, has_workers


def as_executor(executor: Any) -> Executor | None:
    """Check an ``executor=`` argument: None, a standard Executor, or a Dask Client."""
    if executor is None or isinstance(executor, Executor):
        return executor
    if hasattr(executor, "get_executor"):
        return _DaskExecutor(executor)
    raise TypeError(
        "executor must be a concurrent.futures.Executor or a Dask Client, "
        f"not {type(executor).__name__}"
    )


def executor_map(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    executor: Executor | None,
    *,
    ahead: int = 256,
    deadline: float = math.inf,
) -> Generator[Result, None, None]:
    """Yield ``function(task)`` in order, from ``executor`` or else from fastmemo's threads.

    At most ``ahead`` tasks are in flight, which bounds memory. Closing the iterator cancels the
    tasks that have not begun, and does not wait for the rest. So does the TimeoutError for a wait
    that passes the ``deadline``, a `time.monotonic`.
    """
    if executor is None:
        executor, ahead = POOL, get_num_threads()
    futures: deque[Future[Result]] = deque()

    def oldest_result() -> Result:
        # A wait without a timeout cannot be interrupted on Windows.
        while not wait([futures[0]], timeout=0.2).done and not futures[0].cancelled():
            if isinstance(executor, _DaskExecutor):
                executor.look_for_workers()
            if time.monotonic() >= deadline:
                raise TimeoutError
        return futures.popleft().result()

    try:
        for task in tasks:
            if len(futures) == ahead:
                yield oldest_result()
            futures.append(executor.submit(function, task))
        while futures:
            yield oldest_result()
    finally:
        for future in futures:
            future.cancel()


class _NoBar(contextlib.AbstractContextManager["_NoBar"]):
    """Stands in for a hidden bar, since importing and building one costs more than a small call."""

    def update(self, count: float = 1) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


class _Screen:
    """Standard error, for a bar that must not end the work if its terminal or pipe has closed."""

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            sys.stderr.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            sys.stderr.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


def progress_bar(progress: bool | None, total: float, unit: str, initial: float = 0) -> Any:
    """Return a bar for a ``progress=`` argument. None shows it on a terminal, after a second."""
    if sys.stderr is None or not (sys.stderr.isatty() if progress is None else progress):
        return _NoBar()
    from tqdm import tqdm

    return tqdm(
        total=total,
        initial=initial,
        unit=unit,
        unit_scale=total >= 10_000,
        delay=0 if progress else 1,
        leave=False,
        file=_Screen(),
        dynamic_ncols=True,
    )
