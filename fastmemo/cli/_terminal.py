"""Printing, for a process that may have outlived its terminal or its pipe."""

import contextlib
import os
import sys


def say(message: str) -> None:
    """Put one line on standard error, if anyone is there to read it."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print("fastmemo:", *message.splitlines(), file=sys.stderr)


def drop_unwritable_text() -> None:
    """Empty the standard streams, since Python would exit with 120 if it could not."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
