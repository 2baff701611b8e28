"""Valid arguments give a right result in any container. Others give an error that names them."""

import numbers

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastmemo import icg
from fastmemo.reference import icg as reference

GAME = icg.Game(6, 3)
scalars = st.integers(-2, 9) | st.sampled_from(
    [None, True, "3", "width", b"x", 0.5, -0.0, 1j, np.nan, np.inf, 1e300, 10**400, np.uint8(3), ()]
)
anything = st.recursive(scalars, lambda inner: st.lists(inner, max_size=6), max_leaves=12)


def real(low=-1e308, high=1e308):
    return lambda x: isinstance(x, numbers.Real) and x is not True and low <= x <= high


def whole(low, high=2**62):
    return lambda x: real(low, high)(x) and x == int(x)


def optional(is_valid):
    return lambda x: x is None or is_valid(x)


def one_of(*choices):
    return lambda x: isinstance(x, str) and x in choices


def never(_):
    return False


def listed(is_valid, *, scalar=True, ordered=False):
    """Judge a list by its items. Nested lists and booleans among numbers may go either way."""

    def judge(x):
        if not isinstance(x, list):
            return None if x is True else scalar and is_valid(x)
        if any(item is True or isinstance(item, (list, tuple)) for item in x):
            return None
        return bool(x) and all(map(is_valid, x)) and (not ordered or x == sorted(x))

    return judge


def is_sound(run, **_):
    return run.finished and ((run.mean_width >= 2) & (run.mean_width <= 5)).all()


# For each function: each argument's usual value and which others are valid, then a check.
CALLS = {
    icg.Game: (
        {
            "sites": (6, whole(3, 1e9)),
            "particles": (3, whole(1, 6)),
            "walls": ("periodic", never),
            "moves": (1, whole(1, 1e7)),
            "beta": (0, real()),
            "dynamics": ("glauber", never),
            "bias": (0, real(-1, 1)),
            "update": ("sequential", never),
        },
        lambda game, **_: np.ptp(icg.simulate(game, 50).positions) < game.sites,
    ),
    icg.simulate: (
        {
            "game": (GAME, never),
            "steps": (8, whole(0)),
            "replicas": (2, optional(whole(1))),
            "first_replica": (0, optional(whole(0))),
            "every": (None, optional(whole(1))),
            "times": (None, optional(listed(whole(0, 8), scalar=False, ordered=True))),
            "observe": ((), lambda x: x in ([], ()) or listed(one_of("width"))(x)),
            "start": (None, lambda x: x is None or (None if isinstance(x, list) else False)),
            "seed": (0, optional(whole(0))),
            "executor": (None, optional(never)),
        },
        is_sound,
    ),
    icg.scan: (
        {"games": ([GAME], never), "steps": (8, whole(0)), "seed": (0, optional(whole(0)))},
        lambda runs, **_: len(runs) == 1 and is_sound(runs[0]),
    ),
    icg.first_passage: (
        {"game": (GAME, never), "widths": (4, listed(whole(0, 5))), "max_steps": (9, whole(0))},
        lambda result, **_: ((result.steps == 0) >= (result.widths <= 2)).all(),
    ),
    icg.width: (
        {
            "lattice": ([[1, 0], [1, 1]], lambda x: None if isinstance(x, list) else False),
            "axis": (-1, whole(-2, 1)),
        },
        lambda result, lattice, axis: np.array_equal(
            result, np.apply_along_axis(reference.width, int(axis), lattice)
        ),
    ),
    icg.log_times: (
        {"steps": (9, whole(0)), "count": (4, whole(1))},
        lambda times, steps, count: times[-1] == steps,
    ),
    icg.equilibrium: ({"game": (GAME, never)}, lambda result, game: result.mean_width == 3.5),
    icg.causal_effect: (
        {
            "game": (GAME, never),
            "steps": (8, whole(0)),
            "moves": (2, whole(1)),
            "replicas": (3, whole(2)),
            "every": (None, optional(whole(1))),
        },
        lambda result, **_: (np.abs(result.effect) <= 3).all() and (result.se >= 0).all(),
    ),
    icg.entropy_production: (
        {
            "game": (GAME, never),
            "betas": ([0, 1], listed(real())),
            "steps": (8, whole(1)),
            "replicas": (3, whole(2)),
        },
        lambda result, **_: result.production[0] == 1 and (result.se >= 0).all(),
    ),
}


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
@settings(max_examples=250)
@given(data=st.data())
def test_any_argument(function, data):
    specification, is_right = CALLS[function]
    arguments = {name: usual for name, (usual, _) in specification.items()}
    name, is_valid = data.draw(st.sampled_from(sorted(arguments))), True
    if data.draw(st.integers(0, 9)):
        arguments[name] = data.draw(anything)
        is_valid = specification[name][1](arguments[name])
    try:
        result = function(**arguments)
    except (ValueError, TypeError) as error:
        assert not is_valid
        assert name in str(error)  # noqa: PT017
    else:
        assert is_valid is None or is_valid
        assert is_right(result, **arguments)


@given(anything)
def test_only_runs_and_their_files_merge(runs):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=r"runs must|No such file"):
        icg.merge(runs)


def observed(observable):
    return icg.simulate(GAME, 50, seed=1, observe=observable).observed[observable.name]


VECTORS = {
    "start": ([0, 1, 1, 0, 1, 0], lambda x: icg.simulate(GAME, 50, seed=1, start=x).width),
    "times": ([0, 7, 50], lambda x: icg.simulate(GAME, 50, seed=1, times=x).width),
    "particles": ([2, 0], lambda x: observed(icg.Tagged(x))),
    "bond": ([2, 0], lambda x: observed(icg.Current(x))),
    "widths": ([5, 3], lambda x: icg.first_passage(GAME, x, max_steps=99, seed=1).steps),
    "betas": ([0, 2], lambda x: icg.entropy_production(GAME, x, 50, seed=1).production),
    "lattice": ([0, 1, 1, 0, 1, 0], icg.width),
}


@pytest.mark.parametrize("name", VECTORS)
def test_any_container_gives_the_same_result_and_a_gap_is_refused(name):
    values, call = VECTORS[name]
    for container in (
        tuple(values),
        np.array(values, ">f4"),
        np.array(values, object),
        np.repeat(np.uint8(values), 2)[::2],
        np.ma.array(values),
        pd.Series(values, dtype="Int64", index=range(len(values), 0, -1)),
        pd.Series(values, dtype="int8[pyarrow]"),
        pl.Series(values),
    ):
        np.testing.assert_array_equal(call(container), call(values))
    for container in (
        np.ma.array(values, mask=np.arange(len(values)) == 0),
        [np.ma.masked, *values[1:]],
        pd.Series([None, *values[1:]], dtype="Int64"),
        pl.Series([None, *values[1:]]),
        np.array(values, "m8[s]"),
    ):
        with pytest.raises((ValueError, TypeError), match=name):
            call(container)
