"""Where work runs: fastmemo's thread pool, or an executor that the caller supplies."""

from fastmemo._threads.executors import as_executor, executor_map, progress_bar
from fastmemo._threads.pool import ALONE, get_num_threads, set_num_threads, spans, team, thread_map

__all__ = [
    "ALONE",
    "as_executor",
    "executor_map",
    "get_num_threads",
    "progress_bar",
    "set_num_threads",
    "spans",
    "team",
    "thread_map",
]
