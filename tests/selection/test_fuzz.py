"""Valid input gets a consistent verdict, and junk gets an error that names it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fastmemo.selection import assess_learning, compare

ERRORS = st.just(0.0) | st.floats(0.1, 2) | st.floats(1e-150, 1e150)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "greater_is_better": st.booleans(),
        "tolerance": st.floats(0, 1),
        "test_train_ratio": st.floats(0, 10),
        "confidence_level": st.floats(0.5, 0.999),
    },
)


@given(arrays(float, (2, 4), elements=ERRORS), OPTIONS)
def test_compare(errors, options):
    found, swapped = compare(*errors, **options), compare(*errors[::-1], **options)
    assert found.low <= found.difference <= found.high
    assert found.overfits_hawkins >= found.overfits_gelman
    assert swapped.low == -found.high
    assert (found.verdict == "better") == (swapped.verdict == "worse")


@given(st.permutations([2, 5, 9]), arrays(float, (3, 4), elements=ERRORS), OPTIONS)
def test_assess_learning(sizes, errors, options):
    found = assess_learning(sizes, errors, **options)
    assert (found.verdict in ("learns", "overtrains")) == (found.learns or found.overtrains)
    if not found.greater_is_better:
        at_spot = errors[sizes.index(found.sweet_spot)].mean()
        assert at_spot <= (1 + options.get("tolerance", 0.1) + 1e-15) * errors.mean(axis=1).min()


@pytest.mark.parametrize("junk", ["text", [], [[1], [1, 2]], 1j, {}, [np.inf, 1]], ids=repr)
def test_junk_in_any_argument_is_named(junk):
    options = dict.fromkeys(["greater_is_better", "tolerance", "test_train_ratio"], junk)
    for function, valid in [
        (compare, {"simple_errors": [1, 2], "complex_errors": [2, 1]}),
        (assess_learning, {"train_sizes": [1, 2], "errors": np.ones((2, 2))}),
    ]:
        for name in [*valid, *options, "confidence_level"]:
            with pytest.raises((ValueError, TypeError), match=name):
                function(**{**valid, name: junk})
