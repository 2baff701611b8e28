"""The files in format-N/ were written by the first release of each. They pin the streams too."""

import csv
import hashlib
import json
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

from fastmemo import icg
from fastmemo.icg._engine import engine_of
from tests.icg.checks import assert_same_run

FOLDER = Path(__file__).with_name("format-1")
EVERYTHING = ("width", "energy", "lattice", "density")
CALLS = {
    "finished": {
        "game": icg.Game(1400, 1200, walls="sticky", moves=2, beta=0.5, dynamics="glauber"),
        "steps": 3e7, "every": 1e7, "replicas": 3, "seed": 9, "observe": EVERYTHING,
    },
    "unfinished": {
        "game": icg.Game(30, 8),
        "steps": 3e7, "every": 2e6, "replicas": 3, "seed": 11, "observe": EVERYTHING,
    },
    "unfinished-jammed": {
        "game": icg.Game(3000, 2000, beta=-1.5), "steps": 2e7, "times": icg.log_times(2e7, 12),
        "replicas": 2, "first_replica": 5, "seed": 2**100, "observe": "energy",
    },
    "not-begun": {
        "game": icg.Game(9, 3, dynamics="glauber"), "steps": 5000, "every": 1000, "seed": 1,
    },
    "own-starts": {
        "game": icg.Game(6, 2, walls="sticky", moves=3), "steps": 7, "replicas": 2, "seed": 0,
        "start": [[0, 1, 0, 1, 0, 0], [0, 0, 1, 1, 0, 0]], "observe": (),
    },
}  # fmt: skip


def copy_of(name, tmp_path):
    return Path(shutil.copy(FOLDER / f"{name}.npz", tmp_path))


@pytest.mark.parametrize("name", [*CALLS, "cold"])
def test_format_1_loads_whole_and_is_saved_as_format_2(name, tmp_path):
    run = icg.load(FOLDER / f"{name}.npz")
    run.save(tmp_path / "new.npz")
    assert_same_run(icg.load(tmp_path / "new.npz"), run)
    with np.load(FOLDER / f"{name}.npz") as old, np.load(tmp_path / "new.npz") as new:
        old, new = dict(old), dict(new)
    before, after = (json.loads(str(arrays.pop("header"))) for arrays in (old, new))
    np.testing.assert_equal(new, old)
    assert (before.pop("format_version"), after["format_version"]) == (1, 2)
    assert before.pop("game").items() < after["game"].items()
    del before["fastmemo_version"]
    assert before.items() < after.items()


@pytest.mark.parametrize("name", CALLS)
def test_format_1_goes_on_to_the_same_bits(name, tmp_path):
    call, path = CALLS[name], copy_of(name, tmp_path)
    assert_same_run(icg.simulate(**call, checkpoint=path), icg.simulate(**call))
    longer = call | {"steps": 2 * call["steps"]}
    extended = icg.resume(path, longer["steps"])
    direct = icg.simulate(**longer | {"every": None, "times": extended.times})
    np.testing.assert_equal((extended._state, extended._records), (direct._state, direct._records))


def format_2_runs(folder, steps):
    """Play, or go on with, the runs in format-2/, which stand at 3,000 steps."""
    ring = icg.Game(20, 6, walls="periodic", bias=0.3, beta=1)
    middle = icg.Custom(numba.njit(lambda positions: positions[3]), "middle")
    observe = ["positions", icg.Tagged([0, -1]), icg.Current(19), middle]
    earlier = icg.simulate(icg.Game(20, 6, beta=-1), 9, replicas=3, start="equilibrium", seed=1)
    options = {"start": earlier, "seed": 1}
    if not (folder / "quench.npz").exists():
        icg.simulate(
            ring, 3000, every=1000, observe=observe, checkpoint=folder / "quench.npz", **options
        )
        icg.first_passage(
            earlier.game, [19, 9], max_steps=3000, checkpoint=folder / "passage.npz", **options
        )
    return (
        icg.resume(folder / "quench.npz", steps, observe=middle),
        icg.resume(folder / "passage.npz", steps),
    )


def test_format_2_goes_on_to_the_same_bits(tmp_path):
    kept = Path(shutil.copytree(FOLDER.with_name("format-2"), tmp_path / "kept"))
    for old, new in zip(format_2_runs(kept, 9000), format_2_runs(tmp_path, 9000), strict=True):
        assert_same_run(old, new)


def test_what_a_seed_produces_has_not_changed():
    with (FOLDER / "trajectories.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 30
    for row in rows:
        digest = row.pop("digest")
        game = icg.Game(**{name: it if it.isalpha() else float(it) for name, it in row.items()})
        run = icg.simulate(
            game, 300_007, every=9973, replicas=2, first_replica=3, seed=7, observe=EVERYTHING
        )
        arrays = run.width, run.energy, run.lattice, run.positions
        found = hashlib.sha256(b"".join(array.astype("<i8").tobytes() for array in arrays))
        assert found.hexdigest()[:16] == digest, game


@pytest.fixture
def raise_stream(monkeypatch):
    def raise_stream(game):
        monkeypatch.setattr(engine_of(game), "stream_version", engine_of(game).stream_version + 1)

    return raise_stream


def test_an_older_stream_goes_on_from_its_lattices_and_says_so(tmp_path, raise_stream):
    call, path = CALLS["unfinished"], copy_of("unfinished", tmp_path)
    old, on_old_stream = icg.load(path), icg.simulate(**call)
    raise_stream(call["game"])
    with pytest.warns(UserWarning, match="stream 1; from its lattices at step 4,444,444"):
        run = icg.resume(path, old.steps + 1, times=[old.steps, old.steps + 1])
    assert (run.stream_version, run.stream_since) == (2, old.steps)
    np.testing.assert_array_equal(run.lattice[:, :-2], old.lattice)
    np.testing.assert_array_equal(run.lattice[:, -2].nonzero()[1], old.positions.ravel())
    assert np.abs(run.positions - old.positions).sum(axis=1).max() <= 1
    assert_same_run(icg.load(path), run)

    assert (icg.resume(path, call["steps"]).positions != on_old_stream.positions).any()
    with pytest.raises(icg.RunFileError, match="stream_since"):
        icg.simulate(**call).save(path)


def test_jobs_of_an_older_stream_merge_with_newer_ones(raise_stream):
    game = icg.Game(30, 8)
    older = icg.simulate(game, 100, seed=1)
    raise_stream(game)
    newer = icg.simulate(game, 100, seed=1, first_replica=1)
    with pytest.warns(UserWarning, match=r"runs\[0\] followed random stream 1"):
        merged = icg.merge([older, newer])
    np.testing.assert_array_equal(merged.width, [older.width[0], newer.width[0]])
