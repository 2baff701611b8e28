"""Any arguments give a right result or a clear error."""

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fastmemo import special

NUMBERS = st.integers(0, 60) | st.floats(-60, 60, width=16) | st.sampled_from([-np.inf, np.nan])
SHAPES = arrays.array_shapes(min_dims=1, max_dims=4, min_side=1, max_side=9)
JUNK = st.sampled_from(
    [None, "1", 1j, True, [0], (), (0, 0), {}, 1.5, -7, np.nan, 10**400, object()]
)
ODD_ARRAYS = arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0))


@st.composite
def views(draw):
    x = draw(arrays.arrays("d", SHAPES, elements=NUMBERS))
    steps = tuple(slice(None, None, draw(st.sampled_from([1, 1, 2, -1]))) for _ in x.shape)
    return x[steps].transpose(draw(st.permutations(range(x.ndim))))


def axes(x):
    single = st.integers(-x.ndim, x.ndim - 1)
    return st.none() | single | arrays.valid_tuple_axes(x.ndim)


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
@settings(max_examples=150)
@given(views(), st.sampled_from([1, 1.0, 0.5, 3]), st.data())
def test_views_match_scipy(name, x, beta, data):
    axis = data.draw(axes(x))
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(beta * x, axis)
    found = getattr(special, name)(x, axis, beta=beta)
    # Where one entry dominates, SciPy may lose half an ulp of 1 to each of the others.
    atol = (1e-15 + x.size * 2e-16) * (name != "softmax")
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=atol)
    assert np.shape(found) == np.shape(expected)


@settings(max_examples=150)
@given(views(), st.booleans(), st.data())
def test_weights_match_scipy(a, keepdims, data):
    shapes = arrays.broadcastable_shapes(a.shape, max_dims=a.ndim, max_side=9)
    b = data.draw(arrays.arrays("d", shapes, elements=st.sampled_from([0, 1, 2.5, -np.pi / 3])))
    arguments = a, data.draw(axes(a)), b, keepdims, True
    with np.errstate(all="ignore"):
        # SciPy lets a NaN of weight 0 through when nothing else is left.
        logs, signs = scipy.special.logsumexp(np.where(b == 0, 0, a), *arguments[1:])
    expected = logs, np.where(logs == -np.inf, 0.0, signs)  # Older releases give a zero sum sign 1.
    np.testing.assert_allclose(special.logsumexp(*arguments), expected, atol=1e-9, strict=True)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("logsumexp", ["axis", "b", "keepdims", "return_sign", "beta"]),
        ("softmax", ["axis", "beta", "out"]),
        ("log_softmax", ["axis", "beta", "out"]),
        ("rank_scores", ["axis", "beta", "top"]),
    ],
)
@settings(max_examples=200)
@given(views() | ODD_ARRAYS | JUNK, st.data())
def test_odd_arguments_give_a_result_or_an_error_that_names_one(name, keywords, x, data):
    options = data.draw(st.dictionaries(st.sampled_from(keywords), JUNK | st.just(0), max_size=2))
    try:
        with np.errstate(all="ignore"):
            result = getattr(special, name)(x, **options)
    except (ValueError, TypeError) as error:
        culprit = str(error).split()[0]
    else:
        if name in ("softmax", "log_softmax"):
            assert np.shape(result) == np.shape(x)
        return
    assert culprit in ["a", "x", "scores", *keywords]
