"""Every module, in the places where libraries built on Numba tend to break."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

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
def test_ctrl_c_stops_a_long_call(name):
    """Most of these would run for hours. The benchmark suite measures how soon they stop."""
    assert processes.stop_seconds(name, after=1.5) < 60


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
