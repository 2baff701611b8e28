import os
import pty
import shutil
import signal
import stat
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastmemo import cli, icg
from fastmemo.cli._parser import duration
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
        "simulate --sites 6 --particles 2 --walls Sticky --moves 2 --beta -1e-1 --dynamics GLAUBER "
        "--start 001100 --steps 1_000 --replicas 3 --first-replica 5 --seed 12345678901234567891 "
        "--observe Energy,density lattice --log-times 7 --threads 1 --out run.npz"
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


def test_the_wider_game_can_be_typed_and_its_table_says_where_it_came_from(run):
    status, text, _ = run(
        f"{SIMULATE} --walls Periodic --bias -5e-1 --start Random --replicas 3 --seed 4 "
        "--observe positions --tagged 0 -1 --current 29 --out run.npz --csv run.csv --plot run.png"
    )
    game = icg.Game(30, 8, walls="periodic", bias=-0.5)
    observe = "positions", icg.Tagged([0, -1]), icg.Current(29)
    expected = icg.simulate(game, 1000, start="random", replicas=3, seed=4, observe=observe)
    assert status == 0
    assert_same_run(icg.load("run.npz"), expected)
    assert "bias -0.5" in text
    assert f"current   {expected.observed['current'][:, -1].mean():.2f} +/- " in text
    table = pd.read_csv("run.csv")
    pd.testing.assert_frame_equal(table, expected.to_frame())
    assert table.loc[0, ["walls", "bias", "seed"]].tolist() == ["periodic", -0.5, 4]


def test_a_quench_keeps_what_is_not_typed(run):
    for first in (0, 2):
        jobs = f"--replicas 2 --first-replica {first} --seed 1 --out {first}.npz"
        run(f"{SIMULATE} --dynamics glauber --beta 1 --start equilibrium {jobs}")
    assert run("simulate --from 0.npz 2.npz --beta -2 --steps 50 --seed 1 --out cold.npz")[0] == 0
    cold, hot = icg.Game(30, 8, dynamics="glauber", beta=-2), icg.merge(["0.npz", "2.npz"])
    assert_same_run(icg.load("cold.npz"), icg.simulate(cold, 50, start=hot, seed=1))


def test_a_scan_plays_every_combination_and_goes_on(run):
    line = "scan --sites 20 30 --particles 8 --beta -1 1 --steps 1e7 --seed 2 --out folder"
    status, _, error = run(f"{line} --max-time 0 --csv folder/early.csv")
    assert (status, error.endswith("in folder. To go on, repeat the command\n")) == (75, True)
    status, text, _ = run(f"{line} --csv all.csv --plot folder/all.png")
    games = [icg.Game(sites, 8, beta=beta) for sites in (20, 30) for beta in (-1, 1)]
    expected = icg.scan(games, 1e7, seed=2)
    assert status == 0
    pd.testing.assert_frame_equal(pd.read_csv("all.csv"), expected.to_frame())
    last = expected[-1]
    row = ["30", "1.0", str(last.seed), "10,000,000", f"{last.mean_width[-1]:.2f}"]
    assert text.splitlines()[-1].split() == row
    Path("folder/3.npz").rename("folder/10.npz")
    assert run("show folder --table")[1] == text


def test_a_table_merges_job_arrays_and_averages_over_time(run):
    for name, extra in {
        "a": "",
        "b": "--first-replica 1",
        "c": "--beta 1 --observe energy",
    }.items():
        run(f"{SIMULATE} --steps 1e6 --seed 1 {extra} --out {name}.npz")
    assert "--table shows" in run("show a.npz c.npz")[2]
    status, text, _ = run(
        "show a.npz c.npz b.npz --table --time-average Width --discard 1e5 --csv t.csv --plot t.png"
    )
    average = icg.merge(["a.npz", "b.npz"]).time_average(discard=1e5)
    table = pd.read_csv("t.csv")
    assert (status, len(text.splitlines())) == (0, 4)
    assert table["replicas"].tolist() == [2, 1]
    assert table.loc[0, "average_width"] == pytest.approx(average.mean)
    assert float(text.splitlines()[2].split()[6]) == pytest.approx(average.mean, abs=0.01)
    energy = icg.load("c.npz").time_average("energy")
    shown = run("show c.npz --time-average energy")[1].splitlines()[-1].split()
    assert (shown[1], float(shown[2])) == ("energy", pytest.approx(energy.mean, abs=0.01))
    assert len(run("show a.npz a.npz --table")[1].splitlines()) == 4


