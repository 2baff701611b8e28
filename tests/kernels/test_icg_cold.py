import dataclasses
import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastmemo._jit import kernel
from fastmemo.icg import Game
from fastmemo.icg._engine import engine_of
from fastmemo.icg._observables import AREA, Levels
from fastmemo.kernels.icg import COLD_CURSOR, NOT_YET, cold, engine, lists
from fastmemo.reference import icg as reference
from tests.icg.checks import SIGNIFICANCE, p_value
from tests.kernels.test_icg_engine import COLD_LAWS, COLD_PATHS, WALLS, Replicas, games


@kernel
def list_moves(rules, row, room):
    lists.list_moves(rules, row, room, 0, len(row) - 2)


@kernel
def make_move(rules, row, room, move):
    return lists.make_move(rules, row, room, move)


@kernel
def wait_scale(chance):
    return cold._wait_scale(chance)


def listed(room):
    """Return the kind of each listed move."""
    places = [
        kind << int(room.bits) | rank for kind in range(7) for rank in range(room.counts[kind])
    ]
    assert room.places[room.members[places]].tolist() == places
    return {int(room.members[place]): place >> int(room.bits) for place in places}


def assert_lists_stay_right(game, lattice, moves, choose):
    rules, room = engine_of(game).rules, lists.new_lists(game.particles)
    row = np.array([0, *reference.occupied(lattice), 0], np.int32)
    list_moves(rules, row, room)
    for _ in range(moves):
        kinds, counts = listed(room), room.counts.tolist()
        assert all((kind - 1) // 3 == move % 2 for move, kind in kinds.items())
        found = {
            (row[m // 2] % game.sites, m % 2 * 2 - 1): (k - 1) % 3 - 1 for m, k in kinds.items()
        }
        assert found == reference.possible_moves(game, reference.wrapped(game, row[1:-1]))
        if kinds and not make_move(rules, row, room, np.uint64(choose(list(kinds)))):
            assert room.counts.tolist() == counts


@given(games([{}]), st.integers(0, 999))
def test_the_lists_hold_the_possible_moves_after_every_move(game_and_start, seed):
    assert_lists_stay_right(*game_and_start, 30, np.random.default_rng(seed).choice)


@pytest.mark.parametrize("move", [6, 7], ids=["third to the left", "third to the right"])
def test_the_lists_stay_right_among_any_neighbours(move):
    game = Game(20, 5)
    for distances in itertools.product(range(1, 5), repeat=4):
        lattice = reference.wrapped(game, np.cumsum([2, *distances]))
        assert_lists_stay_right(game, lattice, 2, lambda moves: move if move in moves else moves[0])


@pytest.mark.parametrize("chance", [1e-50, 1e-17, 1e-9, 1e-3, 1 / 32, 0.032, 2 / 3])
def test_the_scale_of_the_waits_is_exact_to_rounding(chance):
    assert wait_scale(chance) == pytest.approx(1 / math.log1p(-chance), rel=1e-15)


def exact_laws(game, start, steps):
    """Return the law of the lattice after each of ``steps``, as `reference.advance` would."""
    lattices, index, entries = [start], {start: 0}, []
    for lattice in lattices:
        for after, chance in reference.transitions(game, lattice).items():
            if after not in index:
                index[after] = len(lattices)
                lattices.append(after)
            entries.append((chance, index[after], index[lattice]))
    chances, *where = zip(*entries, strict=True)
    matrix, law = sparse.csr_array((chances, where)), np.eye(1, len(lattices))[0]
    for moves in np.diff([0, *steps]) * game.moves:
        for _ in range(moves):
            law = matrix @ law
        yield dict(zip(lattices, law, strict=True))


def play_and_count_switches(replicas, stops):
    """Return how often a replica was seen to turn cold, and to turn back."""
    is_cold = []
    for stop in stops:
        replicas.play(stop)
        is_cold.append(replicas.state["cold"].view(COLD_CURSOR)["is_cold"])
    changes = np.diff(is_cold, axis=0)
    return (changes == 1).sum(), (changes == -1).sum()


@pytest.mark.parametrize("path", COLD_PATHS)
@pytest.mark.parametrize("walls", WALLS)
@pytest.mark.parametrize("law", COLD_LAWS, ids=str)
def test_whole_lattices_follow_the_transition_matrix(law, walls, path):
    # A jam makes for sparse blocks, which are short, and a replica switches only as one ends.
    game, start = Game(12, 9, walls=walls, **law), (1,) * 7 + (0, 1, 0, 1, 0)
    if path == "cold":
        game, start = Game(11, 5, walls=walls, **law), (0, 1, 0, 0, 1, 1, 0, 1, 1, 0, 0)
    steps = (24 if path == "cold" else 120) // game.moves
    replicas = Replicas(game, path, start, 20_000)
    switches = play_and_count_switches(replicas, range(0, steps + 1, steps // 6))
    if path == "cold":
        assert replicas.state["cold"].view(COLD_CURSOR)["is_cold"].all()
    elif law != {"beta": 2.5}:  # This one accepts too many moves to turn cold.
        assert min(switches) > 100

    counts = replicas.count_lattices()
    early, right = exact_laws(game, start, [steps * 8 // 10, steps])
    (warmer,) = exact_laws(dataclasses.replace(game, beta=0.8 * game.beta), start, [steps])
    assert p_value(counts, right) > SIGNIFICANCE
    assert p_value(counts, early) < SIGNIFICANCE
    assert p_value(counts, warmer) < SIGNIFICANCE


def test_the_switch_keeps_the_law_at_its_default_settings():
    game, start, steps = Game(24, 3, beta=-4.5), (1,) * 3 + (0,) * 21, 10_000
    replicas = Replicas(game, "default", start, 10_000)
    assert min(play_and_count_switches(replicas, range(2000, steps + 1, 1000))) > 1000
    early, right = exact_laws(game, start, [steps * 8 // 10, steps])
    assert p_value(replicas.count_lattices(), right) > SIGNIFICANCE
    assert p_value(replicas.count_lattices(), early) < SIGNIFICANCE


@pytest.mark.parametrize("path", COLD_PATHS)
@pytest.mark.parametrize("law", [{"moves": 4}, {"bias": 0.5}], ids=str)
def test_first_passage_follows_the_absorbing_chain(law, path):
    game, start = Game(8, 5, beta=-2.1, **law), (1,) * 5 + (0,) * 3
    steps = 200 // game.moves
    replicas = Replicas(game, path, start, 30_000, Levels([5, 7]))
    replicas.play(steps)
    for level, arrivals in zip([5, 7], replicas.state["passage"].T.tolist(), strict=True):
        counts = Counter(None if step == NOT_YET else step for step in arrivals)
        assert p_value(counts, reference.first_passage(game, start, level, steps)) > SIGNIFICANCE
        colder = dataclasses.replace(game, beta=-2.3)
        assert p_value(counts, reference.first_passage(colder, start, level, steps)) < SIGNIFICANCE


@pytest.mark.parametrize(
    ("observe", "times"), [(("width", "energy", AREA), range(0, 2000, 7)), (Levels([9, 12]), ())]
)
def test_pausing_for_signals_changes_nothing(observe, times, monkeypatch):
    def play():
        replicas = Replicas(Game(13, 9, beta=-2.5, moves=3), "switching", None, 5, observe)
        return replicas.play(2000, times), replicas.state

    unbroken = play()
    monkeypatch.setattr(engine, "_BLOCKS_BETWEEN_PAUSES", 1)
    np.testing.assert_equal(play(), unbroken)
