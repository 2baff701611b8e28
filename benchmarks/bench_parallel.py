"""The parallel update beside the sequential engine, for equal sweeps."""

import math
from dataclasses import replace
from functools import partial

import numba
import numpy as np

from benchmarks.harness import SEED, Case, Contender, Table, ours
from fastmemo import icg

SEQUENTIAL, BIT_LOOP = "sequential update", "Numba bit loop"
ONE, EVEN = np.uint64(1), np.uint64(0x5555555555555555)
FEWEST_SWEEPS = 20


@numba.njit
def bit_loop(words, bonds, sweeps, generator):
    """Play the parallel update without temperature, on a lattice packed 64 sites to a word."""
    a, b, c, counter = generator
    for _ in range(sweeps):
        for layer in (EVEN, ~EVEN):
            carry = np.uint64(0)
            for at in range(np.uint64(len(words) - 1)):
                coins, counter = a + b + counter, counter + ONE  # SFC64
                a, b = b ^ b >> np.uint64(11), c + (c << np.uint64(3))
                c = (c << np.uint64(24) | c >> np.uint64(40)) + coins
                right = words[at] >> ONE | words[at + ONE] << np.uint64(63)
                swaps = (words[at] ^ right) & coins & layer & bonds[at]
                words[at] ^= swaps | swaps << ONE | carry
                carry = swaps >> np.uint64(63)


