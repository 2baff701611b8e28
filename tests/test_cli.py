import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest

from fastmemo import cli, icg
from tests.icg.checks import assert_same_run

SIMULATE = "simulate --sites 30 --particles 8 --steps 1e3"
GAME = icg.Game(30, 8)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = cli.main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_every_option_reaches_the_library(run, set_threads):
    status, _, _ = run(
        "simulate --sites 6 --particles 2 --walls sticky --moves 2 --beta -1e-1 --dynamics glauber "
        "--start 001100 --steps 1_000 --replicas 3 --first-replica 5 --seed 12345678901234567891 "
        "--observe energy,density lattice --log-times 7 --threads 1 --out run.npz"
    )
    expected = icg.simulate(
        icg.Game(6, 2, walls="sticky", moves=2, beta=-0.1, dynamics="glauber"),
        1000,
        replicas=3,
        first_replica=5,
        seed=12345678901234567891,
        start=[0, 0, 1, 1, 0, 0],
        observe=("energy", "density", "lattice"),
        times=icg.log_times(1000, 7),
    )
    assert status == 0
    assert_same_run(icg.load("run.npz"), expected)


def test_resume_and_show_a_job_array(run):
    for first in (0, 2, 6):
        run(f"{SIMULATE} --replicas 2 --first-replica {first} --seed 1 --out {first}.npz")
        run(f"resume {first}.npz --steps 2e3 --every 1")
    status, text, _ = run("show 0.npz 2.npz --csv all.csv --plot all.svg")
    expected = icg.simulate(GAME, 2000, every=1, replicas=4, seed=1)
    assert status == 0
    assert f"{expected.mean_width[-1]:.2f} +/- " in text
    table = np.genfromtxt("all.csv", delimiter=",", names=True)
    np.testing.assert_array_equal(table["step"], expected.times)
    np.testing.assert_array_equal(table["width_se"], expected.width_se)
    assert "<svg" in Path("all.svg").read_text()
    assert "6 (numbered 0-3, 6-7)" in run("show 6.npz 0.npz 2.npz")[1]


def test_a_job_without_a_seed_is_told_at_once(run):
    assert run(f"{SIMULATE} --first-replica 5 --out a.npz")[2].startswith(
        "fastmemo: warning: first"
    )
    assert run(f"{SIMULATE} --first-replica 5 --out a.npz")[2] == ""


def test_a_run_that_has_not_begun_can_be_shown(run, monkeypatch):
    def interrupt(run, *arguments, **options):
        yield run
        raise KeyboardInterrupt

    monkeypatch.setattr("fastmemo.icg._checkpoints.rounds", interrupt)
    assert run(f"{SIMULATE} --observe lattice density energy --out run.npz")[0] == 130
    status, text, _ = run("show run.npz --plot run.png --csv run.csv")
    assert status == 0
    assert "0 of 1,000, unfinished" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate --sites 5 --particles 8 --steps 10", "particles must be at most sites"),
        ("simulate --sites 5 --particles 2", "required: --steps"),
        (f"{SIMULATE} --every 0.5", "every must be a whole number"),
        (f"{SIMULATE} --replicas many", "--replicas: invalid number"),
        (f"{SIMULATE} --steps inf", "steps must be a whole number"),
        (f"{SIMULATE} --walls soft", "walls must be one of"),
        (f"{SIMULATE} --steps 1e15 --out nowhere/run.npz", "cannot write nowhere/run.npz"),
        (f"{SIMULATE} --steps 1e15 --plot nowhere/run.png", "--plot cannot write"),
        (f"{SIMULATE} --steps 1e15 --plot run.docx", "--plot must end in"),
        (f"{SIMULATE} --steps 1e15 --out new.npz --csv new.npz", "--csv would overwrite"),
        (f"{SIMULATE} --csv old.npz", "--csv would overwrite"),
        ("show missing.npz", "No such file"),
        ("show old.npz old.npz", "overlap"),
    ],
)
def test_an_error_is_one_line_and_a_failure(run, line, message):
    icg.simulate(GAME, 10).save("old.npz")
    status, text, error = run(line)
    assert status != 0
    assert (text, error.count("\n")) == ("", 1)
    assert message in error


def test_a_progress_bar_shows_on_a_terminal_alone(run):
    assert run(SIMULATE)[2] == ""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "fastmemo", *SIMULATE.split(), "--steps", "1e14"]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"step/s" not in shown:
                shown += os.read(screen, 1000)
        finally:
            process.kill()
            os.close(screen)
    assert b"0%|" in shown
