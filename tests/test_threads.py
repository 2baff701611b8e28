import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmemo
from fastmemo._threads import executor_map, pool, spans, thread_map


@given(st.integers(0, 500), st.integers(1, 50))
def test_spans_cover_the_range_in_nearly_equal_parts(length, size):
    parts = [range(length)[part] for part in spans(length, size)]
    assert [index for part in parts for index in part] == list(range(length))
    sizes = [len(part) for part in parts] or [1]
    assert max(sizes) <= min(size, min(sizes) + 1)


@pytest.mark.parametrize("count", [1, 3])
def test_the_set_number_of_threads_work_at_once(set_threads, count):
    set_threads(count)
    together = threading.Barrier(count, timeout=60)

    def meet(task):
        together.wait()
        return task, threading.get_ident()

    tasks, threads = zip(*thread_map(meet, range(4 * count)), strict=True)
    assert tasks == tuple(range(4 * count))
    assert len(set(threads)) == count == fastmemo.get_num_threads()


def test_calls_nest(set_threads):
    set_threads(3)
    assert thread_map(lambda n: sum(thread_map(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]


def test_an_error_drops_waiting_tasks_and_waits_for_running_ones(set_threads):
    set_threads(2)
    began, ended = [], []

    def work(task):
        if task == 1:
            raise KeyError(task)
        began.append(task)
        time.sleep(0.05)
        ended.append(task)

    with pytest.raises(KeyError):
        thread_map(work, range(1000))
    assert sorted(began) == sorted(ended)
    assert len(began) < 999


def test_an_executor_is_given_only_so_many_tasks_ahead():
    tasks = iter(range(100))
    with ThreadPoolExecutor(2) as pool:
        results = executor_map(str, tasks, pool, ahead=5)
        assert [next(results), next(results)] == ["0", "1"]
    assert next(tasks) == 7


@pytest.mark.parametrize("count", [0, 1.5, 10**6, "2"])
def test_a_bad_count_is_refused(count):
    with pytest.raises((ValueError, TypeError), match="count must be"):
        fastmemo.set_num_threads(count)


def test_threads_still_work_while_the_interpreter_exits():
    script = (
        "import atexit, fastmemo._threads as t; t.set_num_threads(2); t.thread_map(abs, [1, 2])\n"
        "atexit.register(lambda: print(t.thread_map(abs, [-1, -2])))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[1, 2]"


def test_without_an_executor_results_and_errors_come_in_order():
    results = executor_map(lambda n: 6 // n, [3, 2, 0, 1], None)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def default_count(script="print(fastmemo.get_num_threads())", **variables):
    others = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", f"import fastmemo\n{script}"]
    return int(subprocess.check_output(command, env=others | variables))


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"OMP_NUM_THREADS": "many"}, joblib.cpu_count()),
        ({"LOKY_MAX_CPU_COUNT": "1"}, 1),  # joblib takes the least of this and the CPU quota.
        ({"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "3"}, 3),
    ],
)
def test_the_default_count_is_what_the_host_allows(variables, expected):
    assert default_count(**variables) == expected


@pytest.mark.parametrize(("first", "expected"), [("", 1), ("fastmemo.set_num_threads(3)", 3)])
def test_a_dask_task_takes_one_thread_unless_told_otherwise(first, expected):
    script = (
        f"import distributed; {first}\n"
        "with distributed.Client(processes=False, dashboard_address=None) as c:\n"
        "    print(c.submit(fastmemo.get_num_threads).result())"
    )
    assert default_count(script) == expected


def test_a_job_that_is_not_large_stays_on_its_thread(set_threads):
    set_threads(2)
    threads = thread_map(lambda _: time.sleep(0.01) or threading.get_ident(), range(9), large=False)
    assert set(threads) == {threading.get_ident()}


@pytest.mark.parametrize(("seat", "expected"), [(1, 10), (2, 1), (3, 1)])
def test_a_helper_leaves_a_seat_that_calls_no_longer_need(monkeypatch, seat, expected):
    helpers, waits = pool._Pool(), []

    def wait_while_two_threads_work(*_):
        waits.append(seat)
        if len(waits) < 10:
            helpers.team(2, 0.0)

    monkeypatch.setattr(pool, "serve", wait_while_two_threads_work)
    helpers.team(4, 0.0)
    helpers._sit(seat, 0)
    assert len(waits) == expected
