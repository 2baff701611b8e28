import dataclasses
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fastmemo import icg
from fastmemo.icg import _pace
from tests.icg.checks import assert_same_run

GAME = icg.Game(40, 12, beta=0.5)
JAMMED = icg.Game(3000, 2000)
EVERYTHING = ("width", "energy", "lattice", "density")


@pytest.mark.parametrize("game", [GAME, JAMMED], ids=["dense", "sparse, then dense"])
def test_one_seed_gives_one_trajectory_for_each_replica(game):
    coarse = icg.simulate(game, 1e8, every=1e6, replicas=3, seed=4, observe=("width", "lattice"))
    for middle in (2_000_000, 99_000_000):
        times = range(middle - 50, middle + 50)
        close = icg.simulate(
            game, times[-1], times=times, first_replica=2, seed=4, observe=EVERYTHING
        )
        np.testing.assert_array_equal(close.lattice[0, 50], coarse.lattice[2, middle // 10**6])
        assert np.abs(np.diff(close.width[0])).max() <= 1


def test_a_jammed_game_starts_sparse_and_ends_dense():
    windows = [np.ptp(icg.simulate(JAMMED, n, seed=4)._state["block"][0, 1:]) for n in (2e6, 1e8)]
    assert windows[0] < windows[1] == JAMMED.particles


def test_threads_and_pacing_change_nothing(set_threads, monkeypatch):
    def run():
        return icg.simulate(GAME, 1e5, replicas=37, seed=1, observe=EVERYTHING)

    set_threads(1)
    expected = run()
    set_threads(3)
    assert_same_run(run(), expected)
    monkeypatch.setattr(_pace, "_BATCH_BYTES", 5000)
    assert_same_run(run(), expected)


def test_several_moves_a_step_are_the_same_moves_on_a_faster_clock():
    fast = icg.simulate(dataclasses.replace(GAME, moves=3), 1000, every=1, replicas=2, seed=1)
    slow = icg.simulate(GAME, 3000, every=3, replicas=2, seed=1)
    np.testing.assert_array_equal(fast.width, slow.width)


def test_summaries_agree_with_the_records():
    run = icg.simulate(GAME, 2000, replicas=50, seed=2, observe=EVERYTHING)
    np.testing.assert_array_equal(run.width, icg.width(run.lattice))
    np.testing.assert_array_equal(
        run.energy, (run.lattice[..., 1:] & run.lattice[..., :-1]).sum(-1)
    )
    np.testing.assert_array_equal(run.density, run.lattice.mean(axis=0))
    np.testing.assert_array_equal(run.mean_width, run.width.mean(axis=0))
    np.testing.assert_allclose(run.width_se, run.width.std(axis=0, ddof=1) / 50**0.5, rtol=1e-14)
    np.testing.assert_allclose(run.entropy, run.mean_width * np.log(2))
    np.testing.assert_array_equal(run.positions.ravel(), run.lattice[:, -1].nonzero()[1])
    assert (run.steps, run.finished, run.mean_width[0]) == (2000, True, 11)


def test_the_standard_error_survives_a_sum_of_squares_that_wraps():
    run = icg.simulate(icg.Game(10**9, 2), 0, replicas=40, seed=1)
    widths = [10**9 - 1 - k % 3 for k in range(40)]
    assert sum(w * w for w in widths) > 2**64
    moments = np.array([[sum(widths), sum(w * w for w in widths) % 2**64]], np.uint64)
    run._records["width_moments"][:] = moments.view(np.int64)
    assert run.width_se[0] == pytest.approx(np.std(widths, ddof=1) / 40**0.5, rel=1e-12)


def test_replicas_are_uncorrelated():
    widths = icg.simulate(icg.Game(12, 3), 4e6, every=2000, replicas=12, seed=0).width[:, 1:]
    limit = 4.5 / np.sqrt(widths.shape[1])
    assert np.abs(np.corrcoef(widths) - np.eye(12)).max() < limit
    assert np.corrcoef(widths[0], widths[0] + 4 * widths[1])[0, 1] > limit


@pytest.mark.parametrize(
    ("steps", "schedule", "expected"),
    [
        (0, {}, [0]),
        (3, {}, [0, 1, 2, 3]),
        (10, {"every": 4}, [0, 4, 8, 10]),
        (10, {"every": 2**63 - 1}, [0, 10]),
        (1e6, {}, range(0, 10**6 + 1, 1000)),
        (2_400_001, {}, [*range(0, 2_400_001, 2000), 2_400_001]),
        (100, {"times": pd.Series([1.0, 1, 20])}, [1, 1, 20]),
        (100, {"times": icg.log_times(100, 3)}, [0, 1, 10, 100]),
    ],
)
def test_schedules(steps, schedule, expected):
    run = icg.simulate(GAME, steps, **schedule)
    assert run.times.tolist() == list(expected)
    assert run.steps == steps


def test_step_counts_pass_32_bits():
    run = icg.simulate(icg.Game(2e6, 1e6), 1e10, seed=0)
    assert run.times[-1] == 10**10
    assert 100 < run.width[0, -1] - run.width[0, 0] < 500


def test_any_start():
    starts = np.array([[0, 1, 0, 1], [1, 0, 0, 1]])
    game = icg.Game(4, 2, walls="sticky")
    each = icg.simulate(game, 999, replicas=2, start=starts, observe="lattice")
    np.testing.assert_array_equal(each.lattice[:, 0], starts)
    assert (each.lattice[1] == starts[1]).all()
    assert icg.simulate(game, 0, replicas=3, start=[False, True, True, False]).mean_width == [1]


@pytest.mark.parametrize(("sites", "particles"), [(1, 1), (2, 2), (5000, 5000), (2, 1)])
def test_games_whose_width_cannot_change(sites, particles):
    assert set(icg.simulate(icg.Game(sites, particles), 1e5).width[0]) == {particles - 1}


def test_an_extreme_beta_freezes_the_energy_in_one_direction():
    for sign in (1, -1):
        game = icg.Game(30, 10, beta=sign * 1e300)
        energy = icg.simulate(
            game,
            2e4,
            every=1,
            start=[1, 0, 0, 1, 1, 0] * 3 + [0] * 11 + [1],
            observe="energy",
            seed=0,
        ).energy[0]
        assert set(np.diff(energy)) == {0, -sign}


def test_a_drawn_seed_is_stored_and_reproduces_the_run():
    run = icg.simulate(GAME, 1000)
    assert run.seed != icg.simulate(GAME, 0).seed
    assert_same_run(pickle.loads(pickle.dumps(run)), icg.simulate(GAME, 1000, seed=run.seed))
    assert f"seed {run.seed}" in repr(run)
    assert run.energy is run.lattice is run.density is None
    assert np.isnan(run.width_se).all()


def peak_bytes(*arguments, **options):
    icg.simulate(GAME, 1)
    tracemalloc.start()
    try:
        icg.simulate(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_steps():
    assert peak_bytes(GAME, 1e8) < 1.5 * peak_bytes(GAME, 1e4)


def test_many_replicas_need_memory_for_their_states_alone():
    replicas, state_bytes = 200_000, 4 * 12 + 136
    peak = peak_bytes(GAME, 100, replicas=replicas, observe=())
    assert peak < 1.6 * replicas * state_bytes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sites": 0}, "sites must be at least 1"),
        ({"sites": 1e10}, "sites must be at most"),
        ({"sites": 9.5}, "sites must be a whole number"),
        ({"particles": 11}, "particles must be at most sites"),
        ({"particles": 0}, "particles must be at least 1"),
        ({"walls": "open"}, "walls must be one of"),
        ({"walls": "periodic", "sites": 2, "particles": 1}, "sites must be at least 3"),
        ({"bias": 1.5}, "bias must be"),
        ({"update": "random"}, "update must be one of"),
        ({"moves": 0}, "moves must be at least 1"),
        ({"beta": float("nan")}, "beta must be finite"),
        ({"dynamics": "heat"}, "dynamics must be one of"),
    ],
)
def test_an_impossible_game_names_the_argument(arguments, message):
    with pytest.raises(ValueError, match=message):
        icg.Game(**{"sites": 10, "particles": 3} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": -1}, "steps must be at least 0"),
        ({"steps": 1e19}, "steps must be at most"),
        ({"every": 0}, "every must be at least 1"),
        ({"every": 1, "times": [1]}, "every or times, not both"),
        ({"times": []}, "times must hold at least one"),
        ({"times": [0.5]}, "times must be whole numbers"),
        ({"times": [5, 3]}, "times must be in increasing order"),
        ({"times": [101]}, "times must lie between 0 and steps"),
        ({"replicas": 0}, "replicas must be at least 1"),
        ({"first_replica": -1}, "first_replica must be at least 0"),
        ({"observe": ["area"]}, "observe must be one of"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"start": [1, 0]}, "start must be a lattice of 40"),
        ({"start": [1] * 40}, "start has 40 particles, but the game has 12"),
        ({"start": [1] * 12 + [-1] * 28}, "start must hold only 0 and 1"),
        ({"checkpoint_every": -1}, "checkpoint_every must be at least 0"),
        ({"steps": 1e15, "every": 1}, "GiB of memory; raise every"),
        ({"steps": 1e6, "every": 1, "replicas": 10**7}, "GiB of memory; record fewer times"),
    ],
)
def test_an_impossible_run_names_the_argument(arguments, message):
    with pytest.raises(ValueError, match=message):
        icg.simulate(GAME, **{"steps": 100} | arguments)
