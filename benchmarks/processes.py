"""What only a new process shows: start-up, compilation, and how soon Ctrl-C acts."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.harness import Case, all_cases, timed

ROOT = Path(__file__).resolve().parent.parent

FIRST_RESULTS = {"import numba": "import numba", "import fastmemo": "import fastmemo"} | {
    function: f"import fastmemo as fm; fm.{function}({arguments})"
    for function, arguments in {
        "icg.simulate": "fm.icg.Game(50, 10), 1000",
        "special.softmax": "[1.0, 2.0]",
        "metrics.best_threshold": "[0, 1], [0.2, 0.6]",
        "polynomial.fit": "[1, 2, 3], [2, 4, 7], 1",
        "selection.compare": "[1, 2, 3], [2, 4, 7]",
        "timeseries.rcv": "[k % 7 for k in range(99)]",
    }.items()
}

LONG_CALLS = {  # the arguments, where x is 1e7 random numbers
    "icg.simulate": "fm.icg.Game(800, 500), 1e13, replicas=8, checkpoint='run.npz'",
    "special.rank_scores": "x",
    "metrics.pcc_interval": "x[::-1] < x, x, n_resamples=10**5",
    "polynomial.learning_curve": "x, x[::-1], 5, repeats=1000",
    "timeseries.rcv_learning_curve": "x, repeats=1000",
}


def start_up_seconds(repeats: int) -> dict[str, float]:
    """Time whole processes that get one result, with a warm cache."""

    def fastest(code: str) -> float:
        call = partial(subprocess.check_call, [sys.executable, "-c", code], cwd=ROOT)
        return min(timed(call)[0] for _ in range(repeats + 1))

    return {name: fastest(code) for name, code in FIRST_RESULTS.items()}


def stop_seconds(name: str, after: float) -> float:
    """Send SIGINT to a process that repeats a long call, and time the KeyboardInterrupt."""
    script = f"""import signal, numpy, fastmemo as fm
x = numpy.random.default_rng(0).random(10**7)
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    print(flush=True)
    while True:
        fm.{name}({LONG_CALLS[name]})
except KeyboardInterrupt:
    print("stopped", flush=True)
"""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=folder
        ) as child,
    ):
        try:
            child.stdout.readline()
            time.sleep(after)
            child.send_signal(signal.SIGINT)
            seconds, said = timed(child.stdout.readline)
        finally:
            child.kill()
    if said.strip() != b"stopped":
        raise RuntimeError(f"{name} did not raise KeyboardInterrupt")
    return seconds


def first_call_seconds(identifier: str) -> tuple[float, float]:
    """Return what a case's first call takes beyond a later one: with a cold cache, then a warm."""
    command = [sys.executable, "-m", "benchmarks.processes", identifier]
    # Making the inputs may call fastmemo, so that is done here and not in the timed process.
    inputs = pickle.dumps(_case(identifier).inputs(False))
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        run = partial(subprocess.check_output, command, input=inputs, cwd=ROOT, env=environment)
        return float(run()), float(run())


def _case(wanted: str) -> Case:
    return next(case for identifier, _, _, case in all_cases() if identifier == wanted)


def _print_first_call_cost(identifier: str) -> None:
    call = _case(identifier).fastmemo.prepare(*pickle.load(sys.stdin.buffer))
    print(max(timed(call)[0] - timed(call)[0], 0))


if __name__ == "__main__":
    _print_first_call_cost(sys.argv[1])
