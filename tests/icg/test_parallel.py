"""The parallel update through everything that users call. tests/kernels has its law."""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import pytest

from fastmemo import cli, icg
from fastmemo.icg._engine import engine_of
from fastmemo.icg._pace import Pace
from tests.icg.checks import SIGNIFICANCE, assert_same_run, p_value

SHORT = icg.Game(40, 12, beta=0.5, update="parallel")
LONG = icg.Game(9001, 4096, update="parallel")
OPTIONS = {
    "seed": 3,
    "observe": ("width", "energy", "density", icg.Tagged(-1), icg.Current(11)),
    "every": 500,
}

both_lengths = pytest.mark.parametrize("game", [SHORT, LONG], ids=["short", "long"])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"bias": 0.1}, "cannot play a bias"),
        ({"walls": "periodic"}, "cannot play periodic walls"),
        ({"moves": 2e6}, "moves must be at most 1,110,987"),
        ({"update": "checkerboard"}, "update must be"),
    ],
)
def test_refusals(rules, message):
    with pytest.raises(ValueError, match=message):
        replace(LONG, **rules)


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (SHORT, [230, 236, 280]),
        (
            replace(SHORT, sites=700, particles=300, beta=-1, dynamics="glauber"),
            [46826, 46448, 46443],
        ),
        (LONG, [8396450, 8397197, 8396641]),
    ],
)
def test_what_a_seed_produces(game, expected):
    """A change here needs a new stream version."""
    run = icg.simulate(game, 1e4, replicas=3, seed=1)
    assert (run.stream_version, run.positions.sum(axis=1).tolist()) == (1, expected)


