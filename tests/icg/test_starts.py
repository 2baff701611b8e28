import dataclasses

import numpy as np
import pytest

from fastmemo import icg
from tests.icg.checks import assert_same_run

GAME = icg.Game(20, 6, beta=-1)
RING = icg.Game(20, 6, walls="periodic", bias=0.5)


@pytest.mark.parametrize("before", [GAME, RING], ids=["line", "ring"])
@pytest.mark.parametrize("after", [icg.Game(20, 6, walls="sticky"), RING], ids=["line", "ring"])
def test_a_quench_begins_at_step_0_from_each_last_lattice(before, after, tmp_path):
    first = icg.simulate(before, 3000, replicas=5, first_replica=2, seed=1, observe="lattice")
    options = {"start": first, "seed": 1, "observe": "lattice", "checkpoint": tmp_path / "run"}
    second = icg.simulate(after, 100, **options)
    assert (second.times[0], second.replica_ids.tolist()) == (0, [2, 3, 4, 5, 6])
    np.testing.assert_array_equal(second.lattice[:, 0], first.lattice[:, -1])
    assert_same_run(icg.simulate(after, 100, **options), second)
    if before == after:
        assert second.mean_width[0] == first.mean_width[-1]


def test_no_stage_of_a_quench_reuses_random_numbers():
    game, replicas = icg.Game(10**6, 1, walls="periodic"), 2000
    stages = [icg.simulate(game, 100, replicas=replicas, seed=1)]
    for seed in (1, 1, 2, 1):
        stages.append(icg.simulate(game, 100, start=stages[-1], seed=seed))
    # The control: a lattice says nothing of the random numbers that made it.
    stages.append(icg.simulate(game, 100, replicas=replicas, start=np.arange(10**6) == 9, seed=1))
    correlations = np.corrcoef([(run.positions - run.start)[:, 0] for run in stages])
    assert np.abs(correlations[:-1, :-1] - np.eye(5)).max() < 4.5 / np.sqrt(replicas)
    assert correlations[0, -1] == pytest.approx(1)


@pytest.mark.parametrize("start", ["random", "equilibrium", "many", "one"])
def test_a_job_array_has_the_starts_of_one_big_run(start):
    if start in ("many", "one"):
        start = icg.simulate(GAME, 500, replicas=5 if start == "many" else 1, seed=3)
    jobs = [
        icg.simulate(GAME, 100, start=start, replicas=count, first_replica=first, seed=3)
        for first, count in ((0, 1), (1, 4))
    ]
    whole = icg.simulate(GAME, 100, start=start, replicas=5, seed=3)
    assert_same_run(icg.merge(jobs), whole)
    assert len(np.unique(whole.width, axis=0)) == 5


@pytest.mark.parametrize("walls", ["reflecting", "periodic"])
@pytest.mark.parametrize("beta", [-3, 2])
def test_an_equilibrium_start_stays_in_equilibrium(walls, beta):
    game = icg.Game(500, 150, walls=walls, beta=beta)
    options = {"every": 2e4, "replicas": 500, "observe": "energy", "seed": 1}

    def errors(start):
        table, exact = (
            icg.simulate(game, 2e4, start=start, **options).to_dict(),
            icg.equilibrium(game),
        )
        return np.abs(
            [
                (table["mean_width"] - exact.mean_width) / table["width_se"],
                (table["mean_energy"] - exact.mean_energy) / table["energy_se"],
            ]
        )

    assert errors("equilibrium").max() < 4 < errors("random").max()


@pytest.mark.parametrize(("sites", "particles"), [(1, 1), (5, 5), (5, 4), (10**9, 3), (10**6, 9e5)])
@pytest.mark.parametrize("beta", [-1e300, 1e300])
def test_extreme_equilibria_are_ground_states(sites, particles, beta):
    game = icg.Game(sites, particles, beta=beta)
    run = icg.simulate(game, 0, start="equilibrium", observe="energy", seed=1)
    clusters = 1 if beta < 0 else min(particles, sites - particles + 1)
    assert run.energy[0, 0] == particles - clusters
    assert (np.diff(run.start[0], prepend=-1, append=sites) > 0).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"start": "corner"}, "start must be one of 'random', 'equilibrium'"),
        ({"walls": "sticky"}, {"start": "equilibrium"}, "does not settle"),
        ({"bias": 0.1}, {"start": "equilibrium"}, "does not settle"),
        ({"sites": 21}, {}, "start is a run of 6 particles on 20 sites"),
        ({}, {"replicas": 4}, "start has no replica 3"),
    ],
)
def test_an_impossible_start_is_named(change, options, message):
    earlier = icg.simulate(GAME, 10, replicas=3)
    with pytest.raises(ValueError, match=message):
        icg.simulate(dataclasses.replace(GAME, **change), 10, **{"start": earlier} | options)


def test_a_quench_from_an_unfinished_run_names_the_step():
    early = icg.simulate(GAME, 1e13, max_time=0)
    with pytest.warns(UserWarning, match=f"from its step {early.steps:,} of 10,000,000,000,000"):
        icg.simulate(GAME, 10, start=early)
