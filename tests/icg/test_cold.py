"""Cold games through the public functions. Their law is tested with the kernels."""

import hashlib
import itertools
import math
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from fastmemo import icg
from fastmemo.icg import _pace, _rounds
from fastmemo.icg._batch import play_batch
from fastmemo.icg._records import clear_records
from fastmemo.kernels.icg import COLD_CURSOR, engine
from tests.icg.checks import assert_same_run

GAME = icg.Game(120, 50, beta=-5)


def is_cold(run):
    return run._state["cold"].view(COLD_CURSOR)["is_cold"] == 1


@pytest.mark.parametrize(
    ("game", "digest"),
    [
        (GAME, "a051d03d447a4e3d"),
        (icg.Game(30, 4, beta=-4, walls="sticky", dynamics="glauber", moves=3), "7001526eff9c6a48"),
        (icg.Game(2000, 1900, beta=2.5, bias=0.3), "6ab887986b10d285"),
    ],
    ids=str,
)
def test_what_a_seed_produces_on_stream_2_has_not_changed(game, digest):
    run = icg.simulate(game, 1e6, every=1e5, replicas=3, seed=7, observe="positions")
    paths = run.observed["positions"].astype("<i8")
    assert (run.stream_version, hashlib.sha256(paths.tobytes()).hexdigest()[:16]) == (2, digest)


def test_a_run_is_the_same_through_files_executors_and_job_arrays(tmp_path):
    options = {"every": 1e5, "seed": 3, "observe": ("width", "energy", icg.Current(49))}
    whole = icg.simulate(GAME, 2e6, replicas=4, **options)
    for first in (0, 2):
        path = tmp_path / f"{first}.npz"
        job = icg.simulate(GAME, 7e5, replicas=2, first_replica=first, checkpoint=path, **options)
        assert is_cold(job).all()
    icg.merge(tmp_path.glob("*.npz")).save(tmp_path / "both.npz")
    with ThreadPoolExecutor(2) as pool:
        assert_same_run(icg.resume(tmp_path / "both.npz", 2e6, executor=pool), whole)


def test_a_cold_run_of_the_first_release_goes_on_from_its_lattices(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format-1") / "cold.npz", tmp_path)
    old = icg.load(path)
    with pytest.warns(UserWarning, match="followed random stream 1"):
        run = icg.resume(path, 1e9, times=[old.steps + 1, 1e9])
    assert (run.stream_version, run.stream_since) == (2, old.steps)
    assert is_cold(run).any()
    np.testing.assert_array_equal(run.width[:, :-2], old.width)
    assert np.abs(run.width[:, -2] - np.ptp(old.positions, axis=1)).max() <= 1
    assert_same_run(icg.load(path), run)


def test_a_quench_reaches_the_exact_equilibrium():
    game = icg.Game(20, 8, beta=-4.5)
    hot = icg.simulate(icg.Game(20, 8), 0, replicas=1000, start="random", seed=1)
    energy = icg.simulate(game, 1e6, times=[1e6], start=hot, observe="energy", seed=1).energy
    exact, warmer = (icg.equilibrium(icg.Game(20, 8, beta=b)).mean_energy for b in (-4.5, -3.8))
    error = 4 * energy.std() / np.sqrt(energy.size)
    assert abs(energy.mean() - exact) < error < abs(energy.mean() - warmer)


@pytest.mark.parametrize(
    "game",
    [icg.Game(50, 20, beta=-1e9), icg.Game(20, 20, beta=-5), icg.Game(41, 21, beta=1e9)],
    ids=["bound", "full", "spread out"],
)
def test_a_frozen_game_plays_the_longest_run_at_once(game):
    run = icg.simulate(game, 2**62, times=[2**61, 2**62], seed=1, observe="positions")
    np.testing.assert_array_equal(*run.observed["positions"][0])
    assert run.finished


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("order", 0, 102), ("cold", 2, 256), ("cold", 2, -1), ("cold", 3, 10**6)],
)
def test_a_file_with_an_unsafe_cold_block_is_refused(name, column, value, tmp_path):
    icg.simulate(GAME, 1e5, seed=1).save(tmp_path / "run.npz")
    with np.load(tmp_path / "run.npz") as file:
        arrays = dict(file)
    arrays[name][0, column] = value
    np.savez(tmp_path / "run.npz", **arrays)
    with pytest.raises(icg.RunFileError, match="a cold block"):
        icg.load(tmp_path / "run.npz")


def test_a_burst_of_moves_does_not_hold_up_max_time(monkeypatch):
    """After 1e15 steps that take no time, a particle breaks free, and wanders for long."""
    game, overruns = icg.Game(30_000, 10, beta=-25), []
    icg.simulate(game, 1)
    monkeypatch.setattr(_pace, "_LONGEST_OVERRUN", 1)
    monkeypatch.setattr(
        _rounds, "clear_records", lambda *given: overruns.append(clear_records(*given))
    )
    run = icg.simulate(game, 4e18, times=[4e18], seed=2, max_time=2)
    assert overruns
    assert 1e14 < run.steps < 4e18


def test_ctrl_c_does_not_wait_for_another_threads_burst(set_threads, monkeypatch):
    helper_began = threading.Event()

    def play(*arguments):
        if threading.current_thread() is threading.main_thread():
            helper_began.wait()
            raise KeyboardInterrupt
        helper_began.set()
        return play_batch(*arguments)

    set_threads(2)
    monkeypatch.setattr(_pace.Pace, "next_stop", lambda *_: 10**18)  # which would take years
    monkeypatch.setattr(_rounds, "play_batch", play)
    with pytest.raises(KeyboardInterrupt):
        icg.simulate(GAME, 1e18, replicas=2)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_round_that_is_played_again_changes_nothing(threads, set_threads, monkeypatch):
    options = {"replicas": 5, "seed": 3, "observe": ("width", "lattice", "density")}
    expected, retries = icg.simulate(GAME, 3e6, **options), []
    set_threads(threads)
    monkeypatch.setattr(engine, "_BLOCKS_BETWEEN_PAUSES", 2)
    monkeypatch.setattr(_pace, "_BATCH_BYTES", 2 * 10**5)
    # The first batch of each round is given all the time it needs, and so is added to the sums.
    patience = itertools.cycle([math.inf, 0])
    monkeypatch.setattr(_pace.Pace, "patience", lambda _: next(patience))
    monkeypatch.setattr(
        _rounds, "clear_records", lambda *given: retries.append(clear_records(*given))
    )
    assert_same_run(icg.simulate(GAME, 3e6, max_time=1e3, **options), expected)
    assert retries