def test_a_first_passage_is_played_shown_and_extended(run):
    line = "first-passage --sites 30 --particles 8 --widths 12 29 --replicas 5 --seed 1"
    status, text, _ = run(f"{line} --max-steps 500 --out run.npz --plot run.png")
    assert (status, text.splitlines()[-1].split()) == (0, ["29", "0", "-"])
    assert run("resume run.npz --steps 1e7")[0] == 0
    _, text, _ = run("show run.npz --csv run.csv")
    expected = icg.first_passage(GAME, [12, 29], max_steps=1e7, replicas=5, seed=1)
    assert text.splitlines()[-1].split()[:3] == ["29", "5", f"{expected.mean[1]:.0f}"]
    pd.testing.assert_frame_equal(pd.read_csv("run.csv"), expected.to_frame())


def test_a_table_of_first_passages_merges_job_arrays_and_has_a_row_for_each_level(run):
    line = "first-passage --sites 30 --particles 8 --widths 12 29 --replicas 5 --seed 1"
    run(f"{line} --max-steps 1e7 --out a.npz")
    run(f"{line} --max-steps 1e7 --out b.npz --first-replica 5")
    run(f"{line} --max-steps 500 --out c.npz --beta 1")
    status, text, _ = run("show a.npz c.npz b.npz --table --csv t.csv --plot t.png")
    merged = icg.first_passage(GAME, [12, 29], max_steps=1e7, replicas=10, seed=1)
    *_, second, _, last = (row.split() for row in text.splitlines())
    assert (status, second[5:8]) == (0, ["29", "10", f"{merged.mean[1]:.0f}"])
    assert last == ["1.0", "5", "up", "to", "500", "29", "0", "-"]
    table = pd.read_csv("t.csv")
    assert table[["beta", "width", "arrived"]].to_numpy()[1::2].tolist() == [
        [0, 29, 10],
        [1, 29, 0],
    ]
    np.testing.assert_allclose(table[["mean_steps", "steps_se"]][:2].T, [merged.mean, merged.se])
    run(f"{SIMULATE} --out run.npz")
    assert "either first passages or runs" in run("show a.npz run.npz --table")[2]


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
        (f"{SIMULATE} --steps 1e15 --csv .", "--csv cannot write .: Is a directory"),
        (f"{SIMULATE} --steps 1e15 --csv old.npz/x", "--csv cannot write"),
        (f"{SIMULATE} --steps 1e15 --max-time 1:00", "--max-time needs --out"),
        (f"{SIMULATE} --max-time soon", "--max-time: invalid duration"),
        ("simulate --sites 5 --steps 10", "needs --sites and --particles, or --from"),
        (f"{SIMULATE} --observe current", "use --current with numbers"),
        (f"{SIMULATE} --start hot", "start must be one of"),
        (f"{SIMULATE} --start random --from old.npz", "not allowed with"),
        ("simulate --from old.npz --sites 31 --steps 9", "start is a run of 8 particles on 30"),
        ("scan --sites 30 5 --particles 8 --steps 1e15", "particles must be at most sites"),
        ("show old.npz --discard 5", "--discard needs --time-average"),
        ("show old.npz --time-average energy", "must be one of 'width'"),
        ("compile everything", "must be one of 'icg'"),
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


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "90": 90,
        "1.5H": 5400,
        "10:00": 600,
        "23:50:00": 85_800,
        "2-12": 216e3,
        "1-0:1:5": 86_465,
    }.items(),
)
def test_a_time_limit_is_read_as_people_write_it(text, seconds):
    assert duration(text) == seconds


def test_a_run_out_of_time_has_a_status_of_its_own_and_goes_on(run):
    line = f"{SIMULATE} --steps 1e7 --seed 1 --out run.npz --max-time 0"
    status, text, error = run(line)
    assert (status, "unfinished" in text) == (75, True)
    assert error.startswith("fastmemo: out of time; the run is saved")
    while status == 75:
        status, _, _ = run(line)
    assert status == 0
    assert_same_run(icg.load("run.npz"), icg.simulate(GAME, 1e7, seed=1))


