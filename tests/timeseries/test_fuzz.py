"""Any arguments give a sound result, or a ValueError or TypeError of fastmemo's own."""

import contextlib
import dataclasses
import datetime
import math
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

import fastmemo
from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, rcv, rcv_learning_curve

JUNK = st.sampled_from(
    [None, "a", -1, 0, True, 1j, math.nan, math.inf, 10**400, [], [[]], [[1], [2, 3]], ["a"], {}]
)
SIZES = st.sampled_from([5e-324, 1e-300, 1e-100, 1e-9, 0.5, 1, 30, 1e100, 1e139, 1.7e308])
SPANS = st.sampled_from([datetime.timedelta(3), np.timedelta64(1, "ns"), np.timedelta64(2, "M")])
PARAMETERS = {
    "mean": st.sampled_from([0, -3, 1e-300, 1e9, -1e139]),
    "variance": SIZES,
    "length_scale": st.one_of(SIZES, SIZES, SPANS),
    "noise_variance": SIZES | st.just(0),
}


def mostly(usual, odd=JUNK):
    return st.sampled_from([usual] * 11 + [odd]).flatmap(lambda strategy: strategy)


def keywords(strategies):
    return st.fixed_dictionaries({}, optional={k: mostly(v) for k, v in strategies.items()})


@st.composite
def series(draw, sizes=(30, 9, 2, 1, 0)):
    rng, size = (
        np.random.default_rng(draw(st.integers(0, 99))),
        draw(st.sampled_from(sizes)),
    )
    steps = draw(st.sampled_from([np.arange(size), rng.integers(-9, 9, size)]))
    dates = st.sampled_from(["M8[D]", "M8[ns]", "M8[Y]", "m8[s]", "i1", "u8", "f2"]).map(
        steps.astype
    )
    with np.errstate(over="ignore"):
        t = draw(st.just(steps) | dates | st.just(steps * float(draw(SIZES))))
        y = rng.normal(size=(size, *draw(st.sampled_from([(), (), (1,), (2,)]))))
        y = draw(st.sampled_from([y, y.round(), 0 * y + 1])) * draw(st.just(1) | SIZES)
    y[rng.random(y.shape) < draw(st.sampled_from([0, 0, 0.4]))] = np.nan
    return draw(mostly(st.just(t))), draw(mostly(st.just(y)))


@contextlib.contextmanager
def clear_errors_only():
    try:
        yield
    except (ValueError, TypeError) as error:
        frame = error.__traceback__
        while frame.tb_next:
            frame = frame.tb_next
        source = Path(frame.tb_frame.f_code.co_filename)
        lines = source.read_text(encoding="utf-8").splitlines()
        is_ours = source.is_relative_to(Path(fastmemo.__file__).parent)
        if not (is_ours and lines[frame.tb_lineno - 1].lstrip().startswith("raise")):
            raise


@settings(max_examples=300)
@given(keywords(PARAMETERS), series(), series(), mostly(st.sampled_from([None, 2])))
def test_process(parameters, known, new, columns):
    with clear_errors_only():
        process = OrnsteinUhlenbeck(**parameters)
        assert np.isfinite(process.sample(known[0], columns=columns, rng=0)).all()
        assert process.log_likelihood(*known) < math.inf
        mean, std = process.predict(*known, new[0], return_std=True)
        assert np.isfinite(mean).all()
        assert ((std >= 0) & (std <= math.sqrt(process.variance) * (1 + 1e-12))).all()


@settings(max_examples=300)
@given(keywords(PARAMETERS), series())
def test_fit(fixed, known):
    with clear_errors_only():
        found = OrnsteinUhlenbeck.fit(*known, **fixed)
        assert found == dataclasses.replace(found, **fixed)
        assert found.log_likelihood(*known) < math.inf


LEARNERS = st.builds(OrnsteinUhlenbeck, **PARAMETERS) | st.sampled_from(
    [
        None,
        "linear",
        DummyRegressor(),
        Lagged(DummyRegressor(), 2),
        lambda t, y, new: y[[0] * len(new)],
    ]
)
RATIOS = st.sampled_from([0.3, 0.5, 0.9, 0.25, 0.05, 5e-324])
SHARED = {
    "test_size": st.sampled_from([0.2, 0.5, 1, 3]),
    "origins": st.integers(1, 2),
    "folds": st.sampled_from([2, 3, 1]),
    "imputer": LEARNERS,
    "model": LEARNERS,
    "metric": st.sampled_from(["rmse", "mae", "mape", lambda a, b: np.abs(a - b).max()]),
    "rng": st.integers(0, 9),
}


def assert_sound(result):
    assert (result.reconstruction_error >= 0).all()
    assert (result.prediction_error >= 0).all()
    assert all(np.isfinite(rows).all() for rows in result.reconstructions + result.predictions)
    assert "RCVResult" in repr(result)


@settings(max_examples=300)
@given(series(sizes=(40, 30, 20, 3)), keywords({**SHARED, "missing_ratio": RATIOS}))
def test_rcv(known, arguments):
    with clear_errors_only():
        assert_sound(rcv(known[1], t=known[0], keep=True, **arguments))


@settings(max_examples=100)
@given(
    series(sizes=(40, 30, 20, 3)),
    keywords(SHARED),
    mostly(st.lists(RATIOS, min_size=1, max_size=2)),
    mostly(st.integers(1, 2)),
)
def test_rcv_learning_curve(known, arguments, ratios, repeats):
    arguments = {**arguments, "missing_ratios": ratios, "repeats": repeats}
    with clear_errors_only():
        for result in rcv_learning_curve(known[1], t=known[0], keep=True, **arguments).results:
            assert_sound(result)


@given(mostly(st.just(DummyRegressor())), JUNK | st.integers(-1, 3) | st.lists(st.integers(-1, 9)))
def test_lagged(regressor, lags):
    with clear_errors_only():
        model = Lagged(regressor, lags)
        assert_sound(rcv(np.arange(30), imputer="linear", model=model, folds=2, keep=True))
