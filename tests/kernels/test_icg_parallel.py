import dataclasses
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from fastmemo._arrays import read_only
from fastmemo.icg import Game
from fastmemo.icg._parallel import Parallel
from fastmemo.kernels.icg import NOT_YET, Probes, Records, Request
from fastmemo.kernels.icg.bitplanes import CHUNK_SITES, WORD_SITES
from fastmemo.reference import icg as reference
from tests.icg.checks import SIGNIFICANCE, p_value

LAWS = [
    {"beta": 0},
    {"beta": 0, "dynamics": "glauber"},
    {"beta": 1.2},
    {"beta": -0.7, "moves": 2},
    {"beta": 1.2, "dynamics": "glauber"},
    {"beta": -0.7, "dynamics": "glauber"},
]
WALLS = ["reflecting", "sticky"]


def game_of(start, **rules):
    return Game(len(start), int(np.sum(start)), update="parallel", **rules)


def first_state(game, start, replicas, first_replica=0):
    engine = Parallel(game)
    state = {
        name: np.zeros((replicas, *shape), dtype) for name, (shape, dtype) in engine.layout.items()
    }
    state["positions"] = np.tile(np.flatnonzero(start).astype(np.int32), (replicas, 1))
    key = np.random.SeedSequence(5).generate_state(3, np.uint64)
    engine.seed(state, key, np.arange(replicas) + first_replica, np.zeros(replicas, np.int64))
    return state


def play(game, state, now, stop, times=(), probes=None, **wanted):
    records = Records(np.zeros((len(times), 2), np.int64), **wanted)
    Parallel(game).advance(
        state, Request(now, stop, read_only(np.array(times, np.int64)), records, probes)
    )
    return records


def lattices_after(game, start, steps, replicas):
    state = first_state(game, start, replicas)
    play(game, state, 0, steps)
    lattices = np.zeros((replicas, game.sites), np.int8)
    np.put_along_axis(lattices, state["positions"], 1, axis=1)
    return lattices


def count(lattices):
    return Counter(map(tuple, lattices.tolist()))


@pytest.mark.parametrize("walls", WALLS)
@pytest.mark.parametrize("law", LAWS, ids=str)
def test_whole_lattices_follow_the_matrix_of_a_sweep(law, walls):
    start = (1, 1, 0, 1, 1, 1, 0, 0, 1, 0)
    game = game_of(start, walls=walls, **law)
    counts = count(lattices_after(game, start, 3, 40_000))
    assert p_value(counts, reference.advance_in_sweeps(game, start, 3)) > SIGNIFICANCE

    for wrong in (
        {"dynamics": "glauber" if game.dynamics == "metropolis" else "metropolis"},
        {"walls": "sticky" if walls == "reflecting" else "reflecting"},
        {"beta": game.beta + 0.3},
    ):
        wrong_game = dataclasses.replace(game, **wrong)
        assert p_value(counts, reference.advance_in_sweeps(wrong_game, start, 3)) < SIGNIFICANCE


def test_another_order_of_the_bonds_is_rejected(monkeypatch):
    start = (1, 0, 0, 1, 1, 0, 0, 1, 1, 0)
    game = game_of(start, beta=2)
    counts = count(lattices_after(game, start, 1, 40_000))
    assert p_value(counts, reference.advance_in_sweeps(game, start, 1)) > SIGNIFICANCE
    monkeypatch.setattr(reference, "bonds_of_a_sweep", lambda _: [2, 6, 0, 4, 8, 1, 5, 3, 7])
    assert p_value(counts, reference.advance_in_sweeps(game, start, 1)) < SIGNIFICANCE


@pytest.mark.parametrize("walls", WALLS)
@pytest.mark.parametrize("start", [(1,), (1, 0), (0, 1), (1, 1), (0, 1, 0), (1, 0, 1)], ids=str)
def test_the_shortest_lattices_follow_the_matrix(start, walls):
    game = game_of(start, walls=walls, beta=0.5)
    law = reference.advance_in_sweeps(game, start, 2)
    assert p_value(count(lattices_after(game, start, 2, 2000)), law) > SIGNIFICANCE


@pytest.mark.parametrize("law", [LAWS[2], LAWS[5] | {"walls": "sticky"}], ids=str)
@pytest.mark.parametrize("beyond", [-1, 0, 1, 2, 7], ids="{} sites beyond".format)
@pytest.mark.parametrize(
    ("seam", "before"), [(WORD_SITES, 0), (CHUNK_SITES, 1), (3 * CHUNK_SITES, 0)]
)
def test_the_law_holds_across_a_seam_and_at_a_wall_beside_it(seam, before, beyond, law):
    """In two sweeps, nothing comes near the left end of the short lattice that the twin plays."""
    tail = ((before,) * 7 + (1 - before, 0, 1, 1, 0) + (1, 1, 0, 1, 0, 0, 1))[: 12 + beyond]
    start = (before,) * (seam - 12) + tail
    lattices = lattices_after(game_of(start, **law), start, 2, 10_000)
    counts, short = count(lattices[:, seam - 12 :]), game_of(tail, **law)
    assert p_value(counts, reference.advance_in_sweeps(short, tail, 2)) > SIGNIFICANCE
    warmer = dataclasses.replace(short, beta=short.beta / 2)
    assert p_value(counts, reference.advance_in_sweeps(warmer, tail, 2)) < SIGNIFICANCE


