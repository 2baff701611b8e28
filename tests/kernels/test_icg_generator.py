from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmemo._jit import kernel
from fastmemo.kernels import simd
from fastmemo.kernels.icg import GENERATOR_WORDS, generator, seed_generators
from fastmemo.reference import icg as reference
from tests.icg.checks import SIGNIFICANCE, p_value


def seeded(key=(1, 2, 3), replica=0):
    words = np.empty((1, GENERATOR_WORDS), np.uint64)
    seed_generators(np.array(key, np.uint64), np.array([replica]), words)
    return words[0]


def lanes_of(words):
    return [[*words[lane:12:4].tolist(), int(words[12])] for lane in range(4)]


@kernel
def fill_bits(words, out):
    state = generator.load_generator(words)
    for at in range(0, out.size, 4):
        bits, state = generator.draw(state)
        simd.store(out, at, bits)


@kernel
def fill_coins(words, chance, out):
    state = generator.load_generator(words)
    for at in range(0, out.size, 4):
        bits, state = generator.flip_coins(state, chance)
        simd.store(out, at, bits)


@kernel
def fill_picks(words, bound, unfair, out):
    state = generator.load_generator(words)
    for at in range(0, out.size, 8):
        picks, state = generator.draw_below(state, bound, unfair)
        simd.store(out, at, picks)


@kernel
def fill_failures(words, chance, out):
    state, scale = generator.load_generator(words), generator.failure_scale(chance)
    for at in range(0, out.size, 4):
        logarithms, state = generator.draw_logarithms(state)
        simd.store(out, at, logarithms * scale)


def test_splitmix64_gives_its_published_outputs():
    assert [reference.splitmix64(0, k) for k in (1, 2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@given(st.tuples(*[st.integers(0, 2**64 - 1)] * 3), st.integers(0, 10**18))
def test_seeding_equals_its_reference(key, replica):
    assert lanes_of(seeded(key, replica)) == reference.seed_generators(key, replica)


def test_each_lane_gives_the_outputs_of_numpys_sfc64():
    words, bits = seeded(), np.empty((1000, 4), np.uint64)
    fill_bits(words, bits)
    for lane, state in enumerate(lanes_of(words)):
        known = np.random.SFC64()
        known.state = known.state | {"state": {"state": np.array(state, np.uint64)}}
        np.testing.assert_array_equal(bits[:, lane], known.random_raw(1000))


def test_streams_start_apart_at_one_count():
    """That is the condition under which SFC64 streams cannot overlap."""
    words = np.empty((100_000, GENERATOR_WORDS), np.uint64)
    seed_generators(np.zeros(3, np.uint64), np.arange(len(words)), words)
    assert len(np.unique(words[:, :4])) == 4 * len(words)
    assert len(set(words[:, -1])) == 1


@pytest.mark.parametrize("chance", [2 / 3, 1 / 3, 0.999, 1e-3])
def test_coins_are_independent_with_the_right_chance(chance):
    words = np.empty(2**16, np.uint64)
    fill_coins(seeded(), np.uint64(chance * 2**64), words)
    coins = np.unpackbits(words.view(np.uint8))
    pairs = dict(enumerate(np.bincount(2 * coins[::2] + coins[1::2])))

    def law(p):
        return dict(enumerate(np.outer([1 - p, p], [1 - p, p]).ravel()))

    assert p_value(pairs, law(chance)) > SIGNIFICANCE
    assert p_value(pairs, law(chance * 0.8)) < SIGNIFICANCE


def test_rejection_removes_the_bias_of_a_pick():
    """Without it, this bound would make multiples of three twice as likely as other picks."""
    bound, picks = np.uint32(3 * 2**30), np.empty(2**15, np.uint32)
    uniform = dict.fromkeys(range(3), 1 / 3)
    fill_picks(seeded(), bound, np.uint32(2**30), picks)
    assert p_value(Counter((picks % 3).tolist()), uniform) > SIGNIFICANCE
    fill_picks(seeded(), bound, np.uint32(0), picks)
    assert p_value(Counter((picks % 3).tolist()), uniform) < SIGNIFICANCE


@pytest.mark.parametrize("chance", [0.6, 0.01, 3e-9])
def test_waits_invert_the_geometric_distribution(chance):
    bits, failures = np.empty(10**5, np.uint64), np.empty(10**5)
    fill_bits(seeded(), bits)
    fill_failures(seeded(), chance, failures)
    uniform = ((bits >> 12) + 0.5) / 2**52
    np.testing.assert_allclose(failures, np.log(uniform) / np.log1p(-chance), rtol=2e-15)
