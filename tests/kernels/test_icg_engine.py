import dataclasses
from collections import Counter
from unittest import mock

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastmemo import icg
from fastmemo._arrays import read_only
from fastmemo._jit import kernel
from fastmemo.icg import Game
from fastmemo.icg._batch import Batch, play_copy
from fastmemo.icg._engine import engine_of
from fastmemo.icg._observables import AREA, Levels, as_observables
from fastmemo.icg._run import new_run
from fastmemo.icg._schedule import as_schedule
from fastmemo.kernels.icg import EMPTY, NOT_BINARY, NOT_YET, lattice_widths, moves
from fastmemo.kernels.icg.blocks import BLOCK
from fastmemo.reference import icg as reference
from tests.icg.checks import SIGNIFICANCE, p_value

# Sparse blocks this short let a lattice small enough to enumerate take that path, and leave it.
PATHS = {"dense": {"sparse_share": 0.0}, "sparse": {"sparse_moves": 2, "sparse_share": 0.85}}
# These matter in cold games alone. One is always cold, and the other switches every few moves.
COLD_PATHS = {
    "cold": {"census_moves": 0, "event_cost": 0.0, "cold_events": 12},
    "switching": {"census_moves": 0, "event_cost": 7.0, "cold_events": 4} | PATHS["sparse"],
}
COLD_LAWS = [
    {"beta": -2.5},
    {"beta": 2.5},
    {"beta": -2.1, "dynamics": "glauber", "moves": 2},
    {"beta": 3, "dynamics": "glauber", "bias": -0.4},
    {"beta": -2.5, "bias": 1},
]
LAWS = [
    {"beta": 0},
    {"beta": 0, "dynamics": "glauber"},
    {"beta": 1.2},
    {"beta": -0.7},
    {"beta": 1.2, "dynamics": "glauber"},
    {"beta": -0.7, "dynamics": "glauber", "moves": 2},
    {"bias": 0.4},
    {"bias": 1},
    {"bias": -0.7, "beta": 1.2},
]
WALLS = ["reflecting", "sticky", "periodic"]

lattices = st.lists(st.integers(0, 1), min_size=1, max_size=12).filter(any).map(tuple)


@st.composite
def games(draw, laws=LAWS):
    """Return a game and its start."""
    start = draw(lattices)
    walls = draw(st.sampled_from(WALLS if len(start) > 2 else WALLS[:2]))
    return Game(len(start), sum(start), walls=walls, **draw(st.sampled_from(laws))), start


class Replicas:
    """A state that one path of the engine plays, a batch at a time."""

    def __init__(self, game, path, start, count=1, observe=()):
        self.game, self.path, self.observables = game, path, as_observables(observe)
        schedule = as_schedule(0, None, None)
        run = new_run(game, 0, schedule, self.observables, seed=5, replicas=count, start=start)
        self.start, self.state, self.now = run.start, run._state, 0

    def play(self, stop, times=()):
        engine = engine_of(self.game)
        span = self.now, stop, np.array(times, np.int64), engine.stream_version
        rules = engine.rules._replace(**(PATHS | COLD_PATHS | {"default": {}})[self.path])
        with mock.patch.object(engine, "rules", rules):
            played = play_copy(Batch(self.game, self.observables, self.start, self.state, *span))
        self.state, self.now = played.state, stop
        return played.records

    def count_lattices(self):
        counts = Counter(map(tuple, np.sort(self.state["positions"] % self.game.sites).tolist()))
        return {reference.wrapped(self.game, row): count for row, count in counts.items()}


@kernel
def apply_moves(rules, row, block, by_table, traced):
    moves.prepare_moves(rules, row, block, by_table)
    moves.apply_moves(rules, row, block, 0, block.live, by_table, traced, rules.sites)


