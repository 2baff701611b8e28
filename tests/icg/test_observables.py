import pickle
import tracemalloc

import numba
import numpy as np
import pytest

from fastmemo import icg
from fastmemo.icg import _pace
from tests.icg.checks import assert_same_run

RING = icg.Game(12, 5, walls="periodic", bias=0.6, beta=0.3)


@numba.njit
def squares(positions):
    return (positions**2).sum()


@numba.njit
def is_even(positions):
    return positions[0] % 2 == 0


CUSTOM = [icg.Custom(squares, "squares"), icg.Custom(is_even, "even")]
OPTIONS = {
    "observe": ["positions", icg.Tagged([0, -1]), icg.Current(11), "density", *CUSTOM],
    "start": "random",
    "seed": 2,
    "every": 500,
}


def test_all_observables_agree_with_the_positions():
    run = icg.simulate(RING, 5000, replicas=3, **OPTIONS)
    observed, positions = run.observed, run.observed["positions"]
    assert tuple(observed) == run.observe
    assert run.observe == ("density", "positions", "tagged", "current", "even", "squares")
    assert positions.max() > 10 * RING.sites
    np.testing.assert_array_equal(positions[:, -1], run.positions)
    np.testing.assert_array_equal(observed["tagged"], positions[..., [0, -1]])
    turns = (positions // RING.sites).sum(axis=-1)
    np.testing.assert_array_equal(observed["current"], turns - turns[:, :1])
    np.testing.assert_array_equal(observed["squares"], (positions**2).sum(axis=-1))
    np.testing.assert_array_equal(observed["even"], positions[..., 0] % 2 == 0)
    np.testing.assert_allclose(run.density.sum(axis=1), RING.particles)
    assert not any(array.flags.writeable for array in observed.values())
    assert_same_run(pickle.loads(pickle.dumps(run)), run)


@pytest.mark.parametrize("particles", [1, 5, 61, 62, 200])
def test_a_ring_moves_alike_whatever_is_traced(particles):
    """Each takes another of the engine's loops. The energy's is compared with the reference."""
    game = icg.Game(particles + 9, particles, walls="periodic", bias=0.2)
    options = {"steps": 5e4, "start": "random", "replicas": 2, "seed": 1}
    expected = icg.simulate(game, every=1, observe="energy", **options).positions
    for every in (1, 5e4):
        np.testing.assert_array_equal(
            icg.simulate(game, every=every, **options).positions, expected
        )


def test_they_survive_batches_files_merging_and_resuming(tmp_path, monkeypatch):
    expected, path = icg.simulate(RING, 5000, replicas=3, **OPTIONS), tmp_path / "all.npz"
    monkeypatch.setattr(_pace, "_BATCH_BYTES", 300)
    jobs = [tmp_path / f"{job}.npz" for job in range(3)]
    for job, file in enumerate(jobs):
        icg.simulate(RING, 2000, first_replica=job, checkpoint=file, **OPTIONS)
    icg.merge(jobs).save(path)
    assert_same_run(icg.resume(path, 5000, observe=CUSTOM), expected)
    assert_same_run(icg.resume(path), expected)
    assert_same_run(icg.simulate(RING, 5000, replicas=3, checkpoint=path, **OPTIONS), expected)


def test_a_custom_function_must_be_given_again_and_be_the_same(tmp_path):
    path = tmp_path / "run.npz"
    icg.simulate(RING, 100, observe=CUSTOM[0], checkpoint=path)
    before = path.read_bytes()
    for observe, message in [
        ((), r"observe=Custom\(function, 'squares'\)"),
        (icg.Custom(is_even, "squares"), "another function for 'squares'"),
        (CUSTOM, "cannot add Custom"),
    ]:
        with pytest.raises(ValueError, match=message):
            icg.resume(path, 200, observe=observe)
    assert path.read_bytes() == before


def test_a_custom_function_raises_its_own_error_and_cannot_move_a_particle():
    @numba.njit
    def meddle(positions):
        if positions[-1] > 40:
            raise OverflowError("too far")
        positions[:] = 0
        return 1

    game, custom = icg.Game(50, 5), icg.Custom(meddle, "meddle")
    runs = [icg.simulate(game, 30, observe=observe, seed=1) for observe in (custom, ())]
    np.testing.assert_array_equal(runs[0].positions, runs[1].positions)
    with pytest.raises(OverflowError, match="too far"):
        icg.simulate(game, 1e5, observe=custom, seed=1)


def test_the_leader_of_a_million_particles_costs_one_number_a_record():
    game, observe = icg.Game(2e6, 1e6), [icg.Tagged(-1), icg.Current(10**6 - 1)]
    icg.simulate(game, 1, observe=observe)
    tracemalloc.start()
    run = icg.simulate(game, 1e9, observe=observe, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * run.positions.nbytes
    assert run.observed["tagged"].shape == (1, 1001)
    assert run.observed["tagged"][0, -1] == run.positions[0, -1]
    assert run.observed["current"][0, -1] == (run.positions >= 10**6).sum() > 0


@pytest.mark.parametrize("bias", [1, -1])
def test_positions_on_a_ring_drift_far_and_pass_32_bits(bias, tmp_path):
    game, far = icg.Game(7, 2, walls="periodic", bias=bias), bias * 7 * 10**10
    runs = []
    for turned in (0, far):
        observe = ["positions", "lattice", icg.Current(3)]
        run = icg.simulate(game, 1, times=[0], observe=observe, seed=1)
        run._state["positions"] += turned
        run.save(tmp_path / str(turned))
        runs.append(icg.resume(tmp_path / str(turned), 1e7, every=1e5).observed)
    home, away = ({name: array[0, 1:] for name, array in run.items()} for run in runs)
    assert np.ptp(np.diff(home["positions"][:, 0])) < 2000 < 2**21 < abs(home["positions"][-1, 0])
    np.testing.assert_array_equal(
        home["lattice"].nonzero()[1], np.sort(home["positions"] % 7).ravel()
    )
    np.testing.assert_array_equal(away["lattice"], home["lattice"])
    np.testing.assert_array_equal(away["positions"], home["positions"] + far)
    np.testing.assert_array_equal(away["current"], home["current"] + 2 * far // 7)


@pytest.mark.parametrize(
    ("observe", "message"),
    [
        (lambda: icg.Tagged(5), "particles must be at most 4"),
        (lambda: icg.Tagged([0, -6]), "particles must be at least -5"),
        (lambda: icg.Tagged([]), "particles must be a whole number, or a list"),
        (lambda: icg.Tagged(0.5), "particles must be a whole number"),
        (lambda: icg.Tagged([True, False]), "particles must be a whole number"),
        (lambda: icg.Current(11), "bond must be at most 10"),
        (lambda: icg.Current(-1), "bond must be at least 0"),
        (lambda: [icg.Current(1), icg.Current(2)], "two called 'current'"),
        (lambda: [CUSTOM[0], icg.Custom(is_even, "squares")], "two called 'squares'"),
        (lambda: "current", r"icg.Current\(...\)"),
        (lambda: icg.Custom(len, "count"), "compiled with @numba.njit"),
        (lambda: icg.Custom(squares, "width"), "'width' is taken"),
        (lambda: icg.Custom(squares, "=A1"), "name must be letters"),
        (lambda: icg.Custom(numba.njit(lambda x: x), "all"), "must return a number"),
        (lambda: icg.Custom(numba.njit(lambda x: x.nothing), "bad"), "Numba cannot compile"),
    ],
)
def test_an_impossible_observable_is_named(observe, message):
    with pytest.raises((ValueError, TypeError), match=message):
        icg.simulate(icg.Game(12, 5), 10, observe=observe())
