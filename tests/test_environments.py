"""Every module, in the places where libraries built on Numba tend to break."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

import fastmemo
from benchmarks import processes
from tests import workload

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def expected():
    return workload.results()


def test_several_calling_threads(expected):
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(workload.results, range(4))), [expected] * 4)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_pools_after_a_call(expected, method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        found = pool.map_async(workload.results, range(2)).get(timeout=300)
    np.testing.assert_equal(found, [expected] * 2)


def test_joblib_workers(expected):
    found = joblib.Parallel(2)(joblib.delayed(workload.results)() for _ in range(2))
    np.testing.assert_equal(found, [expected] * 2)


def test_a_processor_without_vector_extensions(expected):
    script = "import pickle, sys, tests.workload as w; pickle.dump(w.results(), sys.stdout.buffer)"
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=ROOT)
    for name, found in pickle.loads(output).items():
        np.testing.assert_allclose(found, expected[name], rtol=0 if name == "icg" else 1e-12)


@pytest.mark.parametrize("name", processes.LONG_CALLS)
def test_no_task_is_too_large_for_ctrl_c(name, set_threads, monkeypatch, tmp_path):
    """Python handles signals between tasks. A task's size is its CPU time, whatever the load."""
    set_threads(1)
    monkeypatch.chdir(tmp_path)
    names = {"fm": fastmemo, "x": np.random.default_rng(0).random(10**7)}
    moments = []

    def between_tasks(*_):
        if global_compiler_lock.is_locked():
            moments.clear()  # Compiling is no task, and happens once.
            return
        moments.append(time.thread_time())
        if moments[-1] > moments[0] + 2:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    handler = signal.signal(signal.SIGPROF, between_tasks)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            exec(f"while True: fm.{name}({processes.LONG_CALLS[name]})", names)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
    assert np.diff([*moments, time.thread_time()]).max() < 1


@pytest.mark.parametrize("name", [name for name in processes.FIRST_RESULTS if "." in name])
def test_a_warm_first_result_imports_no_heavy_library(name):
    code = processes.FIRST_RESULTS[name]
    subprocess.check_call([sys.executable, "-c", code], cwd=ROOT)
    heavy = "{'scipy.linalg', 'scipy.stats', 'sklearn', 'matplotlib', 'pandas'}"
    report = f"{code}; import sys; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", report], cwd=ROOT).strip() == b"[]"


def test_importing_the_package_imports_nothing_else():
    script = "import sys, fastmemo; print([m for m in sys.modules if m[:4] in ('numb', 'fast')])"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)
    assert output.strip() == b"['fastmemo']"