@pytest.mark.parametrize(("thermal", "by_table"), [(False, False), (False, True), (True, True)])
@pytest.mark.parametrize("traced", [False, True])
@given(game_and_start=games([{}]), seed=st.integers(0, 999))
def test_moves_equal_the_reference_on_the_same_proposals(
    thermal, by_table, traced, game_and_start, seed
):
    game, lattice = dataclasses.replace(game_and_start[0], beta=int(thermal)), game_and_start[1]
    rng, block, count = np.random.default_rng(seed), np.zeros(1, BLOCK).view(np.recarray)[0], 80
    block.live = count
    block.slots[:count] = slots = rng.integers(game.particles, size=count) + 1
    block.directions[:count] = directions = rng.choice([-1, 1], count)
    block.permits[:count] = permits = rng.integers(8, size=count) if thermal else np.full(count, 7)
    first_energy = reference.energy(game, lattice)
    positions, widths, energies = reference.occupied(lattice), [], []
    row = np.array([0, *positions, 0], np.int32)
    for slot, direction, permit in np.transpose([slots, directions, permits]).tolist():
        particle = reference.occupied(lattice).index(positions[slot - 1] % game.sites)
        proposal = particle, direction, [c for c in (-1, 0, 1) if permit >> (c + 1) & 1]
        (after,) = reference.apply_moves(game, lattice, [proposal])
        positions[slot - 1] += direction * (after != lattice)
        lattice = after
        widths.append(positions[-1] - positions[0])
        energies.append(reference.energy(game, lattice) - first_energy)

    apply_moves(engine_of(game).rules, row, block, by_table, traced)
    assert row[1:-1].tolist() == positions
    if traced:
        assert block.widths[1 : count + 1].tolist() == widths
    if traced and by_table:
        assert block.energies[1 : count + 1].tolist() == energies


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("walls", WALLS)
@pytest.mark.parametrize("law", LAWS, ids=str)
def test_whole_lattices_follow_the_transition_matrix(law, walls, path):
    game, steps = Game(10, 7, walls=walls, **law), 40
    start = (1, 1, 1, 1, 1, 1, 0, 1, 0, 0)
    if walls == "periodic":  # A ring's window has a margin at both ends of its jam.
        game, start = Game(11, 9, walls=walls, **law), (1,) * 8 + (0, 1, 0)
    replicas = Replicas(game, path, start, 20_000)
    replicas.play(steps)
    counts = replicas.count_lattices()

    took_sparse_path = np.ptp(replicas.state["block"][:, 1:], axis=1) < game.particles
    assert took_sparse_path.any() == (path == "sparse")
    assert not took_sparse_path.all()
    assert p_value(counts, reference.advance(game, start, steps)) > SIGNIFICANCE

    other = {"metropolis": "glauber", "glauber": "metropolis", "reflecting": "sticky"}
    for wrong in (
        {"dynamics": other[game.dynamics]},
        {"walls": other.get(walls, "reflecting")},
        {"beta": game.beta + 0.3},
        {"bias": game.bias - 0.2},
    ):
        wrong_game = dataclasses.replace(game, **wrong)
        assert p_value(counts, reference.advance(wrong_game, start, steps)) < SIGNIFICANCE


