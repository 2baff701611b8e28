"""Valid arguments give a right result, and junk gives an error that names it."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from fastmemo import polyfit
from fastmemo.estimators import PolynomialRegressor
from fastmemo.polynomial import cross_validate, fit, learning_curve, select_degree
from tests.polynomial.hard_problems import exact_fit

COUNT = 8
DEGREE = st.integers(0, 3)


def scaled(integers, reach, **options):
    """Vectors of up to twelve digits, in any unit up to ``10**reach``."""
    digits = arrays(np.int64, COUNT, elements=integers, fill=st.nothing(), **options)
    return st.builds(lambda a, b: a * 10.0**b, digits, st.integers(-reach, reach))


WHOLE = st.integers(-9, 9) | st.integers(-(10**12), 10**12)
X, Y = scaled(WHOLE, 20, unique=True), scaled(WHOLE, 85)
WEIGHTS = st.none() | scaled(st.integers(1, 10**12), 85)


@settings(max_examples=200)
@given(X, Y, WEIGHTS, DEGREE, st.sampled_from([None, 1, 5]))
def test_a_fit_is_exact(x, y, weights, degree, width):
    found = fit(x, y if width is None else np.tile(y, (width, 1)).T, degree, sample_weight=weights)
    values = exact_fit(x, y, degree, weights)[1]
    assert abs(found(x).T - values).max() <= 1e-13 * max(abs(y).max(), abs(values).max())


@given(X, Y, WEIGHTS, DEGREE, st.sampled_from(["varying", "correlated", "auto"]))
def test_intervals_are_finite_and_hold_the_fit(x, y, weights, degree, noise):
    found = fit(x, y, degree, sample_weight=weights, noise=noise)
    (low, high), (lower, higher) = found.interval(x), found.interval(x, kind="prediction")
    assert np.isfinite([lower, higher]).all()
    assert np.all(np.diff([[low, lower], [found(x)] * 2, [high, higher]], axis=0) >= 0)
    assert found.noise.share or np.all(higher >= high)


@given(scaled(st.integers(-(10**6), 10**6), 5, unique=True), Y, st.integers(0, 10), DEGREE)
def test_polyfit_is_never_worse_than_numpys(x, y, distance, degree):
    x = x + np.ptp(x) * (10.0**distance - 1) / 100
    with warnings.catch_warnings(action="ignore", category=np.exceptions.RankWarning):
        ours, theirs = (np.polyval(f(x, y, degree), x) - y for f in (polyfit, np.polyfit))
    allowed = 1.01 * np.linalg.norm(theirs) + 3e-6 * y.std() + 1e-14 * abs(y).max()
    assert np.linalg.norm(ours) <= allowed


@given(X, Y, WEIGHTS, st.lists(DEGREE, min_size=1, max_size=3), st.integers(2, COUNT))
def test_cross_validate(x, y, weights, degrees, cv):
    found = cross_validate(x, y, degrees, cv=cv, sample_weight=weights)
    assert found.rmse.shape == (len(degrees), cv)
    assert np.all(found.rmse >= 0)


@given(X, Y, WEIGHTS, st.none() | st.integers(2, COUNT))
def test_select_degree(x, y, weights, cv):
    found = select_degree(x, y, cv=cv, sample_weight=weights)
    assert found.to_frame().selected.sum() == 1
    assert set(found.overfit_gelman) <= set(found.overfit_hawkins)
    model = PolynomialRegressor(cv=cv).fit(x, y, weights)
    assert_allclose(model.predict(x), found.fit(x), rtol=0)


@given(X, Y, WEIGHTS, DEGREE)
def test_learning_curve(x, y, weights, degree):
    found = learning_curve(x, y, degree, repeats=3, sample_weight=weights)
    errors = found.to_frame()["mean"]
    assert errors[found.sweet_spot] <= 1.1 * max(errors.min(), 1e-15 * abs(y).max())


@pytest.mark.parametrize(
    "junk", ["text", [[0.5], [1, 2]], 1j, {"a": 1}, [np.inf] * COUNT, -1.5], ids=repr
)
@pytest.mark.parametrize(
    ("function", "others"),
    [
        (fit, "degree axis unit noise"),
        (cross_validate, "degrees cv rng"),
        (select_degree, "degrees cv rng noise unit tolerance confidence_level"),
        (learning_curve, "degree train_sizes repeats rng tolerance confidence_level"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_junk_in_any_argument_is_named(function, others, junk):
    x = np.arange(COUNT)
    valid = {"x": x, "y": x % 3, others.split()[0]: 1} | ({"cv": 2} if "cv" in others else {})
    for name in ["x", "y", "sample_weight", "nan_policy", *others.split()]:
        with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
            function(**valid | {name: junk})