def play_bits(start, sweeps):
    def packed(bits):
        padded = np.pad(bits, (0, 64 * (len(start) // 64 + 2) - len(bits)))
        return np.packbits(padded, bitorder="little").view(np.uint64)

    words, bonds = packed(start), packed(np.ones(len(start) - 1, bool))
    bit_loop(words, bonds, sweeps, np.random.SFC64(0).state["state"]["state"])
    return np.unpackbits(words.view(np.uint8), bitorder="little").nonzero()[0][None], sweeps


def same_clock(mine, theirs):
    """Check that a peer's particles went as far as those of a parallel run of its sweeps."""
    (game, start), (positions, sweeps) = mine, theirs
    if game.dynamics == "glauber":  # Its parallel clock runs at two thirds of the rate.
        sweeps = sweeps * 3 // 2
    replicas = min(max(10**6 // game.sites, 4), 100)
    run = icg.simulate(game, sweeps, start=start, replicas=replicas, observe=(), seed=2)
    first = np.arange(game.particles) if start is None else np.flatnonzero(start)
    expected, found = (np.abs(last - first).mean(axis=1) for last in (run.positions, positions))
    error = expected.std(ddof=1) * math.sqrt(1 / replicas + 1 / len(found))
    # The clocks differ by part of a sweep, and with temperature by a share too.
    drift = 1 / sweeps + (0.15 if game.beta else 0)
    assert abs(found.mean() - expected.mean()) <= 6 * error + drift * expected.mean()


def equal_sweeps(
    label, game, sweeps, *, replicas=1, mixed=True, bits=False, quick=False, **options
):
    """Return a one-thread case. From a mixed start, peers play a share of the sweeps."""
    peer_sweeps = max(1e8 / (3 * game.particles * replicas), FEWEST_SWEEPS)
    share = min(peer_sweeps / sweeps, 1) if mixed else 1

    def inputs(tiny):
        shrink = math.ceil(game.sites / 3000) if tiny else 1
        sites, particles = game.sites // shrink, math.ceil(game.particles / shrink)
        played = replace(game, sites=sites, particles=min(particles, sites))
        start = np.random.default_rng(0).permutation(sites) < particles if mixed else None
        return played, start, *((100, min(replicas, 9)) if tiny else (int(sweeps), replicas))

    def play(game, start, steps, replicas):
        return icg.simulate(game, steps, start=start, replicas=replicas, seed=1, **options)

    def parallel(game, start, sweeps, replicas):
        return play(replace(game, update="parallel"), start, sweeps, replicas).game, start

    def sequential(game, start, sweeps, replicas):
        part = max(round(sweeps * share), FEWEST_SWEEPS)
        return lambda: (play(game, start, 3 * game.particles * part, replicas).positions, part)

    def plain(game, start, sweeps, replicas):
        play_bits(start[:9], 1)
        return partial(play_bits, start, max(sweeps // 10, FEWEST_SWEEPS))

    peers = [Contender(SEQUENTIAL, sequential, share=share)]
    peers += [Contender(BIT_LOOP, plain, share=0.1)] * bits
    return Case(
        "icg.simulate", label, inputs, ours(parallel), peers, same_clock, threads=1, quick=quick
    )


def half_filled(sites, visits, label="", *, bits=False, mixed=True, quick=False, **rules):
    game, sweeps = icg.Game(sites, sites // 2, **rules), visits / sites
    label = f"{game.sites:,} sites{label}"
    return equal_sweeps(label, game, sweeps, bits=bits, mixed=mixed, quick=quick)


def random_case(rng):
    sites = round(10 ** rng.uniform(1.3, 6))
    game = icg.Game(
        sites,
        max(round(sites * rng.uniform(0.02, 0.98)), 2),
        walls=str(rng.choice(["reflecting", "sticky"])),
        beta=rng.choice([0, round(rng.uniform(-2, 2), 1)]),
        dynamics=str(rng.choice(["metropolis", "glauber"])),
    )
    replicas = round(10 ** rng.uniform(0, 2)) if sites < 1e4 else 1
    observables = ["width", "energy", icg.Tagged(-1), icg.Current(min(sites // 2, 1000))]
    observables += ["density", "positions"] * (sites * replicas < 30_000)
    observe = observables[rng.integers(len(observables))]
    sweeps = max(10 ** rng.uniform(6, 9.5) / (max(sites, 256) * replicas), FEWEST_SWEEPS)
    label = f"{game}, {replicas} x {sweeps:,.0f} sweeps, {observe}"
    return equal_sweeps(label, game, sweeps, replicas=replicas, observe=observe)


TABLES = [
    Table(
        "The parallel update on long lattices",
        [
            half_filled(10**power, visits, bits=True, quick=power == 5)
            for power, visits in [(4, 5e10), (5, 5e10), (6, 1e11), (7, 3e11)]
        ],
        {SEQUENTIAL: 150},
        "One thread, half filled at random, with the default 1,000 records. A sweep is `3 N` "
        "sequential moves. The bit loop is the parallel update in a dozen lines, 64 sites to a "
        "word. Both peers play a share of the sweeps, and their times are scaled.",
    ),
    Table(
        "The parallel update on 800 sites",
        [half_filled(800, 5e9, bits=True)],
        {SEQUENTIAL: 40},
        "One replica, in registers. Each half of a sweep waits for the one before.",
    ),
    Table(
        "The parallel update with temperature",
        [
            half_filled(sites, visits, f", beta {beta}, {dynamics}", beta=beta, dynamics=dynamics)
            for sites, visits in [(10**4, 5e9), (10**6, 1e10)]
            for beta, dynamics in [(1, "metropolis"), (-1, "glauber")]
        ],
        {SEQUENTIAL: 25},
        "Half filled at random. The biased coins take about nine times the random bits.",
    ),
    Table(
        "The parallel update on many short lattices",
        [
            equal_sweeps(
                f"{replicas:,} replicas of {sweeps:,} sweeps, beta {beta}",
                icg.Game(50, 10, beta=beta),
                sweeps,
                replicas=replicas,
                mixed=False,
            )
            for replicas, sweeps, beta in [(100, 100_000, 0), (1000, 20_000, 0), (100, 50_000, 1)]
        ],
        {SEQUENTIAL: 5},
        "50 sites and 10 particles, with the default 1,000 records. Eight replicas share a vector.",
    ),
    Table(
        "The parallel update from the corner",
        [half_filled(sites, 1e5 * sites, mixed=False) for sites in (10**5, 10**7)],
        method="1e5 sweeps of a half-filled lattice. Both engines skip the sites that the front "
        "has not reached. On the longer lattice, the parallel run is then mostly its set-up.",
    ),
    Table(
        "Where the parallel update gains least",
        [
            equal_sweeps("one replica of 50 sites", icg.Game(50, 10), 5e6, bits=True),
            equal_sweeps("the same at beta 1", icg.Game(50, 10, beta=1), 1e6),
            equal_sweeps("50 sites, every sweep recorded", icg.Game(50, 10), 1000, replicas=1000),
            equal_sweeps("100 particles on 1e6 sites", icg.Game(1e6, 100), 3e4),
        ],
        method="A lone short lattice leaves most of a vector idle, and a scalar loop has shorter "
        "latencies. A record costs several sweeps of a short lattice. A sweep's cost follows the "
        "sites, and the sequential engine's follows the particles.",
    ),
    Table(
        "The parallel update: random cases",
        [random_case(rng) for rng in np.random.default_rng(SEED).spawn(10)],
        method="Sizes, fillings, rules, replicas and observables are drawn from the seed. A lone "
        "short lattice, or a run of few sweeps, gains little and may lose, as above.",
    ),
]