@pytest.mark.parametrize(
    ("start", "steps", "path"),
    [
        pytest.param((0, 0, 0, 1, 1, 1, 1, 1, 1, 1), 40, "sparse", id="jam on the right"),
        pytest.param((1, 1, 1, 1, 0, 0, 1, 1, 1, 1), 30, "sparse", id="two jams"),
        pytest.param((1,) + (0,) * 149, 2500, "dense", id="several dense blocks"),
    ],
)
def test_other_starts_follow_the_transition_matrix(start, steps, path):
    game = Game(len(start), sum(start))
    replicas = Replicas(game, path, start, 40_000)
    replicas.play(steps)
    counts = replicas.count_lattices()
    assert p_value(counts, reference.advance(game, start, steps)) > SIGNIFICANCE
    assert p_value(counts, reference.advance(game, start, steps * 8 // 10)) < SIGNIFICANCE


warm_and_cold = pytest.mark.parametrize(
    ("laws", "paths"), [(LAWS, PATHS), (COLD_LAWS, COLD_PATHS)], ids=["warm", "cold"]
)
stops = st.lists(st.integers(0, 1500) | st.sampled_from([512, 1023, 1024]), max_size=40).map(sorted)
total = icg.Custom(numba.njit(lambda positions: positions.sum()), "total")


@warm_and_cold
@given(st.data())
def test_each_record_equals_its_reference(laws, paths, data):
    game, start = data.draw(games([law | {"moves": 1} for law in laws]))
    path, steps = data.draw(st.sampled_from(list(paths))), 1100
    last_bond = game.sites - (1 if game.walls == "periodic" else 2)
    bonds = data.draw(st.lists(st.integers(0, last_bond), max_size=2)) if last_bond >= 0 else []
    observe = ["width", "energy", "lattice", "density", "positions", icg.Tagged([-1, 0]), total]
    replicas = Replicas(game, path, start, 1, [*observe, *([icg.Current(bonds)] if bonds else [])])
    first, second = replicas.play(400, range(401)), replicas.play(steps, range(401, steps + 1))
    records = {
        name: np.concatenate([part[name][0] for part in (first, second)])
        for name in first.keys() - {"occupancy", "width_moments"}
    }
    positions = records["paths"]
    expected = [reference.wrapped(game, row) for row in positions.tolist()]
    assert np.abs(np.diff(positions, axis=0)).sum(axis=1).max() <= 1
    np.testing.assert_array_equal(records["lattice"], expected)
    np.testing.assert_array_equal(second["occupancy"], expected[401:])
    np.testing.assert_array_equal(records["width"], positions[:, -1] - positions[:, 0])
    assert records["energy"].tolist() == [reference.energy(game, each) for each in expected]
    np.testing.assert_array_equal(records["tagged"], positions[:, [-1, 0]])
    np.testing.assert_array_equal(records["custom_total"], positions.sum(axis=1))
    for column, bond in enumerate(bonds):
        crossings = reference.currents(game, positions.tolist(), bond)
        assert records["current"][:, column].tolist() == crossings


@warm_and_cold
@given(stops, st.data())
def test_stopping_and_recording_anywhere_changes_nothing(laws, paths, stops, data):
    game, start = data.draw(games(laws))
    path, steps = data.draw(st.sampled_from(list(paths))), 1500
    whole = Replicas(game, path, start, 1, ("width", "energy", "positions"))
    every_step = whole.play(steps, range(steps + 1))
    for name in ("width", "energy"):
        for times in (stops, stops[:3], range(steps + 1)):
            sampled = Replicas(game, path, start, 1, name)
            samples = sampled.play(steps, times)[name]
            np.testing.assert_array_equal(samples, every_step[name][:, list(times)])
            np.testing.assert_equal(sampled.state, whole.state)

    pieces = Replicas(game, path, start, 1, AREA)
    for stop in [*stops, steps]:
        pieces.play(stop)
        np.testing.assert_array_equal(pieces.state["positions"], every_step["paths"][:, stop])
    assert pieces.state.pop("area") == every_step["width"][0, 1:].sum()
    np.testing.assert_equal(pieces.state, whole.state)


@warm_and_cold
@given(stops, st.lists(st.integers(0, 11), min_size=1), st.data())
def test_a_passage_is_the_first_step_on_record_and_the_replica_stops_there(
    laws, paths, stops, levels, data
):
    game, start = data.draw(games([*laws, laws[0] | {"moves": 7}]))
    path, steps = data.draw(st.sampled_from(list(paths))), 1500
    levels = sorted(level % game.sites for level in levels)
    widths = Replicas(game, path, start, 1, "width").play(steps, range(steps + 1))["width"][0]
    expected = [(widths >= k).argmax() if widths.max() >= k else NOT_YET for k in levels]
    watched, plain = Replicas(game, path, start, 1, Levels(levels)), Replicas(game, path, start)
    for stop in [*stops, steps]:
        if watched.state["passage"][0, -1] == NOT_YET:
            watched.play(stop)
    assert watched.state.pop("passage")[0].tolist() == expected
    plain.play(steps if expected[-1] == NOT_YET else expected[-1])
    np.testing.assert_equal(watched.state, plain.state)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("law", [{}, {"moves": 4}, {"beta": -0.7, "bias": 0.3}], ids=str)
def test_first_passage_follows_the_absorbing_chain(law, path):
    game, start, steps = Game(9, 6, **law), (1,) * 6 + (0,) * 3, 120 // law.get("moves", 1)
    replicas = Replicas(game, path, start, 30_000, Levels([7, 8]))
    replicas.play(steps)
    for level, arrivals in zip([7, 8], replicas.state["passage"].T.tolist(), strict=True):
        counts = Counter(None if step == NOT_YET else step for step in arrivals)
        assert p_value(counts, reference.first_passage(game, start, level, steps)) > SIGNIFICANCE
        pushed = dataclasses.replace(game, bias=game.bias + 0.1)
        assert p_value(counts, reference.first_passage(pushed, start, level, steps)) < SIGNIFICANCE


@pytest.mark.parametrize("walls", ["reflecting", "periodic"])
@pytest.mark.parametrize(("sites", "particles"), [(8, 3), (8, 6), (67, 2)])
@pytest.mark.parametrize(
    ("start", "beta"), [("random", 0), ("equilibrium", 1), ("equilibrium", -1)]
)
def test_drawn_starts_follow_the_boltzmann_distribution(walls, sites, particles, start, beta):
    game = Game(sites, particles, walls=walls, beta=beta or 3)
    positions = icg.simulate(game, 0, replicas=100_000, start=start, seed=1).start
    counts = Counter(map(tuple, positions.tolist()))
    right, wrong = (dataclasses.replace(game, beta=each) for each in (beta, beta - 1))
    assert p_value(counts, reference.boltzmann(right)) > SIGNIFICANCE
    assert p_value(counts, reference.boltzmann(wrong)) < SIGNIFICANCE


@given(st.integers(2, 5), st.integers(1, 6), st.sampled_from([0.7, -2, 30, -30]))
def test_the_recurrence_of_the_equilibrium_equals_enumeration(particles, holes, beta):
    game = Game(particles + holes, particles, beta=beta)
    widths, _ = reference.equilibrium(game)
    expected = [widths[width] for width in sorted(widths)]
    assert icg.equilibrium(game).probability == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
@given(arrays(bool, st.tuples(st.integers(1, 5), st.integers(1, 100))))
def test_widths_equal_their_reference(dtype, occupied):
    occupied[:, occupied.shape[1] // 2] |= ~occupied.any(axis=1)
    out = np.empty(len(occupied), np.int64)
    lattice_widths(read_only(occupied.astype(dtype)), out)
    assert out.tolist() == reference.lattice_widths(occupied.tolist())


def test_a_row_without_a_width_does_not_spoil_its_neighbours():
    out = np.empty(4, np.int64)
    lattice_widths(read_only(np.array([[1, 0, 1], [0, 0, 0], [2, 1, 0], [0, 1, 0]], np.uint8)), out)
    assert out.tolist() == [2, EMPTY, NOT_BINARY, 0]
