"""Turning the signals that end a job into one exception, so that a run is saved on the way out."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any, Self

# What terminals and batch schedulers send. Windows has only the first.
_ENDING = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGXCPU")
_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    **{getattr(signal, name): signal.SIG_DFL for name in _ENDING if hasattr(signal, name)},
}


class StopSignals:
    """While entered, the first signal raises KeyboardInterrupt for Ctrl-C, or else SystemExit.

    Later signals are ignored. One that the program handles or ignores itself is left alone.
    """

    def __enter__(self) -> Self:
        self._owner = os.getpid()
        self._received: int | None = None
        self._deferring = False
        self._restore = contextlib.ExitStack()
        if threading.current_thread() is threading.main_thread():
            for number, default in _DEFAULT_HANDLERS.items():
                if signal.getsignal(number) is default:
                    self._restore.callback(signal.signal, number, default)
                    signal.signal(number, self._handle)
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self._restore.close()
        # A failed save matters more than the signal. Other errors may be the signal's doing.
        if not isinstance(error, (OSError, KeyboardInterrupt, SystemExit)):
            self.check()

    def check(self) -> None:
        """Raise if a signal has come. Python drops what is raised inside a callback from C."""
        if self._received == signal.SIGINT:
            raise KeyboardInterrupt
        if self._received is not None:
            raise SystemExit(128 + self._received)

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Let a block finish before a signal takes effect."""
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
        self.check()

    def _handle(self, number: int, frame: Any) -> None:
        if os.getpid() != self._owner:  # a worker that was forked meanwhile
            signal.signal(number, _DEFAULT_HANDLERS[number])
            signal.raise_signal(number)
        elif self._received is None:
            self._received = number
            if not self._deferring:
                self.check()
