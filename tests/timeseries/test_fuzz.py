"""Valid arguments always give a sound result, and junk gets an error of fastmemo's own."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

import fastmemo
from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, Structural, rcv, rcv_learning_curve

SIZES = st.sampled_from([1e-60, 1e-9, 0.5, 1, 30, 1e60])
PARAMETERS = {
    "mean": st.sampled_from([0, -3, 1e9]),
    "variance": SIZES,
    "length_scale": SIZES,
    "noise_variance": SIZES,
}
PROCESSES = st.builds(OrnsteinUhlenbeck, **PARAMETERS)


@st.composite
def series(draw, sizes, *, dates=False, constant=True):
    """Times that may be unsorted, uneven and repeated, and values of which some may be missing."""
    rng, size = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from(sizes))
    gaps = draw(st.sampled_from([[1], [0, 1, 1, 2], [1, 1, 1, 10**5]]))
    steps = rng.permutation(np.r_[0, 1 + rng.choice(gaps, size - 1).cumsum()])
    kinds = ["i4", "u8", "f4"] + ["M8[D]", "M8[ns]", "M8[M]", "m8[s]"] * dates
    t = draw(st.sampled_from(kinds).map(steps.astype) | SIZES.map(lambda unit: steps * unit))
    y = rng.normal(size=(size, *draw(st.sampled_from([(), (), (1,), (2,)]))))
    shapes = [y, np.exp(3 * y), (y.T + steps).T] + [y.round(), 0 * y + 1] * constant
    y = draw(st.sampled_from(shapes)) * draw(SIZES)
    if draw(st.booleans()):
        y[np.isin(steps, np.unique(steps)[2:-1:3])] = np.nan
    return t, y


@settings(max_examples=150)
@given(PROCESSES, series([30, 9, 2, 1]), series([9, 1]), st.none() | SIZES)
def test_process(process, known, new, errors):
    assert np.isfinite(process.sample(known[0], columns=2, rng=0)).all()
    assert process.log_likelihood(*known, errors=errors) < math.inf
    mean, std = process.predict(*known, new[0], return_std=True, errors=errors)
    assert np.isfinite(mean).all()
    assert ((std >= 0) & (std <= math.sqrt(process.variance) * (1 + 1e-12))).all()


@settings(max_examples=150)
@given(st.fixed_dictionaries({}, optional=PARAMETERS), series([30, 9, 2], constant=False))
def test_fit(fixed, known):
    found = OrnsteinUhlenbeck.fit(*known, **fixed)
    assert found == dataclasses.replace(found, **fixed)
    assert math.isfinite(found.log_likelihood(*known))


@settings(max_examples=150)
@given(series([200, 30, 9, 2, 1], dates=True))
def test_structural(known):
    t, y = known
    mean, std = Structural().predict(t, y, t, return_std=True)
    assert np.isfinite([mean, std]).all()
    assert np.abs(mean).max() <= 10 * np.nanmax(np.abs(y))
    assert math.isfinite(Structural().log_likelihood(t, y))


def first_value(t_known, y_known, t_wanted):
    return y_known[[0] * len(t_wanted)]


LEARNERS = [None, OrnsteinUhlenbeck, DummyRegressor(), first_value]
DESIGNS = st.fixed_dictionaries(
    {},
    optional={
        "test_size": st.sampled_from([0.2, 2, 3]),
        "origins": st.integers(1, 2),
        "imputer": st.sampled_from([*LEARNERS, "linear"]),
        "model": st.sampled_from([*LEARNERS, "naive", "seasonal_naive"]),
        "metric": st.sampled_from(["rmse", "mae", lambda a, b: np.abs(a - b).max()]),
        "rng": st.integers(0, 9),
    },
)


@settings(max_examples=60)
@given(series([40, 25], dates=True), DESIGNS, st.sampled_from([0.3, 0.5, 0.9]), st.booleans())
def test_cross_validation(known, design, ratio, as_curve):
    t, y = known
    if as_curve:
        curve = rcv_learning_curve(y, t=t, keep=True, missing_ratios=ratio, repeats=1, **design)
        (result,) = curve.results
    else:
        result = rcv(y, t=t, keep=True, missing_ratio=ratio, **design)
    for errors in (result.reconstruction_error, result.prediction_error, result.baseline_error):
        assert ((errors >= 0) & (errors < math.inf)).all()
    assert all(np.isfinite(rows).all() for rows in result.reconstructions + result.predictions)


T = np.arange(30)
CALLS = [
    (OrnsteinUhlenbeck, {}, "variance length_scale mean noise_variance"),
    (OrnsteinUhlenbeck().sample, {"t": T}, "t columns rng"),
    (OrnsteinUhlenbeck().predict, {"t": T, "y": T, "t_new": T}, "t y t_new errors"),
    (OrnsteinUhlenbeck.fit, {"t": T, "y": T}, "t y errors mean"),
    (Structural, {}, "periods"),
    (Structural().predict, {"t": T, "y": T, "t_new": T}, "t y t_new X X_new"),
    (Lagged, {"regressor": DummyRegressor(), "lags": 2}, "regressor lags joint"),
    (rcv, {"y": T}, "y t X by test_size origins folds missing_ratio imputer model metric period"),
    (rcv_learning_curve, {"y": T}, "missing_ratios repeats folds dates rng executor"),
]


@pytest.mark.parametrize(
    ("call", "valid", "name"), [(*call, name) for *call, names in CALLS for name in names.split()]
)
def test_junk_is_refused_by_our_own_checks(call, valid, name):
    for junk in ["a", 1j, math.inf, [[1], [2, 3.5]], ["a"], object()]:
        with pytest.raises((ValueError, TypeError)) as caught:
            call(**{**valid, name: junk})
        last = caught.traceback[-1]
        assert Path(last.path).is_relative_to(Path(fastmemo.__file__).parent), junk
        assert str(last.statement).lstrip().startswith("raise"), junk
