"""The ``fastmemo`` command."""

import contextlib
import gc
import os
import shlex
import signal
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Sequence

from fastmemo.cli._parser import parse

__all__ = ["main"]

OUT_OF_TIME = 75  # EX_TEMPFAIL, which asks the caller to try again


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line.

    Parameters
    ----------
    argv
        The words after ``fastmemo``. By default, this process's.

    Returns
    -------
    int
        The exit status.

    Examples
    --------
    >>> main("simulate --sites 9 --particles 3 --steps 100".split())
    game     9 sites, 3 particles, reflecting walls
    ...
    0
    """
    options = parse(argv, Namespace(began=time.monotonic(), moved=False, rescued=False))
    try:
        return _status_of(options, owns_process=argv is None)
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # Its reader has gone. Python would try again, and exit with 120.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _status_of(options: Namespace, *, owns_process: bool) -> int:
    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        if isinstance(message, RunFileWarning) and options.command != "scan":
            options.file, options.moved = message.path, True
        _say(f"warning: {message}")

    try:
        if owns_process:  # Searching the modules for garbage takes a quarter of a short command.
            gc.disable()
        from fastmemo.cli._commands import execute  # after parsing, so that --help is instant
        from fastmemo.icg import RunFileWarning

        if owns_process:
            gc.freeze()
            gc.enable()
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            if execute(options):
                return 0
        status, cause = OUT_OF_TIME, "out of time"
    except KeyboardInterrupt:
        status, cause = 130, "interrupted"
    except SystemExit as stop:
        (status,) = stop.args
        cause = f"terminated by {signal.Signals(status - 128).name}"
    except ConnectionError as error:
        status, cause = 1, f"error: {error}"
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _say(f"error: {str(error) or type(error).__name__}")
        return 1
    _say(f"{cause}; {_how_to_go_on(options)}")
    return status


def _say(message: str) -> None:
    """Put one line on standard error, if anyone is there to read it."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print("fastmemo:", *message.splitlines(), file=sys.stderr)


def _how_to_go_on(options: Namespace) -> str:
    if "file" not in options:
        return "no run was changed"
    if options.file is None:
        return "nothing was saved, since there was no --out"
    if not options.file.exists():
        return "the run had not begun"
    if options.rescued:
        return f"the work is saved in {options.file}"
    if options.command == "scan":
        return f"the runs are saved in {options.file}. To go on, repeat the command"
    repeat = "" if options.moved else "repeat the command, or "
    resume = shlex.join(["fastmemo", "resume", str(options.file)])
    return f"the run is saved. To go on, {repeat}use: {resume}"
