import dataclasses
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastmemo._arrays import read_only
from fastmemo._jit import kernel
from fastmemo.icg import Game
from fastmemo.icg._batch import rules_of
from fastmemo.icg._records import OBSERVABLES, new_records, record_layout
from fastmemo.icg._run import new_run
from fastmemo.icg._schedule import as_schedule
from fastmemo.kernels.icg import EMPTY, NOT_BINARY, advance, lattice_widths, moves
from fastmemo.kernels.icg.blocks import new_block
from fastmemo.reference import icg as reference
from tests.icg.checks import SIGNIFICANCE, p_value

# Sparse blocks this short let a lattice small enough to enumerate take that path, and leave it.
PATHS = {"dense": {"sparse_share": 0.0}, "sparse": {"sparse_moves": 2, "sparse_share": 0.85}}
LAWS = [
    {"beta": 0},
    {"beta": 0, "dynamics": "glauber"},
    {"beta": 1.2},
    {"beta": -0.7},
    {"beta": 1.2, "dynamics": "glauber"},
    {"beta": -0.7, "dynamics": "glauber", "moves": 2},
]

lattices = st.lists(st.integers(0, 1), min_size=1, max_size=12).filter(any).map(tuple)
walls = st.sampled_from(["reflecting", "sticky"])


def first_state(game, start, replicas):
    schedule = as_schedule(0, None, None)
    return new_run(game, 0, schedule, (), seed=5, replicas=replicas, start=start)._state


def play(game, path, state, now, stop, times=(), observe=()):
    records = new_records(record_layout(observe, len(state.positions), len(times), game.sites))
    rules = rules_of(game)._replace(**PATHS[path])
    advance(rules, state, now, stop, read_only(np.array(times, np.int64)), records)
    return records


def count_lattices(game, state):
    counts = Counter(map(tuple, state.positions.tolist()))
    return {tuple(int(site in row) for site in range(game.sites)): n for row, n in counts.items()}


@kernel
def apply_moves(rules, row, block, count, traces_width, traces_energy):
    block.energies[0] = moves.row_energy(row)
    moves.apply_moves(rules, row, block, 0, count, traces_width, traces_energy)


@pytest.mark.parametrize("thermal", [False, True])
@pytest.mark.parametrize("traces", [(False, False), (True, False), (True, True)])
@given(start=lattices, walls=walls, seed=st.integers(0, 999))
def test_moves_equal_the_reference_on_the_same_proposals(thermal, traces, start, walls, seed):
    game, count = Game(len(start), sum(start), walls=walls, beta=int(thermal)), 80
    rng, block = np.random.default_rng(seed), new_block()
    block.slots[:count] = rng.integers(game.particles, size=count) + 1
    block.directions[:count] = rng.choice([-1, 1], count)
    if thermal:
        block.permits[:count] = rng.integers(8, size=count)
    proposals = [
        (int(slot) - 1, int(direction), [c for c in (-1, 0, 1) if permit >> (c + 1) & 1])
        for slot, direction, permit in zip(*(array[:count] for array in block[:3]), strict=True)
    ]
    expected = list(reference.apply_moves(game, start, proposals))

    row = np.array([0, *reference.occupied(start), 0], np.int32)
    apply_moves(rules_of(game), row, block, count, *traces)
    assert row[1:-1].tolist() == reference.occupied(expected[-1])
    if traces[0]:
        assert block.widths[1 : count + 1].tolist() == reference.lattice_widths(expected)
    if traces[1]:
        assert block.energies[1 : count + 1].tolist() == list(map(reference.energy, expected))


@pytest.mark.parametrize("observe", [(), ("energy",)], ids=["untraced", "traced"])
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("walls", ["reflecting", "sticky"])
@pytest.mark.parametrize("law", LAWS, ids=str)
def test_whole_lattices_follow_the_transition_matrix(law, walls, path, observe):
    game, steps = Game(10, 7, walls=walls, **law), 40
    start = (1, 1, 1, 1, 1, 1, 0, 1, 0, 0)
    state = first_state(game, start, 20_000)
    play(game, path, state, 0, steps, observe=observe)
    counts = count_lattices(game, state)

    took_sparse_path = state.block[:, 2] - state.block[:, 1] < game.particles
    assert took_sparse_path.any() == (path == "sparse")
    assert not took_sparse_path.all()
    assert p_value(counts, reference.advance(game, start, steps)) > SIGNIFICANCE

    other = {"metropolis": "glauber", "glauber": "metropolis", "sticky": "reflecting"}
    for wrong in (
        {"dynamics": other[game.dynamics]},
        {"walls": other.get(walls, "sticky")},
        {"beta": game.beta + 0.3},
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
    state = first_state(game, start, 40_000)
    play(game, path, state, 0, steps)
    counts = count_lattices(game, state)
    assert p_value(counts, reference.advance(game, start, steps)) > SIGNIFICANCE
    assert p_value(counts, reference.advance(game, start, steps * 8 // 10)) < SIGNIFICANCE


@given(
    start=lattices,
    walls=walls,
    law=st.sampled_from(LAWS),
    path=st.sampled_from(list(PATHS)),
    stops=st.lists(st.integers(0, 1500) | st.sampled_from([512, 1023, 1024]), max_size=40).map(
        sorted
    ),
)
def test_stopping_and_recording_anywhere_changes_nothing(start, walls, law, path, stops):
    game, steps = Game(len(start), sum(start), walls=walls, **law), 1500
    whole, sampled, pieces = (first_state(game, start, 1) for _ in range(3))
    every_step = play(game, path, whole, 0, steps, range(steps + 1), OBSERVABLES)
    widths = every_step.width[0]
    for time in stops:
        lattice = every_step.lattice[0, time].tolist()
        assert widths[time] == reference.width(lattice)
        assert every_step.energy[0, time] == reference.energy(lattice)

    samples = play(game, path, sampled, 0, steps, stops, ("width",))
    np.testing.assert_array_equal(samples.width[0], widths[stops])

    area = 0
    for now, stop in zip([0, *stops], [*stops, steps], strict=True):
        area += play(game, path, pieces, now, stop, observe=("area",)).area[0]
        assert pieces.positions[0].tolist() == reference.occupied(every_step.lattice[0, stop])
    assert area == widths[1:].sum()
    np.testing.assert_equal(pieces, whole)
    np.testing.assert_equal(sampled, whole)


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
