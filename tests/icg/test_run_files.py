import dataclasses
import errno
import io
import json
import os
import signal
import subprocess
import sys
import time
import weakref
import zipfile
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastmemo import icg
from fastmemo.icg import _checkpoints, _pace, _storage
from tests.icg.checks import assert_same_run

GAME = icg.Game(30, 8, beta=0.5)
OPTIONS = {"replicas": 3, "seed": 9, "observe": ("width", "energy", "lattice", "density")}
VERSION_1 = Path(__file__).with_name("format-1") / "finished.npz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


def interrupted(path, monkeypatch, *arguments, **options):
    """Leave a run in ``path`` as Ctrl-C after its first round would."""
    real_rounds = _checkpoints.rounds

    def one_round(*arguments, **options):
        yield from islice(real_rounds(*arguments, **options), 2)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(_checkpoints, "rounds", one_round)
        patch.setattr(_pace, "_SHORTEST_ROUND_SECONDS", 0)
        with pytest.raises(KeyboardInterrupt):
            icg.simulate(*arguments, checkpoint=path, checkpoint_every=0, **options)
    run = icg.load(path)
    assert 0 < run.steps < run.total_steps
    return run


def rewrite(source, target, header=(), **changes):
    with np.load(source) as archive:
        arrays = dict(archive)
    arrays["header"] = json.dumps(json.loads(str(arrays["header"])) | dict(header))
    for name, change in changes.items():
        arrays[name] = change(arrays[name])
    np.savez(target, **{name: array for name, array in arrays.items() if array is not None})


def test_a_saved_run_loads_whole_and_plain_numpy_opens_it(tmp_path):
    run, path = icg.simulate(GAME, 5000, **OPTIONS), tmp_path / "no suffix"
    run.save(path)
    assert_same_run(icg.load(path), run)
    assert list(tmp_path.iterdir()) == [path]
    with np.load(path, allow_pickle=False) as archive:
        assert json.loads(str(archive["header"]))["game"]["sites"] == 30
        np.testing.assert_array_equal(archive["width"], run.width)


def test_the_same_call_continues_its_file_and_adopts_its_seed(path, monkeypatch):
    partial = interrupted(path, monkeypatch, GAME, 1e5, replicas=3)
    assert not partial.finished
    assert partial.width.shape == (3, len(partial.times))
    expected = icg.simulate(GAME, 1e5, replicas=3, seed=partial.seed)
    for _ in range(2):
        assert_same_run(icg.simulate(GAME, 1e5, replicas=3, checkpoint=path), expected)
    assert_same_run(icg.load(path), expected)


def test_an_extended_run_keeps_its_stride_and_its_records(path):
    icg.simulate(GAME, 1000, every=100, checkpoint=path, **OPTIONS)
    for _ in range(2):
        assert_same_run(icg.resume(path, 2050), icg.simulate(GAME, 2050, every=100, **OPTIONS))
    assert icg.resume(path, 2200).times[-4:].tolist() == [2000, 2050, 2100, 2200]
    assert icg.resume(path, 4000, every=1000).times[-3:].tolist() == [2200, 3000, 4000]
    with pytest.warns(UserWarning, match="times left out"):
        run = icg.resume(path, 5000, times=[10, 4500])
    assert run.times[-2:].tolist() == [4000, 4500]
    assert_same_run(run, icg.simulate(GAME, 5000, times=run.times, **OPTIONS))
    assert icg.resume(path, 1e4).times[-1] == 1e4
    with pytest.raises(ValueError, match="steps is the new total"):
        icg.resume(path, 5)
    with pytest.raises(ValueError, match="times all lie before step 10,000"):
        icg.resume(path, 2e4, times=[5, 7])


def test_a_default_stride_grows_with_the_run(path):
    first = icg.simulate(GAME, 1e4, checkpoint=path, seed=1)
    small = path.stat().st_size
    icg.resume(path, 1e9, max_time=0)
    run = icg.load(path)
    schedule = np.concatenate([run.times, run.pending_times])
    np.testing.assert_array_equal(schedule, [*first.times, *range(10**6, 10**9 + 1, 10**6)])
    assert path.stat().st_size < 2 * small
    assert icg.resume(path, 1e12, max_time=0).every == 10**9


def test_a_chosen_stride_stays_even_if_it_was_the_default(path):
    icg.simulate(GAME, 1e4, every=10, checkpoint=path)
    assert len(icg.resume(path, 1e5).times) == 10_001


@pytest.mark.parametrize(("every", "later"), [(10**7, 10**7), (20_000, 10**6)])
def test_format_1_keeps_a_stride_unless_it_was_the_default(path, every, later):
    rewrite(VERSION_1, path, {"every": every})
    assert icg.resume(path, 1e9, max_time=0).every == later


