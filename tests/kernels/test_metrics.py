"""Each kernel of `fastmemo.metrics` against its twin."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastmemo import metrics
from fastmemo._arrays import read_only
from fastmemo._threads import team
from fastmemo.kernels.metrics import bins, checks, curves, merge, pairs, split, tables, task_count
from fastmemo.metrics._classes import negatives_first
from fastmemo.metrics._delong import placements
from fastmemo.metrics._gain import Goal
from fastmemo.metrics._given import count_at
from fastmemo.metrics._levels import find_levels
from fastmemo.metrics._optimum import threshold_between
from fastmemo.metrics._resampling import resample
from fastmemo.metrics._samples import Samples, binary_samples
from fastmemo.reference import metrics as reference
from tests.metrics.strategies import generators, samples


def rows(*columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def sorted_classes(positive, scores):
    return np.sort(scores[~positive]), np.sort(scores[positive])


@given(generators, st.sampled_from([1, 70, 17_000]), st.sampled_from([None, None, -1, 2, 2**32]))
@pytest.mark.parametrize("has_weights", [False, True])
@settings(max_examples=20)
def test_tabulate_binary(has_weights, rng, size, stray):
    pair = rng.integers(2, size=(2, size))
    if stray is not None:
        pair[rng.integers(2), rng.integers(size)] = stray
    weights = read_only(rng.integers(9, size=size) / 4) if has_weights else None
    parts = np.zeros((task_count(size), 4), float if has_weights else int)
    assert tables.tabulate_binary(team(1), *map(read_only, pair), weights, parts) == (not stray)
    listed = weights.tolist() if has_weights else None
    table = parts[0].reshape(2, 2)
    assert stray or table.tolist() == reference.tabulate(*pair.tolist(), listed, (2, 2))


@given(generators, st.sampled_from([1, 70, 40_000]), st.floats())
def test_weight_range(rng, size, odd):
    weights = rng.random(size)
    weights[rng.integers(size)] = odd
    low, high = checks.weight_range(
        team(1), read_only(weights), np.empty((task_count(size), 2), int)
    )
    assert ((low, high) if low >= 0 and high >= 0 else None) == reference.weight_range(
        weights.tolist()
    )


@given(generators, st.integers(1, 50), st.booleans())
def test_tabulate(rng, size, has_weights):
    first, second = (read_only(rng.integers(n, size=size, dtype=np.uint8)) for n in (4, 3))
    weights = read_only(rng.integers(9, size=size) / 4) if has_weights else None
    table = np.zeros((4, 3), float if has_weights else int)
    tables.tabulate(first, second, weights, table)
    listed = weights.tolist() if has_weights else None
    assert table.tolist() == reference.tabulate(first.tolist(), second.tolist(), listed, (4, 3))


@given(samples(least=0), st.sampled_from([1, 700]))
def test_split_by_class(sample, copies):
    positive, scores = (np.tile(each, copies) for each in sample[:2])
    negatives, positives = reference.split_by_class(positive.tolist(), scores.tolist())
    out, boundary = negatives_first(Samples(scores.dtype, read_only(positive), read_only(scores)))
    assert (out.tolist(), boundary) == (negatives + positives, len(negatives))


@given(samples(("f8",)), st.sampled_from([None, -1, 2, np.nan]))
def test_split_if_sound(sample, stray):
    labels, scores, out = sample[0].astype(int), sample[1], np.empty_like(sample[1])
    negatives, positives = reference.split_by_class(labels.tolist(), scores.tolist())
    if stray:
        (scores if np.isnan(stray) else labels)[-1] = stray
    assert split.split_if_sound(labels, scores, out) == (-1 if stray else len(negatives))
    assert stray or out.tolist() == negatives + positives


@given(samples(least=0, most=200))
def test_merge_levels(sample):
    classes = sorted_classes(*sample[:2])
    scores, (fp, tp) = np.empty_like(sample[1]), np.empty((2, len(sample[1])), int)
    count = merge.merge_levels(*classes, 3, 5, scores, fp, tp)
    expected = reference.merge_levels(*(found.tolist() for found in classes))
    assert rows(scores, fp - 3, tp - 5)[:count] == expected


@given(samples(least=0, most=200))
def test_count_net_pairs(sample):
    classes = sorted_classes(*sample[:2])
    low, high = (each.tolist() for each in classes)
    expected = reference.count_ordered_pairs(low, high) - reference.count_ordered_pairs(high, low)
    assert pairs.count_net_pairs(team(1), *classes) == expected


@given(generators, st.sampled_from([1, 9, 40_000]), st.integers(0, 2))
def test_checks_find_one_odd_entry_anywhere(rng, size, odd):
    codes, scores = np.full(size, 5), np.zeros(size)
    codes[rng.integers(size, size=odd)] = [-1, 7][:odd]
    scores[rng.integers(size, size=odd)] = np.nan
    mask, copy = np.empty(size, bool), np.empty(size)
    low, high, has_more = checks.mark_higher(team(1), read_only(codes), mask)
    classes = reference.classes_of(codes.tolist())
    assert has_more == (len(classes) > 2)
    assert has_more or (low, high, mask.tolist()) == (
        classes[0],
        classes[-1],
        (codes == high).tolist(),
    )
    assert checks.has_nan(team(1), read_only(scores), copy) == bool(odd)
    np.testing.assert_array_equal(copy, scores)


@given(samples(), st.sampled_from([1, 60]))
def test_average_precision(sample, copies):
    """Copies of every sample leave it as it is, and fill several of the kernel's blocks."""
    classes = sorted_classes(*sample[:2])
    expected = reference.average_precision(*(each.tolist() for each in classes))
    total = pairs.sum_precisions(*(each.repeat(copies) for each in classes))
    assert total / (copies * len(classes[1])) == pytest.approx(expected, rel=1e-12)


