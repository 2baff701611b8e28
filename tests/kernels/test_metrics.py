"""Each kernel of `fastmemo.metrics` against its twin."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmemo._arrays import read_only
from fastmemo.kernels.metrics import bins, curves, merge, tables, weighted
from fastmemo.metrics._interval import _resample
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._optimum import threshold_between
from fastmemo.metrics._samples import binary_samples
from fastmemo.reference import metrics as reference
from tests.metrics.strategies import generators, samples


def rows(*columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def sorted_classes(positive, scores):
    return np.sort(scores[~positive]), np.sort(scores[positive])


@given(generators, st.integers(1, 9000), st.sampled_from([None, -1, 2, 2**32]))
def test_count_binary(rng, size, stray):
    pair = rng.integers(2, size=(2, size))
    if stray is not None:
        pair[rng.integers(2), rng.integers(size)] = stray
    assert tables.count_binary(*map(read_only, pair)) == reference.count_binary(*pair.tolist())


@given(generators, st.integers(1, 200))
def test_weigh_binary(rng, size):
    arrays = *rng.integers(2, size=(2, size)), rng.random(size)
    expected = reference.weigh_binary(*(array.tolist() for array in arrays))
    assert tables.weigh_binary(*map(read_only, arrays)) == pytest.approx(expected, rel=1e-13)


@given(generators, st.integers(1, 50), st.booleans())
def test_tabulate(rng, size, has_weights):
    first, second = (read_only(rng.integers(n, size=size, dtype=np.uint8)) for n in (4, 3))
    weights = read_only(rng.integers(9, size=size) / 4) if has_weights else None
    table = np.zeros((4, 3), float if has_weights else int)
    tables.tabulate(first, second, weights, table)
    listed = weights.tolist() if has_weights else None
    assert table.tolist() == reference.tabulate(first.tolist(), second.tolist(), listed, (4, 3))


@given(samples(least=0))
def test_split_by_class(sample):
    positive, scores, _ = sample
    negatives, positives = reference.split_by_class(positive.tolist(), scores.tolist())
    out = np.empty_like(scores)
    merge.split_by_class(read_only(positive), read_only(scores), out, 0, len(negatives))
    assert out.tolist() == negatives + positives


@given(samples(least=0, most=200))
def test_merge_levels(sample):
    classes = sorted_classes(*sample[:2])
    scores, (fp, tp) = np.empty_like(sample[1]), np.empty((2, len(sample[1])), int)
    count = merge.merge_levels(*classes, 3, 5, scores, fp, tp)
    expected = reference.merge_levels(*(found.tolist() for found in classes))
    assert rows(scores, fp - 3, tp - 5)[:count] == expected


@given(samples(least=0, most=200))
def test_count_ordered_pairs(sample):
    low, high = sorted_classes(*sample[:2])
    expected = reference.count_ordered_pairs(low.tolist(), high.tolist())
    assert merge.count_ordered_pairs(low, high) == expected


@given(samples(), st.integers(8, 32), st.booleans())
def test_pack_keys_and_gather_ranked(sample, tag_bits, trailing):
    positive, scores, weights = map(read_only, sample)
    keys = np.empty(len(scores), np.uint64)
    extremes, is_float = np.array([scores.min(), scores.max()]), scores.dtype.kind == "f"
    weighted.pack_keys(positive, scores, extremes, is_float, 0, tag_bits, trailing, keys)
    expected = reference.pack_keys(positive.tolist(), scores.tolist(), tag_bits, trailing)
    assert keys.tolist() == expected

    keys.sort()
    ranked, signed = np.empty_like(scores), np.empty_like(weights)
    weighted.gather_ranked(keys, tag_bits, scores, weights, ranked, signed)
    expected = reference.gather_ranked(keys.tolist(), tag_bits, scores.tolist(), weights.tolist())
    assert rows(ranked, signed) == expected


@given(samples(most=17))
def test_settle_order(sample):
    _, ranked, signed = sample
    expected = reference.settle_order(ranked.tolist(), signed.tolist())
    assert weighted.settle_order(ranked, signed)
    assert rows(ranked, signed) == expected


def test_settle_order_gives_up_before_it_turns_quadratic():
    assert not weighted.settle_order(np.arange(1000.0), np.ones(1000))


@given(samples(least=0))
def test_accumulate_levels(sample):
    positive, scores, weights = sample
    ranked, signed = np.sort(scores)[::-1].copy(), np.where(positive, weights, -weights)
    expected = reference.accumulate_levels(ranked.tolist(), signed.tolist())
    fp = np.empty_like(signed)
    count = weighted.accumulate_levels(ranked, signed, fp)
    assert rows(ranked, fp, signed)[:count] == expected


@given(generators, st.integers(1, 60))
def test_areas_beside_curve(rng, size):
    fp, tp = rng.integers(3, size=(2, size)).cumsum(axis=1)
    ceiling = int(tp[-1]) + 2
    expected = reference.areas_beside_curve(fp.tolist(), tp.tolist(), ceiling)
    assert curves.areas_beside_curve(fp, tp, ceiling, 0.5) == expected


@given(generators, st.integers(1, 60))
def test_drop_even_steps(rng, size):
    levels = -np.arange(float(size)), *rng.integers(2, size=(2, size)).cumsum(axis=1, dtype=float)
    expected = reference.drop_even_steps(rows(*levels))
    count = curves.drop_even_steps(*levels)
    assert rows(*levels)[:count] == expected


@given(samples(), st.floats(-1e300, 1e300), st.floats(min_value=0, exclude_min=True))
def test_assign_bins(sample, centre, reach):
    scores = read_only(np.sort(sample[1]))
    found = np.empty(len(scores), np.uint16)
    bins.assign_bins(scores, centre, reach, found)
    assert found.tolist() == reference.assign_bins(scores.tolist(), centre, reach, bins.BIN_COUNT)
    assert found.tolist() == sorted(found, reverse=True)


@given(generators, st.integers(1, 150), st.integers(0, 9), st.integers(0, 9))
def test_find_in_bins(rng, size, first, last):
    found, indices = read_only(rng.integers(10, size=size, dtype=np.uint16)), np.empty(size, int)
    count = bins.find_in_bins(found, first, last, indices)
    assert indices[:count].tolist() == reference.find_in_bins(found.tolist(), first, last)


@given(samples(least=2, most=30), generators, st.sampled_from([0, 0.3, 0.5, 0.9, 1]))
def test_tune_resamples(sample, rng, alpha):
    positive = sample[0]
    scores = np.round(4 * rng.normal(positive)) * rng.choice([1, 0.5])
    seeds = rng.integers(2**64, size=4, dtype=np.uint64)
    levels = find_levels(binary_samples(positive, scores, None, None))
    neighbours, rates = _resample(levels, alpha, seeds)
    thresholds = [threshold_between(levels.scores, *pair, scores.dtype) for pair in neighbours]
    classes = reference.split_by_class(positive.tolist(), scores.tolist())
    expected = reference.tune_resamples(*classes, Fraction(str(alpha)), seeds.tolist())
    assert rows(np.array(thresholds), *rates.T) == expected