def test_jobs_extended_at_different_steps_still_merge(tmp_path):
    paths = tmp_path / "early", tmp_path / "late"
    assert not icg.simulate(GAME, 2e7, seed=1, checkpoint=paths[0], max_time=0).finished
    icg.simulate(GAME, 2e7, seed=1, checkpoint=paths[1], first_replica=1)
    merged = icg.merge(icg.resume(path, 4e7) for path in paths)
    assert len(merged.times) == 1001 + 400


def test_jobs_extended_in_different_stages_merge_on_shared_times(tmp_path):
    def job(replica, *totals):
        path, options = tmp_path / str(replica), {"first_replica": replica, "replicas": 1}
        icg.simulate(GAME, 1e4, checkpoint=path, **OPTIONS | options)
        return [icg.resume(path, steps) for steps in totals][-1]

    jobs = [job(0, 2e4, 1e5), job(1, 1e5)]
    times = [*range(0, 10**4, 10), *range(10**4, 10**5 + 1, 100)]
    direct = icg.simulate(GAME, 1e5, times=times, **OPTIONS | {"replicas": 2, "first_replica": 0})
    merged = icg.merge(jobs)
    assert merged.times.tolist() == times
    np.testing.assert_equal((merged._state, merged._records), (direct._state, direct._records))
    with pytest.warns(UserWarning, match="keeps the 1,901 that they share"):
        icg.merge([jobs[0], job(2, 5e4, 1e5)])


@pytest.mark.parametrize("times", [icg.log_times(1e13, 20), [0, 100, 10**13]])
def test_a_shortened_plan_records_its_last_step(path, times):
    icg.simulate(GAME, 1e13, times=times, checkpoint=path, max_time=0)
    assert icg.resume(path, 6e7).times.tolist() == [*(t for t in times if t < 6e7), 6e7]


def test_past_times_that_were_never_recorded_are_named(path):
    icg.simulate(GAME, 1e4, every=100, checkpoint=path)
    with pytest.warns(UserWarning, match="left out: 1 from step 50,") as caught:
        run = icg.resume(path, 2e4, times=[50, 100, 20_000])
    assert (run.times[-2:].tolist(), caught[0].filename) == ([10_000, 20_000], __file__)


@pytest.mark.parametrize(
    ("times", "ratio"),
    [
        (icg.log_times(1e4), 1.097),
        (icg.log_times(100), 1.048),
        (icg.log_times(1e4, 5), 10),
        (2 ** np.arange(8), 2),
    ],
)
def test_a_log_spaced_run_stays_so(path, times, ratio):
    icg.simulate(GAME, times[-1], times=times, checkpoint=path)
    for steps in (1e6, 1e7):
        run = icg.resume(path, steps)
    added = run.times[len(times) - 1 :]
    assert (run.every, added[-1]) == (None, 1e7)
    np.testing.assert_allclose(np.log(added[1:] / added[:-1]), np.log(ratio), rtol=0.3)


@pytest.mark.parametrize("times", [range(0, 1001, 50), range(990, 1001), [1000], [1, 300, 1000]])
def test_other_times_go_on_at_the_default_stride(path, times):
    icg.simulate(GAME, 1000, times=times, checkpoint=path)
    assert icg.resume(path, 1e5).times[len(times) :].tolist() == list(range(1100, 100_001, 100))


def with_little_memory(statement):
    """Return what a statement raises in a process that may take only 100 MB more."""
    script = (
        "import resource, psutil; from fastmemo import icg\n"
        "room = psutil.Process().memory_info().vms + 10**8\n"
        f"resource.setrlimit(resource.RLIMIT_AS, (room, room)); {statement}"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return result.stderr.splitlines()[-1]


def test_a_plan_that_does_not_fit_changes_nothing(path, monkeypatch):
    icg.simulate(icg.Game(1000, 5), 10, observe="lattice", checkpoint=path)
    before = path.read_bytes()
    assert "MemoryError" in with_little_memory(f"icg.resume({str(path)!r}, 4e5, every=1)")
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result([4096, 4096] + [1000] * 8))
    with pytest.raises(OSError, match=r"it would grow to 0\.0\d+ GiB"):
        icg.resume(path, 1e4, every=1)
    assert path.read_bytes() == before


