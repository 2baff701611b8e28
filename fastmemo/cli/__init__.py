"""The ``fastmemo`` command."""

import shlex
import signal
import time
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from fastmemo.cli._parser import build_parser
from fastmemo.cli._terminal import drop_unwritable_text, say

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
    parser = build_parser()
    state = Namespace(began=time.monotonic(), moved=False, rescued=False)
    options = parser.parse_args(argv, state)
    if "sites" in options and not (options.files or (options.sites and options.particles)):
        parser.error(f"{options.command} needs --sites and --particles, or --from")
    try:
        return _status_of(options)
    finally:
        drop_unwritable_text()


def _status_of(options: Namespace) -> int:
    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        path = getattr(message, "path", None)  # of a RunFileWarning
        if isinstance(path, Path) and options.command != "scan":
            options.file, options.moved = path, True
        say(f"warning: {message}")

    try:
        from fastmemo.cli._commands import execute  # after parsing, so that --help is instant

        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            if execute(options):
                return 0
        status, message = OUT_OF_TIME, f"out of time; {_how_to_go_on(options)}"
    except KeyboardInterrupt:
        status, message = 130, f"interrupted; {_how_to_go_on(options)}"
    except SystemExit as stop:
        (status,) = stop.args
        message = f"terminated by {signal.Signals(status - 128).name}; {_how_to_go_on(options)}"
    except ConnectionError as error:
        status, message = 1, f"error: {error}; {_how_to_go_on(options)}"
    except (ValueError, OSError, ImportError, MemoryError) as error:
        status, message = 1, f"error: {str(error) or type(error).__name__}"
    say(message)
    return status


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
