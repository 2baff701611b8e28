"""Cold games beside a plain rejection-free loop, the n-fold way."""

import math
from dataclasses import replace
from functools import partial

import numba
import numpy as np

from benchmarks.harness import SEED, Case, Contender, Table, ours
from fastmemo import icg

LOOP = "n-fold loop"
WARM = "beta 0"
RECORDS = 1000


@numba.njit
def n_fold_way(lattice, chances, steps, every):
    """Return the energy at every so many steps, between reflecting walls."""
    np.random.seed(0)  # noqa: NPY002
    sites, rates = len(lattice), chances / (3 * lattice.sum())
    occupied = np.zeros(sites + 4, np.int8)
    occupied[2:-2] = lattice
    members, counts = np.empty((3, sites), np.int32), np.zeros(3, np.int64)
    kinds, ranks = np.full(sites + 4, -1, np.int8), np.empty(sites + 4, np.int32)
    energy, energies = (lattice[1:] & lattice[:-1]).sum(), np.empty(steps // every + 1, np.int64)
    recorded, now, low, high = 0, 0.0, 2, sites + 1
    while True:
        for bond in range(low, high):
            kind, was = -1, kinds[bond]
            if occupied[bond] != occupied[bond + 1]:
                change = occupied[bond + 2] - occupied[bond - 1]
                kind = 1 + (change if occupied[bond] else -change)
            if kind != was:
                if was >= 0:
                    counts[was] -= 1
                    last = members[was, counts[was]]
                    members[was, ranks[bond]], ranks[last] = last, ranks[bond]
                if kind >= 0:
                    members[kind, counts[kind]], ranks[bond] = bond, counts[kind]
                    counts[kind] += 1
                kinds[bond] = kind

        falls, stays = rates[0] * counts[0], rates[1] * counts[1]
        total = falls + stays + rates[2] * counts[2]
        now += np.floor(math.log(1 - np.random.random()) / math.log1p(-total)) + 1  # noqa: NPY002
        while recorded * every < now:
            energies[recorded] = energy
            recorded += 1
            if recorded == len(energies):
                return energies
        pick = np.random.random() * total  # noqa: NPY002
        kind = 0 if pick < falls else 1 if pick < falls + stays else 2
        bond = members[kind, int(np.random.random() * counts[kind])]  # noqa: NPY002
        occupied[bond], occupied[bond + 1] = occupied[bond + 1], occupied[bond]
        energy += kind - 1
        low, high = max(bond - 2, 2), min(bond + 3, sites + 1)


def energies(game, steps, lattice):
    run = icg.simulate(game, steps, every=steps // RECORDS, start=lattice, observe="energy", seed=1)
    return run.energy[0]


def prepare_loop(game, steps, lattice):
    factors = np.exp(-game.beta * np.arange(-1, 2))
    chances = factors / (1 + factors) if game.dynamics == "glauber" else np.minimum(factors, 1)
    n_fold_way(lattice, chances, 1, 1)
    return partial(n_fold_way, lattice, chances, steps, steps // RECORDS)


def cold_case(game, steps, start, *, quick=False):
    def inputs(tiny):
        played = replace(game, sites=40, particles=20) if tiny else game
        chosen = None if start == "corner" else start
        run = icg.simulate(played, 0, start=chosen, observe="lattice", seed=SEED)
        return played, 20_000 if tiny else int(steps), run.lattice[0, 0].copy()

    def agree(mine, theirs):
        # Clusters, or pairs where those are fewer, scatter like a Poisson count.
        rare = min(abs(game.particles - mine.mean()), mine.mean())
        assert abs(mine.mean() - theirs.mean()) <= 5 * math.sqrt(rare + 1)

    label = f"{game.sites:,} sites, {game.particles:,} particles, beta {game.beta:g}, {start}"
    label += ", glauber" * (game.dynamics == "glauber")
    peers = [Contender(LOOP, prepare_loop)]
    return Case("icg.simulate", label, inputs, ours(energies), peers, agree, threads=1, quick=quick)


def random_cases(count):
    rng = np.random.default_rng(SEED)
    for _ in range(count):
        sites, filled = round(10 ** rng.uniform(2.3, 5)), rng.uniform(0.05, 0.95)
        beta, dynamics = round(rng.uniform(-9, -3), 1), str(rng.choice(["metropolis", "glauber"]))
        game = icg.Game(sites, round(filled * sites), beta=beta, dynamics=dynamics)
        # About two million moves are accepted.
        yield cold_case(game, round(3e6 * filled * math.exp(-beta), -4), "equilibrium")


def against_warm(game):
    share = 1e-3

    def width(game, steps):
        return icg.simulate(game, steps, seed=1).mean_width.mean()

    def agree(cold, warm):
        assert cold < warm

    return Case(
        "icg.simulate",
        f"{game.sites:,} sites, {game.particles:,} particles",
        lambda tiny: (game, 10**7 if tiny else 10**11),
        ours(width),
        [
            Contender(
                WARM,
                lambda game, steps: partial(width, replace(game, beta=0), steps * share),
                share=share,
            )
        ],
        agree,
        threads=1,
    )


TABLES = [
    Table(
        "Cold games",
        [
            cold_case(icg.Game(200, 100, beta=-5), 3e8, "corner", quick=True),
            cold_case(icg.Game(200, 100, beta=-10), 5e10, "corner"),
            cold_case(icg.Game(200, 20, beta=-10), 1e10, "corner"),
            cold_case(icg.Game(1e4, 5e3, beta=-5), 3e8, "random"),
            cold_case(icg.Game(1e4, 5e3, beta=-10), 3e10, "random"),
            cold_case(icg.Game(1e6, 5e5, beta=-5), 1e12, "corner"),
            cold_case(icg.Game(1e6, 5e5, beta=-5), 1e9, "random"),
            cold_case(icg.Game(1e6, 5e5, beta=-10), 1e11, "random"),
            cold_case(icg.Game(200, 100, beta=10), 3e8, "random"),
            cold_case(icg.Game(1e4, 5e3, beta=10), 1e8, "random"),
            cold_case(icg.Game(1000, 990, beta=10), 3e8, "random"),
        ],
        {LOOP: 2},
        "One replica on one thread, from the start named. The loop keeps a list of bonds for each "
        "change of energy, draws a geometric wait, makes a move and looks again at five bonds. "
        "On a million sites from a random start, both wait for memory, which narrows the gap.",
    ),
    Table(
        "A step at beta -10",
        [against_warm(icg.Game(m, n, beta=-10)) for m, n in [(200, 100), (800, 500)]],
        {WARM: 300},
        "1e11 steps from the corner, on one thread. At beta 0, a thousandth of them is timed.",
    ),
    Table(
        "Cold games: random cases",
        list(random_cases(6)),
        {LOOP: 2},
        "The size, the filling, the dynamics and a beta from -9 to -3 are drawn at random.",
    ),
]
