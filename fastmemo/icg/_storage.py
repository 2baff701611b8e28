"""Owning a file: one writer at a time, who replaces only what it found or wrote there."""

import contextlib
import errno
import glob
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

from fastmemo.icg.files import write_elsewhere, write_whole

_FINGERPRINT_BYTES = 2**16
_PARTIAL = "????????.partial"

_claimed: set[Path] = set()  # The system's locks do not keep two threads of a process apart.
_claimed_guard = threading.Lock()


class RunFileError(ValueError):
    """A file cannot be used as a run file. The message says why."""


class RunFileWarning(UserWarning):
    """A run is no longer at the path that was given. It is saved in the file ``path``."""

    path: Path


def as_path(path: Any, name: str) -> Path:
    """Check a path argument."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"{name} must be a path, not {type(path).__name__}")
    return Path(path).expanduser()


class OwnedFile(contextlib.ExitStack):
    """While entered, the right to replace the file that ``name`` led to at first."""

    def __init__(self, name: Path) -> None:
        super().__init__()
        self._name, self._absolute_name = name, name.absolute()
        self._path = Path(os.path.realpath(name))
        self._announced: Path | None = None

    def __enter__(self) -> Self:
        with _blaming(self._name), contextlib.ExitStack() as on_failure:
            on_failure.enter_context(_sole_writer(self._path, self._name))
            self._contents = _fingerprint_at(self._path)
            self._access: os.stat_result | None = None
            self.push(on_failure.pop_all())
        return self

    def replace(self, write: Callable[[BinaryIO], object]) -> None:
        """Write the file anew. If it is gone or is another's, take a new one from now on."""
        written = self._contents

        def write_and_note(file: BinaryIO) -> None:
            nonlocal written
            write(file)
            written, self._access = _fingerprint(file), os.fstat(file.fileno())

        def write_new(path: Path) -> None:
            write_whole(path, write_and_note, like=self._access)
            self.enter_context(_sole_writer(path, path))

        with _blaming(self._name):
            if not self._replace_if_ours(write_and_note):
                self._path = write_elsewhere(self._path, write_new)
        self._contents = written
        if self._path != self._announced and not self._is_named():
            warning = RunFileWarning(
                f"{self._name} was removed, moved or replaced during the run, "
                f"which is saved in {self._path}"
            )
            warning.path = self._announced = self._path
            warnings.warn(warning, stacklevel=2)

    def _replace_if_ours(self, write: Callable[[BinaryIO], object]) -> bool:
        def is_ours() -> bool:
            return _fingerprint_at(self._path) == self._contents

        # The caller has read the file by its name, which may have led to another by then.
        if self._access is None and not self._is_named():
            return False
        try:
            return is_ours() and write_whole(self._path, write, only_if=is_ours)
        except (FileNotFoundError, NotADirectoryError):  # Its folder has just gone.
            return False

    def _is_named(self) -> bool:
        return self._path == Path(os.path.realpath(self._absolute_name))


def _fingerprint(file: BinaryIO) -> bytes:
    """Return the end of a run file, which lists the size and checksum of every array.

    Unlike an inode or a date, it means the same on every file system, and survives `touch`.
    """
    file.seek(max(file.seek(0, os.SEEK_END) - _FINGERPRINT_BYTES, 0))
    return file.read()


def _fingerprint_at(path: Path) -> bytes | None:
    """Return None if nothing is there, and no bytes for what cannot be read as a file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _fingerprint(file)
    return b"" if os.path.lexists(path) else None


@contextlib.contextmanager
def _sole_writer(path: Path, name: Path) -> Iterator[None]:
    """Keep other writers from ``path``. The system lets them in if the process dies."""
    lock = path.parent / f".{path.name}.lock"
    with _claimed_guard:
        if lock in _claimed:
            raise RunFileError(f"{name} is being written by another thread")
        _claimed.add(lock)
    try:
        while True:
            with lock.open("ab") as file:
                is_locked = _lock(file, name)
                if not _is_at(file, lock):  # The last holder removed it just after it was opened.
                    continue
                try:
                    if is_locked:  # so any half-written file is a dead process's
                        for partial in path.parent.glob(f".{glob.escape(path.name)}.{_PARTIAL}"):
                            with contextlib.suppress(OSError):
                                partial.unlink()
                    yield
                    return
                finally:
                    with contextlib.suppress(OSError):
                        if _is_at(file, lock):
                            lock.unlink()
    finally:
        _claimed.discard(lock)


def _lock(file: BinaryIO, name: Path) -> bool:
    """Return whether the file system has locks. Unlike flock's, these do not pass to a fork."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            raise RunFileError(f"{name} is being written by another process") from None
        return False
    return True


def _is_at(file: BinaryIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def _blaming(name: Path) -> Iterator[None]:
    """Make errors name the user's file, and not a hidden one beside it."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write {name}: {error.strerror or error}") from error
