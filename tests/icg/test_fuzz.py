"""Whatever the arguments, the outcome is a right result, or an error that names one of them."""

import numpy as np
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


def is_sound_run(run, **_):
    return run.finished and (((run.mean_width >= 2) & (run.mean_width <= 5)).all())


CALLS = {
    icg.Game: (
        {
            "sites": 6,
            "particles": 3,
            "walls": "sticky",
            "moves": 1,
            "beta": 0,
            "dynamics": "glauber",
        },
        lambda game, **_: icg.simulate(game, 50).positions.max() < game.sites,
    ),
    icg.simulate: (
        dict.fromkeys(["every", "times", "start", "seed", "executor"])
        | {"game": GAME, "steps": 8, "replicas": 2, "first_replica": 0, "observe": ()},
        is_sound_run,
    ),
    icg.width: (
        {"lattice": [[1, 0], [1, 1]], "axis": -1},
        lambda result, lattice, axis: np.array_equal(
            result, np.apply_along_axis(reference.width, int(axis), lattice)
        ),
    ),
    icg.log_times: ({"steps": 9, "count": 4}, lambda times, steps, count: times[-1] == steps),
    icg.equilibrium: ({"game": GAME}, lambda result, game: result.mean_width > 0),
    icg.merge: ({"runs": []}, is_sound_run),
    icg.causal_effect: (
        {
            "game": GAME,
            "steps": 8,
            "moves": 2,
            "replicas": 3,
            "seed": 0,
            "every": None,
            "times": None,
        },
        lambda result, **_: (np.abs(result.effect) <= 3).all() and (result.se >= 0).all(),
    ),
    icg.entropy_production: (
        {"game": GAME, "betas": [0, 1], "steps": 8, "replicas": 3, "seed": 0},
        lambda result, **_: result.production[0] == 1 and (result.se >= 0).all(),
    ),
}


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
@pytest.mark.filterwarnings("ignore:first_replica")
@settings(max_examples=250)
@given(data=st.data())
def test_any_argument(function, data):
    defaults, is_right = CALLS[function]
    name = data.draw(st.sampled_from(sorted(defaults)))
    arguments = defaults | {name: data.draw(anything)}
    try:
        result = function(**arguments)
    except FileNotFoundError:
        assert function is icg.merge
    except (ValueError, TypeError) as error:
        assert name in str(error)  # noqa: PT017
    else:
        assert is_right(result, **arguments)
