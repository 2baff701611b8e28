"""What happens to a run whose path, folder or file system lets it down."""

import errno
import fcntl
import os
import shutil
import stat
from pathlib import Path

import pytest

from fastmemo import icg
from fastmemo.icg import _checkpoints
from tests.icg.checks import assert_same_run

GAME = icg.Game(30, 8)


@pytest.fixture(autouse=True)
def two_jobs(tmp_path, monkeypatch):
    """Folder a is for the run under test, and b holds another's finished run."""
    monkeypatch.chdir(tmp_path)
    Path("a").mkdir(), Path("b").mkdir(), Path("latest").symlink_to("a")
    icg.simulate(GAME, 100, seed=2).save("b/run.npz")


@pytest.fixture(params=["locks", "no locks"])
def play(request, monkeypatch):
    """Return a function that plays into latest/run.npz, with a mishap after the first save."""
    if request.param == "no locks":
        monkeypatch.setattr(fcntl, "lockf", failing(errno.ENOLCK))
    real_rounds = _checkpoints.rounds

    def play(mishap):
        def rounds(*arguments, **options):
            stages = real_rounds(*arguments, **options)
            yield next(stages)
            mishap()
            yield from stages

        monkeypatch.setattr(_checkpoints, "rounds", rounds)
        monkeypatch.setattr(_checkpoints, "_WORK_PER_SAVE", 0)
        return icg.simulate(GAME, 2e7, seed=1, checkpoint="latest/run.npz", checkpoint_every=0)

    return play


def failing(number):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    return fail


def shell(command):
    return lambda: os.system(command)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ln -sfn b latest", "a/run.npz"),
        ("cp b/run.npz a/run.npz", "a/run-rescued-*.npz"),
        ("ln -sf ../b/run.npz a/run.npz", "a/run-rescued-*.npz"),
        ("mv a old; cp -r b a", "a/run-rescued-*.npz"),
        ("rm -r a; ln -s b a", "a/run-rescued-*.npz"),
        ("rm a/run.npz", "a/run-rescued-*.npz"),
        ("rm -r a", "run-rescued-*.npz"),
    ],
)
def test_a_save_replaces_only_its_own_file(play, command, expected):
    other = Path("b/run.npz").read_bytes()
    with pytest.warns(icg.RunFileWarning) as caught:
        run = play(shell(command))
    (warning,) = (record.message for record in caught)
    assert [warning.path] == list(Path.cwd().glob(expected))
    assert str(warning).endswith(f"saved in {warning.path}")
    assert_same_run(icg.load(warning.path), run)
    assert Path("b/run.npz").read_bytes() == other
    assert "b" not in command or Path("latest/run.npz").read_bytes() == other


@pytest.mark.parametrize("command", ["cp b/run.npz a/run.npz", "rm -r a"])
def test_a_mishap_in_the_middle_of_a_save_loses_nothing(monkeypatch, command):
    mishaps = [command]
    monkeypatch.setattr(os, "fsync", lambda _: mishaps and os.system(mishaps.pop()))
    with pytest.warns(icg.RunFileWarning) as caught:
        run = icg.simulate(GAME, 100, seed=1, checkpoint="a/run.npz")
    assert_same_run(icg.load(caught[0].message.path), run)
    assert not Path("a").exists() or icg.load("a/run.npz").seed == 2


def test_a_link_turned_before_the_file_is_read_harms_neither(monkeypatch):
    own = icg.simulate(GAME, 100, checkpoint="a/run.npz")

    def load(path):
        os.system("ln -sfn b latest")
        return icg.load(path)

    monkeypatch.setattr(_checkpoints, "load", load)
    with pytest.warns(icg.RunFileWarning):
        icg.resume("latest/run.npz", 200)
    assert_same_run(icg.load("a/run.npz"), own)
    assert icg.load("b/run.npz").steps == 100


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "mishap",
    [shell("touch a/run.npz"), shell("cp a/run.npz x; mv x a/run.npz"), lambda: os.chdir("b")],
)
def test_a_file_that_is_still_the_runs_is_kept(play, mishap, tmp_path):
    run = play(mishap)
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["run.npz"]
    assert_same_run(icg.load(tmp_path / "a/run.npz"), run)
    assert icg.load(tmp_path / "b/run.npz").seed == 2


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_save_keeps_the_mode_and_the_group(mode):
    path = Path("b/run.npz")
    group = 4321 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    shutil.chown(path, group=group)
    path.chmod(mode)
    icg.resume(path, 200)
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) == (mode, group)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EINVAL])
def test_a_file_system_without_locks_modes_or_synced_folders_still_saves(monkeypatch, number):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            failing(number)()

    monkeypatch.setattr(os, "fsync", fsync)
    for module, name in ((fcntl, "lockf"), (os, "fchmod"), (os, "fchown")):
        monkeypatch.setattr(module, name, failing(number))
    run = icg.simulate(GAME, 100, checkpoint="a/run.npz")
    assert_same_run(icg.load("a/run.npz"), run)
    with pytest.raises(icg.RunFileError, match="a different run"):
        run.save("b/run.npz")


def test_a_file_that_did_not_reach_the_disk_replaces_nothing(monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(OSError, match=r"cannot write b/run\.npz: Input/output error"):
        icg.resume("b/run.npz", 200)
    assert icg.load("b/run.npz").total_steps == 100
