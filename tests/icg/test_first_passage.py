from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastmemo import icg
from fastmemo.icg import _pace
from tests.icg.checks import assert_same_run

GAME = icg.Game(30, 5, beta=0.4, moves=2)
WIDTHS = [29, 3, 12, 12, 20]


def test_it_is_the_first_step_on_record_and_marks_those_that_never_arrive():
    widths = icg.simulate(GAME, 1500, every=1, replicas=40, seed=1).width
    wide_enough = widths[:, None] >= np.array(WIDTHS)[:, None]
    result = icg.first_passage(GAME, WIDTHS, max_steps=1500, replicas=40, seed=1)
    np.testing.assert_array_equal(result.reached, wide_enough.any(axis=-1))
    np.testing.assert_array_equal(
        result.steps, np.where(result.reached, wide_enough.argmax(axis=-1), 1500)
    )
    assert 0 < result.reached[:, 0].sum() < 40
    assert np.isnan(result.mean[0])
    assert result.mean[1:3].tolist() == [0, result.steps[:, 2].mean()]
    assert f"only {result.reached[:, 0].sum()} arrived within 1,500 steps" in repr(result)
    frame = result.to_frame()
    np.testing.assert_array_equal(frame[frame.width == 20].steps, result.steps[:, 4])


def test_replicas_stop_when_they_are_done():
    result = icg.first_passage(GAME, 25, max_steps=1e18, replicas=50, seed=1)
    assert result.reached.all()
    assert result.finished
    assert result.steps.shape == (50, 1)


def test_jobs_merge_and_resume_to_the_same_steps(tmp_path, monkeypatch):
    options = {"start": "random", "seed": 1}
    whole, merged = tmp_path / "whole", tmp_path / "merged"
    expected = icg.first_passage(
        GAME, WIDTHS, max_steps=6000, replicas=20, checkpoint=whole, **options
    )
    monkeypatch.setattr(_pace, "_SHORTEST_ROUND_SECONDS", 0)
    with ThreadPoolExecutor(2) as pool:
        for job in (0, 1):
            options |= {"first_replica": 10 * job, "checkpoint": tmp_path / str(job)}
            icg.first_passage(GAME, WIDTHS, max_steps=700, replicas=10, executor=pool, **options)
    icg.merge([tmp_path / "0", tmp_path / "1"]).save(merged)
    assert 0 < icg.load(merged).first_passage.reached[:, 0].sum() < 20
    run = icg.resume(merged, 6000, checkpoint_every=0)
    assert_same_run(run, icg.load(whole))
    np.testing.assert_array_equal(run.first_passage.steps, expected.steps)
    assert (np.ptp(run.positions[expected.reached[:, 0]], axis=1) == 29).all()
    with pytest.raises(ValueError, match="keeps no records"):
        icg.resume(merged, 7000, every=10)


def test_a_time_limit_censors_at_the_step_reached():
    game = icg.Game(10**6, 5)
    result = icg.first_passage(game, 10**6 - 1, max_steps=1e15, max_time=0, seed=1)
    assert not result.finished
    assert result.steps[0, 0] == result.horizon < 1e15


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"widths": 30}, "widths must be at most 29"),
        ({"widths": []}, "widths must be a whole number, or a list"),
        ({"widths": [10.5]}, "widths must be a whole number"),
        ({"max_steps": -1}, "max_steps must be at least 0"),
    ],
)
def test_an_impossible_passage_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        icg.first_passage(GAME, **{"widths": 9, "max_steps": 10} | arguments)