@pytest.mark.parametrize("dynamics", ["metropolis", "glauber"])
@pytest.mark.parametrize("sites", [255, 701, 4 * CHUNK_SITES + 301])
def test_the_mean_density_follows_its_recursion_at_every_site(sites, dynamics):
    start = (np.arange(sites) + 4) // 4 % 2  # Every seam begins with a particle on one side.
    game, replicas = game_of(start, dynamics=dynamics), 4000
    occupancy = lattices_after(game, start, 3, replicas).sum(axis=0)

    def worst_p_value(steps):
        density = reference.density_after_sweeps(game, start, steps)
        below = stats.binom.cdf(occupancy, replicas, density)
        above = stats.binom.sf(occupancy - 1, replicas, density)
        return 2 * sites * np.minimum(below, above).min()

    assert worst_p_value(3) > SIGNIFICANCE > worst_p_value(4)


@pytest.mark.parametrize("sites", [50, 700, 3 * CHUNK_SITES])
def test_no_two_words_or_replicas_share_their_coins(sites):
    start = np.arange(sites) % 2
    lattices = lattices_after(game_of(start, beta=-0.5), start, 1, 64)
    pieces = [row[at : at + 48] for row in lattices.tolist() for at in range(0, sites - 48, 256)]
    assert len(count(np.array(pieces))) == len(pieces)


@st.composite
def games_and_starts(draw):
    """A few long runs of full and of empty sites, which end near seams more often than not."""
    near_seam = st.builds(
        lambda seams, unit, extra: seams * unit + extra,
        st.integers(1, 5),
        st.sampled_from([WORD_SITES, CHUNK_SITES]),
        st.integers(-9, 9),
    )
    ends = sorted(draw(st.sets(near_seam | st.integers(1, 60), min_size=1, max_size=6)))
    fills = (np.arange(len(ends)) + (draw(st.booleans()) or len(ends) == 1)) % 2
    start = np.repeat(fills, np.diff([0, *ends]))
    return game_of(start, walls=draw(st.sampled_from(WALLS)), **draw(st.sampled_from(LAWS))), start


def every_step(game, start, steps, replicas):
    """Return each replica's lattice at each step, from one call a step and one replica a call."""
    lattices, states = np.zeros((replicas, steps + 1, game.sites), np.int8), []
    for replica in range(replicas):
        states.append(state := first_state(game, start, 1, replica))
        for step in range(steps + 1):
            play(game, state, max(step - 1, 0), step)
            lattices[replica, step, state["positions"][0]] = 1
    return lattices, {name: np.concatenate([each[name] for each in states]) for name in states[0]}


def widths_of(lattices):
    return lattices.shape[-1] - 1 - lattices[..., ::-1].argmax(-1) - lattices.argmax(-1)


@settings(max_examples=40)
@given(games_and_starts(), st.lists(st.integers(0, 40), max_size=6).map(sorted), st.booleans())
def test_stops_records_and_other_replicas_change_nothing(game_and_start, times, with_area):
    (game, start), steps, replicas = game_and_start, 40, 9
    lattices, last = every_step(game, start, steps, replicas)
    state, shape = first_state(game, start, replicas), (replicas, len(times))
    probes = Probes(game.sites, lattice=np.zeros((*shape, game.sites), np.int8))
    records = play(
        *(game, state, 0, steps, times, probes),
        width=np.zeros(shape, np.int64),
        energy=np.zeros(shape, np.int64),
        area=np.zeros(replicas * with_area, np.int64),
    )
    np.testing.assert_equal(state, last)
    np.testing.assert_array_equal(probes.lattice, lattices[:, times])
    np.testing.assert_array_equal(records.width, widths_of(lattices)[:, times])
    energies = [reference.energy(game, lattice) for lattice in lattices[-1, times].tolist()]
    assert records.energy[-1].tolist() == energies
    if with_area:
        np.testing.assert_array_equal(records.area, widths_of(lattices)[:, 1:].sum(axis=1))


@settings(max_examples=40)
@given(games_and_starts(), st.sets(st.integers(-1, 12), min_size=1, max_size=4).map(sorted))
def test_first_passage_is_exact_to_the_step(game_and_start, gains):
    (game, start), steps, replicas = game_and_start, 40, 9
    lattices, _ = every_step(game, start, steps, replicas)
    levels = widths_of(start) + np.array(gains)
    beyond = widths_of(lattices)[:, :, None] >= levels
    expected = np.where(beyond.any(axis=1), beyond.argmax(axis=1), NOT_YET)

    state = first_state(game, start, replicas)
    passage = np.full((replicas, len(levels)), NOT_YET)
    play(game, state, 0, steps, levels=levels, passage=passage)
    np.testing.assert_array_equal(passage, expected)
    for replica, stopped in enumerate(np.where(expected[:, -1] == NOT_YET, steps, expected[:, -1])):
        assert (
            state["positions"][replica].tolist() == lattices[replica, stopped].nonzero()[0].tolist()
        )


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_window_follows_a_front_through_many_chunks(mirrored):
    """Each new call finds its window afresh, so a window that lagged would change the result."""
    start = (np.arange(9 * CHUNK_SITES) < 4.5 * CHUNK_SITES) ^ mirrored
    game = game_of(start, moves=1000)
    whole, pieces = first_state(game, start, 1), first_state(game, start, 1)
    play(game, whole, 0, 3000)
    for now in range(0, 3000, 30):
        play(game, pieces, now, now + 30)
    np.testing.assert_equal(whole, pieces)
    assert np.ptp(np.setxor1d(whole["positions"][0], np.flatnonzero(start))) > 5 * CHUNK_SITES
