import dataclasses
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp, softmax

from fastmemo import icg
from fastmemo.icg import _experiments
from fastmemo.reference import icg as reference
from tests.icg.checks import SIGNIFICANCE, p_value


def as_law(equilibrium):
    return dict(zip(equilibrium.widths.tolist(), equilibrium.probability, strict=True))


@given(
    st.integers(1, 6),
    st.integers(0, 6),
    st.sampled_from([0, 1e-9, 0.7, -2, 30, -30]),
    st.booleans(),
)
def test_equilibrium_equals_enumeration(particles, holes, beta, ring):
    walls = "periodic" if ring and particles + holes > 2 else "reflecting"
    game = icg.Game(particles + holes, particles, beta=beta, walls=walls)
    result, (widths, energy) = icg.equilibrium(game), reference.equilibrium(game)
    assert as_law(result) == pytest.approx(widths, rel=1e-12)
    assert result.mean_energy == pytest.approx(energy, rel=1e-12)
    assert icg.simulate(game, 0).equilibrium_width == pytest.approx(result.mean_width)


@pytest.mark.parametrize("particles", [2, 1000, 500_000, 999_999])
def test_equilibrium_of_a_million_sites(particles):
    result = icg.equilibrium(icg.Game(10**6, particles))
    mean = (particles - 1) * (10**6 + 1) / (particles + 1)
    assert result.mean_width == pytest.approx(mean, rel=1e-12)


def test_equilibrium_of_a_thousand_sites_with_temperature():
    def probability(beta):
        return icg.equilibrium(icg.Game(1000, 400, beta=beta)).probability

    np.testing.assert_allclose(probability(1e-13), probability(0), rtol=1e-9)
    assert probability(-1e300)[0] == 1
    # At zero temperature, repulsive particles each need two sites.
    hard_rods = icg.equilibrium(icg.Game(1000 - 399, 400)).mean_width + 399
    assert icg.equilibrium(icg.Game(1000, 400, beta=1e300)).mean_width == pytest.approx(hard_rods)


def test_equilibrium_refuses_what_it_cannot_give():
    with pytest.raises(ValueError, match="reflecting walls"):
        icg.equilibrium(icg.Game(9, 3, walls="sticky"))
    with pytest.raises(ValueError, match="a bias only on a ring"):
        icg.equilibrium(icg.Game(9, 3, bias=0.1))


@pytest.mark.parametrize("beta", [-40, -12, -3, -0.1, 0.3, math.log(2), 0.7, 2, 12, 40])
@pytest.mark.parametrize(("sites", "particles"), [(20_000, 7), (3000, 700), (900, 600)])
def test_equilibrium_equals_the_sum_over_open_gaps(sites, particles, beta):
    def log_choose(n, k):
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0))

    opened, holes = np.arange(1, particles), np.arange(1, sites - particles + 1)[:, None]
    terms = log_choose(particles - 1, opened) + log_choose(holes - 1, opened - 1) + beta * opened
    places = np.arange(sites - particles + 1, 0, -1)
    expected = softmax(np.append(0, logsumexp(terms, axis=1)) + np.log(places))
    found = icg.equilibrium(icg.Game(sites, particles, beta=beta)).probability
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-250)


@pytest.mark.parametrize("beta", [-14, -1, 1, 14])
def test_equilibrium_of_a_million_sites_with_temperature(beta):
    """All the gaps of a ring are alike, which gives its mean width."""
    result = icg.equilibrium(icg.Game(10**6, 1000, beta=beta, walls="periodic"))
    assert 10**6 - result.mean_width == pytest.approx(1000, rel=1e-8)


@pytest.mark.parametrize("law", [{}, {"beta": 1.5}, {"beta": -1, "dynamics": "glauber"}], ids=str)
def test_long_runs_reach_equilibrium(law):
    game = icg.Game(16, 5, **law)
    widths = icg.simulate(game, 2e4, times=[2e4], replicas=8000, seed=3).width
    counts = Counter(widths.ravel().tolist())
    warmer = dataclasses.replace(game, beta=game.beta - 0.6)
    assert p_value(counts, as_law(icg.equilibrium(game))) > SIGNIFICANCE
    assert p_value(counts, as_law(icg.equilibrium(warmer))) < SIGNIFICANCE


def heat_equation(game, steps):
    """Return the density after some steps: each bond swaps its two sites with chance 1 / 3N."""
    modes = np.arange(game.sites)
    basis = np.cos(np.pi * np.outer(modes, modes + 0.5) / game.sites)
    decay = (1 - 4 * np.sin(np.pi * modes / (2 * game.sites)) ** 2 / (3 * game.particles)) ** steps
    return (basis @ (modes < game.particles) * decay / (basis**2).sum(axis=1)) @ basis


