"""The Ising-Conway game beside the Numba loop that a competent user would write."""

import atexit
import functools
import math
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numba
import numpy as np

import fastmemo
from benchmarks.harness import Case, Contender, Table, close, ours
from fastmemo import icg

LOOP = "Numba loop"


@functools.cache
def plain_loop(thermal, sticky, glauber):
    """Compile the baseline with only the branches that a game needs."""

    @numba.njit
    def play(sites, particles, beta, steps, every, replicas):
        np.random.seed(0)  # noqa: NPY002
        factors = np.exp(-beta * np.arange(-1, 2))
        chances = factors / (1 + factors) if glauber else np.minimum(factors, 1)
        widths = np.empty((replicas, steps // every + 1), np.int64)
        for replica in range(replicas):
            position = np.arange(1, particles + 1)
            occupied = np.zeros(sites + 2, np.int8)
            occupied[1 : particles + 1] = 1
            widths[replica, 0] = particles - 1
            for record in range(1, steps // every + 1):
                for _ in range(every):
                    particle = np.random.randint(0, particles)  # noqa: NPY002
                    direction = np.random.randint(-1, 2)  # noqa: NPY002
                    site = position[particle]
                    target = site + direction
                    if occupied[target] or target < 1 or target > sites:
                        continue
                    if sticky and (site == 1 or site == sites):
                        continue
                    if thermal:
                        chance = chances[
                            1 + occupied[target + direction] - occupied[site - direction]
                        ]
                        if chance < 1 and np.random.random() >= chance:  # noqa: NPY002
                            continue
                    occupied[site], occupied[target], position[particle] = 0, 1, target
                widths[replica, record] = position[-1] - position[0]
        return widths

    return play


def baseline(game, steps, every, replicas):
    glauber = game.dynamics == "glauber"
    play = plain_loop(game.beta != 0 or glauber, game.walls == "sticky", glauber)
    return play(
        game.sites, game.particles, game.beta, steps * game.moves, every * game.moves, replicas
    )


def same_law(game):
    """Return a check that the loop's widths are like those of fastmemo's replicas."""

    def agree(mine, theirs):
        widths, every = theirs
        steps = every * (widths.shape[1] - 1)
        replicas = min(max(24, len(widths)), 1000)
        run = icg.simulate(game, steps, every=every, replicas=replicas, seed=mine.seed)
        averages = run.width.mean(axis=1)
        error = averages.std(ddof=1) * math.sqrt(1 / replicas + 1 / len(widths))
        assert abs(widths.mean() - averages.mean()) <= 5 * error + 0.5

    return agree


def simulation(label, game, steps, *, every=None, replicas=1, share=1.0, quick=False, **options):
    """Return a one-thread case. The loop plays ``share`` of the steps."""

    def inputs(tiny):
        return (min(int(steps), 20_000), 2) if tiny else (int(steps), replicas)

    def play(steps, replicas):
        return icg.simulate(game, steps, every=every, replicas=replicas, seed=1, **options)

    def prepare_loop(steps, replicas):
        part = max(round(steps * share), 1)
        stride = min(every or max(steps // 1000, 1), part)
        baseline(game, 1, 1, 1)
        return lambda: (baseline(game, part, stride, replicas), stride)

    peer = Contender(LOOP, prepare_loop, share=share)
    agree = same_law(game)
    return Case("icg.simulate", label, inputs, ours(play), [peer], agree, threads=1, quick=quick)


SIZES = [(50, 10), (1000, 100), (800, 500)]
ENSEMBLE = icg.Game(800, 500)


def ensemble(steps, **options):
    return icg.simulate(ENSEMBLE, steps, replicas=8, seed=1, progress=False, **options)


def widths_of(run):
    return run.width


def on_threads(count):
    def play(steps):
        before = fastmemo.get_num_threads()
        fastmemo.set_num_threads(count)
        try:
            return ensemble(steps)
        finally:
            fastmemo.set_num_threads(before)

    return lambda steps: partial(play, steps)


@functools.cache
def cluster(workers):
    from distributed import Client

    client = Client(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    atexit.register(client.close)
    client.run(icg.simulate, ENSEMBLE, 1)
    return client


def on_workers(name, count):
    def prepare(steps):
        return partial(ensemble, steps, executor=cluster(count))

    return Contender(name, prepare, widths_of, module="distributed")


def scratch_file():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder) / "run.npz"


def with_checkpoints(steps):
    return ensemble(steps, checkpoint=scratch_file(), checkpoint_every=1)


def steps_of(full):
    return lambda tiny: (1000 if tiny else int(full),)


def random_lattices(rows, sites, dtype, order="C"):
    def inputs(tiny):
        shape = (min(rows, 50) if tiny else rows, sites)
        lattices = np.random.default_rng(0).integers(10, size=shape, dtype=np.int8) == 0
        lattices[:, sites // 2] = True
        return (np.asarray(lattices, dtype, order),)

    return inputs


def two_argmax(lattices):
    if lattices.itemsize == 1:
        lattices = lattices.view(bool)  # On booleans, argmax stops at the first True.
    return lattices.shape[1] - 1 - lattices[:, ::-1].argmax(axis=1) - lattices.argmax(axis=1)


def width_case(label, inputs, quick=False):
    peer = Contender("NumPy", lambda lattices: partial(two_argmax, lattices))
    return Case("icg.width", label, inputs, ours(icg.width), [peer], close(0), quick=quick)


BETAS = [0.01, 0.5, 0.9, 1, 1.5, 2, 5, 10]
STUDY = [
    icg.Game(sites, 10, walls="sticky", dynamics=dynamics)
    for sites in (30, 40, 50)
    for dynamics in ("metropolis", "glauber")
]


def study(steps):
    return [icg.entropy_production(game, BETAS, steps, seed=1) for game in STUDY]


def plain_study(steps):
    productions = []
    for game in STUDY:
        heated = [icg.Game(**vars(game) | {"beta": beta}) for beta in BETAS]
        areas = np.array([baseline(each, steps, 1, 100)[:, 1:].sum() for each in heated])
        productions.append(areas / areas[0])
    return productions


def within_errors(value, error):
    """Return a check of a peer's estimates, given how to read ours and the allowed error."""

    def agree(mine, theirs):
        assert np.all(np.abs(value(mine) - theirs) <= error(mine))

    return agree


def plain_effect(steps):
    widths = baseline(ENSEMBLE, 2 * steps, steps, 100)
    return (widths[:, 2] - widths[:, 1]).mean()


def scipy_equilibrium(game):
    from scipy.special import gammaln, logsumexp, softmax

    def log_choose(n, k):
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0))

    widths = np.arange(game.particles - 1, game.sites)
    if game.beta == 0:
        return softmax(np.log(game.sites - widths) + log_choose(widths - 1, game.particles - 2))
    opened, holes = np.arange(1, game.particles), widths[1:, None] + 1 - game.particles
    terms = log_choose(game.particles - 1, opened) + log_choose(holes - 1, opened - 1)
    inner = np.append(0, logsumexp(terms + game.beta * opened, axis=1))
    return softmax(np.log(game.sites - widths) + inner)


def equilibrium_case(label, game, quick=False):
    return Case(
        "icg.equilibrium",
        label,
        lambda tiny: (icg.Game(30, 10, beta=game.beta) if tiny else game,),
        ours(icg.equilibrium, lambda result: result.probability),
        [Contender("SciPy formula", lambda game: partial(scipy_equilibrium, game))],
        close(1e-6, 1e-300),
        quick=quick,
    )


def saved_run(tiny):
    path = scratch_file()
    icg.simulate(icg.Game(50, 10), 1000, replicas=4 if tiny else 4000, seed=1).save(path)
    return (path,)


def numpy_load(path):
    with np.load(path) as archive:
        return dict(archive)["width"]


def command(steps):
    arguments = f"simulate --sites 800 --particles 500 --steps {steps} --replicas 8 --seed 1"
    output = subprocess.check_output(
        [sys.executable, "-m", "fastmemo", *arguments.split()], text=True
    )
    return float(output.split("\nwidth")[1].split()[0])


TABLES = [
    Table(
        "The game on one thread",
        [
            simulation(
                f"{m:,} sites, {n} particles", icg.Game(m, n), 1e8, share=0.05, quick=n == 500
            )
            for m, n in SIZES
        ],
        {LOOP: 20},
        "1e8 steps of one replica. The loop has an occupancy array, a position array and two "
        "`np.random.randint` calls a step. It plays a share of the steps, and its time is scaled.",
    ),
    Table(
        "The game with temperature",
        [
            simulation(
                f"{m:,} sites, {n} particles, {dynamics}",
                icg.Game(m, n, beta=1, dynamics=dynamics),
                5e7,
                share=0.1,
                quick=(n, dynamics) == (100, "glauber"),
            )
            for m, n in SIZES
            for dynamics in ("metropolis", "glauber")
        ],
        {LOOP: 10},
        "One thread, beta = 1. The loop looks its acceptance chances up in a table. It is fastest "
        "on the crowded lattice, where most moves are blocked and it skips the energy. fastmemo's "
        "branch-free move costs the same thirty or so instructions on any lattice.",
    ),
    Table(
        "The game recorded at every step",
        [simulation("100 replicas of 8,000 steps", icg.Game(50, 10), 8000, every=1, replicas=100)],
        {LOOP: 5},
        "One thread. Both keep every width, and fastmemo also the sums for the mean and its error.",
    ),
    Table(
        "A million particles leaving a corner",
        [simulation("2e6 sites, 1e11 steps", icg.Game(2e6, 1e6), 1e11, share=1e-4, quick=True)],
        {LOOP: 5000},
        "One thread. The loop plays the first 1e7 steps.",
    ),
    Table(
        "Replicas on two threads",
        [
            Case(
                "icg.simulate",
                "8 replicas of 1e8 steps",
                steps_of(1e8),
                Contender("fastmemo", on_threads(2), widths_of),
                [Contender("one thread", on_threads(1), widths_of)],
                close(0),
            )
        ],
        {"one thread": 1.8},
    ),
    Table(
        "Replicas on two Dask workers",
        [
            Case(
                "icg.simulate",
                "8 replicas of 1e9 steps",
                steps_of(1e9),
                on_workers("fastmemo", 2),
                [on_workers("one worker", 1)],
                close(0),
            )
        ],
        {"one worker": 1.7},
        "A `LocalCluster` of single-threaded processes. Its scheduler shares their cores.",
    ),
    Table(
        "The cost of checkpoints",
        [
            Case(
                "icg.simulate",
                "8 replicas of 1e9 steps",
                steps_of(1e9),
                ours(with_checkpoints, widths_of),
                [Contender("no checkpoint", lambda steps: partial(ensemble, steps), widths_of)],
                close(0),
            )
        ],
        {"no checkpoint": 0.98},
        "A checkpoint every second, thirty times as often as by default.",
    ),
    Table(
        "The thermal study",
        [
            Case(
                "icg.entropy_production",
                "38 million steps",
                lambda tiny: (50 if tiny else 8000,),
                ours(study),
                [Contender(LOOP, lambda steps: partial(plain_study, steps))],
                within_errors(
                    lambda results: np.array([result.production for result in results]),
                    lambda results: 0.03 + 8 * np.array([result.se for result in results]),
                ),
                quick=True,
            )
        ],
        {LOOP: 5},
        "Three lattices, both dynamics and eight temperatures, with 100 replicas of 8,000 steps.",
    ),
    Table(
        "The width of given lattices",
        [width_case("1e5 lattices of 1,000 sites", random_lattices(10**5, 1000, np.int8), True)],
        {"NumPy": 5},
        "NumPy makes two `argmax` calls on booleans. fastmemo also checks that each is 0 or 1.",
    ),
    Table(
        "The game: untuned input",
        [
            simulation("sticky walls", icg.Game(800, 500, walls="sticky"), 2e7, share=0.1),
            simulation("nearly full", icg.Game(1001, 999), 2e7, share=0.1),
            simulation("nearly empty", icg.Game(100_003, 2), 2e7, share=0.1),
            simulation("very cold, repulsive", icg.Game(301, 97, beta=30), 2e7, share=0.1),
            simulation("very cold, attractive", icg.Game(301, 97, beta=-30), 2e7, share=0.1),
            simulation("7 moves a step", icg.Game(63, 17, moves=7), 3e6, share=0.1),
            simulation(
                "with the energy", icg.Game(200, 77, beta=0.3), 2e7, share=0.1, observe="energy"
            ),
            simulation(
                "1e5 replicas of 100 steps", icg.Game(50, 10), 100, every=100, replicas=10**5
            ),
            simulation("one replica of 1e4 steps", icg.Game(50, 10), 1e4),
            Case(
                "icg.causal_effect",
                "100 replicas of 3e4 steps",
                steps_of(3e4),
                ours(lambda steps: icg.causal_effect(ENSEMBLE, steps, seed=1)),
                [Contender(LOOP, lambda steps: partial(plain_effect, steps))],
                within_errors(lambda result: result.effect[-1], lambda result: 7 * result.se[-1]),
                quick=True,
            ),
            equilibrium_case("1e6 sites", icg.Game(1e6, 3e5), quick=True),
            equilibrium_case("1,000 sites, beta 2", icg.Game(1000, 300, beta=2)),
            width_case("1e6 lattices of 13 sites", random_lattices(10**6, 13, bool)),
            width_case("float64", random_lattices(10**4, 777, float)),
            width_case("Fortran order", random_lattices(10**4, 777, np.int8, "F")),
            width_case("one lattice of 50 sites", random_lattices(1, 50, np.int64)),
            Case(
                "icg.load",
                "4 million widths",
                saved_run,
                ours(icg.load, widths_of),
                [Contender("numpy.load", lambda path: partial(numpy_load, path))],
                close(0),
                quick=True,
            ),
            Case(
                "fastmemo simulate",
                "8 replicas of 1e8 steps, start-up included",
                steps_of(1e8),
                ours(command),
                [
                    Contender(
                        LOOP,
                        lambda steps: partial(baseline, ENSEMBLE, steps, steps, 1),
                        lambda widths: widths[0, -1],
                        share=1 / 8,
                    )
                ],
                close(0.02),
            ),
        ],
        method="Simulations run on one thread. The smallest calls are bound by Python: the checks "
        "and set-up that the peers do without. `load` is `numpy.load` plus the checks of the file.",
    ),
]
