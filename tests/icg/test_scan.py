import numpy as np
import pytest
import tqdm

from fastmemo import icg
from tests.icg.checks import assert_same_run

GAMES = [icg.Game(30, 8), icg.Game(30, 8), icg.Game(40, 9, beta=1, moves=3)]


def test_each_game_has_its_own_stream_and_its_seed_reproduces_it():
    runs = icg.scan(iter(GAMES), 200, replicas=3000, every=100, seed=1)
    assert [run.game for run in runs] == GAMES
    assert abs(np.corrcoef(runs[0].width[:, -1], runs[1].width[:, -1])[0, 1]) < 4.5 / 3000**0.5
    assert_same_run(
        runs[2], icg.simulate(GAMES[2], 200, replicas=3000, every=100, seed=runs[2].seed)
    )
    assert {run.seed for run in icg.scan(GAMES, 0, seed=2)}.isdisjoint(run.seed for run in runs)


def test_a_scan_goes_on_from_its_folder_under_one_bar(tmp_path, monkeypatch):
    bars = []

    class Bar(tqdm.tqdm):
        def __enter__(self):
            bars.append(self)
            return self

    monkeypatch.setattr(tqdm, "tqdm", Bar)
    options = {"replicas": 2, "checkpoint": tmp_path / "new" / "scan"}
    early = icg.scan(GAMES[:1], 1e7, **options)
    early += icg.scan(GAMES, 1e7, max_time=0, **options)[1:]
    assert [run.finished for run in early] == [True, False, False]
    runs = icg.scan(GAMES, 1e7, progress=True, **options)
    assert runs.finished
    assert [run.seed for run in runs] == [run.seed for run in early]
    assert_same_run(icg.load(options["checkpoint"] / "2.npz"), runs[2])
    assert [(bar.n, bar.total) for bar in bars] == [(6e7, 6e7)]


def test_the_jobs_of_a_scan_merge_game_by_game():
    jobs = [icg.scan(GAMES, 100, first_replica=job, seed=1) for job in (0, 1)]
    whole = icg.scan(GAMES, 100, replicas=2, seed=1)
    for expected, *parts in zip(whole, *jobs, strict=True):
        assert_same_run(icg.merge(parts), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observe": icg.Tagged(8)}, "particles must be at most 7"),
        ({"start": np.arange(40) < 9}, "start must be a lattice of 30"),
        ({"games": [GAMES[0], "game"]}, "games must be a list"),
        ({"games": []}, "games must be a list"),
    ],
)
def test_a_late_game_is_checked_before_the_first_is_played(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        icg.scan(**{"games": GAMES[::-1], "steps": 1e15} | options)


def test_a_table_says_which_game_and_seed_each_row_came_from():
    observe = ["energy", "lattice", icg.Tagged([0, -1]), icg.Current(7)]
    run = icg.simulate(GAMES[2], 90, every=45, replicas=4, observe=observe, seed=2**100)
    frame = run.to_frame()
    assert list(frame)[:6] == [
        "step",
        "mean_width",
        "width_se",
        "entropy",
        "mean_energy",
        "energy_se",
    ]
    assert frame.sweeps.tolist() == pytest.approx([0, 5, 10])
    np.testing.assert_allclose(frame["mean_tagged_-1"], run.observed["tagged"][..., 1].mean(axis=0))
    np.testing.assert_allclose(frame.current_se, run.observed["current"].std(axis=0, ddof=1) / 2)
    assert icg.Game(**frame[list(vars(run.game))].iloc[0]) == run.game

    runs = icg.Scan([icg.simulate(GAMES[0], 7, seed=1), run, icg.simulate(GAMES[0], 1, seed=2**63)])
    table = runs.to_frame(final=True)
    assert table.seed.tolist() == [1, 2**100, 2**63]
    assert table.step.tolist() == [7, 90, 1]
    assert table.mean_energy.isna().tolist() == [True, False, True]
    assert len(runs.to_frame()) == 8 + 3 + 2
