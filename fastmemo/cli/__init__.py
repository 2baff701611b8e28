"""The ``fastmemo`` command."""

import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from fastmemo.cli._parser import build_parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    options = build_parser().parse_args(argv)
    try:
        from fastmemo.cli._commands import execute  # after parsing, so that --help is instant

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            execute(options)
    except KeyboardInterrupt:
        return _fail(f"interrupted; {_how_to_go_on(options)}", 130)
    except SystemExit:
        return _fail(f"terminated; {_how_to_go_on(options)}", 143)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        return _fail(f"error: {' '.join(str(error).split()) or type(error).__name__}", 1)
    return 0


def _say(message: str) -> None:
    print(f"fastmemo: {message}", file=sys.stderr)


def _fail(message: str, status: int) -> int:
    _say(message)
    return status


def _how_to_go_on(options: Namespace) -> str:
    if options.command == "show":
        return "no run was changed"
    if options.file is None:
        return "nothing was saved, since there was no --out"
    if not Path(options.file).exists():
        return "the run had not begun"
    resume = shlex.join(["fastmemo", "resume", options.file])
    return f"the run is saved. To go on, repeat the command, or use: {resume}"
