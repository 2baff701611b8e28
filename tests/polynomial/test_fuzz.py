"""Any arguments give a right result or a clear error."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes

from fastmemo import polyfit
from fastmemo.estimators import PolynomialRegressor
from fastmemo.polynomial import cross_validate, fit, learning_curve, select_degree
from fastmemo.reference import polynomial as reference

COUNT = 7
JUNK = (
    st.sampled_from([None, "text", [], [[1], [1, 2]], 1j, {}, -1, 2.5, np.nan, 10**30, True])
    | arrays(scalar_dtypes(), array_shapes(min_dims=0, min_side=0, max_side=3))
    | arrays(scalar_dtypes(), COUNT)
    | arrays(float, (COUNT, 5))
)
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def vectors(elements):
    return arrays(float, COUNT, elements=elements, fill=st.nothing())


VALUES = vectors(st.floats(-9, 9)) | vectors(FINITE)
WEIGHTS = st.none() | vectors(st.floats(0, 9)) | vectors(st.floats(0, allow_infinity=False))
DEGREE = st.integers(0, 3)
COMMON = {"x": VALUES, "y": VALUES, "sample_weight": WEIGHTS}
FOLDS = st.integers(2, COUNT) | st.lists(st.tuples(*[st.lists(st.integers(-8, 7))] * 2), max_size=3)
VALIDATION = {**COMMON, "degrees": st.lists(DEGREE, max_size=3), "cv": FOLDS, "rng": DEGREE}


@st.composite
def arguments(draw, **strategies):
    """Plausible arguments, of which at most one is replaced with junk."""
    spoilt = draw(st.none() | st.sampled_from(list(strategies)))
    return {name: draw(JUNK if name == spoilt else each) for name, each in strategies.items()}


def outcome(function, options):
    try:
        return function(**options)
    except (ValueError, TypeError):
        return None


@settings(max_examples=300)
@given(VALUES, VALUES, WEIGHTS, DEGREE)
@example(np.array([2, 1, 0, 0.5, 1e-105]), np.eye(5)[0], np.array([1, 1e-211, 1, 1, 1]), 3)
def test_a_fit_of_any_floats_is_right_or_refused(x, y, weights, degree):
    found = outcome(fit, {"x": x, "y": y, "degree": degree, "sample_weight": weights})
    if found is not None:
        weights = np.ones(COUNT) if weights is None else weights
        x, y, weights = (array[weights > 0] for array in (x, y, weights))
        expected = reference.powers(x, degree) @ reference.fit_series(x, y, weights, degree)
        values = found(x)
        finite = np.isfinite(values)
        assert all(abs(expected[~finite]) > 1e308)
        errors = abs(reference.exact(values[finite]) - expected[finite])
        # A very light point is an extrapolation, which magnifies a change of 1e-28 in y.
        roots = reference.exact(np.sqrt(weights))
        allowed = max(reference.exact(abs(y).max()), *abs(expected)) * (
            Fraction(1, 10**13) + roots.max() / roots[finite] / 10**28
        )
        assert all(errors <= allowed + reference.exact(1e-320))


@given(arguments(**COMMON, degree=DEGREE, nan_policy=st.sampled_from(["raise", "omit"])), JUNK)
def test_fit(options, x):
    if found := outcome(fit, options):
        assert len(found.coef) == len(found.stderr) == len(found.cov) == options["degree"] + 1
        assert np.all(found.rmse >= 0)
        outcome(found, {"x": x})


@given(
    arguments(
        x=VALUES,
        y=VALUES,
        deg=DEGREE,
        rcond=st.none() | st.floats(0, 1),
        full=st.booleans(),
        w=WEIGHTS,
        cov=st.sampled_from([False, True, "unscaled"]),
    )
)
def test_polyfit(options):
    with warnings.catch_warnings(action="ignore"):  # NumPy's, for what is passed to it.
        found = outcome(polyfit, options)
    if found is not None:
        assert len(found[0] if type(found) is tuple else found) == int(options["deg"]) + 1


def test_polyfit_refuses_a_single_number_of_any_size():
    with pytest.raises(TypeError, match="x must be an array"):
        polyfit(10**30, [1.0], 0)


@given(arguments(**VALIDATION))
def test_cross_validate(options):
    if found := outcome(cross_validate, options):
        assert len(found.rmse) == len(found.degrees)
        assert np.all(found.rmse >= 0)


@given(arguments(**VALIDATION, confidence_level=st.floats(0.5, 0.99)))
def test_select_degree(options):
    if found := outcome(select_degree, options):
        assert found.degree in found.cross_validation.degrees
        assert set(found.overfit_gelman) <= set(found.overfit_hawkins)


@given(
    arguments(
        **COMMON,
        degree=DEGREE,
        train_sizes=st.none() | st.lists(st.integers(3, 7) | st.floats(0, 1), max_size=2),
        repeats=st.integers(2, 4),
    )
)
def test_learning_curve(options):
    if found := outcome(learning_curve, options):
        assert found.sweet_spot in found.train_sizes
        assert np.all(found.test_rmse >= 0)


@given(arguments(X=VALUES, y=VALUES, sample_weight=WEIGHTS), DEGREE | st.just("auto"))
def test_regressor(options, degree):
    if model := outcome(PolynomialRegressor(degree).fit, options):
        assert model.coef_.shape[-1] == model.degree_
