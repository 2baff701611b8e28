"""Writing a file whole or not at all, as run files and the command line's outputs are."""

import contextlib
import errno
import os
import secrets
import stat
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

__all__ = ["write_elsewhere", "write_whole"]

_UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP}


def write_whole(
    path: Path,
    write: Callable[[BinaryIO], object],
    *,
    like: os.stat_result | None = None,
    only_if: Callable[[], bool] = lambda: True,
) -> bool:
    """Write a hidden file, and give it the name ``path`` once it is whole and on disk.

    Parameters
    ----------
    path
        The file to make or replace. If it is a link, the link is replaced.
    write
        Writes the contents to an open file.
    like
        Has the mode, group and owner to give the file. By default, those of the file replaced.
    only_if
        Asked at the last moment whether ``path`` may still be replaced.

    Returns
    -------
    bool
        Whether it was.

    Examples
    --------
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_whole(Path(folder, "notes.txt"), lambda file: file.write(b"all or nothing"))
    True
    """
    if path.exists():
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        like = like or path.stat()
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("x+b") as file:
            if like:
                _copy_access(like, file.fileno())
            write(file)
            file.flush()
            _sync(file.fileno())
        if not only_if():
            return False
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    # Many systems cannot sync a folder. The worst outcome is the previous file, after a power cut.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return True


def write_elsewhere(path: Path, write: Callable[[Path], object]) -> Path:
    """Find a new name for what was meant for ``path``, and write it there.

    Parameters
    ----------
    path
        Its folder is tried first, then the working folder, the home folder and the temporary one.
    write
        Writes the contents to a path, or raises `OSError`.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> write_elsewhere(Path("run.npz"), lambda path: None).name
    'run-rescued-....npz'
    """
    name = f"{path.stem}-rescued-{secrets.token_hex(4)}{path.suffix}"

    def write_in(folder: str | Path) -> Path:
        write(elsewhere := Path(folder).expanduser().absolute() / name)
        return elsewhere

    for folder in (path.parent, ".", "~"):
        with contextlib.suppress(OSError, RuntimeError):  # The second is for a user with no home.
            return write_in(folder)
    return write_in(tempfile.gettempdir())


def _copy_access(like: os.stat_result, descriptor: int) -> None:
    """Do as much as this user and this file system allow."""
    if sys.platform != "win32":
        for owner in (-1, like.st_uid):
            with contextlib.suppress(OSError):
                os.fchown(descriptor, owner, like.st_gid)
        with contextlib.suppress(OSError):
            os.fchmod(descriptor, stat.S_IMODE(like.st_mode))


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