@given(samples())
def test_placements(sample):
    positive, scores, _ = sample
    classes = reference.split_by_class(positive.tolist(), scores.tolist())
    of_negatives, of_positives = reference.placements(*classes)
    found = placements(binary_samples(positive, scores, None, None))
    assert found.tolist() == of_negatives + of_positives


@given(samples())
def test_weighted_levels(sample):
    positive, scores, weights = sample
    levels = find_levels(binary_samples(positive, scores, None, weights))
    assert rows(*levels)[1:] == reference.sweep(*(each.tolist() for each in sample))


@given(samples(most=700), st.booleans(), st.sampled_from([1, 3, 70]), generators)
@settings(max_examples=40)
def test_given_thresholds(sample, has_weights, count, rng):
    positive, scores, weights = sample
    bounds = rng.choice(scores, count)
    checked = binary_samples(positive, scores, None, weights if has_weights else None)
    tp, fp, tn, fn = count_at(checked, bounds)
    lists = positive.tolist(), scores.tolist(), weights.tolist() if has_weights else None
    assert rows(tn, fp, fn, tp) == [reference.recount(*lists, bound) for bound in bounds.tolist()]


@given(samples(("f8", "f4")), generators, st.sampled_from([0, 0.3, 0.5, 1]))
def test_segments(sample, rng, alpha):
    positive, scores, _ = sample
    segments = rng.integers(3, size=len(scores))
    table = metrics.by_segment(positive, scores, segments, alpha=alpha)
    for segment, area, pcc, threshold in rows(
        table.segments, table.roc_auc, table.pcc, table.threshold
    ):
        lists = positive[segments == segment].tolist(), scores[segments == segment].tolist()
        negatives, positives = reference.split_by_class(*lists)
        if not (negatives and positives):
            assert np.isnan([area, pcc, threshold]).all()
            continue
        assert area == pytest.approx(np.mean(reference.placements(negatives, positives)[0]))
        best, upper, _ = reference.best_cut(*lists, None, Fraction(str(alpha)))
        assert pcc == pytest.approx(best)
        cut = np.nan if upper is None else upper
        assert reference.recount(*lists, None, threshold) == reference.recount(*lists, None, cut)


@given(generators, st.integers(1, 60))
def test_area_under_curve(rng, size):
    fp, tp = np.column_stack([[0, 0], rng.integers(3, size=(2, size)), [1, 1]]).cumsum(axis=1)
    expected = reference.area_under_curve(fp.tolist(), tp.tolist())
    assert curves.area_under_curve(fp, tp, 0.5) == float(expected)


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


@pytest.mark.parametrize("grouped", [False, True])
@given(samples(least=2, most=30), generators, st.sampled_from([0, 0.3, 0.5, 0.9, 1]))
def test_tune_resamples(grouped, sample, rng, alpha):
    positive, _, weights = sample
    scores = np.round(4 * rng.normal(positive)) * rng.choice([1, 0.5])
    seeds = rng.integers(2**64, size=4, dtype=np.uint64)
    levels = find_levels(binary_samples(positive, scores, None, None))
    order = np.lexsort([-scores, positive])
    weights = weights[order] if grouped else np.ones(len(order))
    ranked, count = rows(positive[order], scores[order], weights), min(len(order), 5)
    if grouped:
        members = np.arange(len(order), dtype=np.uint32) % count, weights
        strata = [[ranked[group::count] for group in range(count)]]
    else:
        members, strata = None, [[[row] for row in ranked if row[0] == k] for k in (0, 1)]
    neighbours, rates = resample(levels, Goal(alpha), seeds, members)
    thresholds = [threshold_between(levels.scores, *pair, scores.dtype) for pair in neighbours]
    expected = reference.tune_resamples(strata, Fraction(str(alpha)), seeds.tolist())
    np.testing.assert_allclose(np.column_stack([thresholds, rates]), expected, atol=1e-15)