def test_a_tilde_is_home_in_every_path(run, tmp_path, monkeypatch):
    Path("home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert run(f"{SIMULATE} --out=~/a.npz --csv=~/a.csv")[0] == 0
    assert run("resume ~/a.npz --steps 2e3")[0] == run("show ~/a.npz --plot=~/a.png")[0] == 0
    assert sorted(path.name for path in Path("home").iterdir()) == ["a.csv", "a.npz", "a.png"]


@pytest.fixture
def after_the_run(monkeypatch):
    """Arrange for something to happen between a run and its outputs."""
    simulate = icg.simulate

    def arrange(mishap):
        monkeypatch.setattr(icg, "simulate", lambda *a, **k: (simulate(*a, **k), mishap())[0])

    return arrange


@pytest.mark.parametrize(("lost", "kept"), [("--csv", "--plot"), ("--plot", "--csv")])
def test_a_failed_output_costs_neither_the_others_nor_the_run(run, after_the_run, lost, kept):
    expected = icg.simulate(GAME, 1000, seed=1)
    Path("gone").mkdir()
    after_the_run(lambda: shutil.rmtree("gone"))
    status, text, error = run(f"{SIMULATE} --seed 1 {lost} gone/a.png {kept} kept.png")
    assert (status, error.count("\n")) == (1, 1)
    assert f"{lost} could not write" in error
    assert text.startswith("game")
    assert Path("kept.png").stat().st_size > 1000
    assert_same_run(icg.load(error.split()[-1]), expected)


def test_scans_and_passages_are_rescued_too(run):
    game = "--sites 30 --particles 8 --csv /dev/full"
    folder = Path(run(f"scan {game} --beta 0 1 --steps 9")[2].split()[-1])
    assert icg.load(folder / "1.npz").game.beta == 1
    table = run(f"first-passage {game} --widths 9 --max-steps 1e4")[2].split()[-1]
    assert pd.read_csv(table)["reached"].all()


def test_an_interrupted_output_keeps_the_old_file_and_the_run(run, monkeypatch):
    def interrupt(columns, file):
        file.write(b"half a table")
        raise KeyboardInterrupt

    Path("run.csv").write_text("old")
    monkeypatch.setattr("fastmemo.cli._output.write_csv", interrupt)
    status, _, error = run(f"{SIMULATE} --csv run.csv")
    assert (status, Path("run.csv").read_text()) == (130, "old")
    assert icg.load(error.split()[-1]).finished


@pytest.mark.parametrize("error", [MemoryError, ValueError, RuntimeError])
def test_no_error_after_a_run_loses_it_nor_does_a_signal_during_its_rescue(run, monkeypatch, error):
    def fail(result):
        raise error

    monkeypatch.setattr("fastmemo.cli._commands.report_on", fail)
    status, _, message = run(SIMULATE)
    assert (status, f"error: {error.__name__}; the work is saved" in message) == (1, True)
    assert icg.load(message.split()[-1]).finished
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    status, _, message = run(SIMULATE)
    assert (status, icg.load(message.split()[-1]).finished) == (143, True)


def test_outputs_go_where_their_paths_led_at_the_start(run, after_the_run):
    Path("b").mkdir(), Path("latest").symlink_to("."), Path("run.csv").touch(0o600)
    after_the_run(lambda: os.system("ln -sfn b latest"))
    assert run(f"{SIMULATE} --csv latest/run.csv")[0] == 0
    assert Path("run.csv").read_text().startswith("step,")
    assert stat.S_IMODE(Path("run.csv").stat().st_mode) == 0o600
    assert not list(Path("b").iterdir())


def test_a_table_can_go_to_standard_output(tmp_path):
    with (tmp_path / "log").open("w") as log:
        command = [sys.executable, "-m", "fastmemo", *SIMULATE.split(), "--csv", "/dev/stdout"]
        subprocess.check_call(command, stdout=log)
    lines = (tmp_path / "log").read_text().splitlines()
    assert (lines[0][:5], lines[1002][:4]) == ("step,", "game")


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


def test_a_table_gives_the_step_of_its_values(run):
    text = run("scan --sites 40 --particles 10 20 --steps 1e6 --times 0 100 --seed 1 --out s")[1]
    last = icg.load("s/1.npz").to_dict(final=True)
    assert last["step"] == [100]
    for table in (text, run("show s/0.npz s/1.npz --table")[1]):
        assert table.split()[-3:] == ["1,000,000", "100", f"{last['mean_width'][0]:.2f}"]


def test_resume_warns_of_past_times_unless_they_are_log_times(run):
    run(f"{SIMULATE} --every 500 --out run.npz")
    assert run("resume run.npz --steps 2e3 --log-times 20")[::2] == (0, "")
    assert "from step 50," in run("resume run.npz --steps 3e3 --times 50 3000")[2]
