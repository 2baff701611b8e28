"""Real processes, stopped by real signals."""

import contextlib
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from fastmemo import icg
from tests.icg.checks import assert_same_run

GAME = icg.Game(60, 20, beta=0.3)
ENDLESS = "--sites 60 --particles 20 --beta 0.3 --steps 1e13 --every 1e9 --replicas 3 --out run.npz"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    icg.simulate(GAME, 1)  # so that no child has to compile
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def running(arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "fastmemo", *arguments.split()],
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def saved_beyond(steps, process):
    """Read the file while it is being written, until it is past a step."""
    while process.poll() is None:
        with contextlib.suppress(FileNotFoundError):
            if (run := icg.load("run.npz")).steps > steps:
                return run
        time.sleep(0.01)
    pytest.fail(process.stderr.read())


def assert_resumes_bit_for_bit():
    saved = icg.load("run.npz")
    steps = saved.steps + 12_345
    expected = icg.simulate(GAME, steps, every=1e9, replicas=3, seed=saved.seed)
    assert_same_run(icg.resume("run.npz", steps), expected)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_says_how_to_resume(number, tmp_path):
    with running(f"simulate {ENDLESS} --checkpoint-every 1000") as process:
        saved_beyond(-1, process)
        time.sleep(1.5)
        process.send_signal(number)
        process.send_signal(number)
        # The run would take days. The promised second is measured in benchmarks.
        assert process.wait(timeout=30) == 128 + number
        message = process.stderr.read()
    assert message.endswith("fastmemo resume run.npz\n")
    assert message.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]
    assert icg.load("run.npz").steps > 0
    assert_resumes_bit_for_bit()


def test_a_requeued_job_survives_sigkill_and_excludes_other_writers():
    steps = 0
    for delay in np.random.default_rng(0).uniform(0, 0.05, 3):
        with running(f"simulate {ENDLESS} --checkpoint-every 0") as process:
            steps = saved_beyond(steps, process).steps
            with pytest.raises(icg.RunFileError, match="another process"):
                icg.resume("run.npz")
            time.sleep(delay)
        assert icg.load("run.npz").steps >= steps
        steps = icg.load("run.npz").steps
    assert_resumes_bit_for_bit()


def test_being_killed_while_saving_keeps_the_previous_checkpoint(tmp_path):
    before = icg.simulate(GAME, 1000, every=1e9, replicas=3, checkpoint="run.npz")
    script = (
        "import os, signal, numpy; from fastmemo import icg\n"
        "def savez(file, **arrays):\n"
        "    file.write(b'PK half a file'); file.flush(); os.kill(os.getpid(), signal.SIGKILL)\n"
        "numpy.savez = savez\n"
        "icg.resume('run.npz', 2000)"
    )
    assert subprocess.call([sys.executable, "-c", script]) == -signal.SIGKILL
    assert_same_run(icg.load("run.npz"), before)
    assert icg.resume("run.npz", 2000).finished
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]


def test_a_disk_that_fills_keeps_the_last_checkpoint(tmp_path):
    icg.simulate(GAME, 1000, every=1, checkpoint="run.npz", seed=1)
    room = 2 * (tmp_path / "run.npz").stat().st_size
    result = subprocess.run(
        [sys.executable, "-m", "fastmemo", "resume", "run.npz", "--steps", "5000"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "cannot write run.npz" in result.stderr
    assert icg.load("run.npz").steps == 1000
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]
    assert_same_run(icg.resume("run.npz"), icg.simulate(GAME, 5000, every=1, seed=1))
