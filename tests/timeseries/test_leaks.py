"""Neither imputer nor model meets a test value, or a value that its fold removed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression

from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, rcv

PROCESS = OrnsteinUhlenbeck(length_scale=15.0, noise_variance=0.1)
T = np.arange(120)
Y = PROCESS.sample(T, rng=0)  # No two values are equal, so each tells where it came from.
SEEN = []


def record(*arrays):
    """Note all that can be reached from the arguments, and then spoil them."""
    reachable = [array if array.base is None else array.base for array in arrays]
    SEEN.append(np.concatenate(reachable, axis=None))
    for array in arrays:
        array[...] = -1


def recording_function(t_known, y_known, t_wanted):
    record(t_known, y_known, t_wanted)
    return np.zeros(len(t_wanted))


class RecordingRegressor(BaseEstimator):
    def fit(self, features, target):
        record(features, target)

    def predict(self, features):
        return np.zeros(len(features))


@pytest.mark.parametrize(
    ("imputer", "model", "t"),
    [
        (recording_function, recording_function, T // 3),
        (RecordingRegressor(), RecordingRegressor(), T // 3),
        (recording_function, Lagged(RecordingRegressor(), 3), T),
    ],
)
def test_learners_see_exactly_the_rest_of_the_training_series(imputer, model, t):
    SEEN.clear()
    result = rcv(Y, t=t, test_size=5, origins=3, folds=4, imputer=imputer, model=model, keep=True)
    assert len(SEEN) == 2 * 3 * 4
    for call, seen in enumerate(SEEN):
        origin, fold = divmod(call // 2, 4)
        allowed = (t <= t[-1] - 5 * (origin + 1)) & ~np.isin(t, result.removed_times[origin][fold])
        assert_array_equal(np.isin(Y, seen), allowed)


LEARNERS = [
    {},
    {"X": np.cos(T)},
    {"imputer": OrnsteinUhlenbeck, "model": OrnsteinUhlenbeck},
    {"imputer": PROCESS, "model": PROCESS},
    {"imputer": "linear", "model": Lagged(LinearRegression(), 2)},
]


@pytest.mark.parametrize("learners", LEARNERS)
def test_hidden_values_change_nothing_that_a_fold_makes(learners):
    def run(y):
        return rcv(y, test_size=6, folds=3, keep=True, **learners)

    before = run(Y)
    new_test = run(np.where(T >= 114, 1e6, Y))
    assert_array_equal(new_test.reconstructions, before.reconstructions)
    assert_array_equal(new_test.predictions, before.predictions)

    new_fold = run(np.where(np.isin(T, before.removed_times[0][1]), 50 * Y, Y))
    assert_array_equal(new_fold.reconstructions[0][1], before.reconstructions[0][1])
    assert_array_equal(new_fold.predictions[0][1], before.predictions[0][1])
    assert not np.array_equal(new_fold.predictions[0][0], before.predictions[0][0])