def test_a_sound_file_is_never_called_damaged(path, monkeypatch):
    icg.simulate(icg.Game(10**6, 5), 150, every=1, observe="lattice").save(path)
    assert with_little_memory(f"icg.load({str(path)!r})").startswith("MemoryError: there is too")

    class Failing(io.FileIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return super().read(size)

    monkeypatch.setattr(Path, "open", lambda path, mode: Failing(path))
    with pytest.raises(OSError, match=r"cannot read .*Input/output error"):
        icg.load(path)


@pytest.mark.parametrize("saved", [False, True])
def test_max_time_returns_a_run_that_can_go_on(path, saved):
    icg.simulate(GAME, 1, **OPTIONS)  # to compile
    began = time.monotonic()
    run = icg.simulate(
        GAME, 1e14, every=1e12, max_time=0.2, checkpoint=path if saved else None, **OPTIONS
    )
    assert time.monotonic() - began > 0.1
    assert 0 < run.steps < run.total_steps
    if not saved:
        run.save(path)
    assert_same_run(icg.load(path), run)
    steps = run.steps + 999
    assert_same_run(icg.resume(path, steps), icg.simulate(GAME, steps, every=1e12, **OPTIONS))


def test_a_large_short_ensemble_reaches_checkpoints_on_the_way(path, monkeypatch):
    assert interrupted(path, monkeypatch, GAME, 8000, replicas=10_000, observe=()).steps < 4000


def test_a_continued_run_frees_the_records_that_it_loaded(path, monkeypatch):
    icg.simulate(GAME, 100, checkpoint=path)
    loaded, held_at_each_save = [], []

    def load(path):
        run = icg.load(path)
        loaded.append(weakref.ref(run._records["width"]))
        return run

    def write(run, file):
        held_at_each_save.append(loaded[0]() is not None)

    monkeypatch.setattr(_checkpoints, "load", load)
    monkeypatch.setattr(_checkpoints, "write", write)
    monkeypatch.setattr(_checkpoints, "_WORK_PER_SAVE", 0)
    icg.resume(path, 200, checkpoint_every=0)
    assert held_at_each_save == [False, False]


def test_a_finished_file_is_not_written_again(path):
    icg.simulate(GAME, 100, checkpoint=path)
    written = path.stat().st_mtime_ns
    icg.resume(path), icg.simulate(GAME, 100, checkpoint=path)
    assert path.stat().st_mtime_ns == written


def test_a_signal_during_a_save_waits_for_it(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        icg.simulate(GAME, 100, checkpoint=path)
    assert icg.load(path).total_steps == 100
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_a_run_can_be_cut_short_where_it_stands(path, monkeypatch):
    partial = interrupted(path, monkeypatch, GAME, 1e9, every=1e6, **OPTIONS)
    run = icg.resume(path, partial.steps)
    assert run.finished
    assert_same_run(run, icg.simulate(GAME, partial.steps, every=1e6, **OPTIONS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed"),
        ({"game": dataclasses.replace(GAME, beta=0.6)}, "game"),
        ({"replicas": 4}, "replica"),
        ({"first_replica": 3}, "replica"),
        ({"observe": "width"}, "observables"),
        ({"start": [0] * 22 + [1] * 8}, "start"),
        ({"steps": 50}, "steps|lost"),
        ({"every": 7}, "times|lost"),
    ],
)
def test_a_different_run_is_never_overwritten(path, change, message):
    arguments = {"game": GAME, "steps": 100, **OPTIONS}
    icg.simulate(**arguments, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(icg.RunFileError, match=message):
        icg.simulate(**arguments | change, checkpoint=path)
    with pytest.raises(icg.RunFileError, match=message):
        icg.simulate(**arguments | change).save(path)
    assert path.read_bytes() == before


def test_a_later_stage_may_replace_an_earlier_one(path):
    for steps in (100, 100, 200):
        icg.simulate(GAME, steps, every=10, **OPTIONS).save(path)
        assert icg.load(path).steps == steps


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("my notes"), "not a fastmemo run file"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: np.savez(path, x=[1]), "not a fastmemo run file"),
        (lambda path: np.savez(path, header=[None]), "not a fastmemo run file"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "not a fastmemo run file"),
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-100]), "truncated"),
        (lambda path: rewrite(VERSION_1, path, {"format_version": 3}), "newer format 3"),
        (lambda path: rewrite(VERSION_1, path, {"steps": 10}), "inconsistent"),
        (lambda path: rewrite(VERSION_1, path, {"game": {}}), "inconsistent: .*'sites'"),
        (lambda path: rewrite(VERSION_1, path, {"game": {"field": 1}}), "field=1.* upgrade"),
        (lambda path: rewrite(VERSION_1, path, {"game": {"walls": "open"}}), "open.* upgrade"),
        (lambda path: rewrite(VERSION_1, path, {"observe": [{"gap": 1}]}), "gap.* upgrade"),
        (lambda path: rewrite(VERSION_1, path, width=lambda a: None), "lacks 'width'"),
        (lambda path: rewrite(VERSION_1, path, width=lambda a: a + 1), "do not add up"),
        (lambda path: rewrite(VERSION_1, path, positions=lambda a: a[:, ::-1]), "overlap or cross"),
        (lambda path: rewrite(VERSION_1, path, times=lambda a: a[[0, 2, 1, 3]]), "out of order"),
        (lambda path: rewrite(VERSION_1, path, generator=lambda a: a[1:]), "generator is uint64"),
        (lambda path: rewrite(VERSION_1, path, positions=lambda a: a + 999), "off the lattice"),
        (lambda path: rewrite(VERSION_1, path, block=lambda a: a * [1, 1, 9]), "missing particles"),
        (lambda path: rewrite(VERSION_1, path, block=lambda a: a * [0, 1, 1]), "a block ended"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is_and_left_alone(path, make, message):
    make(path)
    before = path.read_bytes()
    for use in (icg.load, icg.resume, lambda path: icg.simulate(GAME, 9, checkpoint=path)):
        with pytest.raises(icg.RunFileError, match=message):
            use(path)
    assert path.read_bytes() == before


def test_a_newer_stream_opens_but_is_not_continued(path):
    rewrite(VERSION_1, path, {"stream_version": 99})
    np.testing.assert_array_equal(icg.load(path).width, icg.load(VERSION_1).width)
    with pytest.raises(icg.RunFileError, match="newer random stream 99"):
        icg.resume(path, 1e8)


def test_a_file_from_a_big_endian_machine_loads(path):
    def swap(array):
        return array.astype(array.dtype.newbyteorder())

    rewrite(VERSION_1, path, positions=swap, generator=swap, times=swap, width=swap)
    assert_same_run(icg.load(path), icg.load(VERSION_1))


def test_a_file_that_numpy_has_compressed_or_transposed_loads(path):
    with np.load(VERSION_1) as archive:
        np.savez_compressed(path, **archive)
    assert_same_run(icg.load(path), icg.load(VERSION_1))
    rewrite(VERSION_1, path, width=np.asfortranarray, positions=np.asfortranarray)
    assert_same_run(icg.load(path), icg.load(VERSION_1))


def test_an_unwritable_path_is_reported_before_the_work(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cannot write .*run\.npz"):
        icg.simulate(GAME, 1e15, checkpoint=tmp_path / "missing" / "run.npz")
    with pytest.raises(icg.RunFileError, match="not a fastmemo run file"):
        icg.simulate(GAME, 1e15, checkpoint=tmp_path)


def test_a_link_is_followed_and_kept(path):
    link = path.with_name("link.npz")
    link.symlink_to(path)
    run = icg.simulate(GAME, 100, checkpoint=link)
    assert link.is_symlink()
    assert_same_run(icg.load(path), run)


def test_one_writer_within_a_process(path):
    with _storage.OwnedFile(path), pytest.raises(icg.RunFileError, match="another thread"):
        icg.simulate(GAME, 10, checkpoint=path)


def test_the_file_is_on_disk_before_it_gets_its_name(path, monkeypatch):
    named_when_synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: named_when_synced.append(path.exists()))
    icg.simulate(GAME, 10).save(path)
    assert named_when_synced == [False, True]


@pytest.fixture(scope="module")
def small_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "run.npz"
    icg.simulate(GAME, 1500, every=500, **OPTIONS).save(path)
    return path


@settings(max_examples=300)
@given(where=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_damaged_bytes_give_the_run_or_an_error(small_file, where, flip, cut):
    data, damaged = bytearray(small_file.read_bytes()), small_file.with_name("damaged.npz")
    at = int(where * len(data))
    data[at] ^= flip
    damaged.write_bytes(data[:at] if cut else data)
    try:
        run = icg.load(damaged)
    except icg.RunFileError:
        return
    assert_same_run(run, icg.load(small_file))


@settings(max_examples=200)
@given(
    name=st.sampled_from(["positions", "block", "times", "start", "replica_ids", "width_moments"]),
    index=st.integers(0, 99),
    value=st.integers(-3, 40) | st.integers(-(2**31), 2**31 - 1),
    header=st.dictionaries(
        st.sampled_from(["steps", "total_steps", "every", "seed", "observe", "game"]),
        st.none() | st.integers(-1, 2500) | st.floats() | st.text(max_size=2) | st.lists(st.none()),
        max_size=1,
    ),
)
def test_edited_values_give_a_playable_run_or_an_error(small_file, name, index, value, header):
    def edit(array):
        array.flat[index % array.size] = value
        return array

    edited = small_file.with_name("edited.npz")
    rewrite(small_file, edited, header, **{name: edit})
    try:
        icg.load(edited)
    except icg.RunFileError:
        return
    run = icg.resume(edited, 3000)
    assert run.lattice[:, -1].sum() == run.replicas * GAME.particles
    assert_same_run(icg.load(edited), run)
