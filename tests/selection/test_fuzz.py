import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fastmemo.selection import assess_learning, compare

JUNK = st.sampled_from([None, "text", [], [[1], [1, 2]], 1j, {}]) | arrays(
    float, array_shapes(min_dims=0, min_side=0, max_side=3)
)
ERRORS = st.floats(0, allow_infinity=False)
OPTIONS = st.just({}) | st.fixed_dictionaries(
    {},
    optional={
        "test_train_ratio": st.floats(0) | JUNK,
        "confidence_level": st.floats(0, 1) | JUNK,
    },
)


@given(st.tuples(*[arrays(float, 4, elements=ERRORS)] * 2) | st.tuples(JUNK, JUNK), OPTIONS)
def test_compare(errors, options):
    try:
        found = compare(*errors, **options)
    except (ValueError, TypeError):
        return
    assert found.low <= found.difference <= found.high
    assert found.overfits_hawkins >= found.overfits_gelman
    assert compare(*errors[::-1], **options).low == -found.high


@given(
    st.tuples(st.permutations([2, 5, 9]), arrays(float, (3, 4), elements=ERRORS))
    | st.tuples(JUNK, JUNK),
    OPTIONS,
)
def test_assess_learning(curve, options):
    try:
        found = assess_learning(*curve, **options)
    except (ValueError, TypeError):
        return
    assert found.sweet_spot in np.ravel(curve[0])
