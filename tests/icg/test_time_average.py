import math

import numpy as np
import pytest
from scipy.signal import lfilter

from fastmemo import icg
from fastmemo.icg._averages import time_average

GAME, TAU = icg.Game(20, 5), 180
EXACT = icg.equilibrium(GAME).mean_width


@pytest.mark.filterwarnings("ignore:the run is too short")
@pytest.mark.parametrize(("replicas", "steps"), [(1, 100 * TAU), (4, 100 * TAU), (20, 40 * TAU)])
def test_the_interval_covers_and_is_not_much_too_wide(replicas, steps):
    runs = [icg.simulate(GAME, steps, every=20, replicas=replicas, seed=s) for s in range(300)]
    averages = [run.time_average() for run in runs]
    errors, se = np.array([(each.mean - EXACT, each.se) for each in averages]).T
    assert np.mean(np.abs(errors) < 1.96 * se) >= 0.9
    assert np.median(se) < 1.4 * errors.std()
    assert np.mean([each.too_short for each in averages]) < 0.1
    as_if_independent = np.array([run.width.std() / math.sqrt(run.width.size) for run in runs])
    assert np.mean(np.abs(errors) < 1.96 * as_if_independent) < 0.6


def test_the_autocorrelation_time_of_an_exponential_memory_is_its_decay_time():
    noise = np.random.default_rng(0).normal(size=(4, 200_000))
    chains = lfilter([1], [1, -math.exp(-1 / 20)], noise)
    average = time_average("x", 7 * np.arange(200_000), chains, 0)
    assert average.autocorrelation_time == pytest.approx(7 * 20, rel=0.1)
    assert average.se == pytest.approx(chains.std() * math.sqrt(2 * 20 / chains.size), rel=0.1)


@pytest.mark.parametrize(
    ("game", "options", "name"),
    [
        (GAME, {"steps": 10 * TAU}, "width"),
        (icg.Game(200, 50), {"steps": 1e5, "replicas": 100}, "width"),
        (icg.Game(20, 5, beta=-60), {"steps": 1e4, "observe": "energy"}, "energy"),
    ],
    ids=["brief", "still spreading", "frozen"],
)
def test_it_says_when_a_run_is_too_short(game, options, name):
    with pytest.warns(UserWarning, match=f"too short for a time average of {name}"):
        average = icg.simulate(game, seed=1, **options).time_average(name)
    assert average.too_short
    assert "too short" in repr(average)


def test_discard_is_in_steps_and_an_extended_run_keeps_its_longest_stride(tmp_path):
    icg.simulate(GAME, 1e4, every=10, replicas=3, seed=1, checkpoint=tmp_path / "run")
    run = icg.resume(tmp_path / "run", 100_050, every=100)
    kept = (run.times >= 5000) & (run.times % 100 == 0)
    average = run.time_average(discard=5000)
    assert (average.mean, average.discard) == (pytest.approx(run.width[:, kept].mean()), 5000)


def test_a_profile_and_an_unobserved_width_are_averaged_too():
    run = icg.simulate(GAME, 1e6, replicas=5, observe="density", seed=1)
    profile, width = run.time_average("density"), run.time_average()
    assert profile.mean.shape == (20,)
    assert profile.to_frame()["se"].tolist() == profile.se.tolist()
    assert width.to_frame()["mean"].tolist() == [width.mean]
    assert (np.abs(profile.mean - 0.25) < 4 * profile.se).all()
    assert (np.abs(profile.mean - 0.2) > 4 * profile.se).all()
    assert abs(width.mean - EXACT) < 4 * width.se < 0.3


@pytest.mark.parametrize(
    ("schedule", "arguments", "message"),
    [
        ({"times": icg.log_times(1e4)}, {}, "evenly spaced"),
        ({}, {"discard": 9990}, "from step 9,990"),
        ({}, {"discard": -1}, "discard must be at least 0"),
        ({}, {"name": "energy"}, "name must be one of 'width'"),
    ],
)
def test_an_impossible_average_is_named(schedule, arguments, message):
    with pytest.raises(ValueError, match=message):
        icg.simulate(GAME, 1e4, **schedule).time_average(**arguments)


@pytest.mark.parametrize(
    "totals", [(2e4, 5e4), (20_007, 50_003), (31_620, 31_690), (14_130, 14_170, 5e4)]
)
def test_any_default_extension_can_be_averaged(totals, tmp_path):
    icg.simulate(GAME, totals[0], replicas=4, seed=1, checkpoint=tmp_path / "run")
    for steps in totals[1:]:
        run = icg.resume(tmp_path / "run", steps)
    expected = run.width[:, run.times % 100 == 0].mean()
    assert run.time_average(discard=0).mean == pytest.approx(expected)
