"""Comparisons that several test files share."""

import dataclasses

import numpy as np
from scipy import stats

SIGNIFICANCE = 1e-5


def p_value(counts, probabilities):
    """Return a chi-squared p-value for outcome -> count against outcome -> probability."""
    if any(probabilities.get(outcome, 0) == 0 for outcome in counts):
        return 0.0
    observed = np.array([counts.get(outcome, 0) for outcome in probabilities])
    expected = np.array(list(probabilities.values())) * observed.sum()
    common = expected >= 10
    observed = np.append(observed[common], observed[~common].sum())
    expected = np.append(expected[common], expected[~common].sum())
    statistic = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
    return stats.chi2.sf(statistic, common.sum())


def assert_same_run(a, b):
    """Assert that two runs are the same bits, generator states included."""
    for field in dataclasses.fields(a):
        np.testing.assert_equal(getattr(a, field.name), getattr(b, field.name), err_msg=field.name)
