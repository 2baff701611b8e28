"""Getting results out: checked before a run, and after it each apart from the others."""

import csv
import errno
import io
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from fastmemo import plot
from fastmemo._arrays import Array
from fastmemo.cli._reports import Report
from fastmemo.icg.files import write_whole

_ROWS_AT_A_TIME = 2**16
_NO_READER = (errno.EPIPE, errno.EIO)


class Outputs:
    """The ``--csv`` and ``--plot`` of a command. Making this refuses any that is bound to fail."""

    def __init__(self, table: Path | None, figure: Path | None, run_files: Iterable[Path]) -> None:
        self._paths: dict[str, Path] = {}
        taken = {os.path.realpath(path) for path in run_files}
        for option, name in (("--csv", table), ("--plot", figure)):
            if name is None:
                continue
            # Follow links now, since they may lead to another job's files by the end.
            path = self._paths[option] = name if _is_stream(name) else Path(os.path.realpath(name))
            if str(path) in taken or _is_archive(path):
                raise ValueError(f"{option} would overwrite {name}; choose another file")
            taken.add(str(path))
            try:
                _try_writing(path)
            except OSError as error:
                raise ValueError(f"{option} cannot write {name}: {error.strerror}") from None
        self._format = figure and _as_format(figure)

    def deliver(self, report: Report, *, is_saved: bool = True) -> None:
        """Write the files, then print the text. Only then raise OSError for all that failed."""
        writers: dict[str, Callable[[BinaryIO], object]] = {
            "--csv": lambda file: write_csv(report.columns(), file),
            "--plot": lambda file: plot.overview(report.drawn).savefig(file, format=self._format),
        }
        failures = []
        for option, path in self._paths.items():
            try:
                _write(path, writers[option])
            except Exception as error:  # Whatever it was, the other outputs are still wanted.
                cause = getattr(error, "strerror", None) or repr(error)
                failures.append(f"{option} could not write {path}: {cause}")
        try:
            print(report.text, flush=True)
        except OSError as error:
            if error.errno not in _NO_READER or not (is_saved or self._paths):
                failures.append(f"the summary could not be printed: {error.strerror}")
        if failures:
            raise OSError("; ".join(failures))


def _is_stream(path: Path) -> bool:
    return _is_standard_output(path) or (path.exists() and not path.is_file())


def _is_standard_output(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


def _is_archive(path: Path) -> bool:
    return path.is_file() and zipfile.is_zipfile(path)


def _try_writing(path: Path) -> None:
    if not _is_stream(path):
        write_whole(path, lambda file: None, only_if=lambda: False)
    elif path.is_dir() or not os.access(path, os.W_OK):
        path.open("ab").close()  # This fails, with the system's own words.


def _as_format(path: Path) -> str:
    """Return the format that a figure's name asks for, once a trial has shown that it works."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "--plot needs matplotlib, which fastmemo's 'plot' extra installs"
        ) from error
    trial, name = Figure(figsize=(1, 1)), path.suffix[1:].lower()
    if name not in trial.canvas.get_supported_filetypes():
        raise ValueError(f"--plot must end in a format such as .png, .svg or .pdf: {path}")
    trial.suptitle("trial")
    try:
        trial.savefig(io.BytesIO(), format=name)
    except Exception as error:  # such as a missing LaTeX
        raise ValueError(f"--plot cannot write {path}: {error}") from None
    return name


def _write(path: Path, write: Callable[[BinaryIO], object]) -> None:
    if _is_stream(path):
        stream = os.fdopen(os.dup(1), "wb") if _is_standard_output(path) else path.open("wb")
        with closing(stream.raw):  # The buffer would wait for a stalled reader, even on a signal.
            write(stream)
            stream.flush()
    elif not write_whole(path, write, only_if=lambda: not _is_archive(path)):
        raise OSError(errno.EEXIST, "a run file has taken its place")


def write_csv(columns: Mapping[str, Array], file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for first in range(0, max(map(len, columns.values())), _ROWS_AT_A_TIME):
        pieces = (column[first : first + _ROWS_AT_A_TIME].tolist() for column in columns.values())
        writer.writerows(zip(*pieces, strict=True))
    text.detach()
