"""Real processes, stopped by real signals."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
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
def running(arguments, nohup=False, **streams):
    def set_signals():  # A shell starts background jobs with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else signal.SIG_DFL)

    with subprocess.Popen(
        [sys.executable, "-m", "fastmemo", *arguments.split()],
        text=True,
        preexec_fn=set_signals,
        **{"stderr": subprocess.PIPE} | streams,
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


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU"])
def test_a_signal_saves_the_run_and_says_how_to_resume(name, tmp_path):
    number = signal.Signals[name]
    with running(f"simulate {ENDLESS} --checkpoint-every 1000") as process:
        saved_beyond(-1, process)
        clock = psutil.Process(process.pid).cpu_times  # A busy machine may hold it up.
        played = clock().user + 1
        while clock().user < played and process.poll() is None:
            time.sleep(0.05)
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


def test_a_hangup_under_nohup_is_ignored_and_a_tilde_is_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with running(f"simulate {ENDLESS} --out=~/run.npz --checkpoint-every 0", nohup=True) as process:
        saved_beyond(0, process)
        process.send_signal(signal.SIGHUP)
        saved_beyond(saved_beyond(0, process).steps, process)
        process.terminate()
        assert process.wait(timeout=30) == 143
        assert process.stderr.read().endswith(f"fastmemo resume {tmp_path}/run.npz\n")


def test_the_programs_own_handler_is_left_alone(monkeypatch):
    heard = []
    before = signal.signal(signal.SIGUSR1, lambda *_: heard.append(True))
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGUSR1))
    try:
        assert icg.simulate(GAME, 100, checkpoint="run.npz").finished
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert heard


def test_a_link_turned_to_another_job_harms_neither(tmp_path):
    Path("b").mkdir(), Path("latest").symlink_to(".")
    other = icg.simulate(GAME, 100, checkpoint="b/run.npz")
    with running(f"simulate {ENDLESS} --out latest/run.npz --checkpoint-every 0") as process:
        saved_beyond(0, process)
        subprocess.check_call(["ln", "-sfn", "b", "latest"])
        saved_beyond(saved_beyond(0, process).steps, process)
        process.terminate()
        process.wait(timeout=30)
        assert process.stderr.read().endswith(f"go on, use: fastmemo resume {tmp_path}/run.npz\n")
    assert_same_run(icg.load("b/run.npz"), other)
    assert_resumes_bit_for_bit()


@pytest.mark.parametrize("connect", [pty.openpty, os.pipe])
def test_a_dead_terminal_or_pipe_stops_nothing(connect):
    reader, writer = connect()
    arguments = f"simulate {ENDLESS} --steps 1e8 --progress --csv run.csv --plot run.png"
    with running(arguments, stdout=writer, stderr=writer) as process:
        os.close(writer)
        os.read(reader, 1)
        os.close(reader)
        assert process.wait(timeout=120) == 0
    assert icg.load("run.npz").finished
    assert Path("run.csv").read_text().count("\n") == 3
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")


def test_a_summary_that_nobody_reads_leaves_a_run_file():
    with running("simulate --sites 9 --particles 3 --steps 9", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(timeout=60) == 1
        assert icg.load(process.stderr.read().split()[-1]).steps == 9


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])
def test_a_signal_during_the_outputs_of_a_run_without_a_file_saves_it(name):
    line = "simulate --sites 60 --particles 20 --beta 0.3 --steps 1e4 --every 1 --seed 1"
    with running(f"{line} --csv /dev/stdout", stdout=subprocess.PIPE) as process:
        process.stdout.read(1)  # The table is too long for the pipe, so its writer now waits.
        process.send_signal(signal.Signals[name])
        assert process.wait(timeout=30) == 128 + signal.Signals[name]
        (message,) = process.stderr.read().splitlines()
    assert_same_run(icg.load(message.split()[-1]), icg.simulate(GAME, 1e4, every=1, seed=1))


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