@pytest.mark.parametrize(
    ("game", "steps"),
    [(icg.Game(20, 8), 300), (icg.Game(1030, 1000), 200_000)],
    ids=["dense", "sparse"],
)
def test_density_obeys_the_heat_equation(game, steps):
    replicas = 5000
    run = icg.simulate(game, steps, times=[steps], replicas=replicas, observe="density", seed=1)

    def worst_error(expected):
        se = np.sqrt((expected * (1 - expected)).clip(min=2 / replicas) / replicas)
        return np.abs((run.density[0] - expected) / se).max()

    assert worst_error(heat_equation(game, steps)) < 4.5
    assert worst_error(heat_equation(game, steps * 3 // 2)) > 4.5


def test_causal_effect_is_the_paired_difference(monkeypatch):
    game, options = icg.Game(30, 8, beta=0.4), {"every": 100, "replicas": 40, "seed": 2}
    control = icg.simulate(game, 1000, **options)
    treated = icg.simulate(dataclasses.replace(game, moves=3), 1000, **options)
    gain = treated.width - control.width
    monkeypatch.setattr(_experiments, "_WIDTHS_AT_A_TIME", 200)
    with ThreadPoolExecutor(2) as pool:
        result = icg.causal_effect(game, 1000, moves=3, executor=pool, **options)
    np.testing.assert_array_equal(result.times, control.times)
    np.testing.assert_allclose(result.effect, gain.mean(axis=0))
    np.testing.assert_allclose(result.se, gain.std(axis=0, ddof=1) / math.sqrt(40))
    np.testing.assert_allclose(result.treated, treated.mean_width)


def test_the_intervention_moves_particles_locally():
    result = icg.causal_effect(icg.Game(800, 500, walls="sticky"), 6e5, times=[6e5], seed=1)
    assert result.control[0] == pytest.approx(544, abs=8)
    assert result.treated[0] == pytest.approx(574, abs=8)


@pytest.mark.parametrize("moves", [1, 3])
def test_entropy_production_is_a_ratio_of_summed_widths(moves):
    game, betas = icg.Game(30, 8, moves=moves), [0.5, 0, 2]
    runs = [
        icg.simulate(dataclasses.replace(game, beta=beta), 3000, every=1, replicas=20, seed=2)
        for beta in betas
    ]
    sums = np.array([run.mean_width[1:].sum() for run in runs])
    with ThreadPoolExecutor(2) as pool:
        result = icg.entropy_production(game, betas, 3000, replicas=20, seed=2, executor=pool)
    np.testing.assert_allclose(result.production, sums / sums[0])
    assert result.se[0] == 0


def test_the_error_of_entropy_production_is_its_spread_over_seeds():
    results = [
        icg.entropy_production(icg.Game(20, 6), [0, 3], 500, replicas=30, seed=seed)
        for seed in range(300)
    ]
    spread = np.std([result.production[1] for result in results], ddof=1)
    ratio = np.mean([result.se[1] for result in results]) / spread
    tolerance = 4 / math.sqrt(2 * 300)
    assert abs(ratio - 1) < tolerance < abs(ratio * math.sqrt(2) - 1)


@pytest.mark.parametrize(("sites", "published"), [(30, 1.13), (40, 1.21)])
def test_entropy_production_matches_the_paper(sites, published):
    game = icg.Game(sites, 10, walls="sticky", dynamics="glauber")
    result = icg.entropy_production(game, [0.01, 10], 8000, replicas=2000, seed=1)
    assert result.production[1] == pytest.approx(published, abs=0.04)


@pytest.mark.parametrize("bias", [0.5, -1])
def test_the_current_on_a_ring_is_exact(bias):
    game = icg.Game(9, 4, walls="periodic", bias=bias)
    run = icg.simulate(game, 1200, replicas=2000, start="random", observe=icg.Current(8), seed=1)
    table = run.to_dict(final=True)
    rate, se = table["mean_current"] / table["sweeps"], table["current_se"] / table["sweeps"]
    assert abs(rate - 2 * bias * 4 * 5 / (9 * 8)) < 4 * se < abs(rate - 2 * bias * 4 * 5 / 9**2)


def test_a_jam_on_a_ring_melts_at_both_ends_as_two_steps_do():
    game, bonds = icg.Game(8000, 4000, walls="periodic"), icg.Current([3999, 7999])
    run = icg.simulate(game, 100 * 3 * 4000, every=1e9, replicas=2000, observe=bonds, seed=1)
    assert (np.ptp(run._state["block"][:, 1:], axis=1) < game.particles / 4).all()
    outflow = run.observed["current"][:, -1] * [1, -1]
    error, se = np.abs(outflow.mean(axis=0) - math.sqrt(100 / math.pi)), outflow.std() / 2000**0.5
    assert (error < 4 * se).all()
    assert 4 * se < 0.03 * outflow.mean()