@both_lengths
def test_every_observable_agrees_with_the_lattices(game):
    centre = icg.Custom(numba.njit(lambda positions: positions.mean()), "centre")
    bonds, tags = [0, game.particles - 1, game.sites - 2], [0, game.particles // 2, -1]
    observe = ["width", "energy", "lattice", "density", "positions"]
    observe += [icg.Tagged(tags), icg.Current(bonds), centre]
    run = icg.simulate(game, 3e4, every=3000, replicas=11, seed=1, observe=observe)

    lattice, seen = run.lattice, run.observed
    positions = lattice.nonzero()[2].reshape(11, 11, game.particles)
    on_the_left = lattice.cumsum(axis=2)[:, :, bonds]
    assert (run.width[:, -1] > run.width[:, 0]).all()
    np.testing.assert_array_equal(run.width, icg.width(lattice))
    np.testing.assert_array_equal(run.energy, (lattice[..., 1:] & lattice[..., :-1]).sum(axis=2))
    np.testing.assert_array_equal(run.density, lattice.mean(axis=0))
    np.testing.assert_array_equal(run.positions, positions[:, -1])
    np.testing.assert_array_equal(seen["positions"], positions)
    np.testing.assert_array_equal(seen["tagged"], positions[:, :, tags])
    np.testing.assert_array_equal(seen["current"], on_the_left[:, :1] - on_the_left)
    np.testing.assert_allclose(seen["centre"], positions.mean(axis=2))


@both_lengths
def test_first_passage_is_what_a_record_of_every_step_shows(game):
    game, levels = replace(game, moves=2), game.particles + np.array([25, -1, 3, 27])
    options = {"replicas": 21, "seed": 2}
    beyond = icg.simulate(game, 120, every=1, **options).width[:, :, None] >= levels
    passage = icg.first_passage(game, levels, max_steps=120, **options)
    assert 0 < passage.reached[:, -1].sum() < 21
    np.testing.assert_array_equal(passage.reached, beyond.any(axis=1))
    np.testing.assert_array_equal(passage.steps, np.where(passage.reached, beyond.argmax(1), 120))


@both_lengths
def test_a_first_passage_goes_on_from_its_file(game, tmp_path):
    options = {"widths": game.particles + 27, "replicas": 21, "seed": 2}
    early = icg.first_passage(game, max_steps=240, checkpoint=tmp_path / "part", **options)
    icg.first_passage(game, max_steps=1e5, checkpoint=tmp_path / "whole", **options)
    assert 0 < early.reached.sum() < 21
    assert_same_run(icg.resume(tmp_path / "part", 1e5), icg.load(tmp_path / "whole"))


@both_lengths
def test_checkpoints_job_arrays_threads_and_processes_give_the_same_bits(
    game, tmp_path, set_threads
):
    set_threads(1)
    whole = icg.simulate(game, 5e4, replicas=19, **OPTIONS)

    set_threads(3)
    icg.simulate(game, 12_000, replicas=19, checkpoint=tmp_path / "run", **OPTIONS)
    assert_same_run(icg.resume(tmp_path / "run", 5e4), whole)

    jobs = [(5, 14), (0, 1), (1, 4)]
    parts = [icg.simulate(game, 5e4, first_replica=k, replicas=n, **OPTIONS) for k, n in jobs]
    assert_same_run(icg.merge(parts), whole)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_run(icg.simulate(game, 5e4, replicas=19, executor=pool, **OPTIONS), whole)


def test_the_command_line_plays_the_same_run(tmp_path):
    game = "--sites 40 --particles 12 --beta 0.5 --update parallel"
    arguments = f"simulate {game} --steps 1e4 --replicas 9 --seed 3"
    assert cli.main([*arguments.split(), f"--out={tmp_path / 'run'}"]) == 0
    assert_same_run(icg.load(tmp_path / "run"), icg.simulate(SHORT, 1e4, replicas=9, seed=3))


def test_batches_fill_their_vectors(set_threads):
    set_threads(4)
    run = icg.simulate(SHORT, 0, replicas=20)
    parts = Pace(run, remote=False, longest_round=1, deadline=np.inf).split(20, 10**6, 0)
    assert [part.stop - part.start for part in parts] == [8, 8, 4]
    assert engine_of(LONG).together == 1


def test_rounds_allow_for_listing_the_particles():
    def records_in_a_round(observe):
        run = icg.simulate(replace(LONG, sites=2e6, particles=1e6), 1e4, observe=observe)
        pace = Pace(run, remote=False, longest_round=1, deadline=np.inf)
        return pace.next_stop(1, 0, np.arange(10**4))

    assert records_in_a_round(icg.Tagged(0)) <= 100 < 1000 < records_in_a_round("energy")


def test_a_quench_takes_either_update_and_new_random_numbers():
    frozen = replace(SHORT, beta=-50)  # It uses up random numbers, and stays in its corner.
    before = icg.simulate(frozen, 100, replicas=30, seed=1)
    fresh, quenched = (
        icg.simulate(SHORT, 100, start=start, replicas=30, seed=1) for start in (None, before)
    )
    np.testing.assert_array_equal(before.positions, np.tile(fresh.start, (30, 1)))
    assert (fresh.positions != quenched.positions).any(axis=1).all()

    run = quenched
    for update in ("sequential", "parallel"):
        last, run = run, icg.simulate(replace(SHORT, update=update), 50, start=run, seed=1)
        np.testing.assert_array_equal(run.start, last.positions)
        np.testing.assert_array_equal(run.width[:, 0], last.width[:, -1])


@pytest.mark.parametrize("law", [{}, {"beta": 1.5}, {"beta": -1, "dynamics": "glauber"}], ids=str)
def test_long_runs_reach_the_sequential_equilibrium(law):
    def exact(game):
        result = icg.equilibrium(game)
        return dict(zip(result.widths.tolist(), result.probability, strict=True))

    game = icg.Game(16, 5, **law)
    run = icg.simulate(replace(game, update="parallel"), 3000, times=[3000], replicas=8000, seed=3)
    counts = Counter(run.width.ravel().tolist())
    assert p_value(counts, exact(game)) > SIGNIFICANCE
    assert p_value(counts, exact(replace(game, beta=game.beta - 0.6))) < SIGNIFICANCE


@pytest.mark.parametrize("law", [{"beta": 3}, {"beta": -2, "dynamics": "glauber"}], ids=str)
def test_a_long_lattice_stays_at_its_equilibrium_energy(law):
    game = replace(LONG, **law)
    run = icg.simulate(game, 2000, replicas=100, start="equilibrium", observe="energy", seed=1)
    energies = run.energy.mean(axis=1)

    def error(beta):
        exact = icg.equilibrium(replace(game, beta=beta)).mean_energy
        return abs(energies.mean() - exact) / (energies.std(ddof=1) / 10)

    assert error(game.beta) < 4.5 < error(game.beta * 1.01)


@pytest.mark.parametrize(("dynamics", "rate"), [("metropolis", 1), ("glauber", 2 / 3)])
def test_the_two_updates_share_a_clock(dynamics, rate):
    game, sweeps, replicas = icg.Game(200, 50, dynamics=dynamics), np.array([300, 1000]), 3000
    slow = icg.simulate(game, 15e4, times=np.rint(150 * rate * sweeps), replicas=replicas, seed=1)
    fast = icg.simulate(
        replace(game, update="parallel", moves=4), 250, times=sweeps // 4, replicas=replicas, seed=1
    )
    np.testing.assert_allclose([slow.sweeps / rate, fast.sweeps], [sweeps, sweeps])
    # The discrete clock has thinner tails, so its front lags by up to a site.
    slack = 1 + 4.5 * np.hypot(slow.width_se, fast.width_se)
    assert (abs(slow.mean_width - fast.mean_width) < slack).all()
    assert (slack < 0.1 * (fast.mean_width - 49)).all()


def test_the_papers_experiments_take_the_parallel_update():
    options = {"replicas": 20, "seed": 2}
    runs = [icg.simulate(replace(SHORT, beta=beta), 400, every=1, **options) for beta in (0, 2)]
    sums = np.array([run.mean_width[1:].sum() for run in runs])
    production = icg.entropy_production(SHORT, [0, 2], 400, **options).production
    np.testing.assert_allclose(production, sums / sums[0])

    effect = icg.causal_effect(replace(SHORT, beta=0), 200, every=1, **options).effect
    np.testing.assert_allclose(effect, runs[0].mean_width[::2] - runs[0].mean_width[:201])
