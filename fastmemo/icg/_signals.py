"""Turning Ctrl-C and SIGTERM into one exception, so that a run is saved on the way out."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


@contextlib.contextmanager
def stopping_once() -> Iterator[Callable[[], None]]:
    """Raise KeyboardInterrupt at the first SIGINT, or SystemExit at the first SIGTERM.

    Later signals are ignored, so that they do not cut the save short. A handler that the program
    set itself is left alone. Python drops an exception that is raised inside a finaliser or a
    callback from C, so this yields a function that raises it again if a signal has come.
    """
    owner = os.getpid()
    received: list[int] = []

    def check() -> None:
        if received:
            raise (
                KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])
            )

    def handle(number: int, frame: Any) -> None:
        if os.getpid() != owner:  # a worker that was forked meanwhile
            signal.signal(number, _DEFAULT_HANDLERS[number])
            signal.raise_signal(number)
        elif not received:
            received.append(number)
            check()

    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number, default in _DEFAULT_HANDLERS.items():
                if signal.getsignal(number) is default:
                    restore.callback(signal.signal, number, default)
                    signal.signal(number, handle)
        try:
            yield check
        except OSError:  # A failed save matters more than the signal.
            raise
        except Exception:
            check()
            raise
        check()
