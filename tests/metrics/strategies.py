"""Samples for the property tests."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

KERNEL_DTYPES = ("f8", "f4", "i8", "u8")


@st.composite
def score_arrays(draw, size, dtypes=KERNEL_DTYPES):
    """Scores that often tie, neighbour each other, or lie at the ends of their dtype."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    options = {"allow_nan": False} if dtype.kind == "f" else {}
    pool = draw(hnp.arrays(dtype, st.integers(1, 30), elements=options))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            pool = np.append(pool, np.nextafter(pool, dtype.type(0)))
    elif dtype.kind != "b":
        pool = np.append(pool, pool ^ dtype.type(1))
    return draw(generators).choice(pool, size)


generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def samples(draw, dtypes=KERNEL_DTYPES, least=1, most=70):
    """(positive, scores, weights), with ``least`` of each class. The weights sum exactly."""
    size, rng = draw(st.integers(max(2 * least, 1), most)), draw(generators)
    positive = rng.random(size) < draw(st.sampled_from([0.05, 0.5, 0.9]))
    positive[: 2 * least] = [False, True] * least
    return rng.permutation(positive), draw(score_arrays(size, dtypes)), rng.integers(1, 9, size) / 4


def normal_samples(size, *, share=0.4, shift=1.0, seed=0):
    """Return labels, normal scores that are ``shift`` higher for positives, and weights."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < share).astype(int)
    return labels, rng.normal(shift * labels), rng.random(size)


def counts(result):
    return result.tn, result.fp, result.fn, result.tp


def apply(positive, scores, weights, threshold):
    """Count as a user would, with NumPy's own comparison."""
    return tuple(np.bincount(2 * positive + (scores >= threshold), weights, 4))
