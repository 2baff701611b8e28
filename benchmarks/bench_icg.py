"""The Ising-Conway game beside the Numba loop that a competent user would write."""

import atexit
import dataclasses
import functools
import math
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import fastmemo
from benchmarks import icg_by_hand as by_hand
from benchmarks.harness import SEED, Case, Contender, Table, close, ours
from fastmemo import icg

LOOP = "Numba loop"
PLAIN = "the plain game"


def same_law(game, start):
    """Return a check that the loop's widths are like those of fastmemo's replicas."""

    def agree(mine, theirs):
        widths, every = theirs
        steps = every * (widths.shape[1] - 1)
        replicas = min(max(24, len(widths)), 1000)
        run = icg.simulate(game, steps, every=every, replicas=replicas, start=start, seed=1)
        averages = run.width.mean(axis=1)
        error = averages.std(ddof=1) * math.sqrt(1 / replicas + 1 / len(widths))
        assert abs(widths.mean() - averages.mean()) <= 5 * error + 0.5

    return agree


def simulation(
    label, game, steps, *, every=None, replicas=1, share=1.0, quick=False, also="width", start=None
):
    """Return a one-thread case that observes the width and ``also``.

    The loop plays ``share`` of the steps.
    """
    bond = min(game.particles, game.sites - 1) - 1
    named = {"tagged": icg.Tagged(-1), "current": icg.Current(bond), "centre": CENTRE}
    options = {"every": every, "observe": ["width", named.get(also, also)], "start": start}

    def inputs(tiny):
        return (
            (min(int(steps), 20 * (every or 1000), 20_000), 2) if tiny else (int(steps), replicas)
        )

    def play(steps, replicas):
        return icg.simulate(game, steps, replicas=replicas, seed=1, **options)

    def prepare_loop(steps, replicas):
        part = max(round(steps * share), 1)
        stride = min(every or max(steps // 1000, 1), part)
        by_hand.loop(game, 1, 1, 1, also)
        return lambda: (by_hand.loop(game, part, stride, replicas, also, start, bond), stride)

    peer = Contender(LOOP, prepare_loop, share=share)
    agree = same_law(game, start)
    return Case("icg.simulate", label, inputs, ours(play), [peer], agree, threads=1, quick=quick)


SIZES = [(50, 10), (1000, 100), (800, 500)]
ENSEMBLE = icg.Game(800, 500)
CENTRE = icg.Custom(by_hand.centre, "centre")


def beside_the_plain_game(sites, particles):
    """Return a case for each rule and observable, whose peer is fastmemo without it."""
    plain = icg.Game(sites, particles)

    def case(label, rules=(), observe=()):
        game = dataclasses.replace(plain, **dict(rules))

        def agree(mine, theirs):
            assert (mine.width == theirs.width).all() == (not rules)

        return Case(
            "icg.simulate",
            f"{sites} sites, {particles} particles, {label}",
            lambda tiny: (10_000 if tiny else 5 * 10**7,),
            ours(partial(icg.simulate, game, observe=["width", *observe], seed=1)),
            [Contender(PLAIN, lambda steps: partial(icg.simulate, plain, steps, seed=1))],
            agree,
            threads=1,
        )

    return [
        case("bias", {"bias": 0.3}),
        case("ring", {"walls": "periodic"}),
        case("energy", observe=["energy"]),
        case("positions", observe=["positions"]),
        case("tagged", observe=[icg.Tagged([0, -1])]),
        case("current", observe=[icg.Current(particles - 1)]),
        case("custom", observe=[CENTRE]),
    ]


def passage(game, level, replicas, *, share=0.2, quick=False):
    """Return a one-thread case. The loop plays ``share`` of the replicas."""

    def prepare_loop(replicas):
        play = partial(by_hand.loop, game, observed="passage", mark=level)
        play(1, 1, 1)
        return lambda: play(10**9, 10**9, round(replicas * share))[:, 1]

    def agree(mine, theirs):
        steps = icg.first_passage(game, level, max_steps=1e9, replicas=max(len(theirs), 30), seed=1)
        assert abs(steps.mean[0] - theirs.mean()) < 6 * steps.steps.std() * math.sqrt(
            2 / len(theirs)
        )

    return Case(
        "icg.first_passage",
        f"{game}, width {level}, {replicas:,} replicas",
        lambda tiny: (min(replicas, 20) if tiny else replicas,),
        ours(lambda count: icg.first_passage(game, level, max_steps=1e9, replicas=count, seed=1)),
        [Contender(LOOP, prepare_loop, share=share)],
        agree,
        threads=1,
        quick=quick,
    )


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


def width_case(label, inputs, quick=False):
    peer = Contender("NumPy", lambda lattices: partial(by_hand.width, lattices))
    return Case("icg.width", label, inputs, ours(icg.width), [peer], close(0), quick=quick)


BETAS = [0.01, 0.5, 0.9, 1, 1.5, 2, 5, 10]
STUDY = [
    icg.Game(sites, 10, walls="sticky", dynamics=dynamics)
    for sites in (30, 40, 50)
    for dynamics in ("metropolis", "glauber")
]


def within_errors(value, error):
    """Return a check of a peer's estimates, given how to read ours and the allowed error."""

    def agree(mine, theirs):
        assert np.all(np.abs(value(mine) - theirs) <= error(mine))

    return agree


def study_case(label, games, betas, steps, replicas, **options):
    def play(steps):
        return [icg.entropy_production(g, betas, steps, replicas=replicas, seed=1) for g in games]

    def play_by_hand(steps):
        heated = [[dataclasses.replace(game, beta=beta) for beta in betas] for game in games]
        areas = [[by_hand.loop(g, steps, 1, replicas)[:, 1:].sum() for g in row] for row in heated]
        return areas / np.array(areas)[:, :1]

    return Case(
        "icg.entropy_production",
        label,
        lambda tiny: (50 if tiny else steps,),
        ours(play),
        [Contender(LOOP, lambda steps: partial(play_by_hand, steps))],
        within_errors(
            lambda results: np.array([result.production for result in results]),
            lambda results: 0.03 + 8 * np.array([result.se for result in results]),
        ),
        **options,
    )


def effect_case(game, steps, replicas, **options):
    def play_by_hand(steps):
        widths = by_hand.loop(game, 2 * steps, steps, replicas)
        return (widths[:, 2] - widths[:, 1]).mean()

    return Case(
        "icg.causal_effect",
        f"{game}, {replicas:,} of {steps:,} steps",
        steps_of(steps),
        ours(
            lambda steps: icg.causal_effect(game, steps, times=[steps], replicas=replicas, seed=1)
        ),
        [Contender(LOOP, lambda steps: partial(play_by_hand, steps))],
        within_errors(lambda result: result.effect[-1], lambda result: 1 + 8 * result.se[-1]),
        **options,
    )


def scan_case(games, steps, replicas):
    def play_by_hand(steps):
        return [
            by_hand.loop(g, steps, max(steps // 1000, 1), replicas)[:, -1].mean() for g in games
        ]

    return Case(
        "icg.scan",
        f"{games[0]} at {len(games)} temperatures, {replicas:,} of {steps:,} steps",
        steps_of(steps),
        ours(lambda n: icg.scan(games, n, every=max(n // 1000, 1), replicas=replicas, seed=1)),
        [Contender(LOOP, lambda steps: partial(play_by_hand, steps))],
        within_errors(
            lambda runs: np.array([run.mean_width[-1] for run in runs]),
            lambda runs: 1 + 8 * np.array([run.width_se[-1] for run in runs]),
        ),
        threads=1,
    )


def equilibrium_case(label, game, quick=False):
    return Case(
        "icg.equilibrium",
        label,
        lambda tiny: (icg.Game(30, 10, beta=game.beta) if tiny else game,),
        ours(icg.equilibrium, lambda result: result.probability),
        [Contender("SciPy formula", lambda game: partial(by_hand.equilibrium, game))],
        close(1e-6, 1e-300),
        quick=quick,
    )


def random_cases():
    """Draw each function, and each observable of `simulate` twice."""
    rng = np.random.default_rng(SEED)

    def size(low, high):
        return round(10 ** rng.uniform(math.log10(low), math.log10(max(low, high))))

    def game(most_sites=30_000, **fixed):
        sites = size(10, most_sites)
        rules = {
            "walls": str(rng.choice(["reflecting", "sticky", "periodic"])),
            "beta": round(rng.choice([0, rng.uniform(-3, 3)]), 1),
            "dynamics": str(rng.choice(["metropolis", "glauber"])),
            "bias": round(rng.choice([0, rng.uniform(-1, 1)]), 1),
        }
        return icg.Game(sites, max(int(sites * rng.uniform(0.02, 0.95)), 2), **rules | fixed)

    for also in 2 * [
        "width",
        "energy",
        "tagged",
        "current",
        "centre",
        "density",
        "lattice",
        "positions",
    ]:
        played, steps, start = game(), size(1e3, 1e7), rng.choice([None, "random"])
        replicas, every = min(size(1, 1000), 10**7 // steps), max(steps // 1000, 1)
        if also in (
            "centre",
            "density",
            "lattice",
            "positions",
        ):  # A record is as long as the game.
            replicas = min(replicas, 30_000 // played.sites)
        label = f"{played}, {replicas} of {steps:,} steps from {start or 'the corner'}, {also}"
        yield simulation(
            label, played, steps, every=every, replicas=replicas, also=also, start=start
        )

    for _ in range(2):
        line = game(300, walls="reflecting", bias=0, beta=round(rng.uniform(-1, 2), 1))
        gain = (line.sites - line.particles) / 3
        yield passage(line, line.particles + size(1, gain) - 1, size(1, 300), share=1)
        wide = game(3000, walls="reflecting", bias=0)
        yield equilibrium_case(str(wide), wide)
        rows, sites, dtype = (
            size(1, 1e4),
            size(10, 3000),
            rng.choice(["bool", "int8", "int64", "float64"]),
        )
        order = rng.choice(["C", "F"])
        label = f"{rows:,} lattices of {sites:,} sites, {dtype}, {order} order"
        yield width_case(label, random_lattices(rows, sites, dtype, order))

    betas, replicas = rng.uniform(-3, 3, size(2, 8)).round(1).tolist(), size(10, 100)
    yield effect_case(game(), size(1e3, 1e5), replicas, threads=1)
    played, steps = game(), size(1e3, 3e4)
    label = f"{played} at {len(betas)} temperatures, {replicas} of {steps:,} steps"
    yield study_case(label, [played], betas, steps, replicas, threads=1)
    played = game()
    yield scan_case([dataclasses.replace(played, beta=b) for b in betas], size(1e3, 3e4), replicas)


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
        "on the crowded lattice, where most moves are blocked and it skips the energy.",
    ),
    Table(
        "The game with a bias, and on a ring",
        [
            simulation(
                f"{m:,} sites, {n} particles, {name}", icg.Game(m, n, **rules), 3e7, share=0.1
            )
            for m, n in SIZES
            for name, rules in [
                ("bias 0.3", {"bias": 0.3}),
                ("ring", {"walls": "periodic"}),
                ("ring, bias 1", {"walls": "periodic", "bias": 1}),
            ]
        ],
        {LOOP: 12},
        "One thread. With a bias, the loop draws its direction with one `np.random.random`.",
    ),
    Table(
        "The cost of a rule or an observable",
        [*beside_the_plain_game(50, 10), *beside_the_plain_game(800, 500)],
        {PLAIN: 0.8},
        "5e7 steps of one replica at the default schedule, against fastmemo with only the width. "
        "0.8x is a quarter more time. In a run of a few steps a record, an observable costs more, "
        "since the engine pauses for each record.",
    ),
    Table(
        "First passage",
        [
            passage(icg.Game(50, 10), 45, 3000, quick=True),
            passage(icg.Game(1000, 100), 200, 200),
            passage(icg.Game(800, 500), 540, 100),
            passage(icg.Game(30, 10, beta=-1), 25, 3000),
        ],
        {LOOP: 8},
        "One thread, and the last case has beta -1. The loop looks at the width only after a move "
        "that it accepts.",
    ),
    Table(
        "The game: cases drawn at random",
        list(random_cases()),
        {LOOP: 1},
        "Simulations run on one thread, and the loop records what fastmemo does. Three things can "
        "lose. Under about 6,000 steps in all, a call is bound by its 0.1 ms of Python, which "
        "checks the arguments, seeds the streams and builds a run that can be saved. A passage of "
        "under 100 moves is bound by drawing a whole block of 1,024, which a seed's stream fixes. "
        "And with few moves between records, a record's own cost decides: the engine pauses for "
        "one that reads the positions, and for a lattice or a density it visits each particle, "
        "where the loop copies its array.",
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
        [study_case("38 million steps", STUDY, BETAS, 8000, 100, quick=True)],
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
                "with the energy", icg.Game(200, 77, beta=0.3), 2e7, share=0.1, also="energy"
            ),
            simulation(
                "1e5 replicas of 100 steps", icg.Game(50, 10), 100, every=100, replicas=10**5
            ),
            simulation("one replica of 1e4 steps", icg.Game(50, 10), 1e4),
            effect_case(ENSEMBLE, 30_000, 100, quick=True),
            Case(
                "icg.simulate",
                "1,000 random starts",
                lambda tiny: (ENSEMBLE, 100 if tiny else 1000),
                ours(
                    lambda game, n: icg.simulate(game, 0, replicas=n, start="random").start.mean()
                ),
                [
                    Contender(
                        "NumPy", lambda *given: partial(by_hand.random_starts, *given), np.mean
                    )
                ],
                close(0.01),
                threads=1,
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
                        lambda steps: partial(by_hand.loop, ENSEMBLE, steps, steps, 1),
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
