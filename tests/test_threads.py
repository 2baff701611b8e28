import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmemo
from fastmemo._threads import executor_map, spans, thread_map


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
