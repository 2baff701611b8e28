"""The compiled hand-off: `share` in a kernel, on a board from `team`."""

import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastmemo._jit import kernel
from fastmemo._threads import executor_map, team, thread_map
from fastmemo.kernels.sharing import share
from fastmemo.reference import sharing as reference


@kernel(inner=True)
def visit(task, visits, rounds):
    if task >= len(visits):
        raise IndexError
    value = 1.0
    for _ in range(rounds):
        value = np.sqrt(value * task)
    visits[task] += 1 + (value < 0)


@kernel
def visit_all(board, count, visits, rounds):
    share(board, count, visit, (visits, rounds))


def visited(count, rounds=20):
    visits = np.zeros(count, int)
    visit_all(team(1.0), count, visits, rounds)
    return visits.tolist()


def always_visits_once(calls=2000):
    return all(visited(call % 40) == [1] * (call % 40) for call in range(calls))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_task_is_done_once_before_the_call_returns(set_threads, threads):
    set_threads(threads)
    expected = np.zeros(37, int)
    reference.serve(37, visit, (expected, 20))
    assert visited(37) == expected.tolist()
    assert always_visits_once()


def test_a_helper_does_some_of_the_work(set_threads):
    set_threads(2)
    visited(2)
    own, everyone = time.thread_time(), time.process_time()
    visited(400, 50_000)
    assert time.thread_time() - own < 0.9 * (time.process_time() - everyone)


def test_several_threads_call_at_once_and_the_pool_serves_them_too(set_threads):
    set_threads(3)
    with ThreadPoolExecutor(3) as callers:
        assert all(callers.map(always_visits_once, [1000] * 3))
    assert all(thread_map(always_visits_once, [300] * 6))
    assert all(executor_map(always_visits_once, [300] * 6, None))


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_in_a_task_reaches_the_caller(set_threads, threads):
    set_threads(threads)
    for _ in range(50):
        with pytest.raises(RuntimeError, match="task raised"):
            visit_all(team(1.0), 30, np.zeros(25, int), 2000)
    assert always_visits_once(100)


def test_an_idle_pool_uses_no_processor_time(set_threads):
    set_threads(3)
    always_visits_once(100)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_a_call_shares_too(set_threads):
    set_threads(3)
    visited(3)
    with ThreadPoolExecutor(1) as other:
        busy = other.submit(visited, 400, 50_000)
        with multiprocessing.get_context("fork").Pool(1) as child:
            assert child.apply_async(always_visits_once).get(60)
        assert busy.result() == [1] * 400
