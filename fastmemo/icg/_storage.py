"""Owning a file: one writer at a time, and never half written."""

import contextlib
import errno
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

_claimed: set[Path] = set()  # The system's locks do not keep two threads of a process apart.
_claimed_guard = threading.Lock()


class RunFileError(ValueError):
    """A file cannot be used as a run file. The message says why."""


def as_path(path: Any, name: str) -> Path:
    """Check a path argument."""
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"{name} must be a path, not {type(path).__name__}")
    return Path(path).expanduser()


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Hold the right to write ``path``. The system releases it if the process dies."""
    lock = _beside(path, "lock")
    with _claimed_guard:
        if lock in _claimed:
            raise RunFileError(f"{path} is being written by another thread")
        _claimed.add(lock)
    try:
        with _locked(lock, path):
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    lock.unlink()
    finally:
        _claimed.discard(lock)


def _locked(lock: Path, path: Path) -> BinaryIO:
    """Open and lock the lock file. Unlike flock's, this lock does not pass to forked workers."""
    while True:
        with contextlib.ExitStack() as on_failure, _blaming(path):
            file = on_failure.enter_context(lock.open("ab"))
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise RunFileError(f"{path} is being written by another process") from None
            # The last holder may have removed the lock file just after it was opened here.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                    on_failure.pop_all()
                    return file


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of ``path`` once it is whole and on disk.

    The caller must be the `sole_writer`, which is why the temporary name can be fixed, and what a
    killed process leaves under it is reused.
    """
    target, partial = path.resolve(), _beside(path, "partial")
    with _blaming(path):
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        if sys.platform != "win32":
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _beside(path: Path, purpose: str) -> Path:
    target = path.resolve()
    return target.parent / f".{target.name}.{purpose}"


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Make errors name the user's file, and not a hidden one beside it."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from error
